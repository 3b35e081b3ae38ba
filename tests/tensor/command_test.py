"""The tensor engine through the command, which PSIFOS names."""

import json
import math
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import PSIFOS, CommandCase

HEADER = 'OPENQASM 3.0; include "stdgates.inc";'
STOPPED = 75


def grid(side, depth):
    """Layers of rotations, each followed by controlled phases on every edge of a square."""
    edges = [(q, q + 1) for q in range(side * side) if (q + 1) % side] + [
        (q, q + side) for q in range(side * side - side)
    ]
    couplings = "".join(f"cp(2.3) q[{one}], q[{other}];" for one, other in edges)
    rotations = f"for int i in [0:{side * side - 1}] {{ rx(a * (1 + 0.01 * i)) q[i]; }}"
    layers = f"for int l in [1:{depth}] {{ {rotations} {couplings} }}"
    return f"{HEADER} input float a; qubit[{side * side}] q; {layers} {rotations}"


def amplitudes(result):
    return {bits: complex(*parts) for bits, parts in result["amplitudes"].items()}


class Case(CommandCase):
    JOB = f"small.qasm --param a=1.2 --amplitude {'10' * 8} --amplitude {'0011' * 4} --seed 5"

    def setUp(self):
        super().setUp()
        self.write("small.qasm", grid(4, 4))

    def result(self, line, command="run"):
        return json.loads(self.psifos(command, *line.split(), "--json").stdout)

    def assert_close(self, found, expected):
        self.assertEqual(found.keys(), expected.keys())
        for key, value in expected.items():
            self.assertLessEqual(abs(found[key] - value), 1e-10 * abs(value))


class Planning(Case):
    def test_rotations_that_an_echo_subtracts_are_kept(self):
        turns = "rz(0.1) q; x q; rz(0.7) q; rz(0.9) q; x q; rz(0.2) q;"
        self.write("echo.qasm", f"{HEADER} qubit q; h q; {turns} h q;")
        found = self.result("echo.qasm --engine tensor --observable Z0")["expectations"][0]
        self.assertAlmostEqual(found["value"], math.cos(1.3), places=12)

    def test_a_wide_shallow_grid_is_contracted_unasked(self):
        self.write("wide.qasm", grid(14, 1))
        [region] = self.result(f"wide.qasm --param a=1.2 --amplitude {'0' * 196}", "explain")["plan"][
            "regions"
        ]
        self.assertEqual(region["engine"], "tensor")
        self.assertRegex(region["reason"], r"1 network: \S+ multiply-adds, a largest tensor of .*B, 1 slice")

    def test_slices_keep_a_job_within_the_memory(self):
        whole = self.result(f"{self.JOB} --engine dense")
        sliced = self.result(f"{self.JOB} --engine tensor --memory-limit 400K")
        self.assertRegex(sliced["plan"]["regions"][0]["reason"], r"\d slices")
        self.assertLessEqual(sliced["plan"]["host_bytes"], 400 << 10)
        self.assert_close(amplitudes(sliced), amplitudes(whole))

    def test_shots_keep_within_any_memory_that_holds_one_and_stay_the_same(self):
        self.write("deeper.qasm", grid(5, 2))
        job = "deeper.qasm --param a=1.2 --shots 150 --seed 5 --engine tensor"
        whole = self.result(job)["counts"]
        for kibibytes in (800, 1500, 3000):
            found = self.result(f"{job} --memory-limit {kibibytes}K")
            self.assertLessEqual(found["plan"]["host_bytes"], kibibytes << 10)
            self.assertEqual(found["counts"], whole)

    def test_a_tiny_amplitude_is_found_again_in_double_within_the_memory(self):
        """The ancillas make it tiny, and the grid makes it sliced."""
        tail = "qubit[4] r; for int i in [0:3] { ctrl @ rx(1e-12) q[i], r[i]; }"
        self.write("tiny.qasm", grid(4, 4) + tail)
        job = f"tiny.qasm --param a=1.2 --amplitude {'1' * 20} --amplitude 11110011001100111111 --seed 5"
        whole = amplitudes(self.result(f"{job} --engine dense"))
        self.assertTrue(all(0 < abs(value) < 1e-45 for value in whole.values()))
        job += " --engine tensor --precision single --backend cpu --memory-limit 400K"
        found = self.result(job)
        self.assertRegex(found["plan"]["regions"][0]["reason"], r"\d slices")
        self.assert_close(amplitudes(found), whole)
        refusal = self.psifos("run", *job.split(), "--shard", "0/2", statuses=(3,)).stderr
        self.assertIn("run all the shards with --precision double", refusal)

    def test_a_long_job_warns_before_its_search(self):
        self.write("long.qasm", grid(7, 6))
        line = f"run long.qasm --param a=1.2 --amplitude {'0' * 49} --engine tensor --backend cpu --threads 1"
        with subprocess.Popen(
            [PSIFOS, *line.split()], cwd=self.folder, stderr=subprocess.PIPE, text=True
        ) as run:
            first = run.stderr.readline()
            run.kill()
        self.assertRegex(
            first, "looks like .* of work; a search for a faster order of contraction comes first"
        )

    def test_what_it_cannot_do_is_refused_with_the_reason(self):
        self.write("deep.qasm", grid(10, 12))
        self.write(
            "dynamic.qasm", f"{HEADER} qubit[2] q; bit m; h q[0]; m = measure q[0]; if (m) {{ h q[0]; }}"
        )
        for job, reason in (
            (f"deep.qasm --param a=1.2 --amplitude {'0' * 100}", "would take years"),
            ("deep.qasm --param a=1.2 --probabilities", "at most 24 qubits, not 100"),
            ("dynamic.qasm --shots 3", "no measurement before the end"),
            (f"{self.JOB} --memory-limit 200K", "finds no way to slice its network into the"),
            (f"{self.JOB} --memory-limit 1K", "the search for an order of contraction needs"),
        ):
            self.assertIn(
                reason, self.psifos("run", *job.split(), "--engine", "tensor", statuses=(3,)).stderr
            )

    def test_each_engine_with_amplitudes_gives_them_at_any_width(self):
        chain = "for int i in [1:299] { cx q[i - 1], q[i]; }"
        self.write("cat.qasm", f"{HEADER} qubit[300] q; h q[0]; {chain} s q[7]; x q[299]; y q[0]; z q[0];")
        high, low = "1" + "0" * 298 + "1", "0" + "1" * 298 + "0"
        expected = {high: -1j * math.sqrt(0.5), low: math.sqrt(0.5), "0" * 300: 0}
        for engine in ("auto", "stabilizer", "near-clifford", "sparse", "mps", "tensor"):
            with self.subTest(engine):
                asked = " ".join(f"--amplitude {bits}" for bits in expected)
                self.assert_close(amplitudes(self.result(f"cat.qasm {asked} --engine {engine}")), expected)


class Stored(Case):
    def shards(self, job, count):
        for index in range(count):
            done = self.psifos("run", *f"{job} --shard {index}/{count} --output {index}.json".split())
            self.assertEqual(done.stderr, "")
        return [f"{index}.json" for index in range(count)]

    def test_shards_share_the_slices_of_amplitudes(self):
        whole = amplitudes(self.result(f"{self.JOB} --engine dense"))
        names = self.shards(f"{self.JOB} --engine tensor", 3)
        first = json.loads((self.folder / names[0]).read_text())
        self.assertEqual(first["shard"]["format"], 2)
        self.assertNotAlmostEqual(amplitudes(first)["10" * 8], whole["10" * 8])
        self.assertEqual((first["exact"], first["partial"], first["error_kind"]), (False, True, "bound"))
        merged = self.result(" ".join(names), "merge")
        self.assertEqual((merged["exact"], merged.get("partial")), (True, None))
        self.assert_close(amplitudes(merged), whole)

    def test_shards_that_sliced_otherwise_are_not_added(self):
        names = self.shards(f"{self.JOB} --engine tensor", 2)
        self.psifos(
            "run", *f"{self.JOB} --engine tensor --shard 1/2 --output 1.json --memory-limit 400K".split()
        )
        self.assertIn("different slices", self.psifos("merge", *names, statuses=(2,)).stderr)

    def test_shards_of_shots_merge_to_the_whole_job(self):
        self.write("shallow.qasm", grid(5, 1))
        job = "shallow.qasm --param a=1.2 --shots 20 --seed 5 --engine tensor"
        merged = self.result(" ".join(self.shards(job, 2)), "merge")
        self.assertEqual(merged["counts"], self.result(job)["counts"])

    def test_a_job_that_is_stopped_again_and_again_gives_the_same(self):
        for job in (
            f"{self.JOB} --memory-limit 600K",
            f"{self.JOB} --observable X5 --observable Z0 --shots 9",
        ):
            line = f"run {job} --engine tensor --json --checkpoint saved --time-limit 1e-9".split()
            stops = 0
            while (done := self.psifos(*line, statuses=(0, STOPPED))).returncode == STOPPED:
                self.assertNotIn("begins again", done.stderr)
                stops += 1
            self.assertGreater(stops, 2)
            whole = self.result(f"{job} --engine tensor")
            for key in ("amplitudes", "expectations", "counts"):
                self.assertEqual(json.loads(done.stdout).get(key), whole.get(key))

    def test_shots_are_saved_after_each_slice_of_each_pass(self):
        self.write("deeper.qasm", grid(5, 2))
        job = "deeper.qasm --param a=1.2 --shots 3 --seed 5 --engine tensor --memory-limit 600K"
        whole = self.result(job)
        passes = int(whole["plan"]["regions"][0]["reason"].split()[0])
        line = f"run {job} --json --checkpoint saved --time-limit 1e-9".split()
        stops = 0
        while (done := self.psifos(*line, statuses=(0, STOPPED))).returncode == STOPPED:
            self.assertNotIn("begins again", done.stderr)
            stops += 1
        self.assertGreater(stops, passes + 2)
        self.assertEqual(json.loads(done.stdout)["counts"], whole["counts"])

    def test_shots_resume_with_batches_of_another_size(self):
        self.write("deeper.qasm", grid(5, 2))
        job = "deeper.qasm --param a=1.2 --shots 70 --seed 5 --engine tensor"
        for memory in 6 * ["1G"] + 30 * ["800K"]:
            line = f"run {job} --checkpoint saved --time-limit 1e-9 --memory-limit {memory}"
            self.assertNotIn("begins again", self.psifos(*line.split(), statuses=(STOPPED,)).stderr)
        self.assertEqual(self.result(f"{job} --checkpoint saved")["counts"], self.result(job)["counts"])

    def test_a_sweep_agrees_with_the_dense_engine_at_special_angles_too(self):
        self.write("angles.csv", f"a\n0\n0.4\n{math.pi / 2}\n")
        job = "small.qasm --sweep angles.csv --observable Z0"
        rows = [self.result(f"{job} --engine {engine}")["points"] for engine in ("tensor", "dense")]
        self.assertEqual(len(rows[0]), 3)
        for found, expected in zip(*rows, strict=True):
            self.assertAlmostEqual(
                found["expectations"][0]["value"], expected["expectations"][0]["value"], 12
            )


if __name__ == "__main__":
    unittest.main()
