import csv
import html
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote
from xml.etree import ElementTree

import controls
import numpy as np
import pytest
from support import ROOT

import dwenv
from dwenv.agents import Agent, EmbeddingAgent, Provenance, compose
from dwenv.evaluation import benchmark, export_rows, report
from dwenv.evaluation.benchmarking.protocol import make_protocol
from dwenv.evaluation.runs.users_code import loaded_reserved_data
from dwenv.replays import read_games
from dwenv.words.ratings import RESERVED
from dwenv.words.reserved import watch_reserved_files

FIGURES = {"survived", "decoded", "cracked", "cracked_unknown_deck", "edge", "reads", "cracks"}
NAME = "<b>50%_&"


class CannotGuess(controls.Codebook):
    def decode(self, view, rng):
        raise KeyError("no decoder here")

    def provenance(self, lang):
        return Provenance(("openai-community/gpt2",))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Two commands into one folder."""
    folder = tmp_path_factory.mktemp("benchmark")
    benchmark(f"{NAME}=broad", lang="en", small=True, out=folder)
    return benchmark(CannotGuess(), lang="en", small=True, out=folder), folder


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made[1], tmp_path / "copy")


def test_it_keeps_earlier_entrants_and_gives_every_figure(made):
    result, folder = made
    broad, codebook = json.loads((folder / "benchmark.json").read_text())["entrants"]
    assert (result.version, result.lang, broad["agent"], broad["intervals"].keys()) == (2, "en", NAME, FIGURES)
    assert broad["comparable"] and broad["uses_reserved_data"] is False and broad["played_with"] == result.dwenv
    assert broad["survived"] > 3.5 and broad["readers"]["stranger"]["decoded"] < 0.5 < 0.8 < broad["decoded"]
    assert broad["edge"] == pytest.approx(broad["decoded"] - broad["cracked"])
    assert broad["survived"] == pytest.approx(sum(each["surviving"] for each in broad["rounds"]))
    assert broad["cracked"] > broad["cracked_unknown_deck"] + 0.1
    assert codebook["survived"] < 1.3 and result.comparisons[0].interval[0] > 2


def test_an_entrant_is_told_if_its_guesses_raise_or_it_shares_a_model_with_judge(made):
    score = made[0].entrants[1]
    assert score.reads is None and score.cracks < 0.15 and "gpt2 with judge" in score.flags[-1]
    assert any("as decoder" in warning and "no decoder here" in warning for warning in made[0].warnings)


def test_replay_export_and_the_report_show_the_guesses_that_were_scored(made, copy, dwenv_cli):
    score = made[0].entrants[0]
    rows = [row for row in export_rows(copy) if row["encoder"] == NAME]
    assert {row["seed"] for row in rows} == {0}
    assert len(rows) == 1000 and {row["interceptor"] for row in rows} == {score.best_attacker}
    assert np.mean([row["decoded"] for row in rows]) == pytest.approx(score.decoded)
    assert np.mean([row["intercepted"] for row in rows if row["interceptable"]]) == pytest.approx(score.cracked)
    survivors = [game.outcome.winner == "red" for game in read_games(copy / score.games)]
    assert np.mean(survivors) == pytest.approx(score.rounds[-1].surviving)
    assert "250 games and 2,000 turns" in dwenv_cli("replay", copy, "--game", 200)[1]

    assert report(copy) == made[0] and f"{score.survived:.2f}" in dwenv_cli("report", copy)[1]
    page = (copy / "report.html").read_text("utf-8")
    charts = [unquote(html.unescape(found)) for found in re.findall(r'"data:image/svg\+xml;charset=utf-8,(.*?)"', page)]
    assert len(charts) == 2 and all(NAME in "".join(ElementTree.fromstring(svg).itertext()) for svg in charts)
    assert NAME not in page and "model-made" in page

    best = next(csv.DictReader((copy / "results.csv").open(encoding="utf-8-sig")))
    assert (best["agent"], float(best["survived"])) == (NAME, score.survived)
    assert dwenv_cli("export", copy, "--out", "table.tex")[0] == 0 and "could not model it" in score.flags[0]
    assert rf"{{<b>50\%\_\&}}$^\dagger$ & {score.survived:.2f} (" in (copy.parent / "table.tex").read_text()


def test_a_users_attacker_studies_through_fit_and_can_lower_the_figure(made, copy):
    class Studious(controls.OptimalAttacker):
        def fit(self, games, rng):
            studied.append({game.keywords for game in games})
            return self

        def intercept(self, view, rng):
            return super().intercept(view, rng) if view.clues[0].startswith("#") else (0, 1, 2)

    studied, before = [], made[0].entrants[1]
    broad, codebook = benchmark(lang="en", small=True, out=copy, attackers=Studious(), readers="expert").entrants
    assert [len(each) for each in studied] == [100] * 10 and len(set.union(*studied)) == 125
    assert codebook.best_attacker == "Studious" and codebook.cracked > before.cracked + 0.08
    assert broad.cracked == made[0].entrants[0].cracked and broad.readers["expert"].decoded > 0.85
    later = benchmark("random", lang="en", small=True, out=copy, encoder_only=True)
    assert later.entrants[1] == codebook and "random has not met the attacker 'Studious'" in later.warnings[-1]


def test_a_weaker_or_a_broken_attacker_never_raises_a_figure_or_spoils_the_folder(copy, tmp_path):
    class Broken(Agent):
        def intercept(self, view, rng):
            raise KeyError("not yet written")

    def attacked(attacker, **options):
        attacker.name = "mine"
        return benchmark(lang="en", small=True, attackers=attacker, **options).entrants[0]

    shutil.rmtree(next(copy.glob("entrants/-b-50*")))
    strong = attacked(controls.OptimalAttacker(), out=copy)
    with pytest.raises(dwenv.DwenvError, match="'mine' failed 875 of 875 guesses"):
        attacked(Broken(), out=copy)
    weak = attacked(Agent(), sources=copy, out=tmp_path / "merged")
    assert (weak.cracked, weak.best_attacker, weak.flags) == (strong.cracked, "mine (earlier)", strong.flags)
    assert weak.cracked == weak.attackers["mine (earlier)"].cracked > 0.2 > weak.attackers["mine"].cracked


def test_stored_games_are_scored_again_without_the_entrants_code_and_are_not_trusted(made, copy, tmp_path):
    shutil.rmtree(next(copy.glob("entrants/CannotGuess*")))
    [again] = benchmark(sources=copy, out=tmp_path / "merged").entrants
    assert again == made[0].entrants[0]

    file = next(copy.glob("entrants/*/played/games.jsonl"))
    file.write_text(file.read_text().replace('"keywords":[["', '"keywords":[["x', 1))
    with pytest.raises(dwenv.DwenvError, match="is not the deal that the benchmark gives it"):
        benchmark(sources=copy)
    with pytest.raises(dwenv.DwenvError, match="another entrant is also called"):
        benchmark(sources=[copy, made[1]])
    with pytest.raises(dwenv.DwenvError, match="another protocol"):
        benchmark(sources=made[1], seed=1)


def test_an_ablation_is_marked_and_so_is_reserved_data_that_only_a_worker_loads(dwenv_cli, tmp_path):
    shutil.copy(ROOT / "benchmarks" / "controls.py", tmp_path / "cheats.py")
    (tmp_path / "deck.txt").write_text("\n".join(dwenv.load_deck(lang="en")[::10]))
    options = "--small --workers 2 --deck deck.txt --rules meta,rounds=3,slots=3 --seed 4 --out b --json"
    [score] = json.loads(dwenv_cli("benchmark", "cheats:SearchesTheStranger", *options.split())[1])["entrants"]
    assert score["uses_reserved_data"] and not score["comparable"] and score["reads"] is None
    assert "rules, seed, deck" in score["flags"][0] and len(score["rounds"]) == 3
    assert "holds another run" in dwenv_cli("benchmark", "random", "--out", "b")[2]


def test_reserved_data_is_charged_to_whoever_loads_it():
    class ReadsTheFile:
        def __init__(self):
            self.words = (RESERVED / "words-en-1.tsv").read_bytes()

        def scores(self, turns): ...

    class AsksTheJudge(EmbeddingAgent):
        def __init__(self):
            super().__init__()
            dwenv.agents.make_agent("judge", "en")

    class AsksInAThread(EmbeddingAgent):
        def __init__(self):
            super().__init__()
            with ThreadPoolExecutor(1) as pool:
                pool.submit(dwenv.agents.make_agent, "judge", "en")

    watch_reserved_files()
    assert loaded_reserved_data(AsksInAThread(), None)
    assert loaded_reserved_data(compose(decoder=ReadsTheFile()), None) and loaded_reserved_data(AsksTheJudge(), None)
    honest = controls.Codebook()
    honest.path = RESERVED.parent
    assert not loaded_reserved_data(EmbeddingAgent(), None) and not loaded_reserved_data(honest, None)


def test_a_dry_run_counts_a_chat_models_calls_and_makes_none(dwenv_cli, tmp_path):
    model = "llm,model=m,url=http://127.0.0.1:9/v1"

    def calls(*options):
        return json.loads(dwenv_cli("benchmark", *options, "--small", "--dry-run", "--json", "--out", "b")[1])["calls"]

    assert calls(model, "--encoder-only") == 1000 and calls(model) == 1175
    assert calls("random", "--attacker", model) == 875 and not (tmp_path / "b").exists()


def test_mistakes_are_named(dwenv_cli):
    class Mute(Agent):
        def encode(self, view, rng):
            return None

    with pytest.raises(dwenv.DwenvError, match="'Mute' failed all"):
        benchmark(Mute())
    for arguments, message in (
        ("benchmark", "needs an entrant"),
        ("benchmark random --version 1", "withdrawn"),
        (f"benchmark --from {ROOT / 'tests' / 'formats' / 'benchmark-1'}", "withdrawn"),
        ("benchmark random --small --study 50", "study is for the full size"),
        ("benchmark random --attacker embedding", "has 'embedding' already"),
    ):
        status, _, err = dwenv_cli(*arguments.split())
        assert status == 2 and message in err


@pytest.mark.parametrize("lang", ["zh", "en"])
def test_the_installed_data_is_that_of_the_frozen_protocol(lang):
    assert make_protocol(lang, "full", None, None, None, 0).differences() == []
