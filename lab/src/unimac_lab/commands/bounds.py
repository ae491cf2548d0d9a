"""`unimac-lab bounds`."""

import inspect
import json
import runpy
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from ..bounds import elihash, matrix, multiply, raiju, square
from ..bounds.exact import worst_cases
from ..bounds.toy import Family
from ..errors import LabError

_MAX_SIZE = 256  # keeps the arithmetic that sizes an enumeration instant


def run(options: Namespace) -> None:
    """Enumerate one family, those of a file, or all the shipped ones."""
    names = [options.family, *options.sizes] if options.family else []
    families = _choose(names.pop(0) if names and "=" not in names[0] else None)
    sizes = dict(map(_size, names))
    results = [_enumerate(family, sizes) for family in families]
    if options.json:
        print(json.dumps(results, default=str))
    else:
        print(_details(results[0], families[0]) if len(results) == 1 else _table(results))


def _choose(name: str | None) -> list[Family]:
    def families_in(namespace: Mapping[str, object]) -> list[Family]:
        return [value for value in namespace.values() if isinstance(value, Family)]

    if name and name.endswith(".py"):
        with _blaming(name):
            if found := families_in(runpy.run_path(name)):
                return found
            raise LabError("no function is marked with @family")
    modules = (square, multiply, matrix, raiju, elihash)
    shipped = [family for module in modules for family in families_in(vars(module))]
    if chosen := [family for family in shipped if name in (None, family.name)]:
        return chosen
    known = ", ".join(family.name for family in shipped)
    raise LabError(f"{name}: not a .py file, and not one of {known}")


def _size(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if not value.isdecimal() or not value.strip("0"):
        raise LabError(f"{text}: a size is a name and a number above 0, such as bits=3")
    if len(value) > 9 or int(value) > _MAX_SIZE:
        raise LabError(f"{text}: too large to enumerate")
    return name, int(value)


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    """Name the family or file in any failure, since its code may be the user's."""
    try:
        yield
    except LabError as error:
        raise LabError(f"{source}: {error}") from None
    except Exception as error:
        raise LabError(f"{source}: {type(error).__name__}: {error}") from None


def _enumerate(family: Family, given: Mapping[str, int]) -> dict[str, Any]:
    with _blaming(family.name):
        signature = inspect.signature(family.build)
        if unknown := [name for name in given if name not in signature.parameters]:
            raise LabError(f"has no size {unknown[0]}, only {', '.join(signature.parameters)}")
        sizes = signature.bind(**given)
        sizes.apply_defaults()
        toy = family.build(**given)
        cases = worst_cases(toy)
        claim = Fraction(toy.claim)
    holds = cases[toy.event].probability <= claim
    return {
        "family": family.name,
        "sizes": sizes.arguments,
        "keys": toy.keys.size,
        "messages": toy.messages.size,
        "claim": claim,
        "event": toy.event,
        "verdict": "vacuous" if claim >= 1 else "holds" if holds else "refuted",
        **{event: vars(worst) for event, worst in cases.items()},
    }


def _sizes(result: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in result["sizes"].items())


def _witness(result: dict[str, Any], event: str) -> str:
    first, second = result[event]["messages"]
    ending = {"collision": "collide", "difference": "differ by {}", "joint": "give {}"}[event]
    return f"{first} and {second} {ending.format(result[event]['value'])}"


def _details(result: dict[str, Any], family: Family) -> str:
    meaning = ": a bound of 1 or more says nothing at this size" * (result["verdict"] == "vacuous")
    lines = [
        ("family", f"{result['family']} {_sizes(result)}"),
        ("", (inspect.getdoc(family.build) or "").partition("\n")[0]),
        ("enumerated", f"{result['keys']} keys, {result['messages']} messages"),
        *(
            (event, f"{result[event]['probability']!s:<8} {_witness(result, event)}")
            for event in ("collision", "difference", "joint")
            if event in result
        ),
        ("claimed", f"{result['event']} at most {result['claim']}"),
        ("verdict", result["verdict"] + meaning),
    ]
    return "\n".join(f"{label:<12}{text}" for label, text in lines if text)


def _table(results: list[dict[str, Any]]) -> str:
    rows = [["family", "sizes", "collision", "difference", "claimed", "verdict", "worst pair"]]
    rows += [
        [
            r["family"],
            _sizes(r),
            str(r["collision"]["probability"]),
            str(r["difference"]["probability"]),
            str(r["claim"]) + ("" if r["event"] == "difference" else f" {r['event']}"),
            r["verdict"],
            _witness(r, r["event"]),
        ]
        for r in results
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
