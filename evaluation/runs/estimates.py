"""What a job will ask of chat models, worked out beforehand with no call."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from dwenv import engine
from dwenv.agents.interface.agent import Agent, Question
from dwenv.agents.interface.asking import ask, ask_by
from dwenv.agents.llm.agent import LlmAgent, dry_run_calls
from dwenv.envs.options import CheckedOptions
from dwenv.evaluation.runs.users_code import parts_of
from dwenv.rules.deals import draw_deal
from dwenv.rules.moves import random_move
from dwenv.rules.records import Match, Record
from dwenv.rules.sets import TEAM_OF, Role
from dwenv.rules.views import View

_SAMPLE_GAMES, _SAMPLE_VIEWS = 8, 256


class Estimate(Struct, frozen=True):
    """If every game is played to its last round, every move takes one reply, and no reply is shared or saved."""

    agent: str
    calls: int
    prompt_tokens: int
    completion_tokens: int
    calls_server: bool


OnEstimate = Callable[[list[Estimate]], object]


def chat_models(agent: Agent) -> Iterator[LlmAgent]:
    """The agent if it is a chat model, and those among its parts."""
    return (part for part in parts_of(agent) if isinstance(part, LlmAgent))


def calls_server(agent: Agent) -> bool:
    return any(model.calls_server for model in chat_models(agent))


def estimate_moves(name: str, agent: Agent, asked: Sequence[View | Question], times: float = 1) -> list[Estimate]:
    """For asking the agent each of these so many times. An agent with no chat model is not run, and gives nothing."""
    if not any(chat_models(agent)):
        return []
    rng, totals = np.random.default_rng(0), np.zeros(3)  # calls, prompt tokens, completion tokens
    by_role = defaultdict[Role | None, list[View | Question]](list)
    for each in asked:
        by_role[each.role if isinstance(each, View) else None].append(each)
    for role, group in by_role.items():
        sample: list[Any] = [group[at] for at in rng.permutation(len(group))[:_SAMPLE_VIEWS]]
        calls: list[tuple[int, int]] = []
        token, rngs = dry_run_calls.set(calls), rng.spawn(len(sample))
        try:
            ask(agent, role, sample, rngs) if role else ask_by(agent.answer_probe_batch, sample, rngs)
        finally:
            dry_run_calls.reset(token)
        totals += np.sum([(1, *tokens) for tokens in calls], axis=0) * times * len(group) / len(sample)
    count, prompt_tokens, completion_tokens = map(round, totals)
    return [Estimate(name, count, prompt_tokens, completion_tokens, calls_server(agent))] if count else []


def estimate_games(
    agents: Mapping[str, Agent],
    matches: Iterable[Match],
    deals: int,
    setup: CheckedOptions,
    stop_after: int | None = None,
    person: str | None = None,
) -> list[Estimate]:
    """For playing each match on so many deals. `agents` has those that the matches name, and `person` is a seat."""
    if not any(any(chat_models(agent)) for agent in agents.values()):
        return []
    views = defaultdict[tuple[str, Role], list[View]](list)
    for _, moves in sample_games(setup, stop_after):
        for seat, role, view in moves:
            views[seat, role] += [view] * (seat != person)
    seatings = Counter(
        (match.entrant(TEAM_OF[seat]).spec(role), seat, role) for match in matches for seat, role in views
    )
    return merged(
        estimate
        for (name, seat, role), count in seatings.items()
        for estimate in estimate_moves(name, agents[name], views[seat, role], count * deals / _SAMPLE_GAMES)
    )


def sample_games(
    setup: CheckedOptions, stop_after: int | None = None
) -> Iterator[tuple[Record, list[tuple[str, Role, View]]]]:
    """A few games of random moves, played out. Each comes with the seat, the role and the view of every move."""
    rng = np.random.default_rng(0)
    for deal in range(_SAMPLE_GAMES):
        state = engine.start(
            draw_deal(setup.deck, setup.rules, "estimate", deal), setup.rules, setup.lang, play_out=True
        )
        moves = []
        while not state.over and state.board.round != stop_after:
            seat, role = state.waiting[0]
            moves.append((seat, role, view := engine.view(state, seat)))
            state = engine.play(state, seat, random_move(view, setup.vocabulary, rng), strict=False)
        yield engine.record(state), moves


def merged(estimates: Iterable[Estimate]) -> list[Estimate]:
    """One for each agent."""
    totals: dict[str, Estimate] = {}
    for new in estimates:
        old = totals.get(new.agent, Estimate(new.agent, 0, 0, 0, new.calls_server))
        tokens = old.prompt_tokens + new.prompt_tokens, old.completion_tokens + new.completion_tokens
        totals[new.agent] = Estimate(new.agent, old.calls + new.calls, *tokens, new.calls_server)
    return list(totals.values())
