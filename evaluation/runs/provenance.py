"""What tells an agent from another of the same name, so that a run resumes only with its own entrants."""

import inspect
import io
import os
import pickle
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dwenv.agents.base import Agent, Provenance
from dwenv.agents.specs import Spec, users_module
from dwenv.evaluation.runs.users_code import users_code
from dwenv.files.formats import files_checksum, short_checksum
from dwenv.specs import split_spec

_MAX_FILES = 10_000


def provenance_of(agent: Agent, spec: Spec, lang: str, saved: bool) -> Provenance:
    """The agent's own account and, for a run that is `saved`, whatever else could change under the same name."""
    told = agent.provenance(lang)
    checksums = dict(told.checksums)
    if not type(agent).__module__.startswith("dwenv."):
        # A class typed into a notebook has no file.
        with suppress(OSError, TypeError):
            checksums["source"] = short_checksum(Path(inspect.getfile(type(agent))).read_bytes())
    if saved:
        modules = [users_module(spec) or type(agent).__module__, *(each.__module__ for each in type(agent).__mro__)]
        checksums |= {f"module {name}": files_checksum([file]) for name, file in sorted(users_code(modules).items())}
    if saved and isinstance(spec, Agent):
        # An instance's name does not give its options. One that cannot be pickled is taken to be new each time.
        checksums["attributes"] = short_checksum(os.urandom(8))
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            checksums["attributes"] = short_checksum(_pickled(vars(agent)))
    return Provenance(tuple(told.models), checksums)


def named_files(spec: Spec, out: Path) -> dict[str, str]:
    """Checksums of the files and folders that the options of a user's spec name, such as a checkpoint.

    Call it before the agent starts, so that a file that it makes, such as a log, is not among them.
    """
    options = split_spec(spec, "agent")[1] if isinstance(spec, str) and users_module(spec) else {}
    texts = {each.strip("[]\"' ") for text in options.values() for each in (text, *text.split(","))} - {""}
    checksums = {}
    for text in sorted(texts):
        with suppress(OSError, ValueError, RuntimeError):
            path = Path(text).expanduser()
            if path.exists() and not out.resolve().is_relative_to(path.resolve()):
                inside = (file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
                checksums[f"file {text}"] = files_checksum(
                    [path] if path.is_file() else sorted(islice(inside, _MAX_FILES))
                )
    return checksums


def change_in(saved: Provenance, now: Provenance) -> str | None:
    """What has changed, of the things that the run stored. A later dwenv may know of more."""
    if saved.models != now.models:
        return "models"
    return next((name for name, checksum in saved.checksums.items() if now.checksums.get(name) != checksum), None)


class _StablePickler(pickle.Pickler):
    """Writes sets in order. Python's own order, for all but numbers, differs from one process to the next."""

    def persistent_id(self, value: object) -> object:
        if isinstance(value, set | frozenset) and len(value) > 1 and not all(isinstance(each, int) for each in value):
            return sorted(map(_pickled, value))
        return None


def _pickled(value: object) -> bytes:
    _StablePickler(file := io.BytesIO(), protocol=4).dump(value)
    return file.getvalue()
