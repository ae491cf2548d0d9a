"""The AES round on arrays of blocks, from the definitions of FIPS 197.

No library offers a lone round. This one indexes tables by its data: it is for experiments only.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]


def _products() -> Bytes:
    table = np.zeros((256, 256), np.uint8)
    a, b = np.arange(256)[:, None], np.arange(256)
    for bit in range(8):
        table ^= (a * (b >> bit & 1)).astype(np.uint8)
        a = a << 1 ^ (a >> 7) * 0x11B
    return table


MULTIPLY = _products()
"""The multiplication table of GF(2^8)."""
INVERSE: Bytes = (MULTIPLY == 1).argmax(axis=1).astype(np.uint8)
SBOX: Bytes = np.bitwise_xor.reduce([INVERSE << i | INVERSE >> 8 - i for i in range(5)]) ^ 0x63
SHIFT_ROWS = [(i + 4 * (i % 4)) % 16 for i in range(16)]
"""Byte i of the result is byte SHIFT_ROWS[i] of the input."""


def shift_and_mix(blocks: Bytes) -> Bytes:
    """Apply the linear half of a round, ShiftRows and MixColumns, along the last axis."""
    columns = blocks[..., SHIFT_ROWS].reshape(*blocks.shape[:-1], 4, 4)
    below = [np.roll(columns, -rows, axis=-1) for rows in (1, 2, 3)]
    mixed: Bytes = MULTIPLY[2][columns] ^ MULTIPLY[3][below[0]] ^ below[1] ^ below[2]
    return mixed.reshape(blocks.shape)


def aes_round(blocks: Bytes) -> Bytes:
    """Apply one keyless round along the last axis."""
    return shift_and_mix(SBOX[blocks])
