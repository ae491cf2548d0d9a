"""`log_tree`, `restore_tree` and `prune_tree`, and the defaults that keep damage out of a manifest.

No test here names a state folder: each place remembers for itself.
"""

import io
import os
import shutil
import subprocess
import tempfile
from datetime import timedelta

import pytest

from unimac import (
    MismatchError,
    accept_tree,
    copy_tree,
    export_tree,
    log_tree,
    prune_tree,
    repair_tree,
    restore_tree,
    scrub_tree,
    tag_tree,
    verify_tree,
)

pytestmark = pytest.mark.filterwarnings("ignore:the old bytes are kept")


@pytest.fixture
def copy(tree, key_file, tmp_path):
    """A whole copy of the tree, which is tagged. All their times are the same whole second."""
    tag_tree(tree, key_file).check()
    copy_tree(tree, [tmp_path / "copy"], key_file).check()
    return tmp_path / "copy"


def test_an_old_version_is_listed_restored_and_pruned(tree, key_file, copy, tmp_path):
    old = (tree / "small").read_bytes()
    (tree / "small").write_bytes(b"new")
    assert not accept_tree(tree, key_file, edited=True, dry_run=True).written
    accept_tree(tree, key_file, edited=True).check()
    assert copy_tree(tree, [copy], key_file).check().copies[0].set_aside == 1

    log = log_tree(copy, key_file, only=["small"])
    assert [one.generation for one in log.generations] == [1, 2]
    assert [(version.first, version.size) for version in log.versions] == [(1, 100), (2, 3)]
    restore_tree(tree, key_file, at=1, to=tmp_path / "then").check()
    assert (tmp_path / "then/small").read_bytes() == old

    assert not prune_tree(copy, key_file, older_than=timedelta(days=1)).files
    assert len(prune_tree(copy, key_file, older_than=0).check().files) == 1
    shutil.rmtree(tmp_path / "then")
    assert not restore_tree(tree, key_file, at=1, to=tmp_path / "then")


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        (["rot", "mv small moved"], "moved"),
        (["truncate -s 50 small; touch -d @1000000000 small; mv small moved"], "moved"),
        (["rot", "mv small moved; echo new > small"], "moved"),
        (["rot", "mv empty third; mv small empty", "accept"], "empty"),
        (["rot", "cp -a small twin", "accept", "rm small"], "twin"),
        (["rot", "mv small moved", "repair"], "moved"),
        (["rot", "scrub", "touch small"], "small"),
    ],
)
@pytest.mark.parametrize("take", ["accept", "update"])
def test_damage_is_never_recorded(tree, key_file, copy, rot, steps, name, take):
    good = (tree / "small").read_bytes()
    actions = {
        "rot": lambda: rot(tree / "small"),
        "accept": lambda: accept_tree(tree, key_file, edited=True, missing=True),
        "update": lambda: tag_tree(tree, key_file, update=True),
        "repair": lambda: repair_tree(tree, [copy], key_file),
        "scrub": lambda: scrub_tree(tree, key_file),
    }
    for step in [*steps, take, take]:
        if step in actions:
            actions[step]()
        else:
            subprocess.run(step, shell=True, cwd=tree, check=True)
    assert not verify_tree(tree, key_file)
    repair_tree(tree, [], key_file)
    assert (tree / name).read_bytes() == good


@pytest.mark.filterwarnings("ignore:.*on no disk")
def test_the_disk_is_asked_for_unless_the_cache_is_allowed(key_file):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as tree:
        tag_tree(tree, key_file).check()
        assert "on no disk" in verify_tree(tree, key_file).cache_caveat
        assert verify_tree(tree, key_file, cached=True).cache_caveat is None


def test_a_lost_manifest_is_restored_and_not_made_anew(tree, key_file, copy, rot):
    (tree / "MANIFEST.unimac").unlink()
    rot(tree / "small")
    with pytest.raises(FileNotFoundError, match="repair"):
        tag_tree(tree, key_file)
    with pytest.warns(UserWarning, match="manifest"):
        repair_tree(tree, [], key_file).check()
    assert (tree / "small").read_bytes() == (copy / "small").read_bytes()


def test_going_back_fails_and_being_behind_does_not(tree, key_file, copy):
    tag_tree(tree, key_file, label="new").check()
    copy_tree(tree, [copy], key_file, dry_run=True).check()
    assert verify_tree(copy, key_file)
    shutil.copy(copy / "MANIFEST.unimac", tree)
    for call in (verify_tree, scrub_tree, accept_tree):
        with pytest.raises(MismatchError, match="gone back"):
            call(tree, key_file)
    with pytest.raises(MismatchError, match="gone back"):
        export_tree(tree, io.BytesIO(), key_file)
    assert accept_tree(tree, key_file, force=True).generation == 3
    assert verify_tree(tree, key_file)


def test_a_folder_of_links_needs_a_choice(tree, key_file, tmp_path):
    (tmp_path / "links").mkdir()
    os.symlink(tree / "folder/large", tmp_path / "links/large")
    with pytest.raises(ValueError, match="follow"):
        tag_tree(tmp_path / "links", key_file)
    assert tag_tree(tmp_path / "links", key_file, follow_links=True).bytes == 3 << 20


def test_a_tagged_tree_in_an_untagged_source_is_checked(tree, key_file, copy, rot, tmp_path):
    (tmp_path / "all").mkdir()
    rot(tree.rename(tmp_path / "all/tree") / "small")
    with pytest.warns(UserWarning, match="no manifest"):
        report = copy_tree(tmp_path / "all", [tmp_path / "new"], key_file)
    assert [finding.path for finding in report.findings] == ["tree/small"]
