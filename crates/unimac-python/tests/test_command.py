"""The `unimac` that pip installs, beside the one that Cargo builds."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import unimac

INSTALLED = Path(sys.executable).with_name("unimac")
BOTH = (INSTALLED, os.environ["UNIMAC"])


def outcome(*arguments, stdin=b""):
    done = subprocess.run(arguments, input=stdin, capture_output=True)
    return done.returncode, done.stdout, done.stderr


def test_output_and_statuses_are_the_same(tree, key_file, rot):
    assert outcome(INSTALLED, "tag", tree, "--key", key_file)[0] == 0
    rot(tree / "small")
    for status, *arguments in [
        (0, "--help"),
        (0, "--version"),
        (0, "mac", "-a", "cmac", "--key-hex", "00" * 16),
        (0, "status", tree, "--key", key_file, "--json", "--only", "caf\udce9"),
        (1, "verify", tree, "--key", key_file, "--json"),
        (2, "verify", tree / "absent", "--key", key_file, "-m", "absent"),
        (2, "--no-such-flag"),
    ]:
        ours, theirs = (outcome(program, *arguments, stdin=b"data") for program in BOTH)
        assert ours == theirs and ours[0] == status, arguments


def test_it_has_s3(tree, key_file, bucket):
    assert outcome(INSTALLED, "tag", tree, "--key", key_file, "-m", f"{bucket}/manifest")[0] == 0
    assert unimac.verify_tree(tree, key_file, manifest=f"{bucket}/manifest")


def test_the_package_can_be_run():
    assert outcome(sys.executable, "-m", "unimac", "--help") == outcome(INSTALLED, "--help")


def test_closed_streams_spoil_nothing(tree, key_file):
    closing = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh"]
    assert subprocess.call([*closing, INSTALLED, "tag", tree, "--key", key_file]) == 0
    assert unimac.verify_tree(tree, key_file)


def interrupted(arguments, file, number):
    """The outcome of a run that gets a signal once it has opened `file`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell that starts these tests in the background has them ignore SIGINT.
    with psutil.Popen(["env", "--default-signal=INT", *arguments], **pipes) as process:
        try:
            while not any(opened.path == str(file) for opened in process.open_files()):
                assert process.poll() is None
                time.sleep(0.01)
            process.send_signal(number)
            printed, complaint = process.communicate(timeout=30)
        finally:
            if process.poll() is None:
                process.kill()
    return process.returncode, printed, complaint


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_run_in_good_order(endless, key_file, number):
    arguments = ["tag", endless, "--key", key_file, "--update", "--json"]
    before = (endless / "MANIFEST.unimac").read_text()
    ours, theirs = (interrupted([each, *arguments], endless / "sparse", number) for each in BOTH)
    assert ours[0] == theirs[0] == 2 and ours[2] == theirs[2]
    assert json.loads(ours[1])["error"] == json.loads(theirs[1])["error"]
    assert (endless / "MANIFEST.unimac").read_text() == before


def test_ctrl_c_kills_a_command_that_has_nothing_to_save(endless):
    arguments = ["mac", "-a", "cmac", "--key-hex", "00" * 16, endless / "sparse"]
    for program in BOTH:
        ended = interrupted([program, *arguments], endless / "sparse", signal.SIGINT)
        assert ended == (-signal.SIGINT, b"", b"")
