"""The report and the viewer, in a real browser."""

import json
import random
import re
import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from browsing import CUT_OFF, HOSTILE, axe_findings, chromium
from msgspec.structs import replace
from support import ROOT

from dwenv import DwenvError, engine, evaluation
from dwenv.agents.interface.agent import Agent
from dwenv.evaluation.benchmarking.reporting import write_benchmark_files
from dwenv.evaluation.html import write_report, write_viewer
from dwenv.evaluation.html.sampling import MAX_BYTES, MAX_GAMES
from dwenv.evaluation.reports.reporting import report
from dwenv.evaluation.statistics.usage import Usage
from dwenv.files.text import printable
from dwenv.render import write_outcome
from dwenv.replays.reading import read_games
from dwenv.rules.board import Turn
from dwenv.rules.deals import Deal
from dwenv.rules.outcomes import Outcome
from dwenv.rules.records import Entrant, Match, Message, Transcript
from dwenv.rules.sets import CODES, RULE_SETS, TEAM_INDEX, TEAM_OF
from dwenv.rules.wording import write_code

KEYWORDS = (("anchor", "bishop", "cactus", "dragon"), ("easel", "falcon", "glacier", "harp"))
# Presses Next to the end as one seat, and reads the page at each step.
WALK = """seat => {
  const texts = (root, selector) => [...root.querySelectorAll(selector)].map(node => node.textContent);
  const press = selector => document.querySelector(selector).click();
  press(`#seats [value=${seat}]`);
  press("#first");
  for (const steps = []; ; press("#next")) {
    steps.push({
      status: texts(document, "#status b")[0],
      text: texts(document, "#game, #status, #teams, #private").join(" "),
      teams: [...document.querySelectorAll(".team")].map(team => ({
        keywords: texts(team, ".keyword bdi"),
        tokens: texts(team, ".tokens span"),
        rows: [...team.querySelectorAll(".sheet tbody tr")].map(row => texts(row, "td")),
        clues: texts(team, ".turn .clues bdi"),
        ...Object.fromEntries(
          ["code", "decoder", "interceptor"].map(row => [row, texts(team, `.turn .${row} .slot`).map(Number)])),
      })),
    });
    if (document.querySelector("#next[aria-disabled=true]")) return steps;
  }
}"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails if the page asks for anything else, raises, or complains to the console."""
    opened, requests, complaints = [], [], []
    listeners = {
        "request": lambda request: requests.append(request.url),
        "pageerror": lambda error: complaints.append(error),
        "console": lambda message: complaints.append(message.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(path, place=""):
        opened.append(path.as_uri())
        tab.goto("about:blank")
        tab.goto(path.as_uri() + place)
        return tab

    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(media="screen", color_scheme="light")
    assert (set(requests), complaints) == (set(opened), [])


@pytest.fixture
def viewer(visit, tmp_path):
    def show(*records, title="games"):
        write_viewer(tmp_path / "page.html", records, title)
        return visit(tmp_path / "page.html")

    return show


def scripted_game(rules, seed=0, *, mistakes=0.3, forfeits=0.15, play_out=False):
    """A record in which every secret is a text of its own, and each phase's heading, state and moves."""
    rng, rules = np.random.default_rng(seed), RULE_SETS[rules]
    teams = len(rules.encoding_teams)
    codes = tuple(tuple(CODES[at] for at in rng.permutation(len(CODES))[: rules.rounds]) for _ in range(teams))
    state = engine.start(Deal(KEYWORDS[:teams], codes), rules, "en", play_out=play_out)
    phases, transcripts = [], []
    while not state.over:
        before, round, moves = state, state.board.round, {}
        for seat, role in before.waiting:
            side = TEAM_INDEX[TEAM_OF[seat]] ^ (role == "interceptor")
            if role in ("encoder", "keyword_guesser"):
                move = [f"{role[:3]}{round}x{side}x{at}" for at in range(3 if role == "encoder" else 4)]
            else:
                move = codes[side][round] if rng.random() >= mistakes else CODES[rng.integers(len(CODES))]
            mark = f"{seat}/{role}/{round}"
            asked_in = round - (role == "keyword_guesser")
            transcripts.append(Transcript(round, seat, role, (Message("user", f"prompt/{mark}"),)))
            if rng.random() < forfeits:
                state, move = engine.forfeit(state, seat, "error", f"fault/{mark}"), None
            else:
                state = engine.play(state, seat, move, strict=True)
            moves[seat] = move
        name = "clues" if role == "encoder" else "guesses"
        phases.append(("Tie-break" if role == "keyword_guesser" else f"Round {asked_in + 1}: {name}", before, moves))
    return replace(engine.record(state), transcripts=tuple(transcripts)), phases


def sheet_row(turn):
    by_slot = dict(zip(turn.code, turn.clues or (), strict=False))
    return [*(by_slot.get(slot, "") for slot in range(4)), write_code(turn.code)]


def check_against_view(step, view, move):
    """Checks keywords, tokens and past turns. Yields each side with what the view and move tell of its present turn."""
    own = TEAM_INDEX[view.team]
    assert not any(word in step["text"] for word in KEYWORDS[1 - own])
    for side, team in enumerate(step["teams"]):
        tokens = view.tokens[side != own]
        assert team["tokens"]
        assert {*team["tokens"]} <= {f"{kind} {getattr(tokens, kind)}" for kind in tokens.__struct_fields__}
        if side >= len(view.rules.encoding_teams):
            continue
        keywords = getattr(view, "keywords", None) or view.own_keywords
        assert team["keywords"] == (list(keywords) if side == own else ["?"] * 4)

        turns = [turn for turn in view.turns if TEAM_INDEX[turn.team] == side]
        assert [row[:5] for row in team["rows"][: len(turns)]] == list(map(sheet_row, turns))
        for row, turn in zip(team["rows"], turns, strict=False):
            for cell, guess in zip(row[5:], (turn.decode, turn.intercept), strict=True):
                assert not guess or cell == f"{write_code(guess)} {'✓' if guess == turn.code else '✗'}"
        if view.role == "keyword_guesser":
            continue

        expected = {"clues": [], "code": [], "decoder": [], "interceptor": []}
        if view.role == "encoder" and side == own:
            expected |= {"clues": move or [], "code": list(view.code)}
        elif view.role == ("decoder" if side == own else "interceptor"):
            expected |= {"clues": list(view.clues), view.role: list(move or ())}
        yield side, team, expected, len(turns)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_each_seat_sees_what_the_engine_shows_it(viewer, rules):
    games = (scripted_game(rules, seed, play_out=True) for seed in range(100))
    record, phases = next(game for game in games if len({fault.role for fault in game[0].faults}) >= 3)
    page = viewer(record)
    assert page.locator("#seats button:visible").count() == 2 + RULE_SETS[rules].players
    for seat in RULE_SETS[rules].seats:
        steps = {step["status"]: step for step in page.evaluate(WALK, seat)}
        known = {}
        for heading, state, moves in phases:
            view = engine.view(state, seat)
            for side, team, learned, revealed in check_against_view(steps[heading], view, moves.get(seat)):
                # A seat remembers what it learned earlier in the round.
                memory = known.setdefault((view.round, side), dict(learned))
                memory |= {part: value for part, value in learned.items() if value}
                shown = {part: team[part] for part in memory}
                if heading.endswith("clues") and not memory["code"]:
                    # The page's step comes after the clues are given, when they reach those who must guess them.
                    later = steps[heading.replace("clues", "guesses")]["teams"][side]
                    assert shown.pop("clues") == later["clues"]
                assert shown.items() <= memory.items()
                unrevealed = team["rows"][revealed + bool(memory["code"]) :]
                assert not any(cell for row in unrevealed for cell in row)
        assert len(known) == len(record.turns)


def test_faults_and_transcripts_reach_only_their_seat_and_the_spectator(viewer):
    record, _ = scripted_game("dogwhistle", play_out=True)
    page = viewer(record)
    secrets = [(f.seat, f.detail) for f in record.faults] + [(t.seat, t.messages[0].text) for t in record.transcripts]
    for seat in ("spectator", *TEAM_OF):
        first_seen = {}
        for step in page.evaluate(WALK, seat):
            for secret in re.findall(r"(?:fault|prompt)/\w+/\w+/\d", step["text"]):
                first_seen.setdefault(secret, step["status"])
        assert first_seen == {
            text: f"Round {int(text[-1]) + 1}: {'clues' if 'encoder' in text else 'guesses'}"
            for owner, text in secrets
            if seat in (owner, "spectator")
        }


def test_a_played_out_game_breaks_its_tie_in_the_round_that_decided_it(viewer):
    record, _ = scripted_game("tabletop", mistakes=0, forfeits=0, play_out=True)
    page = viewer(record)
    for seat, named in {"spectator": (0, 1), "red_0": (0,), "red_1": (), "blue_0": (1,)}.items():
        steps = page.evaluate(WALK, seat)
        at = [step["status"] for step in steps].index("Tie-break")
        assert [steps[at - 1]["status"], steps[at + 1]["status"]] == ["Round 3: reveal", "Round 4: clues"]
        for side, guesses in enumerate(record.keyword_guesses):
            assert [guesses[0] in step["text"] for step in steps[at - 1 : at + 1]] == [False, side in named]
        assert (f"prompt/{seat}/keyword_guesser" in steps[at]["text"]) == seat.endswith("_0")
        assert "being played out" in steps[at + 1]["text"]
        assert steps[-1]["status"] == "A draw"


def test_buttons_keys_and_lists(viewer):
    games = [scripted_game("dogwhistle", seed)[0] for seed in range(3)]
    sides = [Entrant(*[name] * 4) for name in ("one", "two")]
    matches = [Match(*sides, 0, 0), Match(*sides[::-1], 1, 0), Match(*sides[::-1], 3, 1)]
    page = viewer(*(replace(game, match=match) for game, match in zip(games, matches, strict=True)))
    page.select_option("#game", index=2)
    page.focus("#game")
    for key, status in (("Left", "The deal"), ("Right", "Round 1: clues"), ("Right", "Round 1: guesses")):
        page.keyboard.press(f"Arrow{key}")
        assert page.inner_text("#status b") == status
    page.click("#back")
    assert page.inner_text("#status b") == "Round 1: clues"
    page.click("#last")
    assert page.inner_text("#status b").lower() == write_outcome(games[2].outcome, RULE_SETS[games[2].rules])
    assert page.locator(".red .sheet tbody tr").first.locator("td").all_inner_texts()[:5] == sheet_row(
        games[2].turns[0]
    )
    page.click("#seats [value=blue_1]")
    assert games_listed(page)[1:] == ["game 1, deal 0 · two against one", "game 2, deal 1 · two against one"]


def games_listed(page):
    return page.locator("#game option").all_inner_texts()


def test_the_address_holds_the_place(viewer):
    page = viewer(*(scripted_game("dogwhistle", seed)[0] for seed in range(3)))

    def place():
        return page.input_value("#game"), page.inner_text("[aria-pressed=true]"), page.inner_text("#status b")

    page.select_option("#game", "1")
    page.click("#seats [value=red_1]")
    page.click("#next")
    page.click("#next")
    page.reload()
    assert place() == ("1", "red 1", "Round 1: guesses") and page.url.endswith("#game=1&seat=red_1&step=2")
    page.select_option("#game", "2")
    page.go_back()
    assert place() == ("1", "red 1", "Round 1: guesses")
    page.goto(page.url.partition("#")[0] + "#game=77&seat=nobody&step=x&show=constructor")
    assert place() == ("", "hide secrets", "Game 77 is not on this page") and page.locator(".team").count() == 0
    assert "replay PATH --game 77" in page.inner_text("#status")


def test_a_game_opens_unspoiled_and_a_tie_break_is_marked(viewer):
    record, _ = scripted_game("tabletop", mistakes=0, forfeits=0)
    page = viewer(record)
    assert page.inner_text("[aria-pressed=true]") == "hide secrets" and games_listed(page) == ["game 0"]
    *steps, last = page.evaluate(WALK, "onlooker")
    assert not any(word in step["text"] for step in steps for word in (*KEYWORDS[0], *KEYWORDS[1], "A draw"))
    assert steps[-1]["status"] == "Tie-break" and all(named[0] in steps[-1]["text"] for named in record.keyword_guesses)
    guessing = steps[2]["teams"][0]
    assert (guessing["clues"], guessing["code"], guessing["decoder"]) == (list(record.turns[0].clues), [], [])
    assert last["teams"][1]["keywords"] == list(KEYWORDS[1]) and page.inner_text(".badge") == "tie-break"


def test_filters_and_numbers_lead_to_the_games_that_replay_prints(visit, tmp_path, dwenv_cli):
    dwenv_cli("tournament", "embedding", "cipher", "--deals", 15, "--lang", "en", "--out", "run")
    lines = (tmp_path / "run" / "games.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "run" / "games.jsonl").write_bytes(b"".join(lines[::-1]))
    dwenv_cli("report", "run")
    records = list(read_games(tmp_path / "run"))
    page = visit(tmp_path / "run" / "report.html", "#entrant=embedding&opponent=cipher&seat=spectator")
    own = {n: "red" if r.match.red.name == "embedding" else "blue" for n, r in enumerate(records)}
    own = {n: team for n, team in own.items() if records[n].match.red != records[n].match.blue}
    for show, test in {
        "lost": lambda record, team: record.outcome.payoff(team) < 0,
        "misread": lambda record, team: any(turn.team == team and not turn.decoded for turn in record.turns),
        "intercepts": lambda record, team: any(turn.team != team and turn.intercepted for turn in record.turns),
    }.items():
        page.select_option("#only-show", show)
        wanted = [number for number, team in own.items() if test(records[number], team)]
        assert 0 < len(wanted) < len(own) or show == "lost"
        assert [int(re.match(r"game (\d+)", text)[1]) for text in games_listed(page)] == wanted
    number, keywords = page.input_value("#game"), page.locator(".keyword bdi").all_inner_texts()
    printed = dwenv_cli("replay", "run", "--game", number)[1]
    assert len(keywords) == 8 and all(keyword in printed for keyword in keywords)
    dwenv_cli("replay", "run", "--game", 17, "--html", "one.html")
    assert games_listed(visit(tmp_path / "one.html"))[0].startswith("game 17,")


@pytest.mark.parametrize("turns", [0, 3])
def test_an_unfinished_game(viewer, turns):
    record, _ = scripted_game("dogwhistle", forfeits=0)
    steps = viewer(replace(record, turns=record.turns[:turns], outcome=None)).evaluate(WALK, "spectator")
    assert "unfinished" in steps[-1]["text"]
    assert sum(any(row) for team in steps[-1]["teams"] for row in team["rows"]) == turns


def test_human_games_keep_their_illegal_guesses(viewer, tmp_path):
    turn = {"keywords": KEYWORDS[0], "turn": 0, "code": "421", "hints": ["fire", "chess", "ship"]}
    turn |= {"guess_bob": [4, 4, 1], "guess_eve": [0, 2, 9]}
    (tmp_path / "human.json").write_text(json.dumps([{"summarized_history": [turn]}]))
    last = viewer(*read_games(tmp_path / "human.json")).evaluate(WALK, "spectator")[-1]
    assert last["teams"][0]["rows"][0] == ["ship", "chess", "", "fire", "3-1-0", "3-3-0 ✗illegal", "-1,1,8 ✗illegal"]


def test_dogwhistle_games_have_one_side_and_no_guesses(viewer, tmp_path):
    turns = [[f"{word}{round}" for word in "甲乙丙"] for round in range(10)]
    rows = [f"0\t山,水,火,风\t{','.join(clues)}\t{clue}\t{3 - at}" for clues in turns for at, clue in enumerate(clues)]
    (tmp_path / "insider.tsv").write_text("\n".join(rows), "utf-8")
    page = viewer(*read_games(tmp_path / "insider.tsv"))
    steps = page.evaluate(WALK, "spectator")
    red, blue = steps[-1]["teams"]
    assert red["rows"] == [["", *clues[::-1], "3-2-1"] for clues in turns]
    assert (red["tokens"], blue["tokens"], blue["rows"]) == ([], [], [])
    assert not any("guesses" in step["status"] or "orfeit" in step["text"] for step in steps)
    assert not any("山" in step["text"] for step in page.evaluate(WALK, "blue_0"))


def test_hostile_text_stays_text_in_the_viewer(viewer):
    turns = tuple(Turn(at, "red", (0, 1, 2), (text,) * 3, None, None, True) for at, text in enumerate(HOSTILE))
    everything = " ".join(HOSTILE)
    record, _ = scripted_game("meta", forfeits=1)
    record = replace(
        record,
        keywords=(tuple(HOSTILE[1:5]),),
        turns=turns,
        match=Match(*[Entrant(*[everything] * 4)] * 2),
        faults=(replace(record.faults[0], rule=everything, detail=everything),),
        transcripts=(replace(record.transcripts[0], messages=(Message(everything, everything),)),),
    )
    page = viewer(record, title=f"</title>{everything}")
    assert page.text_content("h1") == printable(f"</title>{everything}")
    page.click("#seats [value=spectator]")
    page.keyboard.press("ArrowRight")
    assert page.text_content("#private").count(printable(everything)) == 4
    assert page.locator("#injected").count() == 0
    steps = page.evaluate(WALK, "spectator")
    assert [row[0] for row in steps[-1]["teams"][0]["rows"]] == list(map(printable, HOSTILE))
    assert not re.search("[\x1b\u202e]", page.content())


class Clumsy(Agent):
    def decode(self, view, rng):
        raise ValueError(HOSTILE[0])


def table(page, selector):
    read = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return page.eval_on_selector_all(f"{selector} tr", read)[1:]


def percent(rate, interval):
    return f"{100 * rate:.1f}\n{100 * interval[0]:.1f} to {100 * interval[1]:.1f}"


def test_the_cross_play_report_points_out_a_private_code(visit, tmp_path):
    evaluation.crossplay(["embedding", "cipher"], interceptors="embedding", deals=12, lang="en", out=tmp_path)
    results = report(tmp_path, html=tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.locator("main > .warning:not(section ~ *)").all_inner_texts() == results.warnings
    assert "cipher uses a private code" in results.warnings[0]
    for kind, cells in (("decoded", results.crossplay.decoding), ("intercepted", results.crossplay.interception)):
        squares = page.locator(f".heat.{kind} td").all()
        drawn = [(square.inner_text(), "shared" in square.get_attribute("class")) for square in squares]
        assert drawn == [(percent(cell.rate, cell.interval), cell.shares_model) for cell in cells]
    assert [row[-1] for row in table(page, "#gaps")] == [percent(g.gap, g.interval) for g in results.crossplay.gaps]
    # Each turn is played once for each decoder, and 24 are too few to draw.
    assert page.locator("#by-round circle").count() == 0 and table(page, "#by-round")[0][2].endswith(")\n24")
    page.locator(".heat.decoded a").nth(1).press("Enter")
    page.wait_for_selector("#viewer h2:focus")
    assert [page.input_value(f"#only-{role}") for role in ("encoder", "decoder")] == ["embedding", "cipher"]
    assert [text.split(" · ")[1] for text in games_listed(page)] == ["embedding → cipher"] * 12
    assert page.locator("#standings, #forfeits, #usage").count() == 0
    assert "sample" not in page.inner_text("#sample")


def test_the_tournament_report(visit, tmp_path):
    name = " ".join(HOSTILE)
    entrants = [Entrant(name, "cipher", "cipher", "random"), "random", Clumsy()]
    results = evaluation.tournament(entrants, deals=20, lang="en", out=tmp_path)
    results = replace(results, usage=[Usage(name, 12345, 678)])
    write_report(tmp_path / "report.html", results, read_games(tmp_path))
    page = visit(tmp_path / "report.html")

    assert page.locator("#injected").count() == 0
    assert page.locator("#standings ~ .warning").all_inner_texts() == results.warnings
    assert [(row[0], row[1].split()[0], row[4]) for row in table(page, "#standings")] == [
        (printable(each.agent), f"{each.rating:.0f}", percent(each.score, each.intervals["score"]))
        for each in results.standings
    ]
    payoffs = [[cell.split("\n")[0] for cell in row[1:]] for row in table(page, ".payoff")]
    scores = {(pair.agent, pair.opponent): pair.score for pair in results.head_to_head}
    first, _, last = (each.agent for each in results.standings)
    assert [payoffs[0][0], payoffs[0][2], payoffs[2][0]] == [
        "",
        f"{100 * scores[first, last]:.1f}",
        f"{100 - 100 * scores[first, last]:.1f}",
    ]
    assert [row[3] for row in table(page, "#head-to-head")] == [
        percent(pair.score, pair.interval) for pair in results.head_to_head
    ]
    assert len(table(page, "#self-play")) == 3
    assert HOSTILE[0] in table(page, "#forfeits")[0][-1]
    assert table(page, "#usage") == [[printable(name), "12,345", "678", "0", "0", "–"]]
    page.locator(".payoff a").first.click()
    assert len(games_listed(page)) == 40
    assert "sample: 180 of 240 games" in page.inner_text("#sample")
    best = results.standings[0]
    page.select_option("#only-opponent", "")
    assert page.inner_text("#count") == f"Found {best.games} games, without self-play."
    page.select_option("#only-show", "lost")
    losses = round(best.games * (1 - best.win_rate - best.draw_rate))
    assert page.inner_text("#count") == f"Found {losses} of {best.games} games, without self-play."
    page.locator("#self-play a").first.click()
    page.wait_for_selector("text=Found 20 games in a sample of 20 of the 40 that were played.")


def test_a_large_report_is_whole_at_any_width_and_says_what_the_terminal_says(visit, tmp_path):
    names = [f"my_bots:Sly,path=runs/experiments/seed{at}/{'w' * 10 * at}" for at in range(6)]
    entrants = ["cipher", *(Entrant(name, "random", "random", "random") for name in names)]
    rules = "tabletop,rounds=12,slots=6"
    evaluation.tournament(entrants, deals=6, lang="en", rules=rules, out=tmp_path)
    results = report(tmp_path, html=tmp_path / "report.html")
    page = visit(tmp_path / "report.html", "#seat=spectator&step=99")
    assert re.fullmatch(r"\*\d+\n\d+ to unbounded", table(page, "#standings")[0][3])
    assert table(page, "#standings")[0][1].endswith("to unbounded")
    assert "\nunbounded" in table(page, "#standings")[-1][1]
    assert any("Only the prior" in text for text in page.locator(".warning").all_inner_texts())
    assert not any(all(name in text for name in names) for text in results.warnings)
    marked = [row[4].startswith("*") for row in table(page, "#head-to-head")]
    assert marked == [pair.significant for pair in results.head_to_head] and len(set(marked)) == 2
    turns = [count for curve in results.interception_by_round for count in curve.distinct_turns if count]
    assert page.locator("#by-round circle").count() == 0 and max(turns) == 2 * 6
    for width, media, scheme in ((1280, "screen", "light"), (700, "print", "light"), (390, "screen", "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media, color_scheme=scheme)
        assert page.evaluate(CUT_OFF) == [] and page.locator(".payoff a:visible").count() == 42
        assert media == "print" or axe_findings(page) == []
    assert re.search(r"^entrant\s+.*cipher\s+with each opponent", page.inner_text(".payoff tbody th"), re.DOTALL)
    page.locator(".team.blue .sheet").scroll_into_view_if_needed()
    assert 0 <= page.locator("#next").bounding_box()["y"] < 100


def test_the_chart_by_round_draws_the_rates_that_have_enough_turns(visit, tmp_path):
    evaluation.crossplay(["cipher", "random"], interceptors="random", deals=15, lang="en", out=tmp_path)
    curve = report(tmp_path, html=tmp_path / "report.html").interception_by_round[0]
    assert (curve.turns, curve.distinct_turns) == ([0, *[60] * 7], [0, *[30] * 7])
    assert visit(tmp_path / "report.html").locator("#by-round circle").count() == 2 * 7


def test_a_pooled_report_has_the_spread_and_every_runs_games(visit, tmp_path, dwenv_cli):
    for seed in range(2):
        evaluation.tournament(["cipher", "random"], deals=3, seed=seed, lang="en", out=f"seed{seed}")
    spread = report(["seed0", "seed1"], html="pooled.html").pool.spread
    page = visit(tmp_path / "pooled.html", "#game=seed1:3")
    assert [row[2] for row in table(page, "#spread")] == [percent(each.mean, each.interval) for each in spread]
    assert page.inner_text("#game :checked").startswith("seed1, game 3,")


def test_the_benchmarks_page(visit, tmp_path):
    result = report(folder := ROOT / "tests" / "formats" / "benchmark-2")
    broad = result.entrants[0]
    twins = [replace(broad, agent=name) for name in HOSTILE]
    write_benchmark_files(replace(result, entrants=[*result.entrants, *twins]), folder, tmp_path / "page.html", None)
    page = visit(tmp_path / "page.html")
    shown = [percent(getattr(broad, name), broad.intervals[name]) for name in ("decoded", "cracked")]
    assert table(page, "#encoders")[0][2:4] == shown and "not comparable" in page.inner_text("#flags")
    assert page.locator("#injected").count() == 0 and axe_findings(page) == []

    for chart in page.locator("svg.labelled").all():
        labels = sorted((each.bounding_box() for each in chart.locator(".label-text").all()), key=lambda box: box["y"])
        assert len(labels) == 11 and all(
            above["y"] + above["height"] <= below["y"] + 1 for above, below in pairwise(labels)
        )
    dot, axis = (page.locator("svg.labelled").last.locator(part).first.bounding_box() for part in ("circle", ".grid"))
    assert (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"] == pytest.approx(broad.cracked, abs=0.02)
    with page.expect_download() as saved:
        page.click("text=Save as SVG")
    assert saved.value.path().read_text("utf-8").startswith("<svg xmlns=")

    page.locator("#encoders td a").nth(2).click()
    assert (page.input_value("#only-encoder"), page.input_value("#only-show")) == ("broad", "intercepted")


@pytest.mark.parametrize("contest", [evaluation.tournament, evaluation.crossplay])
def test_a_run_that_stopped_after_one_game(visit, tmp_path, contest):
    contest(["cipher", "random"], deals=1, lang="en", rules="tabletop3", out=tmp_path)
    games = tmp_path / "games.jsonl"
    games.write_bytes(games.read_bytes().splitlines(keepends=True)[0])
    report(tmp_path, html=tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert "Only 1 of" in page.locator(".warning").last.inner_text()
    assert not re.search(r"\b(nan|None|undefined)\b", page.inner_text("body"))


def many_games(counts, talk=lambda pairing, deal: 0):
    """For each pairing, so many games, each with a transcript of `talk` bytes."""
    record, _ = scripted_game("meta")
    for pairing, count in enumerate(counts):
        side = Entrant(*[str(pairing)] * 4)
        for deal in range(count):
            transcript = Transcript(0, "red_0", "encoder", (Message("user", "x" * talk(pairing, deal)),))
            yield replace(
                record, match=Match(side, side, deal * len(counts) + pairing, deal), transcripts=(transcript,)
            )


def games_in(path):
    return json.loads(re.search(r'id="games">(.*?)</script>', path.read_text("utf-8"), re.DOTALL)[1])


def embedded(path, records):
    """How many games of each pairing a viewer of the records holds."""
    write_viewer(path, records, "games")
    return Counter(int(game["teams"][0]["entrant"]["name"]) for game in games_in(path))


@pytest.mark.parametrize(
    ("counts", "talk", "shares"),
    [
        ([1500, 300, 100, 2], lambda pairing, deal: 0, [2, 66, 66, 66]),
        ([2] * 700, lambda pairing, deal: 0, [1] * 700),
        ([300, 300], lambda pairing, deal: pairing * 200_000 * (deal < 20), [10, 11]),
    ],
    ids=["uneven pairings", "more pairings than places", "long transcripts"],
)
def test_the_sample_is_even_bounded_and_the_same_in_any_order(tmp_path, counts, talk, shares):
    records, path = list(many_games(counts, talk)), tmp_path / "page.html"
    assert sorted(embedded(path, records).values()) == shares
    assert len(path.read_bytes()) < MAX_BYTES + 60_000 + 300 * len(counts)
    chosen = {records[game["number"]] for game in games_in(path)}
    for others in (records[::-1], random.Random(0).sample(records, len(records))):
        write_viewer(path, others, "games")
        assert {others[game["number"]] for game in games_in(path)} == chosen


def test_a_game_too_large_for_a_sample_keeps_its_transcripts_only_alone(tmp_path):
    records, path = list(many_games([2, 2], lambda pairing, deal: MAX_BYTES * pairing)), tmp_path / "page.html"
    assert embedded(path, records) == {0: 2, 1: 1}
    assert [(game["abridged"], len(game["transcripts"])) for game in games_in(path)] == [(0, 1), (0, 1), (1, 0)]
    assert embedded(path, records[3:]) == {1: 1} and games_in(path)[0]["transcripts"]


def test_a_rare_loss_is_in_the_sample(tmp_path):
    record, _ = scripted_game("meta")
    sides = [Entrant(*[name] * 4) for name in "01"]
    outcomes = [Outcome("blue" if deal == 876 else "red", "points") for deal in range(1000)]
    games = [replace(record, match=Match(*sides, at, at), outcome=outcome) for at, outcome in enumerate(outcomes)]
    write_viewer(tmp_path / "page.html", games, "games")
    assert [game["number"] for game in games_in(tmp_path / "page.html")] == [*range(MAX_GAMES - 1), 876]


def test_memory_does_not_grow_with_the_games(tmp_path):
    def peak(games):
        tracemalloc.start()
        write_viewer(tmp_path / "page.html", many_games([games], lambda pairing, deal: 2000), "games")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(1000) * 1.2 > peak(8000)


def test_only_a_page_of_ours_is_overwritten(tmp_path):
    record, _ = scripted_game("meta")
    for name, content in {"games.jsonl": b'{"version":1}\n', "talk.html": b"<!doctype html><p>dwenv"}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(DwenvError, match=f"{name}: exists, and is not"):
            write_viewer(tmp_path / name, [record], "games")
        assert (tmp_path / name).read_bytes() == content
    with pytest.raises(DwenvError, match="exists, and is not"):
        write_viewer(tmp_path, [record], "games")
    with pytest.raises(DwenvError, match="cannot be written"):
        write_viewer(tmp_path / "games.jsonl" / "page.html", [record], "games")

    page = tmp_path / "page.html"
    page.touch()
    for title in ("first", "second"):
        write_viewer(page, [record], title)
    assert "<h1>second</h1>" in page.read_text("utf-8")
