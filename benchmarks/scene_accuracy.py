"""Held-out accuracy on the five real scenes. `python benchmarks/scene_accuracy.py` prints it."""

import numpy as np
from harness import REAL_DATA, Figure

from bayesproj import scenes
from bayesproj.projection.settings import Settings
from bayesproj.workflow.training import train

TITLE = "Accuracy on scenes"
METHOD = (
    "Default settings, as `bayesproj fit` reports them: five folds of whole polygons or patches, "
    "tuning inside each, and LDA on the same folds with the same priors. Each figure is overall "
    "accuracy, then mean per-class accuracy."
)

#: The bands, the labels and their field.
SCENES = {
    "landsat5_1988": ("*_B?.TIF", "*.shp", "class"),
    "historical_map": ("*.tif", "*.gpkg", "Type"),
    "envi_berlin": ("EnMAP*.bsq", "*.shp", "Level_2"),
    "salinas_a": ("*_corrected.mat", "*_gt.mat", None),
    "indian_pines": ("*_corrected.npy", "*_gt.npy", None),
}


def evaluate(name, seed=0):
    bands, labels, field = SCENES[name]
    folder = REAL_DATA / "rasters" / name
    pixels = scenes.training_pixels(sorted(folder.glob(bands)), next(folder.glob(labels)), field)
    return train(pixels.dataset(seed), Settings.classifier())


def run(seed=0):
    leads = []
    for name in SCENES:
        result = evaluate(name, seed)
        leads.append(100 * (result.confusion.accuracy - result.lda.accuracy))
        ours, lda = (
            f"{each.accuracy:.1%}, {each.mean_class_accuracy:.1%}"
            for each in (result.confusion, result.lda)
        )
        yield Figure(name, ours, f"{lda} (LDA)", f"{leads[-1]:+.1f} points", "at least −1")
    yield Figure("Mean of the five", "", "", f"{np.mean(leads):+.1f} points", "above 0")


if __name__ == "__main__":
    import sys

    for figure in run(int(sys.argv[1]) if sys.argv[1:] else 0):
        print(*figure, sep=" | ", flush=True)
