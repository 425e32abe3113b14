"""Words to vectors through a Hugging Face model."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers.utils.hub import cached_file

from dwenv.agents.pretrained.hub import load_pretrained, quiet
from dwenv.errors import DwenvError

WORD = "{}"
MASK = "[MASK]"
_MAX_TOKENS = 256


class WordEncoder(nn.Module):
    """A model's own vector for a word or, with prompts, what a masked model associates with the word.

    A sentence-transformers model gives it through its own default prompt, pooling and further modules, which
    `modules_from` may name for a fine-tuned copy. For any other, it is the mean of the token states.

    A prompt holds `{}` for the word and at least one `[MASK]`. It gives the mean of the states that the model's
    output layer would read: one for each mask, and one for the word. Several prompts are averaged.
    """

    def __init__(self, model: str, prompts: Sequence[str] = (), modules_from: str | None = None) -> None:
        super().__init__()
        for prompt in prompts:
            if prompt.count(WORD) != 1 or MASK not in prompt:
                raise DwenvError(f"the prompt {prompt!r} needs one {WORD} for the word and at least one {MASK}")
        self.model, self.tokenizer = load_pretrained(model, "masked language model" if prompts else "encoder")
        self.prompts = tuple(prompt.replace(MASK, self.tokenizer.mask_token) for prompt in prompts)
        modules, self._prefix, self._prefix_length = ([], "", 0) if prompts else _sentence_parts(modules_from or model)
        self.further = nn.Sequential(*modules).to(self.model.device).requires_grad_(False)

    def forward(self, words: Sequence[str]) -> Tensor:
        """A float32 row for each word."""
        if not self.prompts:
            return self._pooled(words)
        return torch.stack([self._prompted(words, prompt) for prompt in self.prompts]).mean(dim=0)

    def _pooled(self, words: Sequence[str]) -> Tensor:
        batch = self._tokenize([self._prefix + word for word in words])
        states = self.model(**batch).last_hidden_state
        if not self.further:
            return _weighted_mean(states, batch["attention_mask"])
        features = {**batch, "token_embeddings": states, "prompt_length": self._prefix_length}
        vectors: Tensor = self.further(features)["sentence_embedding"]
        return vectors.float()

    def _prompted(self, words: Sequence[str], prompt: str) -> Tensor:
        before, after = prompt.split(WORD)
        batch = self._tokenize([before + word + after for word in words], offsets=True)
        starts, ends = batch.pop("offset_mapping").unbind(dim=-1)
        word_ends = ends.new_tensor([[len(before) + len(word)] for word in words])
        in_word = (ends > len(before)) & (starts < word_ends)
        is_mask = batch["input_ids"] == self.tokenizer.mask_token_id
        return _weighted_mean(self._head_states(batch), is_mask + in_word / in_word.sum(1, keepdim=True).clamp(min=1))

    def _head_states(self, batch: dict[str, Tensor]) -> Tensor:
        """What goes into the output layer. That layer is handed no tokens, as its logits would go unused."""
        states: list[Tensor] = []

        def divert(_layer: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
            states.append(inputs[0])
            return inputs[0][:, :0]

        with self.model.get_output_embeddings().register_forward_pre_hook(divert):
            self.model(**batch)
        return states[0]

    def _tokenize(self, texts: list[str], *, offsets: bool = False) -> dict[str, Tensor]:
        batch = self.tokenizer(
            texts,
            padding=True,
            truncation=True,
            max_length=min(_MAX_TOKENS, self.tokenizer.model_max_length),
            return_offsets_mapping=offsets,
            return_tensors="pt",
        )
        return dict(batch.to(self.model.device))


def _sentence_parts(model: str) -> tuple[list[nn.Module], str, int]:
    """A sentence-transformers model's modules after the transformer, its default prompt, and that prompt's length."""
    if not cached_file(model, "modules.json", _raise_exceptions_for_missing_entries=False):
        return [], "", 0
    from sentence_transformers import SentenceTransformer

    try:
        with quiet():
            whole = SentenceTransformer(model, device="cpu", trust_remote_code=False)
    except (OSError, ValueError, ImportError, RuntimeError) as error:
        raise DwenvError(f"cannot load the sentence-transformers modules of {model!r}: {error}") from None
    prompt = whole.prompts.get(whole.default_prompt_name or "") or ""
    # Some models leave the prompt's tokens out of their pooling.
    return list(whole)[1:], prompt, int(whole.preprocess([""], prompt=prompt).get("prompt_length", 0))


def _weighted_mean(states: Tensor, weights: Tensor) -> Tensor:
    return (states.float() * weights[..., None]).sum(dim=1) / weights.sum(dim=1, keepdim=True)
