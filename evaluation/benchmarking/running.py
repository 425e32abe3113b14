"""Putting entrants through the benchmark. Each has a folder of its own, so a run can resume and can gain entrants."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from dwenv.agents.interface.agent import Agent
from dwenv.agents.llm.cache import keeping_replies
from dwenv.agents.specs import Spec, users_module
from dwenv.arguments import checked
from dwenv.envs.options import CheckedOptions
from dwenv.errors import DwenvError, require_extra
from dwenv.evaluation.benchmarking import protocol as frozen
from dwenv.evaluation.benchmarking.folder import BenchmarkManifest, EntrantFolder, read_manifest, refuse_version_1
from dwenv.evaluation.benchmarking.guessing import Guesses, guess
from dwenv.evaluation.benchmarking.protocol import JUDGE, OPPONENT, VERSION, Protocol, has_own_deck, make_protocol
from dwenv.evaluation.benchmarking.reporting import write_benchmark_files
from dwenv.evaluation.benchmarking.results import LATEX_FILE, TABLE_FILE, Benchmark
from dwenv.evaluation.benchmarking.scoring import Listeners, score_entrant, summarise
from dwenv.evaluation.runs.estimates import Estimate, OnEstimate, estimate_moves, merged, sample_games
from dwenv.evaluation.runs.plan import REPORT_FILE, Pairing
from dwenv.evaluation.runs.runner import Progress, Roster, Run, progress_in_parts
from dwenv.evaluation.runs.users_code import loaded_reserved_data
from dwenv.evaluation.runs.workers import start_agents
from dwenv.files.formats import write_json
from dwenv.files.manifests import open_folder
from dwenv.files.text import PathLike
from dwenv.replays.reading import BENCHMARK_FILE
from dwenv.replays.records import read_records
from dwenv.rules.records import Entrant, Record
from dwenv.rules.sets import Role, RuleSet
from dwenv.words import Deck, DeckSource, load_deck
from dwenv.words.reserved import watch_reserved_files

Specs = Spec | Sequence[Spec]
_GUESSING: tuple[Role, ...] = ("decoder", "interceptor")


@checked
def benchmark(
    specs: Specs = (),
    *,
    lang: str | None = None,
    out: PathLike | None = None,
    small: bool = False,
    study: int | None = None,
    attackers: Specs = (),
    readers: Specs = (),
    sources: PathLike | Sequence[PathLike] = (),
    encoder_only: bool = False,
    rules: str | RuleSet | None = None,
    deck: DeckSource = None,
    seed: int | None = None,
    version: int = VERSION,
    workers: int = 1,
    ray: str | None = None,
    progress: Progress | None = None,
    on_estimate: OnEstimate | None = None,
) -> Benchmark:
    """The figures of these entrants, of those that `out` holds already, and of those in the folders of `sources`.

    `out` gets the games, the results and a report. The `attackers` and `readers` join the benchmark's own.
    """
    if version != VERSION:
        raise DwenvError(frozen.WITHDRAWN if version == 1 else f"this dwenv has no version {version} of the benchmark")
    require_extra("neural", "the benchmark", "torch")
    watch_reserved_files()
    folders = [Path(each) for each in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    manifest = _manifest(folders, lang, small, study, rules, deck, seed)
    protocol, keywords, entrants = manifest.protocol(), manifest.deck(), Roster()
    entrants.enrol_all(specs)
    start = partial(_start_listeners, protocol, keywords)
    added = Listeners(start(attackers, [OPPONENT, *frozen.ATTACKERS]), start(readers, [JUDGE, *frozen.READERS]))

    with ExitStack() as stack:
        folder = Path(out or stack.enter_context(TemporaryDirectory()))
        refuse_version_1(folder)
        names = {*entrants, *(each.info.agent for place in (folder, *folders) for each in EntrantFolder.all_in(place))}
        if not names:
            raise DwenvError("the benchmark needs an entrant, or a folder of stored games")
        options = {"deals": protocol.games, "seed": protocol.seed, "rules": protocol.rules, "lang": protocol.lang}
        make_run = partial(_run, options | {"deck": keywords, "workers": workers, "ray": ray})
        runs = {
            name: make_run(name, spec, EntrantFolder.named(folder, name).played, part)
            for (name, spec), part in zip(entrants.items(), progress_in_parts(progress, len(entrants)), strict=True)
        }
        stored = [] if encoder_only else _stored_games(protocol)
        if on_estimate:
            on_estimate(merged(_estimates(protocol, keywords, runs, stored, added, len(names))))

        stack.enter_context(open_folder(folder, manifest))
        stack.enter_context(keeping_replies(folder))
        copied = {name for source in folders for name in _copy_entrants(source, folder)}
        for name, run in runs.items():
            _play(EntrantFolder.named(folder, name), run, entrants[name], stored)
        scored = {
            each.info.agent: score_entrant(each, protocol, keywords, added, each.info.agent in copied)
            for each in EntrantFolder.all_in(folder)
        }
        result = summarise(protocol, [*filter(None, scored.values())], [name for name in scored if not scored[name]])
        if not result.entrants:
            raise DwenvError(f"{folder}: no entrant has finished its games; name them again to resume")
        if out:
            write_json(folder / BENCHMARK_FILE, result)
            write_benchmark_files(result, folder, None, folder / LATEX_FILE)
            write_benchmark_files(result, folder, folder / REPORT_FILE, folder / TABLE_FILE)
    return result


def _manifest(
    sources: Sequence[Path],
    lang: str | None,
    small: bool,
    study: int | None,
    rules: str | RuleSet | None,
    deck: DeckSource,
    seed: int | None,
) -> BenchmarkManifest:
    """The options decide the protocol. What they leave open is taken from the first of the stored folders."""
    stored = [read_manifest(source) for source in sources]
    if stored:
        first = stored[0].protocol()
        lang, small, rules = lang or first.lang, small or first.size == "small", rules or first.rules
        study, deck = study or first.study or None, deck or stored[0].deck()
        seed = first.seed if seed is None else seed
    protocol = make_protocol(lang, "small" if small else "full", study, rules, deck, seed or 0)
    keywords = load_deck(deck, protocol.lang).words if has_own_deck(protocol) else ()
    manifest = BenchmarkManifest(settings=msgspec.to_builtins(protocol), keywords=keywords)
    for source, other in zip(sources, stored, strict=True):
        # Other checksums are no obstacle, since the games are attacked afresh.
        settings = other.settings | {"checksums": protocol.checksums}
        if difference := manifest.difference_from(msgspec.structs.replace(other, settings=settings)):
            raise DwenvError(f"{source}: holds games of another protocol ({difference})")
    return manifest


def _start_listeners(protocol: Protocol, deck: Deck | None, specs: Specs, taken: list[str]) -> dict[str, Agent]:
    roster = Roster()
    if clashes := set(roster.enrol_all(specs)).intersection(taken):
        raise DwenvError(f"the benchmark has {min(clashes)!r} already; to add yours, name it as NAME=SPEC")
    return start_agents(roster, protocol.lang, deck, None, protocol.rules)


def _run(options: Mapping[str, object], name: str, spec: Spec, out: Path, progress: Progress) -> Run:
    if name in (JUDGE, OPPONENT) and spec != name:
        raise DwenvError(f"the benchmark has an agent called {name!r}; give yours another name")
    specs = {JUDGE: JUDGE, OPPONENT: OPPONENT, name: spec}
    seats = [Entrant(name, name, JUDGE, OPPONENT)]
    return Run("benchmark", seats, [Pairing(0, 0, 0)], specs, out=out, progress=progress, **options)  # type: ignore[arg-type]


def _stored_games(protocol: Protocol) -> list[Record]:
    """Those that the entrant decodes and intercepts. One that is prepared for another deck or other rules gets none."""
    if {"deck", "rules"}.intersection(protocol.differences()):
        return []
    return list(read_records(frozen.stored_turns(protocol.lang)))[: protocol.stored_games]


def _copy_entrants(source: Path, folder: Path) -> Iterator[str]:
    for other in EntrantFolder.all_in(source):
        EntrantFolder.named(folder, other.info.agent).copy_from(other)
        yield other.info.agent


def _play(entrant: EntrantFolder, run: Run, spec: Spec, stored: Sequence[Record]) -> None:
    """All that needs the entrant's code: its games, and its guesses on the stored turns."""
    info, agent = entrant.info, run.agents[entrant.info.agent]
    try:
        for _ in run.records():
            pass
        for role in _GUESSING:
            if stored and role not in info.stored_guesses:
                info.stored_guesses[role] = guess(Guesses(info.agent), agent, role, stored, range(len(stored)))
    finally:
        # Also after an interruption, since the part that is resumed may not load it again.
        info.loaded_reserved_data |= loaded_reserved_data(agent, users_module(spec))
        if entrant.played.exists():
            entrant.save_info()


def _estimates(
    protocol: Protocol,
    deck: Deck | None,
    runs: Mapping[str, Run],
    stored: Sequence[Record],
    added: Listeners,
    entrants: int,
) -> Iterable[Estimate]:
    stored_views = [view for role in _GUESSING for game in stored for view, _ in game.views(role)]
    for name, run in runs.items():
        yield from run.estimate()
        yield from estimate_moves(name, run.agents[name], stored_views)
    setup = CheckedOptions.of(rules=protocol.rules, lang=protocol.lang, deck=deck)
    games = [game for game, _ in sample_games(setup)]
    attacked = protocol.trial + protocol.validation
    for role, agents, count in (("interceptor", added.attackers, attacked), ("decoder", added.readers, protocol.trial)):
        views = [view for game in games for view, _ in game.views(role)]
        for name, agent in agents.items():
            yield from estimate_moves(name, agent, views, entrants * count / len(games))
