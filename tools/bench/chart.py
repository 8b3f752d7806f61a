"""Draws `hopd-bench --json`, or the figures of step.py, from standard input as an SVG bar chart."""

import json
import sys
from html import escape
from typing import Any

GREY, BLUE = "#8c959f", "#0969da"
BARS = {
    "classic": ("Classic design", GREY),
    "one_at_a_time": ("hopd, one request at a time", BLUE),
    "reservoir": ("hopd, streaming reservoir", BLUE),
    "uniform": ("hopd, streaming uniform", BLUE),
    "floor": ("Only reading and writing", GREY),
    "nodes: PyG, prepared, float32": ("PyG, prepared batches, float32", GREY),
    "nodes: PyG, prepared, bfloat16": ("PyG, prepared batches, bfloat16", GREY),
    "nodes: blocks, float32": ("hopd blocks, float32", BLUE),
    "nodes: blocks, graphed, float32": ("hopd blocks, graphed, float32", BLUE),
    "nodes: blocks, graphed, bfloat16": ("hopd blocks, graphed, bfloat16", BLUE),
}
LEFT, WIDTH, TOP, ROW = 240, 400, 44, 30


def chart(figures: dict[str, Any]) -> str:
    if "milliseconds_an_epoch" in figures:
        title, measured = "Milliseconds an epoch", figures["milliseconds_an_epoch"]
    else:
        title = "Microseconds a batch"
        measured = {key: each["median"] for key, each in figures["microseconds_a_batch"].items()}
    times = {key: measured[key] for key in BARS if key in measured}
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 70}" '
        f'height="{TOP + ROW * len(times) + 6}" font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="24" font-weight="bold">{title}, on {escape(figures["model"])}</text>',
    ]
    for row, (key, time) in enumerate(times.items()):
        label, colour = BARS[key]
        top = TOP + ROW * row
        width = round(WIDTH * time / max(times.values()))
        lines += [
            f'<text x="{LEFT - 8}" y="{top + 15}" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width}" height="20" fill="{colour}"/>',
            f'<text x="{LEFT + width + 6}" y="{top + 15}">{time:,.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    print(chart(json.load(sys.stdin)))
