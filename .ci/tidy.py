"""Runs clang-tidy on C++ sources in parallel, skipping those that were clean with the very same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GCC_ONLY = {"-fcx-limited-range", "-fno-code-hoisting", "-fno-gnu-unique", "-fno-tree-sink"}
CLANG_TIDY = [
    "clang-tidy",
    "--quiet",
    f"--config-file={ROOT}/.clang-tidy",
    f"--header-filter=^{ROOT}/(src|kernels|tests|bench|examples)/",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


@dataclass(frozen=True)
class Unit:
    source: Path
    directory: str
    arguments: list[str]


def members(source: Path) -> list[Path]:
    """The sources in a batch of a unity build, or else the source itself."""
    if source.parent.name != "Unity":
        return [source]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', source.read_text())]


def read_units(build: Path) -> dict[Path, Unit]:
    """One command for each source, which its batch shares: the kernels are compiled several times over."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        arguments = [word for word in shlex.split(entry["command"]) if word not in GCC_ONLY]
        output = arguments.index("-o")
        del arguments[output : output + 2]
        units |= dict.fromkeys(members(source), Unit(source, entry["directory"], arguments))
    return units


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


def fingerprint(unit: Unit, version: str) -> str | None:
    """A hash of everything that the verdict depends on, the same in every checkout."""
    rule = subprocess.run([*unit.arguments, "-M"], cwd=unit.directory, capture_output=True, text=True)
    if rule.returncode != 0:
        return None
    names = shlex.split(rule.stdout.replace("\\\n", " "))[1:]
    inputs = [ROOT / ".clang-tidy", *(Path(unit.directory, name) for name in names)]
    text = "\n".join([version, *CLANG_TIDY, *unit.arguments, *map(digest, inputs)])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def is_clean(source: Path, database: Path) -> bool:
    result = subprocess.run([*CLANG_TIDY, "-p", str(database), str(source)], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + re.sub(r"\d+ warnings? generated\.\n", "", result.stderr), end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where clean results are remembered")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()

    by_member = read_units(options.build)
    units = {unit.source: unit for unit in by_member.values()}
    named = [source.resolve() for source in options.sources]
    sources = list(
        dict.fromkeys(by_member[source].source if source in by_member else source for source in named)
    )
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).splitlines()[0]
    options.cache.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        entries = [
            {"file": str(unit.source), "directory": unit.directory, "arguments": unit.arguments}
            for unit in units.values()
        ]
        Path(folder, "compile_commands.json").write_text(json.dumps(entries))

        def check(source: Path) -> bool:
            # For a source that this build leaves out, clang-tidy borrows the flags of its nearest neighbour.
            key = fingerprint(units[source], version) if source in units else None
            if key and (options.cache / key).exists():
                return True
            clean = is_clean(source, Path(folder))
            if key and clean:
                (options.cache / key).touch()
            return clean

        verdicts = list(pool.map(check, sources))

    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} units are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
