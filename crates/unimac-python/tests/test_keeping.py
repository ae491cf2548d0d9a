"""`keep_tree`, `health_tree` and `keep_list`."""

import hashlib
from datetime import UTC, datetime

import pytest

from unimac import health_tree, keep_list, keep_tree, tag_tree


@pytest.fixture
def copy(tree, key_file, tmp_path):
    tag_tree(tree, key_file).check()
    assert keep_tree(tree, key_file, copies=[tmp_path / "kept"])
    return tmp_path / "kept"


def test_a_copy_is_mended_and_the_original_only_on_request(tree, key_file, copy, rot):
    rot(copy / "folder/large")
    report = keep_tree(tree, key_file)
    assert report
    assert [work.mended for work in report.work] == [0, 1]
    events = [(event.kind, event.paths) for event in report.places[1].events if event.files]
    assert events == [("found", ("folder/large",)), ("resolved", ("folder/large",))]

    rot(tree / "folder/large")
    assert not keep_tree(tree, key_file)
    concern = health_tree(tree, key_file).concerns[0]
    assert (concern.kind, concern.ok, concern.paths) == ("damaged", False, ("folder/large",))
    assert concern.remedies[0][1].startswith("unimac repair ")
    assert keep_tree(tree, key_file, mend=True)


def test_health_knows_a_place_that_is_away(tree, key_file, copy):
    copy.rename(copy.with_name("drawer"))
    (tree / "new").write_text("new")
    assert keep_tree(tree, key_file, time=0)
    health = health_tree(tree, key_file)
    assert [(place.present, place.behind) for place in health.places] == [(True, 0), (False, 1)]
    assert health.places[1].checked <= datetime.now(UTC)
    assert str(copy) in health.html
    assert "unimac_healthy" in health.metrics
    assert not health_tree(tree, key_file, max_age=0)
    assert health_tree(tree, key_file, min_copies=2).short == sum(health.by_copies)
    with pytest.warns(UserWarning, match="forgot the place"):
        assert len(health_tree(tree, key_file, forget=[copy]).places) == 1


def test_the_kept_list_reaches_the_copy(tree, key_file, copy):
    assert keep_list(tree, key_file).listed > 0
    (tree / "new").write_text("new")
    assert keep_tree(tree, key_file)
    line = f"{hashlib.sha256(b'new').hexdigest()}  new\n"
    assert line.encode() in (copy / ".unimac/SHA256SUMS").read_bytes()
