"""Each role as a Gymnasium vector environment."""

from typing import Any, Self, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from msgspec.structs import asdict

from dwenv import engine
from dwenv.agents.envs.adaptive import Adaptation, adaptive_attacker, unchanging_agent
from dwenv.agents.envs.episodes import MAX_REDEALS, Population, Populations, load_populations
from dwenv.agents.envs.features import Features, make_features
from dwenv.agents.envs.partners import Partners
from dwenv.agents.envs.roles import DecoderEnv, EncoderEnv, InterceptorEnv
from dwenv.agents.envs.wrappers import RoleFeatures, Vectors
from dwenv.arguments import checked
from dwenv.envs.arrays import views
from dwenv.envs.arrays.state import OVER, Actions, Array
from dwenv.envs.dealer import reset_option
from dwenv.envs.observations import Observation, Observer
from dwenv.envs.options import CheckedOptions, Options
from dwenv.envs.vector import make_games
from dwenv.errors import DwenvError, IllegalMoveError, MalformedMoveError
from dwenv.rules.records import Record
from dwenv.rules.sets import Role

_SINGLE = {"encoder": EncoderEnv, "decoder": DecoderEnv, "interceptor": InterceptorEnv}
_ACTION_OF = {"encoder": "clues", "decoder": "decode", "interceptor": "intercept"}
_MAX_MASK_BYTES = 2**32
_MAX_TABLES = 2**14


@checked
def make_batched(
    role: Role,
    num_envs: int,
    *,
    encoder: Population = "embedding",
    decoder: Population = "embedding",
    interceptor: Population = "embedding",
    vectors: Vectors | None = None,
    similarities: bool = False,
    ratings: bool = False,
    copy: bool = True,
    **options: Unpack[Options],
) -> "BatchedRoleEnv | OneByOneRoleEnv":
    """On arrays if every partner can play on them, and else a table for each game."""
    setup = CheckedOptions.of(**options)
    attacker = adaptive_attacker(interceptor, setup.lang)
    partners = load_populations(setup, encoder, decoder, unchanging_agent(attacker) if attacker else interceptor)
    if ratings and (vectors or similarities):
        raise DwenvError("observations hold either ratings, or vectors or similarities")
    kind = "ratings" if ratings else "similarities" if similarities else "vectors" if vectors else None
    features = make_features(setup, kind, vectors or "default") if kind else None
    if role == "encoder" and num_envs * len(setup.vocabulary) > _MAX_MASK_BYTES:
        raise DwenvError(f"games times clue words may be at most {_MAX_MASK_BYTES:,}; lower `vocabulary`")
    if not callable(setup.reward) and all(agent.part(each) for each in partners for agent in partners[each]):
        envs = BatchedRoleEnv(role, num_envs, setup, partners, features, copy)
        return envs.against(attacker) if attacker else envs
    if attacker:
        raise DwenvError("the adaptive interceptor needs a named reward, and partners that play on arrays")
    if not 1 <= num_envs <= _MAX_TABLES:
        raise DwenvError(f"with such partners there may be from 1 to {_MAX_TABLES:,} games, not {num_envs}")
    return OneByOneRoleEnv(role, num_envs, setup, partners, features, copy)


class BatchedRoleEnv(VectorEnv[Observation, Array, Array]):
    """`num_envs` games of `dwenv/Encoder-v0`, `Decoder-v0` or `Interceptor-v0`, in arrays.

    Actions, observations and rewards: as there, with games on the first axis. `features` is set if they were asked for.

    Ending: a game terminates with its outcome, and the next step deals it afresh and ignores its action.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

    def __init__(
        self, role: Role, n: int, setup: CheckedOptions, partners: Populations, features: Features | None, copy: bool
    ) -> None:
        self.role, self.num_envs, self.setup, self.partners, self.features = role, n, setup, partners, features
        self._games, self._copy = make_games(n, setup, can_name_any_word=True), copy
        # The learner's team: 0 is red, and 1 is blue.
        self._own = int(role == "interceptor")
        self.layout, self._partners = self._games.layout, Partners(self._games, partners)
        self.observer = Observer(setup, role)
        self.single_action_space, space = spaces.Discrete(self.observer.actions), self.observer.space()
        self.single_observation_space = features.space(space) if features else space
        self.action_space = batch_space(self.single_action_space, n)
        self.observation_space = batch_space(self.single_observation_space, n)
        self._actions = Actions(*map(np.zeros_like, self._games.no_actions))
        self._draft = np.zeros((n, setup.rules.code_length), np.intp)
        self._drafted, self._pending_reward = np.zeros(n, np.intp), np.zeros(n, np.float32)
        self._masks = np.ones((n, self.observer.actions), np.int8)

    def against(self, attacker: Any) -> Self:
        """Have the adaptive `attacker` intercept the learner's team. `attacker.save(folder)` keeps it."""
        if self.role == "interceptor":
            raise DwenvError("the adaptive interceptor is an opponent for an encoder or a decoder")
        self.attacker = attacker
        self._partners.adaptation = Adaptation(attacker, self._partners.turns, self._games.shown, self._own)
        return self

    def attacker_beliefs(self) -> Array:
        """(games, slots, deck): the adaptive interceptor's posterior over the keywords of the learner's team."""
        if not self._partners.adaptation:
            raise DwenvError('only interceptor="adaptive" has beliefs to give')
        return self._partners.adaptation.beliefs()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if isinstance(seed, list) or reset_option(options, "reset_mask") is not None:
            raise DwenvError("these games are reset together, from one seed")
        super().reset(seed=seed)
        games = self._games
        games.reset(seed, reset_option(options, "deals"))
        self._drafted[:] = self._pending_reward[:] = 0
        self._partners.draw(games.everyone, games.seed.rng)
        self._reach_learner(np.ones(self.num_envs, bool))
        self._mask(games.everyone)
        return self._observe(), self._info(np.zeros(self.num_envs, bool))

    def step(self, actions: Array) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        games, chosen = self._games, np.asarray(actions)
        if not games.begun:
            raise DwenvError("call reset() first")
        if chosen.shape != (self.num_envs,) or chosen.dtype.kind not in "iu":
            raise MalformedMoveError("malformed", f"expected {self.num_envs} integers, one for each game")
        was_over, chosen = games.shown.phase == OVER, chosen.astype(np.intp)
        if self.setup.strict:
            self._refuse_illegal(chosen, ~was_over)
        moving = self._take(chosen, ~was_over)
        self._advance(moving, learner=self.role)
        illegal = getattr(games.events, f"illegal_{_ACTION_OF[self.role]}")[:, 0] & moving
        self._reach_learner(was_over)
        rewards = np.where(was_over, 0, self._pending_reward)
        self._pending_reward -= rewards
        self._mask(np.flatnonzero(was_over) if self.setup.rules.clues_repeat else games.everyone)
        return self._observe(), rewards, games.shown.phase == OVER, np.zeros(self.num_envs, bool), self._info(illegal)

    def action_masks(self) -> Array:
        return self._masks.astype(bool)

    def record(self, game: int) -> Record:
        """One game's finished rounds, secrets included."""
        return engine.record(views.state_of(self._games, game))

    def _take(self, chosen: Array, playing: Array) -> Array:
        """Note the learner's actions. Returns the games in which they complete a move."""
        if self.role != "encoder":
            getattr(self._actions, _ACTION_OF[self.role])[:, 0] = chosen
            return playing
        self._draft[self._games.everyone, self._drafted] = chosen
        self._drafted += playing
        whole: Array = self._drafted == self._draft.shape[1]
        self._drafted[whole], self._actions.clues[:, 0] = 0, self._draft
        return whole

    def _advance(self, moving: Array, learner: Role | None = None) -> None:
        games = self._games
        self._partners.move(self._actions, moving, games.seed.rng, learner)
        games.step(self._actions, np.flatnonzero(moving))
        self._pending_reward += games.events.rewards[:, self._own]

    def _reach_learner(self, new: Array) -> None:
        """Let the partners move until the learner must. A `new` game that ends before that is dealt again."""
        games, deals, has_forfeits = self._games, 0, False
        while True:
            over = games.shown.phase == OVER
            if not (moving := ~views.due(games, self._own)[self.role] & (new | ~over)).any():
                return
            if len(dealt := np.flatnonzero(moving & over)):
                if (deals := deals + 1) > MAX_REDEALS * self.setup.rules.rounds:
                    cause = "the encoder's clues are illegal" if has_forfeits else "the rules give it none"
                    raise DwenvError(f"the {self.role} has had no move in {MAX_REDEALS} games: {cause}")
                if self._partners.adaptation:
                    self._partners.adaptation.reveal_keywords(dealt)
                self._partners.draw(dealt, games.seed.rng)
                self._pending_reward[dealt] = 0
            self._advance(moving)
            has_forfeits |= bool(games.events.illegal_clues.any())

    def _mask(self, games: Array) -> None:
        if self.role == "encoder" and len(games):
            self._masks[games] = views.encoder_masks(self._games, games, self._draft, self._drafted)

    def _refuse_illegal(self, chosen: Array, playing: Array) -> None:
        in_range = (chosen >= 0) & (chosen < self._masks.shape[1])
        allowed = in_range & self._masks[self._games.everyone, chosen * in_range].astype(bool)
        if len(games := np.flatnonzero(playing & ~allowed)):
            raise IllegalMoveError("illegal", f"game {games[0]}: the action {chosen[games[0]]} is not allowed")

    def _observe(self) -> Observation:
        games, shown = self._games, self._games.shown
        flat = views.seat_observations(games, self._own, {self.role: shown.phase != OVER})
        if self.role == "encoder":
            views.show_drafts(games, flat, self._draft, self._drafted)
        seen = self.features.from_ids(self.layout.split(flat), self._partners.turns.lexicon) if self.features else flat
        return {"observation": seen, "action_mask": self._masks.copy() if self._copy else self._masks}

    def _info(self, illegal: Array) -> dict[str, Any]:
        leaks = self._partners.adaptation.take_info() if self._partners.adaptation else {}
        info = {"illegal": illegal.astype(np.int64)} | leaks
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}


class OneByOneRoleEnv(SyncVectorEnv):
    """The same, with a table for each game: for any agent, and for clues in any words."""

    def __init__(
        self, role: Role, n: int, setup: CheckedOptions, partners: Populations, features: Features | None, copy: bool
    ) -> None:
        def make() -> Any:
            env = _SINGLE[role](partners=partners, **asdict(setup))
            return RoleFeatures(env, features) if features else env

        super().__init__([make] * n, copy=copy)
        self.role, self.setup, self.partners, self.features = role, setup, partners, features
        self.observer = self.envs[0].get_wrapper_attr("observer")
        self.layout = self.observer.layout

    def action_masks(self) -> Array:
        return np.array(self.call("action_masks"))

    def record(self, game: int) -> Record:
        record: Record = self.envs[game].get_wrapper_attr("record")()
        return record
