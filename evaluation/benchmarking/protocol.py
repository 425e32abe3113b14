"""Version 2 of the benchmark, as one frozen value. A result whose protocol differs from it is not comparable."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from dwenv.agents.interface.lexicon import Integers
from dwenv.agents.specs import make_agent
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError
from dwenv.files.formats import files_checksum, short_checksum
from dwenv.rules.records import Record
from dwenv.rules.sets import RuleSet, rule_set
from dwenv.seeds import hashed_rng
from dwenv.words import DeckSource, bundled_deck

VERSION = 2
WITHDRAWN = (
    "Version 1 of the benchmark is withdrawn, so do not cite its figures. Its cracker did not see a clue's place, "
    "its decoder could not read broad clues, and an entrant could tell its trial from its study."
)
JUDGE, STRANGER = "judge", "stranger"
# It intercepts during play, to decide the tokens that the encoder sees. It counts as an attacker too.
OPPONENT = "embedding"
STUDIED, BAYESIAN, UNSTUDIED = "studied", "bayesian", "unstudied"
READERS = {STRANGER: "embedding,vectors=stranger"}
ATTACKERS = {kind: f"attacker,kind={kind}" for kind in (STUDIED, BAYESIAN, UNSTUDIED, "no-deck", "spelling")}
WITHOUT_DECK = ("no-deck", "spelling", OPPONENT)
LEAST_STUDY = 10

Size = Literal["full", "small"]


class Protocol(Struct, frozen=True, kw_only=True):
    """`study`, `validation` and `trial` count the attackers' training, validation and test games.

    With `folds`, there is cross-validation instead: each fold is attacked after a study of the others. The few games
    then serve for both validation and trial, which can only lower the entrant's figure.

    `stored_games` is how many games the entrant decodes and intercepts. `checksums` has one for each of the
    benchmark's agents, which covers its data, its weights and the length of its study or sampling. No checksum covers
    code: a change to it that alters a guess needs a new `VERSION`.
    """

    version: int = VERSION
    lang: str
    size: Size = "full"
    rules: str = "dogwhistle,players=3,encoder_alternates=false"
    seed: int = 0
    study: int = 8000
    validation: int = 500
    trial: int = 1000
    folds: int = 0
    stored_games: int = 400
    deck: str
    checksums: dict[str, str]

    @property
    def games(self) -> int:
        return self.study + self.validation + self.trial

    def differences(self) -> list[str]:
        """The names of the values that are not the frozen ones."""
        frozen, own = frozen_protocol(self.lang, self.size), asdict(self)
        changed = [name for name, value in asdict(frozen).items() if own[name] != value and name != "checksums"]
        return changed + [name for name, value in frozen.checksums.items() if self.checksums.get(name) != value]

    def trial_games(self) -> list[int]:
        """The same deals for every entrant, so that entrants can be compared in pairs."""
        order = hashed_rng("benchmark split", self.seed).permutation(self.games)
        return sorted(order[: self.trial].tolist())

    def splits(self, games: Sequence[Record]) -> list["Split"]:
        """Anyone can compute the trial's deals. The other uses come from a hash of all the entrant's clues.

        So while it plays, an entrant cannot know which games will be studied, or which will choose its attacker.
        """
        clues = [[turn.clues for turn in game.turns] for game in games]
        order, trial = hashed_rng("benchmark study", checksum_of(clues)).permutation(self.games), self.trial_games()
        if self.folds:
            return [Split(np.setdiff1d(order, fold), fold, fold) for fold in np.array_split(order, self.folds)]
        validation, study = np.split(order[~np.isin(order, trial)], [self.validation])
        return [Split(study, validation, np.array(trial))]


class Split(Struct, frozen=True):
    """Games' numbers. The attacker that does best on all the splits' `validation` is scored on their `trial`."""

    study: Integers
    validation: Integers
    trial: Integers


_FROZEN = {
    "en": Protocol(
        lang="en",
        deck="38b62cc9fb345a3f",
        checksums={
            "judge": "797852748bd1",
            "embedding": "09c91c84ef85",
            "stranger": "d9578ca6829a",
            "studied": "036e3a1bebd5",
            "bayesian": "f954179fad4e",
            "unstudied": "bb38130da73e",
            "no-deck": "09eb75530972",
            "spelling": "f31585b6f1c8",
            "stored turns": "58dd2073eef0",
        },
    ),
    "zh": Protocol(
        lang="zh",
        deck="e51e7b88099b96f1",
        checksums={
            "judge": "1073bf640611",
            "embedding": "a4748aa7cb57",
            "stranger": "d205f86457ea",
            "studied": "269706b4a207",
            "bayesian": "c3ee7489dd0f",
            "unstudied": "5d63561f5e42",
            "no-deck": "3ca3dcd3f292",
            "spelling": "363088e684ae",
            "stored turns": "e4cbcbb49f8f",
        },
    ),
}


def frozen_protocol(lang: str, size: Size) -> Protocol:
    small = replace(_FROZEN[lang], size="small", study=0, validation=0, trial=125, folds=5, stored_games=25)
    return small if size == "small" else _FROZEN[lang]


def make_protocol(
    lang: str | None, size: Size, study: int | None, rules: str | RuleSet | None, deck: DeckSource, seed: int
) -> Protocol:
    """The protocol that these options ask for, with the checksums of the data that is installed."""
    setup = CheckedOptions.of(lang=lang, deck=deck, rules=rules or "dogwhistle")
    # One pair meets one interceptor. The encoder keeps its seat, so that it never holds the decoder's generator.
    one_pair = rule_set(replace(setup.rules, players=3, encoder_alternates=False, keyword_tiebreak=False))
    if not one_pair.allows_interception(one_pair.rounds - 1):
        raise DwenvError(f"under {setup.rules.name} nobody intercepts, so there is nothing to benchmark")
    protocol = frozen_protocol(setup.lang, size)
    if study is not None:
        if size == "small":
            raise DwenvError("study is for the full size; the small one studies the other folds")
        if not LEAST_STUDY <= study <= protocol.study:
            raise DwenvError(f"study must be from {LEAST_STUDY} to {protocol.study:,} games, not {study}")
        protocol = replace(protocol, study=study, validation=min(protocol.validation, study))
    checksums = installed_checksums(setup.lang)
    return replace(protocol, rules=one_pair.name, seed=seed, deck=setup.deck.checksum, checksums=checksums)


@cache
def installed_checksums(lang: str) -> dict[str, str]:
    specs = {JUDGE: JUDGE, OPPONENT: OPPONENT} | READERS | ATTACKERS
    checksums = {name: checksum_of(make_agent(spec, lang).provenance(lang)) for name, spec in specs.items()}
    return checksums | {"stored turns": files_checksum([stored_turns(lang)])}


def checksum_of(value: object) -> str:
    return short_checksum(msgspec.json.encode(value, order="sorted"))


def has_own_deck(protocol: Protocol) -> bool:
    return protocol.deck != bundled_deck(protocol.lang).checksum


def stored_turns(lang: str) -> Path:
    """The games in which an entrant decodes and intercepts."""
    return Path(__file__).with_name("turns") / f"{lang}.jsonl"
