"""A participant's way through a study: consent, a condition, the games, and the completion code."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, cast

import msgspec
from msgspec import Meta, Struct

from dwenv import engine
from dwenv.agents.interface.agent import Agent, Provenance
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.provenance import named_files, provenance_of
from dwenv.files.formats import short_checksum
from dwenv.rules.deals import draw_deal
from dwenv.rules.sets import TEAM_OF, TEAMS
from dwenv.seeds import hashed_rng
from dwenv.web.agent_pool import AgentPool
from dwenv.web.games import Game, Player, Seating
from dwenv.web.guards import Refusal
from dwenv.web.manifest import ServerManifest
from dwenv.web.open_games import OpenGames
from dwenv.web.studies.file import Condition, read_study
from dwenv.web.studies.turns import SEAT_OF, Guesser, read_scripts
from dwenv.words import check_lang, load_deck

# Given a participant and how many games they have had, their next.
Dealing = Callable[[str, int], Game]


class Arrival(Struct, forbid_unknown_fields=True):
    participant: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]{0,127}\Z")]
    consents: bool = False


class Enrolment:
    def __init__(self, path: Path, out: Path) -> None:
        self._study = study = read_study(path)
        self.query = f"?{study.id_parameter}=ID"
        self._out = out
        self._contents: dict[str, Provenance] = {}
        self._dealings: dict[str, Dealing] = {}
        place = str(path)
        try:
            self._deck = load_deck(study.deck, check_lang(study.lang))
            self.agents = AgentPool(self._deck if study.deck else None)
            for each in study.conditions:
                place = f"{path}, condition {each.name!r}"
                self._dealings[each.name] = self._turns(each) if each.run else self._games(each)
        except DwenvError as error:
            raise DwenvError(f"{place}: {error}") from None
        # What may not change once the folder has been served. The texts, the codes and the limits may.
        settings = {"games": study.games, "lang": study.lang, "deck": study.deck}
        settings |= {f"condition {each.name!r}": msgspec.to_builtins(each) for each in study.conditions}
        self.manifest = ServerManifest(settings=settings, contents=self._contents)

    def describe(self) -> dict[str, Any]:
        told = ("title", "consent", "lang", "games", "id_parameter")
        return {"study": {name: getattr(self._study, name) for name in told}}

    def arrive(self, games: OpenGames, arrival: Arrival, count_new: Callable[[], None]) -> dict[str, Any]:
        """Where the participant has got to. Nothing is stored of one who has not consented."""
        participant, study = arrival.participant, self._study
        condition = games.store.condition_of(participant)
        if condition is None:
            assigned = games.store.assigned()
            if sum(assigned.values()) >= study.participants:
                raise Refusal(409, "study_full")
            if not arrival.consents:
                return {"stage": "consent"}
            count_new()
            games.check_space()
            condition = min(self._dealings, key=lambda name: (assigned.get(name, 0), secrets.randbits(64)))
            games.store.add_participant(participant, condition)
        numbers = games.store.games_of(participant)
        game = games.get(numbers[-1]).game if numbers else None
        if game is None or game.table.state.over:
            if len(numbers) >= study.games:
                return {"stage": "done", "code": study.completion_code, "link": study.completion_link}
            game = games.add(self._dealings[condition](participant, len(numbers)), participant).game
            numbers.append(game.number)
        [player] = game.seating.players.values()
        return {"stage": "play", "token": player.token, "game": len(numbers)}

    def _games(self, condition: Condition) -> Dealing:
        assert condition.seat and condition.rules and condition.partner and condition.opponent
        setup, seat = CheckedOptions.of(rules=condition.rules, lang=self._study.lang, deck=self._deck), condition.seat
        if seat not in setup.rules.seats:
            raise DwenvError(f"{setup.rules.name} has no seat {seat!r}; choose from {', '.join(setup.rules.seats)}")
        specs = {team: condition.partner if team == TEAM_OF[seat] else condition.opponent for team in TEAMS}
        for spec in specs.values():
            self._start_agent(spec).check_rules(setup.rules)
        self._contents["the deck"] = Provenance(checksums={"words": self._deck.checksum})

        def deal(participant: str, played: int) -> Game:
            state = engine.start(draw_deal(setup.deck, setup.rules, secrets.randbits(128)), setup.rules, setup.lang)
            return Game.start(Seating(condition.name, {seat: Player(participant)}, specs), state)

        return deal

    def _start_agent(self, spec: str) -> Agent:
        files = named_files(spec, self._out)
        agent = self.agents.agent(spec, self._study.lang)
        provenance = provenance_of(agent, spec, self._study.lang, saved=True)
        self._contents.setdefault(f"the agent {spec!r}", Provenance(provenance.models, provenance.checksums | files))
        return agent

    def _turns(self, condition: Condition) -> Dealing:
        assert condition.run and condition.rounds
        role = cast(Guesser, condition.role)
        scripts = read_scripts(condition.run, role, condition.encoder, condition.rounds)
        if len(scripts) < self._study.games:
            wanted = f"each participant needs {self._study.games}"
            raise DwenvError(f"{condition.run} has {len(scripts)} sets of keywords with turns to show, and {wanted}")
        checksums = {"turns": short_checksum(msgspec.json.encode(scripts))}
        self._contents[f"the run of condition {condition.name!r}"] = Provenance(checksums=checksums)

        def deal(participant: str, played: int) -> Game:
            script = scripts[hashed_rng("turns", participant).permutation(len(scripts))[played]]
            seating = Seating(condition.name, {SEAT_OF[role]: Player(participant)}, script=script)
            return Game.start(seating, script.start())

        return deal
