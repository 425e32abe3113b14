"""Decrypto as a reinforcement-learning environment: teammates pass a code in cant that opponents must not crack."""

from importlib import import_module
from types import ModuleType

import gymnasium
import pettingzoo

from dwenv.envs.index import IndexEnv, ParallelIndexEnv
from dwenv.envs.layout import split_observation
from dwenv.envs.text import TextEnv
from dwenv.envs.vector import VectorEnv
from dwenv.errors import DwenvError, IllegalMoveError, MalformedMoveError, MoveError
from dwenv.rules.board import Turn
from dwenv.rules.deals import Deal
from dwenv.rules.outcomes import Outcome
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import CODES
from dwenv.rules.views import DecoderView, EncoderView, InterceptorView, KeywordView, View
from dwenv.words import Deck, Vocabulary, load_deck, load_vocabulary

__all__ = [
    "CODES",
    "Deal",
    "Deck",
    "DecoderView",
    "DwenvError",
    "EncoderView",
    "Entrant",
    "IllegalMoveError",
    "InterceptorView",
    "KeywordView",
    "MalformedMoveError",
    "MoveError",
    "Outcome",
    "Record",
    "Turn",
    "View",
    "Vocabulary",
    "env",
    "load_deck",
    "load_vocabulary",
    "parallel_env",
    "split_observation",
    "text_env",
    "vector_env",
]

env = IndexEnv
parallel_env = ParallelIndexEnv
text_env = TextEnv
vector_env = VectorEnv

pettingzoo.register("aec", "dwenv/decrypto-v0", "dwenv:env")
pettingzoo.register("aec", "dwenv/decrypto_text-v0", "dwenv:text_env")
pettingzoo.register("parallel", "dwenv/decrypto-v0", "dwenv:parallel_env")
for _role in ("Encoder", "Decoder", "Interceptor"):
    gymnasium.register(f"dwenv/{_role}-v0", f"dwenv.agents.envs.roles:{_role}Env")
    gymnasium.register(
        f"dwenv/Batched{_role}-v0",
        vector_entry_point="dwenv.agents.envs.batched:make_batched",
        kwargs={"role": _role.lower()},
    )


def __getattr__(name: str) -> ModuleType:
    """Let `dwenv.agents` and its like follow a bare `import dwenv`, at no cost to those who never use them."""
    if name in ("replays", "agents", "evaluation", "training", "web"):
        return import_module(f"dwenv.{name}")
    raise AttributeError(f"module 'dwenv' has no attribute {name!r}")
