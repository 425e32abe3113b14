"""A model's reply, wherever the model runs."""

from msgspec import Struct

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
BROKEN_OFF = ("error", "abort", "insufficient_system_resource")


class Reply(Struct, frozen=True):
    """`reasoning` is what the server sent apart from the text. `finish` is its word for why the reply ended."""

    text: str = ""
    reasoning: str = ""
    finish: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    refusal: str = ""

    @property
    def is_servers_failure(self) -> bool:
        return self.finish in BROKEN_OFF or (self.finish is None and not (self.text or self.reasoning or self.refusal))
