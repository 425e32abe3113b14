"""Our own stored formats: their versions, their JSON and TOML files and their checksums."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from dwenv.errors import DwenvError
from dwenv.files.text import PathLike, read_text, replacing

_MAX_JSON_MEGABYTES = 16
_MAX_TOML_MEGABYTES = 1

Stored = TypeVar("Stored")


def format_fault(found: object, newest: int) -> str | None:
    """Why a file of format `found` cannot be read, if it cannot. Every format up to the newest can."""
    if not isinstance(found, int) or found < 1:
        return f"damaged: {found!r:.40} is no format's version"
    return f"format {found} is newer than this dwenv's, {newest}; upgrade dwenv" if found > newest else None


def check_format(place: Path, found: object, newest: int) -> None:
    if cause := format_fault(found, newest):
        raise DwenvError(f"{place}: {cause}")


def read_json(path: Path, shape: type[Stored], version: int) -> Stored:
    """A file that `write_json` wrote, from a Struct with a `version` field."""
    try:
        raw = msgspec.json.decode(read_text(path, max_megabytes=_MAX_JSON_MEGABYTES, flag=None), type=dict)
        check_format(path, raw.get("version"), version)
        return msgspec.convert(raw, shape, str_keys=True)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DwenvError(f"{path}: damaged: {error}") from None


def stored_version(path: Path) -> object:
    """The version of a file that `write_json` wrote, for choosing its reader. That reader reports any damage."""
    with suppress(msgspec.DecodeError, RecursionError):
        text = read_text(path, max_megabytes=_MAX_JSON_MEGABYTES, flag=None)
        return msgspec.json.decode(text, type=dict).get("version")
    return None


def read_toml(path: PathLike, shape: type[Stored]) -> Stored:
    text = read_text(path, max_megabytes=_MAX_TOML_MEGABYTES, flag=None)
    try:
        return msgspec.convert(tomllib.loads(text), shape)
    except tomllib.TOMLDecodeError as error:
        lines = text.split("\n")
        line = "".join(f", in {lines[int(n) - 1]!r:.80}" for n in re.findall(r"at line (\d+)", str(error)))
        advice = 'Write each key once, as key = "text" in straight quotes; use / in paths, and """ around several lines'
        raise DwenvError(f"{path}: {error}{line}. {advice}") from None
    except msgspec.ValidationError as error:
        raise DwenvError(f"{path}: {error}") from None
    except RecursionError:
        raise DwenvError(f"{path}: its lists or tables are nested too deeply") from None


def write_json(path: Path, value: object) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def short_checksum(data: bytes) -> str:
    """Runs store these and compare them on resuming, so the method must never change."""
    return sha256(data).hexdigest()[:12]


def files_checksum(files: Iterable[Path]) -> str:
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(file_digest(file, "sha256").digest())
    return short_checksum(b"".join(digests))
