"""Times the front ends against their peers. `run` builds what this needs, and then calls it."""

import argparse
import ctypes
import hmac
import mmap
import os
import platform
import random
import shutil
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from distributed import Client, LocalCluster

import unimac
from unimac.dask import Reader

RELEASE = Path(__file__).resolve().parents[2] / "target/release"
KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

# Does its work this many times, and returns the seconds that it took.
Runner = Callable[[int], float]


def race(*runners: Runner, turns: int = 999) -> list[float]:
    """The best seconds per call of each. They take turns, so that a slow spell hits them all."""
    calls = [
        next(1 << i for i in range(30) if min(run(1 << i), run(1 << i)) > 1e-3) for run in runners
    ]
    rounds = [[run(n) / n for run, n in zip(runners, calls, strict=True)] for _ in range(turns)]
    return [min(times) for times in zip(*rounds, strict=True)]


def native(language: str, loop: str, name: str, data: mmap.mmap) -> Runner:
    function = ctypes.CDLL(f"{RELEASE}/lib{language}_loops.so")[f"{loop}_loop"]
    function.argtypes = [ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]
    function.restype = ctypes.c_double
    return partial(
        function, name.encode(), ctypes.byref(ctypes.c_char.from_buffer(data)), len(data)
    )


def python(statement: str, **names: object) -> Runner:
    return timeit.Timer(statement, globals=names).timeit


def python_tag(name: str, data: bytes | mmap.mmap) -> Runner:
    key = unimac.Key(name, bytes(16))
    return python("key.tag(nonce, data)", key=key, nonce=bytes(key.algorithm.nonce_len), data=data)


def python_hmac(data: bytes) -> Runner:
    return python("digest(key, data, 'sha256')", digest=hmac.digest, key=bytes(32), data=data)


def message(size: int) -> mmap.mmap:
    """Random bytes that begin on a page boundary."""
    data = mmap.mmap(-1, size)
    data.write(random.Random(1).randbytes(size))
    return data


def show(seconds: float) -> str:
    scale, unit = next(s for s in [(1e9, "ns"), (1e6, "µs"), (1e3, "ms")] if seconds * s[0] < 1e4)
    return f"{seconds * scale:.{0 if seconds * scale >= 100 else 1}f} {unit}"


def row(work: str, peer: str, times: list[float], target: str, measured: str, met: bool) -> str:
    measured += "" if met else ", **missed**"
    return f"| {work} | {show(times[0])} | {peer} | {show(times[1])} | {target} | {measured} |"


def ratio_row(work: str, peer: str, times: list[float], target: float) -> str:
    ratio = times[1] / times[0]
    return row(work, peer, times, f"{target:.2f}x", f"{ratio:.2f}x", ratio >= target)


def calls() -> Iterator[str]:
    os.environ["OPENSSL_MODULES"] = str(RELEASE)
    short, page, large = message(64), message(16 * KIB), message(MIB)

    for name in ("umac64", "lemac"):
        times = race(native("c", "c", name, short), native("rust", "rust", name, short))
        added = 1e9 * (times[0] - times[1])
        work = f"C `unimac_tag`, `{name}`, 64 B"
        yield row(work, "Rust `Key::tag`", times, "under +5 ns", f"{added:+.1f} ns", added < 5)

    times = race(python_tag("umac64", short[:]), python_hmac(short[:]))
    yield ratio_row("Python `Key.tag`, `umac64`, 64 B", "`hmac.digest`, SHA-256", times, 4)

    payload, ends = message(1200)[:], partial(unimac.channel, "umac128", bytes(32), bytes(32))

    def unwrap(count: int) -> float:
        """Each packet can be taken only once, so they are made beforehand."""
        sender, receiver = ends("initiator")[0], ends("responder")[1]
        packets = iter([sender.wrap(payload) for _ in range(count)])
        return python("receiver.unwrap(next(packets))", receiver=receiver, packets=packets)(count)

    wrap = python("sender.wrap(payload)", sender=ends("initiator")[0], payload=payload)
    *halves, peer = race(wrap, unwrap, python_hmac(payload))
    for name, seconds in zip(["Sender.wrap", "Receiver.unwrap"], halves, strict=True):
        work = f"Python `{name}`, `umac128`, 1,200 B"
        yield ratio_row(work, "`hmac.digest`, SHA-256", [seconds, peer], 5)

    times = race(python_tag("lemac-tree", large), native("rust", "rust", "lemac-tree", large))
    yield ratio_row("Python `Key.tag`, `lemac-tree`, 1 MiB", "Rust `Key::tag`", times, 0.95)

    macs = [native("c", "evp", name, page) for name in ("LEMAC", "GMAC")]
    ours, gmac, bare = race(*macs, native("rust", "rust", "lemac", page))
    yield ratio_row("`EVP_MAC`, `LEMAC`, 16 KiB", "OpenSSL's AES-128 `GMAC`", [ours, gmac], 3)
    yield row("the same", "Rust `Key::tag`", [ours, bare], "none", f"{bare / ours:.2f}x", True)


def once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    if not job():
        raise RuntimeError("the tree did not verify")
    return time.perf_counter() - start


def best_of(turns: int, *jobs: Callable[[], object]) -> list[float]:
    """The best seconds of each job. They take turns."""
    rounds = [[once(job) for job in jobs] for _ in range(turns)]
    return [min(times) for times in zip(*rounds, strict=True)]


@contextmanager
def cached_tree(files: int, size: int) -> Iterator[tuple[Path, Path]]:
    """A folder of files that are named by their numbers, and a key."""
    with tempfile.TemporaryDirectory() as folder:
        tree, key = Path(folder, "tree"), Path(folder, "key")
        tree.mkdir()
        unimac.keygen(key)
        content = random.Random(2).randbytes(16 * MIB)
        for i in range(files):
            with open(tree / str(i), "wb") as file:
                file.writelines([content] * (size // len(content)))
        os.sync()
        yield tree, key


@contextmanager
def workers(count: int) -> Iterator[Reader]:
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=count, threads_per_worker=1, **addresses) as processes,
        Client(processes) as client,
    ):
        yield Reader(client)


def reads() -> Iterator[str]:
    def in_order(opener: Callable[[], BinaryIO], size: int) -> bool:
        with opener() as file:
            return sum(map(len, iter(partial(file.read, size), b""))) == GIB

    with cached_tree(1, GIB) as (folder, key):
        unimac.tag_tree(folder, key).check()
        tree, path = unimac.Tree(folder, key), folder / "0"
        openers: list[Callable[[], BinaryIO]] = [lambda: tree.open("0"), lambda: path.open("rb")]
        for words, size in [("64 KiB", 64 * KIB), ("1 MiB", MIB), ("16 MiB", 16 * MIB)]:
            times = best_of(7, *(partial(in_order, opener, size) for opener in openers))
            yield ratio_row(f"`Tree.open`, 1 GiB in reads of {words}", "`open`", times, 0.6)
        times = best_of(7, partial(tree.read_bytes, "0"), path.read_bytes)
        yield ratio_row("`Tree.read_bytes`, 1 GiB", "`Path.read_bytes`", times, 0.6)


def scaling() -> Iterator[str]:
    with cached_tree(1, 4 * GIB) as (tree, key), workers(2) as two, workers(1) as one:
        unimac.tag_tree(tree, key, algorithm="hmac-sha256").check()
        times = best_of(
            7, *(partial(unimac.verify_tree, tree, key, reader=r, cached=True) for r in (two, one))
        )
        work = "Dask `verify_tree`, two workers, one file of 4 GiB, `hmac-sha256`"
        yield ratio_row(work, "one worker", times, 1.6)


def cluster() -> Iterator[str]:
    with cached_tree(256, 16 * MIB) as (tree, key), workers(2) as reader:

        def command(*words: str) -> bool:
            shared = ["--quiet", "--threads", "2", "--key", str(key), str(tree)]
            # A state folder that has seen this tree would know that its manifest is gone.
            env = os.environ | {"XDG_STATE_HOME": tempfile.mkdtemp(dir=tree.parent)}
            return subprocess.call([RELEASE / "unimac", *words, *shared], env=env) == 0

        def fresh(tag: Callable[[], object]) -> object:
            (tree / "MANIFEST.unimac").unlink(missing_ok=True)
            shutil.rmtree(tree / ".unimac", ignore_errors=True)
            return tag()

        best = best_of(
            7,
            partial(fresh, partial(unimac.tag_tree, tree, key, reader=reader)),
            partial(fresh, partial(command, "tag")),
            partial(unimac.verify_tree, tree, key, reader=reader, cached=True),
            partial(command, "verify", "--cached"),
        )
        for verb, times in [("tag", best[:2]), ("verify", best[2:])]:
            work = f"Dask `{verb}_tree`, two workers, 4 GiB in 256 files"
            yield ratio_row(work, f"`unimac {verb} --threads 2`", times, 0.6)


def main() -> None:
    parts = {"calls": calls, "reads": reads, "cluster": cluster, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only

    cpu = dict(
        line.replace("\t", "").partition(": ")[::2]
        for line in Path("/proc/cpuinfo").read_text().splitlines()
    )
    openssl = subprocess.check_output(["openssl", "version"], text=True).split()[1]
    print(f"""# Speed of the front ends

Written by `compare/front_ends/run`. CPU: {cpu.get("model name")} (family {cpu.get("cpu family")}, \
model {cpu.get("model")}), {os.cpu_count()} cores.
Back end: `{unimac.backend()}`. Python {platform.python_version()}, OpenSSL {openssl}, \
Dask {version("dask")}.

Each pair takes turns in one run, and the best time of each counts: of 999 turns for calls, and of
7 for files. Our keys are already expanded, as is GMAC's; nonce and finalisation are counted. Files
are in the page cache, and the cluster is already running.

| work | time | peer | its time | target | measured |
|---|--:|---|--:|--:|--:|""")
    for name, part in parts.items():
        if only in (None, name):
            print(*part(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
