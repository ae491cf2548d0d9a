from collections import Counter
from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimac_lab.bounds import Space, Toy, elihash, raiju, square
from unimac_lab.bounds.exact import worst_cases

# The share of keys under which messages that differ by one vector in both end blocks collide.
COLLISIONS_AT_THE_ENDS = {
    2: {2: "1/3", 3: "2/3", 4: "2/3", 5: "2/3", 7: "1"},
    3: {2: "1/7", 3: "2/7", 4: "3/7", 5: "3/7", 7: "4/7"},
    4: {2: "1/15", 3: "2/15", 4: "3/15", 5: "4/15", 7: "6/15"},
}

OWN_FAMILY = """
from fractions import Fraction
from unimac_lab.bounds import Toy, family, vectors

@family
def wrapping_product(bits=3):
    n = 2**bits
    return Toy(keys=vectors(n, 1), messages=vectors(n, 1), outputs=n, claim=Fraction(1, n),
               hash=lambda key, message: key[0] * message[0] % n)
"""


@pytest.mark.parametrize("bits", COLLISIONS_AT_THE_ENDS)
def test_the_matrix_papers_bound_fails_beyond_two_blocks(lab, bits):
    for length, share in COLLISIONS_AT_THE_ENDS[bits].items():
        [result] = lab("bounds", "matrix-ends", f"bits={bits}", f"length={length}", "--json")
        assert Fraction(result["collision"]["probability"]) == Fraction(share)
        assert result["claim"] == f"1/{2**bits - 1}"
        assert length == 2 or result["verdict"] == "refuted"


def test_every_other_shipped_bound_holds_or_says_nothing(lab):
    results = {result["family"]: result for result in lab("bounds", "--json")}
    exceptions = {name: r["verdict"] for name, r in results.items() if r["verdict"] != "holds"}
    assert exceptions == {"matrix": "refuted", "matrix-ends": "refuted", "sqh-e": "vacuous"}
    for name in ("sqh", "sqhu", "lch", "mmh-star", "nmh-star", "nh", "poly", "vhash-final"):
        result = results[name]  # these bounds are known to be tight
        assert result[result["event"]]["probability"] == result["claim"]


@pytest.mark.parametrize(("bits", "blocks"), [(1, 4), (2, 2)])
def test_raijus_code_squares_the_bound_of_nh(lab, bits, blocks):
    [result] = lab("bounds", "raiju-chunk", f"bits={bits}", f"blocks={blocks}", "--json")
    assert Fraction(result["difference"]["probability"]) == Fraction(1, 2**bits) ** 2


def test_raijus_bound_fails_without_the_factor_j(lab, monkeypatch):
    monkeypatch.setattr(raiju, "_product", lambda j, s, bits: s)
    [result] = lab("bounds", "raiju-chunk", "blocks=2", "--json")
    assert result["verdict"] == "refuted"


def test_elihash_is_exactly_as_good_as_its_permutation(lab, monkeypatch):
    [result] = lab("bounds", "elihash", "--json")
    assert result["difference"]["probability"] == result["claim"] == "1/4"
    monkeypatch.setattr(elihash, "_SBOX", range(16))
    [result] = lab("bounds", "elihash", "--json")
    assert result["difference"]["probability"] == "1"


def test_a_vacuous_bound_is_explained(lab):
    assert "says nothing at this size" in lab("bounds", "sqh-c", "bits=2")


def test_carries_are_dropped_as_in_the_papers_example():
    terms = [(0, 0b1011010100110101), (0, 0b1010101111100101)]
    assert square._carryless_sum(terms, word=8) == 0b0110000000011010


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=5, max_size=5), min_size=2, max_size=6),
    st.booleans(),
)
def test_enumeration_agrees_with_the_definitions(table, xor):
    toy = Toy(
        keys=Space(5, lambda: range(5)),
        messages=Space(len(table), lambda: range(len(table))),
        hash=lambda key, message: table[message][key],
        outputs=4,
        claim=Fraction(1),
        event="joint",
        xor=xor,
    )

    def difference(a, b):
        return a ^ b if xor else (a - b) % 4

    for event, worst in worst_cases(toy).items():
        view = (lambda a, b: (a, b)) if event == "joint" else difference
        pairs = combinations(range(len(table)), 2)
        counts = {(i, j): Counter(map(view, table[i], table[j])) for i, j in pairs}
        most = max(c[0] if event == "collision" else max(c.values()) for c in counts.values())
        assert worst.probability == Fraction(most, 5)
        assert counts[worst.messages][worst.value] == most


def test_a_user_adds_a_family_with_one_function(lab, tmp_path):
    (tmp_path / "own.py").write_text(OWN_FAMILY)
    report = lab("bounds", tmp_path / "own.py", "bits=4")
    assert "collision   1/2      (0,) and (8,) collide" in report
    assert "verdict     refuted" in report


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("@family", "", "no function is marked"),
        ("% n)", ")", "hash: gives values outside 0 to 7"),
        ("key[0]", "key[1]", "wrapping-product: IndexError"),
        ("outputs=n", "outputs=n, event='clash'", "event: must be one of"),
        ("def", "fed", "own.py: SyntaxError"),
    ],
)
def test_a_broken_family_is_explained(refused, tmp_path, old, new, complaint):
    (tmp_path / "own.py").write_text(OWN_FAMILY.replace(old, new))
    assert complaint in refused("bounds", tmp_path / "own.py")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("nh bits=32", "too large to enumerate"),
        ("sqh bits=128", "too large to enumerate"),
        ("matrix-repaired bits=256 length=256", "too large to enumerate"),
        ("field bits=64", "too large to enumerate"),
        ("poly bits=4 length=5", "comparisons, and the limit is"),
        ("poly length=1000000000000", "too large to enumerate"),
        ("nh length=2", "nh: has no size length, only bits, pairs"),
        ("nh bits=0", "a number above 0"),
        ("sqh-e words=3", "words: must divide bits"),
        ("raiju bits=64 blocks=64", "too large to enumerate"),
        ("raiju length=4", "length: must be below 4"),
        ("raiju-chunk blocks=5", "blocks: at most 4"),
        ("ghash", "not one of sqh, "),
    ],
)
def test_bad_sizes_are_refused_before_any_work(refused, arguments, complaint):
    assert complaint in refused("bounds", *arguments.split())
