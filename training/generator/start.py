"""The model that a generator's training starts from: a pretrained one, or a new one made from a config."""

from pathlib import Path
from typing import Any

import msgspec
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from dwenv.agents.neural.generator_model import ClueModel, end_token
from dwenv.agents.pretrained.device import best_device
from dwenv.agents.pretrained.hub import load_pretrained, quiet
from dwenv.errors import DwenvError
from dwenv.files.text import read_text

_MAX_MEGABYTES = 1


def read_config(model: str, tokenizer: str | None) -> dict[str, Any] | None:
    """The settings in the file, if `model` names a config and not a pretrained model."""
    if model.lower().endswith(".json") != bool(tokenizer):
        raise DwenvError("--tokenizer goes with a --model that is a .json config, and such a model needs one")
    if not tokenizer:
        return None
    try:
        config = msgspec.json.decode(read_text(model, max_megabytes=_MAX_MEGABYTES, flag=None), type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise DwenvError(f"{model}: {error}") from None
    if "model_type" not in config:
        raise DwenvError(f'{model}: a config needs a model_type, such as "prophetnet"')
    return config


def starting_model(model: str, tokenizer: str | None, lang: str) -> ClueModel:
    """New weights are drawn from torch's global generator."""
    config = read_config(model, tokenizer)
    if config is None:
        return ClueModel(*load_pretrained(model, "sequence-to-sequence model"), model, lang)
    with quiet():
        try:
            tokens = AutoTokenizer.from_pretrained(tokenizer, trust_remote_code=False)
        except (OSError, ValueError, ImportError) as error:
            raise DwenvError(f"cannot load the tokenizer {tokenizer!r}: {_first_line(error)}") from None
        if tokens.pad_token_id is None:
            raise DwenvError(f"the tokenizer {tokenizer!r} has no padding token")
        end = end_token(tokens, str(tokenizer))
        config |= {"vocab_size": len(tokens), "pad_token_id": tokens.pad_token_id}
        config |= {"bos_token_id": end, "eos_token_id": end, "decoder_start_token_id": end}
        try:
            made = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(**config))
        except Exception as error:
            # Each architecture checks its settings in its own way.
            raise DwenvError(f"{model}: makes no sequence-to-sequence model: {_first_line(error)}") from None
    return ClueModel(made.to(best_device()).eval(), tokens, Path(model).name, lang)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]
