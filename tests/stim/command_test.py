"""Stim's format through `psifos run`."""

import json
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from command_case import CommandCase


class StimCase(CommandCase):
    def result(self, text, *flags, name="circuit.stim"):
        return json.loads(self.psifos("run", self.write(name, text), "--json", *flags).stdout)

    def assert_chances(self, text, expected, *flags):
        found = self.result(text, "--probabilities", *flags)["probabilities"]
        for outcome in {*found, *expected}:
            self.assertAlmostEqual(found.get(outcome, 0), expected.get(outcome, 0), 12, outcome)


class Formats(StimCase):
    def test_the_flag_overrides_the_extension(self):
        self.assertEqual(self.result("X 1\nM 0 1", "--format", "stim", name="a.txt")["counts"], {"10": 1024})
        self.assertEqual(self.result("qubit q; x q;", "--format", "qasm")["counts"], {"1": 1024})
        self.assertIn(
            "auto, qasm, stim or qsim", self.psifos("run", "-", "--format", "x", statuses=(2,)).stderr
        )

    def test_every_engine_runs_a_file(self):
        text = "H 0\nCX 0 1\nMPP X0*X1 !Z0*Z1\nCX rec[-1] 2\nMR 2\nMPAD 1"
        for engine in (
            "dense",
            "stabilizer",
            "sparse",
            "mps",
            "cut",
            "density",
            "trajectory",
            "near-clifford",
        ):
            self.assertEqual(self.result(text, "--engine", engine)["counts"], {"1110": 1024}, engine)

    def test_the_record_is_reported_even_if_no_qubit_is_measured(self):
        self.assert_chances("X 0 1\nMPAD 1 0 0", {"001": 1})

    def test_without_a_record_the_files_own_qubits_are_measured(self):
        self.assert_chances("E(0.25) X0 X1 X2 X3", {"0000": 0.75, "1111": 0.25})

    def test_an_observable_may_name_only_the_files_own_qubits(self):
        file = self.write("a.stim", "HERALDED_ERASE(0.5) 0")
        self.assertIn("0.5", self.psifos("run", file, "--observable", "Z0").stdout)
        self.assertIn("has 1 qubit", self.psifos("run", file, "--observable", "Z1", statuses=(2,)).stderr)


class SweepBits(StimCase):
    TEXT = "CX sweep[0] 0 sweep[5] 1\nM 0 1"

    def test_they_are_zero_unless_given(self):
        self.assertEqual(self.result(self.TEXT)["counts"], {"00": 1024})
        self.assertEqual(self.result(self.TEXT, "--param", "sweep[5]=1")["counts"], {"10": 1024})

    def test_every_way_of_sampling_leaves_the_others_zero(self):
        file = self.write("a.stim", self.TEXT)
        for engine in ("stabilizer", "near-clifford", "dense"):
            done = self.psifos("sample", file, "--param", "sweep[5]=1", "--engine", engine)
            self.assertEqual(done.stdout, "01\n", engine)

    def test_a_table_may_set_some(self):
        table = self.write("table.csv", "sweep[0]\n0\n1\n")
        rows = self.result(self.TEXT, "--sweep", table)["points"]
        self.assertEqual([row["counts"] for row in rows], [{"00": 1024}, {"01": 1024}])

    def test_other_values_are_refused(self):
        done = self.psifos("run", self.write("a.stim", self.TEXT), "--param", "sweep[5]=2", statuses=(2,))
        self.assertIn("a.stim:1:15: this input is given 2", done.stderr)


class NoiseFiles(StimCase):
    def noise(self, **content):
        return "--noise", self.write("noise.json", content)

    def test_rules_match_names_and_operands_as_written(self):
        rule = {"channel": "pauli", "probabilities": {"XI": 0.25}, "qubits": [1, 0]}
        qasm = "qubit[2] q; cx q[1], q[0];"
        flags = ("--format", "qasm", "--probabilities", *self.noise(gates=[{"on": ["cx"], **rule}]))
        expected = self.result(qasm, *flags)["probabilities"]
        self.assertEqual(len(expected), 2)
        for gate in ("cnot", "XCZ", "CXSWAP", "SQRT_ZZ"):
            self.assert_chances(
                f"{gate} 1 0\nM 0 1", expected, *self.noise(gates=[{"on": [gate.upper()], **rule}])
            )

    def test_sampling_misreads_no_herald(self):
        file = self.write("a.stim", "HERALDED_PAULI_CHANNEL_1(1, 0, 0, 0) 0\nMPAD(1) 0\nM 0")
        misreading = self.noise(readout=[{"p01": 1, "p10": 1}])
        for engine in ("stabilizer", "near-clifford", "density"):
            self.assertEqual(
                self.psifos("sample", file, "--engine", engine, *misreading).stdout, "111\n", engine
            )

    def test_heralds_and_padding_are_not_measurements_of_qubits(self):
        flips = [{"on": ["measure", "reset"], "channel": "bit_flip", "p": 0.25}]
        text = "HERALDED_PAULI_CHANNEL_1(1, 0, 0, 0) 0 0\nMPAD(1) 0\nM 0"
        self.assert_chances(text, {"0111": 0.75, "1111": 0.25}, *self.noise(gates=flips))
        self.assert_chances(
            text, {"0111": 0.5, "1111": 0.5}, *self.noise(readout=[{"p01": 0.5, "p10": 0.25}])
        )


if __name__ == "__main__":
    unittest.main()
