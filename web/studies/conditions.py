"""A study's conditions, ready to deal games. All that they depend on is loaded and checked at the start."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import msgspec

from dwenv import engine
from dwenv.agents.interface.agent import Provenance
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.provenance import named_files, provenance_of
from dwenv.files.formats import short_checksum
from dwenv.rules.deals import draw_deal
from dwenv.rules.sets import TEAM_OF, TEAMS, RuleSet, rule_set
from dwenv.seeds import hashed_rng
from dwenv.web.agent_pool import AgentPool
from dwenv.web.games import Game, Player, Seating
from dwenv.web.recorded_turns import SEAT_OF, Guesser, read_scripts
from dwenv.web.studies.file import Condition, Study, language_of
from dwenv.words import check_lang, lang_of, load_deck

# Given a participant and how many games they have had, their next game.
Dealer = Callable[[str, int], Game]


class Conditions:
    """`dealers` is by condition. `contents` has the checksums that the folder's manifest keeps."""

    def __init__(self, study: Study, path: Path, out: Path) -> None:
        self._games_each, self._out = study.games, out
        self.contents: dict[str, Provenance] = {}
        self.dealers: dict[str, Dealer] = {}
        with _blaming(path, "lang"):
            self.lang = check_lang(study.lang or language_of(study.consent))
        with _blaming(path, "deck"):
            self._deck = load_deck(study.deck, self.lang)
            if not study.lang and lang_of(self._deck) != self.lang:
                raise DwenvError("its language is not that of `consent`; give the keywords' language as `lang`")
        self.agents = AgentPool(self._deck if study.deck else None)
        for each in study.conditions:
            place = f"{path}, condition {each.name!r}"
            self.dealers[each.name] = self._recorded_turns(each, place) if each.run else self._whole_games(each, place)

    def _whole_games(self, condition: Condition, place: str) -> Dealer:
        assert condition.seat and condition.rules and condition.partner and condition.opponent
        seat = condition.seat
        with _blaming(place, "rules"):
            rules = rule_set(condition.rules)
        with _blaming(place, "deck"):
            setup = CheckedOptions.of(rules=rules, lang=self.lang, deck=self._deck)
        if seat not in rules.seats:
            raise DwenvError(
                f"{place}, `seat`: {rules.name} has no seat {seat!r}; choose from {', '.join(rules.seats)}"
            )
        for key, spec in (("partner", condition.partner), ("opponent", condition.opponent)):
            with _blaming(place, key):
                self._start_agent(spec, rules)
        self.contents["the deck"] = Provenance(checksums={"words": self._deck.checksum})
        specs = {team: condition.partner if team == TEAM_OF[seat] else condition.opponent for team in TEAMS}
        self.agents.estimate_game(specs, setup, person=seat)

        def deal(participant: str, played: int) -> Game:
            state = engine.start(draw_deal(self._deck, rules, secrets.randbits(128)), rules, self.lang)
            return Game.start(Seating(condition.name, {seat: Player(participant)}, specs), state)

        return deal

    def _start_agent(self, spec: str, rules: RuleSet) -> None:
        files = named_files(spec, self._out)
        agent = self.agents.agent(spec, self.lang)
        agent.check_rules(rules)
        provenance = provenance_of(agent, spec, self.lang, saved=True)
        self.contents.setdefault(f"the agent {spec!r}", Provenance(provenance.models, provenance.checksums | files))

    def _recorded_turns(self, condition: Condition, place: str) -> Dealer:
        assert condition.run and condition.rounds
        role = cast(Guesser, condition.role)
        with _blaming(place, "run"):
            scripts = read_scripts(condition.run, role, condition.encoder, condition.rounds)
            if len(scripts) < self._games_each:
                found = f"{condition.run} has {len(scripts)} sets of keywords with turns to show"
                advice = "an interceptor needs `rounds` of 2 or more" if role == "interceptor" and not scripts else ""
                raise DwenvError(f"{found}, and `games` is {self._games_each}; {advice or 'record more deals'}")
        checksums = {"turns": short_checksum(msgspec.json.encode(scripts))}
        self.contents[f"the run of condition {condition.name!r}"] = Provenance(checksums=checksums)

        def deal(participant: str, played: int) -> Game:
            script = scripts[hashed_rng("turns", participant).permutation(len(scripts))[played]]
            seating = Seating(condition.name, {SEAT_OF[role]: Player(participant)}, script=script)
            return Game.start(seating, script.start())

        return deal


@contextmanager
def _blaming(place: object, key: str) -> Iterator[None]:
    """Adds to an error the key of the study file that caused it."""
    try:
        yield
    except DwenvError as error:
        raise DwenvError(f"{place}, `{key}`: {error}") from None
