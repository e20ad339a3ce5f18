"""From files and arrays to pixels on one grid."""
