"""A participant's way through a study: consent, a condition, the games, and the completion code."""

import re
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dwenv.web.guards import Refusal
from dwenv.web.manifest import ServerManifest
from dwenv.web.open_games import OpenGames
from dwenv.web.studies.conditions import Conditions
from dwenv.web.studies.file import read_study

_PLACEHOLDER = "{{%PROLIFIC_PID%}}"
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
# An id made only of these words was left in a link as an example, and every visitor would share it.
_SAMPLE_WORDS = "p?id|prolific|participant|worker|user|survey|code|your|my|the|here|sample|example|test|placeholder"
_SAMPLE_ID = re.compile(rf"(?:{_SAMPLE_WORDS}|null|none|undefined|x{{3,}}+|[_.-])+", re.IGNORECASE)


class Arrival(Struct, forbid_unknown_fields=True):
    participant: str
    consents: bool = False
    declines: bool = False


class Enrolment:
    def __init__(self, path: Path, out: Path) -> None:
        self._study = study = read_study(path)
        conditions = Conditions(study, path, out)
        self._dealers, self._lang, self.agents = conditions.dealers, conditions.lang, conditions.agents
        self.query = f"?{study.id_parameter}={_PLACEHOLDER}"
        # What may not change once the folder has been served. The texts, the codes and the limits may.
        settings = {"games": study.games, "lang": self._lang, "deck": study.deck}
        settings |= {f"condition {each.name!r}": msgspec.to_builtins(each) for each in study.conditions}
        self.manifest = ServerManifest(settings=settings, contents=conditions.contents)

    def describe(self) -> dict[str, Any]:
        public = {name: getattr(self._study, name) for name in ("title", "consent", "games", "id_parameter")}
        return {"study": public | {"lang": self._lang}}

    def notes_for_host(self, public_address: str) -> list[str]:
        language = "Chinese" if self._lang == "zh" else "English"
        source = "" if self._study.lang else ", like most of its consent text; the key `lang` changes that"
        return [
            f"The study is in {language}{source}.",
            f"Paste this link into Prolific exactly as it is: {public_address}{self.query}",
            f"To try the study, put an id such as pilot-1 in place of {_PLACEHOLDER}. On another recruiting site, "
            "put that site's placeholder there.",
        ]

    def arrive(self, games: OpenGames, arrival: Arrival, count_new: Callable[[], None]) -> dict[str, Any]:
        """Where the participant has got to. Nothing is stored of one who has not consented."""
        participant, study = arrival.participant, self._study
        is_sample = _SAMPLE_ID.fullmatch(participant[:128]) or participant.lower() == study.id_parameter.lower()
        if is_sample or not _ID.fullmatch(participant):
            raise Refusal(400, "no_id")
        condition, numbers = games.store.condition_of(participant), games.store.games_of(participant)
        last = games.get(numbers[-1]) if numbers else None
        if last and last.unsaved:
            games.save(last)
        unfinished = last if last and not last.game.table.state.over else None
        if len(numbers) >= study.games and not unfinished:
            return {"stage": "done", "code": None, "link": None} | study.ending("completion")
        if arrival.declines:
            return {"stage": "declined", "stored": condition is not None} | study.ending("declined")
        if condition is None:
            taken = games.store.places_taken(study.games, since=time.time() - 60 * study.abandoned_after)
            if taken.total() >= study.participants:
                raise Refusal(409, "study_full", **study.ending("full"))
            if not arrival.consents:
                return {"stage": "consent"}
            count_new()
            condition = min(self._dealers, key=lambda name: (taken[name], secrets.randbits(64)))
        if unfinished:
            # Saving marks the time, so that somebody who has come back holds a place again.
            games.save(unfinished)
        else:
            unfinished = games.add(self._dealers[condition](participant, len(numbers)), participant)
            numbers.append(unfinished.game.number)
        [player] = unfinished.game.seating.players.values()
        return {"stage": "play", "token": player.token, "game": len(numbers)}
