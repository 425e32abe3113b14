"""Models that released versions stored still play. Add to tests/formats, and never rewrite what is there."""

import shutil

import numpy as np
import pytest
from support import ROOT

import dwenv
from dwenv.agents import load_vectors, make_agent
from dwenv.seeds import hashed_rng
from dwenv.training import Schedule, Watcher, train_dual
from dwenv.training.finetuning.history import read_history
from dwenv.training.folder import TrainingManifest

FORMATS = ROOT / "tests" / "formats"


@pytest.mark.filterwarnings("ignore:the vector table has no vector")
def test_a_policy_of_format_1():
    words = dwenv.load_vocabulary("kitten purr violin keys stream water toast flour".split())
    agent = make_agent(f"policy,path={FORMATS / 'policy-1'}", "en", vocabulary=words)
    view = dwenv.EncoderView(lang="en", keywords=("cat", "piano", "river", "bread"), code=(2, 0, 1))
    assert agent.encode(view, None)[:2] == ("stream", "purr")


def test_a_choice_model_of_format_1():
    folder = FORMATS / "choice-1"
    view = dwenv.DecoderView(keywords=tuple("山水火木"), clues=tuple("戊甲辛"))
    assert make_agent(f"finetuned,path={folder}").score(view).argmax(axis=1).tolist() == [2, 0, 3]
    assert TrainingManifest.read(folder).settings["schedule"]["steps"] == 500
    assert [check.step for check in read_history(folder / "insider").checks] == [0, 250, 500]


@pytest.mark.parametrize("version", [1, 2])
def test_a_generator_of_each_format(version):
    view = dwenv.EncoderView(keywords=("医生", "钢琴", "河流", "老虎"), code=(2, 0, 3))
    river, doctor, tiger = make_agent(f"generator,path={FORMATS}/generator-{version}").encode(view, hashed_rng(0))
    assert river in ("湖泊", "小溪") and doctor in ("护士", "病人") and tiger in ("狮子", "猛兽")


@pytest.mark.filterwarnings("ignore:the vector table has no vector")
def test_a_policy_refuses_other_sizes():
    with pytest.raises(dwenv.DwenvError, match="is for 4 slots and codes of 3, and cannot play meta,slots=5"):
        make_agent(f"policy,path={FORMATS / 'policy-1'}", "en", rules="meta,slots=5")


@pytest.mark.filterwarnings("ignore:.*has no vector")
def test_a_dual_model_of_format_1():
    view = dwenv.DecoderView(keywords=tuple("山水火木"), clues=tuple("戊甲辛"))
    assert make_agent(f"finetuned,path={FORMATS / 'dual-1'}").score(view).argmax(axis=1).tolist() == [2, 0, 3]
    assert [check.step for check in read_history(FORMATS / "dual-1").checks] == [0, 30, 60]


def test_an_unfinished_run_of_format_1_resumes_to_the_model_that_it_would_have_made(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMATS / "dual-1-unfinished", tmp_path / "copy"))
    notes, schedule = [], Schedule(steps=60, checks=2, batch_size=16, learning_rate=1e-2)
    options = {"model": "encoder", "words": "words.txt", "dim": 8, "watcher": Watcher(note=notes.append)}
    resumed = load_vectors(train_dual("data", "run", schedule=schedule, **options).table)
    whole = load_vectors(FORMATS / "dual-1" / "vectors.npz")
    assert "Resuming from step 30" in notes and resumed.words == whole.words
    cosines = [table.embed(whole.words[:24]) @ table.embed(whole.words[:24]).T for table in (resumed, whole)]
    np.testing.assert_allclose(*cosines, atol=0.05)
