"""Takes each front end through every algorithm."""

import hmac
import json
import subprocess

import pytest
import vectors
from front_ends import COMMAND, LIBRARIES, PROGRAMS

import unimac

MESSAGE_LENGTHS = [0, 1, 63, 1025, 70_001, (1 << 20) + 1]


def test_python_lists_the_commands_algorithms():
    listed = json.loads(subprocess.check_output([COMMAND, "algorithms", "--json"]))
    assert [row["name"] for row in listed] == [each.name for each in unimac.algorithms()]


def test_front_ends_agree(algorithm, rng):
    key_lengths = [algorithm.key_len, *algorithm.key_lengths[:3]]
    nonce_lengths = [algorithm.nonce_len, *algorithm.nonce_lengths[:20:7]]
    for i, length in enumerate(MESSAGE_LENGTHS):
        key = rng.randbytes(key_lengths[i % len(key_lengths)])
        # VMAC and raiju refuse a full-length nonce with its top bit set.
        nonce = bytes(rng.choices(range(128), k=nonce_lengths[i % len(nonce_lengths)]))
        message = rng.randbytes(length)
        tags = {end.__name__: end(algorithm, key, nonce, message) for end in LIBRARIES + PROGRAMS}
        assert len(set(tags.values())) == 1, (length, tags)
        assert len(tags["command"]) == algorithm.tag_len


def accepts(front_end, algorithm, case):
    try:
        return front_end(algorithm, case.key, case.nonce, case.message) == case.tag
    except ValueError:
        return False


WITH_VECTORS = [each.name for each in unimac.algorithms() if each.name in vectors.by_algorithm()]


def test_the_vectors_are_found():
    assert {"lemac-tree", "lemac", "umac64", "vmac64", "gmac", "cmac", "raiju"} <= set(WITH_VECTORS)


@pytest.mark.parametrize("name", WITH_VECTORS)
def test_known_answers(name):
    algorithm, cases = unimac.Algorithm(name), vectors.by_algorithm()[name]
    # Starting a program for every case would take minutes.
    for front_ends, stride in [(LIBRARIES, 1), (PROGRAMS, len(cases) // 10 + 1)]:
        for front_end in front_ends:
            for i in range(0, len(cases), stride):
                assert accepts(front_end, algorithm, cases[i]) == cases[i].valid, (front_end, i)


@pytest.mark.parametrize("front_end", LIBRARIES + PROGRAMS)
def test_hmac_is_the_standard_librarys(front_end, rng):
    key, message = rng.randbytes(100), rng.randbytes(1000)
    expected = hmac.digest(key, message, "sha256")
    assert front_end(unimac.Algorithm("hmac-sha256"), key, b"", message) == expected


def test_an_unknown_back_end_is_an_error(monkeypatch):
    unimac.backend()  # This process must have made its own choice by now.
    monkeypatch.setenv("UNIMAC_BACKEND", "abacus")
    for program in PROGRAMS:
        with pytest.raises(ValueError, match="UNIMAC_BACKEND"):
            program(unimac.Algorithm("lemac"), bytes(16), bytes(16), b"")
