"""`tag_tree` and `verify_tree`."""

import dataclasses
import io
import os
import shutil
import signal
import threading
from datetime import UTC, datetime, timedelta

import pytest
from tqdm import tqdm

import unimac
from unimac import Finding, MismatchError, Move, tag_tree, verify_tree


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


def test_a_report_has_what_the_commands_json_has(tree, key_file, command_json):
    assert tag_tree(tree, key_file).manifest == tree / "MANIFEST.unimac"
    report, printed = verify_tree(tree, key_file), command_json("verify", tree, "--key", key_file)
    fields = dataclasses.asdict(report)
    assert printed.keys() - fields.keys() == {"ok", "status"}
    assert report.created == datetime.fromisoformat(printed.pop("created"))
    for name in printed.keys() & fields.keys() - {"manifest"}:
        assert fields[name] == (() if printed[name] == [] else printed[name]), name


def test_findings_have_causes_and_ranges_and_moves_are_paired(tree, key_file, rot):
    assert tag_tree(tree, key_file, piece_size=1 << 20).piece_size == 1 << 20
    rot(tree / "folder/large", 1_500_000)
    (tree / "small").write_bytes(bytes(100))
    (tree / "caf\udce9").rename(tree / "th\udce9")
    report = verify_tree(tree, key_file)
    assert [(f.path, f.cause, f.ranges) for f in report.findings if f.problem == "changed"] == [
        ("folder/large", "damaged", ((1 << 20, 2 << 20),)),
        ("small", "edited", ((0, 100),)),
    ]
    assert report.moves == (Move(from_="caf\udce9", to="th\udce9", cause="intact"),)
    assert (report.damaged, report.missing, report.added) == (1, 1, 1)


def test_check_raises_on_a_bad_report(tree, key_file, rot):
    report = tag_tree(tree, key_file)
    assert report.check() is report
    for i in range(7):
        (tree / f"added\n{i}").touch()
    rot(tree / "folder/large")
    (tree / "folder/large").rename(tree / "large")
    with pytest.raises(MismatchError, match=r": damaged 'large', added 'added\\n0', .* 4 more$"):
        verify_tree(tree, key_file).check()
    unread = Finding(problem="unreadable", path="small", detail=None)
    with pytest.raises(OSError, match="unreadable 'small'"):
        dataclasses.replace(report, verdict="incomplete", findings=(unread,)).check()


def test_format_1_is_read_and_converted_but_not_written(tree, key_file, in_format_1):
    tree = tree / "old"
    tree.mkdir()
    (tree / "empty").touch()
    with pytest.raises(ValueError, match="format 1"):
        tag_tree(tree, key_file, format=1)
    in_format_1(tree, {"empty": 0})
    assert verify_tree(tree, key_file).check().format == 1
    with pytest.raises(ValueError, match="format 2"):
        unimac.status_tree(tree, key_file)
    report = tag_tree(tree, key_file, format=2)
    assert report.written and (report.format, report.generation, len(report.tree)) == (2, 1, 32)


def test_links_are_followed_when_asked(tree, key_file, tmp_path):
    (tmp_path / "blob").write_bytes(b"one")
    (tree / "alias").symlink_to("../blob")
    (tree / "link").unlink()
    assert tag_tree(tree, key_file, follow_links=True).follow_links
    (tmp_path / "blob").write_bytes(b"two")
    assert [finding.path for finding in verify_tree(tree, key_file).findings] == ["alias"]


def test_a_label_can_be_expected(tree, key_file):
    assert tag_tree(tree, key_file, label="monday")
    with pytest.raises(MismatchError, match="sunday"):
        tag_tree(tree, key_file, expect_label="sunday", label="tuesday")
    assert tag_tree(tree, key_file, expect_label="monday", label="tuesday").written


def test_a_state_folder_notices_an_older_manifest(tree, key_file, tmp_path, usual_state):
    state, manifest = tmp_path / "state", tree / "MANIFEST.unimac"
    assert tag_tree(tree, key_file, state=state)
    first = manifest.read_bytes()
    assert tag_tree(tree, key_file, state=state, label="second").generation == 2
    assert verify_tree(tree, key_file, state=state, latest=True, from_disk=True)

    manifest.write_bytes(first)
    shutil.rmtree(tree / ".unimac")
    with pytest.raises(MismatchError, match="gone back"):
        verify_tree(tree, key_file, state=state)
    assert verify_tree(tree, key_file, state=state, latest=False)
    assert verify_tree(tree, key_file)
    assert not usual_state.exists()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_salvage_compares_and_proves_nothing(tree, key_file):
    manifest = tag_tree(tree, key_file).manifest
    manifest.write_bytes(manifest.read_bytes()[:-10])
    with pytest.raises(MismatchError):
        verify_tree(tree, key_file)
    report = verify_tree(tree, key_file, salvage=True)
    assert not report and not report.authenticated and report.unchanged == 7
    with pytest.raises(MismatchError, match="seal was not checked"):
        report.check()


def test_a_key_may_be_given_as_its_text(tree, key_file, tmp_path):
    text = key_file.read_text().strip()
    assert tag_tree(tree, text)
    for key in (key_file, text + "\r\n", "\ufeff" + text, text.upper(), text.encode()):
        assert verify_tree(tree, key)
    for damaged in (text[:-1], f'"{text}"', text.partition(":")[2].encode()):
        with pytest.raises(ValueError, match=r"the text (is|has)") as caught:
            verify_tree(tree, damaged)
        assert text[20:40] not in str(caught.value)

    named_like_one = tmp_path / "unimac-key-2026"
    unimac.keygen(named_like_one)
    assert tag_tree(tree, text, new_key_file=named_like_one.read_text()).written
    assert verify_tree(tree, str(named_like_one))


def test_progress_fills_a_tqdm_bar(tree, key_file):
    for call in (tag_tree, verify_tree):
        with tqdm(file=io.StringIO()) as bar:
            assert call(tree, key_file, progress=bar.update).bytes == bar.n == (3 << 20) + 114


def test_a_key_inside_the_tree_draws_a_warning(tree):
    unimac.keygen(tree / "key")
    with pytest.warns(UserWarning, match="can forge") as heard:
        assert tag_tree(tree, tree / "key")
    assert heard[0].filename == __file__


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


@pytest.mark.parametrize(
    ("name", "bad", "usual"),
    [
        ("threads", -1, OverflowError),
        ("threads", "2", TypeError),
        ("piece_size", 1 << 64, OverflowError),
        ("format", 3, ValueError),
        ("label", 1, TypeError),
        ("excludes", "*.tmp", TypeError),
        ("excludes", [None], TypeError),
        ("manifest", 3, TypeError),
        ("key_file", 3, TypeError),
        ("progress", 3, TypeError),
        ("reader", 3, TypeError),
    ],
)
def test_every_bad_argument_is_a_value_error(tree, key_file, name, bad, usual):
    with pytest.raises(usual, match=f"(?i){name}") as caught:
        tag_tree(tree, **{"key_file": key_file, name: bad})
    assert isinstance(caught.value, ValueError)


def test_ctrl_c_stops_a_tree(endless, key_file, request):
    # A shell that starts these tests in the background has them ignore SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    before = sorted(os.listdir(endless))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        tag_tree(endless, key_file, update=True)
    assert sorted(os.listdir(endless)) == before


def test_an_exception_in_progress_stops_a_tree(endless, key_file):
    def progress(_):
        raise LookupError(threading.current_thread().name)

    with pytest.raises(LookupError, match="MainThread"):
        tag_tree(endless, key_file, update=True, progress=progress)
    assert (endless / "MANIFEST.unimac").read_text().startswith("unimac-manifest 1")
