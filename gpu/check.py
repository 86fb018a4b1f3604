"""Gets the most out of ten minutes on a GPU: the stages run in order of value, whatever fails.

Each writes its log as it goes, and a line of summary.txt when it ends. One that overruns its share
of the time is interrupted, and what a stage does not use goes to the later ones.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from gpu.sass import find_tool

ROOT = Path(__file__).resolve().parents[1]
GRACE = 8  # seconds for an interrupted command to report what it has found
SETTINGS = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    "PYTHONUNBUFFERED": "1",
    # The test processes already fill the cores.
    "OMP_NUM_THREADS": "2",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}


@dataclass(frozen=True)
class Stage:
    name: str
    share: float  # of the time that is left, against the shares of the later stages
    commands: list[list[str]]


def all_stages(results: Path) -> list[Stage]:
    python = sys.executable
    pytest = [python, "-m", "pytest", "-v", "--tb=short"]
    in_parallel = [*pytest, "-n", "auto", "--maxprocesses", "12", "--dist", "worksteal", "-m"]
    # torch's allocator would hide an access just past the end of a tensor.
    sanitizer = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1"]
    sanitizer += [find_tool("compute-sanitizer") or "compute-sanitizer", "--error-exitcode", "1"]
    sanitizer += ["--kernel-name", "kns=torchrand", "--tool"]
    small_set = [*pytest, "-m", "cuda and sanitize"]
    build = [
        [python, "setup.py", "--quiet", "build_ext", "--inplace"],
        [python, "-m", "torchrand"],
    ]
    speed = [python, "benchmarks/run.py", "--device", "cuda", "--threads", "0", "--sizes"]
    speed += ["--skip", "compiled", "--json", str(results / "speed.json")]
    sanitize = [
        [*sanitizer, "memcheck", *small_set, "tests/test_every_kernel.py"],
        [
            *sanitizer,
            "racecheck",
            *small_set,
            "tests/test_every_kernel.py",
            "-k",
            "choices or shuffles",
        ],
        [*sanitizer, "memcheck", *small_set, "--ignore", "tests/test_every_kernel.py"],
    ]
    return [
        Stage("build", 100, build),
        Stage("bits", 5, [[*in_parallel, "bits"]]),
        Stage("eager", 3, [[*in_parallel, "cuda and not bits and not slow"]]),
        Stage("compiled", 4, [[*in_parallel, "cuda and not bits and slow"]]),
        Stage("speed", 4, [speed]),
        Stage("sanitizer", 2, sanitize),
    ]


def run_until(deadline: float, command: list[str], log: Path) -> str:
    if deadline - GRACE <= time.monotonic():
        return "out of time"
    with log.open("a") as output:
        print("$", *command, file=output, flush=True)
        process = subprocess.Popen(
            command,
            cwd=ROOT,
            env=os.environ | SETTINGS,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return "FAILED" if process.wait(deadline - GRACE - time.monotonic()) else "passed"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
        return "out of time"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def run_stages(stages: list[Stage], seconds: float, results: Path) -> bool:
    """Returns whether all of them passed."""
    results.mkdir(parents=True, exist_ok=True)
    end, all_passed = time.monotonic() + seconds, True
    for index, stage in enumerate(stages):
        start, log = time.monotonic(), results / f"{stage.name}.log"
        deadline = start + (end - start) * stage.share / sum(s.share for s in stages[index:])
        log.write_text("")
        for command in stage.commands:
            if (outcome := run_until(deadline, command, log)) != "passed":
                break
        line = f"{stage.name}: {outcome} after {time.monotonic() - start:.0f} s"
        last_lines = log.read_text(errors="replace").splitlines()[
            -1 if outcome == "passed" else -8 :
        ]
        report = "\n    ".join([line, *(text[:200] for text in last_lines)])
        with (results / "summary.txt").open("a") as summary:
            print(report, file=summary)
        print(report, flush=True)
        all_passed &= outcome == "passed"
        if stage.name == "build" and not all_passed:
            break
    return all_passed


def main() -> None:
    names = [stage.name for stage in all_stages(Path())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"some of {names[1:]}; the build always runs")
    parser.add_argument("--results", type=Path, default=ROOT / "build/gpu-check")
    parser.add_argument("--seconds", type=float, default=570)
    parser.add_argument("--without-gpu", action="store_true", help="to try out this script")
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(names):
        parser.error(f"there is no stage {unknown}")
    # Every test would be skipped, and so pass.
    has_gpu = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    if not arguments.without_gpu and subprocess.call([sys.executable, "-c", has_gpu]):
        sys.exit("No GPU is visible to torch.")
    results, chosen = arguments.results.resolve(), ["build", *(arguments.stages or names)]
    stages = [stage for stage in all_stages(results) if stage.name in chosen]
    sys.exit(not run_stages(stages, arguments.seconds, results))


if __name__ == "__main__":
    main()
