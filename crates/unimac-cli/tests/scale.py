#!/usr/bin/env python3
"""Make very large, deep and over-long inputs, and measure the command on them.

A wrong result or too much memory fails the run. Times are only printed. Needs Linux and GNU time.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_DEPTH = 10_000


def run(arguments, status, says):
    """Runs the command with 64 file descriptors. Returns seconds, and the peak memory in MiB."""
    command = ["time", "-qf", "%e %M", "-o", "cost", "prlimit", "--nofile=64", UNIMAC, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    if done.returncode != status or says not in output:
        sys.exit(
            f"{arguments}: wanted {status} and {says!r}, got {done.returncode}:\n{output[-999:]}"
        )
    seconds, kib = Path("cost").read_text().split()
    return float(seconds), int(kib) / 1024


def report(what, costs, limit):
    """Prints the median time, which it returns, and the highest peak."""
    seconds, peak = statistics.median(cost[0] for cost in costs), max(cost[1] for cost in costs)
    print(f"{what:56} {seconds:7.2f} s {peak:6.1f} MiB", flush=True)
    if peak >= limit:
        sys.exit(f"{what}: the peak must be under {limit} MiB")
    return seconds


def forget():
    """The next `tag` is a first one."""
    Path("manifest").unlink(missing_ok=True)
    shutil.rmtree("state", ignore_errors=True)


def measure(what, path, paths, *, limit=256, runs=1, update=False):
    """Times a first `tag`, a `verify`, and perhaps an update that writes."""
    where, count = [path, "-m", "manifest"], f"{paths} unchanged"
    steps = {"tag": (["tag"], f": {paths} path"), "verify": (["verify", "--cached"], count)}
    if update:
        steps["tag --update"] = (["tag", "--update", "--label", "new"], f": {paths} path")
    costs = {step: [] for step in steps}
    for _ in range(runs):
        forget()
        for step, (arguments, says) in steps.items():
            costs[step].append(run(arguments + where, 0, says))
    return {step: report(f"{step}, {what}", costs[step], limit) for step in steps}


def made(name, make, *arguments):
    """`name`, which is made unless an earlier run in this folder has."""
    if not os.path.exists(name):
        make(f"{name}.part", *arguments)
        os.rename(f"{name}.part", name)
    return name


def files(root, folders, each):
    for folder in range(folders):
        os.makedirs(f"{root}/{folder:04}")
        for file in range(each):
            with open(f"{root}/{folder:04}/photo-{file:06}.jpg", "wb", buffering=0) as out:
                out.write(b"%99d\n" % (folder * each + file))


def chain(root, name, depth):
    """Folders in folders, with a file whose path has `depth` components."""
    os.mkdir(root)
    Path(root, "file").write_text("content")
    # No call can name so long a path, so the tree grows at its top.
    for _ in range(depth - 1):
        os.mkdir("above")
        os.rename(root, f"above/{name}")
        os.rename("above", root)


def sparse(path, size):
    with open(path, "wb") as out:
        out.truncate(size)


def deep():
    measure("a path of 100 KB in 400 levels", made("long", chain, "n" * 255, 400), 400)
    measure(f"{MAX_DEPTH:,} levels", made("deepest", chain, "d", MAX_DEPTH), MAX_DEPTH)


def refusals():
    def refused(what, arguments, status, says):
        report(f"refusal of {what}", [run(arguments, status, says)], 64)

    tree = made("small", files, 1, 1)
    forget()
    run(["tag", tree, "-m", "manifest"], 0, "wrote")
    header = "".join(Path("manifest").read_text().splitlines(keepends=True)[:8])
    verify = ["verify", tree, "-m"]
    for what, rest, says in [
        ("a line of 100 MB", "dir " + "x" * 10**8, "limit of 1 MiB"),
        ("100 MB of blank lines", " \n" * (10**8 // 2), "limit of 1 MiB"),
        ("100 MB of excludes", "exclude x\n" * 10**7, "limit of 1 MiB"),
        ("a manifest's path of 10,001 levels", "dir d" + "/d" * MAX_DEPTH, "10000 levels"),
    ]:
        Path("manifest").write_text(header + rest)
        refused(what, [*verify, "manifest"], 1, says)
    sparse("manifest", (16 << 30) + 1)
    refused("a manifest of 16 GiB and a byte", [*verify, "manifest"], 1, "limit of 16 GiB")
    refused("/dev/zero as the manifest", [*verify, "/dev/zero"], 1, "limit of 1 MiB")
    too_deep = made("too-deep", chain, "d", MAX_DEPTH + 1)
    refused("a tree of 10,001 levels", ["tag", too_deep], 2, "10000 levels deep")


def many():
    few = measure(
        "100,000 files", made("files-100", files, 100, 1000), 100_100, runs=3, update=True
    )
    million = measure(
        "a million files", made("files-1000", files, 1000, 1000), 1_001_000, update=True
    )
    for step in few:
        print(f"{step}: ten times the files take {million[step] / few[step]:.1f} times as long")


def wide():
    measure("200,000 files in one folder", made("wide", files, 1, 200_000), 200_001, runs=3)


def large():
    measure("a sparse file of 64 GiB", made("sparse", sparse, 64 << 30), 1, limit=32)


PARTS = {part.__name__: part for part in (deep, refusals, many, wide, large)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("unimac", type=os.path.abspath, help="a release build of the command")
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all of them take 6 GB")
parser.add_argument("--keep", metavar="FOLDER", help="keep the inputs here for the next run")
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
UNIMAC = options.unimac

scratch = os.path.abspath(options.keep or tempfile.mkdtemp())
os.makedirs(scratch, exist_ok=True)
os.chdir(scratch)
os.environ.pop("UNIMAC_KEY_FILE", None)
os.environ["XDG_STATE_HOME"] = os.path.join(scratch, "state")
os.environ["UNIMAC_KEY"] = "unimac-key-1:" + os.urandom(32).hex()
try:
    for name in options.parts or PARTS:
        PARTS[name]()
finally:
    if not options.keep:
        # Python's own removal cannot go 10,000 levels deep.
        subprocess.run(["rm", "-rf", scratch], check=True)
