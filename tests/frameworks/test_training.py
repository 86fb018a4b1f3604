from pathlib import Path

import pytest
from helpers import ROOT, run_python, torchrun
from programs import PROGRAMS


@pytest.mark.parametrize("name", PROGRAMS)
def test_two_ranks_see_every_sample_in_each_epochs_order(name, tmp_path):
    output = torchrun(2, Path(__file__).with_name("programs.py"), name, cwd=tmp_path)
    assert output.count("passed") == 2


def test_pyro_fits_a_model():
    lines = run_python(ROOT / "examples/pyro_model.py").splitlines()
    assert [float(line.split()[-1]) for line in lines] == pytest.approx([0.7, 0.7], abs=0.1)
