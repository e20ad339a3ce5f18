"""Draws docs/images/scenes.png: Landsat 7 over Olinda, with its training plots and its map."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import rasterio
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Polygon
from rasterio.plot import plotting_extent
from rasterio.warp import transform_geom

from bayesproj import scenes
from bayesproj.runtime.colours import class_colours

HERE = Path(__file__).parent
SCENE, PLOTS = HERE / "olinda.tif", HERE / "olinda_plots.geojson"

model = scenes.fit(SCENE, PLOTS, "class")
codes = np.ma.masked_less(scenes.quick_look(model, SCENE).codes, 0)
colours = dict(zip(model.classes_, class_colours(model.classes_), strict=True))

with rasterio.open(SCENE) as scene:
    crs, extent = scene.crs, plotting_extent(scene)
    true_colour = np.moveaxis(scene.read([3, 2, 1]), 0, 2)
low, high = np.percentile(true_colour, [0.5, 99], axis=(0, 1))

figure, (before, after) = plt.subplots(1, 2, figsize=(8.4, 4.85), layout="constrained")
shown = {"extent": extent, "interpolation": "nearest"}
before.imshow(((true_colour - low) / (high - low)).clip(0, 1) ** 0.75, **shown)
for plot in json.loads(PLOTS.read_text())["features"]:
    (outline,) = transform_geom("EPSG:4326", crs, plot["geometry"])["coordinates"]
    before.add_patch(Polygon(outline, fc=colours[plot["properties"]["class"]], ec="white", lw=0.8))
after.imshow(codes, cmap=ListedColormap([*colours.values()]), vmin=0, vmax=len(colours), **shown)
for axes, title in ((before, "Landsat 7 and training plots"), (after, "Class map")):
    axes.set_title(title)
    axes.set_axis_off()
keys = [Patch(color=colour, label=name) for name, colour in colours.items()]
figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
figure.savefig(HERE.parent / "docs" / "images" / "scenes.png", dpi=100)
