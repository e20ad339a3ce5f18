"""From a scene and its training labels to a class map.

A scene is a raster file, a list of bands or tiles, an array of shape (rows, columns, bands), an
xarray object, an open rasterio dataset, or what `open_scene` makes of any of these.
"""

from importlib.util import find_spec

if _absent := [name for name in ("rasterio", "pyogrio", "shapely") if not find_spec(name)]:
    raise ImportError(
        f"scenes need the raster extra, and {_absent[0]} is not installed. "
        "Install it with: pip install '.[raster]' in bayesproj's folder, "
        "or pip install rasterio pyogrio shapely"
    )

from bayesproj.scenes.assessment.accuracy import Area, Assessment, assess
from bayesproj.scenes.assessment.change import Change, change
from bayesproj.scenes.assessment.sampling import SamplePoints, sample
from bayesproj.scenes.labels.extracts import write_extract
from bayesproj.scenes.labels.opening import fit, training_pixels
from bayesproj.scenes.labels.training import TrainingPixels
from bayesproj.scenes.mapping.maps import (
    QuickLook,
    predict,
    quick_look,
    transform,
    write_axes,
    write_map,
)
from bayesproj.scenes.reading.opening import open_scene
from bayesproj.scenes.reading.overview import Overview, overview
from bayesproj.scenes.reading.scene import Scene
from bayesproj.workflow.source import Written as MapCounts

__all__ = [
    "Area",
    "Assessment",
    "Change",
    "MapCounts",
    "Overview",
    "QuickLook",
    "SamplePoints",
    "Scene",
    "TrainingPixels",
    "assess",
    "change",
    "fit",
    "open_scene",
    "overview",
    "predict",
    "quick_look",
    "sample",
    "training_pixels",
    "transform",
    "write_axes",
    "write_extract",
    "write_map",
]
