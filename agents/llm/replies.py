"""A model's reply, wherever the model runs, and the separation of its reasoning from its text."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

# The markers of Qwen, DeepSeek and most others; of Mistral; of Gemma; and of gpt-oss, with and without special tokens.
THOUGHT_START = re.compile(
    r"(?i:[<◁]\|?(?:\w+:|start_|begin_of_)?(?:think|thinking|thought|reasoning)\|?[>▷]|\[think\])"
    r"|<\|channel>|<\|channel\|>analysis|\Aanalysis(?=[A-Z])"
)
_THOUGHT_END = re.compile(
    r"(?i:[<◁]\|?(?:/(?:\w+:)?|end_(?:of_)?)(?:think|thinking|thought|reasoning)\|?[>▷]|\[/think\])"
    r"|<channel\|>|<\|channel\|>final|assistantfinal"
)
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>")


class Reply(Struct, frozen=True):
    """`finish` is why the reply ended, in OpenAI's words. `model` and `fingerprint` are what the server reported."""

    text: str = ""
    reasoning: str = ""
    finish: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    refusal: str = ""
    model: str | None = None
    fingerprint: str | None = None


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning, and the text after it. The opening marker may be missing, since some templates write it."""
    end = max((marker.end() for marker in _THOUGHT_END.finditer(text)), default=0)
    if THOUGHT_START.search(text, end):
        # The model was still thinking, so nothing that it wrote is final.
        end = len(text)
    reasoning = _THOUGHT_END.sub("", THOUGHT_START.sub("", text[:end]))
    return _SPECIAL_TOKEN.sub("", reasoning).strip(), _SPECIAL_TOKEN.sub("", text[end:]).strip()


def decode_reply(tokenizer: Any, tokens: Sequence[int], prompt: str = "") -> tuple[str, str]:
    """`split_reasoning` for tokens. Special tokens are dropped last, since the markers may be among them."""
    if getattr(tokenizer, "response_template", None):
        try:
            message = tokenizer.parse_response(list(tokens), prefix=prompt)
            reasoning, text = message.get("reasoning_content") or message.get("thinking"), message.get("content")
        except ValueError:
            # Such as a malformed tool call.
            reasoning, text = tokenizer.decode(tokens), ""
    else:
        last_word = "".join(prompt.split()[-1:])
        is_thinking = any(marker.end() == len(last_word) for marker in THOUGHT_START.finditer(last_word))
        reasoning, text = split_reasoning("<think>" * is_thinking + tokenizer.decode(tokens))
    specials = [each.content for each in tokenizer.added_tokens_decoder.values() if each.special]
    special = re.compile("|".join(f" ?{re.escape(each)}" for each in specials))
    return special.sub("", reasoning or "").strip(), special.sub("", text or "").strip()
