"""`unimac-lab search`."""

import json
from argparse import Namespace
from collections import Counter
from typing import Any, get_args

from ..bench.generate import find_target
from ..bench.measure import host_arch, measure
from ..candidate import Candidate
from ..candidate_file import dump, load
from ..cores import cores
from ..search.journal import open_journal
from ..search.plot import plot
from ..search.shape import Shape
from ..search.sieve import Plan, Verdict
from ..search.workers import explore

_SIZE = 1 << 18
_REFERENCES = ("lemac", "petitmac")


def run(options: Namespace) -> None:
    """Judge on all cores; then, with the cores idle, time the survivors one by one."""
    plan = Plan(
        tuple(map(Shape.parse, options.shape)), options.seed, options.rounds, options.effort
    )
    for index in range(len(plan.shapes)):
        plan.candidate(index)  # a shape that cannot be wired must fail now, not later
    with open_journal(options.directory, plan) as journal:
        _speed(plan.candidate(0))  # likewise a missing compiler
        explore(plan, journal, options.seconds, options.count, options.jobs or cores())
        outcomes = [journal.outcomes[index] for index in sorted(journal.outcomes)]
        speeds: dict[int, float] = {}
        survivors: list[dict[str, Any]] = []
        for outcome in (outcome for outcome in outcomes if outcome.verdict == "kept"):
            candidate = plan.candidate(outcome.index)
            path = options.directory / f"{candidate.name}.toml"
            path.write_text(dump(candidate), encoding="utf-8")
            speeds[outcome.index] = _speed(candidate)
            survivors.append(
                {
                    "file": str(path),
                    "shape": str(plan.shape(outcome.index)),
                    "lower_bound": outcome.lower_bound,
                    "gb_per_s": speeds[outcome.index],
                }
            )
        picture = options.directory / "search.svg"
        plot(picture, plan, outcomes, speeds, {name: _speed(load(name)) for name in _REFERENCES})

    tally = Counter((plan.shape(outcome.index), outcome.verdict) for outcome in outcomes)
    result = {
        "rounds": plan.rounds,
        "seconds": round(journal.seconds, 1),
        "counts": {str(s): {v: tally[s, v] for v in get_args(Verdict)} for s in plan.shapes},
        "survivors": sorted(survivors, key=lambda survivor: -survivor["gb_per_s"]),
        "plot": str(picture),
    }
    print(json.dumps(result) if options.json else _summary(result))


def _speed(candidate: Candidate) -> float:
    return measure(candidate, find_target(host_arch(), 128), _SIZE).gb_per_s


def _summary(result: dict[str, Any]) -> str:
    covered = f"within {result['rounds']} rounds only" if result["rounds"] else "of any length"
    lines = [f"{'shape':<46}" + "".join(f"{verdict:>10}" for verdict in get_args(Verdict))]
    for shape, counts in result["counts"].items():
        lines.append(f"{shape:<46}" + "".join(f"{count:>10}" for count in counts.values()))
    if result["survivors"]:
        lines += ["", f"Lower bounds are for trails {covered}.", "bound   GB/s  file"]
    lines += [
        f"{survivor['lower_bound']:>5}  {survivor['gb_per_s']:>5.1f}  {survivor['file']}"
        for survivor in result["survivors"]
    ]
    return "\n".join([*lines, "", f"Searched for {result['seconds']} s. Plot: {result['plot']}"])
