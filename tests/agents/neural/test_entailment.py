import numpy as np
import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from dwenv import DecoderView, DwenvError, EncoderView, InterceptorView
from dwenv.agents import make_agent
from dwenv.rules.moves import check_move
from dwenv.seeds import hashed_rng

KEYWORDS = ("cat", "river", "piano", "doctor")


def test_bart_reads_clues_as_graded_membership():
    agent = make_agent("entailment,model=facebook/bart-large-mnli", "en")
    freezing, boiling = (agent.membership(clue, ["cold", "hot"]) for clue in ("0 degrees", "100 degrees"))
    assert 0 < freezing[1] < freezing[0] < 1
    assert boiling[1] > boiling[0]
    clues = ("melody", "kitten </s>", "hospital")
    history = (("pet", "whiskers"), (), ("music",), ("nurse", "medicine"))
    assert agent.decode(DecoderView(lang="en", keywords=KEYWORDS, clues=clues), None) == (2, 0, 3)
    assert agent.intercept(InterceptorView(lang="en", history=history, clues=clues), None) == (2, 0, 3)


def constant_model(folder, chances):
    """A classifier that gives each label the same chance whatever it reads."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a"]
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    model = BertForSequenceClassification(BertConfig(vocab_size=6, id2label=dict(enumerate(chances)), **sizes))
    model.classifier.weight.data.zero_()
    model.classifier.bias.data = torch.tensor(list(chances.values())).log()
    model.save_pretrained(folder)
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder)
    return f"entailment,model={folder}"


@pytest.mark.parametrize(
    ("chances", "option"),
    [
        ({"ENTAILMENT": 0.2, "NEUTRAL": 0.3, "CONTRADICTION": 0.5}, ""),
        ({"not_entailment": 0.8, "entailment": 0.2}, ""),
        ({"LABEL_0": 0.3, "LABEL_1": 0.2, "LABEL_2": 0.5}, ",label=LABEL_1"),
    ],
)
def test_the_entailment_label_comes_from_the_config(tmp_path, chances, option):
    agent = make_agent(constant_model(tmp_path, chances) + option)
    np.testing.assert_allclose(agent.membership("冰", ["冷"], "zh"), 0.2, rtol=1e-5)


def test_a_model_or_hypothesis_that_cannot_work_is_refused(tmp_path):
    spec = constant_model(tmp_path, {"negative": 0.5, "positive": 0.5})
    with pytest.raises(DwenvError, match="no label 'entailment' among negative, positive"):
        make_agent(spec)
    with pytest.raises(DwenvError, match=r"needs a \{\}"):
        make_agent(f"{spec},hypothesis=It is so.")


def test_it_gives_legal_clues_by_reranking(tmp_path):
    agent = make_agent(constant_model(tmp_path, {"entailment": 0.5, "other": 0.5}), "en")
    view = EncoderView(lang="en", keywords=KEYWORDS, code=(2, 0, 3), history=(("pet",), (), (), ()))
    clues = check_move(view, agent.encode(view, hashed_rng(0)))
    assert make_agent("embedding", "en").decode(DecoderView(lang="en", keywords=KEYWORDS, clues=clues), None) == (
        2,
        0,
        3,
    )
