"""Pages of printed text, each of its own size, type size and line lengths."""

from __future__ import annotations

import random

from PIL import Image, ImageDraw, ImageFont

TEXT = """
account amount balance branch carried customer delivery department discount during each following
freight goods included interest invoice March monthly notice number October office order payable
payment period price quantity receipt reference returned service shipped statement subject
supplier terms the total transfer until value warehouse weight with within 12 48 305 2019 7640
98125
"""
WORDS = TEXT.split()
# From A5 to A4 at 150 dots an inch.
WIDTHS = (874, 1240)
HEIGHTS = (1240, 1754)
TYPE_SIZES = (20, 28)
LINE_SPACING = 1.8
MARGIN = 60


def draw_page(seed: int, size: tuple[int, int] | None = None) -> tuple[Image.Image, list[str]]:
    """Returns the page and its lines."""
    rng = random.Random(seed)
    width, height = size or (rng.randint(*WIDTHS), rng.randint(*HEIGHTS))
    type_size = rng.randint(*TYPE_SIZES)
    font = ImageFont.load_default(type_size)
    page = Image.new("RGB", (width, height), "white")
    lines = []
    for top in range(MARGIN, height - MARGIN, int(LINE_SPACING * type_size)):
        room = (width - 2 * MARGIN) * rng.uniform(0.3, 1)
        line = rng.choice(WORDS)
        while font.getlength(longer := f"{line} {rng.choice(WORDS)}") < room:
            line = longer
        ImageDraw.Draw(page).text((MARGIN, top), line, "black", font)
        lines.append(line)
    return page, lines
