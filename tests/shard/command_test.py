"""`psifos run --shard` and `psifos merge`, against the single job. PSIFOS names the command."""

import json
import random
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "support"))
from command_case import PSIFOS, CommandCase

FIXTURES = Path(__file__).resolve().parent / "fixtures"

PAULI = {"gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.08}]}
DAMPING = {"gates": [*PAULI["gates"], {"on": ["h", "ry"], "channel": "amplitude_damping", "p": 0.1}]}
READOUT = {"readout": [{"p01": 0.03, "p10": 0.07}]}
OBSERVABLES = ["--observable", "0.3*Z0 Z1 - 1.7*X2 + 2", "--observable", "Z0 Z3 Z4 + 0.1*X1 Z5 - Z3"]


def gates(seed, qubits, count, clifford=False):
    draw = random.Random(seed)
    text = ""
    for turn in range(count):
        first, second = qubits[turn % len(qubits)], qubits[(turn + 1) % len(qubits)]
        one = draw.choice(["h", "s", "sx"]) if clifford else f"ry({draw.uniform(0.2, 1.4)})"
        text += f"{one} q[{first}]; cx q[{first}], q[{second}]; {draw.choice(['h', 's'])} q[{second}];\n"
    return text


def program(body, head=""):
    return f'include "stdgates.inc"; {head} qubit[6] q; bit[4] m; bit[6] c;\n{body}c = measure q;\n'


def static(clifford=False):
    return program(gates(1, range(6), 12, clifford))


def in_groups(clifford=False):
    return program(gates(2, range(3), 6, clifford) + gates(3, range(3, 6), 6, clifford))


def dynamic(clifford=False):
    body = gates(4, range(6), 6, clifford)
    for bit in range(4):
        body += f"m[{bit}] = measure q[{bit}]; if (m[{bit}]) {{ x q[5]; }}\n"
        body += gates(bit, range(6), 6, clifford)
    return program(body + "reset q[2]; h q[2];\n")


def parametric(body=""):
    layer = "ry(a) q[0]; rx(2 * b) q[1]; crz(a - b) q[1], q[2]; ry(b) q[4];\n"
    return program(layer + body + gates(5, range(6), 6), "input float a; input float b;")


def answer(result):
    return {key: value for key, value in result.items() if key not in ("plan", "seconds")}


def decisions(plan):
    regions = [
        {key: value for key, value in each.items() if key != "actual_seconds"} for each in plan["regions"]
    ]
    return plan["strategy"], plan["estimated_seconds"], regions, plan["candidates"]


class Case(CommandCase):
    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def command(self, circuit, *flags, noise=None):
        words = ["run", self.write("circuit.qasm", circuit), "--seed", "11", "--backend", "cpu", *flags]
        return words + (["--noise", self.write("noise.json", noise)] if noise else [])

    def shard(self, command, index, count, *flags):
        name = f"shard-{index}.json"
        self.psifos(*command, "--shard", f"{index}/{count}", "--output", name, *flags)
        return name

    def merge(self, *names):
        return json.loads(self.psifos("merge", *names, "--json").stdout)

    def check(self, circuit, *flags, noise=None, count=3):
        """Shards, on varying threads and in any order, give every digit of the single job."""
        command = self.command(circuit, *flags, noise=noise)
        whole = json.loads(self.psifos(*command, "--json", "--threads", "1").stdout)
        names = [self.shard(command, index, count, "--threads", "1") for index in range(count - 1)]
        names.append(self.shard(command, count - 1, count, "--threads", "2"))
        merged = self.merge(*reversed(names))
        self.assertEqual(answer(merged), answer(whole))
        self.assertEqual(decisions(merged["plan"]), decisions(whole["plan"]))
        self.assertNotIn("differed", " ".join(merged["plan"]["notes"]))
        return merged

    def refused(self, arguments, *words):
        done = self.psifos(*arguments, statuses=[2])
        self.assertEqual(done.stdout, "")
        for word in words:
            self.assertIn(word, done.stderr)


class Shots(Case):
    def test_every_engine(self):
        for engine in ["auto", "dense", "stabilizer", "mps", "sparse", "cut", "density", "trajectory"]:
            for circuit in [static] if engine == "cut" else [static, dynamic]:
                with self.subTest(engine=engine, circuit=circuit.__name__):
                    self.check(circuit(engine == "stabilizer"), "--engine", engine, "--shots", "1501")

    def test_few_shots_are_drawn_as_many_are(self):
        for engine in ["dense", "stabilizer", "mps", "sparse", "cut"]:
            with self.subTest(engine=engine):
                self.check(static(engine == "stabilizer"), "--engine", engine, "--shots", "70", count=9)

    def test_a_dense_state_that_takes_the_kernels(self):
        circuit = 'include "stdgates.inc"; qubit[14] q;' + gates(6, range(14), 42)
        for shots in ["20", "5000"]:
            self.check(circuit, "--engine", "dense", "--shots", shots)

    def test_independent_groups(self):
        self.assertEqual(self.check(in_groups())["plan"]["strategy"], "factorized")

    def test_noise_and_readout_error(self):
        for engine in ["stabilizer", "trajectory", "density"]:
            for circuit in [static, dynamic]:
                with self.subTest(engine=engine, circuit=circuit.__name__):
                    noise = (PAULI if engine == "stabilizer" else DAMPING) | READOUT
                    shots = "1300" if engine == "stabilizer" else "100"
                    self.check(
                        circuit(engine == "stabilizer"), "--engine", engine, "--shots", shots, noise=noise
                    )

    def test_mitigation(self):
        self.assertIn("probabilities", self.check(static(), "--mitigate", noise=READOUT))

    def test_truncation_is_that_of_the_worst_path(self):
        self.assertEqual(
            self.check(dynamic(), "--engine", "mps", "--tolerance", "0.5")["error_kind"], "bound"
        )

    def test_each_runs_only_its_share(self):
        self.check(static(), "--shots", "11")
        self.assertEqual([self.read(f"shard-{index}.json")["shots"] for index in range(3)], [4, 4, 3])

    def test_more_shards_than_shots(self):
        self.check(static(), "--shots", "2", "--mitigate", noise=READOUT, count=4)
        self.check(dynamic(True), "--shots", "1", noise=PAULI)

    def test_shots_that_no_single_job_has_room_for(self):
        command = self.command(static(), "--shots", "200000", "--memory-limit", "8MiB")
        self.psifos(*command, statuses=[3])
        self.assertEqual(self.read(self.shard(command, 3, 10))["shots"], 20000)

    def test_the_time_limit_is_each_shard_s(self):
        command = self.command(static(), "--shots", "1000000000000", "--time-limit", "60s")
        self.assertEqual(self.read(self.shard(command, 7, 10_000_000))["shots"], 100_000)

    def test_text_and_files(self):
        command = self.command(static())
        names = [self.shard(command, index, 2) for index in range(2)]
        table = self.psifos("merge", *names).stdout.splitlines()
        self.assertEqual(table[:-1], self.psifos(*command).stdout.splitlines()[:-1])
        self.assertIn("1024 shots, seed 11", table[-1])
        self.assertEqual(self.psifos("merge", *names, "--output", "all.json").stdout, "")
        self.assertEqual(self.read("all.json"), self.merge(*names))
        self.assertIn("shard 1/2; 512 shots", self.psifos(*command, "--shard", "1/2").stdout)


class Estimates(Case):
    def sampled(self, *arguments, **keywords):
        merged = self.check(*arguments, **keywords)
        self.assertEqual(merged["error_kind"], "standard_error")
        return merged

    def test_trajectories(self):
        for circuit in [static, dynamic]:
            flags = ["--engine", "trajectory", "--probabilities", *OBSERVABLES]
            self.sampled(circuit(), *flags, "--shots", "200", noise=DAMPING | READOUT)
        self.sampled(static(), "--engine", "trajectory", *OBSERVABLES, noise=PAULI)
        self.sampled(
            static(), "--engine", "trajectory", "--probabilities", "--mitigate", noise=PAULI | READOUT
        )

    def test_products_over_groups(self):
        """A product of means is not the mean of the shards' products."""
        one_group = {"gates": [PAULI["gates"][0] | {"qubits": [0, 1]}]}
        for noise in [PAULI | READOUT, one_group]:
            flags = ["--engine", "stabilizer", "--probabilities", *OBSERVABLES]
            self.sampled(in_groups(True), *flags, noise=noise)

    def test_wide_groups_that_only_sampling_can_run(self):
        chain = "".join(f"cx {{0}}[{qubit}], {{0}}[{qubit + 1}];" for qubit in range(29))
        circuit = (
            'include "stdgates.inc"; qubit[30] a; qubit[30] b; qubit e; bit[5] c; ry(0.3) e; h a[0]; x b[0];'
        )
        # Measurements before the end keep the groups from being contracted exactly.
        circuit += "c[0] = measure a[0]; h a[0]; h b[0]; c[2] = measure b[0]; h b[0];"
        circuit += chain.format("a") + chain.format("b")
        circuit += "c[0:1] = measure a[28:29]; c[2:3] = measure b[28:29]; c[4] = measure e;"
        noise = {"gates": [{"on": ["cx"], "channel": "depolarizing", "p": 0.01}]} | READOUT
        flags = ["--probabilities", "--observable", "Z28 Z29 Z59 Z60 + 0.5*Z58", "--shots", "300"]
        self.assertEqual(self.sampled(circuit, *flags, noise=noise)["plan"]["strategy"], "factorized")
        self.assertEqual(len(self.read("shard-1.json")["shard"]["tally"]["factors"]), 3)

    def test_more_shards_than_trajectories(self):
        flags = ["--engine", "trajectory", "--probabilities", *OBSERVABLES, "--shots", "2"]
        self.sampled(static(), *flags, noise=DAMPING, count=4)

    def test_exact_sums_over_branches_do_not_depend_on_the_shots(self):
        for engine in ["dense", "mps"]:
            merged = self.check(
                dynamic(), "--engine", engine, "--probabilities", *OBSERVABLES, "--shots", "9"
            )
            self.assertTrue(merged["exact"])

    def test_a_job_with_nothing_to_share_says_so(self):
        self.check(static(), "--probabilities", noise=READOUT)
        self.check(static(), *OBSERVABLES, "--engine", "pauli")
        command = self.command(static(), "--probabilities")
        self.assertIn("every shard does all of it", self.psifos(*command, "--shard", "0/2").stderr)

    def test_gradients(self):
        flags = ["--gradient", *OBSERVABLES, "--param", "a=0.3", "--param", "b=-1.1"]
        feedback = parametric("m[0] = measure q[0]; if (m[0]) { ry(a) q[3]; }\n")
        self.assertEqual(
            self.check(parametric(), *flags, "--shots", "50")["plan"]["gradient_method"], "adjoint"
        )
        self.assertEqual(self.check(feedback, *flags)["plan"]["gradient_method"], "parameter_shift")
        self.assertEqual([len(self.read(f"shard-{i}.json")["shard"]["shifted_runs"]) for i in (0, 2)], [4, 4])
        for shots, count in [("40", 3), ("2", 12)]:
            merged = self.sampled(
                parametric(), *flags, "--engine", "trajectory", "--shots", shots, noise=DAMPING, count=count
            )
            self.assertIn("gradient_error", merged["expectations"][0])


class Sweeps(Case):
    def table(self, rows):
        lines = [f"{0.37 * row},{-0.21 * row}" for row in range(rows)]
        return ["--sweep", self.write("table.csv", "\n".join(["b,a", *lines]))]

    def test_rows_with_every_output(self):
        self.check(parametric(), *self.table(7))
        self.assertEqual([len(self.read(f"shard-{index}.json")["points"]) for index in range(3)], [3, 2, 2])
        self.check(
            parametric(), *self.table(7), "--probabilities", *OBSERVABLES, "--shots", "20", noise=READOUT
        )
        self.check(parametric(), *self.table(4), "--engine", "trajectory", *OBSERVABLES, noise=PAULI)

    def test_rows_that_are_planned_one_by_one(self):
        merged = self.check(parametric("if (a < -0.5) { t q[0]; }\n"), *self.table(5))
        self.assertIn("each is planned", " ".join(merged["plan"]["notes"]))
        self.check(parametric(), *self.table(5), "--engine", "mps", "--tolerance", "0.3")

    def test_gradients(self):
        self.check(parametric(), *self.table(5), "--gradient", *OBSERVABLES)
        flags = ["--gradient", *OBSERVABLES, "--engine", "trajectory", "--shots", "10"]
        self.check(parametric(), *self.table(3), *flags, noise=DAMPING, count=2)

    def test_more_shards_than_rows(self):
        self.check(parametric(), *self.table(2), count=4)
        self.assertEqual(self.read("shard-3.json")["points"], [])
        self.check(parametric("if (a < -0.5) { t q[0]; }\n"), *self.table(1), "--gradient", *OBSERVABLES)

    def test_a_bad_row_is_named_by_its_line_in_the_whole_table(self):
        table = self.write("table.csv", "a,b\n1,1\n1,2\n1,0\n")
        command = self.command(parametric("rx(1 / b) q[0];"), "--sweep", table)
        self.shard(command, 0, 2)
        self.refused([*command, "--shard", "1/2"], "line 4 of table.csv")


class UnlikeNodes(Case):
    def on_engines(self, command, *engines):
        names = [self.shard(command, i, len(engines), "--engine", engine) for i, engine in enumerate(engines)]
        done = self.psifos("merge", *names, "--json")
        merged = json.loads(done.stdout)
        for text in [done.stderr, merged["plan"]["notes"][-1]]:
            self.assertIn("the shards differed", text)
            self.assertIn(f"but {engines[-1]} on cpu", text)
        return merged

    def exact(self, command):
        return json.loads(self.psifos(*command, "--engine", "density", "--json").stdout)

    def test_shots_of_other_engines(self):
        command = self.command(static(), "--shots", "30000", "--probabilities")
        merged = self.on_engines(command, "dense", "dense", "mps")
        self.assertEqual(sum(merged["counts"].values()), 30000)
        for key, chance in merged["probabilities"].items():
            self.assertLess(
                abs(merged["counts"].get(key, 0) - 30000 * chance), 5 * (30000 * chance) ** 0.5 + 3
            )

    def test_estimates_are_averaged(self):
        flags = ["--probabilities", "--observable", "Z0 Z1 + Z2 + X3 + Y4 + Z3 Z5", "--shots", "2001"]
        command = self.command(in_groups(True), *flags, noise=PAULI | READOUT)
        merged, exact = self.on_engines(command, "stabilizer", "trajectory"), self.exact(command)
        found, own = (
            merged["expectations"][0],
            [self.read(f"shard-{i}.json")["expectations"][0] for i in (0, 1)],
        )
        self.assertAlmostEqual(found["value"], (1001 * own[0]["value"] + 1000 * own[1]["value"]) / 2001)
        self.assertLess(found["error"], 0.8 * max(each["error"] for each in own))
        self.assertLess(abs(found["value"] - exact["expectations"][0]["value"]), 5 * found["error"])
        self.assertAlmostEqual(sum(merged["probabilities"].values()), 1)
        for key, chance in exact["probabilities"].items():
            self.assertLess(abs(merged["probabilities"].get(key, 0) - chance), 5 * merged["error"])

    def test_an_exact_answer_beats_estimates(self):
        command = self.command(static(), "--probabilities", *OBSERVABLES, noise=DAMPING)
        self.assertEqual(
            answer(self.on_engines(command, "trajectory", "density")), answer(self.exact(command))
        )

    def test_a_whole_gradient_beats_shifted_runs(self):
        command = self.command(parametric(), "--gradient", *OBSERVABLES, "--param", "a=1", "--param", "b=2")
        merged = self.on_engines(command, "sparse", "dense")
        self.assertEqual(merged["expectations"], self.read("shard-1.json")["expectations"])
        self.assertEqual(set(merged["expectations"][0]["gradient"]), {"a", "b"})

    def test_another_build(self):
        names = [self.shard(self.command(static()), index, 3) for index in range(3)]
        other = self.read(names[2])
        other["shard"]["build"]["compiler"] = "Clang 19"
        self.write(names[2], other)
        self.assertRegex(self.psifos("merge", *names).stderr, "in shards 0-1, but Clang 19 in shard 2")


class Refusals(Case):
    def test_missing_and_repeated(self):
        names = [self.shard(self.command(static()), index, 5) for index in range(5)]
        self.refused(["merge", *names[:2], *names[3:]], "shard 2/5 is missing")
        self.refused(["merge", names[1]], "shards 0,2-4 of 5 are missing")
        copy = self.write("copy.json", self.read(names[3]))
        self.refused(["merge", *names, copy], "shard 3/5 is repeated", "shard-3.json and copy.json")

    def test_foreign(self):
        files = {
            "circuit.qasm": parametric("own q[3];").replace("input", 'include "own.inc"; input', 1),
            "own.inc": "gate own x { rx(0.5) x; }",
            "noise.json": json.dumps(READOUT),
            "table.csv": "a\n0.5\n2\n3\n",
            "terms.txt": "0.5*Z0",
        }
        for name, text in files.items():
            self.write(name, text)
        command = ["run", "circuit.qasm", "--seed", "1", "--noise", "noise.json", "--sweep", "table.csv"]
        command += ["--observable", "@terms.txt", "--shots", "6"]
        usual = [*command, "--param", "b=1"]
        others = [self.shard(usual, index, 3) for index in (1, 2)]

        def blamed(words, *reasons):
            self.psifos(*words, "--output", "odd.json")
            self.refused(["merge", "odd.json", *others], "error: odd.json is shard 0/", *reasons)

        first = [*usual, "--shard", "0/3"]
        for name, old, new, reason in [
            ("circuit.qasm", "ry(b)", "ry(-b)", "its circuit"),
            ("own.inc", "0.5", "0.5000001", "a file that it includes"),
            ("noise.json", "0.03", "0.031", "its --noise"),
            ("table.csv", "3", "4", "its --sweep"),
            ("terms.txt", "Z0", "Z1", "its --observable"),
        ]:
            self.write(name, files[name].replace(old, new))
            blamed(first, reason)
            self.write(name, files[name])
        blamed([*first, "--seed", "2"], "its --seed is 2, not 1")
        blamed([*first, "--shots", "7"], "its --shots is 7, not 6")
        blamed([*command, "--param", "b=2", "--shard", "0/3"], "its --param is b=2, not b=1")
        blamed([*usual, "--shard", "0/4"], "its number of shards is 4, not 3")
        for flags in ["--probabilities", "--gradient", "--mitigate", "--precision single", "--tolerance 0.1"]:
            blamed([*first, *flags.split()], f"its {flags.split()[0]} is")

        first[1] = self.write(
            "moved.qasm", "// The same circuit.\n" + files["circuit.qasm"].replace(";", " ;\n")
        )
        self.psifos(*first, "--output", "odd.json", "--memory-limit", "1GiB")
        self.assertEqual(len(self.merge("odd.json", *others)["points"]), 3)

    def test_usage(self):
        circuit = self.write("circuit.qasm", static())
        self.refused(["run", circuit, "--shard", "0/2"], "--seed")
        self.refused(
            ["run", circuit, "--shard", "0/2", "--seed", "1", "--state", "a.npy"], "--state", "--shard"
        )
        for text in ["2/2", "0/0", "-1/2", "1", "1/2/3", "a/b", "/", "0/99999999999"]:
            self.refused(["run", circuit, "--seed", "1", f"--shard={text}"], f"'{text}'", "I/N")
        self.refused(["merge"], "RESULT.json")

    def test_files_that_are_no_shards(self):
        command = self.command(static())
        self.psifos(*command, "--output", "whole.json")
        name = self.shard(command, 0, 1)
        text = (self.folder / name).read_text()
        self.refused(["merge", "whole.json"], "whole.json is not a shard")
        self.refused(["merge", "absent.json"], "absent.json")
        self.refused(["merge", self.write("cut.json", text[: len(text) // 2])], "cut.json")
        self.refused(["merge", name, "--output", name], "one of the files to merge")
        self.assertEqual((self.folder / name).read_text(), text)
        edited = self.read(name)
        edited["counts"].popitem()
        self.refused(["merge", self.write("edited.json", edited)], "edited.json: counts", "1024 shots in all")


class StoredFormat(Case):
    """The fixtures were written in format 1, and must merge for ever."""

    def fixtures(self, job):
        return [str(FIXTURES / f"{job}-{index}.json") for index in range(2)]

    def test_fixtures_merge_to_the_single_job(self):
        def rounded(text):
            return answer(json.loads(text, parse_float=lambda digits: round(float(digits), 11)))

        for job in ["estimates", "gradient", "sweep"]:
            merged = self.psifos("merge", *self.fixtures(job), "--json").stdout
            self.assertEqual(rounded(merged), rounded((FIXTURES / f"{job}-whole.json").read_text()))

    def test_a_new_shard_belongs_with_an_old_one(self):
        command = [
            "run",
            str(FIXTURES / "circuit.qasm"),
            "--noise",
            str(FIXTURES / "noise.json"),
            "--seed",
            "3",
        ]
        command += ["--shots", "9", "--observable", "Z0 Z2 - 0.5*Z1", "--sweep", str(FIXTURES / "table.csv")]
        self.assertEqual(len(self.merge(self.fixtures("sweep")[0], self.shard(command, 1, 2))["points"]), 3)

    def test_a_later_format_is_refused(self):
        later = json.loads(Path(self.fixtures("sweep")[0]).read_text())
        later["shard"]["format"] = 2
        self.refused(["merge", self.write("later.json", later)], "later.json: shard.format must be 1")

    def test_no_damage_to_the_record_is_a_crash(self):
        def places(value):
            keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
            for key in keys:
                yield value, key
                yield from places(value[key])

        draw = random.Random(1)
        for _ in range(200):
            names = self.fixtures(draw.choice(["estimates", "gradient", "sweep"]))
            draw.shuffle(names)
            damaged = json.loads(Path(names[0]).read_text())
            holder, key = draw.choice(list(places(damaged["shard"])))
            holder[key] = draw.choice(
                [None, 0, 1, 7, 2**32 - 1, 2**63, -1, 0.5, True, False, "", "9" * 50, [], {}]
            )
            arguments = [PSIFOS, "merge", self.write("damaged.json", damaged), names[1], "--json"]
            done = subprocess.run(arguments, cwd=self.folder, capture_output=True, text=True, check=False)
            self.assertIn(done.returncode, (0, 2), f"{key} = {holder[key]}: {done.stderr}")
            if done.returncode == 0:
                self.assertEqual(json.loads(done.stdout)["seed"], 3)


if __name__ == "__main__":
    unittest.main()
