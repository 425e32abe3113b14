"""Constrained decoding: making a model in this process write a legal move, one token at a time."""

from collections.abc import Generator
from typing import Any

import torch
from torch import Tensor

from dwenv.agents.llm.markup import is_filler, is_plain
from dwenv.rules.moves import Move
from dwenv.rules.views import EncoderView, GuessView, View

# A generator that is sent the scores of the next token, of shape (vocabulary,), and yields its choice.
Writing = Generator[int, Tensor, Any]
_MAX_WORD_TOKENS = 12
_TOKENS_TRIED = 2000
# Decoders print this for the first bytes of a character whose last byte is in a later token.
_PARTIAL_CHARACTER = "\ufffd"


class ForcedAnswer:
    """Chooses the tokens that follow the answer's marker. After the last of them, `move` is set."""

    def __init__(self, view: View, tokenizer: Any) -> None:
        self._view, self._tokenizer = view, tokenizer
        self._writing = self._write()
        self.move: Move | None = None
        next(self._writing)

    @staticmethod
    def max_tokens(view: View) -> int:
        return (
            4 * view.rules.code_length + 4 if isinstance(view, GuessView) else 2 * _MAX_WORD_TOKENS * view.rules.slots
        )

    def choose(self, scores: Tensor) -> int | None:
        """The best token that keeps the move legal, or `None` once the move is complete."""
        try:
            return self._writing.send(scores)
        except StopIteration:
            return None

    def _write(self) -> Writing:
        scores = yield -1
        yield from self._code(scores) if isinstance(self._view, GuessView) else self._words(scores)

    def _code(self, scores: Tensor) -> Writing:
        """Each token is the best of those with which some code goes on."""
        remaining = {code: self._tokens(f" {list(code)}") for code in self._view.rules.codes}
        while len(remaining) > 1 and all(remaining.values()):
            token = max((tokens[0] for tokens in remaining.values()), key=lambda each: float(scores[each]))
            remaining = {code: tokens[1:] for code, tokens in remaining.items() if tokens[0] == token}
            scores = yield token
        self.move = next(iter(remaining))

    def _words(self, scores: Tensor) -> Writing:
        """As the values of a JSON object. Its keys, the keywords or slots, keep a small model on the right one."""
        view = self._view
        keys = [view.keywords[slot] for slot in view.code] if isinstance(view, EncoderView) else range(view.rules.slots)
        words: list[str] = []
        for key in keys:
            for token in self._tokens(('", ' if words else " {") + f'"{key}": "'):
                scores = yield token
            tokens: list[int] = []
            while len(tokens) < _MAX_WORD_TOKENS and (chosen := self._next_token(tokens, words, scores)) is not None:
                tokens.append(chosen)
                scores = yield chosen
            words.append(self._tokenizer.decode(tokens).rstrip(_PARTIAL_CHARACTER).strip())
        self.move = tuple(words)

    def _next_token(self, tokens: list[int], words: list[str], scores: Tensor) -> int | None:
        """The best token with which the word stays legal, or `None` if the model would rather end the word."""
        so_far = self._tokenizer.decode(tokens)
        may_end = bool(so_far) and not so_far.endswith(_PARTIAL_CHARACTER)
        for token in torch.topk(scores, min(_TOKENS_TRIED, len(scores))).indices.tolist():
            text = self._tokenizer.decode([*tokens, token])
            word = text.rstrip(_PARTIAL_CHARACTER).strip()
            is_unfinished = text.endswith(_PARTIAL_CHARACTER) and text.count(_PARTIAL_CHARACTER) <= 2
            if is_unfinished and (not word or is_plain(word)) and (word == so_far.strip() or self._allows(word, words)):
                return int(token)
            if is_plain(text.strip()):
                if self._allows(word, words):
                    return int(token)
            elif may_end:
                return None
        return None

    def _allows(self, word: str, words: list[str]) -> bool:
        is_legal = not isinstance(self._view, EncoderView) or self._view.is_legal(word, words)
        return not word or (is_legal and not is_filler(word))

    def _tokens(self, text: str) -> list[int]:
        """Of text that follows the marker's colon. Alone, it could gain a leading space."""
        colon, joined = self._tokenizer([":", f":{text}"], add_special_tokens=False)["input_ids"]
        alone = self._tokenizer(text, add_special_tokens=False)["input_ids"]
        return list(joined[len(colon) :] if joined[: len(colon)] == colon else alone)
