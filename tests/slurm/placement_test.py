"""Where the threads run, and which of them first touch the state. PSIFOS names the command."""

import ctypes
import os
import subprocess
import sys
import unittest
from pathlib import Path

CPUS = os.sched_getaffinity(0)
QUBITS = 23
EVEN, ODD, NEXT = f"q[0:2:{QUBITS - 2}]", f"q[1:2:{QUBITS - 1}]", f"q[2:2:{QUBITS - 1}]"
LAYER = f"ry(1) q; cx {EVEN}, {ODD}; rx(1) q; cz {ODD}, {NEXT};"
CIRCUIT = f'include "stdgates.inc"; qubit[{QUBITS}] q;' + 2 * LAYER
BIND = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}


def without_huge_pages():
    """So that a thread's page faults count what it touched first."""
    set_thp_disable = 41
    ctypes.CDLL(None).prctl(set_thp_disable, 1, 0, 0, 0)


def threads_of_run(threads, **variables):
    """Each thread's CPUs and page faults, while the command waits to write more than a pipe holds."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("OMP_", "SLURM_"))}
    flags = ["--engine", "dense", "--backend", "cpu", "--shots", "10000", "--json", "--threads", str(threads)]
    with subprocess.Popen(
        [os.environ["PSIFOS"], "run", "-", *flags],
        env=environment | {"OMP_WAIT_POLICY": "passive"} | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=without_huge_pages,
    ) as process:
        process.stdin.write(CIRCUIT.encode())
        process.stdin.close()
        assert process.stdout.read(1) == b"{"
        found = [
            (
                os.sched_getaffinity(int(task.name)),
                int((task / "stat").read_text().rpartition(")")[2].split()[7]),
            )
            for task in Path(f"/proc/{process.pid}/task").iterdir()
        ]
        process.kill()
    return found


def masks_of_run(threads, **variables):
    return [cpus for cpus, _ in threads_of_run(threads, **variables)]


class Placement(unittest.TestCase):
    def test_both_threads_first_touch_the_state(self):
        pages = 16 * 2**QUBITS // os.sysconf("SC_PAGE_SIZE")
        faults = sorted(count for _, count in threads_of_run(2))
        self.assertGreater(faults[-2], pages / 4, faults)

    def test_nothing_is_bound_unasked(self):
        self.assertEqual(masks_of_run(2), [CPUS, CPUS])

    def test_binding_is_obeyed_on_the_job_s_own_cores(self):
        for job in [{}, {"SLURM_CPUS_PER_TASK": str(len(CPUS))}]:
            first, second = masks_of_run(2, **BIND, **job)
            self.assertFalse(first & second)

    def test_binding_is_dropped_on_cores_that_jobs_share(self):
        self.assertEqual(masks_of_run(1, **BIND, SLURM_CPUS_PER_TASK="1"), [CPUS])

    def test_places_that_are_listed_are_obeyed(self):
        last = max(CPUS)
        self.assertEqual(masks_of_run(1, OMP_PLACES=f"{{{last}}}", SLURM_CPUS_PER_TASK="1"), [{last}])


if __name__ == "__main__":
    cores = {Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text() for cpu in CPUS}
    if len(cores) < 2:
        print(f"{__file__}: Skipped\nplacement needs two cores")
        sys.exit(77)
    unittest.main()
