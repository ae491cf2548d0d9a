"""Prints the public names of the installed package `unimac`, with their signatures."""

import inspect
from collections.abc import Iterator

import unimac
import unimac.dask
import unimac.ssh

PROTOCOLS = ("__bool__", "__enter__", "__eq__", "__exit__", "__hash__")


def describe(name: str, value: object) -> Iterator[str]:
    if inspect.isclass(value):
        bases = ", ".join(base.__name__ for base in value.__bases__)
        arguments = "" if issubclass(value, Exception) else inspect.signature(value)
        yield f"class {name}({bases}): {arguments}".rstrip()
        for member in sorted(vars(value)):
            if not member.startswith("_") or member in PROTOCOLS:
                yield from describe(f"{name}.{member}", getattr(value, member))
    else:
        yield f"{name}{inspect.signature(value) if callable(value) else ''}"


for module in (unimac, unimac.ssh, unimac.dask):
    for name in sorted(module.__all__):
        print(*describe(f"{module.__name__}.{name}", getattr(module, name)), sep="\n")
