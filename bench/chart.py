"""Draws SVG bar charts, such as that of the speed-ups over protobuf."""

import math
from collections.abc import Mapping, Sequence
from html import escape

from results import Row

WIDTH = 760
LEFT = 220
RIGHT = 50
TOP = 62
BAR = 13
GAP = 9
COLOURS = {"decode": "#1f6fb5", "encode": "#d9822b"}
GROUPS = ("varints", "conversion", "strings")


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'
    )


def speedups(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    """For each workload, the speed-up in each direction."""
    found: dict[str, dict[str, float]] = {}
    for row in rows:
        if row.measure == "protobuf" and row.name.startswith(GROUPS):
            group, direction, name = row.name.split("/")
            if group == "conversion":
                name = " and ".join(sorted(name.split(" to ")))
            found.setdefault(f"{group}: {name}", {})[direction] = row.value
    return found


def draw(rows: Sequence[Row], caption: str) -> str:
    workloads = speedups(rows)
    if not workloads:
        raise ValueError(f"the chart needs rows from {', '.join(GROUPS)}")
    return bars("Times as fast as protobuf", workloads, COLOURS, caption, "{:.1f}x")


def bars(
    title: str,
    workloads: Mapping[str, Mapping[str, float]],
    colours: Mapping[str, str],
    caption: str,
    form: str = "{:.0f}",
) -> str:
    """For each workload, a bar in each of the colours."""
    pitch = len(colours) * BAR + GAP
    greatest = max(max(pair.values()) for pair in workloads.values())
    step = 5 * math.ceil(greatest / 60)
    longest = step * math.ceil(greatest / step)
    scale = (WIDTH - LEFT - RIGHT) / longest
    bottom = TOP + len(workloads) * pitch
    height = bottom + 44

    parts = [
        box(0, 0, WIDTH, height, "#fff"),
        text(16, 26, title, ' font-size="16" font-weight="bold"'),
        text(16, height - 10, caption, ' font-size="11" fill="#666"'),
    ]
    for index, (direction, colour) in enumerate(colours.items()):
        x = LEFT + 130 * index
        parts += [box(x, 38, BAR, BAR, colour), text(x + BAR + 5, 49, direction)]
    for tick in range(0, longest + 1, step):
        x = round(LEFT + tick * scale)
        parts += [
            box(x, TOP - 4, 1, bottom - TOP, "#e3e3e3"),
            text(x, bottom + 11, str(tick), ' text-anchor="middle" fill="#666"'),
        ]
    for index, (name, pair) in enumerate(workloads.items()):
        top = TOP + index * pitch
        parts.append(text(LEFT - 8, top + (pitch - GAP) / 2 + 4, name, ' text-anchor="end"'))
        for place, (direction, colour) in enumerate(colours.items()):
            if direction in pair:
                y, width = top + place * BAR, pair[direction] * scale
                parts += [
                    box(LEFT, y, width, BAR - 1, colour),
                    text(LEFT + width + 4, y + BAR - 3, form.format(pair[direction])),
                ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11.5" fill="#222">'
    )
    return "\n".join([opening, *parts, "</svg>", ""])
