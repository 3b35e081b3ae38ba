"""Runs the examples of a page of the manual."""

import doctest
import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def run_examples(page, monkeypatch):
    """The page's `pycon` blocks, which share their names."""
    monkeypatch.chdir(REPOSITORY)
    blocks = re.findall(r"^```pycon\n(.*?)^```", (REPOSITORY / page).read_text(), re.MULTILINE | re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted > 0 and failed == 0
