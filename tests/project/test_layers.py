import ast
import subprocess
import sys

import pytest
from support import ROOT

LAYERS = ["dwenv", "replays", "agents", "evaluation", "training", "cli"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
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


def test_the_rules_import_no_environment_library():
    rules = [file for file in (ROOT / "dwenv").glob("*.py") if file.name != "__init__.py"]
    assert not [n for file in rules for n in imports(file) if n.startswith(("pettingzoo", "gymnasium", "dwenv.envs"))]


def test_the_core_loads_nothing_heavy():
    script = "import sys, dwenv.cli; dwenv.evaluation.tournament(deals=1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "dwenv.agents.pragmatic" in loaded
    assert not {"torch", "transformers", "ray", "openai", "matplotlib"} & set(loaded)
