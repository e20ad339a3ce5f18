"""The manual's examples run, its links lead somewhere, and every public name is documented."""

import doctest
import inspect
import pkgutil
import re
import shlex
import shutil
from importlib import import_module

import matplotlib
import pytest
from public_names import public_methods, public_objects
from support import ROOT

import bayesproj
from bayesproj.cli import main
from bayesproj.cli.app import app

MAIN_NAMES = (
    *("BayesClassifier", "BayesProjection", "BayesSelector", "separability", "load"),
    *("GaussianClasses", "bayes_error", "best_projection"),
)
PAGES = [
    page for folder in ("", "examples", "docs") for page in sorted((ROOT / folder).glob("*.md"))
]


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


def test_the_manual_names_every_option_of_the_commands_and_no_other():
    parameters = [parameter for command in app.commands.values() for parameter in command.params]
    spellings = [{*parameter.opts} for parameter in parameters if parameter.opts[0][0] == "-"]
    pages = [page for page in ROOT.glob("docs/*.md") if page.name != "benchmarks.md"]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    named = set(re.findall(r"(?<=[ `])--?[a-z][a-z-]*", text))
    assert [names for names in spellings if not names & named] == []
    assert {name for name in named if name[1] == "-"} <= {"--help"}.union(*spellings)


def test_the_theory_page_names_functions_and_tests_that_exist():
    table = (ROOT / "docs" / "theory.md").read_text("utf-8").partition("| Source |")[2]
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    names = re.findall(r"`([\w.]+)`", table)
    assert names
    for name in names:
        if name.startswith("test_"):
            assert f"def {name}(" in tests
        else:
            assert callable(pkgutil.resolve_name(f"bayesproj.{name}"))


def public_callables():
    for name, obj in public_objects().items():
        yield pytest.param(obj, id=name)
        for method in public_methods(obj) if inspect.isclass(obj) else ():
            yield pytest.param(getattr(obj, method), id=f"{name}.{method}")


def sections(docstring):
    """The text under each of a numpydoc docstring's headings."""
    parts = re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", docstring)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(section):
    """The names that a section such as Parameters describes."""
    return {
        name for line in re.findall(r"(?m)^\S[^:\n]*", section) for name in re.findall(r"\w+", line)
    }


@pytest.mark.parametrize("obj", [*public_callables()])
def test_each_public_docstring_gives_its_parameters_and_what_it_returns(obj):
    docstring = inspect.getdoc(obj)
    assert docstring
    found = sections(docstring)
    if inspect.isclass(obj):
        if issubclass(obj, Exception):
            return
        if "Parameters" not in found:
            # A record that is only ever returned describes its attributes instead.
            assert "Attributes" in found and not hasattr(obj, "fit")
            return
    signature = inspect.signature(obj)
    arguments = set(signature.parameters) - {"self"}
    described = entries(found.get("Parameters", ""))
    if obj.__doc__:
        assert described == arguments
    else:  # an inherited docstring leaves a subclass's own options to the docstring of its class
        assert described <= arguments and "Parameters" in found
    assert (
        "Returns" in found or inspect.isclass(obj) or signature.return_annotation in (None, "None")
    )
