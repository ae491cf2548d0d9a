"""`copy_tree`, `repair_tree`, `diff_tree`, `export_tree`, checksum lists and tar archives."""

import hashlib
import io
import shutil
import subprocess
import tarfile

import pytest

from unimac import (
    MismatchError,
    Move,
    accept_tree,
    copy_tree,
    diff_tree,
    export_tree,
    repair_tree,
    tag_tree,
    verify_tree,
)

MIB = 1 << 20


@pytest.fixture
def copies(tree, key_file, tmp_path):
    """Two whole copies of the tree, which is tagged."""
    places = [tmp_path / "one", tmp_path / "two"]
    tag_tree(tree, key_file, piece_size=MIB).check()
    copy_tree(tree, places, key_file).check()
    return places


def test_copies_are_made_and_refreshed(tree, key_file, copies, command_json):
    assert all(verify_tree(copy, key_file).unchanged == 7 for copy in copies)
    (tree / "new").write_bytes(b"new")
    (tree / "small").unlink()
    accept_tree(tree, key_file, missing=True).check()
    report = copy_tree(tree, copies, key_file).check()
    done = [(copy.path, copy.copied, copy.bytes, copy.kept) for copy in report.copies]
    assert done == [(place, 1, 3, 1) for place in copies]

    [copy] = copy_tree(tree, copies[:1], key_file, delete=True).check().copies
    assert copy.deleted == 1 and not (copies[0] / "small").exists()
    printed = command_json("copy", tree, copies[0], "--key", key_file)
    assert {name for name in printed if not hasattr(report, name)} == {"ok", "status"}
    assert all(hasattr(copy, name) for name in printed["copies"][0])


def test_findings_say_which_copy_they_are_about(tree, key_file, copies, rot):
    for name in ("new", "rotten"):
        (tree / name).write_bytes(b"ours")
    accept_tree(tree, key_file).check()
    rot(tree / "rotten")
    (copies[1] / "new").write_bytes(b"somebody else's")
    report = copy_tree(tree, copies, key_file)
    assert {(f.path, f.copy) for f in report.findings} == {("rotten", None), ("new", 1)}
    assert [[f.path for f in copy.findings] for copy in report.copies] == [[], ["new"]]
    assert (copies[1] / "new").read_bytes() == b"somebody else's"
    with pytest.raises(MismatchError, match=r"damaged 'rotten', \w+ 'new' in copy 1"):
        report.check()


def test_what_has_tags_is_never_copied_unchecked(tree, key_file, tmp_path):
    state, copies = tmp_path / "state", [tmp_path / "copy"]
    manifest = tag_tree(tree, key_file, state=state).manifest
    with pytest.raises(ValueError, match="a part of the tagged tree"):
        copy_tree(tree / "folder", copies, key_file)
    manifest.unlink()
    with pytest.raises(FileNotFoundError, match="lost its manifest"):
        copy_tree(tree, copies, key_file, state=state)
    assert not copies[0].exists()


def test_copies_are_a_list(tree, key_file, tmp_path):
    for call in (copy_tree, repair_tree):
        with pytest.raises(ValueError, match="copies takes a list"):
            call(tree, str(tmp_path / "copy"), key_file)
    with pytest.raises(ValueError, match="copy"):
        copy_tree(tree, [], key_file)


def test_two_bad_copies_mend_a_tree(tree, key_file, copies, rot, tmp_path):
    for folder, offsets in [(tree, [0, MIB]), (copies[0], [0]), (copies[1], [MIB])]:
        for offset in offsets:
            rot(folder / "folder/large", offset)
    assert not repair_tree(tree, copies, key_file, dry_run=True)
    assert not repair_tree(tree, copies[:1], key_file) and not verify_tree(tree, key_file)

    with pytest.warns(UserWarning, match="are kept in"):
        report = repair_tree(tree, copies, key_file, state=tmp_path / "state").check()
    assert [(f.path, f.settled) for f in report.findings] == [("folder/large", True)]
    assert report.settled == 1 and verify_tree(tree, key_file)


def test_an_edit_is_undone_only_when_asked(tree, key_file, copies, tmp_path):
    (tree / "small").write_bytes(b"an edit")
    assert not repair_tree(tree, copies, key_file) and (tree / "small").read_bytes() == b"an edit"
    with pytest.warns(UserWarning, match="are kept in"):
        assert repair_tree(tree, copies, key_file, edited=True, state=tmp_path / "state")
    assert verify_tree(tree, key_file)
    kept = (file.read_bytes() for file in (tree / ".unimac/old").rglob("*") if file.is_file())
    assert any(b"an edit" in content for content in kept)


def test_diff_compares_manifests(tree, key_file, copies):
    assert diff_tree(copies[0], tree, key_file)
    (tree / "small").rename(tree / "folder/small")
    assert diff_tree(copies[0], tree, key_file)
    report = diff_tree(copies[0], accept_tree(tree, key_file).manifest, key_file)
    assert not report and report.moves == (Move(from_="small", to="folder/small", cause="intact"),)


def test_an_export_passes_sha256sum(tree, key_file, tmp_path, rot):
    tag_tree(tree, key_file).check()
    with open(tmp_path / "SHA256SUMS", "wb") as sums:
        assert export_tree(tree, sums, key_file).check().listed == 5
    checked = subprocess.check_output(["sha256sum", "--check", "--strict", sums.name], cwd=tree)
    assert checked.count(b": OK") == 5

    rot(tree / "small")
    assert not export_tree(tree, nothing := io.BytesIO(), key_file) and not nothing.getvalue()


def test_an_export_outlasts_short_writes(tree, key_file):
    class Pipe(io.BytesIO):
        def write(self, data):
            return super().write(data[:7])

    tag_tree(tree, key_file).check()
    whole, pipe = io.BytesIO(), Pipe()
    assert export_tree(tree, whole, key_file) and export_tree(tree, pipe, key_file)
    assert pipe.getvalue() == whole.getvalue()


def test_an_export_refuses_a_bad_output_before_it_reads(tmp_path, key_file):
    for output in (io.StringIO(), tmp_path / "SHA256SUMS"):
        with pytest.raises(ValueError, match="output"):
            export_tree(tmp_path / "absent", output, key_file)


def test_a_list_must_agree(tree, key_file, tmp_path):
    sums, digest = tmp_path / "SHA256SUMS", hashlib.sha256((tree / "small").read_bytes())
    sums.write_text(f"{'0' * 64}  small\n")
    report = tag_tree(tree, key_file, check_list=sums)
    assert not report and not report.manifest.exists()
    assert [finding.path for finding in report.findings] == ["small"]
    sums.write_text(f"{digest.hexdigest()}  small\n")
    report = tag_tree(tree, key_file, check_list=sums).check()
    assert report.written and (report.listed, report.unlisted) == (1, 4)


def test_a_tar_archive_is_verified(tree, key_file, tmp_path, rot):
    manifest = shutil.move(tag_tree(tree, key_file).manifest, tmp_path)

    def findings():
        with tarfile.open(tmp_path / "tree.tar", "w") as archive:
            archive.add(tree, "tree")
        report = verify_tree(archive.name, key_file, tar=True, manifest=manifest)
        return report.unchanged, [finding.path for finding in report.findings]

    assert findings() == (7, [])
    rot(tree / "small")
    assert findings() == (6, ["small"])


def test_a_bucket_is_a_copy_to_mend_from(tree, key_file, bucket, rot):
    tag_tree(tree, key_file, excludes=["caf*"]).check()
    [copy] = copy_tree(tree, [bucket], key_file).check().copies
    assert copy.path == bucket and copy.not_kept > 0 and diff_tree(tree, bucket, key_file)
    rot(tree / "folder/large")
    with pytest.warns(UserWarning, match="are kept in"):
        assert repair_tree(tree, [bucket], key_file).settled == 1
    assert verify_tree(tree, key_file)
