"""Judge one candidate of a search, with the cheap tests first."""

import time
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Literal, TypeAlias

from ..candidate import Candidate
from ..trails.bytewise import weight
from ..trails.prove import TARGET, Prover
from ..trails.sat import Budget, OutOfTime
from .shape import Shape

Verdict: TypeAlias = Literal["weak", "undecided", "kept"]

_SHORT_ROUNDS = 7
_SCOUTING_WORK = 0.5


@dataclass(frozen=True)
class Plan:
    """All that decides a search's results. Time and the number of cores only decide how many."""

    shapes: tuple[Shape, ...]
    seed: int
    rounds: int | None
    effort: float

    def shape(self, index: int) -> Shape:
        """Return the shape of a candidate. The shapes take the numbers in turn."""
        return self.shapes[index % len(self.shapes)]

    def candidate(self, index: int) -> Candidate:
        """Draw the candidate with this number."""
        return self.shape(index).draw(Random(f"{self.seed}/{index}"), f"s{self.seed}-{index}")


@dataclass(frozen=True)
class Outcome:
    """What became of a candidate."""

    index: int
    verdict: Verdict
    lower_bound: int | None
    best: int | None
    """The active S-boxes of the lightest pattern found."""
    work: float


def judge(plan: Plan, index: int, deadline: float) -> Outcome | None:
    """Return a candidate's outcome, or None if the deadline came before its effort was spent."""
    budget = Budget(deadline, plan.effort)
    verdict, bound, best = sieve(plan.candidate(index), plan.rounds, budget)
    outcome = Outcome(index, verdict, bound, best, round(budget.spent, 3))
    return outcome if time.monotonic() < deadline else None


def sieve(
    candidate: Candidate, rounds: int | None, budget: Budget
) -> tuple[Verdict, int | None, int | None]:
    """Return the verdict, the proved lower bound and the weight of the best pattern."""
    # Most candidates fall to a short trail with few active calls.
    quick = Prover(candidate, min(_SHORT_ROUNDS, rounds or _SHORT_ROUNDS), enough=TARGET - 1)
    quick.scout(budget.part(_SCOUTING_WORK))
    if quick.progress.best is not None and weight(quick.progress.best) < TARGET:
        return "weak", 0, weight(quick.progress.best)

    prover = Prover(candidate, rounds, enough=TARGET - 1)
    with suppress(OutOfTime):
        # Low limits find the next weakest sooner; those above the target rank the survivors.
        limit = TARGET - 13
        while not prover.done:
            prover.decide(limit, budget)
            limit += 4 if limit < TARGET - 1 else 1
    bound = prover.progress.lower_bound
    best = None if prover.progress.best is None else weight(prover.progress.best)
    if best is not None and best < TARGET:
        return "weak", bound, best
    # With no bound, the rounds are too few for any collision, which says nothing of strength.
    return "kept" if bound is not None and bound >= TARGET else "undecided", bound, best
