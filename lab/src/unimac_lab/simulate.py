"""Run a candidate on real values, many instances at once."""

from functools import reduce

import numpy as np

from .aes import Bytes, aes_round
from .candidate import Candidate


def xor_all(terms: list[Bytes]) -> Bytes:
    """XOR arrays of blocks."""
    return reduce(np.bitwise_xor, terms)


def absorb(candidate: Candidate, wires: Bytes, message: Bytes) -> Bytes:
    """Take `wires[wire, ..., 16]` through the rounds of `message[round, block, ..., 16]`."""
    values = list(wires)
    for blocks in message:
        values = candidate.step(values, list(blocks), aes_round, xor_all)
    return np.array(values)


def initial_wires(candidate: Candidate, key: Bytes) -> Bytes:
    """Put `key[wire, ..., 16]` in the state, and zero in the memory."""
    return np.concatenate([key, np.zeros((len(candidate.memory), *key.shape[1:]), np.uint8)])


def hash_message(candidate: Candidate, key: bytes, message: bytes) -> dict[str, bytes]:
    """Pad with 0x01 and zeros, run the blank rounds too, and return every wire. Not a MAC."""
    chunk = 16 * len(candidate.message)
    rounds = len(message) // chunk + 1 + candidate.blank_rounds
    padded = np.frombuffer((message + b"\x01").ljust(rounds * chunk, b"\0"), np.uint8)
    state = np.frombuffer(key, np.uint8).reshape(len(candidate.state), 16)
    final = absorb(candidate, initial_wires(candidate, state), padded.reshape(rounds, -1, 16))
    return dict(zip(candidate.wires, map(bytes, final), strict=True))
