"""dwenv's speed as ratios to peers measured in the same run, on one core.

    make bench

Only the environments are timed: choosing an action is not. Each ratio is the median over several rounds, in each
of which every contender has a go, so that a busy spell on the machine touches them alike.
"""

import argparse
import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from decryptogame.play import play_game
from decryptogame.teams import Team
from threadpoolctl import threadpool_limits

import dwenv
from dwenv.agents import Agent, make_agent
from dwenv.agents.envs import VectorPlayers
from dwenv.evaluation import tournament

Measure = Callable[[float], float]
clock = time.thread_time


def aec_steps(env: Any, choose: Callable[[str, Any], Any]) -> Measure:
    """Moves a second, with each observation and the resets and final steps between games counted in the time."""

    def measure(seconds: float) -> float:
        moves, choosing, started = 0, 0.0, time.perf_counter()
        cpu_started = clock()
        while time.perf_counter() - started - choosing < seconds:
            env.reset()
            for seat in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                before = time.perf_counter()
                action = None if terminated or truncated else choose(seat, observation)
                choosing += time.perf_counter() - before
                moves += action is not None
                env.step(action)
        wall = time.perf_counter() - started
        # The CPU clock is too slow to read at each step, so the wall clock gives choosing's share of it.
        return moves / ((clock() - cpu_started) * (1 - choosing / wall))

    return measure


def masked_choice(seat: str, observation: Any) -> int:
    mask = observation["action_mask"]
    size = 24 if mask[:24].any() else len(mask)
    while not mask[action := random.randrange(min(size, len(mask)))]:
        pass
    return action


def self_play_turns(spec: str | Agent) -> Measure:
    def measure(seconds: float) -> float:
        started = clock()
        results = tournament(spec, deals=round(600 * seconds))
        return results.turns / (clock() - started)

    return measure


class ScriptedPlayer:
    """Makes moves that were drawn beforehand, so that decryptogame is not charged for choosing them."""

    def __init__(self) -> None:
        self.next_code = iter(random.choices(dwenv.CODES, k=2_000_000)).__next__

    def decide_clues(self, code: Any, context: Any) -> tuple[str, ...]:
        return ("one", "two", "three")

    def intercept_clues(self, clues: Any, context: Any) -> tuple[int, ...]:
        return self.next_code()

    decipher_clues = intercept_clues


def decryptogame_rounds(seconds: float) -> float:
    player = ScriptedPlayer()
    teams = [
        Team(keywords=tuple(words), encryptor=player, intercepter=player, guesser=player) for words in ("abcd", "efgh")
    ]
    rounds, started = 0, clock()
    while clock() - started < seconds:
        rounds += sum(len(play_game(teams).notesheet) for _ in range(100))
    return rounds / (clock() - started)


def vector_rounds(n: int, **options: Any) -> Measure:
    env, rng = dwenv.vector_env(n, **options), np.random.default_rng(0)
    env.reset(seed=0)
    words, tie_break = len(env.setup.vocabulary), env.setup.rules.keyword_tiebreak
    actions = [
        {
            "clues": rng.integers(words, size=(n, 2, 3)),
            "decode": rng.integers(24, size=(n, 2)),
            "intercept": rng.integers(24, size=(n, 2)),
            **({"keywords": rng.integers(words, size=(n, 2, 4))} if tie_break else {}),
        }
        for _ in range(7)
    ]

    def measure(seconds: float) -> float:
        rounds, started = 0, clock()
        while clock() - started < seconds:
            for action in actions:
                rounds += np.count_nonzero(env.step(action)[-1]["revealed"])
        return rounds / (clock() - started)

    return measure


def array_turns(spec: str, n: int) -> Measure:
    """With the agent in every seat, and its thinking counted."""
    env = dwenv.vector_env(n, copy=False)
    players = VectorPlayers(env, encoder=spec, decoder=spec, interceptor=spec, seed=0)
    env.reset(seed=0)

    def measure(seconds: float) -> float:
        turns, started = 0, clock()
        while clock() - started < seconds:
            turns += env.teams * np.count_nonzero(env.step(players.act())[-1]["revealed"])
        return turns / (clock() - started)

    return measure


def encoder_steps(n: int | None, interceptor: str = "embedding") -> Measure:
    """Of the batched environment or, with no `n`, the single one. A step that only deals a game is not counted."""
    options, rng = {"vocabulary": 5000, "interceptor": interceptor}, np.random.default_rng(0)
    env = (
        gymnasium.make_vec("dwenv/BatchedEncoder-v0", n, **options)
        if n
        else gymnasium.make("dwenv/Encoder-v0", **options)
    )
    env.reset(seed=0)

    def measure(seconds: float) -> float:
        # The adaptive interceptor studies in bursts, and each measurement must be long enough to hold one.
        seconds = 12 * seconds if interceptor == "adaptive" else seconds
        steps, started = 0, clock()
        while clock() - started < seconds:
            for action in rng.integers(5000, size=(10, n) if n else 100):
                ended = env.step(action)[2]
                steps += n - np.count_nonzero(ended) if n else 1
                if not n and ended:
                    env.reset()
        return steps / (clock() - started)

    return measure


def compare(seconds: float, repeats: int) -> None:
    text = dwenv.text_env()
    contenders = {
        "connect_four": (aec_steps(pettingzoo.make("aec", "classic/connect_four-v3"), masked_choice), "steps", None),
        "text_env": (aec_steps(text, lambda seat, _: text.action_space(seat).sample()), "steps", "connect_four"),
        "env, 20,000 words": (aec_steps(dwenv.env(), masked_choice), "steps", "connect_four"),
        "embedding self-play": (self_play_turns("embedding"), "turns", "connect_four"),
        "pragmatic self-play": (self_play_turns("pragmatic"), "turns", "embedding self-play"),
        "expert self-play": (self_play_turns(make_agent("expert")), "turns", "embedding self-play"),
        "embedding on arrays": (array_turns("embedding", 4096), "turns", "embedding self-play"),
        "embedding x 1024": (array_turns("embedding", 1024), "turns", None),
        "expert x 1024": (array_turns("expert", 1024), "turns", "embedding x 1024"),
        "Encoder-v0": (encoder_steps(None), "steps", None),
        "BatchedEncoder-v0 x 1024": (encoder_steps(1024), "steps", "Encoder-v0"),
        "the same, against expert": (encoder_steps(1024, "expert"), "steps", "BatchedEncoder-v0 x 1024"),
        "the same, against adaptive": (encoder_steps(1024, "adaptive"), "steps", "BatchedEncoder-v0 x 1024"),
        "decryptogame": (decryptogame_rounds, "rounds", None),
        "vector_env(4096)": (vector_rounds(4096), "rounds", "decryptogame"),
        "the same, copy=False": (vector_rounds(4096, copy=False), "rounds", "decryptogame"),
        "the same, tabletop": (vector_rounds(4096, copy=False, rules="tabletop"), "rounds", "decryptogame"),
        "vector_env(16)": (vector_rounds(16), "rounds", "decryptogame"),
    }
    for measure, *_ in contenders.values():
        measure(seconds)
    runs = [{name: measure(seconds) for name, (measure, *_) in contenders.items()} for _ in range(repeats)]
    for name, (_, unit, peer) in contenders.items():
        ratio = f"{statistics.median(run[name] / run[peer] for run in runs):8.3f} x {peer}" if peer else ""
        print(f"{name:28}{statistics.median(run[name] for run in runs):12,.0f} {unit + '/s':9}{ratio}")


def scale(seconds: float) -> None:
    print(f"\n{'games':>8}{'rounds/s':>14}{'x decryptogame':>16}{'peak MB':>10}")
    for n in (1, 16, 256, 4096, 16384, 65536):
        tracemalloc.start()
        vector_rounds(n)(0.01)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        speed = vector_rounds(n)(seconds)
        print(f"{n:8,}{speed:14,.0f}{speed / decryptogame_rounds(seconds / 2):16.2f}{peak:10.1f}")


def two_threads(seconds: float) -> None:
    """The kernel lets go of Python's lock, so each thread can step an environment of its own."""

    def rounds_by_the_wall(threads: int) -> float:
        measures = [vector_rounds(4096, copy=False) for _ in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            started = time.perf_counter()
            rounds = seconds * sum(pool.map(lambda measure: measure(seconds), measures))
        return rounds / (time.perf_counter() - started)

    gain = statistics.median(rounds_by_the_wall(2) / rounds_by_the_wall(1) for _ in range(3))
    print(f"\nTwo threads, each with a vector_env(4096), play {gain:.2f} times the rounds of one.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=1.0, help="how long each measurement lasts")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        compare(arguments.seconds, arguments.repeats)
        scale(arguments.seconds)
        two_threads(arguments.seconds)
