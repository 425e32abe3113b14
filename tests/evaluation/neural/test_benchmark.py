import json
from hashlib import sha256

import pytest

import dwenv
from dwenv.agents import Agent, load_vectors
from dwenv.evaluation import benchmark
from dwenv.evaluation.benchmarking import protocol

FIGURES = {"decoded", "cracked", "cracked_unknown_deck", "edge", "reads", "cracks"}


def test_the_command_scores_entrants_marks_them_and_resumes(dwenv_cli, tmp_path):
    arguments = "benchmark", "embedding,vectors=stranger", "random", "--lang", "en", "--study", 100, "--out", "b"
    status, out, _ = dwenv_cli(*arguments, "--json")
    result = json.loads(out)
    plain, random = result["entrants"]
    assert (status, result["version"], result["lang"], plain["intervals"].keys()) == (0, 1, "en", FIGURES)
    assert plain["edge"] == pytest.approx(plain["decoded"] - plain["cracked"])
    assert plain["decoded"] > 0.95 and plain["cracked"] > plain["cracked_unknown_deck"] + 0.1 > 0.6
    assert all(abs(random[figure] - (figure != "edge") / 24) < 0.02 for figure in FIGURES)
    assert (plain["rests_on_stranger"], random["rests_on_stranger"], plain["comparable"]) == (True, False, False)

    assert json.loads(dwenv_cli(*arguments, "--json")[1]) == result
    assert all(told in dwenv_cli(*arguments)[1] for told in ("lower bound", "rests on the stranger", "not comparable"))
    assert "lower bound" in (tmp_path / "b" / "report.html").read_text("utf-8")
    assert "another language" in dwenv_cli("benchmark", "random", "--out", "b")[2]


def test_an_agent_that_gives_no_legal_clue_is_stopped():
    class Mute(Agent):
        def encode(self, view, rng):
            return None

    with pytest.raises(dwenv.DwenvError, match="'Mute' failed all"):
        benchmark(Mute())


@pytest.mark.parametrize(("lang", "expected"), [("zh", "ab156a7e146e"), ("en", "d65bbed9368f")])
def test_version_1_rests_on_what_it_always_has(lang, expected):
    tables = [load_vectors(name, lang).checksum for name in protocol.CRACKER_TABLES]
    turns = protocol.stored_turns(lang).read_text("utf-8")
    assert sha256(repr((tables, dwenv.load_deck(lang=lang).checksum, turns)).encode()).hexdigest()[:12] == expected
