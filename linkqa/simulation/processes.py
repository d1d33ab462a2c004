"""Simulated audits shared among processes, with a result that does not depend on how many."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from linkqa.core.safe_path import safe_path
from linkqa.sampling.goal import Goal
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import Audited, audit

AUDITS_OF_A_PROCESS = 100
"""For fewer, a process takes longer to start than it saves."""
MOST_PROCESSES = 8
_AUDITS_AT_ONCE = 5


@dataclass(frozen=True)
class Simulator:
    """Simulates audits in a pool of processes, or else in this one."""

    pool: Executor | None = None

    def audits(
        self, population: Population, goal: Goal, clerks: Clerks, *, replicates: int, seed: int
    ) -> Iterator[Audited]:
        """Each audit in turn. Its random draws follow from the seed and its own number alone."""
        numbered = partial(_numbered_audit, population, goal, clerks, seed)
        if self.pool is None:
            return map(numbered, range(replicates))
        return self.pool.map(numbered, range(replicates), chunksize=_AUDITS_AT_ONCE)


@contextmanager
def open_simulator(audits: int, cores: int | None = None) -> Iterator[Simulator]:
    """A simulator for about so many audits, on at most these `cores` or else on all."""
    processes = min(cores or os.cpu_count() or 1, audits // AUDITS_OF_A_PROCESS, MOST_PROCESSES)
    if processes < 2:
        yield Simulator()
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        with safe_path():
            # Each of these starts a process, which loads its libraries while the caller prepares.
            for _ in range(processes):
                pool.submit(int)
            yield Simulator(pool)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the process that started this one, and end even if that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _numbered_audit(
    population: Population, goal: Goal, clerks: Clerks, seed: int, number: int
) -> Audited:
    return audit(population, goal, clerks, np.random.default_rng([seed, number]))
