"""Tiny models, and data with a planted pattern that they can learn in seconds."""

import random

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForMaskedLM, BertTokenizer, PreTrainedTokenizerFast

KEYWORDS = "山水火木金土日月"
# Nothing but training ties a clue to its keyword.
CLUES = dict(zip(KEYWORDS, ["甲乙", "丙丁", "戊己", "庚辛", "子丑", "寅卯", "辰巳", "午未"], strict=True))
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", *KEYWORDS, *"".join(CLUES.values())]


def save_encoder(folder, family="bert", layers=2):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": layers}
    noise = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "initializer_range": 0.1}
    config = AutoConfig.for_model(family, vocab_size=len(TOKENS), pad_token_id=0, type_vocab_size=2, **sizes, **noise)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    BertTokenizer(vocab={token: at for at, token in enumerate(TOKENS)}).save_pretrained(folder)
    return str(folder)


CHAT_TEMPLATE = (
    "{% for each in messages %}<{{ each.role }}> {{ each.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<assistant> {% endif %}"
)


def save_chat_model(folder, words, family="llama", template=CHAT_TEMPLATE, special=(), **config):
    """Each of the `words` and the `special` tokens is one token, and it knows no others."""
    torch.manual_seed(0)
    tokens = dict.fromkeys(["<pad>", "<unk>", "<end>", "<assistant>", *words, *special])
    splitter = Tokenizer(models.WordLevel({token: at for at, token in enumerate(tokens)}, "<unk>"))
    splitter.pre_tokenizer = pre_tokenizers.Split(Regex(r"Answer:|<\w+>|\w+|,"), "removed", invert=True)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=splitter,
        pad_token="<pad>",
        unk_token="<unk>",
        eos_token="<end>",
        bos_token="<assistant>" if not template else None,
    )
    tokenizer.add_tokens(list(special), special_tokens=True)
    tokenizer.chat_template = template
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_key_value_heads": 2}
    marks = {"vocab_size": len(tokens), "pad_token_id": 0, "bos_token_id": None, "eos_token_id": 2}
    settings = {
        "num_hidden_layers": 2,
        "initializer_range": 0.2,
        "tie_word_embeddings": False,
        **sizes,
        **marks,
        **config,
    }
    made = AutoConfig.for_model(family, **settings)
    if family == "gemma3":
        vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
        made = AutoConfig.for_model(family, text_config=settings, vision_config=vision, eos_token_id=2)
        made.tie_word_embeddings, made.initializer_range = False, 0.2
    AutoModelForCausalLM.from_config(made).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_dogwhistle(folder, turns=200):
    rng = random.Random(0)
    for task in ("insider", "outsider"):
        (folder / task).mkdir(parents=True)
        for split, count in (("train", turns), ("dev", 30), ("test", 30)):
            lines = []
            for _ in range(count):
                keywords, code = rng.sample(KEYWORDS, 4), rng.sample(range(4), 3)
                clues = [rng.choice(CLUES[keywords[slot]]) for slot in code]
                options = keywords if task == "insider" else [rng.choice(CLUES[keyword]) for keyword in keywords]
                for clue, slot in zip(clues, code, strict=True):
                    lines.append(f"{len(lines)}\t{','.join(options)}\t{','.join(clues)}\t{clue}\t{slot}\n")
            (folder / task / f"{split}.tsv").write_text("".join(lines), encoding="utf-8")
    return folder
