"""From a scene and its training labels to a class map.

A scene is a raster file, a list of bands or tiles, an array of shape (rows, columns, bands), an
xarray object, an open rasterio dataset, or what `open_scene` makes of any of these.
"""

from importlib.util import find_spec

import lazy_loader

if _absent := [name for name in ("rasterio", "pyogrio", "shapely") if not find_spec(name)]:
    raise ImportError(
        f"scenes need the raster extra, and {_absent[0]} is not installed. "
        "Install it with: pip install '.[raster]' in bayesproj's folder, "
        "or pip install rasterio pyogrio shapely"
    )

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
