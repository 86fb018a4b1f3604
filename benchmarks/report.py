"""Rewrites the tables in docs/performance.md, and the README's chart, from `make bench`'s JSON."""

import json
import re
from pathlib import Path

from matplotlib import pyplot
from run import Row

ROOT = Path(__file__).parents[1]
PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/speed.svg"
CHARTED = {
    "uniform_ float32": "uniform",
    "normal_ float32": "normal",
    "truncated_normal_ float32": "truncated normal",
    "parameterized per batch (1000, 1000)": "any bounds, for each row",
    "exponential_ float32": "exponential",
    "dropout float32": "dropout, both passes",
    "categorical (32, 32000)": "categorical",
    "multinomial 1e6 with replacement": "multinomial",
    "shuffle 1e+06": "shuffle",
}

# The page marks each table with a pattern for its cases: <!-- one-thread: ^uniform -->.
MARKED = re.compile(r"(?s)(<!-- ([\w-]+): (.*?) -->\n).*?(?=<!-- end -->)")


def load(name: str) -> list[Row]:
    path = ROOT / "build/bench" / f"{name}.json"
    return json.loads(path.read_text())["rows"] if path.exists() else []


def markdown(lines: list[list[str]]) -> str:
    lines.insert(1, ["---"] * len(lines[0]))
    return "".join("| " + " | ".join(line) + " |\n" for line in lines)


def name_of(row: Row, rows: list[Row]) -> str:
    is_shared = sum(other["case"] == row["case"] for other in rows) > 1
    return re.sub(r"^(corner|job): ", "", row["case"]) + f", {row['interface']}" * is_shared


def table(rows: list[Row], with_floor: bool) -> str:
    if not any(row["speedup"] for row in rows):
        lines = [[name_of(row, rows), f"{row['of_floor']:.2f}x"] for row in rows]
        return markdown([["Case", "Time against the easy form"], *lines])
    lines = [["Case", "µs", "Fastest peer", "Speed-up", *["Time / memory"] * with_floor]]
    for row in rows:
        micros = row["seconds"] * 1e6
        speedup = f"{row['speedup']:.2f}x" if row["speedup"] else "-"
        cells = [f"{micros:,.{int(micros < 100)}f}", row["fastest_peer"] or "-", speedup]
        cells += [f"{row['of_floor']:.2f}x" if row["of_floor"] else "-"] * with_floor
        lines.append([name_of(row, rows), *cells])
    return markdown(lines)


def surface_table(rows: list[Row]) -> str:
    """The least and greatest speed-up over the dtypes, by op, interface and size."""
    cells: dict[tuple[str, str], dict[str, list[float]]] = {}
    for row in rows:
        op, _, size = row["case"].removeprefix("surface ").rsplit(" ", 2)
        cells.setdefault((op, row["interface"]), {}).setdefault(size, []).append(row["speedup"])

    def span(values: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{value:.2g}" for value in (min(values), max(values))))

    sizes = sorted({size for line in cells.values() for size in line}, key=float)
    lines = [[*names, *(span(line[size]) for size in sizes)] for names, line in cells.items()]
    return markdown([["Op", "Interface", *sizes], *lines])


def patch_table(rows: list[Row]) -> str:
    calls: dict[str, list[str]] = {}
    for row in rows:
        call = row["case"].removeprefix("patch ").rpartition(" n=")[0]
        calls.setdefault(call, [call]).append(f"{row['speedup']:.2f}x")
    return markdown([["Call", "1 element", "16 elements", "A million"], *calls.values()])


def rewritten(mark: re.Match[str]) -> str:
    rows = [row for row in load(mark[2]) if re.search(mark[3], row["case"])]
    if not rows:
        return mark[0]
    if "surface" in mark[3]:
        return mark[1] + surface_table(rows)
    return mark[1] + (patch_table(rows) if " n=" in mark[3] else table(rows, mark[2] == "cuda"))


def draw_chart(rows: list[Row]) -> None:
    by_case = {row["case"]: row for row in reversed(rows)}
    charted = [by_case[case] for case in CHARTED]
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "torchrand"}
    figure, axes = pyplot.subplots(figsize=(7.5, 3.4), layout="constrained")
    bars = axes.barh(list(CHARTED.values()), [row["speedup"] for row in charted], color="#2b6cb0")
    axes.bar_label(bars, [f" {row['speedup']:.1f}x {row['fastest_peer']}" for row in charted])
    axes.axvline(1, color="gray", linestyle=":")
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed against the fastest peer, one CPU thread")
    figure.savefig(CHART, metadata={"Date": None})


if __name__ == "__main__":
    PAGE.write_text(MARKED.sub(rewritten, PAGE.read_text()))
    draw_chart(load("one-thread"))
