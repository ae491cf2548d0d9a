import json
import math
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimac_lab.candidate import Aes
from unimac_lab.candidate_file import dump, load, parse
from unimac_lab.search.journal import open_journal
from unimac_lab.search.shape import Shape
from unimac_lab.search.sieve import Plan, sieve
from unimac_lab.trails.sat import Budget

FRAIL = "aes=2,blocks=2,state=2,memory=1,xors=1"
STURDY = "aes=5,blocks=1,state=5,memory=1,xors=0"


def outcomes(directory):
    lines = (directory / "journal.jsonl").read_text().splitlines()[1:]
    records = [record for record in map(json.loads, lines) if "index" in record]
    return sorted((r["index"], r["verdict"], r["lower_bound"], r["best"]) for r in records)


@given(st.integers(), st.sampled_from([Shape(7, 4, 9, 6, 5), Shape(2, 1, 2, 3, 3)]))
def test_a_drawn_candidate_is_valid_and_has_its_shape(seed, shape):
    candidate = parse(dump(shape.draw(Random(seed), "drawn")))
    free = sum(isinstance(update[0], Aes) for update in candidate.state.values())
    xors = sum(len(update) - 1 for update in candidate.wires.values()) - free
    parts = (candidate.calls, candidate.message, candidate.state, candidate.memory)
    assert Shape(*map(len, parts), xors) == shape


def test_what_is_not_proved_is_not_kept():
    verdict, bound, _ = sieve(load("lemac"), None, Budget(math.inf, work=1))
    assert verdict == "undecided"
    assert bound < 22


def test_survivors_are_proved_saved_timed_and_plotted(lab, tmp_path):
    shapes = ("--shape", STURDY, "--shape", FRAIL)
    result = lab("search", tmp_path, *shapes, "--count", 2, "--effort", 3, "--json")
    assert result["counts"] == {
        STURDY: {"weak": 0, "undecided": 0, "kept": 1},
        FRAIL: {"weak": 1, "undecided": 0, "kept": 0},
    }
    [survivor] = result["survivors"]
    assert survivor["lower_bound"] >= 22
    assert survivor["gb_per_s"] > 0
    assert load(survivor["file"]).rate == 5
    assert f"{STURDY} (rate 5): 1 of 1" in Path(result["plot"]).read_text()


def test_a_killed_search_resumes_to_the_same_results(lab, tmp_path):
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    flags = ["--shape", FRAIL, "--seed", "5"]
    command = [Path(sys.executable).with_name("unimac-lab"), "search", killed, *flags]
    journal = killed / "journal.jsonl"
    with subprocess.Popen([*command, "--jobs", "2"], stdout=subprocess.PIPE) as process:
        while not journal.exists() or journal.read_text().count("\n") < 4:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
        process.communicate(timeout=60)  # the pipe closes only once the workers are gone too
    count = outcomes(killed)[-1][0] + 5
    with journal.open("a") as file:
        file.write('{"index": 9')

    lab("search", killed, *flags, "--count", count)
    lab("search", whole, *flags, "--count", count, "--jobs", 1)
    assert outcomes(killed) == outcomes(whole)
    assert [index for index, *_ in outcomes(killed)] == list(range(count))


def test_the_time_budget_counts_earlier_runs(lab, tmp_path):
    with open_journal(tmp_path, Plan((Shape.parse(FRAIL),), 0, None, 1.0)) as journal:
        journal.add(None, seconds=100)
    report = lab("search", tmp_path, "--shape", FRAIL, "--effort", 1, "--seconds", 100)
    assert outcomes(tmp_path) == []
    assert "Searched for 100.0 s" in report
    assert "Nothing survived" in (tmp_path / "search.svg").read_text()


def test_searches_cannot_mix(refused, tmp_path):
    command = ("search", tmp_path, "--shape", FRAIL, "--effort", 1)
    with open_journal(tmp_path, Plan((Shape.parse(FRAIL),), 7, None, 1.0)):
        assert "another search is running" in refused(*command)
    assert "from a search with seed 7" in refused(*command)
    with (tmp_path / "journal.jsonl").open("a") as file:
        file.write("[]\n")
    assert "line 2 is damaged" in refused(*command, "--seed", 7)


@pytest.mark.parametrize(
    ("shape", "complaint"),
    [
        ("aes=7,blocks=4", "lacks state, memory, xors"),
        (FRAIL + ",rate=2", "'rate' is repeated or not one of"),
        (FRAIL.replace("aes=2", "aes=x"), "aes must be a whole number"),
        (FRAIL.replace("aes=2", "aes=3"), "state must be at least aes"),
        ("aes=1,blocks=3,state=1,memory=0,xors=0", "found no way to wire"),
    ],
)
def test_a_bad_shape_is_named(refused, tmp_path, shape, complaint):
    assert complaint in refused("search", tmp_path, "--shape", shape)
