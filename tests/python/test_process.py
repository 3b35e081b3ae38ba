"""Imports, threads, Ctrl-C, fork and exit, each in an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, sys, threading, time
import psifos

def layers(qubits, count):
    return f'''include "stdgates.inc"; qubit[{qubits}] q;
        for int k in [1:{count}] {{ rx(0.3) q; for int i in [1:{qubits - 1}] {{ cx q[i - 1], q[i]; }} }}'''

def short():
    return psifos.run(layers(17, 3), engine="dense", threads=2, seed=1).counts

def endless():
    try:
        psifos.run(layers(24, 1000), engine="dense", threads=2)
    finally:
        ended.set()
    sys.exit("the run was not stopped")

def wait_for_work():
    '''It could not return if the run held the interpreter's lock.'''
    start = time.process_time()
    while time.process_time() < start + 0.4:
        time.sleep(0.02)
    assert not ended.is_set()

ended = threading.Event()
"""


def succeeds(script):
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    arguments = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=300, env=environment)
    assert (done.returncode, done.stderr) == (0, "")


def test_import_loads_no_framework_and_no_kernels():
    succeeds("""
        assert not {"qiskit", "pennylane", "numpy"} & sys.modules.keys()
        assert not any(name in open("/proc/self/maps").read() for name in ("psifos-host", "libcuda"))
    """)


def test_threads_may_start_kokkos_and_run_at_once():
    succeeds("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: short(), range(12)))
        assert results == [short()] * 12
    """)


def test_ctrl_c_stops_a_run_and_the_next_one_works():
    succeeds("""
        before = short()
        threading.Thread(target=lambda: (wait_for_work(), os.kill(os.getpid(), signal.SIGINT))).start()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            endless()
        except KeyboardInterrupt:
            assert short() == before
    """)


def test_exit_stops_a_daemon_thread():
    succeeds("""
        threading.Thread(target=endless, daemon=True).start()
        wait_for_work()
    """)


def test_exit_while_daemon_threads_keep_starting_runs():
    succeeds("""
        def repeat():
            while True:
                psifos.run(layers(3, 1)).counts
        for _ in range(3):
            threading.Thread(target=repeat, daemon=True).start()
        wait_for_work()
    """)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_run_after_their_parent(method):
    succeeds(f"""
        import functools, multiprocessing
        expected = short()
        job = functools.partial(psifos.run, engine="dense", threads=2, seed=1)
        with multiprocessing.get_context("{method}").Pool(2) as pool:
            assert [each.counts for each in pool.map(job, [layers(17, 3)] * 2)] == [expected] * 2
        assert short() == expected
    """)


def test_a_child_forked_during_a_run_is_refused_and_exits():
    succeeds("""
        threading.Thread(target=endless, daemon=True).start()
        wait_for_work()
        if os.fork() == 0:
            try:
                short()
            except psifos.Error as error:
                sys.exit("spawn" not in str(error))
            sys.exit(1)
        assert os.wait()[1] == 0
    """)
