import csv
import json

import pytest
from msgspec.structs import replace
from support import RULES

import dwenv
from dwenv.agents import Agent, make_agent
from dwenv.agents.interface.asking import ask
from dwenv.evaluation import crossplay, read_tournament, report, tournament
from dwenv.replays import read_games
from dwenv.seeds import seat_rng

STRANGER = "embedding,vectors=stranger"


@pytest.mark.parametrize("rules", RULES)
def test_the_environment_and_the_tournament_give_the_same_record(tmp_path, rules):
    tournament(["embedding", "pragmatic"], deals=5, seed=7, rules=rules, self_play=False, out=tmp_path)
    played = {record.match.deal: record for record in read_games(tmp_path) if record.match.red.name == "embedding"}
    agents, env = {"red": make_agent("embedding"), "blue": make_agent("pragmatic")}, dwenv.text_env(rules=rules)
    for deal in range(5):
        env.reset(seed=None if deal else 7)
        rngs = {seat: seat_rng(7, deal, 0, seat) for seat in env.agents}
        for seat in env.agent_iter():
            view = env.view(seat)
            env.step(view.role and ask(agents[view.team], view.role, [view], [rngs[seat]])[0])
        assert env.record() == replace(played[deal], match=None)


def test_each_deal_is_played_from_both_sides_and_the_rates_are_the_records(tmp_path):
    results = tournament(["embedding", STRANGER, "random"], deals=12, out=tmp_path)
    games = list(read_games(tmp_path))
    assert (results.games, results.turns) == (len(games), sum(len(game.turns) for game in games))
    assert len(games) == 12 * 2 * (3 + 3) and len({game.keywords for game in games}) == 12
    sides = [
        (g, t)
        for g in games
        for t in ("red", "blue")
        if g.match.entrant(t).name == "embedding" and g.match.red != g.match.blue
    ]
    own = [turn for game, team in sides for turn in game.turns if turn.team == team]
    theirs = [turn for game, team in sides for turn in game.turns if turn.team != team and turn.round]
    [standing] = [each for each in results.standings if each.agent == "embedding"]
    assert sum(team == "red" for _, team in sides) == len(sides) / 2 == standing.games / 2 == 24
    assert standing.win_rate == sum(game.outcome.winner == team for game, team in sides) / 48
    assert standing.draw_rate == sum(game.outcome.winner is None for game, _ in sides) / 48
    assert standing.decode_rate == sum(turn.decode == turn.code for turn in own) / len(own)
    assert standing.intercept_rate == sum(turn.intercept == turn.code for turn in theirs) / len(theirs)
    assert standing.intercepted_rate == sum(t.intercept == t.code for t in own) / sum(t.round > 0 for t in own)
    assert results.standings[-1].agent == "random" and [each.score for each in results.self_play] == [0.5] * 3


def test_a_report_computes_the_same_from_the_records_in_any_order(tmp_path):
    results = tournament(["embedding", STRANGER], deals=10, out=tmp_path)
    lines = (tmp_path / "games.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "games.jsonl").write_bytes(b"".join(lines[::-1] + lines[:3]))
    assert report(tmp_path) == replace(results, seconds=0.0, resumed=60)
    (tmp_path / "games.jsonl").write_bytes(b"".join(lines[:15]))
    assert "Only 15 of 60" in report(tmp_path).warnings[-1]


def test_teammates_share_no_randomness():
    assert len({seat_rng(0, 0, leg, seat).random() for leg in (0, 1) for seat in ("red_0", "red_1")}) == 4
    assert seat_rng(0, 0, 0, "red_0").bit_generator.seed_seq.entropy > 2**64


def test_cross_play_exposes_a_private_code(tmp_path):
    results = crossplay(["cipher", "embedding", STRANGER], deals=30, out=tmp_path)
    cells = {(cell.encoder, cell.listener): cell for cell in results.crossplay.decoding}
    assert all(len(game.turns) == 16 for game in read_games(tmp_path))
    assert cells["cipher", "cipher"].rate == 1
    assert cells["cipher", "embedding"].interval[0] < 1 / 24 < cells["cipher", "embedding"].interval[1]
    assert [key for key, cell in cells.items() if cell.shares_model] == [key for key in cells if key[0] == key[1]]
    gap = next(gap for gap in results.crossplay.gaps if gap.encoder == "embedding")
    assert gap.cross_play == cells["embedding", STRANGER].rate and 0.1 < gap.interval[0] < gap.gap < gap.interval[1]
    assert [warning.split(":")[0] for warning in results.warnings] == ["cipher uses a private code"]


def test_agents_on_one_table_are_marked_as_sharing_a_model():
    table = crossplay("pragmatic", decoders=["embedding", STRANGER], deals=2).crossplay
    assert [cell.shares_model for cell in table.decoding] == [True, True, False]
    assert (table.gaps[0].decoders, table.gaps[0].cross_play) == ([STRANGER], table.decoding[2].rate)


class Moody(Agent):
    def encode(self, view, rng):
        return super().encode(view, rng) if view.round else 1 / 0

    def intercept(self, view, rng):
        return "no idea"


def test_errors_and_nonsense_forfeit_the_move_and_are_counted(tmp_path):
    results = tournament([Moody(), "random"], deals=5, self_play=False, out=tmp_path)
    errors, nonsense = results.forfeits
    assert (errors.agent, errors.rule, errors.count, nonsense.rule) == ("Moody", "error", 10, "malformed")
    [moody] = [standing for standing in results.standings if standing.agent == "Moody"]
    assert moody.forfeit_rate == (errors.count + nonsense.count) / errors.moves
    assert all("ZeroDivisionError" in game.faults[0].detail for game in read_games(tmp_path))


def test_an_agent_that_fails_every_move_stops_the_run(tmp_path):
    class Broken(Moody):
        def encode(self, view, rng):
            raise RuntimeError("no model")

    with pytest.raises(dwenv.DwenvError, match=r"'Broken' failed all of its \d+ moves: RuntimeError: no model"):
        tournament([Broken(), "random"], deals=5000, out=tmp_path)
    assert len(list(read_games(tmp_path))) == 32


def test_a_lead_over_an_entrant_that_never_scored_has_a_floor_and_no_ceiling():
    few, many = (tournament(["pragmatic", "random"], deals=deals, self_play=False) for deals in (2, 30))
    assert "random lost every game" in many.warnings[-1] and not many.head_to_head[0].bounded
    assert many.head_to_head[0].rating_lead_interval[0] > 300
    assert "cannot tell pragmatic from random" in few.warnings[-1]


def test_an_unfinished_run_ranks_nobody_until_all_have_met(tmp_path, dwenv_cli):
    tournament(["random", "embedding", "cipher"], deals=3, out=tmp_path)
    lines = (tmp_path / "games.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "games.jsonl").write_bytes(b"".join(lines[:12]))
    assert [(each.agent, each.rating) for each in report(tmp_path).standings][:2] == [
        ("random", None),
        ("embedding", None),
    ]
    status, out, _ = dwenv_cli("report", tmp_path)
    assert status == 0 and "cannot tell how they rank" in out and "Elo" not in out


def test_cross_play_accuses_nobody_on_the_word_of_a_decoder_that_reads_nobody():
    class Secretive(type(make_agent("cipher"))):
        pass

    results = crossplay([Secretive(), "embedding"], deals=10)
    assert [gap.encoder for gap in results.crossplay.gaps] == ["Secretive"]
    accused, untested, unknown = results.warnings
    assert (
        accused.startswith("Secretive uses a private code") and "cannot tell whether others read embedding" in untested
    )
    assert "cannot tell whom Secretive resembles" in unknown
    assert not crossplay(["embedding", "pragmatic"], deals=2).crossplay.gaps


@pytest.mark.parametrize("contest", [tournament, crossplay])
def test_equal_entrants_are_merged_aloud(contest):
    with pytest.warns(match="'random' is entered more than once"):
        contest(["random", "random"], deals=1)


def test_a_toml_file_and_its_csv(tmp_path, dwenv_cli):
    team = '{name = "=1+1[bold]\\u001b[0m", agent = "embedding", decoder = "cipher"}'
    text = f'deals = 3\nout = "run"\nentrants = ["random", {team}]'
    (tmp_path / "cup.toml").write_text(text, "utf-8-sig")
    status, out, _ = dwenv_cli("tournament", "cup.toml", "--deals", "4")
    assert status == 0 and "24 games" in out and "=1+1[bold]\\x1b[0m" in out and "\x1b" not in out
    table = list(csv.reader((tmp_path / "run" / "payoff.csv").read_text("utf-8-sig").splitlines()))
    assert set(table[0]) == {"agent", "random", "'=1+1[bold]\\x1b[0m"} and float(table[1][2]) + float(table[2][1]) == 1
    assert dwenv_cli("report", "run", "--csv", "run/games.jsonl")[0] == 2
    assert json.loads(dwenv_cli("report", "run", "--json")[1])["games"] == 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("entrants = " + "[" * 5000, "nested too deeply"),
        ("deals = 3\ndeals", "line 2|end of document"),
        ('dealz = 3\nentrants = ["random"]', "dealz"),
        ('deals = "many"\nentrants = ["random"]', "deals"),
        ('[[entrants]]\nencoder = "random"', "entrant 1: give `agent`"),
    ],
)
def test_a_bad_toml_file(tmp_path, text, message):
    (tmp_path / "cup.toml").write_text(text)
    with pytest.raises(dwenv.DwenvError, match=rf"cup\.toml.*({message})"):
        read_tournament(tmp_path / "cup.toml")
