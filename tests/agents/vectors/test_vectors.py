import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from dwenv.agents.vectors import VectorTable, load_vectors
from dwenv.agents.vectors.building import save_built_table
from dwenv.agents.vectors.recipes import RECIPES
from dwenv.agents.vectors.reduction import reduce_states
from dwenv.cli.vectors import app
from dwenv.errors import DwenvError
from dwenv.words import load_vocabulary

WORDS = ["北京", "大学", "熊", "猫", "ice", "cream", "Apple", "apple"]
CLUES = {
    "zh": {"医生": "手术", "海洋": "鲸鱼", "钢琴": "演奏", "冬天": "寒冷"},
    "en": {"doctor": "surgery", "ocean": "whale", "piano": "melody", "winter": "cold"},
}


@pytest.fixture
def table():
    return VectorTable(WORDS, 6 * np.eye(len(WORDS)), lang="zh", models=("toy",))


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("北京", ["北京"]),
        ("北京的大学", ["北京", "大学"]),
        ("北京熊猫", ["北京", "熊", "猫"]),
        ("Apple", ["Apple"]),
        ("ＡＰＰＬＥ", ["apple"]),
        ("Ice-cream!", ["ice", "cream"]),
        ("apple’s zzz", ["apple"]),
        ("猫 ICE", ["猫", "ice"]),
    ],
)
def test_a_text_is_the_mean_of_its_known_parts(table, text, parts):
    assert table.vector(text).tolist() == [6 / len(parts) * (word in parts) for word in WORDS]
    assert table.vector(text).dtype == np.float32


def test_embed_gives_unit_rows_or_zero_rows(table):
    assert np.linalg.norm(table.embed(["猫", "ice cream", "狗", "", "🙂"]), axis=1) == pytest.approx([1, 1, 0, 0, 0])
    assert table.embed([]).shape == (0, len(WORDS))


@pytest.mark.parametrize("text", ["猫", "ice cream", "狗"])
def test_a_caller_cannot_spoil_a_remembered_vector(table, text):
    with pytest.raises(ValueError, match="read-only"):
        table.vector(text)[0] = 1


@pytest.mark.parametrize("vectors", [[[1.0]], [1.0, 2.0], [[1.0], [np.nan]]])
def test_vectors_must_fit_the_words(vectors):
    with pytest.raises(DwenvError):
        VectorTable(["a", "b"], vectors)


def test_saving_keeps_words_and_nearly_the_numbers(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3, 64)) * [[1], [50], [0]]
    VectorTable(["a\nb", "猫", "zero"], vectors, lang="zh", models=("m",)).save(tmp_path / "t.npz")
    saved = load_vectors(tmp_path / "t.npz")
    assert (saved.words, saved.lang, saved.models) == (("a\nb", "猫", "zero"), "zh", ("m",))
    assert (np.linalg.norm(saved.vectors - vectors, axis=1) <= 0.01 * np.linalg.norm(vectors, axis=1)).all()


def test_bad_sources_get_one_line(tmp_path):
    np.savez(tmp_path / "new.npz", header=np.frombuffer(json.dumps({"version": 2}).encode(), np.uint8))
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    (tmp_path / "text.npz").write_text("a 1 2")
    causes = {"new.npz": "format 2 is newer", "pickled.npz": "damaged", "text.npz": "damaged", "gone": "no such file"}
    for name, cause in causes.items():
        with pytest.raises(DwenvError, match=f"{name}: .*{cause}"):
            load_vectors(tmp_path / name)
    with pytest.raises(DwenvError, match="language 'fr'"):
        load_vectors("default", "fr")


def test_copies(table):
    assert copy.deepcopy(table) is table
    assert pickle.loads(pickle.dumps(table)).checksum == table.checksum
    assert table.checksum != VectorTable(reversed(WORDS), table.vectors).checksum
    assert len(pickle.dumps(load_vectors())) < 300
    assert pickle.loads(pickle.dumps(load_vectors())) is load_vectors()


@pytest.mark.parametrize(("lang", "name"), RECIPES)
def test_a_bundled_table_covers_the_vocabulary_and_reads_plain_clues(lang, name):
    table = load_vectors(name, lang)
    assert (table.lang, table.models, table.dim) == (lang, (RECIPES[lang, name].model,), RECIPES[lang, name].dim)
    assert len(table) > 45_000
    assert np.mean([word in table for word in load_vocabulary(lang=lang)]) >= (0.96 if name == "corpus" else 1)
    assert np.allclose(np.linalg.norm(table.vectors, axis=1), 1, atol=1e-5)
    scores = table.embed(CLUES[lang].values()) @ table.embed(CLUES[lang]).T
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_no_two_recipes_share_a_model():
    assert len({recipe.model for recipe in RECIPES.values()}) == len(RECIPES)


def test_english_loads_neither_torch_nor_jieba_and_jieba_is_silent():
    code = (
        "import sys; from dwenv.agents.vectors import load_vectors;"
        "assert load_vectors(lang='en').vector('polar bear').any(); assert not {'torch', 'jieba'} & set(sys.modules);"
        "assert load_vectors().vector('\\u767d\\u8272\\u7684\\u718a').any()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_nearest_lists_clue_words_closest_first():
    cosines, words = zip(
        *map(str.split, CliRunner().invoke(app, ["nearest", "piano"]).stdout.splitlines()), strict=True
    )
    assert len(words) == 16
    assert list(cosines) == sorted(cosines, reverse=True)
    assert "pianist" in words
    assert "piano" not in words


def test_reduction_removes_what_all_words_share():
    rng = np.random.default_rng(0)
    states = 100 + np.repeat(np.eye(3, 32), 20, axis=0) + 0.02 * rng.normal(size=(60, 32))
    vectors = reduce_states(states.astype(np.float32), 4)
    assert vectors.shape == (60, 4)
    assert vectors[0] @ vectors[1] > 0.8
    assert vectors[0] @ vectors[20] < 0


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        (None, {}, "name a recipe"),
        (None, {"recipe": "default"}, "already exists"),
        (None, {"recipe": "best"}, "unknown recipe"),
        (None, {"recipe": "default", "model": "m"}, "not both"),
        ("table.txt", {"model": "m"}, r"ends in \.npz"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(out, options, message):
    with pytest.raises(DwenvError, match=message):
        save_built_table(out, **options)
