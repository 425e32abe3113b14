"""Players. `make_agent` builds any of them from a spec, and `Agent` is the class to extend."""

from dwenv.agents.action import ActionAgent
from dwenv.agents.base import Agent, Provenance
from dwenv.agents.embedding import EmbeddingAgent
from dwenv.agents.questions import Question
from dwenv.agents.specs import make_agent
from dwenv.agents.vectors import VectorTable, load_vectors

__all__ = [
    "ActionAgent",
    "Agent",
    "EmbeddingAgent",
    "Provenance",
    "Question",
    "VectorTable",
    "load_vectors",
    "make_agent",
]
