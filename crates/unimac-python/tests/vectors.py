"""The public and generated test vectors in the folder that UNIMAC_VECTORS names."""

import functools
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    key: bytes
    nonce: bytes
    message: bytes
    tag: bytes
    valid: bool = True


def load(name):
    return json.loads((Path(os.environ["UNIMAC_VECTORS"]) / name).read_text())


def _case(row, message):
    key, nonce, tag = (bytes.fromhex(row[field]) for field in ("key", "nonce", "tag"))
    return Case(key, nonce, message, tag)


def _pattern(length, seed):
    period = bytes((i * i + 7 * i + seed) % 251 for i in range(251))
    return (period * (length // 251 + 1))[:length]


def _patterned(name):
    for row in load(name)["vectors"]:
        yield row["alg"], _case(row, _pattern(row["len"], row["seed"]))


def _raiju():
    rows = load("raiju.json")
    for row in rows["mac"]:
        yield "raiju", _case(row, bytes((31 * i + 7) % 256 for i in range(row["len"])))
    for row in rows["more"]:
        yield "raiju", _case(row, _pattern(row["len"], 0))


def _umac():
    for row in load("umac.json")["vectors"]:
        message = b"".join(bytes.fromhex(part["hex"]) * part["repeat"] for part in row["parts"])
        yield f"umac{8 * row['tag_bytes']}", _case(row, message)


def _wycheproof(name, algorithm, tag_bits):
    for group in load(name)["testGroups"]:
        for test in group["tests"] if group["tagSize"] == tag_bits else []:
            fields = (bytes.fromhex(test.get(field, "")) for field in ("key", "iv", "msg", "tag"))
            yield algorithm, Case(*fields, valid=test["result"] == "valid")


@functools.cache
def by_algorithm():
    cases = defaultdict(list)
    for source in [
        _patterned("lemac.json"),
        _patterned("own-formats.json"),
        _umac(),
        _raiju(),
        _wycheproof("vmac_64_test.json", "vmac64", 64),
        _wycheproof("vmac_128_test.json", "vmac128", 128),
        _wycheproof("aes_gmac_test.json", "gmac", 128),
        _wycheproof("aes_cmac_test.json", "cmac", 128),
    ]:
        for algorithm, case in source:
            cases[algorithm].append(case)
    return cases
