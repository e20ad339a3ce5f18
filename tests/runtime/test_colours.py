"""The colours of classes."""

import pytest

from bayesproj.runtime.colours import PALETTE, class_colours, parse_colour, to_rgb


def strongest(colour):
    values = to_rgb(colour)
    return "rgb"[values.index(max(values))]


def test_common_names_get_natural_colours_and_no_two_are_equal():
    names = ["Open Water", "built-up", "conifer_forest", "MixedForests", "water meadow", "zone 9"]
    colours = class_colours(names)
    assert "".join(map(strongest, colours[:5])) == "brggg"
    assert len(set(colours)) == len(names)
    assert colours[5] != PALETTE[0]  # that blue would pass for water


def test_other_names_take_the_palette_in_order():
    assert class_colours([1, "non-forest", "season"]) == PALETTE[:3]
    assert class_colours(range(30))[26:] == PALETTE[:4]


def test_a_given_colour_wins():
    assert class_colours(["forest", "water"], [None, "#ff00ff"])[1] == "#ff00ff"


@pytest.mark.parametrize(
    "text",
    ["#FF8800", "ff8800", "#f80", "#ff8800ff", "255,136,0,255", "255:136:0", "rgb(255 136 0)"],
)
def test_colours_are_read_as_gis_programs_write_them(text):
    assert parse_colour(text) == "#ff8800"
    assert parse_colour("Navy") == "#000080"


@pytest.mark.parametrize("text", ["", None, 7, "256,0,0", "bluish", '#000000" onload="'])
def test_other_text_is_no_colour(text):
    with pytest.raises(ValueError, match="not a colour"):
        parse_colour(text)
