"""Games and views as terminal tables, in which Chinese lines up and users' text stays text."""

import io
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from dwenv.files.text import printable
from dwenv.rules.board import Turn
from dwenv.rules.outcomes import Outcome, Tokens
from dwenv.rules.records import Record
from dwenv.rules.sets import OPPONENT, TEAMS, Code, RuleSet, Team, Words, rule_set
from dwenv.rules.views import View
from dwenv.rules.wording import NUMBERS, count_of, write_code


def plain(text: str, style: str = "") -> Text:
    """Text that rich reads neither as markup nor as terminal codes."""
    return Text(printable(text), style)


def to_text(renderable: RenderableType) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=120, color_system=None, force_jupyter=False).print(renderable)
    return buffer.getvalue()


def show_record(record: Record) -> Group:
    """A whole game, secrets included."""
    parts: list[RenderableType] = []
    for team, keywords, tokens in zip(TEAMS, record.keywords, record.tokens, strict=False):
        name = f"{team} ({record.match.entrant(team).name})" if record.match else team
        title = f"{name}: {_write_tokens(tokens)}" if record.guesses_recorded else name
        parts += [plain(title, f"bold {team}"), _sheet(team, keywords, record.turns, record.guesses_recorded)]
    for team, guesses in zip(TEAMS, record.keyword_guesses, strict=False):
        parts.append(plain(f"{team} named the keywords {', '.join(guesses or ['(forfeited)'])}"))
    for fault in record.faults:
        when = "tie-break" if fault.role == "keyword_guesser" else f"round {fault.round + 1}"
        parts.append(plain(f"{when}, {fault.seat} forfeited ({fault.rule}): {fault.detail}", "dim"))
    if record.outcome:
        parts.append(plain(write_outcome(record.outcome, rule_set(record.rules)), "bold"))
    return Group(*parts)


def show_view(view: View) -> Group:
    """The game so far, as one seat sees it."""
    return Group(*_view_parts(view))


def write_outcome(outcome: Outcome, rules: RuleSet) -> str:
    pooled = "an interception and a miscommunication" if rules.tokens == 2 else f"{NUMBERS[rules.tokens]} tokens in all"
    reasons = {
        "interceptions": f"on {count_of(rules.tokens, 'interception')}",
        "miscommunications": f"on the other team's {count_of(rules.tokens, 'miscommunication')}",
        "tokens": f"on {pooled}",
        "survival": "by lasting every round",
        "points": "on points",
        "keywords": "on keyword guesses",
    }
    return f"{outcome.winner} wins {reasons[outcome.reason]}" if outcome.winner else "a draw"


def _view_parts(view: View) -> Iterator[RenderableType]:
    own = view.known_keywords
    for team, tokens, keywords in (
        (OPPONENT[view.team], view.tokens[1], ("?",) * view.rules.slots),
        (view.team, view.tokens[0], own),
    ):
        whose = "your team" if team == view.team else "opponents"
        yield plain(f"{team} ({whose}): {_write_tokens(tokens)}", f"bold {team}")
        if team in view.rules.encoding_teams:
            yield _sheet(team, keywords, view.turns, with_guesses=True)


def _write_tokens(tokens: Tokens) -> str:
    return f"interceptions {tokens.interceptions}, miscommunications {tokens.miscommunications}"


def _sheet(team: Team, keywords: Words, turns: Sequence[Turn], with_guesses: bool) -> Table:
    """A team's clues, each under its keyword."""
    table = Table("round", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for slot, keyword in enumerate(keywords):
        table.add_column(plain(f"{slot} {keyword}"), overflow="fold")
    for heading in ("code", "decode", "intercept") if with_guesses else ("code",):
        table.add_column(heading, no_wrap=True)
    for turn in turns:
        if turn.team == team:
            by_slot = dict(zip(turn.code, turn.clues or (), strict=False))
            clues = [plain(by_slot.get(slot, "")) for slot in range(len(keywords))]
            table.add_row(str(turn.round + 1), *clues, write_code(turn.code), *(_guesses(turn) if with_guesses else ()))
    return table


def _guesses(turn: Turn) -> tuple[str, str]:
    def mark(guess: Code | None) -> str:
        return f"{write_code(guess)} {'✓' if guess == turn.code else '✗'}" if guess else "forfeit"

    return mark(turn.decode), "" if not turn.interceptable else "conceded" if turn.forfeited else mark(turn.intercept)
