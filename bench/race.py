#!/usr/bin/env python3
"""Race Psifos against its peers, check that the answers agree, and write docs/performance.md.

Each section replaces its own part of the results, so sections can run apart and on different machines.
Those for a GPU node need no network. docs/performance.md gives the method.
"""

import argparse
import datetime
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from harness import custatevec, sections
from harness.circuits import Workloads
from harness.duel import Arena
from harness.ours import Psifos
from harness.peers import BENCH, REQUIREMENTS, Workers, python_with_peers
from harness.report import disagreements, failures, fill, tables_of
from harness.task import Row
from harness.wide_entries import ROW_NAMES, with_earlier_rows

FORMAT = 1
ROOT = BENCH.parent
SELF_CONTAINED = sections.QEC + sections.WIDE + sections.BATCHES
SECTIONS = {section.__name__: section for section in sections.CPU + sections.GPU_NODE + SELF_CONTAINED}


def read_results(path: Path) -> Row:
    results = json.loads(path.read_text(encoding="utf-8"))
    if results.get("format") != FORMAT:
        raise SystemExit(f"{path} has format {results.get('format')}, but only {FORMAT} can be read")
    return dict(results["sections"])


def replace_text(path: Path, text: str) -> None:
    draft = path.with_name(path.name + ".draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def merge(path: Path, new: Row) -> None:
    earlier = read_results(path) if path.exists() else {}
    merged = earlier | new
    for name in (
        {section.__name__ for section in sections.WIDE + sections.BATCHES} & earlier.keys() & new.keys()
    ):
        merged[name] = with_earlier_rows(new[name], earlier[name])
    # Five digits are more than any timing has.
    rounded = json.loads(json.dumps(merged), parse_float=lambda text: float(f"{float(text):.5g}"))
    replace_text(path, json.dumps({"format": FORMAT, "sections": rounded}, indent=1) + "\n")


def measure(args: argparse.Namespace, folder: Path) -> None:
    if args.custatevec:
        with zipfile.ZipFile(args.custatevec) as wheel:
            os.environ[custatevec.LIBRARY_VARIABLE] = wheel.extract(custatevec.LIBRARY, folder)
    psifos = Psifos(args.bin, args.threads)
    workers = Workers(args.peers.resolve(), args.threads)
    arena = Arena(psifos, workers, Workloads((args.workloads or folder).resolve(), folder), args.runs)
    about = {"date": datetime.date.today().isoformat(), "runs": args.runs, "machine": psifos.machine()}
    pins = [line for line in REQUIREMENTS.read_text(encoding="utf-8").splitlines() if "==" in line]
    try:
        for section in args.sections:
            print(f"== {section.__name__}", file=sys.stderr)
            measured = {section.__name__: about | section(arena, args)}
            if section in sections.CPU:
                measured[section.__name__]["peers"] = " ".join(pins)
            if measured[section.__name__]["rows"]:
                merge(args.results, measured)
                print(tables_of(measured)[section.__name__], flush=True)
    finally:
        workers.close()


def report(args: argparse.Namespace, updated: set[str]) -> None:
    tables = tables_of(read_results(args.results))
    for page in (args.report / "docs/performance.md", args.report / "README.md"):
        replace_text(page, fill(page.read_text(encoding="utf-8"), tables))
    # These sections have no plot, and drawing would install the other sections' peers.
    if updated and updated <= {section.__name__ for section in SELF_CONTAINED}:
        return
    plots = ["-m", "harness.plots", args.results.resolve(), args.report.resolve() / "docs/plots"]
    subprocess.run([python_with_peers(args.peers.resolve()), *plots], cwd=BENCH, check=True)


def arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<12} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", type=Path, nargs="?", help="a Python file with circuit(family, qubits, seed)")
    default = "default: those from small to unfused with the workloads, and qec with --qec"
    add("--sections", nargs="+", choices=SECTIONS, metavar="NAME", help=default)
    add("--results", type=Path, default=BENCH / "results.json", help="the JSON file to update")
    add(
        "--merge", type=Path, nargs="+", default=[], metavar="JSON", help="results from other machines to add"
    )
    add("--report", type=Path, default=ROOT, metavar="FOLDER", help="where README.md and docs/ are")
    add("--no-report", dest="report", action="store_const", const=None, help="write no page and no plot")
    add("--bin", type=Path, default=ROOT / "build/default/bin", help="where the programs are")
    add("--peers", type=Path, default=ROOT / "build/peers", help="where the peers are installed")
    add("--custatevec", type=Path, metavar="WHEEL", help="custatevec-cu13, if this Python does not have it")
    add("--files", type=Path, nargs="+", default=[], metavar="QASM", help="circuits for the files section")
    add("--qec", type=Path, metavar="FOLDER", help="Stim files for the sections on error correction")
    add("--qec-python", default=sys.executable, metavar="PYTHON", help="one that has their peers")
    add("--wide-python", default=sys.executable, metavar="PYTHON", help="one with the wide sections' peers")
    add(
        "--psifos-python",
        default=str(ROOT / "env/python"),
        metavar="PYTHON",
        help="one with Psifos, for batches",
    )
    add("--mqt", type=Path, metavar="FOLDER", help="MQT Bench's ae and qnn on 100 qubits, for wide")
    add("--sycamore", type=Path, metavar="FOLDER", help="Google's circuits on 53 qubits, for networks")
    add(
        "--rows",
        nargs="+",
        default=[],
        choices=ROW_NAMES,
        metavar="NAME",
        help="only these: " + ", ".join(ROW_NAMES),
    )
    add("--cap", type=float, default=120, help="the seconds after which a row's call is stopped")
    add("--untuned", dest="tunes", action="store_false", help="give their peers only the first setting")
    add("--seconds", type=float, default=1, help="the least that a sampler's run lasts")
    add("--families", nargs="+", metavar="NAME", help="only these")
    add("--qubits", type=int, nargs="+", metavar="N", help="in place of each section's own widths")
    add("--seed", type=int, default=1)
    add("--runs", type=int, default=3)
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    defaults = [*sections.CPU * bool(args.workloads), *[sections.qec] * bool(args.qec)]
    args.sections = [SECTIONS[name] for name in args.sections] if args.sections else defaults
    for section in args.sections:
        if section not in SELF_CONTAINED and not args.workloads:
            parser.error(f"the section {section.__name__} needs the workloads")
        if section in sections.QEC and not (args.qec and args.qec.is_dir()):
            parser.error(f"the section {section.__name__} needs --qec to name a folder")
    # Workers start in bench/. A virtual environment's link to its interpreter must not be followed.
    args.qec_python, args.wide_python, args.psifos_python = (
        os.path.abspath(shutil.which(python) or python)
        for python in (args.qec_python, args.wide_python, args.psifos_python)
    )
    if not shutil.which(args.wide_python):
        parser.error(f"--wide-python is {args.wide_python}, which is not a program")
    if sections.batches in args.sections and not shutil.which(args.psifos_python):
        parser.error(f"--psifos-python is {args.psifos_python}, which is not a program")
    if args.cap <= 0:
        parser.error(f"--cap is {args.cap:g}, but must be positive")
    if min(args.runs, args.threads) < 1:
        parser.error("--runs and --threads must be at least 1")
    for path in filter(None, [args.workloads, args.custatevec, *args.merge, *args.files]):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    return args


def main() -> None:
    args = arguments()
    updated = {section.__name__ for section in args.sections}
    for other in map(read_results, args.merge):
        merge(args.results, other)
        updated |= other.keys()
    if args.sections:
        with tempfile.TemporaryDirectory() as folder:
            measure(args, Path(folder))
    if not args.results.exists():
        raise SystemExit(f"nothing was measured, and there is no {args.results}")
    if args.report:
        report(args, updated)
    results = read_results(args.results)
    if found := disagreements(results):
        raise SystemExit("the answers disagree:\n" + "\n".join(found))
    if found := list(failures(results)):
        raise SystemExit("some runs failed:\n" + "\n".join(found))


if __name__ == "__main__":
    main()
