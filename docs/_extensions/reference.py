"""A Sphinx extension that lays out the API reference, and links the manual's names to it."""

import inspect
import re

from docutils import nodes
from public_names import MODULES, public_methods, public_objects
from sphinx.addnodes import pending_xref

PUBLIC = public_objects()

#: An entry under Parameters or Attributes: the names, the rest of the line, and indented lines.
ENTRY = re.compile(r"(?m)^([\w*, ]+) : (.+)((?:\n    .+)*)")


def contents(module):
    """A module's public names, under the headings of its page."""
    headings = {"Classes": [], "Functions": [], "Warnings and errors": []}
    for full_name, obj in PUBLIC.items():
        home, _, name = full_name.rpartition(".")
        if home != module:
            continue
        if not inspect.isclass(obj):
            headings["Functions"].append(name)
        else:
            headings["Warnings and errors" if issubclass(obj, Exception) else "Classes"].append(
                name
            )
    return headings


def as_numpydoc(entry):
    """Move a description from beside the name, where numpydoc expects a type, to beneath it.

    An entry gives a type and then a description that starts a new sentence on the next line, or
    only a description, which may run on. A type alone reads as well in either place.
    """
    names, rest, below = entry.groups()
    if re.match(r'\s+["`A-Z]', below) and not re.search(r"\.( |$)", rest):
        return entry[0]
    return f"{names}\n    {rest}{below}"


def lay_out_entries(app, what, name, obj, options, lines):
    lines[:] = ENTRY.sub(as_numpydoc, "\n".join(lines)).split("\n")


def hide_constructor(app, what, name, obj, options, signature, returns):
    """Show no arguments for a class that is only ever returned, since they are internal."""
    if what == "class" and "Parameters\n" not in obj.__doc__:
        return "", None
    return None


def link_public_names(app, doctree):
    """Make code such as `BayesClassifier` or `scenes.fit(...)` in the manual a link.

    A bare lower-case word, such as `separability`, may be a command, and is left alone.
    """
    if app.env.doc2path(app.env.docname).suffix != ".md":
        return
    for code in list(doctree.findall(nodes.literal)):
        name, called, _ = code.astext().removeprefix("bayesproj.").partition("(")
        if isinstance(code.parent, (nodes.title, nodes.reference, nodes.inline)):
            continue
        if code.astext().islower() and not called and not {".", "_"} & set(code.astext()):
            continue
        for target in (f"bayesproj.{name}", f"bayesproj.report.{name}"):
            if target in PUBLIC or target.rpartition(".")[0] in PUBLIC:
                link = pending_xref("", refdomain="py", reftype="obj", reftarget=target)
                code.replace_self(link)
                link += code


def setup(app):
    # Autodoc gives no docstring for a class that is exported under another name, as MapCounts is.
    for name, obj in PUBLIC.items():
        obj.__name__ = name.rpartition(".")[2]
    app.config.autosummary_context = {
        "contents": {module: contents(module) for module in MODULES},
        "public_methods": {
            name: public_methods(cls) for name, cls in PUBLIC.items() if inspect.isclass(cls)
        },
    }
    app.connect("autodoc-process-docstring", lay_out_entries, priority=0)
    app.connect("autodoc-process-signature", hide_constructor, priority=0)
    app.connect("doctree-read", link_public_names)
    return {"parallel_read_safe": True}
