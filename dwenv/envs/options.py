"""The options that every environment takes."""

from typing import TypedDict, Unpack

from msgspec import Struct

from dwenv.arguments import checked
from dwenv.envs.rewards import Reward, check_reward
from dwenv.errors import DwenvError
from dwenv.rules.sets import RuleSet, rule_set
from dwenv.words import Deck, DeckSource, Vocabulary, VocabularySource, check_lang, lang_of, load_deck, load_vocabulary


class Options(TypedDict, total=False):
    rules: str | RuleSet
    lang: str | None
    deck: DeckSource
    vocabulary: VocabularySource
    strict: bool
    reward: Reward
    play_out: bool


class CheckedOptions(Struct, frozen=True):
    """Options that have been checked, with their word lists loaded."""

    rules: RuleSet
    lang: str
    deck: Deck
    vocabulary: Vocabulary
    strict: bool
    reward: Reward
    play_out: bool

    @classmethod
    @checked
    def of(cls, **options: Unpack[Options]) -> "CheckedOptions":
        rules = rule_set(options.get("rules", "dogwhistle"))
        deck = load_deck(options.get("deck"), options.get("lang") or "zh")
        if len(deck) < (dealt := rules.slots * len(rules.encoding_teams)):
            raise DwenvError(f"{rules.name} deals {dealt} keywords, and the deck has {len(deck)}")
        lang = check_lang(options.get("lang") or ("zh" if options.get("deck") is None else lang_of(deck)))
        return cls(
            rules,
            lang,
            deck,
            load_vocabulary(options.get("vocabulary"), lang),
            bool(options.get("strict")),
            check_reward(options.get("reward", "outcome")),
            bool(options.get("play_out")),
        )
