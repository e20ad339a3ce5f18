"""From polygons, points and label rasters to labelled pixels."""
