"""An agent made of a function from observations to actions."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.random import Generator

from dwenv.agents.interface.agent import Agent, Provenance
from dwenv.agents.interface.asking import ask
from dwenv.agents.specs import Spec, make_agent
from dwenv.arguments import checked
from dwenv.envs.layout import parts_of
from dwenv.errors import DwenvError
from dwenv.rules.sets import RuleSet
from dwenv.rules.views import GuessView, View
from dwenv.words import Deck, Vocabulary


class ActionAgent(Agent):
    """Plays `act(observation)`, given what `env` would show, through its wrappers and with its mask.

    For a batched environment `act` takes a batch and gives one. `others` plays the roles that `env` has no actions for.
    """

    @checked
    def __init__(self, act: Callable[[Any], Any], env: Any, *, others: Spec = "embedding") -> None:
        from dwenv.agents.envs.showing import Stage

        self._act, self._stage = act, Stage(env)
        self._others = make_agent(others, self._stage.setup.lang)

    def prepare(self, lang: str, deck: Deck | None = None, vocabulary: Vocabulary | None = None) -> None:
        if lang != self._stage.setup.lang:
            raise DwenvError(f"this ActionAgent's environment is in {self._stage.setup.lang}, and the game in {lang}")
        super().prepare(lang, deck, vocabulary)
        self._others.prepare(lang, deck, vocabulary)

    def check_rules(self, rules: RuleSet) -> None:
        if parts_of(rules) != self._stage.layout.parts:
            raise DwenvError(
                f"this ActionAgent's environment has the sizes of {self._stage.setup.rules.name}, not {rules.name}"
            )
        self._others.check_rules(rules)

    def provenance(self, lang: str) -> Provenance:
        """It rests on what it was shown, and on the partners that it learned with."""
        shown = self._stage.features.table.models if self._stage.features else ()
        met = (model for agent in (*self._stage.partners, self._others) for model in agent.provenance(lang).models)
        return Provenance(tuple(dict.fromkeys((*shown, *met))))

    def _move_batch(self, views: Sequence[View], rngs: Sequence[Generator]) -> list[Any]:
        if not views or not (role := views[0].role):
            return []
        stage, rules = self._stage, views[0].rules
        if role not in stage.roles:
            return ask(self._others, role, views, rngs)
        drafts: list[tuple[str | None, ...]] = [()] * len(views)
        if isinstance(views[0], GuessView):
            actions = stage.act(self._act, views, drafts)
            return [rules.codes[action] if 0 <= action < len(rules.codes) else action for action in actions]
        for _ in range(rules.code_length if role == "encoder" else rules.slots):
            actions = stage.act(self._act, views, drafts)
            drafts = [(*draft, stage.word(action)) for draft, action in zip(drafts, actions, strict=True)]
        return drafts

    encode_batch = decode_batch = intercept_batch = guess_keywords_batch = _move_batch
