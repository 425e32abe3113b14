"""Free play: what the host offers, and the games that visitors make from it."""

import re
import secrets
from collections.abc import Sequence
from hashlib import blake2b
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import asdict

from dwenv import engine
from dwenv.errors import DwenvError
from dwenv.rules.deals import draw_deal
from dwenv.rules.sets import RULE_SETS, TEAM_OF, RuleSet, Team, rule_set
from dwenv.web.agent_pool import AgentPool
from dwenv.web.games import Game, Player, Seating, match_of, new_key
from dwenv.web.guards import Refusal
from dwenv.web.manifest import ServerManifest
from dwenv.web.open_games import OpenGames
from dwenv.words import LANGUAGES, bundled_deck

# Offered unless the host lists others, each as `--agent` takes it. The first is preselected.
DEFAULT_AGENTS = ("expert", "embedding", "pragmatic", "stranger=embedding,vectors=stranger", "random")
# A spec's own `=` comes after a comma.
_LABELLED = re.compile(r"([^,=]+)=(.+)", re.DOTALL)

# A browser's lasting secret. Its hash names the participant, so that one person's games can be told from another's.
BrowserSecret = Annotated[str, Meta(min_length=16, max_length=128)]


class Choice(Struct, forbid_unknown_fields=True):
    player: BrowserSecret
    lang: str
    rules: str
    seat: str
    partner: str
    opponent: str
    friends: frozenset[str] = frozenset()


class Claim(Struct, forbid_unknown_fields=True):
    player: BrowserSecret
    invitation: str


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
        return {"offers": self._offers, "rules": {name: asdict(rules) for name, rules in self._rules.items()}}

    def start(self, games: OpenGames, choice: Choice) -> str:
        """The token for the chooser's seat in a new game."""
        if not {choice.partner, choice.opponent} <= {*self._offers.get(choice.lang, {}).get(choice.rules, ())}:
            raise Refusal(422, "not_offered")
        rules = self._rules[choice.rules]
        if choice.seat in choice.friends or not {choice.seat, *choice.friends} <= {*rules.seats}:
            raise Refusal(422, "not_offered")
        players = {seat: Player(invitation=new_key()) for seat in rules.seats if seat in choice.friends}
        players[choice.seat] = Player(_participant(choice.player))
        teams = {TEAM_OF[seat] for seat in rules.seats if seat not in players}
        labels: dict[Team, str] = {t: choice.partner if t == TEAM_OF[choice.seat] else choice.opponent for t in teams}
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
            with games.changing(open_game) as game:
                player.participant = _participant(claim.player)
                game.seating.changes += 1
        if player.participant != _participant(claim.player):
            raise Refusal(409, "taken")
        return player.token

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
        if not any(label in labels for offers in self._offers.values() for labels in offers.values()):
            raise errors[0]


def _labelled(agents: Sequence[str]) -> dict[str, str]:
    """Browsers see only the labels, since a spec's options may hold a path or an address."""
    specs: dict[str, str] = {}
    for agent in agents:
        named = _LABELLED.fullmatch(agent)
        label, spec = named.groups() if named else (re.split("[:/]", agent.partition(",")[0])[-1], agent)
        if specs.setdefault(label.strip(), spec.strip()) != spec.strip():
            raise DwenvError(f"two agents are called {label.strip()!r}; name one, as in --agent NAME=SPEC")
    return specs


def _participant(player: str) -> str:
    return blake2b(player.encode(), digest_size=8).hexdigest()


def _condition(seating: Seating, rules: RuleSet, lang: str) -> str:
    """Where both teams encode, the colours make no difference."""
    match = match_of(seating, rules)
    names = [match.red.name, match.blue.name]
    return f"{rules.name}, {lang}: {' against '.join(sorted(names) if len(rules.encoding_teams) > 1 else names)}"
