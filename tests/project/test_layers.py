import ast
import subprocess
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest
from support import ROOT

LAYERS = ["dwenv", "replays", "agents", "evaluation", "training", "web", "cli"]


def imports(path, typing_only=True):
    tree = ast.parse(path.read_text("utf-8"))
    if not typing_only:
        tree.body = [node for node in tree.body if getattr(getattr(node, "test", None), "id", "") != "TYPE_CHECKING"]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_below_it(layer):
    above = {f"dwenv.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :]}
    files = list((ROOT / layer).rglob("*.py"))
    assert files
    assert not [(file, name) for file in files for name in imports(file) if ".".join(name.split(".")[:2]) in above]


def test_no_two_packages_import_each_other():
    """Among the modules and packages of each folder, imports run one way, also by way of a third."""
    siblings = defaultdict(lambda: defaultdict(set))
    for layer in LAYERS:
        for file in (ROOT / layer).rglob("*.py"):
            own = ("dwenv", *file.relative_to(ROOT).with_suffix("").parts[layer == "dwenv" :])
            for other in (name.split(".") for name in imports(file, typing_only=False) if name.startswith("dwenv.")):
                depth = next((at for at, pair in enumerate(zip(own, other, strict=False)) if len(set(pair)) > 1), 0)
                if depth and own[depth] != "__init__" and (ROOT.joinpath(*own[: depth + 1]).is_dir() or depth > 1):
                    siblings[own[:depth]][own[depth]].add(other[depth])
    assert siblings["dwenv", "agents"]["players"] >= {"listeners", "speakers"}
    for graph in siblings.values():
        TopologicalSorter(graph).prepare()


def test_the_rules_import_no_environment_library():
    rules = [*ROOT.glob("dwenv/rules/*.py"), *ROOT.glob("dwenv/words/*.py"), ROOT / "dwenv/engine.py"]
    assert not [n for file in rules for n in imports(file) if n.startswith(("pettingzoo", "gymnasium", "dwenv.envs"))]


def test_the_core_loads_nothing_heavy():
    script = "import sys, dwenv.cli; dwenv.evaluation.tournament(deals=1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "dwenv.agents.pragmatic" in loaded
    assert not {"torch", "transformers", "ray", "httpx2", "matplotlib", "starlette", "uvicorn"} & set(loaded)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_each_layer_is_mapped_for_the_wheel_and_linked_for_editors(layer):
    mapped = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-dir"]
    assert mapped[f"dwenv.{layer}"] == layer
    # Where git makes no links, as on Windows, it writes the target into a file.
    link = ROOT / "dwenv" / layer
    assert (link.readlink().as_posix() if link.is_symlink() else link.read_text()) == f"../{layer}"
