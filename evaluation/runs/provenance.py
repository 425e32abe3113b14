"""What tells an agent from another of the same name, so that a run resumes only with its own entrants."""

import inspect
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dwenv.agents.interface.agent import IDENTITY, Agent, Provenance
from dwenv.agents.specs import Spec, users_module
from dwenv.evaluation.runs.users_code import users_code
from dwenv.files.formats import files_checksum, short_checksum
from dwenv.specs import split_name, split_spec, without_budget

CHANGED_AGENT = (
    "holds another run: {} does not repeat the moves that are saved there, so its weights or attributes have changed, "
    "or it samples without its rng; choose another folder"
)
_MAX_FILES = 10_000


def provenance_of(agent: Agent, spec: Spec, lang: str, saved: bool) -> Provenance:
    """The agent's own account and, for a run that is `saved`, whatever else could change under the same name."""
    told = agent.provenance(lang)
    checksums = dict(told.checksums)
    name, unnamed = split_name(spec) if isinstance(spec, str) else ("", "")
    if name:
        checksums["spec"] = without_budget(unnamed)
    if not type(agent).__module__.startswith("dwenv."):
        # A class typed into a notebook has no file.
        with suppress(OSError, TypeError):
            checksums["source"] = short_checksum(Path(inspect.getfile(type(agent))).read_bytes())
    if saved:
        modules = [users_module(spec) or type(agent).__module__, *(each.__module__ for each in type(agent).__mro__)]
        checksums |= {f"module {name}": files_checksum([file]) for name, file in sorted(users_code(modules).items())}
    return Provenance(tuple(told.models), checksums)


def named_files(spec: Spec, out: Path) -> dict[str, str]:
    """Checksums of the files and folders that the options of a user's spec name, such as a checkpoint.

    Call it before the agent starts, so that a file that it makes, such as a log, is not among them.
    """
    options = split_spec(split_name(spec)[1], "agent")[1] if isinstance(spec, str) and users_module(spec) else {}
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


def must_repeat_its_moves(spec: Spec, saved: Provenance) -> bool:
    """Whether the agent could have changed although its checksums have not, for example in a global variable."""
    return (isinstance(spec, Agent) or users_module(spec) is not None) and IDENTITY not in saved.checksums


def change_in(saved: Provenance, now: Provenance) -> str | None:
    """What has changed, of the things that the run stored. A later dwenv may know of more."""
    if saved.models != now.models:
        return "models"
    if saved.checksums.get("spec") != now.checksums.get("spec"):
        return "spec"
    # Format 1 may hold a checksum of an instance's pickled attributes. Repeating its moves takes the place of that.
    names = (name for name in saved.checksums if name != "attributes")
    return next((name for name in names if now.checksums.get(name) != saved.checksums[name]), None)
