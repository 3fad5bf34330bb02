# SPDX-License-Identifier: GPL-2.0
"""Charts, as SVG."""

from math import log10

WIDTH, HEIGHT, LEFT, TOP, GAP = 340, 260, 60, 40, 50
COLOURS = ["#d55e00", "#0072b2", "#56b4e9", "#009e73", "#7fc97f", "#cc79a7", "#777777"]
SIZES = {3: "1k", 4: "10k", 5: "100k", 6: "1M", 7: "10M", 8: "100M"}
TIMES = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000]


def text(x: float, y: float, words: object, anchor: str = "middle", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def picture(width: int, height: int, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" '
                      f'height="{height}" font-family="sans-serif" font-size="13">',
                      '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def bars(groups: dict[str, dict[str, float]], highlight: str) -> str:
    """Each group has a linear scale of its own."""
    parts, y = [], 0
    for title, figures in groups.items():
        y += 28
        parts.append(text(10, y, title, "start"))
        for name, figure in sorted(figures.items(), key=lambda item: item[1]):
            y += 22
            length = 420 * figure / max(figures.values())
            parts += [text(120, y, name, "end"),
                      f'<rect x="128" y="{y - 13}" width="{length:.0f}" height="17" '
                      f'fill="{COLOURS[0] if name == highlight else "#aaa"}"/>',
                      text(134 + length, y, f"{figure:,.0f}", "start")]
    return picture(610, y + 16, parts)


def panel(left: int, title: str, curve: dict[int, dict[str, float]]) -> list[str]:
    def x(count: int) -> float:
        return left + (log10(count) - min(SIZES)) / (len(SIZES) - 1) * WIDTH

    def y(time: float) -> float:
        return TOP + HEIGHT * (1 - log10(time / TIMES[0]) / log10(TIMES[-1] / TIMES[0]))

    parts = [text(left + WIDTH / 2, TOP - 16, f"{title}: ns a packet"),
             text(left + WIDTH / 2, TOP + HEIGHT + 38, "IPv4 addresses in the set")]
    for time in TIMES:
        parts.append(f'<path d="M{left} {y(time):.0f}h{WIDTH}" stroke="#ddd"/>')
        parts.append(text(left - 6, y(time) + 4, time, "end"))
    parts += [text(x(10 ** power), TOP + HEIGHT + 18, label) for power, label in SIZES.items()]
    for i, (name, colour) in enumerate(zip(curve[min(curve)], COLOURS)):
        points = " ".join(f"{x(count):.0f},{y(figures[name]):.0f}"
                          for count, figures in curve.items() if name in figures)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" '
                     f'stroke-width="{1.5 if i else 3}"/>')
    return parts


def curves(panels: dict[str, dict[int, dict[str, float]]]) -> str:
    """Time against size, both on log scales."""
    right, parts = LEFT + len(panels) * (WIDTH + GAP) - GAP, []
    for i, (title, curve) in enumerate(panels.items()):
        parts += panel(LEFT + i * (WIDTH + GAP), title, curve)
    parts += [text(right + 20, TOP + 20 * (i + 1), name, "start", colour)
              for i, (name, colour) in enumerate(zip(curve[min(curve)], COLOURS))]
    return picture(right + 140, TOP + HEIGHT + 50, parts)
