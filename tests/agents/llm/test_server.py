import json
import pickle
import threading

import pytest
from chat_server import ChatServer, Response, completion, legal_reply, refusal

from dwenv import DecoderView, DwenvError, EncoderView
from dwenv.agents import Agent, make_agent
from dwenv.agents.interface.asking import Failure, ask
from dwenv.agents.llm import LlmAgent
from dwenv.agents.llm.server import Server
from dwenv.errors import AgentUnavailableError
from dwenv.evaluation import tournament
from dwenv.replays import read_games
from dwenv.rules.sets import CODES
from dwenv.seeds import hashed_rng

KEY = "test-key-0123456789"
KEYWORDS = ("cat", "river", "piano", "doctor")
ENCODING = EncoderView(lang="en", keywords=KEYWORDS, code=(1, 0, 3))
DECODING = DecoderView(lang="en", keywords=KEYWORDS, clues=("bank", "purr", "nurse"))


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def move(spec, view=DECODING, seed=0):
    [made] = ask(make_agent(spec, view.lang), view.role, [view], [hashed_rng(seed)])
    return made, made.conversation


def games(folder):
    return sorted(read_games(folder), key=lambda record: record.match.game)


def test_an_illegal_move_is_asked_again_with_the_reason(server):
    server.script = [completion('["rivers", "b", "c"]', reasoning_content="hmm"), '```json\n["a", "b", "c"]\n```']
    made, talk = move(server.spec, ENCODING)
    assert made == ("a", "b", "c")
    assert [each.speaker for each in talk.messages] == ["system", "user", "assistant", "user", "assistant"]
    assert (talk.prompt_tokens, talk.completion_tokens) == (20, 6)
    *_, answered, again = server.requests[1]["messages"]
    assert "the keyword 'river'" in again["content"]
    assert "hmm" in talk.messages[2].text and "hmm" not in answered["content"]


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (completion(None), "empty_reply"),
        (Response(200, {"choices": [{"finish_reason": "content_filter", "index": 0}]}), "filtered"),
        (Response(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "filtered"),
        (refusal(400, "Content Exists Risk", "invalid_request_error"), "filtered"),
        (completion("Answer: [1, 0, 3]", "length"), "cut_off"),
        (completion("\ud800"), "no_answer"),
        (refusal(400, code="content_filter"), "filtered"),
        (Response(403, {"error": {"code": 403, "metadata": {"reasons": ["x"], "flagged_input": "y"}}}), "filtered"),
        (Response(200, {"error": {"code": 403, "message": "Your input was flagged for violence"}}), "filtered"),
        (refusal(500, "Failed to parse input at pos 0: <|channel|>"), "no_answer"),
        (refusal(500, "The model produced output that does not match the expected peg-native format"), "no_answer"),
    ],
)
def test_the_move_is_forfeited_after_the_last_attempt(server, reply, rule):
    server.respond = lambda _: reply
    made, _ = move(f"{server.spec},attempts=2")
    assert isinstance(made, Failure) and made.rule == rule
    assert len(server.requests) == 2


def test_a_passing_rate_limit_or_error_costs_no_attempt(server):
    server.script = [refusal(429), refusal(503), completion([{"type": "text", "text": "1-0-3"}])]
    assert move(f"{server.spec},attempts=1")[0] == (1, 0, 3)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (refusal(401, f"bad key {KEY}"), r"refuses the key in OPENAI_API_KEY \(HTTP 401\): bad key \[key\]$"),
        (refusal(403, "Your account was suspended"), "refuses the key"),
        (refusal(429), "keeps limiting the rate"),
        (refusal(500), "is failing"),
        (refusal(404), "no such model"),
        (refusal(400, "over the context length"), "over the context length"),
        (Response(200, b"<html>\nWelcome"), "other than a chat completion: <html> Welcome"),
        (completion("1-0-3", "abort")._replace(headers=(("retry-after", "0"),)), "breaking off"),
        (refusal(400, 'Unknown name "seed": Cannot find field.'), "add seeded=false"),
    ],
)
def test_a_failing_server_stops_play_at_once(server, reply, message):
    server.respond = lambda _: reply
    agent = make_agent(f"{server.spec},retries=1,concurrency=1,key_variable=OPENAI_API_KEY", "en")
    with pytest.raises(AgentUnavailableError, match=message):
        ask(agent, "decoder", [DECODING] * 8, [hashed_rng(at) for at in range(8)])
    assert len(server.requests) <= 2


def test_a_time_out_stops_play(server):
    released = threading.Event()
    server.respond = lambda _: released.wait(30) and "1-0-3"
    with pytest.raises(AgentUnavailableError, match=r"no reply within 0\.1 seconds"):
        move(f"{server.spec},timeout=0.1,retries=1")
    released.set()


def test_a_server_that_is_down_stops_play_and_no_other_is_tried(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with ChatServer() as gone:
        pass
    with pytest.raises(AgentUnavailableError, match="cannot be reached"):
        move(f"{gone.spec},retries=0")
    with pytest.raises(DwenvError, match="url"):
        make_agent("llm,model=mock,url=")
    assert not server.requests


def test_requests_overlap_up_to_the_limit(server):
    meeting, threads = threading.Barrier(3), threading.Semaphore(3)

    def respond(_):
        if not threads.acquire(blocking=False):
            return "too many at once"
        meeting.wait(30)
        threads.release()
        return "1-0-3"

    server.respond = respond
    agent = make_agent(f"{server.spec},concurrency=3,attempts=1,retries=0", "en")
    assert ask(agent, "decoder", [DECODING] * 9, [hashed_rng(at) for at in range(9)]) == [(1, 0, 3)] * 9


def test_only_the_same_request_and_draw_share_a_reply(server, tmp_path):
    spec = f"{server.spec},seeded=false,cache={tmp_path / 'cache'}"
    server.script = ["0-1-2", "1-2-3", "2-3-0", "3-0-1"]
    assert [move(spec, seed=seed)[0] for seed in (0, 1, 0)] == [(0, 1, 2), (1, 2, 3), (0, 1, 2)]
    assert server.requests[0] == server.requests[1]
    assert move(f"{spec},timeout=9")[0] == (0, 1, 2)
    assert move(f"{spec},temperature=0.5")[0] == (2, 3, 0)
    for path in (tmp_path / "cache").rglob("*.json"):
        path.write_text("{")
    assert move(spec)[0] == (3, 0, 1)


def test_a_cache_that_cannot_be_written_forfeits_nothing(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(AgentUnavailableError, match="cannot keep replies"):
        move(f"{server.spec},cache={tmp_path / 'file'}")


@pytest.mark.parametrize(("lang", "rules"), [("zh", "tabletop"), ("en", "meta")])
def test_a_stopped_run_resumes_and_pays_nothing_twice(server, tmp_path, lang, rules):
    def play(name):
        spec = f"{server.spec},key_variable=OPENAI_API_KEY"
        tournament([spec, "random"], self_play=False, deals=3, lang=lang, rules=rules, out=tmp_path / name)

    paid = []

    def respond(request):
        if len(paid) >= 10:
            return refusal(401)
        paid.append(request)
        return f"My key is {KEY}.\n{legal_reply(request)}"

    server.respond = respond
    with pytest.raises(AgentUnavailableError):
        play("resumed")
    server.respond, server.requests = lambda request: f"My key is {KEY}.\n{legal_reply(request)}", []
    play("resumed")
    assert server.requests and not any(request in paid for request in server.requests)

    play("whole")
    records = games(tmp_path / "resumed")
    assert records == games(tmp_path / "whole")
    assert all(record.transcripts and not record.faults for record in records)
    assert set(server.keys) == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_pickled_agent_plays_and_holds_no_key(server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-0123456789")
    agent = make_agent(f"{server.spec},key_variable=OTHER_KEY", "en")
    assert agent.decode(DECODING, hashed_rng(0)) in CODES
    packed = pickle.dumps(agent)
    assert b"0123456789" not in packed
    assert pickle.loads(packed).decode(DECODING, hashed_rng(1)) in CODES
    assert server.keys == ["Bearer other-0123456789"] * 2


@pytest.mark.parametrize(
    "options",
    [
        "url=http://me:hunter2@{host}/v1",
        "url=http://{host}/v1?key=hunter2",
        f"url=http://{{host}}/{KEY}/v1",
        "url=http://{host}/v1,key_variable=hunter2",
        "url={host}",
        f'url=http://{{host}}/v1,extra_body={{{{"user": "{KEY}"}}}}',
        'url=http://{host}/v1,extra_body={{"stream": true}}',
        "url=http://{host}/v1,extra_body=hunter",
        "url=http://{host}/v1,force=true",
        "url=http://{host}/v1,concurrency=0",
        "url=http://{host}/v1,timeout=nan",
    ],
)
def test_a_bad_spec_is_refused_without_repeating_a_secret(server, options):
    with pytest.raises(DwenvError) as refused:
        make_agent("llm,model=mock," + options.format(host=f"127.0.0.1:{server.server_port}"))
    assert "hunter2" not in str(refused.value) and KEY not in str(refused.value)


@pytest.mark.parametrize(
    "failure",
    [
        completion("1-0", "insufficient_system_resource"),
        Response(200, {"choices": []}),
        Response(200, {"error": {"message": "upstream is down"}}),
    ],
)
def test_a_servers_failure_in_a_200_is_tried_again_and_neither_cached_nor_charged(server, failure):
    failure = failure._replace(headers=(("retry-after", "0"),))
    server.script = [failure, failure, failure, "1-0-3"]
    with pytest.raises(AgentUnavailableError, match="breaking off"):
        move(f"{server.spec},retries=1")
    made, talk = move(f"{server.spec},attempts=1")
    assert (made, talk.prompt_tokens, len(server.requests)) == ((1, 0, 3), 10, 4)


def test_an_empty_account_is_no_rate_limit(server):
    server.respond = lambda _: refusal(429, "You exceeded your current quota", "insufficient_quota")
    with pytest.raises(AgentUnavailableError, match="out of credit"):
        move(server.spec)
    assert len(server.requests) == 1


def test_a_refusals_text_is_kept(server):
    server.respond = lambda _: completion(None, refusal="I can't help with that.")
    made, talk = move(f"{server.spec},attempts=1")
    assert made.rule == "refused" and talk.messages[-1].text == "I can't help with that."


def test_a_reasoning_model_gets_its_own_name_for_the_token_limit(server):
    told = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    server.respond = lambda request: refusal(400, told) if "max_tokens" in request else "1-0-3"
    agent = make_agent(f"{server.spec},max_tokens=9", "en")
    assert [agent.decode(DECODING, hashed_rng(seed)) for seed in (0, 1)] == [(1, 0, 3)] * 2
    assert [request.get("max_completion_tokens") for request in server.requests] == [None, 9, 9]


def test_nothing_of_openais_goes_to_another_server(server, monkeypatch):
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Mine: {KEY}")
    move(server.spec)
    assert server.keys == [None] and KEY not in str(server.headers)
    server.respond = lambda _: refusal(401)
    with pytest.raises(AgentUnavailableError, match=r"wants a key .* key_variable="):
        move(server.spec)


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://example.org/api.openai.com/v1", False),
    ],
)
def test_openais_variables_are_for_its_own_address(monkeypatch, url, is_openai):
    """This sends nothing."""
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.delenv("OPENAI_PROJECT_ID", raising=False)
    expected = {"Authorization": f"Bearer {KEY}", "OpenAI-Organization": "org"} if is_openai else {}
    assert Server(url, None, timeout=1, retries=0, system_role=True).headers() == expected


def test_a_redirect_is_not_followed(server):
    with ChatServer() as other:
        server.respond = lambda _: Response(307, {}, (("location", f"{other.url}/chat/completions"),))
        with pytest.raises(AgentUnavailableError, match=f"redirects.*{other.url}"):
            move(f"{server.spec},key_variable=OPENAI_API_KEY")
    assert not other.requests


class Wrapper(Agent):
    def __init__(self, url):
        self.model = LlmAgent("mock", url)

    def encode_batch(self, views, rngs):
        return self.model.encode_batch(views, rngs)


class Subclass(LlmAgent):
    def __init__(self, url):
        super().__init__("mock", url)


@pytest.mark.parametrize("make", [lambda url: LlmAgent("mock", url), Wrapper, Subclass])
def test_replies_stay_with_their_run_and_resuming_is_free(server, tmp_path, make):
    def requests_of(agent, out):
        server.requests = []
        tournament([agent, "random"], self_play=False, deals=2, lang="en", out=out)
        return len(server.requests)

    agent = make(server.url)
    paid = requests_of(agent, tmp_path / "a")
    assert paid > 0 and requests_of(make(server.url), tmp_path / "a") == 0
    assert requests_of(agent, tmp_path / "b") == requests_of(agent, None) == requests_of(agent, None) == paid


@pytest.mark.parametrize("change", [{"temperature": 0.5}, {"attempts": 1}, {"enable_thinking": False}])
def test_an_instance_with_other_settings_is_refused_at_no_cost(server, tmp_path, change):
    tournament(LlmAgent("mock", server.url), deals=1, lang="en", out=tmp_path)
    server.requests = []
    with pytest.raises(DwenvError, match="holds another run"):
        tournament(LlmAgent("mock", server.url, **change), deals=1, lang="en", out=tmp_path)
    assert not server.requests


def test_a_reply_that_used_all_its_tokens_is_cut_off_whatever_the_server_says(server):
    assert move(f"{server.spec},max_tokens=3")[0].rule == "cut_off"
    assert move(f"{server.spec},max_tokens=4")[0] in CODES


@pytest.mark.parametrize(
    "refused",
    [
        refusal(400, "System role not supported"),
        refusal(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        refusal(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        refusal(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
    ],
)
def test_a_server_with_no_system_role_gets_the_rules_from_the_user(server, refused):
    server.respond = lambda request: refused if request["messages"][0]["role"] == "system" else "1-0-3"
    agent = make_agent(f"{server.spec},attempts=1", "en")
    assert [agent.decode(DECODING, hashed_rng(seed)) for seed in (0, 1)] == [(1, 0, 3)] * 2
    first, second, _ = (request["messages"] for request in server.requests)
    assert second == [{"role": "user", "content": "\n\n".join(each["content"] for each in first)}]


def test_a_model_that_fills_its_own_context_loses_only_the_move(server):
    server.respond = lambda request: "Hm." if len(request["messages"]) == 2 else refusal(400, "maximum context length")
    assert move(server.spec)[0].rule == "cut_off"


def test_a_spec_adds_fields_to_the_request(server):
    body = {"response_format": {"type": "json_object"}, "top_p": 0.5, "chat_template_kwargs": {"style": "a, b"}}
    server.respond = lambda _: '{"reasoning": "Not Answer: [0, 1, 2]", "answer": [1, 0, 3]}'
    assert move(f"{server.spec},extra_body={json.dumps(body)},enable_thinking=false")[0] == (1, 0, 3)
    body["chat_template_kwargs"]["enable_thinking"] = False
    assert {name: server.requests[0][name] for name in body} == body
