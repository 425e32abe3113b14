"""Training an encoder by PPO, from top to bottom."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import Any

import torch
from msgspec import Struct
from msgspec.structs import replace
from torch import nn

from dwenv.agents.neural.policy import saved
from dwenv.agents.neural.policy.networks import ListeningMaps, Speaker
from dwenv.agents.neural.policy.situations import Lenses
from dwenv.agents.pretrained.device import best_device, own_randomness, seed_device
from dwenv.agents.vectors import load_vectors
from dwenv.arguments import checked
from dwenv.envs.vector import VectorEnv
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.rules.sets import require_usual_codes, rule_set
from dwenv.seeds import hashed_rng
from dwenv.training.checkpoint import STATE_FILE, load_state, save_state
from dwenv.training.folder import open_training
from dwenv.training.journal import CURVES_FILE, LOG_FOLDER, Journal
from dwenv.training.listeners import check_listeners
from dwenv.training.policy.imitation import imitate, recorded_clues
from dwenv.training.policy.population import Population, frozen_copy, listening_loss
from dwenv.training.policy.ppo import improve, make_critic
from dwenv.training.policy.rollout import Arena, rates
from dwenv.training.policy.settings import PolicySettings
from dwenv.words import load_deck, load_vocabulary

HELD_OUT_FILE = "held-out.txt"
MAX_KEYWORDS = 20_000
_WRITES = (
    saved.CARD_FILE,
    saved.WEIGHTS_FILE,
    saved.TABLES_FOLDER,
    HELD_OUT_FILE,
    CURVES_FILE,
    LOG_FOLDER,
    STATE_FILE,
)
_CHECKPOINT_EVERY = 20
_POOL_SIZE = 8
# Most games are decided by then, and the policy sees later rounds much as it sees these.
_ROUNDS = 5
_LISTENER_LEARNING_RATE = 1e-3


class PolicyResult(Struct, frozen=True):
    """Codes decoded and intercepted on held-out keywords by the training population, which is no stranger."""

    out: str
    updates: int
    seconds: float
    decoded: tuple[float, float]
    intercepted: tuple[float, float]
    lang: str


@checked
def train_policy(
    out: PathLike,
    settings: PolicySettings | None = None,
    *,
    overwrite: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> PolicyResult:
    """Train into the folder `out`, or resume there. Each rate in the result is (before training, after)."""
    settings, started = (settings or PolicySettings()).with_lang(), time.perf_counter()
    assert settings.lang
    device = best_device()
    # The encoder has no part in a tie-break, and without one all the games keep in step.
    rules = rule_set(replace(rule_set(settings.rules), keyword_tiebreak=False))
    require_usual_codes(rules, "the policy")
    if not rules.allows_interception(rules.rounds - 1):
        raise DwenvError(f"under {rules.name} nobody intercepts, so the policy would have no opponent")
    played_rounds = min(_ROUNDS, rules.rounds)
    vocabulary = load_vocabulary(settings.vocabulary, settings.lang)
    # The split ignores the seed, so that runs with different seeds can be tested on the same keywords.
    keywords = load_deck(settings.deck, settings.lang)
    if len(keywords) > MAX_KEYWORDS:
        raise DwenvError(f"a policy trains on a deck of at most {MAX_KEYWORDS:,} words, not {len(keywords):,}")
    deck, held_out = keywords.split(settings.held_out)
    tables = [load_vectors(source, settings.lang) for source in ("default", *settings.listeners)]
    check_listeners(settings.listeners, tables[1:], settings.lang, vocabulary)
    lenses = Lenses(tables, vocabulary, device)
    examples = recorded_clues(settings.warm_start, lenses, held_out) if settings.warm_start else None
    training, testing = (
        Arena(VectorEnv(settings.games, rules=rules, deck=words, vocabulary=vocabulary, play_out=True), lenses)
        for words in (deck, held_out)
    )
    inputs = {"deck": deck.checksum, "vocabulary": vocabulary.checksum, "listeners": [t.checksum for t in tables]}

    def seed_torch(*key: int | str) -> int:
        """Each update is seeded afresh, so that a resumed run is the run that it would have been."""
        seed = int(hashed_rng(settings.seed, *key).integers(2**62))
        seed_device(device, seed)
        return seed

    with (
        open_training(out, "policy", asdict(settings) | inputs, _WRITES, overwrite=overwrite) as folder,
        own_randomness(device),
    ):
        seed_torch("start")
        speaker, critic, listener = Speaker(lenses.vectors[0]), make_critic(), ListeningMaps(tables[0].dim)
        players = nn.ModuleDict({"speaker": speaker} | ({"listener": listener} if settings.self_play else {}))
        everything = nn.ModuleList([speaker, critic, listener]).to(device)
        optimiser = torch.optim.Adam([*speaker.parameters(), *critic.parameters()], settings.learning_rate)
        listener_optimiser = torch.optim.Adam(listener.parameters(), _LISTENER_LEARNING_RATE)
        stateful: list[Any] = [everything, optimiser, listener_optimiser]

        state = load_state(folder, device)
        for part, stored in zip(stateful, state["parts"], strict=False):
            part.load_state_dict(stored)
        if not state["parts"]:
            saved.save_tables(folder, tables, settings.lang, vocabulary.checksum)
            (folder / HELD_OUT_FILE).write_text("\n".join(held_out) + "\n", "utf-8")
            if examples:
                imitate(speaker, lenses, examples, settings.learning_rate)
        pool = [frozen_copy(players, weights) for weights in state["pool"]]

        with closing(Journal(folder, state["curves"], state["update"])) as journal:
            for update in range(state["update"] + 1, settings.updates + 1):
                if update:
                    seed = seed_torch("update", update)
                    for group in optimiser.param_groups:
                        group["lr"] = settings.learning_rate * (1 - (update - 1) / settings.updates)

                    # Play. In self-play, half the teams have an earlier speaker, for the listeners' sake.
                    learned = [listener, *(each.listener for each in pool)] if pool else []
                    population = Population(training.rows, len(tables), learned, settings.noise, device)
                    rival = pool[seed % len(pool)].speaker if pool else None
                    rounds = training.play(speaker, population, seed, played_rounds, sample=True, rival=rival)
                    own_rows = slice(training.rows // 2 if pool else None)

                    # Learn.
                    entropy = improve(speaker, critic, optimiser, rounds, own_rows, not rules.clues_repeat, settings)
                    for played in rounds if settings.self_play else ():
                        listener_optimiser.zero_grad()
                        listening_loss(listener, played.clues, played.anchors, played.code).backward()
                        listener_optimiser.step()
                    journal.log(update, rates(rounds, own_rows, "training keywords") | {"entropy/clue": entropy})

                # Test on held-out keywords, always with the same deals and listeners, and save.
                if update % _CHECKPOINT_EVERY == 0 or update == settings.updates:
                    seed = seed_torch("test")
                    population = Population(testing.rows, len(tables), [], settings.noise, device)
                    rounds = testing.play(speaker, population, seed, played_rounds, sample=False)
                    journal.log(update, rates(rounds, slice(None), "held-out keywords"))
                    if settings.self_play:
                        pool = [*pool, frozen_copy(players, players.state_dict())][-_POOL_SIZE:]
                    saved.save_weights(folder, players.state_dict())
                    journal.flush()
                    save_state(folder, update, stateful, pool, journal.curves)
                if progress:
                    progress(update, settings.updates)

    decoded, intercepted = (journal.curves[f"{rate}/held-out keywords"] for rate in ("decoded", "intercepted"))
    ends = [(points[0][1], points[-1][1]) for points in (decoded, intercepted)]
    return PolicyResult(str(out), settings.updates, time.perf_counter() - started, ends[0], ends[1], settings.lang)
