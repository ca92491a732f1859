"""Groups of horizontal bars, as an SVG that reads on light and dark pages."""

from __future__ import annotations

from collections.abc import Container, Mapping
from xml.sax.saxutils import escape

WIDTH, MARGIN, NAME_WIDTH, VALUE_WIDTH = 640, 16, 120, 50
ROW_HEIGHT, BAR_HEIGHT, GROUP_GAP = 17, 12, 10
OUR_COLOUR, OTHER_COLOUR = "#2a78d6", "#a8adb4"


def _text(x: float, y: float, words: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-weight="{weight}">{escape(words)}</text>'


def bar_chart(title: str, groups: Mapping[str, Mapping[str, float]], ours: Container[str]) -> str:
    """All bars share one scale from zero. Those named in `ours` stand out."""
    largest = max((value for bars in groups.values() for value in bars.values()), default=1)
    left = MARGIN + NAME_WIDTH
    scale = (WIDTH - left - VALUE_WIDTH) / largest
    y = MARGIN + BAR_HEIGHT
    parts = [_text(MARGIN, y, title)]
    for group, bars in groups.items():
        y += ROW_HEIGHT + GROUP_GAP
        parts.append(_text(MARGIN, y, group, "bold"))
        for name, value in bars.items():
            y += ROW_HEIGHT
            parts += [
                _text(MARGIN, y, name),
                f'<rect x="{left}" y="{y - BAR_HEIGHT + 2}" width="{value * scale:.1f}" '
                f'height="{BAR_HEIGHT}" fill="{OUR_COLOUR if name in ours else OTHER_COLOUR}"/>',
                _text(left + value * scale + 6, y, f"{value:.1f}"),
            ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}" '
            'role="img" font-family="sans-serif" font-size="13" fill="#1f2328">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
