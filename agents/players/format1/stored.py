"""What the parts of format 1 share."""

from collections.abc import Sequence
from pathlib import Path

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.vectors import VectorTable
from dwenv.errors import DwenvError
from dwenv.words import Deck, Vocabulary, bundled_deck


class StoredPart:
    """A part that was trained for one language and some tables. It takes a deck of at most `most_keywords`."""

    def __init__(
        self, folder: Path, lang: str, tables: Sequence[VectorTable], checksums: dict[str, str], most_keywords: float
    ) -> None:
        self.folder, self.lang, self.tables = folder, lang, tables
        self._checksums, self._most_keywords = checksums, most_keywords

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self.lang:
            raise DwenvError(f"{self.folder}: was trained for --lang {self.lang}, not {lang}")
        if len(deck or bundled_deck(lang)) > self._most_keywords:
            raise DwenvError(f"{self.folder}: takes a deck of at most {self._most_keywords:,} keywords")

    def provenance(self, lang: str) -> Provenance:
        return Provenance(
            tuple(dict.fromkeys(model for table in self.tables for model in table.models)), self._checksums
        )
