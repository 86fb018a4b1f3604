"""What `make gpu-check` can be held to without a GPU."""

import os
import subprocess
import sys

import pytest
from helpers import ROOT, run_python

from gpu import check

pytestmark = pytest.mark.slow


def stage(name, program, share=1):
    return check.Stage(name, share, [[sys.executable, "-c", program]])


def test_a_failure_or_a_hang_loses_no_result(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "GRACE", 1)
    hang = "import signal; signal.signal(2, signal.SIG_IGN); print('so far'); signal.pause()"
    stages = [stage("a", "1 / 0"), stage("b", hang), stage("c", "print('reached')")]
    assert not check.run_stages(stages, 9, tmp_path)
    summary = (tmp_path / "summary.txt").read_text()
    assert all(line in summary for line in ("a: FAILED", "b: out of time", "c: passed"))
    assert (tmp_path / "b.log").read_text().endswith("\nso far\n")
    assert check.run_stages(stages[2:], 9, tmp_path)


def test_nothing_runs_after_a_failed_build(tmp_path):
    assert not check.run_stages([stage("build", "1 / 0"), stage("bits", "")], 99, tmp_path)
    assert not (tmp_path / "bits.log").exists()


def test_it_does_not_pass_for_lack_of_a_gpu():
    command, hidden = [sys.executable, "-m", "gpu.check"], {"CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, cwd=ROOT, env=os.environ | hidden, capture_output=True)
    assert result.returncode == 1 and b"No GPU" in result.stderr


def test_every_benchmark_case_runs():
    program = f"""
import sys; sys.path.append({str(ROOT / "benchmarks")!r})
import cuda_cases, peers

peers.skipped |= {{"compiled", "jax", "tensorflow"}}
cuda_cases.those_that_run = dict
for case in cuda_cases.cuda_cases("cpu", 2**16):
    if "ViT" not in case.name:
        race = case.build()
        for work in filter(None, [*race.ours.values(), *race.peers.values(), race.floor]):
            work()
"""
    run_python("-c", program)
