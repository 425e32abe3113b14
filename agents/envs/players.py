"""Agents for every seat of `dwenv.vector_env`."""

import numpy as np

from dwenv.agents.envs.episodes import Population, load_populations
from dwenv.agents.envs.partners import Partners
from dwenv.agents.specs import name_of
from dwenv.arguments import checked
from dwenv.envs.arrays.state import OVER, Actions, Array
from dwenv.envs.vector import VectorEnv
from dwenv.errors import DwenvError
from dwenv.seeds import Seed


class VectorPlayers:
    """`env.step(players.act())` plays every seat. Overwrite the actions of the seats that are your own.

    A list of specs is a population, from which each team draws anew for each game.
    """

    @checked
    def __init__(
        self,
        env: VectorEnv,
        *,
        encoder: Population = "embedding",
        decoder: Population = "embedding",
        interceptor: Population = "embedding",
        seed: int | None = None,
    ) -> None:
        populations = load_populations(env.setup, encoder, decoder, interceptor)
        for role, agents in populations.items():
            if slow := [name_of(agent) for agent in agents if not agent.part(role)]:
                raise DwenvError(
                    f"{slow[0]} cannot be the {role} on arrays; the dwenv/Batched environments take any agent"
                )
        self._env, self._seed = env, Seed(seed, "players")
        self._partners = Partners(env.arrays, populations)
        self._partners.draw(env.arrays.everyone, self._seed.rng)

    def act(self) -> dict[str, Array]:
        games, rng = self._env.games, self._seed.rng
        actions = Actions(*map(np.zeros_like, games.no_actions))
        self._partners.draw(np.flatnonzero(games.shown.phase == OVER), rng)
        self._partners.move(actions, games.shown.phase != OVER, rng)
        return actions._asdict()
