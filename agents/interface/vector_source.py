"""The vector table of a speaker or a listener."""

import warnings

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.neighbours import unknown_share
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.words import Deck, Vocabulary, bundled_deck, bundled_vocabulary


class UsesVectors:
    """`vectors` is a bundled table's name, a saved table, or a word2vec text file in the given `encoding`."""

    @checked
    def __init__(self, vectors: PathLike | VectorTable = "default", encoding: str = "utf-8") -> None:
        self._source, self._encoding = vectors, encoding
        self._tables: dict[str, VectorTable] = {}

    def table(self, lang: str) -> VectorTable:
        if isinstance(self._source, VectorTable):
            return self._source
        if lang not in self._tables:
            self._tables[lang] = load_vectors(self._source, lang, self._encoding)
        return self._tables[lang]

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        table, name = self.table(lang), self._source if isinstance(self._source, str) else "the vector table"
        if table.lang not in (None, lang):
            raise DwenvError(f"{name}: was built or trained for --lang {table.lang}, not {lang}")
        for kind, words in (
            ("deck", deck or bundled_deck(lang)),
            ("clue words", vocabulary or bundled_vocabulary(lang)),
        ):
            if (share := unknown_share(table, words)) > 0.5:
                warnings.warn(f"{name} has no vector for {share:.0%} of the {lang} {kind}", stacklevel=1)

    def provenance(self, lang: str) -> Provenance:
        table = self.table(lang)
        return Provenance(table.models, {"vectors": table.checksum})
