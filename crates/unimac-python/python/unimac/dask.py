"""Reading a tree on shared storage with the workers of a Dask cluster.

The caller walks the tree and checks or writes the manifest. Workers read runs of pieces, each
with the key from its own key file. Only what a manifest shows travels, but workers are believed:
the cluster must be trusted.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

try:
    from distributed import Client, Future, LocalCluster
except ImportError as error:
    raise ImportError('unimac.dask needs the extra: pip install ".[dask]"') from error

from . import _native
from ._errors import ArgumentTypeError

if TYPE_CHECKING:
    from pathlib import Path

    from _typeshed import StrPath

    from ._native import _Job, _Reading, _Schemes

__all__ = ["Reader"]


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
            raise ArgumentTypeError("key_files is a list of paths, not one path")
        if any(map(_native.is_key_text, key_files or ())):
            raise ValueError("key_files takes paths: the text of a key must not travel to workers")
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

    def _bind(self, path: Path | str, key_files: list[Path | None]) -> _Run:
        """A `str` is a URL. None stands for a worker's default key."""
        root = self._root or (path if isinstance(path, str) else _absolute(path))
        theirs = [None if file is None else _absolute(file) for file in key_files]
        return _Run(self._client, root, self._key_files or theirs)


class _Run:
    """The cluster's side of one run. The engine calls `read` from two threads for each worker's."""

    def __init__(self, client: Client, root: StrPath, key_files: Sequence[StrPath | None]) -> None:
        self.width: int = sum(client.nthreads().values())
        self._client = client
        self._place = (root, key_files)
        self._lock = threading.Lock()
        self._futures: set[Future[_Parcel]] | None = set()

    def read(self, schemes: _Schemes, jobs: list[_Job], from_disk: bool) -> list[_Reading]:
        with self._lock:
            if (futures := self._futures) is None:
                raise RuntimeError("the run has been cancelled")
            # Impure, or Dask would answer from an earlier run's results without reading anything.
            task = _Parcel([*self._place, schemes, jobs, from_disk])
            future = self._client.submit(_read_batch, task, pure=False)
            futures.add(future)
        readings: list[_Reading] = future.result().items
        with self._lock:
            futures.discard(future)
        return readings

    def cancel(self) -> None:
        with self._lock:
            futures, self._futures = list(self._futures or ()), None
        self._client.cancel(futures)


class _Parcel:
    """A list that Dask pickles whole, and does not search item by item for tasks and futures."""

    def __init__(self, items: list[Any]) -> None:
        self.items = items


def _read_batch(task: _Parcel) -> _Parcel:
    return _Parcel(_native.read_batch(*task.items))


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
