"""Where batches are played: in this process, on a pool of processes, or on a Ray cluster.

Each plays on one thread, so that no sum is taken in an order that depends on the machine or the worker count.
"""

import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import json
from threadpoolctl import threadpool_limits

from dwenv.agents.interface.agent import Agent
from dwenv.agents.specs import Spec, make_agent
from dwenv.errors import DwenvError
from dwenv.evaluation.runs.plan import Batch, Plan
from dwenv.evaluation.runs.playing import play_batch
from dwenv.evaluation.runs.watchdog import Watchdog
from dwenv.rules.records import Record
from dwenv.words import Deck, Vocabulary, load_deck
from dwenv.words.reserved import users_of_reserved_data, watch_reserved_files

Submit = Callable[[Batch], "Future[bytes]"]
Played = Generator[Iterable[Record], None, None]
_QUEUED_PER_WORKER = 2


@dataclass(frozen=True)
class Job:
    """All that a worker needs to play any batch. A word list of `None` is the bundled one."""

    plan: Plan
    specs: Mapping[str, Spec]
    deck: Deck | None
    vocabulary: Vocabulary | None
    replies: Path

    def play(self, batch: Batch, agents: Mapping[str, Agent]) -> Iterator[Record]:
        return play_batch(self.plan, batch, load_deck(self.deck, self.plan.lang), agents, self.replies)


def start_agents(
    specs: Mapping[str, Spec], lang: str, deck: Deck | None, vocabulary: Vocabulary | None, rules: str
) -> dict[str, Agent]:
    agents = {}
    with Watchdog() as watchdog:
        for name, spec in specs.items():
            # The name alone, since the options have not yet been checked for secrets.
            watchdog.awaiting(f"agent {name.partition(',')[0]!r} to start")
            agents[name] = make_agent(spec, lang, deck=deck, vocabulary=vocabulary, rules=rules)
    return agents


def play_here(job: Job, batches: Iterable[Batch], agents: Mapping[str, Agent]) -> Played:
    with threadpool_limits(1):
        for batch in batches:
            yield job.play(batch, agents)


def play_elsewhere(job: Job, batches: Iterable[Batch], workers: int, ray: str | None) -> Played:
    """Each batch's records, in whatever order they are ready. Few batches are in flight, so memory stays flat."""
    import cloudpickle

    # The random part tells a long-lived worker that this is a new run, whose agents it must load afresh.
    packed = cloudpickle.dumps((os.urandom(8), Path.cwd(), cloudpickle.dumps(job)))
    with _ray_cluster(packed, ray) if ray else _process_pool(packed, workers) as (submit, capacity):
        waiting, running = iter(batches), set[Future[bytes]]()
        while running := running | set(map(submit, islice(waiting, _QUEUED_PER_WORKER * capacity() - len(running)))):
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                records, users = json.decode(future.result(), type=tuple[list[Record], set[str]])
                users_of_reserved_data.update(users)
                yield records


@contextmanager
def _process_pool(packed: bytes, workers: int) -> Iterator[tuple[Submit, Callable[[], int]]]:
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(workers, initializer=_die_with, initargs=(os.getpid(),))
    try:
        yield (lambda batch: pool.submit(_play, packed, batch)), lambda: workers
    except BrokenExecutor as error:
        raise DwenvError("a worker process died, perhaps for lack of memory; finished games are kept") from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _ray_cluster(packed: bytes, address: str) -> Iterator[tuple[Submit, Callable[[], int]]]:
    import ray
    from ray.exceptions import RayError, RayTaskError

    ours = not ray.is_initialized()
    try:
        if ours:
            # Ray would report on a cluster that it starts here, unless the user has already chosen.
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        task, shared, most = ray.remote(_play), ray.put(packed), [1]

        def capacity() -> int:
            # It follows a cluster that grows, and never falls below what is already in flight.
            most[0] = max(most[0], int(ray.cluster_resources().get("CPU", 1)))
            return most[0]

        yield (lambda batch: task.remote(shared, batch).future()), capacity
    except (RayError, ConnectionError) as error:
        if isinstance(error, RayTaskError) and isinstance(error.cause, DwenvError):
            raise error.cause from None
        raise DwenvError(f"Ray at {address}: {str(error).strip().splitlines()[-1]}") from error
    finally:
        if ours:
            ray.shutdown()


def _play(packed: bytes, batch: Batch) -> bytes:
    """The batch's records, and who has loaded reserved data. JSON crosses between processes faster than a pickle."""
    # Standard output is for results, whatever an agent prints.
    with redirect_stdout(sys.stderr):
        job, agents = _unpack(packed)
        return json.encode((list(job.play(batch, agents)), users_of_reserved_data))


@lru_cache(maxsize=1)
def _unpack(packed: bytes) -> tuple[Job, dict[str, Agent]]:
    """Load the run's agents, once in each worker."""
    _, folder, pickled_job = pickle.loads(packed)
    if folder.is_dir():
        os.chdir(folder)
        sys.path.append(str(folder))
    job: Job = pickle.loads(pickled_job)
    if job.plan.kind == "benchmark":
        watch_reserved_files()
    agents = start_agents(job.specs, job.plan.lang, job.deck, job.vocabulary, job.plan.rules)
    threadpool_limits(1)
    return job, agents


def _die_with(parent: int) -> None:
    """A pool's workers would outlive a parent that is killed outright."""
    import psutil

    def watch() -> None:
        # Not by os.getppid, which on Windows goes on naming a dead parent, or names a launcher.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
