"""A page, as its tags and its text."""

import re
from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    @property
    def figures(self):
        return re.findall(r"^Figure \d+ (.*)$", self.text, re.MULTILINE)

    @property
    def sections(self):
        return [found["id"] for tag, found in self.tags if tag == "section"]
