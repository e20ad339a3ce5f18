"""The settings of the manual's site. Build it with: sphinx-build -W docs build/site"""

import sys
import warnings
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_extensions"))

project = "bayesproj"
release = installed_version(project)

extensions = [
    "myst_parser",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
    "manual_pages",
    "reference",
]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]
smartquotes = False  # they would spoil "auto" and --option

# Headings get the anchors that GitHub gives them, so that one link works in both places.
myst_heading_anchors = 4

# A name in backticks in a docstring links to its page, if it has one.
default_role = "py:obj"
autodoc_typehints = "none"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "ExampleTitleSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "show_signature": False,
    "capture_repr": (),
    "abort_on_example_error": True,
}

# An example's warnings appear on its page, where the paths of the building machine mean nothing.
warnings.formatwarning = lambda message, category, *_: f"{category.__name__}: {message}\n"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["tables.css"]
html_copy_source = False
html_show_copyright = False
html_domain_indices = False
