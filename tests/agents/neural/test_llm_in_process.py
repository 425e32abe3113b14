import pickle
from importlib.resources import files
from itertools import islice

import pytest
import torch
from chat_server import ChatServer, Response
from tiny_models import save_chat_model, save_encoder
from transformers import AutoModelForCausalLM, AutoTokenizer

from dwenv import DecoderView, DwenvError
from dwenv.agents import make_agent
from dwenv.agents.interface.asking import Failure, ask
from dwenv.agents.llm import Reward, attach_prompts, messages_for
from dwenv.agents.llm.chat_template import ChatTemplate
from dwenv.agents.llm.replies import decode_reply, split_reasoning
from dwenv.agents.pretrained.hub import token_limit
from dwenv.errors import AgentUnavailableError
from dwenv.evaluation import tournament
from dwenv.replays import read_games
from dwenv.rules.moves import check_move
from dwenv.seeds import hashed_rng

VIEWS = [view for game in islice(read_games("sample/en"), 3) for view, _ in game.views("encoder")]
WORDS = ["Answer:", ",", *(keyword for view in VIEWS for keyword in view.keywords)]
FAMILIES = [
    {"family": "llama"},
    {"family": "mistral", "sliding_window": 20},
    {"family": "gpt2"},
    {"family": "gpt_neo", "window_size": 12, "attention_types": [[["global", "local"], 1]]},
    {"family": "gpt_neox"},
    {"family": "gemma3", "head_dim": 16, "sliding_window": 20, "query_pre_attn_scalar": 1},
    {"family": "bloom"},
    {"family": "mamba"},
]
DECODING = DecoderView(lang="en", keywords=("cat", "river", "piano", "doctor"), clues=("bank", "purr", "nurse"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_chat_model(tmp_path_factory.mktemp("model"), WORDS)


def replies(agent, views=VIEWS, seed=0):
    moves = ask(agent, "encoder", views, [hashed_rng(seed, VIEWS.index(view)) for view in views])
    return [move.conversation.messages[-1].text for move in moves]


def playing(folder, options=""):
    return make_agent(f"llm,model={folder},attempts=1,max_tokens=8,prompts=short,force=false{options}", "en")


def test_a_reply_depends_on_its_seed_and_not_on_its_batch(folder):
    agent = playing(folder)
    together = replies(agent)
    assert together == [replies(agent, [view])[0] for view in VIEWS] == replies(playing(folder, ",concurrency=5"))
    assert together == replies(pickle.loads(pickle.dumps(agent)))
    assert together != replies(agent, seed=1)


@pytest.mark.parametrize("config", FAMILIES, ids=lambda config: config["family"])
def test_greedy_replies_are_those_of_transformers_on_each_prompt_alone(tmp_path, config):
    folder = save_chat_model(tmp_path, WORDS, **config)
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    expected = []
    for view in VIEWS:
        prompt = tokenizer.apply_chat_template(messages_for(view), add_generation_prompt=True, return_tensors="pt")
        written = model.generate(**prompt, max_new_tokens=8)[0, prompt.input_ids.shape[1] :]
        expected.append(tokenizer.decode(written, skip_special_tokens=True))
    assert replies(playing(folder, ",temperature=0")) == expected and len(set(expected)) > 1
    assert token_limit(model, tokenizer) > 1000


def test_samples_follow_the_model_at_the_temperature(folder):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(messages_for(VIEWS[0]), add_generation_prompt=True, return_tensors="pt")
    chance, likeliest = (model(**prompt).logits[0, -1] / 0.5).softmax(0).max(0)
    agent = make_agent(
        f"llm,model={folder},attempts=1,max_tokens=1,prompts=short,force=false,temperature=0.5,concurrency=200", "en"
    )
    moves = ask(agent, "encoder", [VIEWS[0]] * 1000, hashed_rng(0).spawn(1000))
    drawn = [move.conversation.messages[-1].text == tokenizer.decode(likeliest) for move in moves]
    assert sum(drawn) / 1000 == pytest.approx(chance.item(), abs=0.05)


def test_nonsense_is_asked_for_again_and_then_forfeits_with_its_transcript(folder):
    view = DECODING
    [move] = ask(make_agent(f"llm,model={folder},max_tokens=4,force=false", "en"), "decoder", [view], [hashed_rng(0)])
    said = move.conversation
    assert isinstance(move, Failure) and move.rule != "error"
    assert [each.speaker for each in said.messages] == ["system", *["user", "assistant"] * 3]
    assert [each.text for each in said.messages[:2]] == [each["content"] for each in messages_for(view, "full")]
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


@pytest.mark.parametrize(
    "option", ["cache=replies", "reasoning_effort=low", "key_variable=KEY", "budget=9", 'extra_body={"top_p": 1}']
)
def test_a_servers_option_shows_that_the_url_was_forgotten(folder, option):
    with pytest.raises(DwenvError, match="give its url"):
        make_agent(f"llm,model={folder},{option}")


def test_a_folder_with_no_model_is_refused_before_play(tmp_path):
    with pytest.raises(DwenvError, match="causal language model"):
        playing(tmp_path)


def test_a_real_model_plays_whole_games(tmp_path):
    spec = "llm,model=HuggingFaceTB/SmolLM2-135M-Instruct,max_tokens=24,attempts=1"
    tournament([spec, "embedding"], self_play=False, deals=1, lang="en", rules="meta,rounds=2", out=tmp_path)
    records = list(read_games(tmp_path))
    transcripts = [each for record in records for each in record.transcripts]
    faults = [each for record in records for each in record.faults]
    assert len(records) == 2 and all(record.outcome for record in records)
    assert {"encoder", "interceptor"} <= {each.role for each in transcripts}
    assert all(each.prompt_tokens > 100 and each.completion_tokens > 0 for each in transcripts)
    assert any(each.forced for each in transcripts) and not faults


def test_a_missing_folder_is_called_one(tmp_path):
    with pytest.raises(DwenvError, match="there is no such folder"):
        make_agent(f"llm,model={tmp_path / 'grpo'}", "en")


def test_a_masked_model_is_refused(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(save_encoder(tmp_path), eos_token="[SEP]")
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(DwenvError, match="it is a bert model"):
        playing(tmp_path)


def test_a_model_with_no_answer_is_made_to_give_a_legal_one(tmp_path):
    agent = make_agent(f"llm,model={save_chat_model(tmp_path, [*WORDS, *'0123'])},max_tokens=2", "en")
    for role, views in (("encoder", VIEWS), ("decoder", [DECODING] * 12)):
        moves = ask(agent, role, views, [hashed_rng(at) for at in range(len(views))])
        assert [check_move(view, move) for view, move in zip(views, moves, strict=True)] == moves
        assert all(move.conversation.forced for move in moves) and len(set(moves)) > 3
        assert moves[:3] == [ask(agent, role, [views[at]], [hashed_rng(at)])[0] for at in range(3)]


def test_a_forced_code_is_the_models_choice(tmp_path):
    model = AutoModelForCausalLM.from_pretrained(save_chat_model(tmp_path, [*"0123", ","]))
    with torch.no_grad():
        # The last hidden state is then the same everywhere, so these are the digits' scores at every step.
        model.model.embed_tokens.weight[:] = 1
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight[:] = layer.mlp.down_proj.weight[:] = 0
        model.lm_head.weight[:] = 0
        model.lm_head.weight[4:8] = torch.tensor([2.0, 4, 1, 3])[:, None]
    model.save_pretrained(tmp_path)
    assert make_agent(f"llm,model={tmp_path},max_tokens=2,temperature=0", "en").decode(DECODING, hashed_rng(0)) == (
        1,
        3,
        0,
    )


def asked(spec):
    move = make_agent(f"{spec},max_tokens=1", "en").decode(DECODING, hashed_rng(0))
    return [{"role": each.speaker, "content": each.text} for each in move.conversation.messages[:2]]


def test_a_model_gets_the_rules_unless_it_was_trained_on_other_prompts(tmp_path):
    folder = save_chat_model(tmp_path / "model", [*"0123"])
    assert asked(f"llm,model={folder}") == messages_for(DECODING, "full")
    (tmp_path / "model/training_args.bin").touch()
    with pytest.warns(UserWarning, match="without attach_prompts"):
        assert asked(f"llm,model={folder}") == messages_for(DECODING, "short")

    (tmp_path / "mine/en").mkdir(parents=True)
    (tmp_path / "mine/en/decoder.txt").write_text("Read {{ clues }}")
    model = AutoModelForCausalLM.from_pretrained(folder)
    attach_prompts(model, tmp_path / "mine")
    model.save_pretrained(folder)
    assert asked(f"llm,model={folder}") == messages_for(DECODING, tmp_path / "mine")
    assert asked(f"llm,model={folder},prompts=full") == messages_for(DECODING, "full")
    with ChatServer() as server:
        server.respond = lambda _: Response(200, {"choices": [{"message": {"content": "103"}}]})
        assert asked(f"llm,model={folder},url={server.url}") == messages_for(DECODING, tmp_path / "mine")


def template_of(family):
    """The family's real chat template, which TRL ships."""
    return (files("trl") / "chat_templates" / f"{family}.jinja").read_text("utf-8")


def prompt_text(template, **options):
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.chat_template = template
    chat, messages = ChatTemplate(tokenizer, options), messages_for(DECODING)
    return tokenizer.decode(chat.prompt(messages)), tokenizer.decode(chat.continued(messages, "Hm", "Answer:")), chat


@pytest.mark.parametrize("family", ["gemma", "gemma4", "gptoss", "llama3_2", "qwen3", "deepseek_r1_distill"])
def test_a_familys_template_gets_the_rules_and_lets_an_answer_be_forced(family):
    prompt, continued, chat = prompt_text(template_of(family))
    assert all(each["content"] in prompt and each["content"] in continued for each in messages_for(DECODING))
    assert split_reasoning(continued.partition("purr, nurse")[2])[1].endswith("Answer:")
    assert chat.may_reason == (family not in ("gemma", "llama3_2"))


@pytest.mark.parametrize(("family", "date"), [("gptoss", "date: 2025-01-15"), ("llama3_2", "Date: 15 Jan 2025")])
def test_a_templates_date_is_fixed(family, date):
    assert date in prompt_text(template_of(family))[0]


def test_thinking_can_be_turned_off():
    prompt, _, chat = prompt_text(template_of("qwen3"), enable_thinking=False)
    assert prompt.endswith("<think>\n\n</think>\n\n") and not chat.may_reason


def test_a_model_with_no_chat_template_gets_its_first_token(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(save_chat_model(tmp_path, WORDS, template=None))
    tokens = ChatTemplate(tokenizer, {}).prompt(messages_for(DECODING))
    assert tokens[0] == tokenizer.bos_token_id not in tokens[1:]


@pytest.mark.parametrize(("start", "end", "parses"), [("[THINK]", "[/THINK]", False), ("<hm>", "<so>", True)])
def test_reasoning_is_separated_before_special_tokens_are_dropped(tmp_path, start, end, parses):
    tokenizer = AutoTokenizer.from_pretrained(save_chat_model(tmp_path, ["Answer:", *"0123"], special=[start, end]))
    if parses:
        fields = {"thinking": {"open": start, "close": end}, "content": {"close": "<end>"}}
        tokenizer.response_template = {"start_anchor": "<assistant>", "fields": fields}

    def tokens(text):
        return tokenizer.convert_tokens_to_ids(text.split())

    whole, unfinished = tokens(f"{start} Answer: 0 1 2 {end} 1 0 3 <end>"), tokens("Answer: 0 1 2")
    assert decode_reply(tokenizer, whole) == ("Answer: 0 1 2", "1 0 3")
    assert decode_reply(tokenizer, unfinished, f"Play. <assistant> {start}\n") == ("Answer: 0 1 2", "")
    reward = Reward("en", decoder="random", interceptor="random", max_tokens=len(whole), tokenizer=tokenizer)
    replies = [whole, tokens(f"{start} Answer: 0 1 2 2 {end} 1 0 3")]
    texts = tokenizer.batch_decode(replies, skip_special_tokens=True)
    assert reward(texts, [(DECODING, (1, 0, 3))] * 2, completion_ids=replies) == [1, reward.illegal]
