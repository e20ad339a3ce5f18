"""
Land cover from a satellite scene
=================================

Training polygons on a Landsat 7 scene of Olinda, Brazil, become a class map. The scene is by
courtesy of the U.S. Geological Survey, and the polygons are model-labelled. This example needs
GeoPandas and the ``raster`` extra. To save a map as a GeoTIFF, call ``scenes.write_map``.
"""

import geopandas as gpd
import matplotlib.pyplot as plt
import numpy as np
import rasterio
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from rasterio.plot import plotting_extent

from bayesproj import scenes

model = scenes.fit("olinda.tif", "olinda_plots.geojson", "class")
classes = scenes.predict(model, "olinda.tif")  # a masked array of labels

# The rest draws the scene in true colour, and the map.
with rasterio.open("olinda.tif") as scene:
    plots = gpd.read_file("olinda_plots.geojson").to_crs(scene.crs)
    extent, rgb = plotting_extent(scene), np.dstack(scene.read([3, 2, 1]))
low, high = np.percentile(rgb, [0.5, 99], axis=(0, 1))

colours = {"bare": "#d9bc8c", "urban": "#d6564d", "vegetation": "#4c9a46", "water": "#2b6cd4"}
picture = np.zeros((*classes.shape, 4))
for label, colour in colours.items():
    picture[(classes == label).filled(False)] = to_rgba(colour)

figure, (left, right) = plt.subplots(1, 2, figsize=(8.4, 4.85), layout="constrained")
left.imshow(((rgb - low) / (high - low)).clip(0, 1) ** 0.75, extent=extent)
plots.plot(ax=left, color=plots["class"].map(colours), edgecolor="white", linewidth=0.8)
right.imshow(picture, interpolation="nearest")
for ax, title in ((left, "Landsat 7 and training plots"), (right, "Class map")):
    ax.set_title(title)
    ax.set_axis_off()
keys = [Patch(color=colour, label=label) for label, colour in colours.items()]
figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
plt.show()
