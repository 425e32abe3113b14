"""Specs: the strings, such as `embedding,vectors=stranger` or `my_bots:Sly,k=3`, that name an agent everywhere."""

import inspect
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_type_hints

from dwenv.agents.interface.agent import Agent
from dwenv.agents.interface.asking import describe_error
from dwenv.agents.interface.composed import ComposedAgent
from dwenv.agents.interface.parts import Listener, Speaker
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError, require_extra
from dwenv.rules.sets import RuleSet, rule_set
from dwenv.specs import convert_option, split_name, split_spec, without_budget
from dwenv.words import DeckSource, VocabularySource, check_lang, load_deck, load_vocabulary

Spec = str | Agent

# Name: (class, the extra that it needs and any modules of it that are enough).
BUILT_IN: dict[str, tuple[str, tuple[str, ...]]] = {
    "random": ("dwenv.agents.players.controls:RandomAgent", ()),
    "cipher": ("dwenv.agents.players.controls:CipherAgent", ()),
    "embedding": ("dwenv.agents.players.embedding:EmbeddingAgent", ()),
    "pragmatic": ("dwenv.agents.pragmatic:PragmaticAgent", ()),
    "written": ("dwenv.agents.players.written:WrittenAgent", ()),
    "broad": ("dwenv.agents.players.common_sense:BroadAgent", ()),
    "expert": ("dwenv.agents.players.common_sense:ExpertAgent", ()),
    "judge": ("dwenv.agents.players.common_sense:judge", ()),
    "cracker": ("dwenv.agents.players.cracker:cracker", ()),
    "attacker": ("dwenv.training.cracker.attackers:attacker", ("neural", "torch")),
    "policy": ("dwenv.agents.neural.policy:PolicyAgent", ()),
    "finetuned": ("dwenv.agents.neural.finetuned:finetuned", ()),
    "generator": ("dwenv.agents.neural.generator:GeneratorAgent", ("neural",)),
    "entailment": ("dwenv.agents.neural.entailment:EntailmentAgent", ("neural",)),
    "llm": ("dwenv.agents.llm:LlmAgent", ()),
}
# Agents that use no model, by design.
CONTROLS = ("random", "cipher")


@checked
def make_agent(
    spec: Spec,
    lang: str = "zh",
    *,
    deck: DeckSource = None,
    vocabulary: VocabularySource = None,
    rules: str | RuleSet | None = None,
) -> Agent:
    """The agent that the spec names, ready to play in this language. An `Agent` stands for itself.

    Given `rules`, an agent that cannot play them says so now.
    """
    check_lang(lang)
    keywords = None if deck is None else load_deck(deck)
    words = None if vocabulary is None else load_vocabulary(vocabulary, lang)
    try:
        agent = spec if isinstance(spec, Agent) else _construct(spec)
        agent.prepare(lang, keywords, words)
        if rules is not None:
            agent.check_rules(rule_set(rules))
    except DwenvError:
        raise
    except (Exception, SystemExit) as error:
        name = name_of(spec).partition(",")[0]
        raise DwenvError(f"agent {name!r} could not start: {describe_error(error)}") from error
    return agent


def compose(
    encoder: Speaker | Spec = "embedding",
    decoder: Listener | Spec = "embedding",
    interceptor: Listener | Spec = "embedding",
    *,
    name: str | None = None,
) -> Agent:
    """An agent with a speaker, a listener or a spec in each role. It plays on arrays wherever its parts do."""
    agents = {spec: _construct(spec) for spec in (encoder, decoder, interceptor) if isinstance(spec, str)}
    parts: list[Any] = [agents[each] if isinstance(each, str) else each for each in (encoder, decoder, interceptor)]
    agent = ComposedAgent(*parts)
    agent.name = name
    return agent


def make_player(spec: Spec, setup: CheckedOptions) -> Agent:
    """The agent, ready for an environment's rules, language and word lists."""
    return make_agent(spec, setup.lang, deck=setup.deck, vocabulary=setup.vocabulary, rules=setup.rules)


def name_of(spec: Spec) -> str:
    """A spec goes by the NAME of `NAME=SPEC`, and an instance by its attribute `name` or else by its class."""
    if isinstance(spec, str):
        return split_name(spec)[0] or without_budget(spec.strip())
    return name if isinstance(name := getattr(spec, "name", ()), str) and name else type(spec).__name__


def users_module(spec: Spec) -> str | None:
    """The module that a spec such as `my_bots:Sly` names."""
    name = split_spec(split_name(spec)[1], "agent")[0] if isinstance(spec, str) else ""
    return _module_of(name) if ":" in name else None


def _module_of(target: str) -> str:
    return target.rpartition(":")[0].removesuffix(".py").replace("/", ".")


def _construct(spec: str) -> Agent:
    name, options = split_spec(split_name(spec)[1], "agent")
    factory = _find(name)
    parameters = inspect.signature(factory).parameters
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
    arguments = {}
    for key, text in options.items():
        if key not in parameters and not takes_any:
            raise DwenvError(f"agent {name!r}: unknown option {key!r}; it takes {', '.join(parameters) or 'none'}")
        annotation = _annotation(factory, parameters.get(key))
        arguments[key] = convert_option(text, annotation, f"agent {name!r}: option {key!r}")
    for key, parameter in parameters.items():
        variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if parameter.default is parameter.empty and not variadic and key not in arguments:
            raise DwenvError(f"agent {name!r} needs the option {key}=...")
    agent = factory(**arguments)
    if not isinstance(agent, Agent):
        raise DwenvError(f"agent {name!r} does not extend dwenv.agents.Agent; for a speaker or a listener, use compose")
    return agent


def _find(name: str) -> Any:
    if name.lower() in BUILT_IN:
        name, (target, extra) = name.lower(), BUILT_IN[name.lower()]
        if extra:
            require_extra(extra[0], f"the agent {name!r}", *extra[1:])
    elif ":" in name:
        target = name
        # A console script, unlike `python`, does not look in the current folder.
        if str(Path.cwd()) not in sys.path:
            sys.path.insert(0, str(Path.cwd()))
    else:
        if name.lower() == "adaptive":
            raise DwenvError(
                "'adaptive' learns only as the interceptor of a batched environment, such as BatchedEncoder-v0"
            )
        hint = f"; a chat model is llm,model={name}" if "/" in name else ""
        raise DwenvError(
            f"unknown agent {name!r}; choose from {', '.join(BUILT_IN)}, or name your own as module:Class{hint}"
        )
    module, attribute = import_module(_module_of(target)), target.rpartition(":")[2]
    if not callable(getattr(module, attribute, None)):
        raise DwenvError(f"agent {name!r}: {module.__file__ or module.__name__} has no class {attribute!r}")
    return getattr(module, attribute)


def _annotation(factory: Any, parameter: inspect.Parameter | None) -> Any:
    """The parameter's type. One that is missing, or was imported only for type checkers, is `Any`."""
    if parameter is None or parameter.annotation is parameter.empty:
        return Any
    function = inspect.unwrap(factory.__init__ if inspect.isclass(factory) else factory)
    alone = SimpleNamespace(__annotations__={parameter.name: parameter.annotation})
    try:
        return get_type_hints(alone, {"Path": Path} | getattr(function, "__globals__", {}))[parameter.name]
    except NameError:
        return Any
