"""An agent that is made of a speaker and two listeners."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from dwenv.agents.interface.agent import Agent, Provenance, answer_as_outsider
from dwenv.agents.interface.lexicon import Array
from dwenv.agents.interface.parts import Listener, SeatGenerators, Speaker, guess_codes
from dwenv.agents.interface.turns import TurnBatch, slots_of
from dwenv.errors import ArgumentError
from dwenv.rules.clues import clue_fault
from dwenv.rules.records import Record
from dwenv.rules.sets import Role, RuleSet, Words
from dwenv.rules.views import EncoderView, GuessView, KeywordView, View
from dwenv.words import Deck, Vocabulary

_KEYWORDS_CONSIDERED = 16


class ComposedAgent(Agent, composed=True):
    """Each role is played by a speaker or a listener, or else by another agent.

    It passes `prepare`, `check_rules` and `provenance` on to each part that has such a method. If the interceptor has
    `posterior(turns)`, of shape (turns, slots, deck), that names the keywords in a tie-break.
    """

    name: str | None = None

    def __init__(self, encoder: Speaker | Agent, decoder: Listener | Agent, interceptor: Listener | Agent) -> None:
        self.players: dict[Role, Any] = {"encoder": encoder, "decoder": decoder, "interceptor": interceptor}
        for role, player in self.players.items():
            if isinstance(player, type):
                raise ArgumentError(f"the {role} is the class {player.__name__}; give an instance, {player.__name__}()")
            if not isinstance(player, (Agent, Speaker if role == "encoder" else Listener)):
                method = "clues" if role == "encoder" else "scores"
                raise ArgumentError(f"the {role} must be a spec, or have a method `{method}`; it is {player!r:.80}")

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        super().prepare(lang, deck, vocabulary)
        for prepare in self._methods("prepare"):
            prepare(lang, deck, vocabulary)

    def check_rules(self, rules: RuleSet) -> None:
        for check_rules in self._methods("check_rules"):
            check_rules(rules)

    def provenance(self, lang: str) -> Provenance:
        return Provenance.union(provenance(lang) for provenance in self._methods("provenance"))

    def part(self, role: Role) -> Speaker | Listener | None:
        player: Speaker | Listener | Agent = self.players[role]
        return None if role not in self._array_roles else player.part(role) if isinstance(player, Agent) else player

    def gives_scores(self, role: Role) -> bool:
        return not isinstance(player := self.players[role], Agent) or player.gives_scores(role) or self._scores_itself()

    def guesses_best_code(self, role: Role) -> bool:
        player = self.players[role]
        is_best = player.guesses_best_code(role) if isinstance(player, Agent) else not getattr(player, "temperature", 0)
        return super().guesses_best_code(role) and (is_best or self._scores_itself())

    def encode_batch(self, views: Sequence[EncoderView], rngs: Sequence[Generator]) -> Sequence[Sequence[str]]:
        if isinstance(speaker := self.players["encoder"], Agent):
            return speaker.encode_batch(views, rngs)

        def clues(turns: TurnBatch, rng: Generator) -> list[Words]:
            words = clues_of(speaker, turns, rng)
            words = np.where((words >= 0) & (words < len(turns.lexicon)), words, turns.lexicon.empty)
            return list(map(tuple, turns.texts(words)))

        return self._by_group(clues, views, rngs)

    def score_batch(self, views: Sequence[GuessView]) -> Sequence[ArrayLike]:
        scores: dict[int, ArrayLike] = {}
        for indices in _groups(views):
            group = [views[at] for at in indices]
            player = self.players[group[0].role]
            found = player.score_batch(group) if isinstance(player, Agent) else scores_of(player, self.turns_of(group))
            scores.update(zip(indices, found, strict=True))
        return [scores[at] for at in range(len(views))]

    def guess_keywords(self, view: KeywordView, rng: Generator) -> Sequence[str]:
        interceptor = self.players["interceptor"]
        if isinstance(interceptor, Agent):
            return interceptor.guess_keywords(view, rng)
        if hasattr(interceptor, "name_keywords"):
            named: Words = interceptor.name_keywords(view, self.keyword_deck(view.lang))
            return named
        if hasattr(interceptor, "posterior"):
            return _likeliest_keywords(
                view, self.keyword_deck(view.lang), interceptor.posterior(self.turns_of([view]))[0]
            )
        return super().guess_keywords(view, rng)

    answer_probe = answer_as_outsider

    def fit(self, games: Sequence[Record], rng: Generator) -> Agent:
        """The same agent, with an interceptor that has studied the games, if it has a method `fit`."""
        interceptor = self.players["interceptor"]
        if not hasattr(interceptor, "fit") or (studied := interceptor.fit(games, rng)) is interceptor:
            return self
        agent = ComposedAgent(self.players["encoder"], self.players["decoder"], studied)
        agent.name, agent._deck, agent._vocabulary = self.name, self._deck, self._vocabulary
        return agent

    def turns_of(self, views: Sequence[View]) -> TurnBatch:
        """Views of one role, language and rule set, with this game's word lists."""
        return TurnBatch.of(views, self.keyword_deck(views[0].lang), self.clue_words(views[0].lang))

    def _guesses(self, views: Sequence[GuessView], rngs: Sequence[Generator]) -> Sequence[Sequence[int]]:
        if not views or self._scores_itself():
            return super()._guesses(views, rngs)
        if isinstance(listener := self.players[views[0].role], Agent):
            guess: Any = listener.decode_batch if views[0].role == "decoder" else listener.intercept_batch
            return list(guess(views, rngs))

        def codes(turns: TurnBatch, rng: Generator) -> list[Any]:
            return [turns.rules.codes[code] for code in guess_codes(listener, scores_of(listener, turns), rng).tolist()]

        return self._by_group(codes, views, rngs)

    def _scores_itself(self) -> bool:
        """Whether a subclass has its own `score`, which then decides the guesses."""
        return type(self).score_batch is not ComposedAgent.score_batch

    def _by_group(
        self, moves_of: Callable[[TurnBatch, Any], list[Any]], views: Sequence[View], rngs: Sequence[Generator]
    ) -> list[Any]:
        moves: dict[int, Any] = {}
        for indices in _groups(views):
            turns, rng = self.turns_of([views[at] for at in indices]), SeatGenerators([rngs[at] for at in indices])
            moves.update(zip(indices, moves_of(turns, rng), strict=True))
        return [moves[at] for at in range(len(views))]

    def _methods(self, name: str) -> Iterator[Any]:
        """The method of each distinct player that has it."""
        distinct = {id(player): player for player in self.players.values()}
        return (getattr(player, name) for player in distinct.values() if hasattr(player, name))


def clues_of(speaker: Speaker, turns: TurnBatch, rng: Generator) -> Array:
    """The speaker's clues, with their shape checked."""
    words = np.asarray(speaker.clues(turns, rng))
    if words.shape != (shape := turns.known_code.shape) or words.dtype.kind not in "iu":
        raise ValueError(f"clues must give integers of shape {shape}, not {words.dtype} of shape {words.shape}")
    return words


def scores_of(listener: Listener, turns: TurnBatch) -> Array:
    """The listener's scores, with their shape checked."""
    scores = np.asarray(listener.scores(turns))
    if scores.shape != (shape := (*turns.clues.shape, turns.history.shape[1])):
        raise ValueError(f"scores must give an array of shape {shape}, not {scores.shape}")
    return scores


def _groups(views: Sequence[View]) -> list[list[int]]:
    """The indices of the views that can share a `TurnBatch`."""
    groups = defaultdict[tuple[Any, ...], list[int]](list)
    for at, view in enumerate(views):
        groups[view.lang, view.role, view.rules, slots_of(view), len(getattr(view, "clues", ()))].append(at)
    return list(groups.values())


def _likeliest_keywords(view: View, deck: Deck, posterior: Array) -> Words:
    """For each slot, the likeliest keyword that is not the team's own and that the slot's clues do not rule out."""
    guesses: list[str] = []
    for clues, chances in zip(view.history, posterior, strict=True):
        words = [deck[at] for at in np.argsort(-chances, kind="stable")[:_KEYWORDS_CONSIDERED].tolist()]
        free = (word for word in words if word not in {*view.known_keywords, *guesses})
        possible = (word for word in free if not any(clue_fault(clue, (word,), view.rules) for clue in clues))
        guesses.append(next(possible, words[0]))
    return tuple(guesses)
