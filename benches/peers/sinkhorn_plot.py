"""Draws the time for one problem against its size, as an SVG image that can be inlined."""

from math import log2, log10
from typing import Any

from sinkhorn_problems import Row

SERIES = {"POT": "#d55e00", "OTT-JAX": "#cc79a7", "script": "#009e73", "ours": "#0072b2"}
NAMES = {"script": "best script", "ours": "ot-sinkhorn"}
SIZES = [(16, 30), (16, 60), (64, 256), (1, 2048)]
DECADES = ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s", "10 s"]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def height(milliseconds: float) -> float:
    return 290 - 34 * log10(1e3 * milliseconds)


def panel(rows: dict[str, dict[str, Any]], epsilon: float, left: float) -> list[str]:
    parts = [text(left + 125, 42, f"epsilon {epsilon}")]
    for power, label in enumerate(DECADES):
        y = height(10.0 ** (power - 3))
        parts += [
            f'<path d="M{left} {y:.0f}h250" stroke="#ddd"/>',
            text(left - 6, y + 4, label, "end"),
        ]
    places = [left + 10 + 230 * log2(n / 30) / log2(2048 / 30) for _, n in SIZES]
    parts += [text(x, 308, str(n)) for x, (_, n) in zip(places, SIZES, strict=True)]
    for name, colour in SERIES.items():
        times = [rows[str(Row(batch, n, n, epsilon))].get(name) for batch, n in SIZES]
        found = zip(places, times, SIZES, strict=True)
        points = [(round(x), round(height(time / batch))) for x, time, (batch, _) in found if time]
        line = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>' for x, y in points]
    return [*parts, text(left + 125, 326, "points on each side")]


def plot(results: list[dict[str, Any]]) -> str:
    rows = {row["row"]: row for row in results if row["backward"] and row["threads"] == 1}
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 360" width="660"'
        ' style="max-width:100%" font-family="sans-serif" font-size="13">',
        '<rect width="660" height="360" fill="#fff"/>',
        text(330, 18, "Time for one problem, forward and backward, on one thread"),
        *panel(rows, 0.1, 65),
        *panel(rows, 0.01, 395),
    ]
    for index, (name, colour) in enumerate(SERIES.items()):
        parts.append(text(165 + 110 * index, 350, f"● {NAMES.get(name, name)}", colour=colour))
    return "\n".join([*parts, "</svg>\n"])
