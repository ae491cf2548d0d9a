"""`parity_tree` and `parity_state`."""

import pytest

from unimac import accept_tree, parity_state, parity_tree, repair_tree, tag_tree, verify_tree


def test_a_tree_mends_itself_and_its_parity_follows_it(tree, key_file, rot):
    tag_tree(tree, key_file).check()
    assert parity_state(tree, key_file).percent == 0
    made = parity_tree(tree, key_file)
    assert made and (made.parity.percent, made.groups_written) == (5, 1)
    (tree / "new").write_bytes(b"new")
    accept_tree(tree, key_file).check()
    state = parity_state(tree, key_file)
    assert state.is_current and state.protected == state.bytes == made.parity.bytes + 3
    rot(tree / "folder/large")
    assert repair_tree(tree, [], key_file).settled == 1
    assert verify_tree(tree, key_file)
    assert parity_tree(tree, key_file, percent=0).groups_removed == 1


def test_damage_gets_no_parity(tree, key_file, rot):
    tag_tree(tree, key_file).check()
    rot(tree / "folder/large")
    report = parity_tree(tree, key_file, percent=10)
    assert not report and [finding.path for finding in report.findings] == ["folder/large"]
    assert report.parity.protected < report.parity.bytes


def test_tag_makes_parity_and_refuses_too_much(tree, key_file):
    with pytest.raises(ValueError, match="at most 100%"):
        tag_tree(tree, key_file, parity=101)
    tag_tree(tree, key_file, parity=20).check()
    assert parity_state(tree, key_file).percent == 20
