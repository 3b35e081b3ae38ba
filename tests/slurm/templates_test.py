"""The installed job templates on a real Slurm: with-slurm python3 templates_test.py, with PREFIX set."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PREFIX = Path(os.environ["PREFIX"]).resolve()
TEMPLATES = PREFIX / "share/psifos/slurm"
os.environ["PATH"] = f"{PREFIX / 'bin'}:{os.environ['PATH']}"
for name in ["PSIFOS", "PSIFOS_MODULE_PATH", "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES"]:
    os.environ.pop(name, None)

AWKWARD = "a b;$(touch ran) `touch ran` 'c\" *%j"
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}


def brickwork(qubits, layers):
    text = f'include "stdgates.inc"; qubit[{qubits}] q;\n'
    for layer in range(layers):
        text += "".join(f"U({0.3 + 0.1 * qubit}, {layer}, 1) q[{qubit}];" for qubit in range(qubits))
        text += "".join(f"cx q[{qubit}], q[{qubit + 1}];" for qubit in range(layer % 2, qubits - 1, 2))
    return text


def wait_for(what, probe):
    for _ in range(2000):
        if found := probe():
            return found
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting for {what}")


def status_of(task, key):
    return re.search(rf"^{key}:\s*(.*)", Path(f"/proc/{task}/status").read_text(), re.MULTILINE)[1]


def answer(result):
    return {key: value for key, value in result.items() if key not in ("plan", "seconds")}


class Templates(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="job folder "))
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(self.call, "scancel", "--partition=all")
        self.circuit = f"{AWKWARD}.qasm"
        (self.folder / self.circuit).write_text(brickwork(5, 4))

    def tearDown(self):
        self.assertFalse((self.folder / "ran").exists(), "a file's name was run as a command")

    def call(self, *words, status=0):
        done = subprocess.run(
            words, cwd=self.folder, capture_output=True, text=True, check=False, timeout=120
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout.strip() if status == 0 else done.stderr

    def submit(self, template, *arguments, options=()):
        return self.call("sbatch", "--parsable", "-c1", *options, TEMPLATES / template, *arguments)

    def about(self, job, key):
        return re.search(rf"\b{key}=(\S*)", self.call("scontrol", "show", "job", job))[1]

    def finish(self, job, status=0):
        """Returns its log."""
        wait_for(f"job {job} to end", lambda: self.about(job, "JobState") in ENDED)
        log = (self.folder / f"slurm-{job}.out").read_text()
        if status is not None:
            self.assertEqual(self.about(job, "ExitCode"), f"{status}:0", log)
        return log

    def assert_as_alone(self, name, *flags):
        alone = json.loads(self.call("psifos", "run", self.circuit, *flags, "--json"))
        self.assertEqual(answer(json.loads((self.folder / name).read_text())), answer(alone))

    def process_of(self, job):
        """The job's Psifos, once its kernels are loaded."""

        def look():
            for folder in Path("/proc").glob("[0-9]*"):
                try:
                    ours = f"\0SLURM_JOB_ID={job}\0".encode() in (folder / "environ").read_bytes()
                    if ours and "psifos-host" in (folder / "maps").read_text():
                        return int(folder.name)
                except OSError:
                    continue
            return None

        return wait_for(f"job {job} to start", look)

    def submit_long(self, *options):
        """A job of some seconds, which is paused under way so that it lasts as long as the test needs."""
        (self.folder / self.circuit).write_text(brickwork(22, 100))
        flags = ["--seed", "4", "--engine", "dense"]
        job = self.submit("requeue.sbatch", self.circuit, *flags, options=options)
        process = self.process_of(job)
        wait_for("the state", lambda: int(status_of(process, "VmRSS").split()[0]) > 64 * 1024)
        os.kill(process, signal.SIGSTOP)
        return job, process, flags

    def cores_of_two_jobs(self, *options):
        """Each waits to write to a pipe, so that both are there at once."""
        jobs, masks = [], []
        for name in ["first", "second"]:
            os.mkfifo(self.folder / name)
            self.addCleanup(os.close, os.open(self.folder / name, os.O_RDWR))
            (self.folder / self.circuit).write_text(brickwork(16, 4))
            flags = ["--shots", "50000", "--engine", "dense", "--output", name]
            jobs.append(self.submit("cpu.sbatch", self.circuit, *flags, options=options))
            with (self.folder / name).open("rb") as pipe:
                process = self.process_of(jobs[-1])
                pipe.read(1)
                masks.append(os.sched_getaffinity(process))
        return masks

    def test_cpu(self):
        job = self.submit("cpu.sbatch", self.circuit, "--seed", "1", options=["-c2"])
        self.finish(job)
        self.assert_as_alone(f"psifos-{job}.json", "--seed", "1")
        self.assertIn("absent.qasm", self.finish(self.submit("cpu.sbatch", "absent.qasm"), 2))

    def test_the_job_s_cores_and_memory_are_respected(self):
        for binding in ["cores", "none"]:
            step = ["salloc", "-c1", "--mem=300M", "srun", "-c1", f"--cpu-bind={binding}", "psifos"]
            host = json.loads(self.call(*step, "doctor", "--json"))["host"]
            self.assertEqual(host["threads"], 1)
            self.assertTrue(200 * 2**20 < host["memory_bytes"] < 300 * 2**20, host)
        (self.folder / self.circuit).write_text(brickwork(25, 2))
        job = self.submit("cpu.sbatch", self.circuit, "--engine", "dense", options=["--mem=300M"])
        self.assertIn("the Slurm job's memory", self.finish(job, 3))

    def test_tasks_share_the_node_s_memory_and_cores(self):
        for memory in (["--mem=600M"], ["--mem-per-cpu=300M"], ["--gpus=1", "--mem-per-gpu=600M"]):
            step = ["salloc", "-n2", *memory, "srun", "--cpu-bind=none", "--output=task-%t.json"]
            self.call(*step, "psifos", "doctor", "--json")
            for task in range(2):
                host = json.loads((self.folder / f"task-{task}.json").read_text())["host"]
                self.assertEqual(host["threads"], 1)
                self.assertTrue(200 * 2**20 < host["memory_bytes"] < 300 * 2**20, host)

    def test_resources_may_be_asked_for_in_any_form(self):
        cases = [(path.name, ["-c1", "--mem-per-cpu=100M"]) for path in TEMPLATES.glob("*.sbatch")]
        cases += [
            ("gpu.sbatch", options)
            for options in (
                ["--cpus-per-gpu=1", "--mem-per-gpu=100M"],
                ["--gres=gpu:1", "--mem=100M"],
                ["--gpus=1", "--cpus-per-task=2"],
                ["--ntasks=2"],
            )
        ]
        for template, options in cases:
            with self.subTest(template=template, options=options):
                common = ["--parsable", "--array=0", "--output=slurm-%A.out", "--export=ALL,PSIFOS=echo"]
                job = self.call("sbatch", *common, *options, TEMPLATES / template, "1", "folder")
                self.assertEqual(self.finish(job).count("--output"), 1)

    def test_jobs_on_one_node_keep_to_their_own_cores(self):
        first, second = self.cores_of_two_jobs()
        self.assertFalse(first & second)

    def test_jobs_that_slurm_does_not_confine_are_not_bound(self):
        everywhere = os.sched_getaffinity(0)
        unconfined = self.folder / "unconfined"
        unconfined.write_text(f'#!/bin/sh\nexec taskset -c {",".join(map(str, everywhere))} psifos "$@"\n')
        unconfined.chmod(0o755)
        self.assertEqual(self.cores_of_two_jobs(f"--export=ALL,PSIFOS={unconfined}"), [everywhere] * 2)

    def test_gpu_reports_a_device_that_is_not_there(self):
        job = self.submit("gpu.sbatch", self.circuit)
        log = self.finish(job, 4)
        cause = json.loads(self.call("srun", "--gpus=1", "psifos", "doctor", "--json"))["gpu"]["problem"][
            "cause"
        ]
        self.assertIn(f"psifos: error: {cause}", log)
        self.assertRegex(log, r"CUDA_VISIBLE_DEVICES\W+0")
        self.assertFalse((self.folder / f"psifos-{job}.json").exists())

    def test_an_array_merges_to_the_single_job(self):
        flags = ["--seed", "2", "--shots", "1000", "--observable", "Z0 Z1 - 2*X3"]
        words = [TEMPLATES / "submit-array", "--cpus-per-task=1", "3", AWKWARD, self.circuit, *flags]
        self.finish(self.call(*words).split()[1])
        self.assert_as_alone(f"{AWKWARD}/result.json", *flags)
        self.assertIn("left from another job", self.call(*words, status=2))
        self.assertIn("--seed", self.call(TEMPLATES / "submit-array", "3", "new", self.circuit, status=2))

    def test_an_array_of_detect_merges_to_the_single_job_s_tallies(self):
        (self.folder / "coin.stim").write_text("H 0\nM 0\nDETECTOR rec[-1]")
        job = ["coin.stim", "--seed", "2", "--shots", "1000"]
        words = [
            "env",
            "PSIFOS_COMMAND=detect",
            TEMPLATES / "submit-array",
            "--cpus-per-task=1",
            "2",
            "tallies",
        ]
        self.finish(self.call(*words, *job).split()[1])
        merged = json.loads((self.folder / "tallies/result.json").read_text())
        self.assertEqual(answer(merged), answer(json.loads(self.call("psifos", "detect", *job, "--json"))))

    def test_more_shards_than_an_array_may_hold_are_split_and_charged_alike(self):
        options = ["--cpus-per-task=1", "--account=physics"]
        words = [TEMPLATES / "submit-array", *options, "9", "shards", self.circuit, "--seed", "2"]
        arrays, merge = self.call(*words).split()
        self.assertEqual(len(arrays.split(",")), 3)
        self.assertEqual(self.about(merge, "Account"), "physics")
        self.finish(merge)
        self.assert_as_alone("shards/result.json", "--seed", "2")

    def test_a_task_with_its_array_s_number_requeues_only_itself(self):
        stand_in = self.folder / "stand-in"
        stand_in.write_text(
            '#!/bin/sh\n[ "$SLURM_JOB_ID" = "$SLURM_ARRAY_JOB_ID" ] || exec sleep 600\n'
            '[ -n "$SLURM_RESTART_COUNT" ] || exit 75\n'
        )
        stand_in.chmod(0o755)
        options = ["--array=0-1", f"--export=ALL,PSIFOS={stand_in}"]
        array = self.submit("requeue.sbatch", self.circuit, options=options)
        last, other = f"{array}_1", f"{array}_0"
        wait_for("the last task to end", lambda: self.about(last, "JobState") in ENDED)
        self.assertEqual((self.about(last, "JobState"), self.about(last, "Restarts")), ("COMPLETED", "1"))
        self.assertEqual((self.about(other, "JobState"), self.about(other, "Restarts")), ("RUNNING", "0"))

    def test_a_lost_shard_is_named_and_can_be_repeated(self):
        job = ["3", "shards", self.circuit, "--seed", "2"]
        shards, merge = self.call(TEMPLATES / "submit-array", "--cpus-per-task=1", "--hold", *job).split()
        self.call("scancel", f"{shards}_1")
        self.call("scontrol", "release", shards)
        self.assertIn("shard 1/3 is missing", self.finish(merge, 2))
        again = self.submit("shard.sbatch", *job, options=["--array=1"])
        self.finish(self.submit("merge.sbatch", "shards", options=[f"--dependency=afterany:{again}"]))
        self.assert_as_alone("shards/result.json", "--seed", "2")

    def test_a_cancelled_job_is_not_requeued(self):
        job, _, _ = self.submit_long()
        self.call("scancel", job)
        self.finish(job, None)
        self.assertEqual((self.about(job, "JobState"), self.about(job, "Restarts")), ("CANCELLED", "0"))

    def test_a_job_near_its_limit_is_requeued_and_resumes(self):
        # Slurm looks at time limits twice a minute, and finds this one within the template's warning.
        job, process, flags = self.submit_long("--time=5")
        self.assertRegex(Path(f"/proc/{process}/environ").read_text(), r"SLURM_JOB_END_TIME=\d{10}")
        # The warning goes to every step of the job, and ends this one.
        witness = subprocess.Popen(
            ["srun", f"--jobid={job}", "--overlap", "sleep", "600"], stderr=subprocess.PIPE, text=True
        )
        wait_for("Slurm's warning", lambda: os.kill(process, signal.SIGSTOP) or witness.poll() is not None)
        self.assertIn("User defined signal 1", witness.communicate()[1])
        os.kill(process, signal.SIGCONT)
        wait_for("the requeue", lambda: self.about(job, "JobState") in ENDED | {"PENDING"})
        self.assertTrue(any((self.folder / f"psifos-{job}.checkpoints").iterdir()))
        self.finish(job)
        self.assertNotEqual(self.about(job, "Restarts"), "0")
        self.assert_as_alone(f"psifos-{job}.json", *flags)


if __name__ == "__main__":
    unittest.main()
