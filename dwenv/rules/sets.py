"""Rule sets: the four named ones, and any of them with changes."""

from functools import cache, cached_property, lru_cache
from itertools import permutations
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, fields, replace

from dwenv.arguments import check_fields
from dwenv.errors import DwenvError
from dwenv.specs import convert_option, split_spec

Team = Literal["red", "blue"]
Role = Literal["encoder", "decoder", "interceptor", "keyword_guesser"]
Code = tuple[int, ...]
Words = tuple[str, ...]

TEAMS: tuple[Team, Team] = ("red", "blue")
TEAM_INDEX: dict[Team, int] = {"red": 0, "blue": 1}
OPPONENT: dict[Team, Team] = {"red": "blue", "blue": "red"}
TEAM_OF: dict[str, Team] = {"red_0": "red", "red_1": "red", "blue_0": "blue", "blue_1": "blue"}
SEATS = tuple(TEAM_OF)

# The sizes of the named rule sets, of DogWhistle's files and of the trained models.
SLOTS = 4
CODE_LENGTH = 3
RANGES = {"rounds": (1, 32), "slots": (2, 6), "code_length": (1, 4), "tokens": (1, 4), "players": (3, 4)}


@cache
def codes_of(slots: int, length: int) -> tuple[Code, ...]:
    return tuple(permutations(range(slots), length))


CODES = codes_of(SLOTS, CODE_LENGTH)


class RuleSet(Struct, frozen=True, kw_only=True, dict=True, cache_hash=True):
    """docs/rules.md gives each field's meaning. `name` is the spec that `rule_set` makes these rules from."""

    name: str
    rounds: int = 8
    slots: int = SLOTS
    code_length: int = CODE_LENGTH
    tokens: int = 2
    players: int = 4
    encoder_alternates: bool = True
    intercept_in_first_round: bool = False
    codes_repeat: bool = True
    clues_repeat: bool = True
    bans_characters: bool = False
    pools_tokens: bool = False
    keyword_tiebreak: bool = False

    @cached_property
    def seats(self) -> tuple[str, ...]:
        return SEATS[: self.players]

    @cached_property
    def encoding_teams(self) -> tuple[Team, ...]:
        return TEAMS if self.players == len(SEATS) else TEAMS[:1]

    @cached_property
    def codes(self) -> tuple[Code, ...]:
        """Every code, in the order that numbers them."""
        return codes_of(self.slots, self.code_length)

    @cached_property
    def code_numbers(self) -> dict[Code, int]:
        return {code: number for number, code in enumerate(self.codes)}

    @property
    def has_usual_codes(self) -> bool:
        return (self.slots, self.code_length) == (SLOTS, CODE_LENGTH)

    def allows_interception(self, round: int) -> bool:
        return round > 0 or self.intercept_in_first_round

    def seat(self, team: Team, role: Role, round: int) -> str:
        """Which of the team's seats has the role in this round."""
        if role == "keyword_guesser" or team not in self.encoding_teams:
            return f"{team}_0"
        encoder = round % 2 if self.encoder_alternates else 0
        return f"{team}_{1 - encoder if role == 'decoder' else encoder}"


RULE_SETS = {
    rules.name: rules
    for rules in (
        RuleSet(name="dogwhistle", bans_characters=True),
        RuleSet(name="tabletop", clues_repeat=False, keyword_tiebreak=True),
        RuleSet(name="tabletop3", players=3, rounds=5, clues_repeat=False, pools_tokens=True),
        RuleSet(name="meta", players=3, encoder_alternates=False, intercept_in_first_round=True, codes_repeat=False),
    )
}
_OPTIONS = {field.name: field.type for field in fields(RuleSet) if field.name != "name"}


def rule_set(rules: str | RuleSet) -> RuleSet:
    """The rules that a spec such as `dogwhistle,rounds=12` names. The result's `name` lists every change."""
    if isinstance(rules, str):
        return _parse(rules)
    check_fields(rules)
    base = RULE_SETS.get(rules.name.partition(",")[0], RULE_SETS["dogwhistle"])
    return _changed(base, {name: kind(asdict(rules)[name]) for name, kind in _OPTIONS.items()})


def require_usual_codes(rules: RuleSet, what: str) -> None:
    if not rules.has_usual_codes:
        raise DwenvError(f"{what} is for {SLOTS} slots and codes of {CODE_LENGTH}, and cannot play {rules.name}")


@lru_cache(maxsize=256)
def _parse(spec: str) -> RuleSet:
    name, options = split_spec(spec.lower(), "rules")
    if name not in RULE_SETS:
        raise DwenvError(f"unknown rules {name!r:.80}; choose from {', '.join(RULE_SETS)}")
    if unknown := options.keys() - _OPTIONS.keys():
        raise DwenvError(f"rules {name!r}: unknown option {min(unknown)!r:.80}; they take {', '.join(_OPTIONS)}")
    values = {key: convert_option(text, _OPTIONS[key], f"rules {name!r}: {key}") for key, text in options.items()}
    return _changed(RULE_SETS[name], values)


def _changed(base: RuleSet, values: dict[str, Any]) -> RuleSet:
    changes = {key: values[key] for key in _OPTIONS if key in values and values[key] != getattr(base, key)}
    if not changes:
        return base
    name = ",".join([base.name, *(f"{key}={value}".lower() for key, value in changes.items())])
    rules = replace(base, name=name, **changes)
    for key, (least, most) in RANGES.items():
        if not least <= getattr(rules, key) <= most:
            raise DwenvError(f"rules {base.name!r}: {key} must be from {least} to {most}, not {getattr(rules, key)}")
    if rules.code_length > rules.slots:
        raise DwenvError(f"rules {name!r}: a code of {rules.code_length} cannot be made of {rules.slots} slots")
    if not rules.codes_repeat and rules.rounds > len(rules.codes):
        cause = f"{rules.rounds} rounds need more than the {len(rules.codes)} codes that there are"
        raise DwenvError(f"rules {name!r}: {cause}; lower rounds, or add codes_repeat=true")
    return rules
