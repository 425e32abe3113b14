import pickle
from itertools import islice

import pytest
import torch
from tiny_models import save_chat_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from dwenv import DecoderView, DwenvError
from dwenv.agents import make_agent
from dwenv.agents.interface.asking import Failure, ask
from dwenv.agents.llm import messages_for
from dwenv.errors import AgentUnavailableError
from dwenv.evaluation import tournament
from dwenv.replays import read_games
from dwenv.seeds import hashed_rng

VIEWS = [view for game in islice(read_games("sample/en"), 3) for view, _ in game.views("encoder")]
WORDS = ["Answer:", ",", *(keyword for view in VIEWS for keyword in view.keywords)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("model"), WORDS)


def replies(agent, views=VIEWS, seed=0):
    moves = ask(agent, "encoder", views, [hashed_rng(seed, VIEWS.index(view)) for view in views])
    return [move.conversation.messages[-1].text for move in moves]


def playing(folder, options=""):
    return make_agent(f"llm,model={folder},attempts=1,max_tokens=8{options}", "en")


def test_a_reply_depends_on_its_seed_and_not_on_its_batch(folder):
    agent = playing(folder)
    together = replies(agent)
    assert together == [replies(agent, [view])[0] for view in VIEWS] == replies(playing(folder, ",concurrency=5"))
    assert together == replies(pickle.loads(pickle.dumps(agent)))
    assert together != replies(agent, seed=1)


@pytest.mark.parametrize("config", [{}, {"family": "mistral", "sliding_window": 20}, {"family": "gpt2"}])
def test_greedy_replies_are_those_of_transformers_on_each_prompt_alone(tmp_path, config):
    folder = save_chat_model(tmp_path, WORDS, **config)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    expected = []
    for view in VIEWS:
        prompt = tokenizer.apply_chat_template(messages_for(view), add_generation_prompt=True, return_tensors="pt")
        written = model.generate(**prompt, max_new_tokens=8)[0, prompt.input_ids.shape[1] :]
        expected.append(tokenizer.decode(written, skip_special_tokens=True))
    assert replies(playing(folder, ",temperature=0")) == expected and len(set(expected)) > 3


def test_samples_follow_the_model_at_the_temperature(folder):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(messages_for(VIEWS[0]), add_generation_prompt=True, return_tensors="pt")
    chance, likeliest = (model(**prompt).logits[0, -1] / 0.5).softmax(0).max(0)
    agent = make_agent(f"llm,model={folder},attempts=1,max_tokens=1,temperature=0.5,concurrency=200", "en")
    moves = ask(agent, "encoder", [VIEWS[0]] * 1000, hashed_rng(0).spawn(1000))
    drawn = [move.conversation.messages[-1].text == tokenizer.decode(likeliest) for move in moves]
    assert sum(drawn) / 1000 == pytest.approx(chance.item(), abs=0.05)


def test_nonsense_is_asked_for_again_and_then_forfeits_with_its_transcript(folder):
    view = DecoderView(lang="en", keywords=("cat", "river", "piano", "doctor"), clues=("bank", "purr", "nurse"))
    [move] = ask(make_agent(f"llm,model={folder},max_tokens=4", "en"), "decoder", [view], [hashed_rng(0)])
    said = move.conversation
    assert isinstance(move, Failure) and move.rule != "error"
    assert [each.speaker for each in said.messages] == ["system", *["user", "assistant"] * 3]
    assert [each.text for each in said.messages[:2]] == [each["content"] for each in messages_for(view)]
    assert 3 <= said.completion_tokens <= 12 < said.prompt_tokens


def test_a_prompt_that_does_not_fit_stops_play_and_costs_no_move(tmp_path):
    agent = playing(save_chat_model(tmp_path, WORDS, max_position_embeddings=24))
    with pytest.raises(AgentUnavailableError, match="too few for a prompt"):
        replies(agent)


def test_a_folder_that_is_trained_further_has_another_checksum(tmp_path):
    before = playing(save_chat_model(tmp_path, WORDS)).provenance("en")
    model = AutoModelForCausalLM.from_pretrained(tmp_path)
    with torch.no_grad():
        model.lm_head.weight += 1
    model.save_pretrained(tmp_path)
    assert playing(tmp_path).provenance("en").checksums["weights"] != before.checksums["weights"]


@pytest.mark.parametrize("option", ["cache=replies", "reasoning_effort=low", "key_variable=KEY"])
def test_a_servers_option_shows_that_the_url_was_forgotten(folder, option):
    with pytest.raises(DwenvError, match="give its url"):
        make_agent(f"llm,model={folder},{option}")


def test_a_folder_with_no_model_is_refused_before_play(tmp_path):
    with pytest.raises(DwenvError, match="causal language model"):
        playing(tmp_path)


def test_a_real_model_plays_whole_games(tmp_path):
    spec = "llm,model=HuggingFaceTB/SmolLM2-135M-Instruct,prompts=full,max_tokens=32,attempts=1,temperature=0"
    tournament([spec, "embedding"], self_play=False, deals=1, lang="en", rules="meta", out=tmp_path)
    records = list(read_games(tmp_path))
    transcripts = [each for record in records for each in record.transcripts]
    faults = [each for record in records for each in record.faults]
    assert len(records) == 2 and all(record.outcome for record in records)
    assert {"encoder", "interceptor"} <= {each.role for each in transcripts}
    assert all(each.prompt_tokens > 100 and 0 < each.completion_tokens <= 32 for each in transcripts)
    assert len(faults) < len(transcripts) and all(fault.rule != "error" for fault in faults)


def test_a_missing_folder_is_called_one(tmp_path):
    with pytest.raises(DwenvError, match="there is no such folder"):
        make_agent(f"llm,model={tmp_path / 'grpo'}", "en")
