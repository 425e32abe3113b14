"""A benchmark's folder. Beside its results, it has a folder for each entrant:

entrants/NAME/entrant.json    who it is, and its guesses on the stored turns
entrants/NAME/played/         every game, as it was played
entrants/NAME/guesses/        each attacker's and each reader's guesses at those games
entrants/NAME/trial/          the trial's games, with the guesses that were scored
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dwenv import engine
from dwenv.agents.interface.agent import Provenance
from dwenv.agents.llm.cache import REPLIES_FOLDER
from dwenv.errors import DwenvError
from dwenv.evaluation.benchmarking.guessing import NO_GUESS, Guesses
from dwenv.evaluation.benchmarking.protocol import ATTACKERS, JUDGE, VERSION, WITHDRAWN, Protocol
from dwenv.evaluation.benchmarking.results import LATEX_FILE, TABLE_FILE, read_benchmark
from dwenv.evaluation.runs.folder import read_plan, saved_records
from dwenv.evaluation.runs.plan import REPORT_FILE, Plan
from dwenv.files.formats import files_checksum, read_json, short_checksum, write_json
from dwenv.files.manifests import Manifest
from dwenv.files.text import replacing
from dwenv.replays.reading import BENCHMARK_FILE, is_benchmark
from dwenv.replays.records import GAMES_FILE, to_line
from dwenv.rules.deals import Deal
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import rule_set
from dwenv.words import Deck

ENTRANTS = "entrants"
_INFO_FILE = "entrant.json"
Kind = Literal["attacker", "reader", "check"]


class BenchmarkManifest(Manifest, frozen=True, kw_only=True):
    """`settings` is the protocol. `keywords` is the deck, unless that is the bundled one."""

    kind: str = "benchmark"
    writes: tuple[str, ...] = (ENTRANTS, BENCHMARK_FILE, REPORT_FILE, TABLE_FILE, LATEX_FILE, REPLIES_FOLDER)
    keywords: tuple[str, ...] = ()

    def protocol(self) -> Protocol:
        return msgspec.convert(self.settings, Protocol)

    def deck(self) -> Deck | None:
        return Deck(self.keywords) if self.keywords else None


def read_manifest(folder: Path) -> BenchmarkManifest:
    refuse_version_1(folder)
    manifest = BenchmarkManifest.read(folder)
    try:
        manifest.protocol()
    except msgspec.ValidationError:
        raise DwenvError(f"{folder}: holds no benchmark of version {VERSION}") from None
    return manifest


def refuse_version_1(folder: Path) -> None:
    if is_benchmark(folder) and read_benchmark(folder).version == 1:
        raise DwenvError(f"{folder}: {WITHDRAWN} Run its entrants again, in a new folder")


class EntrantInfo(Struct, kw_only=True):
    """What only the entrant's own code can tell. `order` is its position among the folder's entrants."""

    version: int = VERSION
    agent: str
    order: int
    loaded_reserved_data: bool = False
    stored_guesses: dict[str, Guesses] = {}


class EntrantFolder:
    def __init__(self, path: Path, info: EntrantInfo) -> None:
        self.path, self.info, self.played, self.trial = path, info, path / "played", path / "trial"

    @classmethod
    def all_in(cls, folder: Path) -> list["EntrantFolder"]:
        files = sorted(folder.glob(f"{ENTRANTS}/*/{_INFO_FILE}"))
        entrants = [cls(file.parent, read_json(file, EntrantInfo, VERSION)) for file in files]
        return sorted(entrants, key=lambda entrant: entrant.info.order)

    @classmethod
    def named(cls, folder: Path, name: str) -> "EntrantFolder":
        """The folder's entrant of this name, or a new one that is not yet saved."""
        entrants = {entrant.info.agent: entrant for entrant in cls.all_in(folder)}
        return entrants.get(name) or cls(folder / ENTRANTS / _slug(name), EntrantInfo(agent=name, order=len(entrants)))

    def save_info(self) -> None:
        write_json(self.path / _INFO_FILE, self.info)

    def games(self) -> tuple[Plan, list[Record]]:
        """The games that have been played so far, by number."""
        plan = read_plan(self.played)
        by_number = {record.match.game: record for record in saved_records(self.played, plan) if record.match}
        return plan, [by_number[number] for number in sorted(by_number)]

    def guesses(self, kind: Kind) -> dict[str, Guesses]:
        saved = (read_json(file, _SavedGuesses, VERSION) for file in sorted(self.path.glob(f"guesses/{kind}-*.json")))
        return {each.guesses.listener: each.guesses for each in saved}

    def guesses_file(self, kind: Kind, listener: str) -> Path:
        return self.path / "guesses" / f"{kind}-{_slug(listener)}.json"

    def save_guesses(self, kind: Kind, guesses: Guesses) -> None:
        with replacing(self.guesses_file(kind, guesses.listener)) as scratch:
            scratch.write_bytes(msgspec.json.encode(_SavedGuesses(VERSION, guesses)))

    def add_attacker(self, guesses: Guesses, games: Sequence[Record]) -> None:
        """A user's attacker. An earlier one of the same name stays if it cracked more, so the figure cannot rise."""
        earlier = self.guesses("attacker").get(guesses.listener)
        if earlier and earlier.count_right(games) > guesses.count_right(games):
            self.add_attacker(replace(earlier, listener=f"{earlier.listener} (earlier)"), games)
        self.save_guesses("attacker", guesses)

    def copy_from(self, other: "EntrantFolder") -> None:
        """Take another folder's games of this entrant, and the guesses of the listeners that users added."""
        _, games = other.games()
        if self.played.exists() and self.games()[1] != games:
            raise DwenvError(f"{other.path}: another entrant is also called {self.info.agent!r}, with other games")
        for file in (other.played / Plan.file, other.played / GAMES_FILE, *other.path.glob("guesses/reader-*.json")):
            target = self.path / file.relative_to(other.path)
            if not target.exists() or files_checksum([file]) != files_checksum([target]):
                with replacing(target) as scratch:
                    shutil.copyfile(file, scratch)
        for name, guesses in other.guesses("attacker").items():
            if name not in ATTACKERS:
                self.add_attacker(guesses, games)
        self.info.loaded_reserved_data |= other.info.loaded_reserved_data
        self.info.stored_guesses = other.info.stored_guesses | self.info.stored_guesses
        self.save_info()

    def save_trial(self, plan: Plan, games: Sequence[Record], attacker: str, intercepts: Sequence[list[int]]) -> None:
        """As an ordinary run, in which the attacker stands in the live interceptor's place."""
        name = self.info.agent
        agents = {attacker: Provenance()} | plan.agents
        trial = replace(plan, deals=len(games), entrants=(Entrant(name, name, JUDGE, attacker),), agents=agents)
        with replacing(self.trial / GAMES_FILE) as scratch, scratch.open("wb") as file:
            file.writelines(map(to_line, _with_intercepts(trial, games, intercepts)))
        write_json(self.trial / Plan.file, trial)


class _SavedGuesses(Struct):
    version: int
    guesses: Guesses


def _with_intercepts(trial: Plan, games: Sequence[Record], intercepts: Sequence[list[int]]) -> Iterator[Record]:
    """The games again through the rules, so that their outcomes follow from these guesses."""
    rules = rule_set(trial.rules)
    for number, (game, guessed) in enumerate(zip(games, intercepts, strict=True)):
        deal = Deal(game.keywords, (tuple(turn.code for turn in game.turns),))
        state = engine.start(deal, rules, game.lang, play_out=True)
        while not state.over:
            (seat, role), turn = state.waiting[0], game.turns[state.board.round]
            intercept = None if guessed[turn.round] == NO_GUESS else rules.codes[guessed[turn.round]]
            state = engine.play(state, seat, {"encoder": turn.clues, "decoder": turn.decode}.get(role, intercept))
        yield replace(game, turns=state.board.turns, outcome=state.outcome, match=trial.match(0, number))


def _slug(name: str) -> str:
    return f"{re.sub(r'[^0-9A-Za-z]+', '-', name)[:40]}-{short_checksum(name.encode())}"
