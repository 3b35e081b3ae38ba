"""The shots and tallies of `psifos sample` and `psifos detect`. PSIFOS names the command."""

import json
import math
import os
import unittest
from collections import Counter
from pathlib import Path

from sampling_case import CLIFFORD, ROTATED, SamplingCase, answer, repetition_code

FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
NOISY_ENGINES = ["auto", "density", "trajectory", "near-clifford"]
CERTAIN = """
    X_ERROR(1) 0 2
    X 3
    M 0 1 2 3
    DETECTOR rec[-4]
    DETECTOR rec[-3]
    DETECTOR rec[-1]
    OBSERVABLE_INCLUDE(1) rec[-2]
"""


def packed(bits):
    return int(bits[::-1] or "0", 2).to_bytes((len(bits) + 7) // 8, "little")


def encoded(rows, names, form):
    """Rows of digits in one of Stim's formats. `names` has a name for each bit."""
    if form == "b8":
        return b"".join(map(packed, rows))
    if form == "r8":
        runs = [len(run) for row in rows for run in row.split("1")]
        return b"".join(bytes([255] * (run // 255) + [run % 255]) for run in runs)
    if form == "ptb64":
        groups = [rows[first : first + 64] for first in range(0, len(rows), 64)]
        return b"".join(packed("".join(column)) for group in groups for column in zip(*group, strict=True))
    ones = [[bit for bit, digit in enumerate(row) if digit == "1"] for row in rows]
    if form == "hits":
        rows = [",".join(map(str, bits)) for bits in ones]
    if form == "dets":
        rows = [" ".join(["shot", *(names[bit] for bit in bits)]) for bits in ones]
    return "".join(row + "\n" for row in rows).encode()


def names(letter, count):
    return [f"{letter}{index}" for index in range(count)]


def column(rows, bit):
    return sum(row[bit] == "1" for row in rows)


def tallies_of(rows, detectors, postselected):
    kept = [row for row in rows if all(row[bit] == "0" for bit in postselected)]
    counts = [column(kept, bit) for bit in range(len(rows[0]))]
    return {
        "shots": len(rows),
        "discards": len(rows) - len(kept),
        "errors": sum("1" in row[detectors:] for row in kept),
        "detector_counts": counts[:detectors],
        "observable_counts": counts[detectors:],
    }


class Formats(SamplingCase):
    def test_the_bytes_that_stim_1_16_writes(self):
        ones, zeros = b"\xff" * 8, bytes(8)
        for form, measurements, events, appended in [
            ("01", b"1011\n", b"100\n", b"10001\n"),
            ("b8", b"\x0d", b"\x01", b"\x11"),
            ("r8", b"\0\1\0\0", b"\0\2", b"\0\3\0"),
            ("hits", b"0,2,3\n", b"0\n", b"0,4\n"),
            ("dets", b"shot M0 M2 M3\n", b"shot L1 D0\n", b"shot D0 L1\n"),
            ("ptb64", ones + zeros + 2 * ones, ones + 2 * zeros, ones + 3 * zeros + ones),
        ]:
            with self.subTest(form=form):
                flags = ["--out_format", form, *(["--shots", 64] if form == "ptb64" else [])]
                self.assertEqual(self.output("sample", *flags, stdin=CERTAIN), measurements)
                self.assertEqual(self.output("detect", *flags, stdin=CERTAIN), events)
                self.assertEqual(
                    self.output("detect", *flags, "--append_observables", stdin=CERTAIN), appended
                )

    def test_every_format_and_place_of_the_observables_holds_the_same_shots(self):
        for rounds in (3, 32, 300):
            command = ["detect", self.write("a.stim", repetition_code(rounds)), "--shots", 192, "--seed", 1]
            rows = self.lines(*command, "--append_observables")
            events, flips = [row[:-2] for row in rows], [row[-2:] for row in rows]
            detectors, observables = names("D", 2 * rounds), names("L", 2)
            for form, other in zip(FORMATS, FORMATS[1:] + FORMATS[:1], strict=True):
                with self.subTest(rounds=rounds, form=form):
                    written = [*command, "--out_format", form]
                    self.assertEqual(
                        self.output(*written, "--append_observables"),
                        encoded(rows, detectors + observables, form),
                    )
                    self.assertEqual(
                        self.output(*written, "--prepend_observables"),
                        encoded([row[-2:] + row[:-2] for row in rows], observables + detectors, form),
                    )
                    apart = self.output(
                        *written, "--out=events", "--obs_out=flips", "--obs_out_format", other
                    )
                    self.assertEqual(apart, b"")
                    self.assertEqual(self.read("events"), encoded(events, detectors, form))
                    self.assertEqual(self.read("flips"), encoded(flips, observables, other))

    def test_shots_without_bits(self):
        for form in FORMATS:
            for command in ("sample", "detect"):
                printed = self.output(command, "--shots", 64, "--out_format", form, stdin="H 0")
                self.assertEqual(printed, encoded([""] * 64, [], form))

    def test_ptb64_takes_only_whole_groups(self):
        command = ["detect", self.write("a.stim", CLIFFORD), "--out_format=ptb64"]
        self.assert_refused("multiple of 64", *command, "--shots=100")
        self.assert_refused("--postselect would break", *command, "--shots=64", "--postselect=0")


class Flags(SamplingCase):
    def test_the_circuit_comes_from_where_stim_or_run_would_take_it(self):
        self.write("a.stim", CERTAIN)
        self.write("a.txt", CERTAIN)
        self.write("b.txt", "qubit q; U(pi, 0, 0) q;")
        for words in (
            ["a.stim"],
            ["--in", "a.txt"],
            ["a.txt", "--format=stim"],
            ["-"],
            ["--skip_loop_folding"],
        ):
            self.assertEqual(self.lines("sample", *words, stdin=CERTAIN), ["1011"])
        self.assertEqual(self.lines("detect", "a.txt"), ["100"])
        self.assertEqual(self.lines("sample", "b.txt"), ["1"])
        self.assert_refused("keep one", "sample", "a.stim", "--in=a.txt")
        self.assert_refused("absent.stim", "sample", "--in=absent.stim")

    def test_no_shots(self):
        self.assertEqual(self.output("sample", "--shots=0", "--out=empty", stdin=CERTAIN), b"")
        self.assertEqual(self.read("empty"), b"")
        self.assertEqual(self.json("detect", "--shots=0", stdin=CERTAIN)["detector_counts"], [0, 0, 0])

    def test_sweep_bits(self):
        circuit = "CX sweep[2] 0\nM 0\nDETECTOR rec[-1]"
        self.assertEqual(self.lines("sample", stdin=circuit), ["0"])
        self.assertEqual(self.lines("sample", "--param=sweep[2]=1", stdin=circuit), ["1"])
        self.assertEqual(self.lines("detect", "--param=sweep[2]=1", stdin=circuit), ["0"])

    def test_skipping_the_reference_sample_gives_flips(self):
        command = ["sample", "--skip_reference_sample", "--shots=50", "--seed=1"]
        for engine in ("auto", "near-clifford", "trajectory"):
            self.assertEqual(set(self.lines(*command, "--engine", engine, stdin=CERTAIN)), {"1010"})
        self.assertEqual(set(self.lines(*command, stdin="H 0\nCX 0 1\nX 1\nM 0 1")), {"00", "11"})
        self.assert_refused("Clifford gates", *command, stdin=ROTATED)

    def test_the_plan_and_the_seed_can_be_seen(self):
        command = ["detect", self.write("a.stim", ROTATED), "--shots=100"]
        self.assertEqual(self.json(*command, "--plan")["plan"]["regions"][0]["engine"], "near-clifford")
        self.assertIn("near-clifford", self.output(*command, "--plan").decode())
        printed, messages = self.call(*command, "--explain")
        self.assertEqual(self.output(*command, "--seed", messages.split()[1]), printed)

    def test_what_makes_no_sense_is_refused(self):
        self.write("a.stim", CLIFFORD)
        self.write("a.qasm", "qubit q;")
        for words, line in [
            ("01, b8, r8, ptb64, hits or dets", "sample a.stim --out_format=b9"),
            ("unknown flag '--append_observables'", "sample a.stim --append_observables"),
            ("unknown flag '--probabilities'", "detect a.stim --probabilities"),
            ("only for --plan", "sample a.stim --json"),
            ("only a Stim circuit has detectors", "detect a.qasm"),
            ("--out says how shots are written", "detect a.stim --json --out=shots"),
            ("detector 10, but the circuit has 10", "detect a.stim --postselect=3,10"),
            ("such as 0,4-7", "detect a.stim --postselect=5-3"),
            ("overwrite the circuit", "sample a.stim --out=a.stim"),
            ("are both 'same'", "detect a.stim --out=same --obs_out=same"),
            ("--shard needs --seed", "detect a.stim --json --shard=0/2"),
            ("needs --out", "detect a.stim --checkpoint=saved"),
            ("files of --checkpoint", "detect a.stim --checkpoint=saved --out=saved/job.checkpoint"),
            ("--limit shots=N", "detect a.stim --json --shots=1000000000001"),
        ]:
            with self.subTest(line=line):
                self.assert_refused(words, *line.split())
        self.assertEqual(self.files(), ["a.qasm", "a.stim"])


class NoiselessValues(SamplingCase):
    def assert_chances(self, circuit, chances, *flags, shots=4000, warning="^$"):
        printed, messages = self.call("detect", "--shots", shots, "--seed=2", "--json", *flags, stdin=circuit)
        self.assertRegex(messages, warning)
        result = json.loads(printed)
        for count, chance in zip(
            result["detector_counts"] + result["observable_counts"], chances, strict=True
        ):
            self.assert_frequency(count, shots, chance)

    def test_a_value_that_is_certain_is_taken_away_however_common_errors_are(self):
        circuit = """
            X 0 1 2
            X_ERROR(1) 1 3
            X_ERROR(0.9) 2 4
            E(1) X5
            M 0 1 2 3 4 5
            M(1) 6
            M(0.8) !6
            HERALDED_ERASE(1) 7
            MPAD 1
        """
        circuit += "".join(f"DETECTOR rec[-{back}]\n" for back in range(10, 0, -1))
        circuit += "OBSERVABLE_INCLUDE(0) rec[-10]"
        chances = [0, 1, 0.9, 1, 0.9, 1, 1, 0.8, 1, 0, 0]
        for engine in ("auto", "stabilizer", "near-clifford", "trajectory"):
            for shots in (20, 4000 if engine == "trajectory" else 1_000_000):
                with self.subTest(engine=engine, shots=shots):
                    self.assert_chances(circuit, chances, "--engine", engine, shots=shots)

    def test_one_that_is_not_certain_stays_even_if_it_is_nearly_so(self):
        circuit = """
            H 0 1
            T 0 0 0 0
            H 0
            R_X(0.999) 2
            R_X(0.001) 3
            X_ERROR(0.25) 0 2 3
            M 0 1 2 3
            DETECTOR rec[-4]
            DETECTOR rec[-3]
            DETECTOR rec[-2]
            OBSERVABLE_INCLUDE(0) rec[-1]
        """
        for engine in NOISY_ENGINES:
            for shots in (100, 1_000_000 if engine in ("auto", "near-clifford") else 2000):
                with self.subTest(engine=engine, shots=shots):
                    self.assert_chances(
                        circuit,
                        [0.25, 0.5, 0.75, 0.25],
                        "--engine",
                        engine,
                        shots=shots,
                        warning="1 of the .* nearly always 1",
                    )

    def test_feedback_counts_as_part_of_the_circuit(self):
        circuit = "H 0\nM 0\nCX rec[-1] 1\nX 1\nX_ERROR(0.125) 1\nM 1\nDETECTOR rec[-1] rec[-2]"
        for engine in ("stabilizer", "near-clifford", "density"):
            self.assert_chances(circuit, [0.125], "--engine", engine)

    def test_the_errors_of_a_noise_file_do_not(self):
        flip = {"on": ["X"], "channel": "bit_flip", "p": 1}
        model = {"gates": [flip], "readout": [{"qubits": [1], "p01": 0.25, "p10": 0.25}]}
        circuit = "X 0\nY 1\nM 0 1\nDETECTOR rec[-2]\nOBSERVABLE_INCLUDE(0) rec[-1]"
        for engine in ("auto", "density"):
            self.assert_chances(
                circuit, [1, 0.25], "--noise", self.write("noise.json", model), "--engine", engine
            )


class Tallies(SamplingCase):
    def test_they_count_the_shots_that_the_seed_writes(self):
        lists = [([], []), (["--postselect=all"], range(10)), (["--postselect=0,4-6"], [0, 4, 5, 6])]
        for circuit, engine in [(CLIFFORD, "auto"), (ROTATED, "auto"), (ROTATED, "trajectory")]:
            command = [
                "detect",
                self.write("a.stim", circuit),
                "--shots=1500",
                "--seed=3",
                "--engine",
                engine,
            ]
            rows = self.lines(*command, "--append_observables")
            for flags, postselected in lists:
                with self.subTest(engine=engine, flags=flags):
                    self.assertEqual(
                        answer(self.json(*command, *flags)),
                        {"format": 1, "seed": 3, **tallies_of(rows, 10, postselected)},
                    )
                    kept = [row for row in rows if all(row[bit] == "0" for bit in postselected)]
                    self.assertEqual(self.lines(*command, *flags, "--append_observables"), kept)

    def test_they_can_go_to_a_file(self):
        command = ["detect", self.write("a.stim", CLIFFORD), "--shots=100", "--seed=1"]
        self.assertEqual(self.output(*command, "--output=tallies.json"), b"")
        stored = json.loads(self.read("tallies.json"))
        self.assertEqual(answer(stored), answer(self.json(*command)))
        self.assertEqual(set(stored["seconds"]), {"parse", "plan", "execute", "total"})
        self.assertEqual(stored["plan"]["regions"][0]["backend"], "cpu")


class Spaces(SamplingCase):
    def test_the_gpu_is_planned_for_where_it_repays_its_start(self):
        node = Path(__file__).resolve().parents[1] / "compatibility/version-1/doctor-gpu.json"
        for circuit in (CLIFFORD, ROTATED):
            for shots, backend in [(1000, "cpu"), (10**12, "cuda")]:
                planned = self.json("detect", "--plan", "--machine", node, "--shots", shots, stdin=circuit)
                self.assertEqual(planned["plan"]["regions"][0]["backend"], backend)

    def test_the_gpu_draws_the_cpu_s_shots_but_for_rounding(self):
        probe = self.psifos("detect", self.write("a.stim", CLIFFORD), "--backend=cuda", statuses=(0, 4))
        if probe.returncode == 4 and os.environ.get("PSIFOS_REQUIRE_GPU") != "1":
            self.skipTest(probe.stderr)
        for circuit, engine in [(CLIFFORD, "stabilizer"), (CLIFFORD, "near-clifford"), (ROTATED, "auto")]:
            command = [
                "detect",
                self.write("a.stim", circuit),
                "--shots=20001",
                "--seed=3",
                "--engine",
                engine,
            ]
            cpu, gpu = (
                self.lines(*command, "--append_observables", "--backend", each) for each in ("cpu", "cuda")
            )
            self.assertLess(sum(first != second for first, second in zip(cpu, gpu, strict=True)), 5)
            tallies = self.json(*command, "--backend=cuda", "--postselect=0-3")
            self.assertEqual(tallies["plan"]["regions"][0]["backend"], "cuda")
            self.assertEqual(answer(tallies), {"format": 1, "seed": 3, **tallies_of(gpu, 10, range(4))})


class OtherEngines(SamplingCase):
    def test_each_samples_a_stim_circuit(self):
        turned = math.sin(0.15 * math.pi) ** 2
        text = "R_X(0.3) 0\nCX 0 1\n{}\nX 1\nM 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1] rec[-2]"
        for engine in [*NOISY_ENGINES, "dense", "sparse", "mps", "cut"]:
            circuit, error = (
                (text.format("X_ERROR(0.1) 1"), 0.1) if engine in NOISY_ENGINES else (text.format(""), 0)
            )
            with self.subTest(engine=engine):
                command = ["--shots=4000", "--seed=1", "--engine", engine]
                result = self.json("detect", *command, stdin=circuit)
                self.assertIn(engine, ("auto", *(region["engine"] for region in result["plan"]["regions"])))
                self.assert_frequency(result["detector_counts"][0], 4000, turned)
                self.assert_frequency(result["detector_counts"][1], 4000, error)
                rows = self.lines("sample", *command, stdin=circuit)
                self.assert_frequency(rows.count("10"), 4000, (1 - error) * turned)

    def test_groups_that_are_too_much_for_one_sampler_are_run_apart(self):
        every = " ".join(map(str, range(60)))
        layer = f"R_X(0.3) {every}\nR_Y(0.2) {every}\nCX {every}\nX_ERROR(0.1) {every}\n"
        circuit = 2 * layer + f"M {every}\nDETECTOR rec[-1]\nDETECTOR rec[-59]"
        result = self.json("detect", "--shots=2000", "--seed=1", stdin=circuit)
        pair = self.write("pair.stim", 2 * layer.replace(every, "0 1") + "M 1")
        chance = self.json("run", pair, "--probabilities", "--engine=density")["probabilities"]["1"]
        for count in result["detector_counts"]:
            self.assert_frequency(count, 2000, chance)
        rows = self.lines("sample", "--shots=2000", "--seed=1", stdin=circuit)
        self.assert_frequency(sum(row[1] == row[59] == "1" for row in rows), 2000, chance**2)

    def test_one_that_cannot_says_why(self):
        self.assert_refused(
            "not Clifford", "sample", "--engine=stabilizer", status=3, stdin="H 0\nT 0\nH 0\nM 0"
        )


class OpenQasm(SamplingCase):
    def assert_as_run(self, body, *flags):
        """`run` writes registers and their bits in the other order."""
        name = self.write("a.qasm", 'include "stdgates.inc";' + body)
        chances = self.json("run", name, "--probabilities", *flags)["probabilities"]
        chances = {outcome.replace(" ", "")[::-1]: chance for outcome, chance in chances.items()}
        counts = Counter(self.lines("sample", name, "--shots=4000", "--seed=1", *flags))
        self.assertLessEqual(counts.keys(), chances.keys())
        for outcome, chance in chances.items():
            self.assert_frequency(counts[outcome], 4000, min(chance, 1))

    def test_registers_stand_side_by_side_and_variables_are_left_out(self):
        body = """qubit[3] q; bit[2] a; bool seen; bit b; bit[2] unused; ry(1) q[0]; x q[1];
                  seen = measure q[0]; if (seen) h q[2]; a = measure q[0:1]; b = measure q[2];"""
        for engine in ("auto", "dense", "mps", "sparse", "near-clifford"):
            with self.subTest(engine=engine):
                self.assert_as_run(body, "--engine", engine)

    def test_a_circuit_without_measurements_is_measured_on_all_qubits(self):
        for engine in ("auto", "dense", "cut"):
            with self.subTest(engine=engine):
                body = "input float a; qubit[4] q; ry(a) q[0]; cx q[0], q[2]; cx q[2], q[1]; x q[2];"
                self.assert_as_run(body, "--param=a=2", "--engine", engine)

    def test_a_loop_of_unknown_length(self):
        self.assert_as_run(
            "qubit q; bit b; output uint[2] n; n = 0; while (!b && n < 3) { h q; b = measure q; n += 1; }"
        )

    def test_noise_files(self):
        body = "qubit[2] q; bit[2] c; x q[0]; cx q[0], q[1]; c = measure q;"
        for channel in ("depolarizing", "amplitude_damping"):
            with self.subTest(channel=channel):
                model = {
                    "gates": [{"on": ["x"], "channel": channel, "p": 0.3}],
                    "readout": [{"p01": 0.05, "p10": 0.2}],
                }
                self.assert_as_run(body, "--noise", self.write("noise.json", model))


if __name__ == "__main__":
    unittest.main()
