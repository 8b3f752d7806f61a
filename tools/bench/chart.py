"""Draws the output of `hopd-bench --json`, from standard input, as an SVG bar chart."""

import json
import sys
from html import escape
from typing import Any

BARS = {
    "classic": ("Classic design", "#8c959f"),
    "one_at_a_time": ("hopd, one request at a time", "#0969da"),
    "reservoir": ("hopd, streaming reservoir", "#0969da"),
    "uniform": ("hopd, streaming uniform", "#0969da"),
    "floor": ("Only reading and writing", "#8c959f"),
}
LEFT, WIDTH, TOP, ROW = 210, 400, 44, 30


def chart(figures: dict[str, Any]) -> str:
    measured = figures["microseconds_a_batch"]
    times = {key: measured[key]["median"] for key in BARS if key in measured}
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 70}" '
        f'height="{TOP + ROW * len(times) + 6}" font-family="sans-serif" font-size="14">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-weight="bold">'
        f"Microseconds a batch, on {escape(figures['model'])}</text>",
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
