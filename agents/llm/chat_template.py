"""Chat messages as tokens, for any tokenizer: with or without a chat template, a system role or reasoning."""

from contextlib import suppress
from typing import Any

from jinja2 import TemplateError

from dwenv.agents.llm.dialogue import Messages, without_system_role
from dwenv.agents.llm.replies import THOUGHT_START

_PLAIN_TEMPLATE = "{{ bos_token or '' }}{% for message in messages %}{{ message.content }}\n\n{% endfor %}"
# Some templates print today's date, with which a seed would give other games tomorrow. This hides transformers' clock.
_FIXED_DATE = (
    "{%- macro strftime_now(format) -%}{{- format"
    + "".join(
        f".replace('%{code}', '{text}')"
        for code, text in zip("YymdbBaAHMS", "2025 25 01 15 Jan January Wed Wednesday 12 00 00".split(), strict=True)
    )
    + " -}}{%- endmacro +%}"
)


class ChatTemplate:
    """`options` are variables for the template, such as `enable_thinking`."""

    def __init__(self, tokenizer: Any, options: dict[str, Any]) -> None:
        source = tokenizer.get_chat_template() if tokenizer.chat_template else _PLAIN_TEMPLATE
        source = _FIXED_DATE + source if "strftime_now" in source else source
        self.tokenizer, self._options = tokenizer, options | {"chat_template": source}
        is_turned_off = "enable_thinking" in source and options.get("enable_thinking") is False
        self.may_reason = THOUGHT_START.search(source) is not None and not is_turned_off
        # A template without the system role either raises, or leaves the message out.
        self._takes_system_role = False
        with suppress(TemplateError):
            sample = [{"role": "system", "content": "Decrypto"}, {"role": "user", "content": "Play."}]
            self._takes_system_role = "Decrypto" in tokenizer.apply_chat_template(
                sample, tokenize=False, **self._options
            )

    def prompt(self, messages: Messages) -> list[int]:
        return self._tokens(messages, add_generation_prompt=True)

    def continued(self, messages: Messages, reasoning: str, text: str) -> list[int]:
        """The messages and the start of a reply, in which the template has closed any reasoning."""
        start = {"role": "assistant", "content": text} | ({"reasoning_content": reasoning} if reasoning else {})
        try:
            return self._tokens([*messages, start], continue_final_message=True)
        except (TemplateError, ValueError):
            # The template changes or refuses a last message of the assistant's.
            return [*self.prompt(messages), *self.tokenizer(text, add_special_tokens=False)["input_ids"]]

    def _tokens(self, messages: Messages, **how: bool) -> list[int]:
        messages = messages if self._takes_system_role else without_system_role(messages)
        return list(self.tokenizer.apply_chat_template(messages, return_dict=False, **how, **self._options))
