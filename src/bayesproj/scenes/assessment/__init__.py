"""A finished map's accuracy and areas, from reference labels."""
