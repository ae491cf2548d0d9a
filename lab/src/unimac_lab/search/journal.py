"""A search's record on disk: its plan, then a line of JSON for each candidate judged."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

from ..errors import LabError
from .sieve import Outcome, Plan


class Journal:
    """The outcomes so far, and the time that they took."""

    def __init__(self, file: BinaryIO, plan: Plan) -> None:
        self._file = file
        self.outcomes: dict[int, Outcome] = {}
        self.seconds = 0.0

        header = {**asdict(plan), "shapes": [str(shape) for shape in plan.shapes]}
        file.seek(0)
        *lines, torn = file.read().split(b"\n")
        for number, line in enumerate(lines, start=1):
            try:
                record = json.loads(line)
                if number > 1:
                    self.seconds = float(record.pop("seconds"))
                    if record:
                        self.outcomes[record["index"]] = Outcome(**record)
                elif other := [key for key in header if record[key] != header[key]]:
                    raise LabError(
                        f"{file.name} is from a search with {other[0]} {record[other[0]]}; "
                        "give the same to resume it, or use another directory"
                    )
            except (ValueError, KeyError, TypeError, AttributeError):
                raise LabError(f"{file.name}: line {number} is damaged") from None
        file.truncate(file.tell() - len(torn))  # what a kill left of the last line
        if not lines:
            self._write(header)

    def add(self, outcome: Outcome | None, seconds: float) -> None:
        """Record that the search has run for `seconds`, and any outcome that came then."""
        self.seconds = seconds
        if outcome:
            self.outcomes[outcome.index] = outcome
        self._write({**(asdict(outcome) if outcome else {}), "seconds": round(seconds, 3)})

    def _write(self, record: object) -> None:
        self._file.write(json.dumps(record).encode() + b"\n")
        self._file.flush()


@contextmanager
def open_journal(directory: Path, plan: Plan) -> Iterator[Journal]:
    """Start or resume the journal in `directory`, and keep other searches out of it."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "journal.jsonl").open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another search is running in {directory}") from None
        yield Journal(file, plan)
