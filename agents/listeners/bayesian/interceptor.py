"""The interceptor: it makes the sampler's proposals, and runs one chain for each turn."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.special import logsumexp, softmax

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.lexicon import Array, Integers
from dwenv.agents.interface.parts import code_totals, scores_of_best_codes
from dwenv.agents.interface.turns import NO_PLACE, TurnBatch, places_by_code
from dwenv.agents.listeners.bayesian.arrays import AS_OTHER, AS_OWN, Rounds, Scratch, Weights
from dwenv.agents.listeners.bayesian.rounds import TURNS_AT_ONCE, PublicRounds, token_history
from dwenv.agents.listeners.bayesian.usage import with_plain_clues
from dwenv.agents.vectors.table import Floats
from dwenv.rules.views import GuessView
from dwenv.seeds import hashed_rng

STEPS = 4000
_MOST_THREADS = 8
# Proposals are flatter than the estimates that they come from, by these powers, so that the chain can leave a mistake.
_KEYWORD_FLATTENING, _CODE_FLATTENING = 0.7, 0.3
# A change of code is likelier to be accepted if it changes few slots. Each one multiplies its odds by this.
_ODDS_OF_CHANGED_SLOT = 0.45


class BayesianInterceptor(Agent):
    def __init__(self, public_rounds: PublicRounds, weights: Weights) -> None:
        self._public_rounds, self._weights = public_rounds, weights

    def score_batch(self, views: Sequence[GuessView]) -> list[Floats]:
        rules, turns = views[0].rules, with_plain_clues(TurnBatch.of(views, self._public_rounds.usage.deck))
        return list(scores_of_best_codes(self.code_logits(turns, token_history(views)), rules.slots, rules.code_length))

    def code_logits(self, turns: TurnBatch, has_token: Array) -> Floats:
        """(turns, codes). `has_token` is the turns' `token_history`."""
        # Every turn has the same random numbers, so that its guess depends on nothing but itself.
        uniform = hashed_rng("bayesian interceptor").random((STEPS, turns.rules.slots + 2))
        parts = [slice(start, start + TURNS_AT_ONCE) for start in range(0, len(turns), TURNS_AT_ONCE)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
            return np.concatenate([self._sample(turns[part], has_token[part], uniform, threads) for part in parts])

    def _sample(self, turns: TurnBatch, has_token: Array, uniform: Array, threads: ThreadPoolExecutor) -> Floats:
        from dwenv.agents.listeners.bayesian.sampler_kernel import Chain, Proposals, sample_codes

        rules, rounds = turns.rules, self._public_rounds(turns, has_token)
        # (codes, slots): each slot's place in the code, or `code_length` if it has none.
        places = places_by_code(rules)[:-1].astype(np.intp)
        places[places == NO_PLACE] = rules.code_length
        model = self._public_rounds.usage.tables, self._weights, rounds, np.array(rules.codes)
        log_keywords = _rough_log_posterior(rounds, turns.round, places)
        # (codes, codes)
        changed_slots = (places[:, None] != places).sum(axis=2)
        odds_of_change = np.where(changed_slots, _ODDS_OF_CHANGED_SLOT**changed_slots, 1e-9)

        def code_logits(game: int) -> Array:
            # (slots, clues + 1), and then (codes,).
            log_evidence = logsumexp(log_keywords[game], axis=2)
            rough_belief = softmax(code_totals((log_evidence[:, :-1] - log_evidence[:, -1:]).T))
            keywords = np.exp(np.maximum(_KEYWORD_FLATTENING * (log_keywords[game] - log_evidence[..., None]), -25))
            codes = (rough_belief**_CODE_FLATTENING + 1e-9) * odds_of_change
            first_code, played = int(rough_belief.argmax()), turns.round[game] + 1
            proposals = Proposals(keywords.cumsum(axis=2, dtype=float), codes.cumsum(axis=1), places, first_code)
            chain = Chain(
                keywords=np.empty((2, rules.slots), np.intp),
                codes=np.empty((2, played), np.intp),
                log_probabilities=np.zeros((2, played, rules.code_length)),
                rough_gains=np.zeros((played, rules.code_length)),
                visits=np.zeros(len(rules.codes)),
            )
            sample_codes(*model, Scratch.of(rules.slots, rules.code_length), game, chain, proposals, uniform)
            # The rough belief breaks ties.
            return np.asarray(np.log(chain.visits + rough_belief + 1e-9), np.float32)

        return np.array([*threads.map(code_logits, range(len(turns)))])


def _rough_log_posterior(rounds: Rounds, now: Integers, places: Integers) -> Array:
    """(turns, slots, clues + 1, deck), from word counts alone: given the slot's place in the current turn."""
    other = rounds.evidence[rounds.rows, AS_OTHER]
    own = rounds.evidence[rounds.rows, AS_OWN] - other
    (count, _, length, deck), is_past = own.shape, rounds.code >= 0
    # (turns, slots, rounds x clues): whether that clue was for that slot.
    is_own = (places[rounds.code][..., None] == np.arange(length)) & is_past[..., None, None]
    is_own = is_own.swapaxes(1, 2).reshape(count, places.shape[1], -1).astype(np.float32)
    counts = is_past | (np.arange(is_past.shape[1]) == now[:, None])
    past = is_own @ own.reshape(count, -1, deck) + np.einsum("tr,trcd->td", counts.astype(np.float32), other)[:, None]
    current = np.pad(own[np.arange(count), now], ((0, 0), (0, 1), (0, 0)))
    return np.asarray(past[:, :, None] + current[:, None])
