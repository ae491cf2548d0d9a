from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from strategies import candidates

from unimac_lab.bench import measure
from unimac_lab.bench.generate import find_target, generate
from unimac_lab.bench.measure import Program
from unimac_lab.candidate_file import SHIPPED, load
from unimac_lab.errors import LabError

# Few CPUs in CI have VAES, and QEMU 7.2 computes its upper half wrongly. So do one half at a time.
VAES_BY_HALVES = """
#include <immintrin.h>
#include <cpuid.h>
#define HALF(x, y, i) \\
    _mm_aesenc_si128(_mm256_extracti128_si256(x, i), _mm256_extracti128_si256(y, i))
#define _mm256_aesenc_epi128(x, y) _mm256_set_m128i(HALF(x, y, 1), HALF(x, y, 0))
#undef bit_VAES
#define bit_VAES 0 || 1
"""
HASWELL = ["qemu-x86_64", "-cpu", "Haswell"]


def test_bench_reports_a_speed_and_the_aes_bound(lab):
    result = lab("bench", "lemac", "--size", 1000, "--json")
    assert (result["size"], result["width"], result["rate"]) == (1024, 128, 2)
    assert result["gb_per_s"] == pytest.approx(1024 / result["ns"])
    assert result["aes_bound_gb_per_s"] > 0


@settings(max_examples=6)
@given(candidates())
def test_generated_code_agrees_with_the_simulator(candidate):
    with TemporaryDirectory() as directory:
        Program(candidate, find_target("x86", 128), Path(directory), ["gcc"]).check()


@pytest.mark.parametrize("name", SHIPPED)
def test_arm_code_agrees_with_the_simulator(tmp_path, name):
    compiler = ["aarch64-linux-gnu-gcc", "-static", "-Wall", "-Werror"]
    Program(load(name), find_target("arm", 128), tmp_path, compiler, ["qemu-aarch64"]).check()


def test_256_bit_code_hashes_two_independent_lanes(tmp_path):
    (tmp_path / "halves.h").write_text(VAES_BY_HALVES)
    compiler = ["gcc", "-include", str(tmp_path / "halves.h")]
    Program(load("lemac"), find_target("x86", 256), tmp_path, compiler, HASWELL).check()


def test_256_bit_code_is_refused_without_vaes(tmp_path):
    program = Program(load("lemac"), find_target("x86", 256), tmp_path, ["gcc"], HASWELL)
    with pytest.raises(LabError, match="compiles, but this CPU lacks VAES"):
        program.check()


def test_wrong_code_is_never_timed(refused, monkeypatch):
    def miswired(candidate, target):
        return generate(candidate, target).replace("add(w_R2, w_R3)", "add(w_R1, w_R2)")

    monkeypatch.setattr(measure, "generate", miswired)
    assert "disagrees with the simulator" in refused("bench", "lemac")


def test_foreign_code_is_emitted_but_not_run(lab, refused):
    assert "vaeseq_u8" in lab("bench", "lemac", "--arch", "arm", "--emit")
    assert "cannot run arm code on x86" in refused("bench", "lemac", "--arch", "arm")
    assert "no 256-bit code for arm" in refused("bench", "lemac", "--arch", "arm", "--width", 256)


def test_a_missing_compiler_is_named(refused, monkeypatch):
    monkeypatch.setenv("CC", "no-such-cc")
    assert "no C compiler no-such-cc" in refused("bench", "lemac")
