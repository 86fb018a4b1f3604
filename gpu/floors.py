"""Counts the instructions that the built sm_90 kernels execute, and fails if a case has too many.

A floor is the time that an H100 needs to issue them, over the time that it needs to move the same
bytes. It is a lower bound and no measurement. The assumptions:

- Each of 132 SMs issues 128 lanes a cycle at 1.755 GHz, and memory moves 3 TB/s. Every instruction
  takes one slot and nothing stalls.
- The output is large, contiguous and aligned, and its parameters are in the usual regime, so a
  thread does its set-up once and spends the rest in a main loop.
- Up to the end of that loop every branch goes the longer way, and then the thread exits. A loop in
  the set-up goes round once. A call is made only if the case names it, apart from the normal's
  tail, which counts as often as a warp needs it.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpu import sass
from gpu.sass import NO_PATH, Function, Loop

SLOTS_PER_BYTE = 132 * 128 * 1.755e9 / 3e12
TAIL_CHANCE = 1 - (1 - 2**-10) ** 32  # that one of a warp's values lies in the normal's tail
PLANNING = "make_plan"


@dataclass(frozen=True)
class Case:
    name: str
    kernel: str
    target: float
    dtype: str = "float32"
    per_thread: int = 256  # elements; tests/test_grid.py compares this with real launches
    calls: str = ""


def fill(sampler: str, plans: int = 0) -> str:
    return f"{sampler}::Fill<{sampler}::Sampler<float>, {plans}>"


BOUNDED, DROPOUT = "parameterized_truncated_normal", "dropout::Apply<dropout::Map<float>>"
CASES = [
    Case("uniform", fill("uniform"), 0.6),
    Case("uniform, bfloat16", fill("uniform"), 1.2, "bfloat16"),
    Case("truncated normal", fill("truncated_normal"), 1.0),
    Case("truncated normal, bfloat16", fill("truncated_normal"), 2.0, "bfloat16"),
    Case("parameterized, numbers", fill(BOUNDED), 1.6),
    Case("parameterized, per batch", fill(BOUNDED, 1), 2.0, calls=PLANNING),
    Case("parameterized, rows of 128", fill(BOUNDED, 1), 2.5, per_thread=64, calls=PLANNING),
    Case("parameterized, last dimension", fill(BOUNDED, 4), 3.0, calls=f"{PLANNING}|by_division"),
    Case("uniform, a step for each sample", fill("uniform"), 0.8),
    Case("truncated normal, a step for each sample", fill("truncated_normal"), 1.2),
    Case("normal", fill("normal"), 1.2),
    Case("dropout", DROPOUT, 0.6, per_thread=128),
    Case("dropout, bfloat16", DROPOUT, 1.0, "bfloat16", per_thread=128),
]


def stored_dtype(loop: Loop) -> str:
    """Of a float32 kernel's loops, known by how they pack 16-bit values."""
    marks = {"float16": r"F2FP?\.F16", "bfloat16": r"F2FP\.BF16|STG\.E\.64", "float32": ""}
    return next(dtype for dtype, mark in marks.items() if re.search(mark, str(loop.code)))


@dataclass
class Kernel:
    function: Function
    module: dict[str, Function]

    def cost(self, line: str, calls: str = "") -> float:
        if not (call := re.search(r"CALL\S* (?:`\((\S+)\))?", line)):
            return 1
        if not (calls and call[1] and re.search(calls, call[1].rpartition("$")[2])):
            return 1 if line.startswith("@") else NO_PATH
        return 1 + self.module[call[1]].longest_to_end(0, lambda line: self.cost(line, calls))

    def main_loops(self) -> list[Loop]:
        """Those that run Philox, as one of its multipliers shows, and store in just one way."""
        loops = [loop for loop in self.function.loops() if "-0x2daee0ad" in str(loop.code)]
        return [loop for loop in loops if len(set(re.findall(r"STG\S*", str(loop.code)))) == 1]

    def round_of(self, loop: Loop, calls: str = "") -> float:
        paths = self.function.longest_paths(loop.head, lambda line: self.cost(line, calls))
        return max(paths[tail] for tail in loop.tails)

    def count(self, case: Case) -> tuple[float, float, float]:
        """For each element: instructions in the main loop, those around it, and bytes moved."""
        size = {"float32": 4, "bfloat16": 2}[case.dtype]
        loops = [loop for loop in self.main_loops() if stored_dtype(loop) == case.dtype]
        loop = min(loops, key=lambda loop: len(loop.code))  # another may serve unusual regimes
        bits = re.findall(r"(LD|ST)G\.E\.(\d+)", str(loop.code))
        elements = sum(int(width) for kind, width in bits if kind == "ST") / 8 / size
        inside = self.round_of(loop)
        inside += TAIL_CHANCE * (self.round_of(loop, "tail_ratio") - inside)

        before = self.function.longest_paths(0, lambda line: self.cost(line, case.calls))[loop.head]
        after = -self.function.longest_to_end(loop.tails[0], lambda line: -1)  # the shortest
        around = before + after
        if NO_PATH in (inside, around):
            raise ValueError(f"{case.name}: every path makes a call that the case does not name")
        moved = sum(int(width) for _, width in bits) / 8
        return inside / elements, around / case.per_thread, moved / elements


def kernels_in(path: Path) -> dict[str, Kernel]:
    kernels = {}
    for module in sass.modules(path):
        symbols = [symbol for symbol in module if not symbol.startswith("$")]
        for name, symbol in zip(sass.readable(symbols), symbols):
            kernels[name] = Kernel(module[symbol], module)
    return kernels


def slow_cases(kernels: dict[str, Kernel], cases: list[Case]) -> Iterator[str]:
    print("| Case | Main loop | Set-up | Floor | Target |\n" + "| --- " * 5 + "|")
    for case in cases:
        inside, around, moved = kernels[case.kernel].count(case)
        floor = (inside + around) / (moved * SLOTS_PER_BYTE)
        print(f"| {case.name} | {inside:.1f} | {around:.1f} | {floor:.2f} | {case.target} |")
        if floor > case.target:
            yield f"{case.name}: the floor is {floor:.3f}, and the target {case.target}"


def spills(kernels: dict[str, Kernel]) -> Iterator[str]:
    for name, kernel in kernels.items():
        for loop in kernel.main_loops():
            if local := [line for line in loop.code if re.search(r"\b(LDL|STL)\b", line)]:
                yield f"{name}: a main loop uses local memory: {local[0]}"


def inexact_instructions(ptx: str) -> Iterator[str]:
    """PTX says what each instruction must compute, where machine code only shows how.

    An add or multiply with no rounding mode may be fused with its neighbour. The one approximation
    allowed is the marked first step of moderate_quotient, which tests/test_floors.py examines.
    """
    inexact = r"\.(ftz|approx|full)\b|\b(add|sub|mul|mad)\.(sat\.)?b?f\d"
    for line in sorted({re.sub(r"%\w+", "_", part.strip()) for part in re.split("[;\n]", ptx)}):
        if re.search(inexact, line) and line != "rcp.approx.ftz.f32 to_refine, _":
            yield f"this could break equal bits: {line}"


def faults_in(path: Path, cases: list[Case]) -> list[str]:
    kernels = kernels_in(path)
    if not kernels:
        return [f"{path} has no sm_90 kernels; build it with TORCH_CUDA_ARCH_LIST=9.0"]
    return [*slow_cases(kernels, cases), *spills(kernels), *inexact_instructions(sass.ptx(path))]


if __name__ == "__main__":
    sys.exit("\n".join(faults_in(Path(sys.argv[1]), CASES)) or None)
