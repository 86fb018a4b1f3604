import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, run_python

import torchrand as tr

pytestmark = pytest.mark.slow


def test_main_reports_the_forced_target():
    output = run_python("-m", "torchrand", env=os.environ | {"TORCHRAND_CPU_TARGET": "scalar"})
    assert "CPU target chosen  scalar" in output


def test_the_fastest_target_is_chosen():
    flags = Path("/proc/cpuinfo").read_text().split()
    expected = next(
        name
        for name, flag in [
            ("avx512", "avx512vl"),
            ("avx2", "avx2"),
            ("neon", "asimd"),
            ("scalar", ":"),
        ]
        if flag in flags
    )
    assert tr.cpu_targets()[-1] == expected


def test_another_torch_release_gets_a_message_with_the_fix(tmp_path):
    package = tmp_path / "torchrand"
    shutil.copytree(Path(tr.__file__).parent, package, ignore=shutil.ignore_patterns("*.so"))
    assert (package / "py.typed").exists()
    (package / "_build.json").write_text(json.dumps({"torch": "2.3.1", "cuda_major": None}))
    command = [sys.executable, "-c", "import torchrand"]
    error = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert "built for torch 2.3.1" in error and "pip install" in error


def test_no_wide_code_can_be_linked_in_place_of_portable_code():
    """A SIMD object must define no shared function outside its own namespace."""
    objects = [*ROOT.glob("build/native/avx*/*.o"), *ROOT.glob("build/native/neon/*.o")]
    if not objects:
        pytest.skip("the library was not built in this checkout")
    for path in objects:
        symbols = subprocess.check_output(["nm", "-C", "--defined-only", path], text=True)
        shared = [line for line in symbols.splitlines() if line.split()[1] in "TW"]
        assert shared and all(f"::{path.parent.name}::" in line for line in shared), path
