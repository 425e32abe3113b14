"""Reading users' text files, and writing ours so that a kill leaves none incomplete."""

import mmap
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dwenv.errors import DwenvError, InterruptedRunError

PathLike = str | os.PathLike[str]
MEGABYTE = 2**20
OTHER_FILES = "An archive (zip, tar, gzip, bzip2, xz) must be unpacked, and an .xlsx, a .npy or a pickle saved as text"
_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
# Invisible parts of ordinary text: the joiners of emoji and of Persian, and the tags in the flags of England, Scotland
# and Wales. Any other run of tags could hide a message.
_FLAGS = ("".join(chr(0xE0000 + ord(letter)) for letter in f"gb{land}\x7f") for land in ("eng", "sct", "wls"))
_CHARACTER = re.compile(f"(\u200c|\u200d|\U0001f3f4(?:{'|'.join(_FLAGS)}))|(.)", re.DOTALL)


def read_text(path: PathLike, *, max_megabytes: int, encoding: str = "utf-8", flag: str | None = "--encoding") -> str:
    """The file's text, without a byte order mark. `flag` is how the user can name another encoding, if they can."""
    path = Path(path)
    try:
        if path.stat().st_size > max_megabytes * MEGABYTE:
            raise DwenvError(f"{path}: larger than the limit of {max_megabytes} MB")
        text = path.read_text(encoding).removeprefix("\ufeff")
        # Binary files and UTF-16 can happen to be valid UTF-8, but text holds no NUL.
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    except OSError as error:
        raise DwenvError(f"{path}: {error.strerror}") from None
    except LookupError:
        raise DwenvError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
    remedy = f"pass {flag} with the file's encoding, such as gb18030 or utf-16" if flag else "save it as UTF-8"
    raise DwenvError(f"{path}, line {line}: not {encoding} text; {remedy}. {OTHER_FILES}")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if the block ends well."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def appending_lines(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that adds whole lines to the file. A last line left incomplete by a kill is dropped first."""
    with path.open("ab+", buffering=0) as file:
        if file.tell():
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as saved:
                whole_lines = saved.rfind(b"\n") + 1
            file.truncate(whole_lines)

        def append(lines: bytes) -> None:
            try:
                while lines:
                    lines = lines[file.write(lines) :]
            except OSError as error:
                raise InterruptedRunError(f"{path}: {error.strerror}; the work so far is kept") from None

        yield append


def printable(text: str) -> str:
    """The text with control characters written out, so that a terminal shows them and does not obey them."""
    return "".join(
        kept or (ascii(char)[1:-1] if unicodedata.category(char) in _UNPRINTABLE else char)
        for kept, char in _CHARACTER.findall(text)
    )
