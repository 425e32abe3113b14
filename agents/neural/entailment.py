"""A zero-shot reader of clues, after Misra and Rayz (2021): entailment as graded membership."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dwenv.agents.interface.agent import Provenance
from dwenv.agents.neural.choice import weights_checksum
from dwenv.agents.neural.reranking import SECRECY, RerankingAgent, split_scores
from dwenv.agents.pretrained.hub import load_pretrained, token_limit
from dwenv.errors import DwenvError
from dwenv.rules.views import GuessView

_HYPOTHESES = {"en": "This is about {}.", "zh": "这与{}有关。"}
_SEPARATORS = {"en": ", ", "zh": "、"}
# What stands for a slot that has had no clue yet.
_UNKNOWN = {"en": "something else", "zh": "别的东西"}
_PAIRS_AT_ONCE = 64


class EntailmentAgent(RerankingAgent):
    """A clue belongs to a slot as far as it entails the `hypothesis`, whose `{}` is the keyword or the past clues.

    `label` names the entailment class, for a model whose config does not.
    """

    def __init__(
        self,
        model: str,
        *,
        hypothesis: str | None = None,
        label: str | None = None,
        vectors: str = "default",
        candidates: int = 4,
        secrecy: float = SECRECY,
        bfloat16: bool = False,
    ) -> None:
        super().__init__(vectors, candidates, secrecy)
        if hypothesis is not None and "{}" not in hypothesis:
            raise DwenvError(f"the hypothesis {hypothesis!r} needs a {{}} for the keyword")
        self._name, self._hypothesis = model, hypothesis
        self._model, self._tokenizer = load_pretrained(model, "entailment model")
        self._label = _entailment_label(model, self._model.config.id2label or {}, label)
        self._model.to(torch.bfloat16 if bfloat16 else torch.float32)

    def scorer_provenance(self) -> Provenance:
        folder = Path(self._name)
        return Provenance((self._name,), {"model": weights_checksum(folder)} if folder.is_dir() else {})

    def membership(self, clue: str, concepts: Sequence[str], lang: str = "en") -> NDArray[np.float32]:
        """How far the clue belongs to each concept, from 0 to 1."""
        return np.exp(self._log_entailment([(clue, self._claim([concept], lang)) for concept in concepts]))

    def score_batch(self, views: Sequence[GuessView]) -> list[NDArray[np.float32]]:
        """Logarithms of memberships, so that the best code is the one with the greatest product."""
        pairs = [(clue, self._claim(texts, v.lang)) for v in views for clue in v.clues for texts in v.options]
        return split_scores(self._log_entailment(pairs), views)

    def _claim(self, texts: Sequence[str], lang: str) -> str:
        return (self._hypothesis or _HYPOTHESES[lang]).replace("{}", _SEPARATORS[lang].join(texts) or _UNKNOWN[lang])

    @torch.no_grad()
    def _log_entailment(self, pairs: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        # By length, so that little is padded.
        distinct = sorted(set(pairs), key=lambda pair: (len("".join(pair)), pair))
        found: dict[tuple[str, str], float] = {}
        for start in range(0, len(distinct), _PAIRS_AT_ONCE):
            batch = distinct[start : start + _PAIRS_AT_ONCE]
            inputs = self._tokenizer(
                [premise for premise, _ in batch],
                [claim for _, claim in batch],
                padding=True,
                truncation=True,
                max_length=token_limit(self._model, self._tokenizer),
                # A clue such as "</s>" is text.
                split_special_tokens=True,
                return_tensors="pt",
            )
            logits = self._model(**inputs.to(self._model.device)).logits.float()
            found.update(zip(batch, logits.log_softmax(dim=-1)[:, self._label].tolist(), strict=True))
        return np.array([found[pair] for pair in pairs], dtype=np.float32)


def _entailment_label(model: str, names: Mapping[Any, str], wanted: str | None) -> int:
    found = [at for at, name in names.items() if (name == wanted if wanted else name.lower().startswith("entail"))]
    if len(found) != 1 or len(names) < 2:
        raise DwenvError(
            f"{model!r} has no label {wanted or 'entailment'!r} among {', '.join(names.values()):.200}; "
            "choose an NLI model, or name its entailment class with label="
        )
    return int(found[0])
