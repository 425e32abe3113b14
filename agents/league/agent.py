"""The agent that gives a league speaker's clues."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.league.palette import palette_for
from dwenv.agents.league.saved import CARD_FILE, Voice
from dwenv.agents.league.speaker import CANDIDATES, Prompt, Speaker
from dwenv.agents.listeners.heard import Heard
from dwenv.agents.players.embedding import EmbeddingAgent, nearest_clues
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.formats import short_checksum
from dwenv.files.text import PathLike
from dwenv.rules.sets import RuleSet, Words
from dwenv.rules.views import EncoderView
from dwenv.words import Deck, Vocabulary, bundled_deck

# Past this many keywords a posterior over the deck tells little, and takes much memory.
MAX_KEYWORDS = 4000


class LeagueAgent(EmbeddingAgent):
    """Gives clues as `dwenv train league` taught it, and guesses as `embedding` does.

    At `temperature` 1 it mixes its choices as it did in training. Lower, it is plainer and easier to crack.
    """

    @checked
    def __init__(self, path: PathLike, temperature: float = 1.0) -> None:
        if not 0 <= temperature < inf:
            raise DwenvError(f"the policy's temperature must be 0 or more, not {temperature}")
        super().__init__()
        self._folder, self.temperature = Path(path).expanduser(), temperature
        self._voices: dict[str, Voice] = {}
        self._speakers: dict[tuple[Vocabulary, Deck], Speaker] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Without the speakers' large arrays, which are made again."""
        return vars(self) | {"_speakers": {}}

    def folder(self, lang: str) -> Path:
        return self._folder

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if (trained := self._voice(lang).lang) != lang:
            raise DwenvError(f"{self.folder(lang)}: this policy was trained for --lang {trained}, not {lang}")
        super().prepare(lang, deck, vocabulary)

    def provenance(self, lang: str) -> Provenance:
        tables, files = self._voice(lang).tables, sorted(filter(Path.is_file, self.folder(lang).iterdir()))
        weights = b"".join(file.read_bytes() for file in files if file.suffix == ".npz" or file.name == CARD_FILE)
        models = (model for table in (self.table(lang), *tables) for model in table.models)
        return Provenance(tuple(dict.fromkeys(models)), {"weights": short_checksum(weights)})

    def speaker(self, lang: str) -> Speaker:
        voice, words, deck = self._voice(lang), self.clue_words(lang), self.keyword_deck(lang)
        if (words, deck) not in self._speakers:
            suspects = deck if len(deck) <= MAX_KEYWORDS else bundled_deck(lang)
            self._speakers[words, deck] = Speaker(
                palette_for(voice.tables, words), suspects, voice.network, voice.habit
            )
        return self._speakers[words, deck]

    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> list[Words]:
        alike = defaultdict[tuple[str, RuleSet], list[int]](list)
        for at, view in enumerate(views):
            alike[view.lang, view.rules].append(at)
        moves: dict[int, Words] = {}
        for places in alike.values():
            moves.update(
                zip(places, self._encode([views[at] for at in places], [rngs[at] for at in places]), strict=True)
            )
        return [moves[at] for at in range(len(views))]

    def _encode(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> list[Words]:
        speaker, heard, code = self.speaker(views[0].lang), Heard.of(views), np.array([view.code for view in views])
        exposed = np.array([view.rules.allows_interception(view.round) for view in views])
        assert heard.keywords is not None
        draws = np.array([rng.random((2, code.shape[1], CANDIDATES), np.float32) for rng in rngs])
        chosen = speaker.choose(
            Prompt(heard.lexicon, heard.keywords, heard.history, code, exposed), draws, self.temperature
        )
        # In a small vocabulary every candidate may be illegal or already given.
        return [
            tuple([speaker.palette.words[at] for at in words])
            if min(words) >= 0
            else nearest_clues(view, self.clue_space(view.lang), rng)
            for words, view, rng in zip(chosen.words.tolist(), views, rngs, strict=True)
        ]

    def _voice(self, lang: str) -> Voice:
        if lang not in self._voices:
            self._voices[lang] = Voice.load(self.folder(lang))
        return self._voices[lang]
