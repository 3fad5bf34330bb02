# SPDX-License-Identifier: GPL-2.0
"""The blocks of the README and the docs, by the name that follows their language."""

import re

from harness import TOP

PAGES = {path: path.read_text() for path in (TOP / "README.md", *(TOP / "docs").glob("*.md"))}
# The language, the name and the text of each.
FENCES = [fence for text in PAGES.values()
          for fence in re.findall(r"^```(\w*) ?([\w-]*)\n(.*?)^```$", text, re.S | re.M)]


def block(name):
    text, = (text for _, own, text in FENCES if own == name)
    return text
