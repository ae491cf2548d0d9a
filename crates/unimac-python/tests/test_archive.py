"""`status_tree`, `accept_tree` and `scrub_tree`."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from unimac import Move, accept_tree, scrub_tree, status_tree, tag_tree, verify_tree

MIB = 1 << 20


@pytest.fixture(autouse=True)
def tagged(tree, key_file):
    tag_tree(tree, key_file, piece_size=MIB).check()


def left(report):
    return {(finding.problem, finding.path) for finding in report.findings if not finding.settled}


def test_status_goes_by_names_sizes_and_times(tree, key_file, rot):
    rot(tree / "folder/large")
    assert status_tree(tree, key_file)
    (tree / "empty").write_bytes(b"no longer")
    (tree / "small").rename(tree / "folder/small")
    report = status_tree(tree, key_file)
    assert left(report) == {("changed", "empty"), ("missing", "small"), ("added", "folder/small")}
    assert report.moves == (Move(from_="small", to="folder/small", cause=None),)
    assert status_tree(tree, key_file, only=["link"])


def test_accept_reads_only_what_is_new(tree, key_file):
    (tree / "new").write_bytes(bytes(1234))
    read = []
    report = accept_tree(tree, key_file, progress=read.append)
    assert report and report.written and report.generation == 2 and sum(read) == 1234
    assert verify_tree(tree, key_file).check().unchanged == 8


def test_accept_takes_only_what_is_named(tree, key_file, rot):
    (tree / "small").write_bytes(b"edited")
    (tree / "empty").unlink()
    (tree / "new").write_bytes(b"new")
    rot(tree / "folder/large")
    report = accept_tree(tree, key_file)
    assert not report and report.written
    assert left(report) == {("changed", "small"), ("missing", "empty")}
    assert left(accept_tree(tree, key_file, edited=True)) == {("missing", "empty")}
    assert accept_tree(tree, key_file, missing=True)

    assert left(verify_tree(tree, key_file)) == {("changed", "folder/large")}
    with pytest.raises(ValueError, match="only"):
        accept_tree(tree, key_file, damaged=True)
    assert accept_tree(tree, key_file, damaged=True, only=["folder/large"]).written
    assert verify_tree(tree, key_file)


def test_scrubs_go_round(tree, key_file, tmp_path, rot, command_json):
    rot(tree / "folder/large", 2 * MIB)
    first = scrub_tree(tree, key_file, bytes=MIB + 50, state=tmp_path / "state")
    assert first and first.last_round is None
    assert MIB <= first.read == first.round_bytes < 2 * MIB < first.total

    last = scrub_tree(tree, key_file, time=timedelta(hours=1), state=tmp_path / "state")
    assert last.round_complete and first.read + last.read == last.total
    assert abs(datetime.now(UTC) - last.last_round) < timedelta(hours=1)
    assert [(f.cause, f.ranges) for f in last.findings] == [("damaged", ((2 * MIB, 3 * MIB),))]
    printed = command_json("scrub", tree, "--key", key_file)
    assert {name for name in printed if not hasattr(last, name)} == {"ok", "status"}


def test_a_scrub_keeps_to_its_rate_and_time(tree, key_file, tmp_path):
    start = time.monotonic()
    report = scrub_tree(tree, key_file, time=0.2, rate=MIB // 4, state=tmp_path / "state")
    assert not report.round_complete and time.monotonic() - start >= 0.2


def test_a_scrub_needs_no_state_folder(tree, key_file, usual_state):
    report = scrub_tree(tree, key_file, sample=2)
    assert report and report.sampled == 2 and 0 < report.confidence < 0.05
    first, rest = scrub_tree(tree, key_file, bytes=MIB), scrub_tree(tree, key_file)
    assert rest.round_complete and first.read + rest.read == rest.total
    assert not usual_state.exists()


@pytest.mark.parametrize("name", ["time", "bytes", "rate", "sample"])
@pytest.mark.parametrize("bad", [0, -1, float("nan"), "2h"])
def test_a_bad_limit_is_named(tree, key_file, name, bad):
    with pytest.raises(ValueError, match=f"^{name}: "):
        scrub_tree(tree, key_file, **{name: bad})
