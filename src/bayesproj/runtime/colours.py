"""One colour for each class, the same in plots, reports and maps."""

# Six of Okabe and Ito's colours. Each later one lies farthest, in Oklab, from all before it under
# normal vision and under simulated protanopia, deuteranopia and tritanopia.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7", "#680028", "#301890"),
    *("#10e8a0", "#605000", "#a82870", "#8878f0", "#90b880", "#c0c8f0", "#6838a8", "#d0d008"),
    *("#985848", "#383050", "#205048", "#887090", "#e0a0b8", "#782070", "#f0c078", "#585888"),
    *("#409008", "#f06068"),
)


def class_colour(number: int) -> str:
    """The colour, as "#rrggbb", of the class at this place in `classes_`. They repeat after 26."""
    return PALETTE[number % len(PALETTE)]


def class_rgb(number: int) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(class_colour(number)[1:])
    return red, green, blue
