import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
from transformers import BertConfig, BertForMaskedLM, BertTokenizer
from typer.testing import CliRunner

from dwenv.agents.vectors import build_table, load_vectors
from dwenv.agents.vectors.encoder import WordEncoder
from dwenv.cli.vectors import app
from dwenv.errors import DwenvError

ANIMALS = ["cat", "dog", "owl", "fox", "big cat", "old big dog"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder with a tiny untrained BERT, saved with its masked head and without."""

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "owl", "fox", "big", "old", "is"]
    torch.manual_seed(0)
    masked = BertForMaskedLM(
        BertConfig(vocab_size=len(tokens), hidden_size=24, num_hidden_layers=1, intermediate_size=8)
    )
    folder = tmp_path_factory.mktemp("models")
    for name, model in {"masked": masked, "bare": masked.bert}.items():
        model.save_pretrained(folder / name)
        BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(folder / name)
    return folder


def test_a_prompt_averages_the_masks_and_the_word_and_passes_gradients(models):

    encoder = WordEncoder(str(models / "masked"), ["[MASK] [MASK] is {}"]).cpu()
    states = encoder.model.bert(**encoder.tokenizer("[MASK] [MASK] is big cat", return_tensors="pt")).last_hidden_state
    head = encoder.model.cls.predictions.transform(states)[0]
    vectors = encoder(["big cat", "old big dog"])
    assert torch.allclose(vectors[0], (head[1] + head[2] + head[4:6].mean(dim=0)) / 3, atol=1e-5)
    vectors[0, 0].backward()
    assert encoder.model.get_input_embeddings().weight.grad.any()


@pytest.mark.parametrize("prompts", [(), ("{} is [MASK]", "[MASK] is {}")])
def test_the_order_of_words_changes_no_cosine(models, prompts):
    tables = [build_table(str(models / "masked"), "en", words, prompts=prompts) for words in (ANIMALS, ANIMALS[::-1])]
    forward, backward = (table.embed(ANIMALS) @ table.embed(ANIMALS).T for table in tables)
    assert np.allclose(forward, backward, atol=1e-3)


def test_the_command_builds_a_table_and_overwrites_only_when_asked(models, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(ANIMALS))
    out = tmp_path / "mine.npz"
    command = ["build", f"--model={models / 'bare'}", f"--words={tmp_path / 'words.txt'}", f"--out={out}", "--lang=en"]
    assert CliRunner().invoke(app, [*command, "--dim=3"]).stdout == f"{out}\n"
    assert "pass --overwrite" in str(CliRunner().invoke(app, command).exception)
    assert (load_vectors(out).words, load_vectors(out).dim) == (tuple(ANIMALS), 3)
    assert CliRunner().invoke(app, [*command, "--dim=2", "--overwrite"]).exit_code == 0
    assert load_vectors(out).dim == 2


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("gone", {}, "cannot load"),
        ("bare", {"prompts": ["{} is [MASK]"]}, "not a masked language model"),
        ("masked", {"prompts": ["no word [MASK]"]}, "needs one {}"),
        ("masked", {"words": ["cat", "cat", "dog"]}, "at least 3 distinct words"),
        ("masked", {"words": ["甲", "乙", "丙"]}, "the same vector"),
        ("masked", {"dim": 0}, "at least 1 dimension"),
    ],
)
def test_a_build_that_cannot_work_gets_one_line(models, model, options, message):
    with pytest.raises(DwenvError, match=rf"^.*{message}.*\Z"):
        build_table(str(models / model), "en", **{"words": ANIMALS, **options})


@pytest.mark.parametrize(
    ("pooling", "default_prompt"),
    [(Pooling(24, "cls"), None), (Pooling(24), "query"), (Pooling(24, include_prompt=False), "query")],
)
def test_a_sentence_transformers_model_gives_its_own_vectors(models, tmp_path, pooling, default_prompt):
    torch.manual_seed(0)
    modules = [Transformer(str(models / "bare")), pooling, Dense(24, 8)]
    model = SentenceTransformer(modules=modules, prompts={"query": "cat is "}, default_prompt_name=default_prompt)
    model.save(str(tmp_path))
    torch.testing.assert_close(WordEncoder(str(tmp_path))(ANIMALS), model.encode(ANIMALS, convert_to_tensor=True))
