"""A Sphinx extension that lets the manual be plain Markdown, which reads as well on GitHub.

It copies in the pages that lie outside docs/, points links between files at the pages that those
files become, and builds the sidebar from the tables of index.md.
"""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent

#: The pages that are copied into the site, and the names that they have there.
OUTSIDE_PAGES = {
    ROOT / "CHANGELOG.md": "project/changelog",
    ROOT / "CONTRIBUTING.md": "project/contributing",
    ROOT / "examples" / "README.md": "project/example-data",
}
#: What stands in the site for the other files and folders that a page may link to.
STAND_INS = {ROOT / "README.md": "index", ROOT / "examples": "gallery/index"} | {
    script: f"gallery/{script.stem}" for script in ROOT.glob("examples/plot_*.py")
}
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")


def place_in_site(file):
    """The path by which the site knows a file of the repository. / is the top of docs/."""
    if file in OUTSIDE_PAGES:
        return f"/{OUTSIDE_PAGES[file]}.md"
    if file in STAND_INS:
        return f"/{STAND_INS[file]}"
    if file.is_relative_to(DOCS):
        return f"/{file.relative_to(DOCS).as_posix()}"
    return f"/../{file.relative_to(ROOT).as_posix()}"


def sidebar(index):
    """A hidden table of contents for each section of index.md, from the first cell of each row."""
    for section in index.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = re.findall(r"(?m)^\| \[(.+?)\]\((.+?)\)", section)
        if entries := "\n".join(f"{title} <{page}>" for title, page in pages):
            yield f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}\n```\n"


def copy_outside_pages(app, config):
    for file, name in OUTSIDE_PAGES.items():
        copy = DOCS / f"{name}.md"
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(file.read_bytes())


def adapt_page(app, name, source):
    originals = {page: file for file, page in OUTSIDE_PAGES.items()}
    file = originals.get(name, DOCS / f"{name}.md")
    if file.exists():
        source[0] = RELATIVE_LINK.sub(
            lambda link: place_in_site((file.parent / link[0]).resolve()), source[0]
        )
    if name == "index":
        source[0] += "".join(sidebar(source[0]))


def setup(app):
    app.connect("config-inited", copy_outside_pages)
    app.connect("source-read", adapt_page)
    return {"parallel_read_safe": True}
