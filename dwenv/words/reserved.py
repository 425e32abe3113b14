"""Noting whose code loads the data that is reserved for the benchmark, so that it can mark such an entrant."""

import inspect

# The modules outside dwenv that have asked for reserved data in this process.
modules_that_used_reserved_data: set[str] = set()


def note_reserved_use() -> None:
    """Note each module outside dwenv that led to this call, by its own code or as the class of an agent.

    What dwenv's evaluation loads for its own use is not charged to the script that called it.
    """
    frame = inspect.currentframe()
    while frame and not (module := frame.f_globals.get("__name__", "")).startswith(("dwenv.evaluation", "dwenv.cli")):
        owner = type(frame.f_locals.get("self")).__module__
        modules_that_used_reserved_data.update(name for name in (module, owner) if not name.startswith("dwenv."))
        frame = frame.f_back
