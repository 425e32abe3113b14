"""The agent `cracker`, which plays the folder of a `dwenv train cracker` run."""

from pathlib import Path

from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.listeners.cracker.files import CONFIG_FILE, StoredCracker
from dwenv.agents.players.embedding import EmbeddingAgent
from dwenv.agents.players.format1.cracker import Format1Cracker
from dwenv.errors import DwenvError
from dwenv.files.formats import stored_version


def cracker(path: Path) -> ComposedAgent:
    """It intercepts as it was trained to, and otherwise plays as `embedding`."""
    folder, embedding = path.expanduser(), EmbeddingAgent()
    if not (folder / CONFIG_FILE).is_file():
        raise DwenvError(f"{folder}: has no {CONFIG_FILE}; run `dwenv train cracker` to its end to write one")
    listener = Format1Cracker(folder) if stored_version(folder / CONFIG_FILE) == 1 else StoredCracker(folder)
    return ComposedAgent(embedding, embedding, listener)
