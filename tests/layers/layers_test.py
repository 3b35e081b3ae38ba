"""Holds src/ to the layers that docs/architecture.md draws."""

import re
import unittest
from pathlib import Path, PurePosixPath

SOURCE = Path(__file__).resolve().parents[2] / "src"

# A folder includes only those in earlier rows.
LAYERS = [
    ["base"],
    ["circuit", "machine", "checkpoint"],
    ["result"],
    ["formats"],
    ["linalg"],
    ["execute"],
    ["engines"],
    ["plan"],
    ["run"],
    ["study", "shard"],
    ["api"],
    ["cli", "python", "embedded", "teuchos"],
]
RANK = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}
FRONT_ENDS = set(LAYERS[-1])

# What can run a circuit. A front end reaches it through api/ alone.
BEHIND_API = {"execute", "engines", "plan", "run", "study", "shard"}
# An application's View reaches a run as an initial state.
OPEN_TO_FRONT_ENDS = {"execute/initial_state.hpp"}

# The public headers that hold plain data, which every layer may use.
COMMON_HEADERS = {f"psifos/{name}.hpp" for name in ("batching", "errors", "limits", "options", "precision")}

ENGINES = {path.name for path in (SOURCE / "engines").iterdir() if path.is_dir()}
ENGINE_INTERFACE = {"engine", "state_engine", "registry"}
# Engines that are made of another's parts.
BUILDS_ON = {
    "cut": {"dense", "mps"},
    "density": {"dense"},
    "trajectory": {"dense"},
    "near_clifford": {"stabilizer"},
}
# A strategy and a noise channel that share their names with engines.
NAMESAKES = {("plan/plan_report.cpp", "cut"), ("formats/noise_file.cpp", "pauli")}

MAY_NAME_VENDOR = {"machine", "api"} | FRONT_ENDS


def engine_of(path):
    return path.parts[1] if path.parts[0] == "engines" and len(path.parts) > 2 else None


def may_name_engine(path, engine):
    own = engine_of(path)
    return engine == own or engine in BUILDS_ON.get(own, ()) or str(path) == "engines/registry.cpp"


def include_fault(path, header):
    folder, other = path.parts[0], header.parts[0]
    if other == "psifos":
        is_public = RANK[folder] >= RANK["api"] or str(header) in COMMON_HEADERS
        return None if is_public else "only api/ and the front ends use the public API"
    if other not in RANK:
        known = other == "kernels" or str(header) == "psifos_build_info.hpp"
        return None if known else "a header is named by its folder in src/"
    if other != folder and RANK[other] >= RANK[folder]:
        return f"{other}/ does not lie below {folder}/"
    if folder in FRONT_ENDS and other in BEHIND_API and str(header) not in OPEN_TO_FRONT_ENDS:
        return "a front end runs circuits through api/ alone"
    if engine_of(header) and not may_name_engine(path, engine_of(header)):
        return "only the registry singles out an engine"
    return None


def faults_in(name, text):
    path = PurePosixPath(name)
    folder = path.parts[0]
    if folder not in RANK:
        yield f"{folder}/ is in no layer"
        return
    if folder == "engines" and not engine_of(path) and path.stem not in ENGINE_INTERFACE:
        yield "engines/ holds only the interface, the registry and the engines' folders"
    for header in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
        if fault := include_fault(path, PurePosixPath(header)):
            yield f"includes {header}, but {fault}"
    if re.search(r"^#include <Kokkos", text, re.MULTILINE):
        yield "only kernels/ and the embedding's public header include Kokkos"
    if folder not in MAY_NAME_VENDOR and re.search("cuda(?!ta)|nvidia", text, re.IGNORECASE):
        yield "names a vendor"
    if folder in FRONT_ENDS:
        return  # They name engines as users do.
    code = re.sub("//.*", "", text)
    for engine in sorted(ENGINES):
        named = (
            re.search(rf'"{engine.replace("_", "-")}"|\b{engine}::', code) and (name, engine) not in NAMESAKES
        )
        if named and not may_name_engine(path, engine):
            yield f"singles out the {engine} engine"


class Sources(unittest.TestCase):
    def test_keep_to_the_layers(self):
        files = [path for path in SOURCE.rglob("*.[ch]pp") if not path.is_relative_to(SOURCE / "include")]
        self.assertGreater(len(files), 100)
        names = {path.relative_to(SOURCE).as_posix(): path for path in sorted(files)}
        faults = [
            f"{name}: {fault}" for name, path in names.items() for fault in faults_in(name, path.read_text())
        ]
        self.assertFalse(faults, "\n" + "\n".join(faults))


class Rules(unittest.TestCase):
    def test_each_can_be_broken(self):
        for name, text, words in [
            ("formats/a.cpp", '#include "run/job.hpp"', "does not lie below"),
            ("checkpoint/a.cpp", '#include "circuit/gate.hpp"', "does not lie below"),
            ("cli/a.cpp", '#include "study/study.hpp"', "through api/ alone"),
            ("python/a.cpp", '#include "execute/executor.hpp"', "through api/ alone"),
            ("run/a.cpp", '#include "../study/study.hpp"', "named by its folder"),
            ("run/a.cpp", '#include "psifos/v1/result.hpp"', "public API"),
            ("run/a.cpp", '#include "engines/density/density.hpp"', "only the registry"),
            ("engines/mps/a.cpp", '#include "engines/dense/dense.hpp"', "only the registry"),
            ("plan/a.cpp", 'if (name == "dense") return;', "singles out the dense"),
            ("plan/a.cpp", "options.backend == Backend::Cuda", "vendor"),
            ("plan/a.cpp", "#include <Kokkos_Core.hpp>", "include Kokkos"),
            ("engines/loose.hpp", "", "holds only the interface"),
            ("elsewhere/a.cpp", "", "no layer"),
        ]:
            with self.subTest(name=name, text=text):
                self.assertIn(words, "\n".join(faults_in(name, text)))


if __name__ == "__main__":
    unittest.main()
