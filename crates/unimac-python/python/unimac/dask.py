"""Reading a tree on shared storage with the workers of a Dask cluster.

The caller walks the tree and checks or writes the manifest. Workers read whole files, each with
the key from its own key file. Only what a manifest shows travels, but workers are believed: the
cluster must be trusted.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, Self

try:
    from distributed import Client, LocalCluster
except ImportError as error:
    raise ImportError('unimac.dask needs the extra: pip install ".[dask]"') from error

from . import _native

if TYPE_CHECKING:
    from _typeshed import StrPath

    from ._native import _Job, _Outcome, _Plan, _Read

__all__ = ["Reader"]

# Work is counted in bytes. Opening a file costs about as much as reading this many.
_OPENING = 64 << 10
# A smaller task is not worth the scheduler's time, and a larger one is too much to lose.
_MIN_TASK = 16 << 20
_MAX_TASK = 1 << 30
# With several tasks for each thread, none is left idle for long at the end.
_TASKS_PER_THREAD = 4


class Reader:
    """Pass one as the `reader` of `tag_tree` or `verify_tree`, for any number of runs.

    Without a `client`, it starts a cluster on this machine, which `close` or `with` stops.
    Workers look for the tree and the key files at the caller's paths, unless `root` and
    `key_files` say where they are on the workers.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        root: StrPath | None = None,
        key_files: Sequence[StrPath] | None = None,
    ) -> None:
        if isinstance(key_files, str | os.PathLike):
            raise TypeError("key_files is a list of paths, not one path")
        self._root = root
        self._key_files = key_files
        with ExitStack() as started:
            if client is None:
                cluster = started.enter_context(_local_cluster())
                client = started.enter_context(Client(cluster, set_as_default=False))
            self._client = client
            self._started = started.pop_all()

    def close(self) -> None:
        """Stop the cluster, if this reader started it."""
        self._started.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bind(self, path: StrPath, key_files: list[StrPath | None]) -> _Read:
        """The function that reads files for one run. None stands for a worker's default key."""
        theirs = [None if file is None else _absolute(file) for file in key_files]
        return partial(self._read, path, self._key_files or theirs)

    def _read(
        self, path: StrPath, key_files: Sequence[StrPath | None], plan: _Plan, jobs: list[_Job]
    ) -> list[_Outcome]:
        task = partial(_read_batch, self._root or _absolute(path), key_files, plan)
        costs = [_OPENING + _size(path, job) for job in jobs]
        batches = list(_batches(jobs, costs, threads=sum(self._client.nthreads().values())))
        # Impure, or Dask would answer from an earlier run's results without reading anything.
        futures = self._client.map(task, batches, pure=False)
        try:
            return [outcome for batch in self._client.gather(futures) for outcome in batch.items]
        except BaseException:
            self._client.cancel(futures)
            raise


class _Parcel:
    """A list that Dask pickles whole, and does not search item by item for tasks and futures."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items


def _read_batch(
    root: StrPath, key_files: Sequence[StrPath | None], plan: _Plan, jobs: _Parcel
) -> _Parcel:
    return _Parcel(_native.read_batch(root, key_files, plan, jobs.items))


def _local_cluster() -> LocalCluster:
    # Whoever can reach a scheduler can read its workers' keys. Loopback keeps other machines out,
    # and throw-away TLS certificates keep out this machine's other users.
    return LocalCluster(
        host="127.0.0.1",
        security=True,
        threads_per_worker=1,
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def _absolute(path: StrPath) -> str:
    # Unlike `abspath`, this leaves `link/..` for the operating system to resolve.
    return os.path.join(os.getcwd(), path)


def _size(path: StrPath, job: _Job) -> int:
    """An estimate, for sharing out the work. It has no bearing on the result."""
    name, sealed, _ = job
    if sealed is not None:
        return sealed[0]
    try:
        return os.lstat(os.path.join(os.fsencode(path), name)).st_size
    except OSError:
        return 0


def _batches(jobs: list[_Job], costs: list[int], threads: int) -> Iterator[_Parcel]:
    """Cut the jobs, in order, into tasks of about equal cost."""
    share = sum(costs) // (_TASKS_PER_THREAD * max(threads, 1))
    enough = min(max(share, _MIN_TASK), _MAX_TASK)
    start = load = 0
    for end, cost in enumerate(costs, 1):
        load += cost
        if load >= enough or end == len(jobs):
            yield _Parcel(jobs[start:end])
            start, load = end, 0
