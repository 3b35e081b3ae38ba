"""Caps, convergence and small outputs through the command, which PSIFOS names."""

import json
import math
import re
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import CommandCase

HEADER = 'OPENQASM 3.0; include "stdgates.inc";'
STOPPED = 75


def layers(width, depth):
    return (
        f"for int l in [1:{depth}] {{ for int i in [0:{width - 1}] {{ rx(a + 0.3 * l + 0.1 * i) q[i]; }}"
        f"for int i in [0:{width - 2}] {{ cp(1.3) q[i], q[i + 1]; }} }}"
    )


def answer(result):
    """Without the plan and the times, of each run too."""
    kept = {key: value for key, value in result.items() if key not in ("plan", "seconds")}
    return kept | {"convergence": [answer(run) for run in result.get("convergence", [])]}


class Case(CommandCase):
    def setUp(self):
        super().setUp()
        self.write("chain.qasm", f"{HEADER} input float a; qubit[8] q; {layers(8, 6)}")
        middle = "m = measure q[3]; if (m) { h q[4]; }"
        self.write(
            "dynamic.qasm",
            f"{HEADER} input float a; qubit[8] q; bit m; bit[2] c; {layers(8, 4)} {middle} {layers(8, 3)}"
            "c = measure q[4:5];",
        )
        self.write("pair.qasm", f"{HEADER} qubit[3] q; ry(1) q[0]; cx q[0], q[2]; s q[2];")
        self.write("noise.json", {"gates": [{"on": ["rx"], "channel": "bit_flip", "p": 0.02}]})
        self.write("angles.csv", "a\n0.1\n0.5\n0.9\n")

    def result(self, line):
        return json.loads(self.psifos("run", *line.split(), "--json").stdout)

    def refusal(self, line):
        return self.psifos(*line.split(), statuses=(2,)).stderr


class Caps(Case):
    CHAIN = "chain.qasm --param a=0.4 --observable Z4"

    def test_a_cap_that_drops_nothing_leaves_the_result_exact(self):
        for flags in (
            "--engine mps",
            "--engine mps --max-bond 16",
            "--engine pauli --max-terms 1e6 --cutoff 0",
        ):
            result = self.result(f"{self.CHAIN} {flags}")
            self.assertTrue(result["exact"])
            self.assertNotIn("truncation", result)

    def test_each_engine_reports_what_applies_to_it(self):
        for flags, keys, words in (
            ("--engine mps --max-bond 2", {"max_bond", "fidelity"}, "largest bond 2, estimated fidelity 0."),
            ("--engine pauli --cutoff 0.01", {"terms", "dropped_norm"}, "norm dropped 0."),
        ):
            result = self.result(f"{self.CHAIN} {flags}")
            self.assertEqual((result["exact"], result["truncation"].keys()), (False, keys))
            self.assertIn(words, self.psifos("run", *f"{self.CHAIN} {flags}".split()).stdout)

    def test_no_error_is_wider_than_its_range(self):
        for flags in (
            "--engine mps --tolerance 0.9",
            "--engine mps --max-bond 1",
            "--engine pauli --max-terms 2",
        ):
            (found,) = self.result(f"chain.qasm --param a=0.4 --observable 3*Z4-5 {flags}")["expectations"]
            self.assertLessEqual(abs(found["value"] + 5), 3)
            self.assertLessEqual(found["error"], 3 + abs(found["value"] + 5) + 1e-12)
        self.assertEqual(self.result("chain.qasm --param a=0.4 --engine mps --max-bond 1")["error"], 2)

    def test_a_run_that_outgrows_a_limit_offers_a_bond_that_fits(self):
        # The measurement hides the later growth from the planner's trial.
        self.write(
            "late.qasm",
            f"{HEADER} input float a; qubit[40] q; bit m; h q[0]; m = measure q[0];"
            f"if (m) {{ h q[1]; }} {layers(40, 9)}",
        )
        job = "run late.qasm --param a=0.4 --observable Z20 --engine mps --memory-limit 4MiB"
        message = self.psifos(*job.split(), statuses=(3,)).stderr
        offer = re.search(r"the matrix product state needs .*(--max-bond \d+), for an approximate", message)
        self.assertTrue(offer, message)
        self.psifos(*job.split(), *offer[1].split())

    def test_a_sum_that_outgrows_the_memory_offers_terms_that_fit(self):
        self.write("deep.qasm", f"{HEADER} input float a; qubit[14] q; {layers(14, 9)}")
        job = "run deep.qasm --param a=0.4 --observable Z7 --engine pauli --memory-limit 8MiB"
        message = self.psifos(*job.split(), statuses=(3,)).stderr
        offer = re.search(r"error: the sum of Pauli strings needs .*(--max-terms \d+), for an", message)
        self.assertTrue(offer, message)
        self.psifos(*job.split(), *offer[1].split())

    def test_the_bounds_of_noisy_groups_add_up_and_their_fidelities_multiply(self):
        self.write("weak.json", {"gates": [{"on": ["cp"], "channel": "amplitude_damping", "p": 1e-3}]})

        def chains(count):
            starts = range(0, 50 * count, 50)
            links = "".join(f"for int i in [{s}:{s + 48}] {{ cp(0.004) q[i], q[i + 1]; }}" for s in starts)
            # A measurement in each chain keeps it from being contracted exactly.
            links += "".join(f"bit m{s} = measure q[{s}];" for s in starts)
            self.write("chains.qasm", f"{HEADER} qubit[{50 * count}] q; ry(1) q; {links} rx(0.3) q;")
            terms = "+".join("*".join(f"Z{s + i}" for i in range(50)) for s in starts)
            job = "chains.qasm --noise weak.json --max-bond 1 --shots 100 --seed 1"
            return self.result(f"{job} --observable {terms}")

        one, four = chains(1), chains(4)
        self.assertGreater(four["expectations"][0]["error"], 3.5 * one["expectations"][0]["error"])
        self.assertGreater(1 - four["truncation"]["fidelity"], 3.5 * (1 - one["truncation"]["fidelity"]))

    def test_bad_values_are_refused_with_the_rule(self):
        for flags, words in (
            ("--max-bond 0", "--max-bond is '0', but must be a whole number from 1"),
            ("--max-bond 2.5", "whole number"),
            ("--max-terms 4,", "--max-terms is '4,'"),
            ("--cutoff=-1e-3", "at least 0"),
            ("--cutoff nan", "at least 0"),
            ("--cutoff 0,001", "below 1"),
            ("--max-bond 2,4,8 --cutoff 1e-3,1e-4", "--cutoff has 2 values and another cap has 3"),
            ("--max-bond 2,4 --state out.npy", "--state writes one state"),
        ):
            self.assertIn(words, self.refusal(f"run pair.qasm {flags}"))


class Convergence(Case):
    def test_lists_go_together_by_position_and_the_finest_run_is_the_result(self):
        job = "chain.qasm --param a=0.4 --observable Z4 --shots 20 --seed 1 --engine mps"
        study = answer(
            self.result(f"{job} --max-bond 6,2 --max-bond 4 --cutoff 1e-9,1e-3,1e-6 --max-terms 7")
        )
        runs = study.pop("convergence")
        for run, bond, cutoff in zip(runs, (6, 2, 4), (1e-9, 1e-3, 1e-6), strict=True):
            caps = {"max_bond": bond, "cutoff": cutoff, "max_terms": 7}
            self.assertEqual(
                run, answer(self.result(f"{job} --max-bond {bond} --cutoff {cutoff}")) | {"caps": caps}
            )
        self.assertEqual(study | {"convergence": []}, runs[0])

    def test_the_text_has_a_column_for_each_run(self):
        line = "chain.qasm --sweep angles.csv --observable Z4 --entropy 0-3 --engine mps --max-bond 2,16"
        runs = self.result(line)["convergence"]
        rows = [
            row.rsplit(None, 2)
            for row in self.psifos("run", *line.split()).stdout.split("\n\n")[-1].splitlines()
        ]
        table = {label: cells for label, *cells in rows}
        self.assertEqual((table["--max-bond"], table["error"][1]), (["2", "16"], "exact"))
        self.assertEqual(table["largest bond"], [str(run["truncation"]["max_bond"]) for run in runs])
        for column, run in enumerate(runs):
            point = run["points"][1]
            self.assertAlmostEqual(
                float(table["a=0.5: observable 1"][column]), point["expectations"][0]["value"], 10
            )
            self.assertAlmostEqual(
                float(table["a=0.5: entropy of 0-3"][column]), point["entropies"][0]["value"], 10
            )

    def test_runs_that_fit_are_kept_when_a_finer_one_does_not(self):
        self.write("deep.qasm", f"{HEADER} input float a; qubit[40] q; {layers(40, 40)}")
        job = "run deep.qasm --param a=0.4 --engine mps --seed 1 --shots 10 --json"
        limit = "--memory-limit 1MiB"
        done = self.psifos(*f"{job} {limit} --max-bond 100000,2".split())
        result = json.loads(done.stdout)
        self.assertIn("the run with --max-bond 100000 is left out", done.stderr)
        self.assertEqual([caps["max_bond"] for caps in (result["caps"], *result["unfinished"])], [2, 100000])
        self.assertEqual(len(result["convergence"]), 1)
        self.psifos(*f"{job} {limit} --max-bond 100000,200000".split(), statuses=(3,))

    def test_a_plan_has_the_time_of_all_runs(self):
        def seconds(bonds):
            line = f"explain pair.qasm --engine dense --json --max-bond {bonds}"
            return json.loads(self.psifos(*line.split()).stdout)["plan"]["estimated_seconds"]

        self.assertAlmostEqual(seconds("2,4,8") / seconds("2"), 3, 1)


class SmallOutputs(Case):
    def test_the_json(self):
        result = self.result("pair.qasm --amplitude 101 --amplitude 010 --density-matrix 2,1 --entropy 0")
        self.assertEqual((list(result["amplitudes"]), result["exact"]), (["101", "010"], True))
        self.assertNotIn("counts", result)
        zero, one = math.cos(0.5) ** 2, math.sin(0.5) ** 2
        for found, expected in zip(result["amplitudes"]["101"], (0, math.sin(0.5)), strict=True):
            self.assertAlmostEqual(found, expected, 12)
        (matrix,), (entropy,) = result["density_matrices"], result["entropies"]
        self.assertEqual((matrix["qubits"], entropy["qubits"], entropy["error"]), ([2, 1], [0], 0))
        self.assertEqual(
            [round(matrix["matrix"][row][row][0], 9) for row in range(4)],
            [round(zero, 9), round(one, 9), 0, 0],
        )
        self.assertAlmostEqual(entropy["value"], -zero * math.log2(zero) - one * math.log2(one), 12)

    def test_a_file_of_bits_may_be_saved_in_any_usual_way(self):
        plain = self.result("pair.qasm --amplitude 101 --amplitude 000")["amplitudes"]
        text = "101\r\n\r\n 000\u00a0 # the ground state\r\n101"
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            (self.folder / "bits.txt").write_bytes(text.encode(encoding))
            self.assertEqual(self.result("pair.qasm --amplitude @bits.txt")["amplitudes"], plain)

    def test_mistakes_are_named(self):
        self.write("short.txt", "101\n1\n")
        self.write("empty.txt", "\n")
        self.write("wide.qasm", f"{HEADER} qubit[13] q;")
        for flags, words in (
            (
                "pair.qasm --amplitude 10",
                "'10', of 2 bits, but must have one for each of the circuit's 3 qubits",
            ),
            ("pair.qasm --amplitude 1x1", "which has 'x'"),
            ("pair.qasm --amplitude @short.txt", "short.txt:2: the line is '1'"),
            ("pair.qasm --amplitude @empty.txt", "empty.txt has no string of bits"),
            (
                "pair.qasm --amplitude @short.txt --output short.txt",
                "would overwrite the file of --amplitude",
            ),
            ("pair.qasm --entropy 0-3", "names qubit 3, but the circuit has 3"),
            ("pair.qasm --entropy 0,1,0", "names qubit 0 twice"),
            ("pair.qasm --density-matrix 2-1", "such as 0,4-7"),
            ("wide.qasm --density-matrix 0-12", "at most 12"),
            ("dynamic.qasm --param a=1 --amplitude 00000000", "this circuit has none"),
        ):
            self.assertIn(words, self.refusal(f"run {flags}"))


class Stored(Case):
    SMALL = "--amplitude 11110000 --amplitude 00000001 --density-matrix 4,2 --entropy 0-3"
    JOBS = (
        f"chain.qasm --param a=0.4 --shots 30 --engine mps --max-bond 2,4 {SMALL}",
        f"chain.qasm --sweep angles.csv --observable Z4 --engine mps --max-bond 4,2 {SMALL}",
        "chain.qasm --sweep angles.csv --observable Z4 --engine pauli --cutoff 0.1,0.01",
        "dynamic.qasm --param a=0.4 --shots 30 --engine mps --max-bond 3",
        "dynamic.qasm --param a=0.4 --shots 30 --observable Z4 --entropy 4,5 --engine mps --max-bond 2,3",
        "chain.qasm --param a=0.4 --noise noise.json --shots 12 --observable Z4 --engine mps --max-bond 2,3",
    )

    def test_shards_merge_to_the_whole_job(self):
        for job in self.JOBS:
            with self.subTest(job):
                for index in range(4):
                    self.psifos("run", *f"{job} --seed 5 --shard {index}/4 --output {index}.json".split())
                merged = json.loads(
                    self.psifos("merge", *(f"{index}.json" for index in range(4)), "--json").stdout
                )
                self.assertEqual(answer(merged), answer(self.result(f"{job} --seed 5")))

    def test_a_merge_has_the_runs_that_every_shard_finished(self):
        job = "chain.qasm --param a=0.4 --shots 30 --seed 5 --engine mps"
        first, second = (self.result(f"{job} --max-bond 2,4 --shard {index}/2") for index in range(2))
        coarse, fine = second["convergence"]
        self.write("0.json", first)
        self.write("1.json", coarse | {"convergence": [coarse], "unfinished": [fine["caps"]]})
        done = self.psifos("merge", "0.json", "1.json", "--json")
        merged = json.loads(done.stdout)
        self.assertIn("--max-bond 4 is left out", done.stderr)
        self.assertEqual(merged["unfinished"], [fine["caps"]])
        self.assertEqual(merged["counts"], self.result(f"{job} --max-bond 2")["counts"])

    def test_a_job_that_is_stopped_again_and_again_gives_the_same(self):
        for job in self.JOBS:
            with self.subTest(job):
                line = f"run {job} --seed 5 --json --checkpoint saved --time-limit 1e-9".split()
                stops = 0
                while (done := self.psifos(*line, statuses=(0, STOPPED))).returncode == STOPPED:
                    self.assertNotIn("begins again", done.stderr)
                    stops += 1
                self.assertGreater(stops, 0)
                self.assertEqual(answer(json.loads(done.stdout)), answer(self.result(f"{job} --seed 5")))

    def test_other_caps_and_outputs_are_another_job(self):
        job = "run dynamic.qasm --param a=0.4 --shots 30 --seed 5 --engine mps"
        self.psifos(*f"{job} --max-bond 2 --shard 0/2 --output 0.json".split())
        self.psifos(*f"{job} --max-bond 2 --checkpoint saved --time-limit 1e-9".split(), statuses=(STOPPED,))
        for other, name in (("--max-bond 2,3", "--max-bond"), ("--max-bond 2 --cutoff 1e-3", "--cutoff")):
            self.psifos(*f"{job} {other} --shard 1/2 --output 1.json".split())
            self.assertIn(name, self.refusal("merge 0.json 1.json"))
            self.assertIn(name, self.refusal(f"{job} {other} --checkpoint saved"))
        self.assertIn("small outputs", self.refusal(f"{job} --max-bond 2 --entropy 0 --checkpoint saved"))


class Sampling(Case):
    def test_truncated_shots_come_with_a_warning(self):
        done = self.psifos("sample", "pair.qasm", "--shots", "50", "--engine", "mps", "--max-bond", "1")
        self.assertEqual(set(done.stdout.split()), {"000"})
        self.assertRegex(
            done.stderr, r"the shots are approximate: .* largest bond 1, estimated fidelity 0\.77"
        )
        self.assertEqual(self.psifos("sample", "pair.qasm", "--engine", "mps", "--max-bond", "2").stderr, "")
        self.assertIn("several only for `run`", self.refusal("sample pair.qasm --max-bond 1,2"))

    def test_tallies_say_so_after_a_merge_or_a_resumption(self):
        self.write("pair.stim", "R_Y(0.25) 0\nCX 0 1\nM 0 1\nDETECTOR rec[-1]\n")
        job = "detect pair.stim --shots 4000 --seed 1 --engine mps --max-bond 1"
        whole = json.loads(self.psifos(*f"{job} --json".split()).stdout)
        self.assertEqual((whole["exact"], whole["detector_counts"]), (False, [0]))
        self.assertAlmostEqual(whole["truncation"]["fidelity"], math.cos(math.pi / 8) ** 2)
        self.psifos(*f"{job} --shard 0/2 --output 0.json".split())
        # It begins within a block of shots, and so takes two steps.
        second = f"{job} --shard 1/2 --output 1.json --checkpoint saved".split()
        self.psifos(*second, "--time-limit", "1e-9", statuses=(STOPPED,))
        self.psifos(*second)
        merged = json.loads(self.psifos("merge", "0.json", "1.json", "--json").stdout)
        self.assertEqual(answer(merged), answer(whole))


if __name__ == "__main__":
    unittest.main()
