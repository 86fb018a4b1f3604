"""Reads the kernels out of a built file, as graphs of sm_90 instructions and as PTX."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

NO_PATH = float("-inf")


def find_tool(name: str) -> str | None:
    from_pypi = Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")
    return shutil.which(name, path=f"{from_pypi}:{os.environ['PATH']}:/usr/local/cuda/bin")


def run(tool: str, *arguments: str | Path, **options: object) -> str:
    command = [find_tool(tool) or tool, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def short_name(name: str) -> str:
    """Such as `uniform::Fill<uniform::Sampler<float>, 0>`, for a kernel or the type of its body."""
    name = re.sub(r"torchrand::(cuda|host_grid)::|\(anonymous namespace\)::| (?=>)", "", name)
    return re.sub(r"^void kernel<(.*)>\(.*\)$", r"\1", name)


def readable(symbols: list[str]) -> list[str]:
    return list(map(short_name, run("c++filt", "--types", input="\n".join(symbols)).splitlines()))


@dataclass
class Function:
    code: list[str]
    labels: dict[str, int]

    def successors(self, at: int) -> list[int]:
        line = self.code[at]
        jumps = [self.labels[label] for label in re.findall(r"\.L_x_\d+", line)]
        is_last = re.match(r"(EXIT|RET|BRX|BPT|BRA `)", line) or at + 1 == len(self.code)
        return jumps * bool(re.search(r"\bBR[AX]\b", line)) + [at + 1] * (not is_last)

    @cached_property
    def order(self) -> dict[int, int]:
        """Ranks the instructions so that only a jump that closes a loop leads to a lower rank."""
        finished, seen, stack = [], {0}, [0]
        while stack:
            unseen = [to for to in self.successors(stack[-1]) if to not in seen]
            seen.update(unseen[:1])
            stack.append(unseen[0]) if unseen else finished.append(stack.pop())
        return {at: rank for rank, at in enumerate(reversed(finished))}

    def loops(self) -> list["Loop"]:
        sources: dict[int, list[int]] = {}
        for at in self.order:
            for to in self.successors(at):
                sources.setdefault(to, []).append(at)
        loops = []
        for head, tails in sources.items():
            if tails := [at for at in tails if self.order[at] >= self.order[head]]:
                body, waiting = {head}, list(tails)
                while waiting:
                    if (at := waiting.pop()) not in body:
                        body.add(at)
                        waiting += sources[at]
                loops.append(Loop(head, tails, [self.code[at] for at in sorted(body)]))
        return loops

    def longest_paths(self, start: int, cost: Callable[[str], float]) -> dict[int, float]:
        """The cost up to and including each instruction, going round no loop."""
        before, through = {start: 0.0}, {}
        for at, rank in self.order.items():
            through[at] = before.get(at, NO_PATH)
            if through[at] > NO_PATH:
                through[at] += cost(self.code[at])
            for to in self.successors(at):
                if self.order[to] > rank:
                    before[to] = max(before.get(to, NO_PATH), through[at])
        return through

    def longest_to_end(self, start: int, cost: Callable[[str], float]) -> float:
        paths = self.longest_paths(start, cost)
        return max(paths[at] for at in paths if re.search(r"\b(EXIT|RET)\b", self.code[at]))


@dataclass
class Loop:
    head: int
    tails: list[int]
    code: list[str]


def parse(listing: str) -> dict[str, Function]:
    functions: dict[str, Function] = {}
    for line in listing.splitlines():
        if found := re.match(r"\s*\.type\s+(\S+),@function", line):
            function = functions[found[1]] = Function([], {})
        elif found := re.match(r"(\.L_x_\d+):", line):
            function.labels[found[1]] = len(function.code)
        elif found := re.match(r"\s*/\*[0-9a-f]+\*/\s+(.*?)\s*;", line):
            function.code.append(found[1])
    return {symbol: function for symbol, function in functions.items() if function.code}


def modules(path: Path) -> list[dict[str, Function]]:
    """The functions of each compiled file, by symbol. Those that kernels call start with `$`."""
    with tempfile.TemporaryDirectory() as folder:
        run("cuobjdump", "--extract-elf", "sm_90", path.resolve(), cwd=folder)
        return [parse(run("nvdisasm", "-c", cubin)) for cubin in Path(folder).iterdir()]


def ptx(path: Path) -> str:
    return run("cuobjdump", "--dump-ptx", path)
