"""Everything that chance decides in a game, drawn before it starts."""

from msgspec import Struct

from dwenv.errors import DwenvError
from dwenv.rules.sets import Code, RuleSet, Words
from dwenv.seeds import hashed_rng
from dwenv.words import Deck
from dwenv.words.spelling import fold


class Deal(Struct, frozen=True):
    """For each encoding team, red first: its keywords, and its code for every round."""

    keywords: tuple[Words, ...]
    codes: tuple[tuple[Code, ...], ...]


def draw_deal(deck: Deck, rules: RuleSet, seed: int | str, number: int = 0) -> Deal:
    """The deal with this number in the seed's endless series."""
    rng = hashed_rng(seed, "deal", number)
    teams = range(len(rules.encoding_teams))
    words = [deck.words[at] for at in rng.choice(len(deck), rules.slots * len(teams), replace=False).tolist()]
    if rules.codes_repeat:
        codes = rng.integers(len(rules.codes), size=(len(teams), rules.rounds)).tolist()
    else:
        codes = [rng.permutation(len(rules.codes))[: rules.rounds].tolist() for _ in teams]
    return Deal(
        tuple(tuple(words[rules.slots * team : rules.slots * (team + 1)]) for team in teams),
        tuple(tuple([rules.codes[at] for at in row]) for row in codes),
    )


def check_deal(deal: Deal, rules: RuleSet) -> Deal:
    """A user's deal, cut to the teams and rounds that these rules use."""
    if not isinstance(deal, Deal):
        raise DwenvError(f"expected a dwenv.Deal, not {type(deal).__name__}")
    teams = len(rules.encoding_teams)
    try:
        keywords = tuple(tuple(words) for words in deal.keywords[:teams])
        codes = tuple(tuple(tuple(map(int, code)) for code in row[: rules.rounds]) for row in deal.codes[:teams])
    except (TypeError, ValueError):
        raise DwenvError(
            "a deal has, for each team, a list of keywords and a list of codes such as (2, 0, 1)"
        ) from None
    distinct = {fold(word) for words in keywords for word in words if isinstance(word, str)} - {""}
    if any(len(words) != rules.slots for words in keywords) or len(distinct) != rules.slots * teams:
        raise DwenvError(f"a {rules.name} deal needs {rules.slots * teams} distinct keywords, {rules.slots} a team")
    if [sum(code in rules.code_numbers for code in row) for row in codes] != [rules.rounds] * teams:
        each = f"{rules.code_length} distinct slots of 0-{rules.slots - 1}"
        raise DwenvError(f"a {rules.name} deal needs {rules.rounds} codes a team, each {each}")
    if not rules.codes_repeat and any(len(set(row)) < len(row) for row in codes):
        raise DwenvError(f"a code may not repeat under {rules.name} rules")
    return Deal(keywords, codes)
