"""Simulated audits shared among processes, with a result that does not depend on how many."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing.pool import Pool

import numpy as np

from linkqa.core.safe_path import safe_path
from linkqa.sampling.goal import Goal
from linkqa.simulation.clerks import Clerks
from linkqa.simulation.population import Population
from linkqa.simulation.simulate import Audited, audit

AUDITS_OF_A_PROCESS = 100
"""For fewer, a process takes longer to start than it saves."""
_TASKS = 50
"""The audits are handed out in about so many lots, since each lot is sent its population."""


@dataclass(frozen=True)
class Simulator:
    """Simulates audits in a pool of processes, or else in this one."""

    pool: Pool | None = None

    def audits(
        self, population: Population, goal: Goal, clerks: Clerks, *, replicates: int, seed: int
    ) -> Iterator[Audited]:
        """Each audit in turn. Its random draws follow from the seed and its own number alone."""
        numbered = partial(_numbered_audit, population, goal, clerks, seed)
        if self.pool is None:
            return map(numbered, range(replicates))
        return self.pool.imap(numbered, range(replicates), 1 + replicates // _TASKS)


@contextmanager
def open_simulator(audits: int, cores: int | None = None) -> Iterator[Simulator]:
    """A simulator for about so many audits, on at most these `cores` or else on all."""
    processes = min(cores or os.cpu_count() or 1, audits // AUDITS_OF_A_PROCESS)
    if processes < 2:
        yield Simulator()
        return
    with safe_path():
        pool = multiprocessing.get_context("spawn").Pool(processes, _leave_ctrl_c)
    with pool:
        yield Simulator(pool)


def _leave_ctrl_c() -> None:
    """Ctrl-C reaches every process, and is left to the first, which then ends the others."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _numbered_audit(
    population: Population, goal: Goal, clerks: Clerks, seed: int, number: int
) -> Audited:
    return audit(population, goal, clerks, np.random.default_rng([seed, number]))
