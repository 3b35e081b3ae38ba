"""Whole jobs through the command, stopped again and again and sharded too. PSIFOS names the command."""

import json
import math
import os
import random
import shutil
import sys
import unittest
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import CommandCase

STORED = Path(__file__).resolve().parent / "version-1"
JOBS = json.loads((STORED / "jobs.json").read_text())
FRAMES = "small.qasm --noise noise.json --engine stabilizer"
STOPPED = 75
AT_ONCE = ["--time-limit", "1e-9"]
DEPOLARIZING = {"on": ["cx"], "channel": "depolarizing", "p": 0.01}


def layers(qubits, depth):
    return (
        f"for int l in [1:{depth}] {{ for int i in [0:{qubits - 2}] {{"
        "ry(0.4 * (l + i)) q[i]; rx(0.3 * l) q[i + 1]; cx q[i], q[i + 1]; } }"
    )


def any_gates(draw, qubits, count):
    text = ""
    for _ in range(count):
        a, b, c = (f"q[{qubit}]" for qubit in draw.sample(qubits, 3))
        angle = round(draw.uniform(0, 3), 2)
        entangling = f"ry({angle}) {a}; cx {a}, {b};"
        others = [f"s {a}; cz {b}, {c};", f"swap {a}, {b};", f"cp({angle}) {a}, {b};", f"ccx {a}, {b}, {c};"]
        text += draw.choice([entangling, entangling, entangling, f"h {a};", *others])
    return text


def any_circuit(draw, dynamic):
    width = draw.choice([3, 6, 7, 10])
    cut = draw.choice([width, width // 2]) if width > 3 else width
    text = f"input float a; qubit[{width}] q; bit[2] m; bit[3] c; ry(a) q[0];"
    for bit, group in enumerate(filter(None, [range(cut), range(cut, width)])):
        text += any_gates(draw, group, draw.choice([8, 25]))
        for _ in range(2 if dynamic else 0):
            a, b = (f"q[{qubit}]" for qubit in draw.sample(group, 2))
            text += draw.choice([f"m[{bit}] = measure {a}; if (m[{bit}]) {{ h {b}; }}", f"reset {a};"])
            text += any_gates(draw, group, 5)
    return text + f"c[0:1] = measure q[0:1]; c[2] = measure q[{width - 1}];", width


def answer(text):
    return {key: value for key, value in json.loads(text).items() if key not in ("plan", "seconds")}


def counts_in(text):
    return Counter(json.loads(text)["counts"])


class Case(CommandCase):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "saved" / "job.checkpoint"

    def psifos(self, *arguments, statuses=(0,)):
        done = super().psifos(*arguments, statuses=statuses)
        self.assertNotIn("begins again", done.stderr)
        return done

    def command(self, circuit, *flags):
        name = self.write("circuit.qasm", 'include "stdgates.inc";' + circuit)
        return ["run", name, "--seed", "3", "--backend", "cpu", "--threads", "1", "--json", *flags]

    def noise(self, **model):
        return ["--noise", self.write("noise.json", model)]

    def step(self, command):
        """Runs only until it has gained something."""
        return self.psifos(*command, "--checkpoint", "saved", *AT_ONCE, statuses=(0, STOPPED))

    def in_steps(self, command, most_stops):
        for _ in range(most_stops):
            if (done := self.step(command)).returncode == 0:
                return done.stdout
        return self.psifos(*command, "--checkpoint", "saved").stdout


class AsUnbroken(Case):
    def any_job(self, draw, engine):
        circuit, width = any_circuit(draw, dynamic=engine != "cut" and draw.random() < 0.6)
        flags = ["--engine", engine if engine != "density" or width < 10 else "dense"]
        flags += ["--shots", draw.choice(["2", "9"]), "--observable", f"Z0 X{width - 1} + 0.3*Y1 + X2"]
        flags += draw.choice([[], ["--probabilities"]]) + draw.choice([[], ["--precision", "single"]])
        flags += draw.choice([[], [], ["--gradient"]])
        flags += draw.choice(
            [["--param", "a=0.3"]] * 3 + [["--sweep", self.write("table.csv", "a\n0\n1\n2")]]
        )
        # On one qubit alone, so that some groups have no noise.
        rule = {
            "on": ["ry"],
            "qubits": [draw.choice([0, width - 1])],
            "channel": "amplitude_damping",
            "p": 0.2,
        }
        gates = [rule] if flags[1] in ("density", "trajectory") else []
        readout = [{"p01": 0.05, "p10": 0.1}] * draw.randrange(2)
        return self.command(
            circuit, *flags, *(self.noise(gates=gates, readout=readout) * bool(gates + readout))
        )

    def test_any_job_in_stopped_shards(self):
        for seed in range(int(os.environ.get("PSIFOS_TEST_JOBS", "35"))):
            engine = ["auto", "dense", "mps", "sparse", "cut", "density", "trajectory"][seed % 7]
            with self.subTest(seed=seed, engine=engine):
                shutil.rmtree(self.file.parent, ignore_errors=True)
                command = self.any_job(random.Random(seed), engine)
                names = [
                    self.write(
                        f"{index}.json", self.in_steps([*command, "--shard", f"{index}/2"], 5 - 4 * index)
                    )
                    for index in range(2)
                ]
                merged = self.psifos("merge", *names, "--json")
                self.assertEqual(answer(merged.stdout), answer(self.psifos(*command).stdout))
                self.assertEqual(merged.stderr, "")

    def test_every_engine_that_is_forced_on_a_circuit_without_noise(self):
        for engine in ["dense", "mps", "sparse", "cut", "density", "trajectory"]:
            with self.subTest(engine=engine):
                width = 5 if engine == "density" else 10
                command = self.command(f"qubit[{width}] q;" + layers(width, 3), "--engine", engine)
                command += ["--shots", "5", "--observable", "X0 Y3"]
                self.assertEqual(answer(self.in_steps(command, 6)), answer(self.psifos(*command).stdout))


class Memory(Case):
    def test_an_engine_that_outgrew_it_is_not_tried_again(self):
        # The measurement keeps it from being contracted.
        opening = "qubit[10] q; h q[9]; bit m = measure q[9];"
        command = self.command(opening + layers(10, 3), *self.noise(gates=[DEPOLARIZING]))
        command += ["--observable", "Z9", "--memory-limit", "1MiB"]
        unbroken = self.psifos(*command).stdout
        self.assertIn("pauli was replaced", unbroken)
        for _ in range(200):
            self.assertEqual(self.step(command).returncode, STOPPED)
            if b"trajectories/" in self.file.read_bytes():
                break
        self.assertIn(b"trajectories/", self.file.read_bytes())
        resumed = self.in_steps(command, 2)
        self.assertEqual(answer(resumed), answer(unbroken))
        self.assertIn("pauli was replaced", resumed)

    def test_a_state_that_does_not_fit_is_kept_for_a_larger_node(self):
        """Without `--engine`, so that another engine might be tried on the half-read file."""
        body = "qubit[60] q; bit b; bit[60] c; h q[59]; b = measure q[59]; if (b) x q[0]; ry(1) q[0:14];"
        body += "for int i in [0:44] { ccx q[i], q[(i + 7) % 15 + i / 15 * 15], q[i + 15]; }"
        command = self.command(body + "rx(1) q[0]; cx q[0], q[1]; ry(1) q[0]; c = measure q;", "--shots", "4")
        while not self.file.exists() or self.file.stat().st_size < 1 << 19:
            self.assertEqual(self.step(command).returncode, STOPPED)
        before = self.file.read_bytes()
        done = self.psifos(*command, "--checkpoint", "saved", "--memory-limit", "300KiB", statuses=(3,))
        self.assertIn("for a run with more memory", done.stderr)
        self.assertEqual(self.file.read_bytes(), before)
        self.assertEqual(answer(self.in_steps(command, 0)), answer(self.psifos(*command).stdout))


class Stored(Case):
    """These files are never to be written again. If one fails, a user's checkpoint would fail too."""

    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)
        self.file.parent.mkdir()

    def run_job(self, flags):
        return self.psifos("run", *flags.split(), "--seed", "11", "--backend", "cpu", "--json").stdout

    def resume(self, name):
        shutil.copy(STORED / f"{name}.checkpoint", self.file)
        resumed = self.run_job(JOBS[name] + " --checkpoint saved")
        self.assertIn("resumed from a checkpoint", resumed)
        return resumed

    def test_every_kind_of_work_but_frames(self):
        for name in sorted(JOBS.keys() - {"frames"}):
            with self.subTest(name=name):
                self.assert_close(answer(self.resume(name)), answer(self.run_job(JOBS[name])))

    def test_frames_keep_their_shots_and_draw_the_rest(self):
        """The seed gave other frames then. The checkpoint and the shard both hold the first 512 shots."""
        kept = counts_in((STORED / "frames-0.json").read_text())
        first, whole = (counts_in(self.run_job(f"{FRAMES} --shots {shots}")) for shots in (512, 600))
        self.assertNotEqual(kept, first)
        self.assertEqual(counts_in(self.resume("frames")), kept + (whole - first))

    def test_a_shard_of_frames_merges_with_a_new_one(self):
        new = self.run_job(f"{FRAMES} --shots 1024 --shard 1/2")
        merged = counts_in(self.psifos("merge", "frames-0.json", self.write("1.json", new), "--json").stdout)
        self.assertEqual(merged, counts_in((STORED / "frames-0.json").read_text()) + counts_in(new))
        exact = json.loads(self.run_job("small.qasm --noise noise.json --engine density --probabilities"))
        for outcome, chance in exact["probabilities"].items():
            self.assertLess(abs(merged[outcome] - 1024 * chance), 4 * math.sqrt(1024 * chance) + 1, outcome)

    def assert_close(self, found, wanted):
        if isinstance(wanted, dict):
            self.assertEqual(found.keys(), wanted.keys())
            found, wanted = list(found.values()), list(wanted.values())
        if isinstance(wanted, list):
            for pair in zip(found, wanted, strict=True):
                self.assert_close(*pair)
        else:
            self.assertAlmostEqual(found, wanted, places=11)


if __name__ == "__main__":
    unittest.main()
