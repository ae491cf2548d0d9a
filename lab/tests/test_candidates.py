import subprocess
from functools import reduce
from random import Random

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from strategies import candidates

from unimac_lab.aes import aes_round
from unimac_lab.candidate_file import SHIPPED, dump, load, parse
from unimac_lab.simulate import hash_message


def encrypt(key, block):
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(block)


def xor(a, b):
    return bytes(x ^ y for x, y in zip(a, b, strict=True))


def tag(name, key, nonce, message):
    """Finalise the simulated hash as the designers' MACs do."""
    candidate = load(name)
    outputs = candidate.wires if name == "petitmac" else candidate.state
    subkeys = (encrypt(key, i.to_bytes(16, "little")) for i in range(64))
    initial = b"".join(next(subkeys) for _ in candidate.state)
    final = [next(subkeys) for _ in range(len(outputs) + 9)]
    nonce_key, outer_key = next(subkeys), next(subkeys)

    def keyed_round(block, round_key):
        return aes_round(np.frombuffer(xor(block, round_key), np.uint8)).tobytes()

    wires = hash_message(candidate, initial, message)
    parts = (reduce(keyed_round, final[j : j + 10], wires[wire]) for j, wire in enumerate(outputs))
    return encrypt(outer_key, reduce(xor, parts, xor(encrypt(nonce_key, nonce), nonce)))


@pytest.mark.parametrize("length", [0, 1, 15, 16, 63, 64, 65, 1000])
@pytest.mark.parametrize("name", SHIPPED)
def test_simulation_gives_the_librarys_tag(unimac, name, length):
    random = Random(length)
    key, nonce, message = random.randbytes(16), random.randbytes(16), random.randbytes(length)
    command = [unimac, "mac", "-a", name, "--key-hex", key.hex(), "--nonce", nonce.hex()]
    expected = subprocess.run(command, input=message, capture_output=True, check=True).stdout
    assert tag(name, key, nonce, message).hex() == expected.decode().strip()


@given(candidates())
def test_a_written_candidate_reads_back(candidate):
    assert parse(dump(candidate)) == candidate


GOOD = 'message = ["m"]\n[state]\nX = "A(X) ^ R"\n[memory]\nR = "m"\n'


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("message", "mesage", "mesage: unknown field"),
        ('message = ["m"]', "", "message: must name"),
        ('["m"]', "4", "message: must name"),
        ('["m"]', '["m", 7]', "message: 7 cannot name a wire"),
        ('["m"]', '["m", "X"]', "state: the name X is already taken"),
        ("[state]", "name = 3\n[state]", "name: must be"),
        ("[state]", "blank_rounds = true\n[state]", "blank_rounds: must be"),
        ('X = "A(X) ^ R"', "", "state: must be a table"),
        ('"A(X) ^ R"', "1", "state.X: must be an XOR"),
        ("A(X) ^ R", "A(X) + R", "state.X: must be an XOR"),
        ("A(X) ^ R", "A(X ^ R", "state.X: must be an XOR"),
        ("A(X) ^ R", "A(X, R)", "state.X: must be an XOR"),
        ("A(X) ^ R", "A(Y) ^ R", "state.X: Y is not a wire"),
        ("A(X) ^ R", "R ^ A(X) ^ R", "state.X: R appears twice"),
        ("A(X) ^ R", "A(" * 500 + "X" + ")" * 500, "state.X: longer than"),
        ("A(X) ^ R", "X ^ R", "state: no wire has an AES round"),
        ('R = "m"', 'R = "m ^ X"', "memory.R: X is not memory"),
        ('R = "m"', 'R = "A(m)"', "memory.R: A(m) is not memory"),
        ("[memory]", "[memory", "not valid TOML"),
    ],
)
def test_a_malformed_candidate_names_the_field(refused, tmp_path, old, new, complaint):
    path = tmp_path / "bad.toml"
    path.write_text(GOOD.replace(old, new))
    assert f"{path}: {complaint}" in refused("bench", path, "--emit")


def test_an_unreadable_candidate_is_named(refused, tmp_path):
    (tmp_path / "binary").write_bytes(b"\xff\xfe")
    assert "not a shipped candidate (lemac, lemac0, petitmac)" in refused("trails", "lemack")
    assert "Is a directory" in refused("trails", tmp_path)
    assert "binary: 'utf-8' codec" in refused("trails", tmp_path / "binary")
