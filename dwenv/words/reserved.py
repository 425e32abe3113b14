"""Noting whose code loads the data that is reserved for the benchmark, so that it can mark such an entrant."""

import inspect
import re
import sys
from functools import cache
from typing import Any

_RESERVED_FILE = re.compile(
    r"ratings[/\\]reserved[/\\]|[/\\](en|zh)-(judge|stranger)\.npz$|[/\\]weights[/\\].*reserved"
)
# The classes, as `module:Class`, and the modules outside dwenv that have asked for reserved data.
users_of_reserved_data: set[str] = set()


def note_reserved_use() -> None:
    """Note whose code led to this call: a method counts for its object's class, and other code for its module.

    What dwenv's evaluation loads for its own use is not charged to the script that called it.
    """
    frame = inspect.currentframe()
    while frame and not (module := frame.f_globals.get("__name__", "")).startswith(("dwenv.evaluation", "dwenv.cli")):
        user = class_name(type(frame.f_locals["self"])) if "self" in frame.f_locals else module
        if not user.startswith("dwenv."):
            users_of_reserved_data.add(user)
        frame = frame.f_back


@cache
def watch_reserved_files() -> None:
    """From now on, opening such a file counts too, by whatever means."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _RESERVED_FILE.search(str(arguments[0])):
            note_reserved_use()

    sys.addaudithook(on_event)


def class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"
