"""How well projected classes separate: values and their derivatives."""
