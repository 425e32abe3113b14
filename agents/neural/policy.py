"""The agent `policy`, which plays the folder of a `dwenv train league` or `dwenv train policy` run."""

from pathlib import Path

from dwenv.agents.interface.agent import Agent
from dwenv.agents.listeners.reader import BundledReader
from dwenv.agents.players.common_sense import AttributeAgent
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.agents.players.format1.league_speaker import Format1Speaker
from dwenv.agents.speakers.trained import CONFIG_FILE, StoredSpeaker
from dwenv.arguments import checked
from dwenv.errors import DwenvError, require_extra
from dwenv.files.formats import stored_version
from dwenv.files.text import PathLike
from dwenv.words import Vocabulary

__all__ = ["PolicyAgent"]


class PolicyAgent(AttributeAgent):
    """A trained encoder. It decodes as `expert` does, and intercepts as `embedding` does.

    A speaker of format 1 does not know the attributes, and decodes as it always has.
    """

    @checked
    def __init__(self, path: PathLike, temperature: float | None = None, secrecy: float = 1.0) -> None:
        folder, embedding = Path(path).expanduser(), EmbeddingAgent()
        if temperature is not None and not 0 <= temperature < float("inf"):
            raise DwenvError(f"temperature must be 0 or more, not {temperature}")
        sampled = 1.0 if temperature is None else temperature
        self._knows_attributes = (folder / CONFIG_FILE).is_file() and stored_version(folder / CONFIG_FILE) != 1
        if self._knows_attributes:
            super().__init__(StoredSpeaker(folder, secrecy, sampled), BundledReader("public"), embedding)
        elif secrecy != 1:
            raise DwenvError(f"{folder}: only a speaker of format 2 takes the option `secrecy`")
        elif (folder / CONFIG_FILE).is_file():
            super().__init__(Format1Speaker(folder, sampled), embedding, embedding)
        elif (folder / "policy.json").is_file():
            require_extra("neural", "a policy of format 1", "safetensors")
            from dwenv.agents.players.format1.policy import load_policy

            speaker, listener = load_policy(folder, temperature or 0.0)
            super().__init__(speaker, listener, listener)
        else:
            raise DwenvError(f"{folder}: has no {CONFIG_FILE}, so `dwenv train league` or `policy` did not write it")

    def clue_words(self, lang: str) -> Vocabulary:
        return super().clue_words(lang) if self._knows_attributes else Agent.clue_words(self, lang)
