import json
import random
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from safetensors.torch import load_file
from scipy import stats
from support import CHINESE_ROWS, write_rows
from tiny_models import CLUES, KEYWORDS, TOKENS, save_dogwhistle, save_encoder
from transformers import AutoModelForMultipleChoice, AutoTokenizer, GPT2Config, GPT2Model, T5Config, T5Model

from dwenv import DecoderView, DwenvError, EncoderView, InterceptorView, Vocabulary
from dwenv.agents import VectorTable, load_vectors, make_agent
from dwenv.agents.neural.choice import ChoiceModel, Option
from dwenv.agents.vectors.recipes import RECIPES, Recipe
from dwenv.evaluation import evaluate, tournament
from dwenv.training import Schedule, Watcher, train_choice, train_dual, train_transfer
from dwenv.training.finetuning import fitting, history
from dwenv.training.finetuning.export import with_estimates

LEARN = Schedule(learning_rate=2e-3, batch_size=16, steps=300, checks=3)
BRIEF = replace(LEARN, steps=12)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return save_dogwhistle(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def trained(data, encoder, run):
    return train_choice(data, run, model=encoder, schedule=LEARN, score=True)


def weights(folder):
    return load_file(folder / "model" / "model.safetensors")


def test_choice_learns_both_tasks_and_reads_them_after_loading(trained, run):
    for task in ("insider", "outsider"):
        assert trained.histories[task].checks[0].dev < 0.45
        assert getattr(trained.scores["dev"], task).accuracy == trained.histories[task].best.dev
        assert getattr(trained.scores["test"], task).accuracy > 0.9
        assert {path.name for path in (run / task).iterdir()} == {"model", "history.json", "curve.png"}
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_choice_gives_the_clues_that_it_learned(trained):
    agent = make_agent(f"{trained.agent},candidates=5", vocabulary=Vocabulary("".join(CLUES.values())))
    view = EncoderView(keywords=tuple("山水火木"), code=(2, 0, 3))
    moves = agent.encode_batch([view] * 20, [np.random.default_rng(seed) for seed in range(20)])
    # A slot's five candidates, of 16 words, hold one of its two clues about half of the time; a blind pick, an eighth.
    assert np.mean([clue in CLUES[word] for move in moves for clue, word in zip(move, "火山木", strict=True)]) > 0.35


def test_choice_plays_every_role_and_names_its_models(trained, encoder):
    result = tournament([trained.agent, "embedding"], deals=2, self_play=False)
    assert result.games == 4
    assert all(each.forfeit_rate == 0 for each in result.standings)
    provenance = make_agent(trained.agent).provenance("zh")
    assert provenance.models == (encoder, *load_vectors().models)
    assert set(provenance.checksums) == {"insider", "outsider", "vectors"}


def test_scores_are_those_of_the_authors_input_whatever_shares_the_batch(trained, run):
    view = DecoderView(keywords=("山", "水水", "火", "木"), clues=("甲", "丙丁", "戊"))
    other = InterceptorView(history=(("甲", "乙"), (), ("丙",), ()), clues=("丁", "乙", "午"))
    model = AutoModelForMultipleChoice.from_pretrained(run / "insider" / "model")
    tokenizer = AutoTokenizer.from_pretrained(run / "insider" / "model")
    pairs = tokenizer(["甲,丙丁,戊"] * 4, [f"丙丁 {word}" for word in view.keywords], padding=True, return_tensors="pt")
    expected = model(**{name: column[None] for name, column in pairs.items()}).logits[0].detach()
    agent = make_agent(trained.agent)
    scores = agent.score_batch([other, view, other])
    np.testing.assert_allclose(scores[1][1], expected, atol=1e-4)
    np.testing.assert_allclose(scores[2], agent.score(other), atol=1e-4)


@pytest.mark.parametrize("clue", ["甲乙", "甲" * 64])
def test_a_long_history_loses_its_oldest_clues_and_never_the_clue(encoder, clue):
    chooser = ChoiceModel.untrained(encoder, 32)
    [row] = chooser.tokenize([Option(f"{clue},丙,丁", clue, "子," * 600 + "午未")])
    _, answer, _ = "".join(TOKENS[token] for token in row["input_ids"]).split("[SEP]")
    assert answer.startswith(clue)
    assert answer.endswith("子,午未")
    assert len(row["input_ids"]) == max(32, len(clue) + 19)


@pytest.mark.parametrize("family", ["roberta", "albert", "ernie"])
def test_the_papers_encoders_train_as_their_chinese_checkpoints_are_published(family, data, tmp_path):
    source = tmp_path / family
    save_encoder(source, family)
    torch.save(load_file(source / "model.safetensors"), source / "pytorch_model.bin")
    for file in (source / "model.safetensors", *source.glob("token*")):
        file.unlink()
    (source / "vocab.txt").write_text("\n".join(TOKENS), encoding="utf-8")
    schedule = replace(BRIEF, steps=2, checks=1, layers=1)
    result = train_choice(data, tmp_path / "run", task="insider", model=str(source), schedule=schedule)
    scores = make_agent(result.agent).score(DecoderView(keywords=tuple("山水火木"), clues=tuple("甲丙戊")))
    assert len(np.unique(scores)) == 12


def test_real_bert_learns_a_few_rows(tmp_path):
    for split in ("train", "dev"):
        write_rows(tmp_path / "data" / "insider" / f"{split}.tsv", CHINESE_ROWS[:3])
    schedule = Schedule(learning_rate=3e-4, batch_size=3, steps=8, layers=1, checks=1)
    result = train_choice(tmp_path / "data", tmp_path / "run", task="insider", schedule=schedule)
    assert result.histories["insider"].checks[0].dev < 1
    assert evaluate(tmp_path / "data", result.agent).insider.accuracy == 1
    shutil.rmtree(tmp_path / "run")


def test_search_keeps_the_best_rate(data, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("dwenv.training.finetuning.choice.SEARCHED_RATES", (2e-3, 1e-7))
    arguments = {"task": "outsider", "model": encoder, "search": True, "schedule": replace(LEARN, steps=150, checks=1)}
    result = train_choice(data, tmp_path, **arguments)
    assert result.learning_rates == {"outsider": 2e-3}
    best = max(each.best.dev for each in result.histories.values())
    assert evaluate(data, result.agent, task="outsider").outsider.accuracy == best > 0.6
    assert train_choice(data, tmp_path, **arguments) == result


def test_the_learning_rate_rises_and_falls_within_a_time_budget(data, encoder, tmp_path, monkeypatch):
    rates, step = [], torch.optim.AdamW.step

    def recording(self, *arguments):
        rates.append(self.param_groups[0]["lr"])
        return step(self, *arguments)

    monkeypatch.setattr(torch.optim.AdamW, "step", recording)
    monkeypatch.setattr(fitting, "monotonic", lambda: 3.0 * len(rates))
    schedule = replace(LEARN, steps=None, epochs=100, minutes=1)
    result = train_choice(data, tmp_path, task="insider", model=encoder, schedule=schedule)
    assert result.histories["insider"].step == 20
    assert np.argmax(rates) == 2
    assert rates[2] == pytest.approx(2e-3)
    assert rates[-1] < 2e-4


def test_only_the_top_layers_train_and_the_best_check_is_kept(encoder, tmp_path):
    chooser, marks, seen = ChoiceModel.untrained(encoder, 32), iter([0.1, 0.9, 0.5]), []

    def measure():
        seen.append({name: each.clone() for name, each in chooser.model.state_dict().items()})
        return next(marks)

    examples = [Option("甲", "甲", "山")]
    objective = fitting.Objective(
        chooser.model, chooser.tokenizer, examples, lambda rows: chooser.logits(rows).sum(), measure
    )
    assert fitting.fit(lambda: objective, replace(LEARN, steps=4, layers=1, checks=2), tmp_path).best.step == 2
    torch.testing.assert_close(weights(tmp_path), seen[1])
    before, after = load_file(f"{encoder}/model.safetensors"), weights(tmp_path)
    changed = {name for name in before.keys() & after.keys() if not torch.equal(before[name], after[name])}
    assert changed
    assert all("layer.1." in name for name in changed)


KILLED_IN_MID_SAVE = """
import os, signal, sys
from dwenv.cli import main
from dwenv.training.finetuning import fitting

def save_half(tensors, path, save=fitting.save_file):
    save(tensors, path)
    if path.parent.name == "checkpoint-8":
        os.truncate(path, 100)
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

fitting.save_file = save_half
main(sys.argv[1:])
"""


def test_a_killed_run_resumes_to_the_same_model(data, encoder, tmp_path, dwenv_cli, monkeypatch):
    command = ["train", "choice", data, "--task=insider", "--model", encoder, "--steps=12", "--checks=3"]
    command += ["--learning-rate=2e-3", "--batch-size=16", "--layers=1", "--json"]
    whole = json.loads(dwenv_cli(*command, "--out=whole")[1])["histories"]["insider"]
    assert subprocess.run([sys.executable, "-c", KILLED_IN_MID_SAVE, *command, "--out=cut"]).returncode
    with monkeypatch.context() as patch:
        # Then once more: after the history has named a new save, and before the folder has followed it.
        patch.setattr(
            history, "remove", lambda path: sys.exit(9) if path.name == "checkpoint-4" else shutil.rmtree(path)
        )
        status, _, notes = dwenv_cli(*command, "--out=cut")
        assert status == 9
        assert "Resuming from step 4" in notes
    _, out, notes = dwenv_cli(*command, "--out=cut")
    assert "Resuming from step 8" in notes
    resumed = json.loads(out)["histories"]["insider"]
    assert [(c["loss"], c["dev"]) for c in resumed["checks"]] == [(c["loss"], c["dev"]) for c in whole["checks"]]
    torch.testing.assert_close(weights(tmp_path / "cut/insider"), weights(tmp_path / "whole/insider"))


def test_a_finished_run_is_neither_trained_again_nor_overwritten(trained, data, encoder, run):
    notes = []
    again = train_choice(data, run, model=encoder, schedule=LEARN, watcher=Watcher(note=notes.append))
    assert again.histories == trained.histories
    assert not notes
    with pytest.raises(DwenvError, match="its steps is 300, not 12"):
        train_choice(data, run, model=encoder, schedule=BRIEF)


def test_a_model_that_cannot_be_used_gets_one_line_and_spoils_no_folder(data, encoder, tmp_path, dwenv_cli, capsys):
    GPT2Model(GPT2Config(n_embd=8, n_head=1, n_layer=1, vocab_size=8)).save_pretrained("gpt")
    T5Model(T5Config(d_model=8, d_ff=8, num_layers=1, num_heads=1, vocab_size=8)).save_pretrained("t5")
    shutil.copytree(encoder, "torn")
    (tmp_path / "torn" / "model.safetensors").write_bytes(b"torn")
    shutil.copytree(encoder, "mute", ignore=shutil.ignore_patterns("token*"))
    capsys.readouterr()
    causes = {"./gone": "cannot load", "gpt": "not an encoder", "t5": "not an encoder", "torn": "cannot load"}
    for model, cause in (causes | {"mute": "no tokenizer"}).items():
        status, out, error = dwenv_cli("train", "choice", data, "--model", model, "--out=run")
        assert (status, out) == (2, "")
        assert error.count("\n") == 1
        assert cause in error
    assert dwenv_cli("train", "choice", data, "--model", encoder, "--out=run", "--steps=1", "--task=insider")[0] == 0


def test_the_agent_refuses_what_it_cannot_play(trained, run, tmp_path):
    shutil.copytree(run / "insider", tmp_path / "new" / "insider")
    config = tmp_path / "new" / "insider" / "model" / "config.json"
    config.write_text(config.read_text().replace('"version": 1', '"version": 2'))
    for path, cause in {"gone": "no such folder", ".": "holds no choice or dual", "new": "format 2 is newer"}.items():
        with pytest.raises(DwenvError, match=cause):
            make_agent(f"finetuned,path={tmp_path / path}")


def test_dual_learns_and_plays_with_no_torch(data, encoder, tmp_path, dwenv_cli):
    (tmp_path / "words.txt").write_text("\n".join(TOKENS[6:]), encoding="utf-8")
    options = "--steps=40", "--learning-rate=3e-3", "--batch-size=16", "--checks=1", "--words=words.txt", "--json"
    _, out, _ = dwenv_cli("train", "dual", data, "--model", encoder, "--prompt={},[MASK]", "--out=run", *options)
    first, last = json.loads(out)["history"]["checks"]
    assert first["dev"] < 0.5 < 0.95 < last["dev"]
    assert make_agent("finetuned,path=run").provenance("zh").models == (encoder,)
    script = f"""
import sys
sys.modules["torch"] = None
from dwenv.evaluation import evaluate, tournament
assert tournament(["finetuned,path=run"], deals=2).standings[0].forfeit_rate == 0
assert evaluate({str(data)!r}, "finetuned,path=run", split="test").insider.accuracy > 0.95
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with pytest.raises(DwenvError, match="trained for --lang zh"):
        make_agent("finetuned,path=run", "en")
    with pytest.raises(DwenvError, match="--batch-size 2 or more"):
        train_dual(data, "other", schedule=Schedule(batch_size=1))


def test_after_a_short_run_dual_encodes_the_commonest_words_and_estimates_the_rest(
    data, encoder, tmp_path, monkeypatch
):
    monkeypatch.setitem(RECIPES, ("zh", "default"), Recipe(encoder))
    notes, schedule = [], replace(LEARN, steps=40, learning_rate=3e-3, checks=1)
    result = train_dual(data, tmp_path, schedule=schedule, watcher=Watcher(note=notes.append))
    assert re.fullmatch(r"Encoding 4,000 words .* about [\d.]+ min", notes[-2])
    assert set(load_vectors(result.table).words) >= set(load_vectors().words)
    assert evaluate(data, result.agent, task="insider").insider.accuracy > 0.9


def test_estimates_recover_a_linear_change_and_leave_encoded_words_alone():
    rng, words = np.random.default_rng(0), [f"w{number}" for number in range(600)]
    untrained = VectorTable(words, rng.normal(size=(600, 8)))
    truth = VectorTable(words, untrained.vectors @ np.linalg.qr(rng.normal(size=(8, 8)))[0]).embed(words)
    table = with_estimates(VectorTable(words[:500], truth[:500]), untrained, [*words, "unknown"])
    assert table.words == tuple(words) and (table.vectors[:500] == truth[:500]).all()
    np.testing.assert_allclose(table.vectors[500:], truth[500:], atol=0.01)


def test_transfer_finds_the_gain_from_knowing_the_clues(trained, run, tmp_path, dwenv_cli):
    rng, rows = random.Random(0), []
    for label in [0, 1] * 200:
        keyword, other = rng.sample(KEYWORDS, 2)
        clue = rng.choice(CLUES[keyword if label else other])
        rows.append((",".join([clue, *rng.sample(TOKENS[14:], 2)]), f"{clue} {keyword}", str(label)))
    lines = [json.dumps(dict(zip(("sentence1", "sentence2", "label"), row, strict=True))) for row in rows[:300]]
    (tmp_path / "train.json").write_text("\n".join(lines))
    write_rows(tmp_path / "dev.tsv", [("text_a", "text_b", "label"), *rows[300:]])
    schedule = replace(LEARN, steps=30, checks=1)
    result = train_transfer(tmp_path, tmp_path / "out", insider=run, seeds=3, schedule=schedule)
    assert result.transferred.mean > 0.85
    assert result.difference.interval[0] > 0
    paired = stats.ttest_rel(result.transferred.by_seed, result.plain.by_seed)
    assert result.difference.interval == pytest.approx(tuple(paired.confidence_interval()))
    options = "--seeds=3", "--steps=30", "--checks=1", "--batch-size=16", "--learning-rate=2e-3"
    _, out, _ = dwenv_cli("train", "transfer", "train.json", "--dev=dev.tsv", "--insider", run, "--out=out", *options)
    assert f"{100 * result.difference.mean:.1f} (" in out
