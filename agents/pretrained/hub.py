"""Loading Hugging Face models quietly, by name or from a folder, with one-line errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pickle import UnpicklingError
from typing import Any, Literal

import torch
import transformers
from safetensors import SafetensorError
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from dwenv.agents.pretrained.device import best_device
from dwenv.errors import DwenvError

Kind = Literal[
    "encoder",
    "masked language model",
    "multiple-choice model",
    "sentence-pair classifier",
    "sequence-to-sequence model",
    "entailment model",
    "causal language model",
]

_LOADERS: dict[Kind, str] = {
    "encoder": "AutoModel",
    "masked language model": "AutoModelForMaskedLM",
    "multiple-choice model": "AutoModelForMultipleChoice",
    "sentence-pair classifier": "AutoModelForSequenceClassification",
    "sequence-to-sequence model": "AutoModelForSeq2SeqLM",
    "entailment model": "AutoModelForSequenceClassification",
    "causal language model": "AutoModelForCausalLM",
}
# The names under which configs give the length of their context.
_LENGTH_SETTINGS = ("max_position_embeddings", "max_seq_len", "max_sequence_length")
# For models with no limit, such as Mamba and BLOOM.
_MAX_TOKENS = 2**20
_MAY_HAVE_A_DECODER = ("sequence-to-sequence model", "entailment model")


def load_pretrained(
    name: str, kind: Kind, *, new_head: bool = False, dtype: torch.dtype = torch.float32, **config: Any
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The model, in evaluation mode on the best device, and its tokenizer.

    With `new_head`, the checkpoint need only hold an encoder. `config` overrides its settings, such as `num_labels`.
    """
    wanted = _a("encoder" if new_head else kind)
    try:
        with quiet():
            # Many Chinese checkpoints exist only as pytorch_model.bin. With weights_only, that runs no code.
            model, report = getattr(transformers, _LOADERS[kind]).from_pretrained(
                name,
                dtype=dtype,
                weights_only=True,
                trust_remote_code=False,
                output_loading_info=True,
                ignore_mismatched_sizes=new_head,
                **config,
            )
            tokenizer = _load_tokenizer(name)
    except (OSError, ValueError, RuntimeError, EOFError, ImportError, SafetensorError, UnpicklingError) as error:
        cause = str(error).strip().partition("\n")[0]
        if cause.startswith("Unrecognized configuration class"):
            raise DwenvError(f"{name!r} is not {wanted}: transformers cannot use it as {_a(kind)}") from None
        if cause.startswith("Repo id must"):
            cause = "there is no such folder"
        raise DwenvError(f"cannot load {name!r} from a folder or the Hugging Face Hub as {wanted}: {cause}") from None
    # Weights that a checkpoint lacks are drawn at random. Only the pooler goes unused, or is trained with a new head.
    drawn = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    body = f"{model.base_model_prefix}." if new_head else ""
    if untrained := sorted(key for key in drawn if key.startswith(body) and "pooler" not in key):
        raise DwenvError(f"{name!r} is not {wanted}: it has no weights for {untrained[0]}")
    if kind == "causal language model":
        # transformers will put a causal head on BERT, too.
        is_masked = type(model.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        if tokenizer.eos_token is None or (is_masked and not getattr(model.config, "is_decoder", False)):
            raise DwenvError(f"{name!r} is not {wanted}: it is a {model.config.model_type} model")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    if (model.config.is_encoder_decoder and kind not in _MAY_HAVE_A_DECODER) or tokenizer.pad_token is None:
        raise DwenvError(f"{name!r} is not {wanted}: it is a {model.config.model_type} model, which writes text")
    if _is_empty(tokenizer):
        raise DwenvError(f"{name!r} has no tokenizer files")
    return model.to(best_device()).eval(), tokenizer


def token_limit(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """The longest sequence that the model can take. RoBERTa keeps two of its positions for padding."""
    config = model.config.get_text_config()
    lengths = [getattr(config, name, None) or 0 for name in _LENGTH_SETTINGS]
    return int(min(tokenizer.model_max_length, _MAX_TOKENS, *(length - 2 for length in lengths if length > 0)))


def _load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    tokenizer: PreTrainedTokenizerBase = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Chinese ALBERTs and RoBERTas come with BERT's vocab.txt, which their own tokenizer classes do not look for.
    return transformers.BertTokenizer.from_pretrained(name) if _is_empty(tokenizer) else tokenizer


def _is_empty(tokenizer: PreTrainedTokenizerBase) -> bool:
    return len(tokenizer) <= len(tokenizer.all_special_tokens)


def _a(kind: Kind) -> str:
    return f"an {kind}" if kind[0] in "aeiou" else f"a {kind}"


@contextmanager
def quiet() -> Iterator[None]:
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
