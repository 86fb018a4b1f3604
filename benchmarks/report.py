"""Rewrites the tables in docs/performance.md, and the README's chart, from `make bench`'s JSON."""

import json
import re
from pathlib import Path

from matplotlib import pyplot
from run import Row, table

ROOT = Path(__file__).parents[1]
PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/speed.svg"
CHARTED = {
    "uniform_ float32": "uniform",
    "uniform_ bfloat16": "uniform, bfloat16",
    "truncated_normal_ float32": "truncated normal",
    "parameterized per batch (1000, 1000)": "any bounds, per batch",
    "parameterized per element": "any bounds, per element",
    "init ViT-B/16": "initialising ViT-B/16",
    "shuffle 1e+06": "shuffle",
    "shuffle independent rows of 196": "shuffle, each row of 196",
}


def load(name: str) -> list[Row]:
    path = ROOT / "build/bench" / f"{name}.json"
    return json.loads(path.read_text())["rows"] if path.exists() else []


def targets(rows: list[Row]) -> list[Row]:
    return [row for row in rows if not row["case"].startswith("surface")]


def span(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.2g}" for value in (min(values), max(values))))


def surface_table(rows: list[Row]) -> str:
    """The least and greatest speed-up over the dtypes, by op, interface and size."""
    cells: dict[tuple[str, str], dict[str, list[float]]] = {}
    for row in rows:
        if match := re.fullmatch(r"surface (.*) \w+ (\S+)", row["case"]):
            line = cells.setdefault((match[1], row["interface"]), {})
            line.setdefault(match[2], []).append(row["speedup"])
    sizes = sorted({size for line in cells.values() for size in line}, key=float)
    lines = [["Op", "Interface", *sizes], ["---"] * (2 + len(sizes))]
    for names, line in cells.items():
        lines.append([*names, *(span(line[size]) for size in sizes)])
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def draw_chart(rows: list[Row]) -> None:
    by_case = {row["case"]: row for row in rows}
    charted = [by_case[case] for case in CHARTED]
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "torchrand"}
    figure, axes = pyplot.subplots(figsize=(7.5, 3.2), layout="constrained")
    bars = axes.barh(list(CHARTED.values()), [row["speedup"] for row in charted], color="#2b6cb0")
    axes.bar_label(bars, [f" {row['speedup']:.1f}x {row['fastest_peer']}" for row in charted])
    axes.axvline(1, color="gray", linestyle=":")
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed against the fastest peer, one CPU thread")
    figure.savefig(CHART, metadata={"Date": None})


def main() -> None:
    one, every, gpu = (load(name) for name in ("one-thread", "all-threads", "cuda"))
    tables = {
        "one thread": one and table(targets(one)),
        "surface, one thread": one and surface_table(one),
        "surface, all threads": every and surface_table(every),
        "scaling": every and table([row for row in every if row["case"].startswith("threads")]),
        "cuda": gpu and table(targets(gpu)),
    }
    text = PAGE.read_text()
    for name, body in tables.items():
        if body:
            between_marks = rf"(?s)(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
            text = re.sub(between_marks, f"{body}\n", text, count=1)
    PAGE.write_text(text)
    if one:
        draw_chart(one)


if __name__ == "__main__":
    main()
