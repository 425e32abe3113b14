"""Language models as players, and what a trainer needs to teach them."""

from dwenv.agents.llm.agent import LlmAgent
from dwenv.agents.llm.reward import Reward
from dwenv.agents.llm.rows import messages_for, move_from, positions
from dwenv.agents.llm.trained_prompts import attach_prompts

__all__ = ["LlmAgent", "Reward", "attach_prompts", "messages_for", "move_from", "positions"]
