import json

import pytest
import torch
from transformers import BertTokenizer

from dwenv import DwenvError, EncoderView, load_deck
from dwenv.agents import make_agent
from dwenv.agents.neural.generator_model import ClueModel
from dwenv.cli import main
from dwenv.evaluation import tournament
from dwenv.replays import read_games
from dwenv.replays.invalid import InvalidRows
from dwenv.seeds import hashed_rng
from dwenv.training import Schedule, train_generator
from dwenv.training.finetuning.schedule import SILENT
from dwenv.training.generator.examples import Example, read_examples
from dwenv.training.generator.quality import Quality, measure_quality
from dwenv.training.generator.start import starting_model

# Model-written. No clue shares a character with a keyword.
CLUES = {
    "医生": ("护士", "病人"),
    "钢琴": ("音乐", "演奏"),
    "河流": ("湖泊", "小溪"),
    "老虎": ("狮子", "猛兽"),
    "面包": ("蛋糕", "早餐"),
    "火车": ("铁路", "站台"),
    "月亮": ("星星", "夜晚"),
    "足球": ("比赛", "射门"),
}
KEYWORDS = tuple(CLUES)
VIEW = EncoderView(keywords=KEYWORDS[:4], code=(2, 0, 3))
PROPHETNET = {"model_type": "prophetnet", "ngram": 2, "hidden_size": 32, "encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
PROPHETNET |= {"num_encoder_layers": 1, "num_decoder_layers": 2, "init_std": 0.1}
PROPHETNET |= {"num_encoder_attention_heads": 2, "num_decoder_attention_heads": 2}
PROPHETNET |= {"dropout": 0.0, "attention_dropout": 0.0, "activation_dropout": 0.0}
SCHEDULE = Schedule(steps=200, batch_size=16, learning_rate=5e-3, checks=1, dev_rows=48)


def write_sheet(path, seed):
    rng, rows = hashed_rng(seed), []
    for _ in range(60):
        keywords = rng.permutation(KEYWORDS)[:4].tolist()
        code = rng.permutation(4)[:3].tolist()
        clues = [str(rng.choice(CLUES[keywords[slot]])) for slot in code]
        rows += [f"{','.join(keywords)}\t{','.join(clues)}\t{c}\t{slot}" for c, slot in zip(clues, code, strict=True)]
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{at}\t{row}\n" for at, row in enumerate(rows)), "utf-8")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generator")
    for split in ("train", "dev"):
        write_sheet(folder / f"insider/{split}.tsv", split)
    characters = sorted(set("".join(keyword + "".join(clues) for keyword, clues in CLUES.items())))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}).save_pretrained(folder / "tokenizer")
    (folder / "config.json").write_text(json.dumps(PROPHETNET))
    return folder


def new_model(data):
    return {"model": str(data / "config.json"), "tokenizer": str(data / "tokenizer")}


@pytest.fixture(scope="module")
def trained(data):
    return train_generator(data, data / "run", schedule=SCHEDULE, **new_model(data))


def test_a_new_prophetnet_learns_to_give_clues(trained):
    assert trained.before.read < 0.3 and trained.after.read > 0.7
    assert trained.unseen == 0 and trained.recorded.novel == 0


def test_the_command_finds_the_finished_run(data, trained, capsys):
    options = new_model(data) | {name: getattr(SCHEDULE, name) for name in ("steps", "batch_size", "learning_rate")}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with pytest.raises(SystemExit) as exit:
        main(["train", "generator", str(data), f"--out={data / 'run'}", "--checks=1", "--dev-rows=48", *flags])
    shown = capsys.readouterr()
    assert not exit.value.code and "step" not in shown.err
    assert f"{100 * trained.after.read:.1f}" in shown.out and trained.agent in shown.out


def test_the_loss_trains_the_future_stream(data):
    writer, streams = starting_model(**new_model(data), lang="zh"), []
    writer.model.lm_head.register_forward_hook(lambda module, inputs, logits: streams.append(logits))
    [gradient] = torch.autograd.grad(writer.loss([(VIEW, 0)], ["护士"]), streams)
    # In both streams, the only logit that is pushed up is that of the clue's token.
    assert gradient[0].argmin(dim=-1).tolist() == [writer.tokenizer("护士")["input_ids"]] * 2


def test_the_agent_gives_what_it_learned_and_goes_by_its_rng_alone(trained):
    agent, state = make_agent(trained.agent), torch.get_rng_state()
    moves = [agent.encode(VIEW, hashed_rng(seed)) for seed in range(6)]
    assert all(clue in CLUES[KEYWORDS[slot]] for move in moves for slot, clue in zip(VIEW.code, move, strict=True))
    assert torch.equal(state, torch.get_rng_state())
    assert agent.encode_batch([VIEW] * 6, [hashed_rng(seed) for seed in reversed(range(6))]) == moves[::-1]


def test_illegal_and_used_samples_are_dropped_and_with_none_left_the_turn_is_lost(trained, monkeypatch):
    agent = make_agent(trained.agent)
    view = EncoderView(keywords=KEYWORDS[:4], code=(2, 0, 3), history=(("护士",), (), (), ()))
    samples = {2: ["河水", "小溪", ""], 0: ["护士", "医院", "病人"], 3: ["狮子", "狮子", "虎"]}
    monkeypatch.setattr(ClueModel, "sample", lambda self, slots, *_: [samples[slot] for _, slot in slots])
    assert agent.encode(view, hashed_rng(0)) == ("小溪", "病人", "狮子")
    samples[3] = ["虎"] * 3
    assert agent.encode(view, hashed_rng(0)) == ("", "", "")


def test_the_wrong_folder_language_or_format_is_refused(data, trained, tmp_path):
    with pytest.raises(DwenvError, match="trained for --lang zh"):
        make_agent(trained.agent, "en")
    with pytest.raises(DwenvError, match="holds no model"):
        make_agent(f"generator,path={tmp_path}")
    writer = ClueModel.load(data / "run/model")
    writer.model.config.dwenv_generator = {"version": 3}
    for part in (writer.model, writer.tokenizer):
        part.save_pretrained(tmp_path)
    with pytest.raises(DwenvError, match="format 3"):
        make_agent(f"generator,path={tmp_path}")


@pytest.mark.parametrize("config", ["{", "[]", "{}", '{"model_type": "bert"}', '{"model_type": "none such"}'])
def test_a_bad_config_is_refused(data, tmp_path, config):
    (tmp_path / "bad.json").write_text(config)
    with pytest.raises(DwenvError, match=r"bad\.json: "):
        starting_model(str(tmp_path / "bad.json"), str(data / "tokenizer"), "zh")


def test_a_tokenizer_for_another_language_is_refused(data, tmp_path):
    (tmp_path / "pairs.tsv").write_text("".join(f"{word}\tclue\n" for word in load_deck(lang="en")[:20]))
    with pytest.raises(DwenvError, match="cannot write 16 of the 16 clues"):
        train_generator(tmp_path / "pairs.tsv", tmp_path / "run", **new_model(data))
    assert not (tmp_path / "run/model").exists()


def test_games_give_true_histories_and_pairs_dealt_ones(tmp_path):
    tournament("embedding", deals=4, lang="en", out=tmp_path / "games")
    turns = [turn for record in read_games(tmp_path / "games") for turn in record.turns]
    pairs = [f"{keyword}\t{clue}\n" for keyword, clues in CLUES.items() for clue in clues]
    (tmp_path / "pairs.tsv").write_text("".join(pairs), "utf-8")
    for name, count in (("games", 3 * len(turns)), ("pairs.tsv", len(pairs))):
        train, dev, _ = read_examples(tmp_path / name, "dev", "utf-8", InvalidRows(), SILENT)
        assert len(train) + len(dev) == count
        assert not {each.keyword for each in train} & {each.keyword for each in dev}
        assert any(each.view.history[each.slot] for each in train)
    assert all(clue in CLUES[view.keywords[slot]] and clue not in view.given for view, slot, clue in train)


def test_a_copied_or_illegal_clue_earns_nothing():
    view = EncoderView(keywords=KEYWORDS[:4], code=(0, 1, 2), history=(("护士",), (), (), ()))
    quality = measure_quality([Example(view, 0, "")] * 4, ["医院", "护士", "病人", "音乐"], trained_on={"病人"})
    assert quality == Quality(n=4, legal=0.75, usable=0.5, read=0.25, novel=0.25)
