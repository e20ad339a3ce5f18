"""From a criterion to its best axes: starts, descent and the canonical basis."""
