"""The error of default maps on held-out polygons of seven real scenes."""

import json
import warnings

import numpy as np
from harness import REAL_DATA, Figure

from bayesproj import scenes

TITLE = "Accuracy on scenes"
METHOD = (
    "`scenes.fit` and `scenes.predict` with default settings, on five folds of whole polygons or "
    "patches. A pixel left without a class is an error. The peers are scikit-learn's, on at most "
    "5,000 training pixels: LDA with shrinkage, and 100 trees with and without a 5 × 5 majority "
    "filter. A ratio is the geometric mean over scenes, with half a point added to every error."
)

PEERS = {"lda": "shrunk LDA", "forest": "forest", "forest_majority": "filtered forest"}
FOLDS, FLOOR = REAL_DATA / "folds", 0.005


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
    ratios = []
    for name, peers in json.loads((FOLDS / "peers.json").read_text()).items():
        ours, alone = errors(name)
        ratios.append([(ours + FLOOR) / (peers[peer] + FLOOR) for peer in PEERS])
        theirs = ", ".join(f"{peers[peer]:.1%} ({title})" for peer, title in PEERS.items())
        yield Figure(name, f"{ours:.1%} ({alone:.1%} without context)", theirs)
    means = zip(np.exp(np.log(ratios).mean(axis=0)), PEERS.values(), strict=True)
    yield Figure("Ratio of errors", "", ", ".join(f"{mean:.2f} ({title})" for mean, title in means))


if __name__ == "__main__":
    for figure in run():
        print(*figure, sep=" | ", flush=True)
