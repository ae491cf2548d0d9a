"""Split a proof into cases, by which of the first message blocks differ.

The cases together take about as much work as the whole. But they run side by side, and since
CP-SAT forgets what it has learned whenever the model changes, a false answer then costs one case
and not the whole proof.
"""

import math
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import product
from typing import TypeAlias

from .counts import CountModel
from .sat import Budget, OutOfTime, Solution

Case: TypeAlias = tuple[bool, ...]

_SPLIT = 2  # blocks
_PATIENCE = 3.0  # work before a case is split
_GROWTH = 1.12  # of the patience, for each block fixed: late blocks do less to simplify a case


class Cases:
    """A partition of all trails, refined where the solver is slow and kept between limits."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._open: list[Case] = [()]
        self._closed: list[Case] = []

    def reopen(self) -> None:
        """Forget which cases are refuted, as a higher limit demands."""
        self._open, self._closed = sorted(self._open + self._closed), []

    def answers(self, model: CountModel, budget: Budget) -> Iterator[frozenset[int]]:
        """Yield sets of active calls until all cases are refuted. Forbid each before the next."""
        running: dict[Future[Solution | None], Case] = {}
        with ThreadPoolExecutor(self._threads) as pool:
            while self._open:
                waiting = [case for case in self._open if case not in running.values()]
                for case in waiting[: self._threads - len(running)]:
                    divisible = len(case) + _SPLIT <= model.blocks
                    patience = _PATIENCE * _GROWTH ** len(case) if divisible else math.inf
                    running[pool.submit(model.question(case, budget.part(patience)))] = case
                future = wait(running, return_when=FIRST_COMPLETED).done.pop()
                case = running.pop(future)
                try:
                    solution = future.result()
                except OutOfTime:
                    if budget.exhausted or len(case) + _SPLIT > model.blocks:
                        raise
                    at = self._open.index(case)
                    endings = product((False, True), repeat=_SPLIT)
                    self._open[at : at + 1] = [case + ending for ending in endings]
                    continue
                if solution is None:
                    self._open.remove(case)
                    self._closed.append(case)
                elif (active := model.active_calls(solution)) is not None:
                    yield active
