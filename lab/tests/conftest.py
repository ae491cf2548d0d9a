import json
import os
import shutil

import pytest
from hypothesis import settings

from unimac_lab.cli import run

settings.register_profile("lab", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("lab")


@pytest.fixture(scope="session")
def unimac():
    path = shutil.which(os.environ.get("UNIMAC") or "unimac")
    if path is None:
        pytest.fail("no unimac command: run `cargo build --release`, and name it in UNIMAC")
    return path


@pytest.fixture
def lab(capsys):
    """Run the command in this process, and return what it prints."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out) if "--json" in arguments else out

    return call


@pytest.fixture
def refused(capsys):
    """Run the command where it must fail, and return its message."""

    def call(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        out, err = capsys.readouterr()
        assert (status, out) == (2, "")
        return err

    return call
