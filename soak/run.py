"""The checks that take too long for CI: `python soak/run.py [name ...]`.

docs/soundness.md describes them and lists the programs that they need.
"""

import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path += [str(ROOT / "tests"), str(ROOT)]

import draw_checks  # noqa: E402
import platform_checks  # noqa: E402
import statistics_checks  # noqa: E402

CHECKS = {
    name.removeprefix("check_"): check
    for module in (statistics_checks, draw_checks, platform_checks)
    for name, check in vars(module).items()
    if name.startswith("check_")
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CHECKS):
        sys.exit(f"Unknown: {', '.join(unknown)}. The checks are: {', '.join(CHECKS)}.")
    for name in sys.argv[1:] or CHECKS:
        start = time.monotonic()
        for line in CHECKS[name]():
            print(f"{name}: {line}", flush=True)
        print(f"{name}: passed in {time.monotonic() - start:.0f} s", flush=True)
