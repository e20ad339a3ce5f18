"""The manual's examples run, its links lead somewhere, and it names every public name."""

import doctest
import re
import shlex
import shutil

import matplotlib
import pytest
from support import ROOT

import bayesproj
from bayesproj.cli import main
from bayesproj.estimators import projection, selector

PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(python|console)\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    (tmp_path / "examples").mkdir()
    shutil.copy(ROOT / "examples" / "landsat.csv", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for command in re.findall(r"(?m)^\$ bayesproj (.*)", block.replace("\\\n", " ")):
            assert not main(shlex.split(command, comments=True)), command


@pytest.mark.parametrize("module", [projection, selector])
def test_the_docstrings_examples_run(module):
    assert doctest.testmod(module).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", bayesproj.__all__)
def test_each_public_name_exists_and_is_in_the_manual(name):
    assert getattr(bayesproj, name).__name__ == name
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text("utf-8")
