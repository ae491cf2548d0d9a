"""Clauses and unary numbers, solved by CP-SAT."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from ortools.sat.python import cp_model

Unary: TypeAlias = Sequence[int]
"""A number n as literals: the one at index i says that n > i."""

Solution: TypeAlias = Callable[[int], bool]
"""The value of each variable."""

# The solver's own clock leaves out writing a clause, and loading it for each question.
_WORK_TO_WRITE = 6e-6
_WORK_TO_LOAD = 1e-6


class OutOfTime(Exception):
    """The budget ended before the solver had an answer."""


@dataclass
class Budget:
    """What the solver may spend. Work is CP-SAT's deterministic time, which load does not alter."""

    deadline: float
    """On the clock of `time.monotonic`."""
    work: float = math.inf
    parent: Budget | None = None
    spent: float = 0.0

    @property
    def seconds(self) -> float:
        """The time left."""
        return self.deadline - time.monotonic()

    @property
    def exhausted(self) -> bool:
        """Whether the time or the work has run out."""
        return self.seconds <= 0 or self.spent >= self.work

    def part(self, work: float = math.inf, seconds: float = math.inf) -> Budget:
        """Set aside at most this much for a side task."""
        deadline = min(self.deadline, time.monotonic() + seconds)
        return Budget(deadline, min(work, self.work - self.spent), parent=self)

    def charge(self, work: float) -> None:
        """Record work done."""
        self.spent += work
        if self.parent:
            self.parent.charge(work)


class Formula:
    """A formula in conjunctive normal form. As in CP-SAT, the negation of literal v is ~v."""

    def __init__(self) -> None:
        self._model = cp_model.CpModel()
        self._proto = self._model.proto
        self._paid_for = 0

    def literals(self, count: int) -> list[int]:
        """Make new variables."""
        first = len(self._proto.variables)
        for _ in range(count):
            self._proto.variables.add().domain.extend((0, 1))
        return list(range(first, first + count))

    def clause(self, *literals: int) -> None:
        """Require at least one of the literals."""
        self._proto.constraints.add().bool_or.literals.extend(literals)

    def equal(self, left: Iterable[int], right: Iterable[int]) -> None:
        """Require the literals to agree, pair by pair."""
        for a, b in zip(left, right, strict=True):
            if a != b:
                self.clause(~a, b)
                self.clause(a, ~b)

    def any_of(self, result: int, literals: Sequence[int]) -> None:
        """Require `result` to be the OR of the literals."""
        self.clause(~result, *literals)
        for literal in literals:
            self.clause(~literal, result)

    def never_one(self, literals: Sequence[int]) -> None:
        """Forbid that exactly one literal holds: a lone non-zero term cannot XOR to zero."""
        for i, literal in enumerate(literals):
            self.clause(~literal, *literals[:i], *literals[i + 1 :])

    def at_most(self, groups: Iterable[Sequence[Unary]], limit: int) -> None:
        """Bound the sum of all the numbers, with a running total after each group.

        The totals are what makes the proofs short: they let the solver learn "the rest costs at
        least so much" once, instead of once for each way to spend the beginning.
        """

        def add(a: Unary, b: Unary) -> Unary:
            total = self.literals(min(limit, len(a) + len(b)))
            for i in range(len(a) + 1):
                for j in range(0 if i else 1, min(len(b), limit + 1 - i) + 1):
                    reasons = [~number[k - 1] for number, k in ((a, i), (b, j)) if k]
                    self.clause(*reasons, *total[i + j - 1 : i + j])
            return total

        def tree(numbers: Sequence[Unary]) -> Unary:
            half = len(numbers) // 2
            return add(tree(numbers[:half]), tree(numbers[half:])) if half else numbers[0]

        running: Unary = ()
        for group in filter(None, groups):
            running = add(running, tree(group))

    def solve(self, budget: Budget) -> Solution | None:
        """Return a solution, or None if there is provably none."""
        return self.question((), budget)()

    def question(self, given: Iterable[int], budget: Budget) -> Callable[[], Solution | None]:
        """Prepare to solve a copy in which the `given` literals hold. Any thread may finish it."""
        if budget.exhausted:
            raise OutOfTime
        model = self._model.clone()
        for literal in given:
            model.proto.constraints.add().bool_or.literals.append(literal)
        clauses = len(self._proto.constraints)
        overhead = _WORK_TO_WRITE * (clauses - self._paid_for) + _WORK_TO_LOAD * clauses
        self._paid_for = clauses
        return partial(_solve, model, budget, overhead)


def _solve(model: cp_model.CpModel, budget: Budget, overhead: float) -> Solution | None:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    parameters.max_time_in_seconds = max(0, budget.seconds)
    parameters.max_deterministic_time = budget.work - budget.spent
    parameters.catch_sigint_signal = False
    # Plain clause learning is fastest here. A second worker would repeat the work of the first.
    parameters.num_workers = 1
    parameters.linearization_level = 0
    parameters.symmetry_level = 0
    parameters.cp_model_probing_level = 0
    parameters.cp_model_presolve = False
    parameters.use_sat_inprocessing = False
    status = solver.solve(model)
    budget.charge(solver.deterministic_time + overhead)
    if status == cp_model.INFEASIBLE:
        return None
    if status == cp_model.UNKNOWN:
        raise OutOfTime
    if status == cp_model.MODEL_INVALID:
        raise AssertionError(solver.solution_info())
    values = list(solver.response_proto.solution)
    return lambda variable: values[variable] == 1
