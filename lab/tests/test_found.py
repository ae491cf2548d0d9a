"""The survivors in `found/`. Their proofs take minutes, so only the quickest are repeated here."""

import re
from pathlib import Path

import pytest

from unimac_lab.budget import Budget
from unimac_lab.candidate_file import load
from unimac_lab.hunt.exhaust import Exhauster
from unimac_lab.hunt.native import Hunter
from unimac_lab.hunt.quick import Quick
from unimac_lab.search.shape import Shape
from unimac_lab.search.structure import lost_wire
from unimac_lab.trails.short import ShortTrails

FOUND = sorted((Path(__file__).parents[1] / "found").glob("*.toml"))
RAISED = re.compile(r"# `unimac-lab trails` raises the bound below to (\d+)\.\n")


def bound(path):
    text = path.read_text()
    return int((RAISED.search(text) or re.search(r"At least (\d+)", text))[1])


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_a_survivor_is_what_its_file_says(path):
    text, candidate = path.read_text(), load(str(path))
    assert Shape.parse(re.search(r"--shape (\S+)", text)[1]).admits(Shape.of(candidate))
    assert lost_wire(candidate) is None
    assert Quick(Hunter(candidate), None).lightest(range(bound(path)), Budget()) is None


def test_the_recorded_command_finds_and_proves_it_again(lab, tmp_path):
    text = FOUND[-1].read_text()
    flags = re.search(r"search DIRECTORY (.*)", text)[1].split()
    [survivor] = lab("search", tmp_path, *flags, "--json")["survivors"]
    assert Path(survivor["file"]).read_text() == RAISED.sub("", text)


def test_a_raised_bound_is_proved_again():
    [path] = (path for path in FOUND if path.stem == "5-aes4-blocks2")
    candidate, claimed = load(str(path)), bound(path)
    prover = Exhauster(Hunter(candidate), ShortTrails(candidate))
    prover.decide(claimed - 1, Budget())
    assert prover.progress.lower_bound == claimed == 24


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_the_manual_gives_a_survivors_bound(path):
    page = (path.parents[2] / "docs/lab.md").read_text()
    [row] = re.findall(rf"^\|.*\| `{path.stem}` \|$", page, re.MULTILINE)
    assert int(row.split("|")[4]) == bound(path)
