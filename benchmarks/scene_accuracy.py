"""The error of default maps on held-out polygons of seven real scenes."""

import json
import warnings

import numpy as np
from harness import REAL_DATA, errors_beside

from bayesproj import scenes

TITLE = "Accuracy on scenes"
METHOD = (
    "Default maps of seven public scenes, on five folds of whole polygons or patches; a pixel left "
    "without a class is an error. The peers' errors are recorded, from at most 5,000 training "
    "pixels. The forest has 100 trees, and the filter is a 5 × 5 majority."
)

PEERS = {"lda": "shrunk LDA", "forest": "forest", "forest_majority": "filtered forest"}
FOLDS = REAL_DATA / "folds"


def errors(name):
    """With the context that each fit chose, and pixel by pixel."""
    saved, wrong = np.load(FOLDS / f"{name}.npz"), []
    cube, truth, folds = saved["cube"], saved["truth"], saved["fold"]
    for fold in range(1, 6):
        model, tested = scenes.fit(cube, truth * (folds != fold)), (folds == fold) & (truth > 0)
        maps = (scenes.predict(model, cube, context=choice).filled(0) for choice in ("auto", None))
        wrong.append([(each != truth)[tested] for each in maps])
    return np.hstack(wrong).mean(axis=1)


def run():
    warnings.simplefilter("ignore")
    recorded = json.loads((FOLDS / "peers.json").read_text())
    ours, alone = np.transpose([errors(name) for name in recorded])
    for peer, title in PEERS.items():
        yield errors_beside("Error", ours, [each[peer] for each in recorded.values()], title)
    yield errors_beside("Error", ours, alone, "ours without context")
