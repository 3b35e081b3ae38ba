"""Jobs of `sample` and `detect` that are cut up, stopped or let down. PSIFOS names the command."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from sampling_case import CLIFFORD, ROTATED, SamplingCase, answer, repetition_code

STORED = Path(__file__).resolve().parent / "version-1"
STOPPED = 75
SAVED = ["--checkpoint", "saved"]
ONE_STEP = [*SAVED, "--time-limit", "1e-9"]
COIN = "H 0\nM 0\nDETECTOR rec[-1]"
TRILLION = 10**12
# A circuit, an engine and a number of shots for each way of drawing.
WAYS = [
    (CLIFFORD, "stabilizer", 100_001),
    (ROTATED, "near-clifford", 100),
    (ROTATED, "near-clifford", 100_001),
    (ROTATED, "trajectory", 700),
    (ROTATED, "density", 700),
    (re.sub(r"\(0.0\d\)", "(0)", ROTATED), "mps", 100),
]


class JobCase(SamplingCase):
    def detect(self, circuit, shots, *flags):
        return [
            "detect",
            self.write("a.stim", circuit),
            "--shots",
            shots,
            "--seed=5",
            "--backend=cpu",
            *flags,
        ]

    def shards(self, command, count):
        names = [f"shard-{index}.json" for index in range(count)]
        for index, name in enumerate(names):
            self.output(*command, f"--shard={index}/{count}", "--output", name)
        return names


class Repeats(JobCase):
    def test_a_seed_gives_the_same_shots_on_any_threads_and_shards(self):
        for circuit, engine, shots in WAYS:
            with self.subTest(engine=engine, shots=shots):
                command = self.detect(circuit, shots, "--engine", engine, "--out_format=r8")
                whole = self.output(*command, "--threads=1")
                self.assertEqual(self.output(*command, "--threads=3"), whole)
                parts = [self.output(*command, f"--shard={index}/3") for index in range(3)]
                self.assertEqual(b"".join(parts), whole)
                self.assertNotEqual(self.output(*command, "--seed=6"), whole)

    def test_so_it_does_over_many_chunks_of_which_some_shots_are_discarded(self):
        command = self.detect(repetition_code(200), 70_000, "--postselect=0-9", "--out_format=hits")
        whole = self.output(*command, "--threads=1", "--obs_out=one")
        self.assertEqual(self.output(*command, "--threads=3", "--obs_out=three"), whole)
        self.assertEqual(self.read("one"), self.read("three"))
        tallies = self.json(*command[:-1])
        self.assertEqual(whole.count(b"\n"), 70_000 - tallies["discards"])
        self.assertEqual(self.read("one").count(b"1"), sum(tallies["observable_counts"]))

    def test_the_shards_of_ptb64_hold_whole_groups(self):
        command = self.detect(CLIFFORD, 5 * 64, "--out_format=ptb64")
        parts = [self.output(*command, f"--shard={index}/7") for index in range(7)]
        self.assertEqual(b"".join(parts), self.output(*command))


class Shards(JobCase):
    def test_they_merge_to_the_whole_job(self):
        for circuit, engine, shots in [*WAYS, (CLIFFORD, "auto", 2)]:
            with self.subTest(engine=engine, shots=shots):
                command = self.detect(circuit, shots, "--engine", engine, "--postselect=0-3")
                merged = self.json("merge", *reversed(self.shards(command, 3)))
                self.assertEqual(answer(merged), answer(self.json(*command)))

    def test_the_last_of_a_trillion_shots_are_drawn_at_once(self):
        count = 10**6
        # On few cores, each warns of the whole job's estimate.
        last, before = (
            json.loads(
                self.call(*self.detect(COIN, TRILLION, f"--shard={count - back}/{count}", "--json"))[0]
            )
            for back in (1, 2)
        )
        self.assertEqual((last["shots"], last["shard"]["shots"]), (count, TRILLION))
        self.assert_frequency(last["detector_counts"][0], count, 0.5)
        self.assertNotEqual(last["detector_counts"], before["detector_counts"])

    def test_comments_and_spaces_do_not_make_another_job(self):
        first, second = self.shards(self.detect(CLIFFORD, 100), 2)
        self.output(
            *self.detect("# A note\n\n" + CLIFFORD.replace("  ", " "), 100), "--shard=1/2", "--output", second
        )
        self.assertEqual(self.json("merge", first, second)["shots"], 100)

    def test_a_merge_refuses_what_does_not_belong(self):
        first, second, third = self.shards(self.detect(ROTATED, 100), 3)
        self.assert_refused("shard 2/3 is missing", "merge", first, second)
        self.assert_refused("is repeated", "merge", first, second, third, first)
        for words, circuit, flags in [
            ("its --seed is 6, not 5", ROTATED, ["--seed=6"]),
            ("its --shots is 101, not 100", ROTATED, ["--shots=101"]),
            ("other detectors", ROTATED, ["--postselect=1"]),
            *(
                ("its circuit", ROTATED.replace(*change), [])
                for change in [
                    ("0.02", "0.03"),
                    ("R_X", "R_Y"),
                    ("rec[-3]", "rec[-4]"),
                    ("REPEAT 5", "REPEAT 6"),
                ]
            ),
        ]:
            self.output(*self.detect(circuit, 100, *flags), "--shard=2/3", "--output=odd.json")
            self.assert_refused(words, "merge", first, second, "odd.json")
        self.output("run", "a.stim", "--seed=5", "--shots=100", "--shard=2/3", "--output=odd.json")
        self.assert_refused("odd.json is one of `run`", "merge", first, second, "odd.json")
        for words, change in [
            ("tallies that its shots can give", {"discards": 34}),
            ("shots must be 33", {"shots": 32}),
            ("detectors do not match", {"detector_counts": []}),
            ("format", {"format": 2}),
        ]:
            self.write("odd.json", {**json.loads(self.read(third)), **change})
            self.assert_refused(words, "merge", first, second, "odd.json")


class Checkpoints(JobCase):
    def in_steps(self, command):
        """Stops it whenever it has gained something, and returns how often."""
        stops = 0
        while self.psifos(*map(str, command), *ONE_STEP, statuses=(0, STOPPED)).returncode == STOPPED:
            stops += 1
        self.assertEqual(list((self.folder / "saved").glob("*.checkpoint")), [])
        return stops

    def stopped_stream(self):
        """Rows of a KiB, so that a chunk has few."""
        command = self.detect(repetition_code(4096), 3000, "--threads=1", "--out_format=b8", "--out=events")
        self.call(*command, *ONE_STEP, status=STOPPED)
        return command

    def test_a_signal_stops_a_tally_which_resumes_to_the_same_counts(self):
        file = self.folder / "saved/shard-1-of-3.checkpoint"
        # The shard begins one shot before a power of two, so its first step is that shot. The job grows until
        # the signal comes during a later one.
        power = 1 << 14
        for stop in (signal.SIGTERM, signal.SIGUSR1, signal.SIGKILL):
            while True:
                command = self.detect(ROTATED, 3 * (power - 1), "--postselect=0-3", "--shard=1/3")
                process = self.start(*command, "--json", "--threads=1", *SAVED, "--checkpoint-interval=1e-9")
                while process.poll() is None and not file.exists():
                    time.sleep(0.001)
                process.send_signal(stop)
                process.wait()
                if file.exists():
                    break
                power *= 4
            self.assertEqual(process.returncode, -stop if stop == signal.SIGKILL else STOPPED)
            resumed = self.json(*command, *SAVED, "--threads=2")
            self.assertIn("resumed from a checkpoint", " ".join(resumed["plan"]["notes"]))
            self.assertEqual(answer(resumed), answer(self.json(*command)))

    def test_every_way_of_drawing_resumes_a_shard(self):
        for circuit, engine, shots in WAYS:
            with self.subTest(engine=engine, shots=shots):
                # Steps end at multiples of a power of two, one of which lies within the middle third.
                command = self.detect(circuit, 3 * (shots // 3 | 1), "--engine", engine, "--shard=1/3")
                self.assertGreater(self.in_steps([*command, "--output=resumed.json"]), 0)
                self.assertEqual(answer(json.loads(self.read("resumed.json"))), answer(self.json(*command)))

    def test_files_appear_only_when_whole_and_as_if_unbroken(self):
        command = self.detect(repetition_code(4096), 3000, "--threads=1", "--out_format=r8", "--postselect=0")
        self.output(*command, "--out=whole", "--obs_out=whole-flips")
        command += ["--out=events", "--obs_out=flips"]
        self.call(*command, *ONE_STEP, status=STOPPED)
        self.assertFalse({"events", "flips"} & set(self.files()))
        with (self.folder / "events.psifos-draft").open("ab") as draft:
            draft.write(b"what a killed run wrote after its last save")
        self.in_steps(command)
        self.assertEqual(self.read("events"), self.read("whole"))
        self.assertEqual(self.read("flips"), self.read("whole-flips"))
        self.assertEqual(self.files(), ["a.stim", "events", "flips", "saved", "whole", "whole-flips"])

    def test_a_drawn_seed_is_kept(self):
        command = [word for word in self.stopped_stream() if word != "--seed=5"]
        self.output(*command, *SAVED)
        self.assertEqual(self.output(*command[:-1], "--seed=5"), self.read("events"))

    def test_another_job_or_draft_is_refused(self):
        command = self.stopped_stream()
        before = self.read("saved/job.checkpoint"), self.read("events.psifos-draft")
        for flag in ("--shots=3001", "--out_format=01", "--append_observables", "--postselect=1", "--seed=6"):
            self.assert_refused(f"its {flag.split('=')[0]} is", *command, *SAVED, flag)
        self.assert_refused("its output is shots, not tallies", *command[:-2], *SAVED, "--json")
        self.assert_refused("missing or has changed", *command, *SAVED, "--out=other")
        self.assertEqual((self.read("saved/job.checkpoint"), self.read("events.psifos-draft")), before)
        (self.folder / "events.psifos-draft").write_bytes(before[1][:-1])
        self.assert_refused("missing or has changed", *command, *SAVED)

    def test_tallies_that_cannot_be_written_are_kept(self):
        command = self.detect(CLIFFORD, 1000)
        self.assert_refused("the finished work is kept", *command, *SAVED, "--output=/dev/full", status=74)
        self.assertEqual(answer(self.json(*command, *SAVED)), answer(self.json(*command)))


class Limits(JobCase):
    def peak_mebibytes(self, *command):
        process = self.start(*command, "--threads=2", stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        return usage.ru_maxrss / 1024

    def test_memory_does_not_grow_with_the_shots(self):
        self.write("a.stim", "X_ERROR(0.001) 0\nCX 0 1\n" + "M 0 1\n" * 64)
        for shots, flags in [(400_000, []), (20_000, ["--engine=density", "--memory-limit=4MiB"])]:
            command = ["sample", "a.stim", "--out_format=b8", "--backend=cpu", *flags]
            few, many = (self.peak_mebibytes(*command, "--shots", times * shots) for times in (1, 25))
            self.assertLess(many, few + 6, flags)

    def test_a_loop_is_not_written_out(self):
        circuit = "REPEAT 3000000 {\nX_ERROR(0.5) 0\nM 0\n}\nM 0\nDETECTOR rec[-1] rec[-2]"
        few = self.peak_mebibytes(*self.detect(COIN, 10))
        self.assertLess(self.peak_mebibytes(*self.detect(circuit, 10)), few + 20)

    def test_a_second_sampler_is_not_tried_with_all_the_memory(self):
        self.write("a.stim", "REPEAT 3000000 {\nX_ERROR(0.001) 0\nMR 0\n}")
        command = ["sample", "a.stim", "--shots", 10**9, "--backend=cpu", "--memory-limit=4GiB", "--plan"]
        self.assertIn(b"needs over 512 MiB, and another sampler will do", self.output(*command))

    def test_qubits_that_a_file_skips_cost_nothing(self):
        circuit = """
            RX {0}
            REPEAT 3 {{
                CX {0} {1}
                DEPOLARIZE2(0.2) {1} {2}
                E(0.1) Z{0} X{2}
                TICK
                MPP Z{0}*Z{1}
                ELSE_CORRELATED_ERROR(0.3) X{1}
                CX rec[-1] {2}
                MR {2}
                DETECTOR rec[-1]
            }}
            OBSERVABLE_INCLUDE(0) rec[-2]
        """
        tracked = "RX {0}\nZ_ERROR(0.3) {0} {1}\nOBSERVABLE_INCLUDE(0) X{0} Z{2}"
        for text in (circuit, circuit.replace("TICK", "R_X(0.3) {1}"), tracked):
            close, apart = text.format(1, 2, 0), text.format(30_000, 999_999, 7)
            rows = [self.output(*self.detect(each, 500), "--append_observables") for each in (close, apart)]
            self.assertEqual(*rows)
        few, many = (self.peak_mebibytes(*self.detect(f"M {qubit}\nDETECTOR", 9)) for qubit in (0, 30_000))
        self.assertLess(many, few + 20)

    def test_a_trillion_shots_tell_their_estimate_show_progress_and_can_be_interrupted(self):
        terminal, its_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = self.start(
            *self.detect(CLIFFORD, TRILLION, "--json", "--threads=1", "--backend=cpu"), stderr=its_end
        )
        os.close(its_end)
        shown = b""
        while b"so far" not in shown:
            shown += os.read(terminal, 200)
        self.assertIn(b"the whole job is estimated to take", shown)
        process.send_signal(signal.SIGINT)
        self.assertEqual((process.stdout.read(), process.wait()), (b"", 130))

    def test_time(self):
        command = self.detect(CLIFFORD, TRILLION, "--json", "--time-limit=0.3")
        self.assert_refused("no plan fits", *command, status=3)
        self.assert_refused("stopped at --time-limit", *command, "--postselect=all", status=3)

    def test_memory(self):
        self.assert_refused("one shot of", "sample", status=3, stdin=f"REPEAT {10**15} {{\nM 0\n}}")
        command = self.detect(repetition_code(10**6), 1, "--memory-limit=32MiB")
        for flags in (["--json"], ["--json", "--plan"]):
            self.assert_refused("the tallies of 2000002 detectors", *command, *flags, status=3)


class Faults(JobCase):
    def test_a_closed_pipe_ends_an_endless_job(self):
        process = self.start(*self.detect(CLIFFORD, TRILLION, "--obs_out=/dev/null"))
        self.assertRegex(process.stdout.readline(), b"^[01]{10}\n$")
        process.stdout.close()
        self.assertEqual(process.wait(), 74)
        self.assertIn(b"cannot write to standard output", process.stderr.read())

    def test_a_full_device(self):
        for flags in (["--out=/dev/full"], ["--out=events", "--obs_out=/dev/full"]):
            self.assert_refused("No space left", *self.detect(CLIFFORD, 100, *flags), status=74)
        self.assertEqual(self.files(), ["a.stim"])

    def test_a_file_that_could_not_fit_is_refused_at_once(self):
        self.assert_refused(
            "its disk has", *self.detect(repetition_code(10**5), TRILLION, "--out=events"), status=74
        )

    def test_a_disk_that_fills_leaves_the_old_file_and_the_checkpoint(self):
        def fill_after_1500_kibibytes():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1500 << 10, 1500 << 10))

        self.write("events", "old")
        command = self.detect(repetition_code(4096), 3000, "--threads=1", "--out_format=b8", "--out=events")
        for flags in ([], [*SAVED, "--checkpoint-interval=1e-9"]):
            self.assertEqual(self.start(*command, *flags, preexec_fn=fill_after_1500_kibibytes).wait(), 74)
            self.assertEqual(self.read("events"), b"old")
        self.output(*command, *SAVED)
        self.assertEqual(self.read("events"), self.output(*command[:-1]))
        self.assertEqual(self.files(), ["a.stim", "events", "saved"])


class Stored(JobCase):
    """These files are never to be written again. If one fails, a user's would fail too.

    The circuit has every kind of instruction. Its first three detectors fire with chances of 1, 1/4 and 1/8.
    """

    JOB = ("detect", "circuit.stim", "--shots=3000", "--seed=11", "--param=sweep[0]=1", "--postselect=2")

    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.folder, dirs_exist_ok=True)

    def resumed(self, name, *flags):
        (self.folder / "saved").mkdir()
        shutil.copy(STORED / name, self.folder / "saved/shard-1-of-3.checkpoint")
        printed, messages = self.call(*self.JOB, "--shard=1/3", *SAVED, "--explain", *flags)
        self.assertIn("resumed from a checkpoint", messages)
        self.assertNotIn("warning", messages)
        return printed

    def test_tallies_keep_their_keys(self):
        stored, new = json.loads(self.read("tallies.json")), self.json(*self.JOB)
        for key, value in stored.items():
            self.assertIsInstance(new[key], type(value), key)
        self.assertLessEqual(stored["plan"].keys(), new["plan"].keys())
        self.assertLessEqual(stored["seconds"].keys(), new["seconds"].keys())

    def test_shards_merge_with_each_other_and_with_new_ones(self):
        names = [f"shard-{index}.json" for index in range(3)]
        self.assertEqual(answer(self.json("merge", *names)), answer(json.loads(self.read("tallies.json"))))
        self.output(*self.JOB, "--shard=2/3", "--output", names[2])
        self.assertEqual(json.loads(self.call("merge", *names, "--json")[0])["shots"], 3000)

    def test_a_checkpoint_of_tallies(self):
        tallies = json.loads(self.resumed("tallies.checkpoint", "--json"))
        kept = 1000 - tallies["discards"]
        self.assertEqual((tallies["shots"], tallies["detector_counts"][0]), (1000, kept))
        self.assert_frequency(tallies["detector_counts"][1], kept, 0.25)

    def test_a_checkpoint_of_shots(self):
        self.resumed("shots.checkpoint", "--out=events", "--obs_out=flips")
        for name in ("events", "flips"):
            self.assertTrue(self.read(name).startswith((STORED / f"{name}.psifos-draft").read_bytes()))
        events = self.read("events").splitlines()
        self.assertEqual({row[:1] for row in events}, {b"1"})
        self.assertEqual(len(self.read("flips").splitlines()), len(events))
        self.assert_frequency(len(events), 1000, 0.875)


if __name__ == "__main__":
    unittest.main()
