"""Judge candidates in several processes until the time or the count is reached."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from tqdm import tqdm

from ..errors import LabError
from .journal import Journal
from .sieve import Outcome, Plan, judge


def explore(plan: Plan, journal: Journal, seconds: float, count: int | None, jobs: int) -> None:
    """Fill the journal. `seconds` and `count` include what earlier runs have done."""
    start = time.monotonic() - journal.seconds
    deadline = start + seconds
    queue = _Queue(plan, journal, count)
    kept = sum(outcome.verdict == "kept" for outcome in journal.outcomes.values())
    running: set[Future[Outcome | None]] = set()
    context = multiprocessing.get_context("spawn")  # a fork would inherit the journal's lock
    bar = "{percentage:3.0f}%|{bar}| {n:.0f} of {total:.0f} s{postfix}"
    with (
        ProcessPoolExecutor(jobs, context, initializer=_die_with_parent) as pool,
        tqdm(total=seconds, bar_format=bar, disable=None) as progress,
    ):
        try:
            while True:
                while len(running) < jobs and time.monotonic() < deadline:
                    if (index := queue.take()) is None:
                        break
                    running.add(pool.submit(judge, plan, index, deadline))
                if not running:
                    return
                done, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                for outcome in (future.result() for future in done):
                    journal.add(outcome, time.monotonic() - start)
                    if outcome:
                        queue.charge(outcome)
                        kept += outcome.verdict == "kept"
                progress.set_postfix_str(f"{len(journal.outcomes)} judged, {kept} kept", False)
                progress.update(min(seconds, time.monotonic() - start) - progress.n)
        except BrokenProcessPool:
            raise LabError("a worker was killed; run the same command to resume") from None


class _Queue:
    """Hands out numbers so that the shapes get equal work, however fast their candidates fall."""

    def __init__(self, plan: Plan, journal: Journal, count: int | None) -> None:
        self._journal, self._count = journal, count
        self._next = list(range(len(plan.shapes)))
        self._work = [0.0] * len(plan.shapes)
        for outcome in journal.outcomes.values():
            self.charge(outcome)

    def charge(self, outcome: Outcome) -> None:
        self._work[outcome.index % len(self._work)] += outcome.work

    def take(self) -> int | None:
        shapes = len(self._next)
        while due := [index for index in self._next if self._count is None or index < self._count]:
            index = min(due, key=lambda index: (self._work[index % shapes], index))
            self._next[index % shapes] += shapes
            if index not in self._journal.outcomes:
                return index
        return None


def _die_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
