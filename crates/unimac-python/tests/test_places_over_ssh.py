"""Trees at the far end of the package's own `unimac serve`. The command's tests use a real sshd."""

import sys
from pathlib import Path

import pytest

from unimac import copy_tree, repair_tree, scrub_tree, tag_tree, verify_tree


@pytest.fixture
def far(tmp_path, monkeypatch):
    ssh = tmp_path / "ssh"
    ssh.write_text(f"#!/bin/sh\nexec '{sys.executable}' -m unimac serve\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("UNIMAC_SSH", str(ssh))
    return f"ssh://far{tmp_path}/far"


def test_a_far_copy_is_made_checked_and_mended(tmp_path, far, key_file, rng, rot):
    near = tmp_path / "near"
    near.mkdir()
    (near / "large").write_bytes(rng.randbytes(200_000))
    assert tag_tree(near, key_file, piece_size=65536) and copy_tree(near, [far], key_file)
    assert verify_tree(far, key_file, against=near) and scrub_tree(far, key_file, against=near)

    rot(tmp_path / "far/large", 70_000)
    [finding] = verify_tree(far, key_file, against=near).findings
    assert (finding.path, finding.ranges) == ("large", ((65536, 131072),))
    assert repair_tree(far, [near], key_file) and verify_tree(tmp_path / "far", key_file)


def test_a_url_that_is_spoilt_or_has_an_option_in_it_is_refused(key_file):
    with pytest.raises(ValueError, match="must be a str"):
        verify_tree(Path("ssh://far/photos"), key_file)
    with pytest.raises(ValueError, match="is no place"):
        verify_tree("ssh://-oProxyCommand=x/photos", key_file)
