"""Read and write candidates as TOML."""

import ast
import json
import keyword
import re
import tomllib
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Any

from .candidate import Aes, Candidate, Sum, show, walk
from .errors import LabError

SHIPPED = ("lemac", "lemac0", "petitmac")

_FIELDS = ("name", "message", "blank_rounds", "state", "memory")
_MAX_COUNT = 64  # of wires, blocks or blank rounds: far beyond any register file
_MAX_EXPRESSION = 500  # characters, which keeps the parser's recursion shallow


def load(source: str) -> Candidate:
    """Return the shipped candidate of that name, or else read that file."""
    path = (
        files(__package__) / "candidates" / f"{source}.toml" if source in SHIPPED else Path(source)
    )
    try:
        return parse(path.read_text(encoding="utf-8-sig"), default_name=Path(source).stem)
    except FileNotFoundError:
        raise LabError(
            f"{source}: no such file, and not a shipped candidate ({', '.join(SHIPPED)})"
        ) from None
    except (OSError, UnicodeDecodeError, LabError) as error:
        raise LabError(f"{source}: {error}") from None


def parse(text: str, default_name: str = "candidate") -> Candidate:
    """Parse and check a candidate. An error begins with the field at fault."""
    try:
        fields = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise LabError(f"not valid TOML: {error}") from None
    for field in fields:
        if field not in _FIELDS:
            raise LabError(f"{field}: unknown field; the fields are {', '.join(_FIELDS)}")

    name = fields.get("name", default_name)
    if not isinstance(name, str) or not name or not name.isprintable():
        raise LabError("name: must be one line of text")
    message = fields.get("message")
    if not isinstance(message, list) or not 1 <= len(message) <= _MAX_COUNT:
        raise LabError(f'message: must name the 1 to {_MAX_COUNT} blocks of a round, as ["a", "b"]')
    blank_rounds = fields.get("blank_rounds", 0)
    if type(blank_rounds) is not int or not 0 <= blank_rounds <= _MAX_COUNT:
        raise LabError(f"blank_rounds: must be a whole number from 0 to {_MAX_COUNT}")

    state = _table("state", fields.get("state"), least=1)
    memory = _table("memory", fields.get("memory", {}), least=0)
    candidate = Candidate(name, tuple(message), state, memory, blank_rounds)
    _check_names(candidate)
    _check_wiring(candidate)
    return candidate


def dump(candidate: Candidate) -> str:
    """Write the text that `parse` reads back as the same candidate."""
    lines = [
        f"name = {json.dumps(candidate.name, ensure_ascii=False)}",
        f"message = {json.dumps(candidate.message)}",
        f"blank_rounds = {candidate.blank_rounds}",
    ]
    for field, table in (("state", candidate.state), ("memory", candidate.memory)):
        lines += ["", f"[{field}]", *(f'{wire} = "{show(sum_)}"' for wire, sum_ in table.items())]
    return "\n".join(lines) + "\n"


def _table(field: str, table: Any, least: int) -> dict[str, Sum]:
    if not isinstance(table, dict) or not least <= len(table) <= _MAX_COUNT:
        raise LabError(f"{field}: must be a table of {least} to {_MAX_COUNT} wires")
    return {wire: _expression(f"{field}.{wire}", text) for wire, text in table.items()}


def _expression(field: str, text: Any) -> Sum:
    malformed = LabError(f'{field}: must be an XOR of wires and AES rounds, such as "A(X0) ^ m"')

    def terms(node: ast.expr) -> Sum:
        match node:
            case ast.Name(id=wire):
                return (wire,)
            case ast.Call(func=ast.Name(id="A"), args=[operand], keywords=[]):
                return (Aes(terms(operand)),)
            case ast.BinOp(left=left, op=ast.BitXor(), right=right):
                found = terms(left) + terms(right)
                [(term, count)] = Counter(found).most_common(1)
                if count > 1:
                    raise LabError(f"{field}: {term} appears twice and would cancel")
                return found
        raise malformed

    if not isinstance(text, str):
        raise malformed
    if len(text) > _MAX_EXPRESSION:
        raise LabError(f"{field}: longer than {_MAX_EXPRESSION} characters")
    try:
        return terms(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError):
        raise malformed from None


def _check_names(candidate: Candidate) -> None:
    seen = {"A"}
    for field in ("message", "state", "memory"):
        for name in getattr(candidate, field):
            valid = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)
            if not valid or keyword.iskeyword(name):
                raise LabError(f"{field}: {name!r} cannot name a wire; use a name such as X0")
            if name in seen:
                raise LabError(f"{field}: the name {name} is already taken")
            seen.add(name)


def _check_wiring(candidate: Candidate) -> None:
    for wire, update in candidate.state.items():
        for term in walk(update):
            if isinstance(term, str) and term not in (*candidate.wires, *candidate.message):
                raise LabError(f"state.{wire}: {term} is not a wire or a message block")
    for wire, update in candidate.memory.items():
        for term in update:
            if term not in (*candidate.memory, *candidate.message):
                raise LabError(
                    f"memory.{wire}: {term} is not memory or a message block; "
                    "the schedule is linear and cannot read the state"
                )
    if not candidate.calls:
        raise LabError("state: no wire has an AES round, A(...)")
