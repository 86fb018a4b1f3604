import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, run_python, torchrun

pytestmark = pytest.mark.slow
EXAMPLES = ROOT / "examples"


def last_numbers(output):
    return [float(line.split()[-1]) for line in output.splitlines()]


def test_compiled_noise():
    first, last = last_numbers(run_python(EXAMPLES / "compiled_noise.py"))
    assert last < first / 20


def test_augmentation():
    output = run_python(EXAMPLES / "augmentation.py")
    assert [line.split()[-1] for line in output.splitlines()] == ["True", "False"]


def test_fit_truncated_data():
    fitted = run_python(EXAMPLES / "fit_truncated_data.py").split()[-2:]
    assert list(map(float, fitted)) == pytest.approx([1.5, 2.0], abs=0.15)


def test_split_batches():
    differences = last_numbers(run_python(EXAMPLES / "split_batches.py"))
    assert len(differences) == 3 and max(differences) < 1e-12


def test_token_sampling():
    lines = run_python(EXAMPLES / "token_sampling.py").splitlines()
    alone, batched, other = (line.split(":")[1].strip() for line in lines)
    assert alone == batched != other


def test_sharded_init_has_one_checksum():
    checksums = {torchrun(n, EXAMPLES / "sharded_init.py").split()[-1] for n in (1, 2, 3)}
    assert [len(checksum) for checksum in checksums] == [64]


@pytest.mark.parametrize(
    "name", ["aot_inductor", pytest.param("torchscript", marks=pytest.mark.torchscript)]
)
def test_the_cpp_loader_prints_what_python_does(name, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples") / name
    command = [
        "make",
        "--silent",
        "--always-make",
        "--no-print-directory",
        f"PYTHON={sys.executable}",
    ]
    lines = subprocess.check_output(command, cwd=folder, text=True).splitlines()
    assert len(lines) == 4 and lines[0] != lines[1]
    assert lines[:2] == lines[2:]
    linked = subprocess.check_output(["ldd", folder / "loader"], text=True)
    assert not re.search(r"libpython|libtorch_python", linked)


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda p: p.name
)
def test_the_docs_links_resolve_and_their_code_runs(page):
    text = page.read_text()
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    if page.name != "recipes.md":  # which tests/frameworks runs
        exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {})
