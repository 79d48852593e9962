"""The fenced examples of the README and the manual."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def examples(language=None):
    found = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for match in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            found.append(Example(page.name, text.count("\n", 0, match.start()) + 1, *match.groups()))
    return [each for each in found if language in (None, each.language)]


def example_with(words):
    (found,) = (each for each in examples() if words in each.text)
    return found.text
