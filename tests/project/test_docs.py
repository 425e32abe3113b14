import json
import re

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages' examples need models or data.
SELF_CONTAINED = [
    "README.md",
    "docs/environments.md",
    "docs/agents.md",
    "docs/tournaments.md",
    "docs/probes.md",
    "docs/training-a-language-model.md",
]


@pytest.mark.parametrize("page", SELF_CONTAINED)
def test_examples_run_and_print_what_the_page_shows(page, capsys):
    text = (ROOT / page).read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.DOTALL)
    assert examples
    for code, shown in examples:
        exec(code, {"__name__": "example"})
        printed = capsys.readouterr().out
        assert not shown or printed.split() == shown.split()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)# ]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


def test_the_readmes_agent_is_harder_to_intercept_than_the_one_that_it_extends(dwenv_cli, tmp_path):
    [code] = re.findall(r"```python\n([^`]*class Sly[^`]*)```", (ROOT / "README.md").read_text("utf-8"))
    (tmp_path / "readme_bots.py").write_text(code)
    results = json.loads(dwenv_cli("tournament", "readme_bots:Sly", "embedding", "--deals", 30, "--json")[1])
    sly, plain = results["standings"]
    assert sly["agent"] == "readme_bots:Sly" and sly["intercepted_rate"] < plain["intercepted_rate"] - 0.1
