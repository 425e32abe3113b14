"""docs/api.md lists every public name. The source is read and not imported, since some of it needs torch."""

import ast
import re

import pytest
from support import ROOT

LAYERS = ["dwenv", "replays", "agents", "evaluation", "training", "web"]


def public_names(layer):
    """Each name of an `__all__`, in full."""
    for path in (ROOT / layer).rglob("__init__.py"):
        package = ".".join(("dwenv", *path.resolve().parent.relative_to(ROOT.resolve()).parts))
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                yield from (f"{package.replace('dwenv.dwenv', 'dwenv')}.{n}" for n in ast.literal_eval(node.value))


def listed_names():
    """Each name in a table's first column, under the package that heads its section."""
    for section in (ROOT / "docs" / "api.md").read_text("utf-8").split("\n## `")[1:]:
        package = section.partition("`")[0]
        for cell in re.findall(r"^\| (`[^|]*)", section, re.MULTILINE):
            yield from (f"{package}.{name}" for name in re.findall(r"`([\w.]+)`", cell))


@pytest.mark.parametrize("layer", LAYERS)
def test_every_public_name_is_on_the_page(layer):
    names = set(public_names(layer))
    assert names
    assert not names - set(listed_names())
