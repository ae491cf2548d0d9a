"""`tag_tree` and `verify_tree`."""

import os
import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest

import unimac
from unimac import MismatchError, tag_tree, verify_tree


def test_a_report_names_each_difference(tree, key_file):
    first = tag_tree(tree, key_file)
    assert first and first.written and (first.added, first.findings) == (7, ())
    assert (first.algorithm, first.label) == (unimac.algorithms()[0].name, "tree")
    assert abs(datetime.now(UTC) - first.created) < timedelta(hours=1)
    intact = verify_tree(tree, key_file)
    assert intact and (intact.unchanged, intact.bytes) == (7, (3 << 20) + 114)

    (tree / "small").write_bytes(bytes(100))
    (tree / "caf\udce9").unlink()
    (tree / "folder/new").touch()
    report = verify_tree(tree, key_file)
    assert not report and report.verdict == "differs"
    found = [(finding.problem, finding.path) for finding in report.findings]
    assert found == [("missing", "caf\udce9"), ("added", "folder/new"), ("changed", "small")]
    assert (report.unchanged, report.changed, report.missing, report.added) == (5, 1, 1, 1)
    assert verify_tree(tree, key_file, only=["folder/large"])


def test_a_change_is_accepted_only_when_asked(tree, key_file):
    assert tag_tree(tree, key_file)
    (tree / "new").touch()
    assert not tag_tree(tree, key_file)
    assert tag_tree(tree, key_file, add=True).written
    (tree / "new").write_bytes(b"rot")
    assert not tag_tree(tree, key_file, add=True)
    assert tag_tree(tree, key_file, update=True).written
    assert verify_tree(tree, key_file)


def test_options_reach_the_manifest(tree, key_file, tmp_path):
    manifest, new_key = tmp_path / "elsewhere", tmp_path / "new-key"
    unimac.keygen(new_key)
    sealed = {"algorithm": "lemac", "label": "monday", "excludes": ("*.tmp",), "modes": True}
    assert tag_tree(tree, key_file, manifest=manifest, threads=1, **sealed)
    assert tag_tree(tree, key_file, manifest=manifest, new_key_file=new_key).written
    report = verify_tree(tree, new_key, manifest=manifest, label="monday")
    assert report.unchanged == 6 and {name: getattr(report, name) for name in sealed} == sealed
    with pytest.raises(MismatchError, match="tuesday"):
        verify_tree(tree, new_key, manifest=manifest, label="tuesday")
    with pytest.raises(MismatchError, match="key"):
        tag_tree(tree, key_file, manifest=manifest)
    assert tag_tree(tree, key_file, manifest=manifest, force=True).written


def test_manifests_are_the_commands(tree, key_file, command, monkeypatch):
    monkeypatch.setenv("UNIMAC_KEY_FILE", str(key_file))
    assert tag_tree(tree) and command("verify", tree) == 0
    assert command("tag", tree / "small") == 0 and verify_tree(tree / "small")
    assert command("verify", tree) == 1


def test_a_report_has_what_the_commands_json_has(tree, key_file):
    report = tag_tree(tree, key_file)
    assert report.manifest == tree / "MANIFEST.unimac"
    assert f"key-id {report.key_id}\n".encode() in report.manifest.read_bytes()


def test_a_key_inside_the_tree_draws_a_warning(tree):
    unimac.keygen(tree / "key")
    with pytest.warns(UserWarning, match="can forge"):
        assert tag_tree(tree, tree / "key")


def test_errors_have_the_usual_types(tree, key_file):
    for error, words, call in [
        (FileNotFoundError, "manifest", lambda: verify_tree(tree, key_file)),
        (OSError, "absent", lambda: tag_tree(tree / "absent", key_file)),
        (OSError, "exists", lambda: unimac.keygen(key_file)),
        (OSError, "a key", lambda: tag_tree(tree, key_file, manifest=key_file)),
        (ValueError, "not a unimac key", lambda: tag_tree(tree, tree / "small")),
        (ValueError, "not both", lambda: tag_tree(tree, key_file, add=True, update=True)),
        (ValueError, "unknown algorithm", lambda: tag_tree(tree, key_file, algorithm="md5")),
        (ValueError, "zero", lambda: tag_tree(tree, key_file, threads=0)),
        (TypeError, "takes a list", lambda: tag_tree(tree, key_file, excludes="*.tmp")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_ctrl_c_stops_a_tree(tree, key_file):
    with open(tree / "sparse", "wb") as sparse:
        # Holes are not read, but there are two million pieces to record.
        sparse.truncate((1 << 44) - 4096)
    before = sorted(os.listdir(tree))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, signal.raise_signal, [signal.SIGINT]).start()
        tag_tree(tree, key_file)
    assert sorted(os.listdir(tree)) == before
