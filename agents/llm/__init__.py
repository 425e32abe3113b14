"""Language models as players, and what a trainer needs to teach them."""

from dwenv.agents.llm.agent import LlmAgent
from dwenv.agents.llm.reward import Reward
from dwenv.agents.llm.rows import messages_for, move_from, positions

__all__ = ["LlmAgent", "Reward", "messages_for", "move_from", "positions"]
