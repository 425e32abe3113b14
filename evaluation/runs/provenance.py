"""What tells an agent from another of the same name, so that a run resumes only with its own entrants."""

import inspect
import io
import os
import pickle
from contextlib import suppress
from pathlib import Path

from dwenv.agents.base import Agent, Provenance
from dwenv.agents.specs import Spec
from dwenv.files.formats import short_checksum


def provenance_of(agent: Agent, spec: Spec, lang: str, saved: bool) -> Provenance:
    """The agent's own account, and whatever else tells it from another agent of the same name."""
    told = agent.provenance(lang)
    checksums = dict(told.checksums)
    if not type(agent).__module__.startswith("dwenv."):
        # A class typed into a notebook has no file.
        with suppress(OSError, TypeError):
            checksums["source"] = short_checksum(Path(inspect.getfile(type(agent))).read_bytes())
    if saved and isinstance(spec, Agent):
        # An instance's name does not give its options. One that cannot be pickled is taken to be new each time.
        checksums["attributes"] = short_checksum(os.urandom(8))
        with suppress(pickle.PicklingError, TypeError, AttributeError):
            checksums["attributes"] = short_checksum(_pickled(vars(agent)))
    return Provenance(tuple(told.models), checksums)


class _StablePickler(pickle.Pickler):
    """Writes sets in order. Python's own order, for all but numbers, differs from one process to the next."""

    def persistent_id(self, value: object) -> object:
        if isinstance(value, set | frozenset) and len(value) > 1 and not all(isinstance(each, int) for each in value):
            return sorted(map(_pickled, value))
        return None


def _pickled(value: object) -> bytes:
    _StablePickler(file := io.BytesIO(), protocol=4).dump(value)
    return file.getvalue()
