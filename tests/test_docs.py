"""The manual's examples run, its links lead somewhere, and it names every public name."""

import doctest
import re
import shlex
import shutil
from importlib import import_module

import matplotlib
import pytest
from support import ROOT

import bayesproj
from bayesproj.cli import main

MAIN_NAMES = (
    *("BayesClassifier", "BayesProjection", "BayesSelector", "separability", "load"),
    *("GaussianClasses", "bayes_error", "best_projection"),
)
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(python|console)\n(.*?)^```", page.read_text("utf-8"))


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    matplotlib.use("agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for command in re.findall(r"(?m)^\$ bayesproj (.*)", block.replace("\\\n", " ")):
            assert not main(shlex.split(command, comments=True)), command


SOURCE = ROOT / "src"
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_docstrings_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.testmod(import_module(module))
    assert found.attempted and not found.failed


@pytest.mark.parametrize("name", MAIN_NAMES)
def test_the_main_names_have_an_example(name):
    assert doctest.DocTestParser().get_examples(getattr(bayesproj, name).__doc__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", bayesproj.__all__)
def test_each_public_name_exists_and_is_in_the_manual(name):
    assert getattr(bayesproj, name).__name__ == name
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text("utf-8")
