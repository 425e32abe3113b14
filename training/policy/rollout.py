"""Playing the encoder through a batch of games on `vector_env`."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from dwenv.agents.neural.policy.networks import Speaker
from dwenv.agents.neural.policy.situations import Lenses, Situations, Turns
from dwenv.agents.pragmatic.stakes import stakes
from dwenv.envs.vector import VectorEnv
from dwenv.rules.outcomes import Tokens
from dwenv.rules.sets import CODE_LENGTH, RuleSet
from dwenv.training.policy.population import Population

# A little pay for each clue read, and not leaked, tells the three positions' contributions apart sooner.
_CLUE_PAY = 0.05


class Round(NamedTuple):
    """One round of every team's game. `clues` and `anchors` are in the first table, for listeners to learn from."""

    seen: Situations
    picks: Tensor
    log_chance: Tensor
    reward: Tensor
    decoded: Tensor
    intercepted: Tensor
    exposed: Tensor
    clues: Tensor
    anchors: Tensor
    code: Tensor


class Arena:
    """Games on one deck. Every team is a row of the batch: row `game * teams + team`."""

    def __init__(self, env: VectorEnv, lenses: Lenses) -> None:
        self.env, self._lenses = env, lenses
        self.rows = env.num_envs * env.teams
        layout, rules = env.layout, env.setup.rules
        # The empty text after the words gives the id `empty` a zero vector.
        self._vectors = [self._tensor(table.embed((*layout.words, ""))) for table in lenses.tables]
        self._deck_row = np.zeros(layout.empty, np.intp)
        self._deck_row[[layout.id_of(word) for word in env.setup.deck]] = np.arange(len(env.setup.deck))
        self._shortlists = np.array([lenses.shortlist(word, rules) for word in env.setup.deck])
        self._costs = self._tensor(_costs(rules))

    @torch.no_grad()
    def play(
        self, speaker: Speaker, population: Population, seed: int, rounds: int, *, sample: bool, rival: Any = None
    ) -> list[Round]:
        """New games. A `rival` speaker, if there is one, gives the clues in the later half of the rows."""
        env, played = self.env, []
        distinct, by_team = not env.setup.rules.clues_repeat, (env.num_envs, env.teams, -1)
        observation, _ = env.reset(seed)
        for round in range(rounds):
            turns = self._turns(observation["encoder"], round)
            seen = self._lenses.look(turns)
            noise = -torch.empty(seen.legal.shape, device=seen.legal.device).exponential_().log() if sample else 0.0
            picks, log_chance = speaker.choose(seen, noise, distinct)
            if rival:
                picks[self.rows // 2 :] = rival.choose(seen.take(slice(self.rows // 2, None)), 0.0, distinct)[0]
            words = seen.candidates.take_along_dim(picks[..., None], dim=2).squeeze(2)
            env.step({"clues": words.cpu().numpy().reshape(by_team)})

            clues = [vectors[words] for vectors in self._vectors]
            guesses = population.guess(clues, turns.anchors).reshape(by_team)
            observation, *_, info = env.step({"decode": guesses[..., 0], "intercept": guesses[..., 1]})
            read, leaked = (self._tensor(info[name].reshape(-1)) for name in ("read", "leaked"))
            decoded, intercepted = read == CODE_LENGTH, leaked == CODE_LENGTH
            score = turns.tokens.reshape(self.rows, -1).clamp(max=env.setup.rules.tokens).long()
            cost = self._costs[round][(*score.T, (~decoded).long(), intercepted.long())]
            reward = _CLUE_PAY * (read - leaked) - cost
            played.append(
                Round(
                    seen,
                    picks,
                    log_chance,
                    reward,
                    decoded,
                    intercepted,
                    turns.exposed,
                    clues[0],
                    turns.anchors[0],
                    turns.code,
                )
            )
        return played

    def _turns(self, seen: dict[str, NDArray[Any]], round: int) -> Turns:
        env = self.env
        keywords, code = (seen[name].reshape(self.rows, -1).astype(np.intp) for name in ("keywords", "code"))
        candidates = self._shortlists[self._deck_row[np.take_along_axis(keywords, code, axis=1)]]
        legal = env.is_legal(candidates.reshape(env.num_envs, env.teams, -1)).reshape(candidates.shape)
        keyword_ids, history = self._tensor(keywords), self._tensor(seen["history"][..., :round]).flatten(0, 1)
        anchors = [torch.cat([v[keyword_ids], normalize(v[history].sum(dim=2), dim=2)], dim=1) for v in self._vectors]
        tokens = np.stack([seen["tokens"][:, [team, 1 - team]] for team in range(env.teams)], axis=1).reshape(-1, 2, 2)
        exposed = env.setup.rules.allows_interception(round)
        rest = code, candidates, legal, np.full(self.rows, round), np.full(self.rows, exposed), tokens
        return Turns(anchors, *map(self._tensor, rest))

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._lenses.device)


def _costs(rules: RuleSet) -> NDArray[np.float32]:
    """What a miss and an interception cost at each round and score, in shares of what the two cost together."""
    counts = range(rules.tokens + 1)
    worth = np.array(
        [
            stakes(rules, round, Tokens(*score[:2]), Tokens(*score[2:]))
            for round, *score in product(range(rules.rounds), counts, counts, counts, counts)
        ]
    )
    lost = worth[:, :1, :1] - worth
    return np.asarray(lost / lost[:, 1:, 1:], np.float32).reshape(rules.rounds, *[len(counts)] * 4, 2, 2)


def rates(rounds: list[Round], rows: slice, keywords: str) -> dict[str, float]:
    decoded, intercepted, exposed, reward = (
        torch.cat([getattr(each, name)[rows] for each in rounds]).float()
        for name in ("decoded", "intercepted", "exposed", "reward")
    )
    return {
        f"decoded/{keywords}": float(decoded.mean()),
        f"intercepted/{keywords}": float(intercepted.sum() / exposed.sum()),
        f"reward/{keywords}": float(reward.mean()),
    }
