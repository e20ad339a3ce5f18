"""What holds for the options of every command."""

import click
import pytest
from table_support import QUICK, grid, save, trees

from bayesproj.cli import main
from bayesproj.cli.app import app


@pytest.mark.parametrize("name", app.commands)
def test_an_option_given_twice_is_a_usage_error_unless_it_adds_up(capsys, name):
    for option in app.commands[name].params:
        if isinstance(option, click.Option) and not option.multiple:
            value = [] if option.is_flag else ["1"]
            assert main([name, option.opts[0], *value, option.opts[-1], *value]) == 2
            assert f"{option.opts[-1]} is given 2 times" in capsys.readouterr().err


def test_lists_of_excluded_columns_add_up(shell, tmp_path):
    path = save(tmp_path / "a.csv", grid(*trees()))
    fit = ("fit", path, "--label", "class", "-k", 1, *QUICK[2:])
    assert shell.json(*fit, "--exclude", "mass", "--exclude", "tilt")["features"] == ["length"]


def test_no_code_for_missing_values_cannot_be_one_of_several(shell):
    assert "--nodata" in shell.refusal("fit", "a.csv", "--nodata", "9", "--nodata", "none")
