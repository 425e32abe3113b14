"""The manifest of a served folder. A study goes on only with the settings and the data that it began with."""

from pathlib import Path
from typing import Any, ClassVar, Self

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.llm.cache import REPLIES_FOLDER
from dwenv.evaluation.runs.provenance import change_in
from dwenv.files.manifests import Manifest, first_difference
from dwenv.replays.records import GAMES_FILE, UNFINISHED_FILE

DATABASE_FILE = "server.sqlite"
PARTICIPANTS_FILE = "participants.csv"
_PATH_KEYS = ("deck", "run")


class ServerManifest(Manifest, frozen=True, kw_only=True):
    """Free play has no `settings`. A study has `games`, `lang`, `deck`, and a table for each condition.

    `contents` has the checksums of a study's deck, recorded turns and agents. A database of format 1 stored none.
    """

    needs_empty_folder: ClassVar[bool] = False

    kind: str = "server"
    writes: tuple[str, ...] = (DATABASE_FILE, GAMES_FILE, UNFINISHED_FILE, PARTICIPANTS_FILE, REPLIES_FOLDER)
    contents: dict[str, Provenance] = {}  # noqa: RUF012

    def difference_from(self, saved: Self) -> str | None:
        if saved.kind != self.kind:
            return super().difference_from(saved)
        if bool(saved.settings) != bool(self.settings):
            return "a study" if saved.settings else "free play"
        if removed := saved.settings.keys() - self.settings.keys():
            return f"its {min(removed)} is no longer in the study file"
        if added := self.settings.keys() - saved.settings.keys():
            return f"it began without the {min(added)}"
        old, new = (_comparable(each.settings, by_content=bool(saved.contents)) for each in (saved, self))
        for name in old:
            if difference := first_difference({name: old[name]}, {name: new[name]}):
                return f"in {name}, {difference}" if isinstance(old[name], dict) else difference
        for name, provenance in saved.contents.items():
            if change_in(provenance, self.contents.get(name, Provenance())):
                return f"{name} has changed since the study began"
        return None


def _comparable(settings: dict[str, Any], by_content: bool) -> dict[str, Any]:
    """The settings with each path left out if its content is compared instead, and else written in full."""
    comparable = dict(settings)
    for key, value in settings.items():
        if isinstance(value, dict):
            comparable[key] = _comparable(value, by_content)
        elif key in _PATH_KEYS:
            comparable[key] = None if by_content or not value else str(Path(value).resolve())
    return comparable
