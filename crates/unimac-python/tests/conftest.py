"""These tests run against the installed package. `.ci/front-ends` sets the variables they read."""

import json
import os
import random
import subprocess
import sys

import pytest

import unimac


@pytest.fixture(params=unimac.algorithms(), ids=lambda algorithm: algorithm.name)
def algorithm(request):
    return request.param


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture(autouse=True)
def usual_state(tmp_path, monkeypatch):
    """Where the command keeps its state, and the package must not."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "usual-state"))
    return tmp_path / "usual-state"


@pytest.fixture
def python():
    """What a new interpreter prints, errors included."""

    def run(code, **variables):
        arguments = [sys.executable, "-c", f"import unimac\n{code}"]
        options = {"capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(arguments, env=os.environ | variables, **options)
        return (done.stdout + done.stderr).strip()

    return run


@pytest.fixture
def rot():
    """Changes one byte of a file, and keeps its time."""

    def flip(file, offset=0):
        before = file.stat()
        with open(file, "r+b") as opened:
            byte = os.pread(opened.fileno(), 1, offset)[0]
            os.pwrite(opened.fileno(), bytes([byte ^ 1]), offset)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    return flip


@pytest.fixture
def command_json():
    """Runs the `unimac` command, and returns its JSON."""

    def run(*arguments):
        done = subprocess.run([os.environ["UNIMAC"], *arguments, "--json"], stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    return run


@pytest.fixture
def command():
    """Runs the `unimac` command, and returns its exit status."""
    return lambda *arguments: subprocess.run([os.environ["UNIMAC"], *arguments]).returncode


@pytest.fixture
def key_file(tmp_path):
    unimac.keygen(tmp_path / "key")
    return tmp_path / "key"


@pytest.fixture
def tree(tmp_path, rng):
    """Seven paths, one with a name that is not UTF-8."""
    root = tmp_path / "tree"
    (root / "folder").mkdir(parents=True)
    (root / "link").symlink_to("folder")
    sizes = {"empty": 0, "small": 100, "folder/large": 3 << 20, "folder/x.tmp": 5, "caf\udce9": 9}
    for name, size in sizes.items():
        (root / name).write_bytes(rng.randbytes(size))
        os.utime(root / name, (1e9, 1e9))  # so that an edit is sure to give a new time
    return root


@pytest.fixture
def endless(tree):
    """A tree that takes minutes in format 1, which must hash every byte of a hole."""
    with open(tree / "sparse", "wb") as sparse:
        sparse.truncate(1 << 43)
    return tree
