"""Times torchrand beside its fastest peer and the memory floor, and lists the worst gaps first."""

import argparse
import json
import os
import platform
import re
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

Row = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for case names")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1, help="0 for all")
    parser.add_argument("--sizes", type=float, nargs="*", default=[1, 1e3, 1e6, 1e8])
    parser.add_argument("--skip", nargs="*", default=[], help="compiled, jax, tensorflow, ...")
    parser.add_argument("--json", type=Path)
    return parser.parse_args()


def measure(case: Any) -> list[Row]:
    from timing import race

    built = case.build()
    floor = {"floor": built.floor} if built.floor else {}
    seconds = race(built.ours | built.peers | floor)
    peer = min(built.peers, key=seconds.__getitem__, default=None)
    rows = []
    for interface in built.ours:
        speedup = seconds[peer] / seconds[interface] if peer else None
        of_floor = seconds[interface] / seconds["floor"] if floor else None
        rows.append(
            {
                "case": case.name,
                "interface": interface,
                "elements": built.elements,
                "seconds": seconds[interface],
                "peers": {name: seconds[name] for name in built.peers},
                "fastest_peer": peer,
                "speedup": speedup,
                "target_speedup": case.speedup,
                "of_floor": of_floor,
                "target_of_floor": case.of_floor,
            }
        )
    return rows


def margin(row: Row) -> float:
    """Below 1, a row misses its target or, if it has none, loses to a peer."""
    margins = [row["speedup"] / (row["target_speedup"] or 1)] if row["speedup"] else []
    if row["target_of_floor"]:
        margins = margins if row["target_speedup"] else []
        margins.append(row["target_of_floor"] / row["of_floor"])
    return min(margins, default=float("inf"))


def table(rows: list[Row]) -> str:
    def ratio(value: float | None, target: float | None) -> str:
        return (f"{value:.2f}x" if value else "-") + (f" ({target}x)" if target else "")

    lines = [
        "| Case | Interface | µs | ns/element | Fastest peer | Speed-up (target) | Time / floor |",
        "| --- " * 7 + "|",
    ]
    for row in sorted(rows, key=margin):
        cells = [
            row["case"],
            row["interface"],
            f"{row['seconds'] * 1e6:.1f}",
            f"{row['seconds'] * 1e9 / row['elements']:.3g}",
            row["fastest_peer"] or "-",
            ratio(row["speedup"], row["target_speedup"]),
            ratio(row["of_floor"], row["target_of_floor"]),
        ]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def main() -> None:
    arguments = parse_arguments()
    # Before any library starts its thread pool: JAX has no setting for the size of its own.
    cores = sorted(os.sched_getaffinity(0))[: arguments.threads or None]
    os.sched_setaffinity(0, cores)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    warnings.simplefilter("ignore")

    import cases
    import distribution_cases
    import peers
    import torch
    from corner_cases import corner_cases
    from cuda_cases import cuda_cases
    from draw_cases import draw_cases, draw_surface
    from job_cases import job_cases
    from patch_cases import patch_cases

    import torchrand

    torch.set_num_threads(len(cores))
    peers.skipped.update(arguments.skip)
    on_gpu = arguments.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        return print("No GPU is visible, so there is nothing to time on one.")
    everything = [
        *(cuda_cases() if on_gpu else cases.cpu_targets()),
        *([] if on_gpu else [*draw_cases(), *corner_cases(), *job_cases()]),
        *distribution_cases.targets(arguments.device),
        *(cases.thread_cases() if len(cores) > 1 and not on_gpu else []),
        *patch_cases(arguments.device),
        *cases.surface(arguments.device, [int(size) for size in arguments.sizes]),
        *([] if on_gpu else draw_surface([int(size) for size in arguments.sizes])),
    ]
    chosen = [case for case in everything if re.search(arguments.filter, case.name)]
    hardware = torch.cuda.get_device_name() if on_gpu else torchrand.cpu_target()
    setting = f"{platform.machine()}, {hardware}, {len(cores)} thread(s), torch {torch.__version__}"
    rows, broken = [], []
    try:
        for number, case in enumerate(chosen, 1):
            print(f"[{number}/{len(chosen)}] {case.name}", file=sys.stderr, flush=True)
            torch.compiler.reset()
            try:
                rows += measure(case)
            except Exception:
                traceback.print_exc()
                broken.append(case.name)
            if arguments.json:  # after each case, so that a run which is cut short loses nothing
                arguments.json.parent.mkdir(parents=True, exist_ok=True)
                arguments.json.write_text(json.dumps({"setting": setting, "rows": rows}, indent=1))
    finally:
        print(f"{setting}\n\n{table(rows)}")
    if broken:
        sys.exit(f"These cases raised an error: {broken}")


if __name__ == "__main__":
    main()
