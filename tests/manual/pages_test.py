"""Runs the manual's examples of the command that PSIFOS names, and follows its links."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import PSIFOS, CommandCase

REPOSITORY = Path(__file__).resolve().parents[2]
README = REPOSITORY / "README.md"
PAGES = [README, *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(^|[ /])psifos (run|explain|sample|detect|merge|doctor|calibrate)\b")


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text()) if kind == language]


def prose(page):
    return BLOCK.sub("", page.read_text())


def comparable(output):
    """Leaves out what depends on the machine: times, the widths of their columns, and the host's space."""
    output = re.sub(r"\b[\d.]+ (ms|s)\b", "TIME", output).replace("Serial", "OpenMP")
    return re.sub(r"(?<=TIME) +|(?<=[\w-]) {2,}", " ", output)


class Commands(CommandCase):
    def setUp(self):
        """Makes a folder that looks like a checkout, with the files that the pages leave to the reader."""
        super().setUp()
        shutil.copytree(REPOSITORY / "examples", self.folder / "examples")
        shutil.copy(REPOSITORY / "examples/bell.qasm", self.folder / "circuit.qasm")
        self.write("noise.json", blocks(REPOSITORY / "docs/noise.md", "json")[0])
        self.write("deck.yaml", blocks(REPOSITORY / "docs/trilinos.md", "yaml")[0])
        (self.folder / "env").mkdir()
        (self.folder / "env/psifos").symlink_to(PSIFOS)

    def shell(self, line):
        path = f"{self.folder / 'env'}{os.pathsep}{os.environ['PATH']}"
        return subprocess.run(
            ["bash", "-ec", re.sub(r"^srun (--\S+ )*", "", line)],
            cwd=self.folder,
            env={**os.environ, "PATH": path, "PSIFOS_CALIBRATION_DIR": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def test_commands_succeed(self):
        lines = [(page, line) for page in PAGES for text in blocks(page, "sh") for line in text.splitlines()]
        calls = [(page, line) for page, line in lines if CALL.search(line.split("#")[0])]
        self.assertTrue(calls)
        for page, line in calls:
            with self.subTest(page=page.name, line=line):
                if "--params" in line and not Path(PSIFOS).with_name("psifos-deck").exists():
                    self.skipTest("this build has no Teuchos")
                ran = self.shell(line)
                # A node whose GPU this build cannot use is not healthy.
                self.assertIn(ran.returncode, (0, 4) if "psifos doctor" in line else (0,), ran.stdout)

    def test_sessions_print_what_they_show(self):
        sessions = [(page, text) for page in PAGES for text in blocks(page, "console")]
        self.assertTrue(sessions)
        for page, text in sessions:
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                line, shown = step.split("\n", 1)
                if line.startswith("cat "):
                    self.write(line.removeprefix("cat "), shown)
                    continue
                with self.subTest(page=page.name, line=line):
                    ran = self.shell(line)
                    pattern = ".*".join(map(re.escape, comparable(shown).split("...")))
                    self.assertTrue(re.fullmatch(pattern, comparable(ran.stdout), re.DOTALL), ran.stdout)
                    self.assertEqual(ran.returncode, 2 if shown.startswith("psifos: error:") else 0)

    def test_no_example_stands_in_a_block_that_is_not_run(self):
        for page in PAGES:
            for text in blocks(page, ""):
                self.assertNotRegex(text, CALL.pattern, f"{page.name}: mark the block as sh or console")


def links(page):
    """The file and the anchor of each link within the repository."""
    for link in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(page=page.name):
                    self.assertTrue(target.exists(), target)
                    if anchor:
                        self.assertIn(anchor, anchors(target), target.name)

    def test_the_readme_lists_every_page(self):
        self.assertEqual(set(PAGES) - {target for target, _ in links(README)}, {README})

    def test_the_architecture_names_every_folder_of_the_source(self):
        text = (REPOSITORY / "docs/architecture.md").read_text()
        for folder in (REPOSITORY / "src").iterdir():
            if folder.is_dir():
                self.assertIn(f"`src/{folder.name}/", text)


if __name__ == "__main__":
    unittest.main()
