import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
from support import CHINESE_ROWS, write_rows

import dwenv
from dwenv.agents import Agent
from dwenv.evaluation import evaluate, tournament
from dwenv.evaluation.accuracy.datasets import read_datasets
from dwenv.evaluation.statistics.intervals import clustered_interval
from dwenv.replays import read_games
from dwenv.replays.invalid import InvalidRows


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    tournament("embedding,vectors=stranger", deals=40, out=folder)
    return folder


def rows_of(run, task, separator=" "):
    views = (
        pair for record in read_games(run) for pair in record.views("decoder" if task == "insider" else "interceptor")
    )
    cells = [
        [",".join(map(separator.join, view.options)), ",".join(view.clues), clue, slot]
        for view, turn in views
        for clue, slot in zip(view.clues, turn.code, strict=True)
    ]
    return [[number, *row] for number, row in enumerate(cells)]


def predictions(tmp_path, rows, task, agent="embedding"):
    evaluate(write_rows(tmp_path / "rows.tsv", rows), agent, task=task, predictions=tmp_path / "out.tsv")
    return sorted((tmp_path / "out.tsv").read_text("utf-8").splitlines())


class Table(Agent):
    """Alone, its first two clues both go to slot 0. Jointly they cannot."""

    def score(self, view):
        return [[9, 8, 0, 0], [9, 0, 0, 0], [0, 0, 0, 1]]


def test_alone_jointly_and_by_code(tmp_path):
    result = evaluate(write_rows(tmp_path / "dev.tsv", CHINESE_ROWS), Table()).insider
    assert (result.n, result.accuracy, result.joint_accuracy, result.code_accuracy) == (6, 2 / 6, 3 / 6, 1 / 2)
    assert result.scored_alone and result.clustered_by == ("game", "keyword")


@pytest.mark.filterwarnings("ignore:.*scored alone")
def test_a_row_whose_context_does_not_split_is_scored_alone(tmp_path):
    rows = [*CHINESE_ROWS, ["6", "医生,大海,钢琴,面包", "1,5,轮船,x", "轮船", "1"]]
    result = evaluate(write_rows(tmp_path / "dev.tsv", rows)).insider
    assert (result.n, result.accuracy, result.joint_accuracy, result.codes) == (7, 1, 1, 2)


def test_a_folder_and_the_records_that_it_came_from_score_alike(tmp_path, run):
    for task in ("insider", "outsider"):
        write_rows(tmp_path / task / "dev.tsv", rows_of(run, task))
    sheets, records = evaluate(tmp_path), evaluate(run)
    for one, other in ((sheets.insider, records.insider), (sheets.outsider, records.outsider)):
        assert (one.n, one.accuracy, one.joint_accuracy) == (other.n, other.accuracy, other.joint_accuracy)
        assert one.interval[0] < one.accuracy < one.interval[1] and not one.published
    assert records.insider.accuracy > 0.75 and records.outsider.accuracy > 0.55
    assert records.insider.recorded.by == "embedding,vectors=stranger" and records.insider.recorded.code_accuracy > 0.95
    chance = evaluate(tmp_path, "random", task="INSIDER")
    assert chance.insider.accuracy == pytest.approx(0.25, abs=0.04) and not chance.insider.scored_alone
    assert chance.outsider is None


def test_outsider_rows_are_grouped_into_their_games(tmp_path, run):
    path = write_rows(tmp_path / "rows.tsv", rows_of(run, "outsider"))
    [dataset] = read_datasets(path, "dev", None, None, "utf-8", InvalidRows())
    assert dataset.task == "outsider"
    assert len({example.game for example in dataset.examples}) == 2 * 2 * 40


@pytest.mark.parametrize("separator", ["|", "/", ";", "、"])
def test_the_separator_in_a_history_does_not_matter(tmp_path, run, separator):
    results = [
        evaluate(write_rows(tmp_path / "outsider.tsv", rows_of(run, "outsider", each))) for each in (" ", separator)
    ]
    assert results[0] == results[1]


@pytest.mark.parametrize("agent", ["embedding", "random"])
@pytest.mark.parametrize("task", ["insider", "outsider"])
def test_shuffling_rows_or_blanking_labels_changes_no_prediction(tmp_path, run, task, agent):
    rows = rows_of(run, task)[:300]
    expected = predictions(tmp_path, rows, task, agent)
    random.Random(0).shuffle(rows)
    for placeholder in ([], [""], [-1], [0]):
        assert predictions(tmp_path, [row[:4] + placeholder for row in rows], task, agent) == expected
        assert getattr(evaluate(tmp_path / "rows.tsv", "random", task=task), task).accuracy is None


def test_the_papers_figures_stand_beside_data_of_its_size(tmp_path, dwenv_cli):
    write_rows(tmp_path / "insider" / "test.tsv", CHINESE_ROWS * (28_776 // 6))
    status, out, _ = dwenv_cli("evaluate", ".", "--split", "test")
    assert status == 0 and "people (in the paper)" in out and "88.9" in out


def test_the_json_and_the_predictions(tmp_path, dwenv_cli):
    write_rows(tmp_path / "dev.tsv", [*CHINESE_ROWS, ["bad"], ["=2", "a,b,c,d", "=1+1,\x1b[0m,z", "=1+1", "0"]])
    status, out, err = dwenv_cli("evaluate", "dev.tsv", "--json", "--skip-invalid", "--predictions", "out.csv")
    assert status == 0 and "Skipped 1 invalid" in err
    assert json.loads(out)["insider"].keys() >= {"n", "accuracy", "joint_accuracy", "code_accuracy", "interval"}
    table = list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert table[1] == ["insider", "0", "波浪", "1", "1"] and table[-1][1:3] == ["'=2", "'=1+1"]


def test_a_wrong_encoding_says_which_flag_to_pass(tmp_path, dwenv_cli):
    write_rows(tmp_path / "dev.tsv", CHINESE_ROWS, "gb18030")
    status, _, err = dwenv_cli("evaluate", "dev.tsv")
    assert status == 2 and "dev.tsv, line 1" in err and "--encoding" in err
    assert (
        json.loads(dwenv_cli("evaluate", "dev.tsv", "--encoding", "gb18030", "--json")[1])["insider"]["accuracy"] == 1
    )


def test_predictions_never_replace_the_data(tmp_path):
    path = write_rows(tmp_path / "dev.tsv", CHINESE_ROWS)
    with pytest.raises(dwenv.DwenvError, match="choose another name"):
        evaluate(path, predictions=path)
    assert evaluate(path).insider.n == 6


def test_an_agents_failures_count_as_wrong_and_are_reported(tmp_path):
    class Flaky(Agent):
        def decode(self, view, rng):
            return (1, 0, 3) if "波浪" in view.clues else {}["oops"]

    result = evaluate(write_rows(tmp_path / "dev.tsv", CHINESE_ROWS), Flaky()).insider
    assert (result.accuracy, result.forfeits) == (0.5, 1) and "oops" in result.first_forfeit
    with pytest.raises(dwenv.DwenvError, match=r"failed on all.*oops"):
        evaluate(write_rows(tmp_path / "dev.tsv", CHINESE_ROWS[3:]), Flaky())


def test_intervals_cover_the_truth_when_games_and_keywords_differ_in_difficulty():
    rng = np.random.default_rng(0)
    games, covered, naive = np.repeat(np.arange(60), 12), 0, 0
    for _ in range(400):
        keywords = rng.integers(40, size=(60, 4)).repeat(3, axis=1).ravel()
        correct = rng.random(720) < 0.6 + rng.uniform(-0.15, 0.15, 60)[games] + rng.uniform(-0.25, 0.25, 40)[keywords]
        low, high = clustered_interval(correct, games.tolist(), keywords.tolist())
        covered += low <= 0.6 <= high
        naive += abs(correct.mean() - 0.6) < 1.96 * (0.24 / 720) ** 0.5
    assert 0.92 <= covered / 400 <= 0.98 and naive / 400 < 0.8


def test_full_width_commas_part_a_turn_and_other_separators_are_warned_of(tmp_path):
    def scored(separator):
        rows = [[*row[:2], row[2].replace(",", separator), *row[3:]] for row in CHINESE_ROWS]
        return evaluate(write_rows(tmp_path / "insider.tsv", rows)).insider

    assert scored("，") == scored(",") and scored(",").codes == 2
    with pytest.warns(match="line 1: column 3 .* 6 such rows are scored alone"):
        scored(";")


def test_predictions_keep_a_row_for_each_one_skipped(tmp_path):
    rows = [*CHINESE_ROWS[:2], ["short", "a,b"], *CHINESE_ROWS[2:], ["odd", "a,b,c,d", "x,y,z", "x", "9"]]
    evaluate(write_rows(tmp_path / "insider.tsv", rows), skip_invalid=True, predictions=tmp_path / "out.tsv")
    written = [line.split("\t") for line in (tmp_path / "out.tsv").read_text("utf-8").splitlines()[1:]]
    assert [row[1] for row in written] == [row[0] for row in rows] and written[2][3:] == ["-1", "-1"]


def test_the_sample_is_scored_on_the_split_that_no_bundled_agent_learned_from(dwenv_cli):
    _, out, err = dwenv_cli("evaluate", "sample/en")
    assert "insider: 4,800 clues, 1,600 codes in the test split" in out and "outsider: 3,600" in out and not err
    _, out, err = dwenv_cli("evaluate", "sample/en", "--split=dev", "--task=insider", "--json")
    assert json.loads(out)["split"] == "dev" and "learned from" in err
    write_rows(Path("sample/insider/dev.tsv"), CHINESE_ROWS)
    assert evaluate("sample").split == "dev"
