"""HCTR2 from Python, and its vectors from C too."""

from contextlib import ExitStack
from ctypes import create_string_buffer

import pytest
import vectors
from front_ends import c_call, c_new, sized

from unimac import Hctr2

CIPHER = Hctr2(bytes(32))


def from_python(verb, key, data, tweak):
    return getattr(Hctr2(key), verb)(data, tweak=tweak)


def in_place(verb, key, data, tweak):
    data = bytearray(data)
    getattr(Hctr2(key), f"{verb}_in_place")(data, tweak)
    return data


def from_c(verb, key, data, tweak):
    data = create_string_buffer(data, len(data))
    with ExitStack() as stack:
        c_call(f"hctr2_{verb}", c_new(stack, "hctr2", *sized(key)), *sized(data), *sized(tweak))
    return data.raw


@pytest.mark.parametrize("run", [from_python, in_place, from_c])
@pytest.mark.parametrize("file", ["HCTR2_AES128.json", "HCTR2_AES256.json"])
def test_known_answers(run, file):
    rows = vectors.load(file)
    assert rows
    for row in rows:
        key, tweak = (bytes.fromhex(row["input"][f"{name}_hex"]) for name in ("key", "tweak"))
        plain, cipher = (bytes.fromhex(row[f"{name}text_hex"]) for name in ("plain", "cipher"))
        assert run("encrypt", key, plain, tweak) == cipher
        assert run("decrypt", key, cipher, tweak) == plain


def test_the_tweak_is_empty_by_default(rng):
    data = rng.randbytes(100_000)
    assert CIPHER.encrypt(data) == CIPHER.encrypt(data, b"") != data
    assert CIPHER.decrypt(CIPHER.encrypt(data)) == data


def test_a_sector_is_tweaked_by_its_number(rng):
    plain, first = rng.randbytes(1024), (1 << 64) - 1
    data = bytearray(plain)
    CIPHER.encrypt_sectors_in_place(data, sector_len=512, first_sector=first)
    assert data[512:] == CIPHER.encrypt(plain[512:], (first + 1).to_bytes(32, "little"))
    CIPHER.decrypt_sectors_in_place(data, sector_len=512, first_sector=first)
    assert data == plain


def test_an_error_names_its_cause_and_leaves_the_data():
    data = memoryview(bytearray(64))
    for words, call in [
        ("the key has 17", lambda: Hctr2(bytes(17))),
        ("at least 16", lambda: CIPHER.encrypt(data[:15])),
        ("at least 16", lambda: CIPHER.encrypt_in_place(data[:0])),
        ("bytes-like", lambda: CIPHER.decrypt(data, "tweak")),
        ("writable", lambda: CIPHER.encrypt_in_place(data.toreadonly())),
        ("contiguous", lambda: CIPHER.encrypt_in_place(data[::2])),
        ("overlaps", lambda: CIPHER.decrypt_in_place(data[7:], data[:8])),
        (
            "at least 16",
            lambda: CIPHER.encrypt_sectors_in_place(data, sector_len=0, first_sector=0),
        ),
        (
            "multiple of 48",
            lambda: CIPHER.encrypt_sectors_in_place(data, sector_len=48, first_sector=0),
        ),
        (
            "sector number",
            lambda: CIPHER.encrypt_sectors_in_place(data, sector_len=16, first_sector=-1),
        ),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    assert data == bytes(64)
    CIPHER.encrypt_in_place(data[8:], data[:8])
    assert data[8:] == CIPHER.encrypt(bytes(56), bytes(8))
