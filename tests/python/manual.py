"""Runs the examples of a page of the manual."""

import doctest
import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


def run_examples(page, monkeypatch):
    """The page's `python` and `pycon` blocks run in order, and share their names."""
    monkeypatch.chdir(REPOSITORY)
    blocks = re.findall(r"^```(python|pycon)\n(.*?)^```", Path(page).read_text(), re.MULTILINE | re.DOTALL)
    assert blocks
    names = {}
    for kind, text in blocks:
        if kind == "python":
            exec(compile(text, page, "exec"), names)
            continue
        session = doctest.DocTestParser().get_doctest(text, names, page, page, 0)
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
        assert runner.run(session, clear_globs=False).failed == 0
        names = session.globs
