"""From the name or path of a table to the table, read once in each process."""

from functools import lru_cache, partial
from pathlib import Path

from dwenv.agents.vectors.recipes import uses_reserved_model
from dwenv.agents.vectors.table import VectorTable, read_table
from dwenv.arguments import checked
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.words import check_lang
from dwenv.words.reserved import note_reserved_use

BUNDLED_NAMES = ("default", "stranger", "judge", "corpus", "tuned", "distiluse", "labse")
TABLES = Path(__file__).with_name("tables")


@checked
def load_vectors(source: PathLike = "default", lang: str = "zh", encoding: str = "utf-8") -> VectorTable:
    """A bundled table of `lang` by name, a saved table (.npz), or a word2vec text file in `encoding`."""
    path = bundled_path(str(source), lang) if source in BUNDLED_NAMES else Path(source).expanduser()
    try:
        status = path.stat()
        table = _read(path.absolute(), encoding, (status.st_size, status.st_mtime_ns, status.st_ino))
    except FileNotFoundError:
        raise DwenvError(f"{path}: no such file; vectors are {', '.join(BUNDLED_NAMES)} or a file") from None
    except OSError as error:
        raise DwenvError(f"{error.filename or path}: {error.strerror}") from None
    if uses_reserved_model(table.models, table.lang or lang):
        note_reserved_use()
    # A bundled table goes by name, since another machine keeps the package elsewhere.
    table.reload = partial(load_vectors, source if source in BUNDLED_NAMES else path.absolute(), lang, encoding)
    return table


def bundled_path(name: str, lang: str) -> Path:
    return TABLES / f"{check_lang(lang)}-{name}.npz"


@lru_cache(maxsize=16)
def _read(path: Path, encoding: str, stamp: tuple[int, ...]) -> VectorTable:
    """`stamp` changes when the file does, and so keeps a stale table from being served."""
    if path.suffix.lower() == ".npz":
        return read_table(path)
    # Imported late, to keep file locking out of the start-up of every command.
    from dwenv.agents.vectors.cache import cached_word2vec

    return cached_word2vec(path, encoding, stamp)
