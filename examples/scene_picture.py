"""Draws docs/images/scenes.png: invented fields, filled with spectra from the Landsat table."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle
from scipy.spatial import KDTree

from bayesproj import scenes
from bayesproj.runtime.colours import class_colour

HERE = Path(__file__).parent
SIDE, N_FIELDS, PLOT = 180, 42, 8

table = np.loadtxt(HERE / "landsat.csv", dtype=str, delimiter=",", skiprows=1)
spectra = table[:, 16:20].astype(np.uint8)  # the middle pixel
names, codes = np.unique(table[:, -1], return_inverse=True)

rng = np.random.default_rng(0)
lattice = np.indices((6, 7)).reshape(2, -1).T + rng.uniform(0.2, 0.8, (N_FIELDS, 2))
centres = lattice * SIDE / (6, 7)
crops = rng.permutation(np.arange(N_FIELDS) % len(names))
truth = crops[KDTree(centres).query(np.moveaxis(np.indices((SIDE, SIDE)), 0, 2))[1]]
cube = np.empty((SIDE, SIDE, 4), np.uint8)
for code in range(len(names)):
    cube[truth == code] = rng.choice(spectra[codes == code], np.count_nonzero(truth == code))

corners = (centres - PLOT / 2).astype(int)
labels = np.zeros((SIDE, SIDE), np.uint8)
for (top, left), crop in zip(corners, crops, strict=True):
    labels[top : top + PLOT, left : left + PLOT] = crop + 1

look = scenes.quick_look(scenes.fit(cube, labels), cube)

colours = [class_colour(code) for code in range(len(names))]
figure, (before, after) = plt.subplots(1, 2, figsize=(8.4, 5.15), layout="constrained")
before.imshow(look.picture, interpolation="nearest")
for (top, left), crop in zip(corners, crops, strict=True):
    plot = Rectangle((left - 0.5, top - 0.5), PLOT, PLOT, fc=colours[crop], ec="white", lw=1.2)
    before.add_patch(plot)
after.imshow(look.codes, cmap=ListedColormap(colours), interpolation="nearest")
for axes, title in ((before, "Scene and training plots"), (after, "Class map")):
    axes.set_title(title)
    axes.set_axis_off()
keys = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)]
figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
figure.savefig(HERE.parent / "docs" / "images" / "scenes.png", dpi=100)
