"""How often the intervals of `assess` hold the truth, on a map whose truth is known."""

import tempfile
from pathlib import Path

import numpy as np
import pyogrio
import rasterio
import shapely
from harness import Figure
from scipy import ndimage

from bayesproj import scenes

TITLE = "Areas from a map"
METHOD = (
    "A generated landscape has four classes, the rarest 2% of it, and a map whose mistakes come in "
    "patches. Each of 200 samples is drawn by `sample`, labelled from the truth, and given to "
    "`assess`. A polygon is a uniform plot of 3 × 3 pixels."
)

SIDE, SHARES, RUNS = 150, (0.6, 0.28, 0.1, 0.02), 200


def landscape(rng):
    """The true classes and the mapped ones."""

    def field(grain):
        values = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE)), grain)
        return values / values.std()

    height = field(5)
    cuts = np.quantile(height, np.cumsum(SHARES)[:-1])
    return (1 + np.digitize(each, cuts) for each in (height, height + 0.15 + 0.35 * field(1.5)))


def coverage(n, scale, folder):
    truth, mapped = landscape(np.random.default_rng(0))
    path, reference = folder / "map.tif", folder / "reference.fgb"
    pixel = 100 / scale  # a cell of the landscape is a hectare
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(pixel, 0, 5e5, 0, -pixel, 4e6)}
    with rasterio.open(path, "w", "GTiff", *[SIDE * scale] * 2, 1, dtype="uint8", **grid) as out:
        out.write(np.kron(mapped, np.ones((scale, scale), "uint8")), 1)
    hectares, covered = np.bincount(truth.ravel())[1:], []
    for seed in range(RUNS):
        points = scenes.sample(mapped, n, random_state=seed)
        rows, columns = (-points.y).astype(int), points.x.astype(int)
        west, north = 5e5 + 100 * columns, 4e6 - 100 * rows
        plots = shapely.box(west, north - 100, west + 100, north)
        shapes = shapely.to_wkb(plots if scale > 1 else shapely.centroid(plots))
        fields = [truth[rows, columns]], ["class"]
        pyogrio.raw.write(reference, shapes, *fields, crs=grid["crs"], geometry_type="Unknown")
        found = scenes.assess(path, reference)
        areas = np.array([(area.estimated_ha, area.margin_ha) for area in found.areas.values()])
        right = found.accuracy.low <= (truth == mapped).mean() <= found.accuracy.high
        covered.append([*(abs(areas[:, 0] - hectares) <= areas[:, 1]), right])
    *classes, accuracy = np.mean(covered, axis=0)
    return f"areas {min(classes):.1%} to {max(classes):.1%}; accuracy {accuracy:.1%}"


def run():
    with tempfile.TemporaryDirectory() as name:
        for n, scale, unit in ((500, 1, "points"), (200, 1, "points"), (200, 3, "polygons")):
            yield Figure(f"95% intervals cover, {n} {unit}", coverage(n, scale, Path(name)))
