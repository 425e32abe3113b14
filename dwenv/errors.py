"""The errors that a user can cause, and so can fix."""

from importlib.util import find_spec


class DwenvError(ValueError):
    """A mistake in a file, an option or a spec. The message is one line that names the cause and the place."""


class ArgumentError(DwenvError, TypeError):
    """An argument of the wrong kind, or one that the function does not take."""


class MoveError(DwenvError):
    """A move that the rules refuse. `rule` is a short fixed name for the rule that it broke."""

    def __init__(self, rule: str, detail: str) -> None:
        super().__init__(rule, detail)
        self.rule = rule
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.rule}: {self.detail}"


class MalformedMoveError(MoveError):
    """Not a move of the kind that was asked for, such as two clues or the code 1-1-7."""


class IllegalMoveError(MoveError):
    """A well-formed move that breaks a rule, such as a clue that holds a keyword."""


class InterruptedRunError(DwenvError):
    """Something outside a run has stopped it, such as a full disk. The same command resumes it."""


class AgentUnavailableError(InterruptedRunError):
    """An agent cannot play for now, for example because its server is down. This stops a run and forfeits nothing."""


_USUAL_MODULES = {
    "neural": ("torch", "transformers"),
    "llm": ("httpx2", "tenacity"),
    "ray": ("ray",),
    "web": ("limits", "starlette", "uvicorn"),
}


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Call this before importing an extra's `modules`, which default to those that most of its uses need."""
    if missing := [module for module in modules or _USUAL_MODULES[extra] if not find_spec(module)]:
        raise DwenvError(
            f"{purpose} needs the '{extra}' extra, for {', '.join(missing)}: "
            f"install dwenv again with it, as in pip install '.[{extra}]'"
        )
