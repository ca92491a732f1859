"""What the README and the docs point at exists."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page: page.read_text("utf-8") for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
FOLDERS = "backends|benchmarks|cmake|docs|examples|headers|kernels|python|tests|tools"
# These pages speak of files that the reader writes, that other projects have, or that have moved.
WITH_INVENTED_PATHS = ("adding-an-op.md", "source-lists.md", "CHANGELOG.md")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def mentions(pattern):
    return [(page, found) for page, text in PAGES.items() for found in re.findall(pattern, text)]


class TestDocs(unittest.TestCase):
    def test_links(self):
        broken = []
        for page, (name, anchor) in mentions(r"\]\((?!http)([^)#]*)#?([^)]*)\)"):
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
        self.assertEqual(broken, [])

    def test_paths(self):
        missing = [
            f"{page.name}: {path}"
            for page, path in mentions(rf"(?:`|pytest )((?:{FOLDERS})/[\w/.-]*\w)")
            if page.name not in WITH_INVENTED_PATHS and not (ROOT / path).exists()
        ]
        self.assertEqual(missing, [])

    def test_make_targets(self):
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        named = {name for _, name in mentions(r"(?:`|\n|\$ )make ([\w-]+)")}
        self.assertLessEqual(named, set(targets))
