"""Whole jobs of the near-Clifford engine through the command, which PSIFOS names."""

import json
import math
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import CommandCase
from surface_code import kept_and_flipped, surface_code

STOPPED = 75
TURNED = math.sin(math.pi / 8) ** 2
DEPOLARIZING = {"gates": [{"on": ["cx", "cz"], "channel": "depolarizing", "p": 0.001}]}
RELAXATION = {
    "gates": [{"on": ["cx", "cz"], "channel": "thermal_relaxation", "t1": 1000, "t2": 800, "time": 0.3}],
    "readout": [{"p01": 0.0005, "p10": 0.001}],
}
# The parity of the last bits is that of a qubit which was turned by a.
TURNED_CHAIN = """include "stdgates.inc"; input float a; qubit[40] q; bit[40] c;
h q[0]; for int i in [1:39] { cx q[i - 1], q[i]; } rz(a) q[7]; h q; c = measure q;"""
EVERY_Z = " ".join(f"Z{qubit}" for qubit in range(40))


def answer(result):
    return {key: value for key, value in result.items() if key not in ("plan", "seconds")}


def engines(result):
    return [region["engine"] for region in result["plan"]["regions"]]


class Case(CommandCase):
    def command(self, circuit, *flags, noise=None):
        words = ["run", self.write("circuit.qasm", circuit), "--seed", "5", "--backend", "cpu", "--json"]
        return [*words, *flags, *(["--noise", self.write("noise.json", noise)] if noise else [])]

    def result(self, *arguments):
        return json.loads(self.psifos(*arguments).stdout)

    def assert_occurs_with(self, count, shots, chance, bias=0):
        self.assertAlmostEqual(
            count / shots, chance, delta=5 * math.sqrt(chance * (1 - chance) / shots) + bias + 1e-9
        )


class SurfaceCode(Case):
    def kept_and_flipped(self, noise):
        result = self.result(*self.command(surface_code(5, 3), "--shots", "4000", noise=noise))
        self.assertEqual(engines(result), ["near-clifford"])
        return kept_and_flipped(result["counts"], 5)

    def test_a_logical_t_gate_at_distance_five(self):
        kept, flipped = self.kept_and_flipped(None)
        self.assertEqual(kept, 4000)
        self.assert_occurs_with(flipped, kept, TURNED)

    def test_the_same_with_noise(self):
        for noise in [DEPOLARIZING, RELAXATION]:
            kept, flipped = self.kept_and_flipped(noise)
            self.assertTrue(2700 < kept < 3600, kept)
            # Only the few gates around T are unprotected.
            self.assert_occurs_with(flipped, kept, TURNED, bias=0.005)


class Studies(Case):
    def test_each_row_of_a_sweep_has_its_own_angle(self):
        angles = [0, 1, math.pi / 2, 2, math.pi]
        table = self.write("table.csv", "a\n" + "\n".join(map(repr, angles)))
        for flags, noise in [([], None), (["--engine", "near-clifford"], None), ([], DEPOLARIZING)]:
            rows = self.result(
                *self.command(TURNED_CHAIN, "--sweep", table, "--shots", "2000", *flags, noise=noise)
            )["points"]
            # 8 of the 16 Paulis on a pair flip the parity.
            contrast = 0.999**39 if noise else 1
            for angle, row in zip(angles, rows, strict=True):
                odd = sum(count for key, count in row["counts"].items() if key.count("1") % 2)
                self.assert_occurs_with(odd, 2000, (1 - contrast * math.cos(angle)) / 2)

    def test_a_gradient_by_parameter_shift(self):
        for angle in [0, 0.7]:
            flags = [
                "--engine",
                "near-clifford",
                "--param",
                f"a={angle}",
                "--observable",
                EVERY_Z,
                "--gradient",
            ]
            (found,) = self.result(*self.command(TURNED_CHAIN, *flags))["expectations"]
            self.assertAlmostEqual(found["value"], math.cos(angle), places=12)
            self.assertAlmostEqual(found["gradient"]["a"], -math.sin(angle), places=12)


class Pieces(Case):
    def jobs(self):
        """Two samplers, trajectories and exact branches."""
        named = ["--engine", "near-clifford", "--shots"]
        for flags, noise in [
            ([*named, "3001"], DEPOLARIZING),
            ([*named, "3001"], RELAXATION),
            ([*named, "60", "--observable", "X0 X3 X6"], RELAXATION),
            ([*named, "60", "--observable", "X0 X3 X6"], None),
        ]:
            with self.subTest(flags=flags, noise=noise):
                yield self.command(surface_code(3, 2), *flags, noise=noise)

    def test_shards_on_any_threads_give_the_whole_job(self):
        for command in self.jobs():
            names = [f"{index}.json" for index in range(3)]
            for index, name in enumerate(names):
                self.psifos(
                    *command, "--shard", f"{index}/3", "--threads", str(1 + index % 2), "--output", name
                )
            self.assertEqual(answer(self.result("merge", *names, "--json")), answer(self.result(*command)))

    def test_a_job_that_is_stopped_gives_the_unbroken_result(self):
        for command in self.jobs():
            saving = [*command, "--threads", "1", "--checkpoint", "saved"]
            for _ in range(2):
                self.psifos(*saving, "--time-limit", "1e-9", statuses=[STOPPED])
            done = self.psifos(*saving)
            self.assertNotIn("begins again", done.stderr)
            self.assertEqual(answer(json.loads(done.stdout)), answer(self.result(*command)))


if __name__ == "__main__":
    unittest.main()
