"""Times the front ends against their peers. `run` builds what this needs, and then calls it."""

import argparse
import ctypes
import hmac
import mmap
import os
import platform
import random
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path

from distributed import Client, LocalCluster

import unimac
from unimac.dask import Reader

RELEASE = Path(__file__).resolve().parents[2] / "target/release"
KIB, MIB = 1 << 10, 1 << 20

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

    sha256 = python("digest(key, data, 'sha256')", digest=hmac.digest, key=bytes(32), data=short[:])
    times = race(python_tag("umac64", short[:]), sha256)
    yield ratio_row("Python `Key.tag`, `umac64`, 64 B", "`hmac.digest`, SHA-256", times, 4)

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


def cluster() -> Iterator[str]:
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as workers,
        Client(workers) as client,
    ):
        tree, key = Path(folder, "tree"), Path(folder, "key")
        tree.mkdir()
        unimac.keygen(key)
        content = random.Random(2).randbytes(16 * MIB)
        for i in range(256):
            (tree / f"{i:03}").write_bytes(content)
        os.sync()

        def command(*words: str) -> bool:
            shared = ["--quiet", "--threads", "2", "--key", str(key), str(tree)]
            return subprocess.call([RELEASE / "unimac", *words, *shared]) == 0

        def fresh(tag: Callable[[], object]) -> object:
            (tree / "MANIFEST.unimac").unlink(missing_ok=True)
            return tag()

        reader = Reader(client)
        jobs: list[Callable[[], object]] = [
            partial(fresh, partial(unimac.tag_tree, tree, key, reader=reader)),
            partial(fresh, partial(command, "tag")),
            partial(unimac.verify_tree, tree, key, reader=reader),
            partial(command, "verify"),
        ]
        rounds = [[once(job) for job in jobs] for _ in range(7)]
        best = [min(times) for times in zip(*rounds, strict=True)]
        for verb, times in [("tag", best[:2]), ("verify", best[2:])]:
            work = f"Dask `{verb}_tree`, two workers, 4 GiB in 256 files"
            yield ratio_row(work, f"`unimac {verb} --threads 2`", times, 0.6)


def main() -> None:
    parts = {"calls": calls, "cluster": cluster}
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
7 for trees. Our keys are already expanded, as is GMAC's; nonce and finalisation are counted. Files
are in the page cache, and the cluster is already running.

| work | time | peer | its time | target | measured |
|---|--:|---|--:|--:|--:|""")
    for name, part in parts.items():
        if only in (None, name):
            print(*part(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
