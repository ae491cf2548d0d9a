"""These tests run against the installed package. `.ci/front-ends` sets the variables they read."""

import os
import random
import subprocess

import pytest

import unimac


@pytest.fixture(params=unimac.algorithms(), ids=lambda algorithm: algorithm.name)
def algorithm(request):
    return request.param


@pytest.fixture
def rng():
    return random.Random(1)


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
    return root
