"""Version 1 of the benchmark. To change any of this, or the recipe of its cracker, add a version and keep this one."""

from pathlib import Path

VERSION = 1
RULES = "dogwhistle"
# Games stop after this round, and the first is not counted, since it cannot be intercepted.
ROUNDS = 4
STRANGER = "embedding,vectors=stranger"
# It only moves the score that an encoder sees. The figures come from the crackers.
OPPONENT = "embedding"
CRACKER_TABLES = ("default", "corpus", "tuned", "stranger")

TRIAL_DEALS, TRIAL_SEED = 400, 1
STUDY_DEALS, STUDY_SEED = 2000, 2
LEAST_STUDY_DEALS = 10


def stored_turns(lang: str) -> Path:
    """The games in which an entrant decodes and intercepts."""
    return Path(__file__).with_name("turns") / f"{VERSION}-{lang}.jsonl"
