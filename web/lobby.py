"""Free play: what the host offers, and the games that visitors make from it."""

import re
import secrets
from collections.abc import Sequence
from hashlib import blake2b
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from dwenv import engine
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.rules.deals import draw_deal
from dwenv.rules.sets import RULE_SETS, TEAM_OF, TEAMS, RuleSet, rule_set
from dwenv.specs import split_name
from dwenv.web.agent_pool import AgentPool
from dwenv.web.games import Game, Player, Seating, match_of, new_key
from dwenv.web.guards import Refusal
from dwenv.web.manifest import ServerManifest
from dwenv.web.open_games import OpenGame, OpenGames
from dwenv.words import LANGUAGES, bundled_deck

# The bundled agents, by label. The lobby has a line on each, in pages/words.js.
_BUNDLED = {name: name for name in ("written", "expert", "broad", "embedding", "pragmatic")}
_BUNDLED |= {"stranger": "embedding,vectors=stranger", "random": "random", "cipher": "cipher"}
# Offered unless the host lists others, each as `--agent` takes it. The first, the easiest to read, is preselected.
DEFAULT_AGENTS = tuple(f"{label}={spec}" for label, spec in _BUNDLED.items() if label != "cipher")

# A browser's lasting secret. Its hash names the participant, so that one person's games can be told from another's.
BrowserSecret = Annotated[str, Meta(min_length=16, max_length=128)]


class Choice(Struct, forbid_unknown_fields=True):
    """`request` is a random name for the request, so that it starts one game however often it is sent."""

    player: BrowserSecret
    lang: str
    rules: str
    seat: str
    partner: str
    opponent: str
    friends: frozenset[str] = frozenset()
    request: str = field(default_factory=new_key)


class Claim(Struct, forbid_unknown_fields=True):
    player: BrowserSecret
    invitation: str


class SeatChange(Struct, forbid_unknown_fields=True):
    """A host gives a friend's seat to whoever takes a new invitation, or to an agent."""

    seat: str
    to: Literal["invitation", "agent"]


class Lobby:
    query = ""

    def __init__(self, agents: Sequence[str], rules: Sequence[str]) -> None:
        self.manifest = ServerManifest()
        self.agents = AgentPool()
        self._rules = {each.name: each for each in map(rule_set, rules or RULE_SETS)}
        self._specs = _labelled(agents or DEFAULT_AGENTS)
        # For each language and rule set, the agents that can play it.
        self._offers: dict[str, dict[str, list[str]]] = {}
        for label, spec in self._specs.items():
            self._offer(label, spec)

    def describe(self) -> dict[str, Any]:
        return {
            "offers": self._offers,
            "rules": {name: asdict(rules) for name, rules in self._rules.items()},
            # An agent that the host has given another name stays unexplained.
            "bundled": [label for label, spec in self._specs.items() if _BUNDLED.get(label) == spec],
        }

    def notes_for_host(self, public_address: str) -> list[str]:
        return []

    def start(self, games: OpenGames, choice: Choice) -> str:
        """The token for the chooser's seat in a new game."""
        request = _hashed(choice.player + choice.request)
        if found := games.find(request, "request"):
            return found[0].game.seating.players[found[1]].token
        if not {choice.partner, choice.opponent} <= {*self._offers.get(choice.lang, {}).get(choice.rules, ())}:
            raise Refusal(422, "not_offered")
        rules = self._rules[choice.rules]
        if choice.seat in choice.friends or not {choice.seat, *choice.friends} <= {*rules.seats}:
            raise Refusal(422, "not_offered")
        players = {seat: Player(invitation=new_key()) for seat in rules.seats if seat in choice.friends}
        players[choice.seat] = Player(_hashed(choice.player), request=request)
        # Also for a team of people, since an agent may later take a friend's seat.
        labels = {team: choice.partner if team == TEAM_OF[choice.seat] else choice.opponent for team in TEAMS}
        seating = Seating("", players, {team: self._specs[label] for team, label in labels.items()}, labels)
        seating.condition = _condition(seating, rules, choice.lang)
        deal = draw_deal(bundled_deck(choice.lang), rules, secrets.randbits(128))
        games.add(Game.start(seating, engine.start(deal, rules, choice.lang)))
        return players[choice.seat].token

    def join(self, games: OpenGames, claim: Claim) -> str:
        """The token for an invitation. Whoever has taken it may ask again."""
        if not (found := games.find(claim.invitation, "invitation")):
            raise Refusal(404, "no_seat")
        open_game, seat = found
        player = open_game.game.seating.players[seat]
        if player.participant is None and not open_game.game.table.state.over:
            # Two seats would show one person both teams' keywords, or the code that they must guess.
            if any(each.participant == _hashed(claim.player) for each in open_game.game.seating.players.values()):
                raise Refusal(409, "already_seated")
            with games.changing(open_game) as game:
                player.participant = _hashed(claim.player)
                game.seating.changes += 1
        if player.participant != _hashed(claim.player):
            raise Refusal(409, "taken")
        return player.token

    def change_seat(self, games: OpenGames, open_game: OpenGame, own_seat: str, change: SeatChange) -> None:
        seating, board = open_game.game.seating, open_game.game.table.state.board
        if seating.players[own_seat].invitation or change.seat == own_seat:
            raise Refusal(403, "not_host")
        if change.seat not in seating.players or open_game.game.table.state.over:
            return
        team, offered = TEAM_OF[change.seat], self._offers.get(board.lang, {}).get(board.rules.name)
        # A game of format 1 has no agent for a team of people.
        if change.to == "agent" and team not in seating.specs:
            if not offered:
                raise Refusal(422, "not_offered")
            seating.labels[team], seating.specs[team] = offered[0], self._specs[offered[0]]
        with games.changing(open_game) as game:
            game.replace_player(change.seat, Player(invitation=new_key()) if change.to == "invitation" else None)
            seating.condition = _condition(seating, board.rules, board.lang)

    def _offer(self, label: str, spec: str) -> None:
        """An agent is offered wherever it can play. One that can play nowhere is a mistake."""
        errors = []
        for lang in LANGUAGES:
            try:
                agent = self.agents.agent(spec, lang)
            except DwenvError as error:
                errors.append(error)
                continue
            for name, rules in self._rules.items():
                try:
                    agent.check_rules(rules)
                except DwenvError as error:
                    errors.append(error)
                else:
                    self._offers.setdefault(lang, {}).setdefault(name, []).append(label)
                    setup = CheckedOptions.of(rules=rules, lang=lang)
                    self.agents.estimate_game(dict.fromkeys(TEAMS, spec), setup, label=label)
        if not any(label in labels for offers in self._offers.values() for labels in offers.values()):
            raise errors[0]


def _labelled(agents: Sequence[str]) -> dict[str, str]:
    """Browsers see only the labels, since a spec's options may hold a path or an address."""
    specs: dict[str, str] = {}
    for agent in agents:
        name, spec = split_name(agent)
        label = name or re.split("[:/]", spec.partition(",")[0])[-1].strip()
        if specs.setdefault(label, spec) != spec:
            raise DwenvError(f"two agents are called {label!r}; name one, as in --agent NAME=SPEC")
    return specs


def _hashed(secret: str) -> str:
    return blake2b(secret.encode(), digest_size=8).hexdigest()


def _condition(seating: Seating, rules: RuleSet, lang: str) -> str:
    """Where both teams encode, the colours make no difference."""
    match = match_of(seating, rules)
    names = [match.red.name, match.blue.name]
    return f"{rules.name}, {lang}: {' against '.join(sorted(names) if len(rules.encoding_teams) > 1 else names)}"
