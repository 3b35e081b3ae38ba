"""The peers, their environment, and the processes that time them."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from .task import Task, Timing

BENCH = Path(__file__).resolve().parents[1]
REQUIREMENTS = BENCH / "requirements.txt"


@dataclass(frozen=True)
class Peer:
    name: str
    driver: str  # Its function in drivers.py or custatevec.py.
    modules: tuple[str, ...]  # None for a peer that runs without the environment.
    settings: tuple[str, ...] = ("",)  # Each is tried on the circuit, so the likeliest to win stands first.
    # Then the settings go from the least fusion to the most, and a narrower circuit leaves two to try.
    tunes_narrow: bool = False


QSIM = Peer("qsim", "qsim", ("qsimcirq",), ("3", "4", "2"))
QSIM_AVX2 = Peer("qsim", "qsim", ("harness.qsim_avx2",), QSIM.settings)
AER_DENSE = Peer("Aer", "aer", ("qiskit_aer",), ("2", "3", "4", "5"), tunes_narrow=True)
AER = Peer("Aer", "aer", ("qiskit_aer",), ("matrix_product_state", "automatic"))
QULACS_DENSE = Peer(
    "Qulacs",
    "qulacs",
    ("qulacs",),
    ("none", "light ahead", "2 ahead", "3 ahead", "4 ahead"),
    tunes_narrow=True,
)
QULACS = Peer("Qulacs", "qulacs", ("qulacs",), ("none", "light"))
LIGHTNING_KOKKOS = Peer("Lightning-Kokkos", "lightning_kokkos", ("pennylane_lightning.lightning_kokkos",))
MENOS = Peer("MENOS", "menos", ("menos",))
STIM = Peer("Stim", "stim", ("stim", "numpy"), ("4096", "1024", "all"))
CUSTATEVEC = Peer("cuStateVec", "custatevec", (), ("default",))
CUSTATEVEC_AS_BASELINE = Peer("cuStateVec as the baseline", "custatevec", (), ("6",))


def python_with_peers(environment: Path) -> Path:
    """Installs the pinned peers, unless the environment has them already."""
    python = environment / "bin/python"
    installed = environment / REQUIREMENTS.name
    if not installed.exists() or installed.read_bytes() != REQUIREMENTS.read_bytes():
        print(f"installing the peers in {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"]
        subprocess.run([str(python), *pip, "--requirement", str(REQUIREMENTS)], check=True)
        installed.write_bytes(REQUIREMENTS.read_bytes())
    return python


class Workers:
    """One process for each peer, started when it is first needed."""

    def __init__(self, environment: Path, threads: int) -> None:
        self.environment = environment
        self.threads = threads
        self.processes: dict[tuple[str, ...], subprocess.Popen[str]] = {}

    def time(self, peer: Peer, task: Task) -> Timing:
        key = peer.driver, *peer.modules
        if key not in self.processes:
            self.processes[key] = self.start(peer)
        process = self.processes[key]
        assert process.stdin and process.stdout
        print(json.dumps(asdict(task)), file=process.stdin, flush=True)
        if line := process.stdout.readline():
            return Timing(**json.loads(line))
        raise SystemExit(f"the process that times {peer.name} ended with status {process.wait()}")

    def start(self, peer: Peer) -> subprocess.Popen[str]:
        python = python_with_peers(self.environment) if peer.modules else sys.executable
        # NumPy's idle threads would compete with the peer's.
        variables = {"OMP_NUM_THREADS": str(self.threads), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.Popen(
            [python, "-m", "harness.worker", peer.driver, *peer.modules],
            cwd=BENCH,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self) -> None:
        for process in self.processes.values():
            process.communicate()
