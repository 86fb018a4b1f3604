import json
import os
import re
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


def test_an_untested_torch_gets_a_warning_and_an_older_one_a_refusal(tmp_path):
    def found(version):
        facts = f"__version__ = {version!r}\nfrom . import cuda, version"
        files = {"__init__": facts, "cuda": "device_count = int", "version": "cuda = None"}
        (tmp_path / version / "torch").mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / version / f"torch/{name}.py").write_text(text)
        program = f"import sys; sys.path += [{str(ROOT)!r}]; from building import toolchain\n"
        program += "print(toolchain.find_torch().warning)"
        command = [sys.executable, "-c", program]
        return subprocess.run(command, cwd=tmp_path / version, capture_output=True, text=True)

    assert found("2.16.1+cpu").stdout == "None\n"
    assert "tested up to torch 2.16, and this is torch 3.0.0" in found("3.0.0").stdout
    assert "needs torch>=2.11, but 2.9.1 is installed" in found("2.9.1").stderr


def test_no_wide_code_can_be_linked_in_place_of_portable_code():
    """A SIMD object must define no shared function outside its own namespace."""
    folder = Path(os.environ.get("TORCHRAND_BUILD_DIR", ROOT / "build/native"))
    objects = [*folder.glob("avx*/*.o"), *folder.glob("neon/*.o")]
    if not objects:
        pytest.skip("the library was not built in this checkout")
    for path in objects:
        symbols = subprocess.check_output(["nm", "-C", "--defined-only", path], text=True)
        shared = [line for line in symbols.splitlines() if line.split()[1] in "TWDR"]
        assert shared and all(f"::{path.parent.name}::" in line for line in shared), path


def test_the_emulated_grid_is_not_part_of_the_library():
    assert b"host_grid" not in Path(tr.library_path()).read_bytes()
    assert "host_grid" in tr.cpu_targets()


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("kernels", "<(torch|ATen|c10)/"),
        ("kernels/core", '"(cpu|cuda)/'),
        ("torch", '"(cpu|cuda)/'),
    ],
)
def test_layers_include_only_what_lies_below_them(folder, forbidden):
    sources = [path for path in (ROOT / "csrc" / folder).rglob("*.*") if path.suffix != ".pyc"]
    assert sources
    assert not [path for path in sources if re.search(f"#include {forbidden}", path.read_text())]
