"""The commands of `unimac` as functions. Each hands its arguments to the extension by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Literal

from . import _native
from ._report import CopyReport, Report, ScrubReport, copy_report, report, scrub_report

if TYPE_CHECKING:
    from _typeshed import StrPath, SupportsWrite

    from .dask import Reader


def keygen(file: StrPath) -> None:
    """Write a new key for trees to a file that only its owner can read. It never replaces one."""
    _native.keygen(file)


def tag_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    manifest: StrPath | None = None,
    update: bool = False,
    add: bool = False,
    force: bool = False,
    algorithm: str | _native.Algorithm | None = None,
    label: str | None = None,
    excludes: Sequence[str] | None = None,
    modes: bool | None = None,
    new_key_file: StrPath | bytes | None = None,
    threads: int | None = None,
    reader: Reader | None = None,
    format: Literal[2] | None = None,
    piece_size: int | None = None,
    follow_links: bool | None = None,
    expect_label: str | None = None,
    check_list: StrPath | None = None,
    parity: int | None = None,
    state: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """Write the manifest of a folder or a file.

    If there is one already, the data is checked against it on the same read, and nothing is
    written unless `update` accepts every difference but damage, or `add` accepts added paths.
    `force` starts afresh if the manifest is lost or does not authenticate, and `expect_label`
    demands one with that label. Any update converts format 1, and so does `format=2`.
    `algorithm`, `label`, `excludes`, `modes`, `piece_size` and `follow_links` stay as
    they were recorded unless given. With `check_list`, another tool's list such as a SHA256SUMS,
    nothing is written unless the files agree with it. `parity` is a percentage, as for
    `parity_tree`, which is made on the same read.

    These mean the same to every function on trees. `key_file` is the key's path, or its text;
    without it, the key is found as the command finds it. `state` is a folder for this machine's own
    copy of the records, and for unfinished work; without it, only each place's `.unimac` remembers.
    `latest=False` lets a place pass that has gone back to an older generation. `progress` is called
    now and then, on the caller's thread, with the number of bytes read since its last call.
    """
    return report(_native.tag(locals()))


def verify_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    reader: Reader | None = None,
    cached: bool = False,
    from_disk: bool = False,
    salvage: bool = False,
    latest: bool | None = None,
    tar: bool = False,
    against: StrPath | None = None,
    state: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """Check a folder or a file against its manifest, or `only` some parts of it.

    Data that differs gives a false report. A manifest that is altered, was made with another key
    or lacks the demanded `label` raises `MismatchError`. So does a place that has gone back, and
    with `latest=True` a copy that is partial or behind.

    It reads the disk, unless `cached` lets the system answer from its cache; `from_disk` overrules
    that. `salvage` compares what is left of a damaged manifest, which proves nothing: its report is
    always false. With `tar`, `path` is an uncompressed tar archive of the tree, with its
    manifest inside unless that is given.

    A place over SSH is not downloaded as far as it agrees with the local copy `against`.
    """
    return report(_native.verify(locals()))


def status_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
) -> Report:
    """Tell what differs by name, size or time.

    It reads no file's content. So it finds no damage, and its moves are guesses.
    """
    return report(_native.status(locals()))


def accept_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    edited: bool = False,
    missing: bool = False,
    damaged: bool = False,
    force: bool = False,
    dry_run: bool = False,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """Record added paths, intact moves and the new times of intact files, and read only those.

    `edited` and `missing` accept such findings too. `damaged` records damage as good, so it takes
    only the files that `only` names one by one, or that an earlier run has listed. `force` adopts a
    place that has gone back, and accepts that the tree is now empty. Whatever is not accepted keeps
    its line in the manifest and makes the report false, while the rest is still written.
    """
    return report(_native.accept(locals()))


def scrub_tree(
    path: StrPath,
    key_file: StrPath | bytes | None = None,
    *,
    time: float | timedelta | None = None,
    bytes: int | None = None,
    rate: int | None = None,
    sample: int | None = None,
    against: StrPath | None = None,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> ScrubReport:
    """Go on checking the disk from where the last scrub of this place stopped.

    It stops after `time` (in seconds, if a number), after `bytes`, or at the end of the round, and
    reads at most `rate` bytes a second. With `sample` it checks that many pieces instead, drawn at
    random by size. A place that is read-only, or has no `.unimac`, needs `state` for its position.

    A place over SSH is not downloaded as far as it agrees with the local copy `against`.
    """
    return scrub_report(_native.scrub(locals()))


def copy_tree(
    path: StrPath,
    copies: Sequence[StrPath],
    key_file: StrPath | bytes | None = None,
    *,
    delete: bool = False,
    force: bool = False,
    dry_run: bool = False,
    storage_class: str | None = None,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> CopyReport:
    """Make or refresh each of `copies`, from one read of the tree, and read them back.

    A file that is not as it was recorded is not copied. A tree with no manifest is tagged as it is
    read, and is not written to. What is replaced in a copy, and with `delete` what the tree no
    longer has, goes to its `.unimac/old`. A copy with changes of its own is refused, unless `force`
    sets those aside. `dry_run` gives each copy's `plan`. A part of a tagged tree is refused as a
    source: use `only`. Files in a bucket get `storage_class`, such as "STANDARD_IA".
    """
    return copy_report(_native.copy(locals()))


def repair_tree(
    path: StrPath,
    copies: Sequence[StrPath] = (),
    key_file: StrPath | bytes | None = None,
    *,
    edited: bool = False,
    dry_run: bool = False,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """Mend damaged, unreadable and missing files, from any of `copies` that have the pieces.

    Each piece is checked before it is used, so a copy may be damaged too, and needs no manifest.
    `edited` also undoes edits, and `dry_run` changes nothing. With no `copies`, the known places
    that are there are asked. What is replaced goes to `.unimac/old`.
    """
    return report(_native.repair(locals()))


def diff_tree(old: StrPath, new: StrPath, key_file: StrPath | bytes | None = None) -> Report:
    """Tell how two manifests differ, and read no file. A tree stands for its manifest."""
    return report(_native.diff(locals()))


def export_tree(
    path: StrPath,
    output: SupportsWrite[bytes],
    key_file: StrPath | bytes | None = None,
    *,
    cached: bool = False,
    manifest: StrPath | None = None,
    label: str | None = None,
    only: Sequence[StrPath] = (),
    threads: int | None = None,
    state: StrPath | None = None,
    latest: bool | None = None,
    progress: Callable[[int], object] | None = None,
) -> Report:
    """Verify a tree and, if all is intact, write its SHA256SUMS to the binary file `output`."""
    return report(_native.export(locals()))
