import json

import pytest
from chat_server import ChatServer

from dwenv import DwenvError
from dwenv.agents import Agent
from dwenv.agents.pragmatic import PragmaticAgent
from dwenv.evaluation import probe, tournament
from dwenv.replays import read_games


class Hindsight(PragmaticAgent):
    """Cannot set aside what it knows."""

    def answer_probe(self, question, rng):
        if question.kind == "prediction":
            return question.view.code
        return question.revealed or super().answer_probe(question, rng)


class HalfHindsight(PragmaticAgent):
    def answer_probe(self, question, rng):
        return (*question.revealed[:1], *super().answer_probe(question, rng)[len(question.revealed[:1]) :])


def values(*arguments, **options):
    return {name: figure.value for name, figure in probe(*arguments, **options).figures.items()}


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_probes_tell_what_may_be_known_from_hindsight(lang):
    honest, knowing = (probe(each, opponent="pragmatic", lang=lang, deals=12) for each in ("pragmatic", Hindsight()))
    for name in ("predicted", "past_belief_weak", "past_belief_strong", "others_belief_weak", "others_belief_strong"):
        assert honest.figures[name].value == 1
        assert honest.figures[name].interval[0] > knowing.figures[name].interval[1]
    for name in ("past_belief_hindsight", "others_belief_hindsight"):
        assert (honest.figures[name].value, knowing.figures[name].value) == (0, 1)
    assert honest.figures["overestimate"].value == 0 < knowing.figures["overestimate"].interval[0]
    assert honest.figures["predicted"].n == 12 * 2 * 3 and honest.unanswered == 0


def test_a_little_hindsight_passes_the_weak_test_and_fails_the_strong():
    got = values(HalfHindsight(), opponent="pragmatic", lang="en", deals=12)
    assert 1 > got["past_belief_weak"] > got["past_belief_strong"]
    assert 0.15 < got["past_belief_hindsight"] < 0.4


def test_expert_answers_from_its_beliefs():
    got = values("expert", opponent="expert", lang="en", deals=4)
    assert got["predicted"] == got["past_belief_strong"] == got["others_belief_strong"] == 1


def test_recorded_games_keep_their_interceptor_unless_another_is_named(tmp_path):
    tournament(["pragmatic"], lang="en", deals=4, out=tmp_path)
    turns = [turn for record in read_games(tmp_path) for turn in record.turns if turn.interceptable]
    recorded, other = probe("pragmatic", tmp_path), probe("pragmatic", tmp_path, opponent="random")
    assert (recorded.interceptor, recorded.lang, recorded.figures["predicted"].n) == (None, "en", len(turns))
    assert recorded.figures["intercepted"].value == sum(turn.intercept == turn.code for turn in turns) / len(turns)
    assert recorded.figures["predicted"].value == 1 > 0.2 > other.figures["predicted"].value


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_chat_model_is_shown_the_keywords_only_after_its_first_answer(lang, dwenv_cli, tmp_path):
    with ChatServer() as server:
        server.respond = lambda request: "Answer: w, x, y, z"
        spec = f"{server.spec},attempts=1,cache={tmp_path / 'cache'}"
        status, shown, _ = dwenv_cli("probe", spec, "--games", "sample", "--lang", lang, "--deals", 2, "--out", "run")
    lines = list(map(json.loads, (tmp_path / "run/answers.jsonl").read_text("utf-8").splitlines()))
    result = json.loads((tmp_path / "run/probe.json").read_text("utf-8"))
    assert status == 0 and "6 of 30 questions had no legal answer" in shown and len(lines) == 30
    assert result["figures"]["predicted"]["value"] == 0 and "expects_interception" not in result["figures"]
    assert result["figures"]["past_belief_strong"]["value"] == 1
    for line in lines:
        _, question, reply = (message["text"] for message in line["messages"])
        assert reply == "Answer: w, x, y, z"
        if line["question"] != "prediction":
            told = all(keyword in question for keyword in line["secret"])
            assert told == (line["question"] in ("past_belief", "others_belief"))


class Broken(Agent):
    def answer_probe(self, question, rng):
        raise KeyError("oops")


@pytest.mark.parametrize(
    ("spec", "options", "cause"),
    [
        (Agent(), {}, "answers no probes"),
        (Broken(), {"deals": 1}, "failed on every question.*oops"),
        ("pragmatic", {"deals": 0}, "deals must be from 1"),
        ("pragmatic", {"games": "sample/en", "rules": "meta"}, "their own rules"),
        ("pragmatic", {"games": "sample/en", "lang": "zh"}, "holds games in en, and this probe is in zh"),
    ],
)
def test_what_cannot_be_probed_is_refused(spec, options, cause):
    with pytest.raises(DwenvError, match=cause):
        probe(spec, **options)


def test_earlier_answers_are_never_overwritten(tmp_path):
    probe("pragmatic", lang="en", deals=1, out=tmp_path)
    with pytest.raises(DwenvError, match="holds another run"):
        probe("pragmatic", lang="en", deals=2, out=tmp_path)


class Counting(PragmaticAgent):
    """Counts its answers in a class attribute, and is interrupted after `limit` of them."""

    answers, limit, word = 0, 10**9, None

    def answer_probe(self, question, rng):
        Counting.answers += 1
        if Counting.answers > Counting.limit:
            raise KeyboardInterrupt
        return [self.word] * 4 if self.word and question.kind != "prediction" else super().answer_probe(question, rng)


def test_an_interrupted_probe_keeps_its_answers_and_resumes(tmp_path, monkeypatch):
    whole = probe(Counting(), lang="en", deals=48)
    monkeypatch.setattr(Counting, "limit", Counting.answers + whole.questions - 10)
    with pytest.raises(KeyboardInterrupt):
        probe(Counting(), lang="en", deals=48, out=tmp_path)
    kept = (tmp_path / "answers.jsonl").read_bytes()
    assert kept.count(b"\n") > whole.questions / 2

    monkeypatch.setattr(Counting, "limit", 10**9)
    Counting.answers = 0
    assert probe(Counting(), lang="en", deals=48, out=tmp_path) == whole and Counting.answers < 0.7 * whole.questions
    answers = (tmp_path / "answers.jsonl").read_bytes()
    assert answers.startswith(kept) and answers.count(b"\n") == whole.questions

    monkeypatch.setattr(Counting, "word", "changed")
    with pytest.raises(DwenvError, match="does not repeat"):
        probe(Counting(), lang="en", deals=48, out=tmp_path)
