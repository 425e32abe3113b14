"""Model-written clues for the bundled decks, and the split of each deck that keeps the benchmark's keywords apart."""

from functools import cache

from dwenv.words import DATA, Deck, bundled_deck, check_lang
from dwenv.words.spelling import Words

# The share of the deck that the benchmark tests on, and that nothing shipped trains on.
HELD_OUT = 0.2


@cache
def written_clues(lang: str) -> dict[str, Words]:
    """Each keyword's clues, from direct to indirect."""
    lines = (DATA / f"clues-{check_lang(lang)}.tsv").read_text("utf-8").splitlines()
    return {keyword: tuple(clues.split(",")) for keyword, clues in (line.split("\t") for line in lines)}


@cache
def deck_splits(lang: str) -> dict[str, Deck]:
    """`test` is the held-out fifth of the deck, and `dev` is a tenth."""
    kept, test = bundled_deck(lang).split(HELD_OUT)
    train, dev = kept.split(0.125)
    return {"train": train, "dev": dev, "test": test}


def split_clues(lang: str, split: str) -> dict[str, Words]:
    """The clues for a split's keywords. None is a keyword of a later split, which would leak that one's own clues."""
    names = list(decks := deck_splits(lang))
    later = [decks[name] for name in names[names.index(split) + 1 :]]
    clues = written_clues(lang)
    return {word: tuple(c for c in clues[word] if not any(c in deck for deck in later)) for word in decks[split]}
