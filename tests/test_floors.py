"""Each check of `make cuda-floors` fails on a kernel that has its fault, and on no other."""

import re
import subprocess

import pytest
from helpers import ROOT

from building import kernels, library
from gpu import floors, sass

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(sass.find_tool, ["nvcc", "cuobjdump", "nvdisasm"])), reason="needs CUDA's tools"
    ),
]


def compiled(folder, *changes, gpu=90):
    flags = {flag.split("=")[0]: flag for flag in [*kernels.CUDA_FLAGS, *changes]}.values()
    command = [sass.find_tool("nvcc"), *flags, *library.gpu_flags([gpu]), *kernels.LANGUAGE_FLAGS]
    command += ["-DTORCHRAND_TARGET=cuda", "-fatbin", ROOT / "tests/probes.cu"]
    subprocess.run([*command, "-o", folder / "probes.fatbin"], check=True)
    return folder / "probes.fatbin"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("probes"))


def test_the_count_follows_the_work(built):
    found = floors.kernels_in(built)
    plain, more = (found[name].count(floors.Case("", name, 1)) for name in ("plain", "twenty_more"))
    assert more[0] - plain[0] == pytest.approx(20, abs=1)
    assert plain[2] == more[2] == 4


def test_a_slow_case_and_a_spill_are_the_only_faults(built):
    cases = [floors.Case(name, name, 0.7) for name in ("plain", "twenty_more")]
    slow, spill = floors.faults_in(built, cases)
    assert slow.startswith("twenty_more: the floor is")
    assert spill.startswith("spilling: a main loop uses local memory")


@pytest.mark.parametrize(
    ("change", "instruction"),
    [
        ("--ftz=true", "mul.rn.ftz.f32"),
        ("--fmad=true", "mul.f32"),
        ("--prec-div=false", "div.full.f32"),
        ("--prec-sqrt=false", "sqrt.approx.f32"),
        ("-DWITH_INTRINSIC", "sin.approx.f32"),
    ],
)
def test_inexact_arithmetic_is_found(tmp_path, change, instruction):
    assert instruction in str(floors.faults_in(compiled(tmp_path, change), []))


def test_a_build_for_another_gpu_is_refused(tmp_path):
    assert "no sm_90 kernels" in str(floors.faults_in(compiled(tmp_path, gpu=80), []))


def formula_of(kernel):
    """What the last multiply-add before any branch computes, in terms of what was loaded."""
    held, result = {}, None
    for line in kernel.function.code:
        opcode, target, *sources = [*re.split(r",? ", line.replace(".reuse", "")), ""]
        if opcode.startswith(("@", "EXIT")):
            return result
        if opcode.startswith("LDG"):
            held[target] = "b" if "+0x4" in line else "a"
        elif opcode.startswith(("FFMA", "MUFU")):
            terms = [re.sub(r"R\d+", lambda name: held[name[0]], each) for each in sources[:-1]]
            result = held[target] = f"{opcode}({', '.join([*sorted(terms[:2]), *terms[2:]])})"


def test_our_division_takes_the_same_steps_as_nvccs(built):
    found = floors.kernels_in(built)
    ours = formula_of(found["our_division"])
    assert ours == formula_of(found["nvccs_division"]) and "MUFU.RCP(b)" in ours
