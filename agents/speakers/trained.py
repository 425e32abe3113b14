"""A trained `BroadSpeaker`'s folder, of format 2: `speaker.json`, and its network in `speaker.npz`."""

from pathlib import Path

from msgspec import Struct
from numpy.random import Generator

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.interface.explaining import Candidate
from dwenv.agents.interface.lexicon import Integers
from dwenv.agents.interface.turns import TurnBatch
from dwenv.agents.listeners.network import WEIGHTS, Network, load_networks, save_networks
from dwenv.agents.speakers.broad import BroadSpeaker
from dwenv.agents.vectors.table import Floats
from dwenv.errors import DwenvError
from dwenv.files.formats import files_checksum, read_json, write_json
from dwenv.words import Deck, Vocabulary

CONFIG_FILE, WEIGHTS_FILE = FILES = "speaker.json", "speaker.npz"
VERSION = 2


class SpeakerConfig(Struct, frozen=True):
    """`models` are those of the listeners that it trained with."""

    version: int
    lang: str
    models: tuple[str, ...]


def save_speaker(folder: Path, network: Network, lang: str, models: tuple[str, ...]) -> None:
    save_networks(folder / WEIGHTS_FILE, {"speaker": network})
    write_json(folder / CONFIG_FILE, SpeakerConfig(VERSION, lang, models))


class StoredSpeaker:
    """The speaker in a folder. Given a name in place of a folder, it plays the bundled one of each language."""

    def __init__(self, source: Path | str, secrecy: float, temperature: float) -> None:
        self._source, self._untrained = source, BroadSpeaker(secrecy, temperature)
        self._loaded: dict[str, tuple[BroadSpeaker, Provenance]] = {}

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        self._load(lang)

    def provenance(self, lang: str) -> Provenance:
        return Provenance.union([self._untrained.provenance(lang), self._load(lang)[1]])

    def clues(self, turns: TurnBatch, rng: Generator) -> Integers:
        return self._load(turns.lang)[0].clues(turns, rng)

    def posterior(self, turns: TurnBatch) -> Floats:
        return self._untrained.posterior(turns)

    def candidates(self, turn: TurnBatch, count: int, rng: Generator) -> list[Candidate]:
        return self._load(turn.lang)[0].candidates(turn, count, rng)

    def _load(self, lang: str) -> tuple[BroadSpeaker, Provenance]:
        if lang not in self._loaded:
            folder = self._source if isinstance(self._source, Path) else WEIGHTS / lang / self._source
            config = read_json(folder / CONFIG_FILE, SpeakerConfig, VERSION)
            if config.lang != lang:
                raise DwenvError(f"{folder}: this policy was trained for --lang {config.lang}, not {lang}")
            [network] = load_networks(folder / WEIGHTS_FILE, "speaker")
            provenance = Provenance(config.models, {"speaker": files_checksum(folder / name for name in FILES)})
            self._loaded[lang] = BroadSpeaker(self._untrained.secrecy, self._untrained.temperature, network), provenance
        return self._loaded[lang]
