"""psifos.run and psifos.explain, and what they return."""

import ast
import copy
import json
import pickle
import subprocess
import sys
import typing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import psifos
from psifos import _core, _options

HEADER = 'OPENQASM 3.0; include "stdgates.inc";\n'
BELL = HEADER + "qubit[2] q; h q[0]; cx q[0], q[1];"
PAIR = HEADER + "input float a; input float b; qubit[2] q; ry(a) q[0]; ry(b) q[1]; cx q[0], q[1];"
REGISTERS = HEADER + "qubit[70] q; bit[2] low; bit[68] high; h q[0]; x q[1]; cx q[0], q[69]; x q[2];"
REGISTERS += "low = measure q[0:1]; high = measure q[2:69];"


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "psifos", *arguments], capture_output=True, text=True)


def test_keywords_are_the_table_of_options():
    table = {name.replace("-", "_"): help_text for name, _, help_text, _, _ in _core.option_table()}
    assert set(psifos.JobOptions.__annotations__) == set(table), "list each option in psifos/_options.py"
    engines = table["engine"].partition(": ")[2].replace(" or", ",").split(", ")
    assert set(typing.get_args(_options.Engine)) == set(engines)


def test_stub_names_what_the_module_has():
    def compare(node, native):
        declared = {each.name: each for each in node.body if isinstance(each, ast.ClassDef | ast.FunctionDef)}
        assert declared.keys() - {"__init__"} == {name for name in vars(native) if not name.startswith("_")}
        for name, each in declared.items():
            if isinstance(each, ast.ClassDef):
                compare(each, getattr(native, name))

    compare(ast.parse(Path(psifos.__file__).with_name("_core.pyi").read_text()), _core)


def test_text_path_and_command_agree(tmp_path):
    path = tmp_path / "a;b é.qasm"
    path.write_text(BELL)
    result = psifos.run(BELL, shots=500, seed=3)
    assert set(result.counts) == {"00", "11"} and sum(result.counts.values()) == 500
    assert psifos.run(path, shots=500, seed=3).counts == result.counts
    assert psifos.run(str(path), shots=np.int64(500), seed=3).counts == result.counts
    printed = json.loads(command("run", path, "--shots=500", "--seed=3", "--json").stdout)
    assert printed["counts"] == json.loads(result.to_json())["counts"] == result.counts
    assert printed["plan"].keys() == result.plan.keys()
    assert command("run", tmp_path / "missing.qasm").returncode == 2


def test_a_drawn_seed_repeats_the_run():
    first = psifos.run(BELL)
    np.testing.assert_array_equal(psifos.run(BELL, seed=first.seed).bits(), first.bits())


def test_shots_are_a_view_that_outlives_its_result():
    result = psifos.run(REGISTERS, shots=64, seed=1)
    packed, low, high = result.packed_shots, result.bits("low"), result.bits("high")
    assert result.registers == [("low", 2), ("high", 68)]
    assert set(result.counts) == {f"{bit}{'0' * 66}1 1{bit}" for bit in "01"}
    del result
    assert packed.shape == (64, 2) and not packed.flags.owndata and not packed.flags.writeable
    np.testing.assert_array_equal(packed[:, 0], 6 + low[:, 0])
    np.testing.assert_array_equal(high[:, 67], low[:, 0])


@pytest.mark.parametrize(("precision", "dtype"), [("double", np.complex128), ("single", np.complex64)])
def test_state(precision, dtype, tmp_path):
    program = HEADER + "qubit[3] q; ry(0.6) q[0]; x q[2]; s q[0];"
    state = psifos.run(program, state=True, precision=precision).state
    assert state.dtype == dtype and state.flags.owndata
    np.testing.assert_allclose(state, [0, 0, 0, 0, np.cos(0.3), 1j * np.sin(0.3), 0, 0], atol=1e-6)
    psifos.run(program, state=tmp_path / "state.npy", precision=precision)
    np.testing.assert_array_equal(np.load(tmp_path / "state.npy"), state)


def test_expectations_and_gradients():
    result = psifos.run(
        PAIR, param={"a": 0.3, "b": np.float32(0.5)}, observable=["Z1", "2*Z0"], gradient=True
    )
    c, s = np.cos([0.3, 0.5]), np.sin([0.3, 0.5])
    assert result.exact and result.params == {"a": 0.3, "b": 0.5}
    np.testing.assert_allclose(result.expectations, [c[0] * c[1], 2 * c[0]])
    np.testing.assert_allclose(result.gradients, [[-s[0] * c[1], -c[0] * s[1]], [-2 * s[0], 0]], atol=1e-12)


@pytest.mark.parametrize("rows", [1, 5])
def test_sweep_in_memory_equals_one_from_a_file(rows, tmp_path):
    values = np.linspace(0.1, 2, rows)
    np.savetxt(tmp_path / "table.csv", values, header="b", comments="")
    asked = {"param": {"a": 0.3}, "observable": "Z1", "shots": 50, "seed": 2, "probabilities": True}
    result = psifos.run(PAIR, sweep={"b": values}, **asked)
    from_file = psifos.run(PAIR, sweep=tmp_path / "table.csv", **asked)
    np.testing.assert_allclose(result.expectations, np.cos(0.3) * np.cos(values)[:, None])
    for point, other, b in zip(result.points, from_file.points, values, strict=True):
        assert point.params == other.params == {"a": 0.3, "b": b}
        assert point.counts == other.counts
        assert point.probabilities["00"] == pytest.approx((np.cos(0.15) * np.cos(b / 2)) ** 2)


def test_noise_as_a_dict_and_its_warnings():
    damping = np.array([[[1, 0], [0, 0.8]], [[0, 0.6], [0, 0]]], dtype=complex)
    rules = [
        {"on": ["x"], "channel": "kraus", "matrices": damping},
        {"on": ["cz"], "channel": "bit_flip", "p": 1},
    ]
    with pytest.warns(psifos.SimulationWarning, match="matches no gate") as caught:
        result = psifos.run(HEADER + "qubit q; x q;", noise={"gates": rules}, probabilities=True)
    assert caught[0].filename == __file__
    assert result.probabilities == pytest.approx({"0": 0.36, "1": 0.64})


def test_an_estimate_says_so():
    noise = {"gates": [{"on": ["h"], "channel": "amplitude_damping", "p": 0.3}]}
    result = psifos.run(BELL, noise=noise, engine="trajectory", observable="Z0", shots=400, seed=1)
    assert not result.exact and result.error_kind == "standard_error"
    assert 0 < result.error == result.expectation_errors[0] < 0.1
    assert "Approximate" in result._repr_html_()


def test_explain_plans_without_running():
    plan = psifos.explain(HEADER + "qubit[500] q; h q[0]; for int i in [1:499] { cx q[0], q[i]; }")
    assert len(plan["regions"][0]["qubits"]) == 500 and "actual_seconds" not in plan
    assert plan["regions"][0]["engine"] in str(plan)
    assert json.loads(json.dumps(plan)) == plan


@pytest.mark.parametrize("asked", [{"param": {"a": 1, "b": 2}}, {"sweep": {"a": [1, 2], "b": [3, 4]}}])
def test_shards_merge_into_the_whole_job(asked, tmp_path):
    whole = psifos.run(PAIR, shots=100, seed=4, **asked)
    shards = [psifos.run(PAIR, shots=100, seed=4, shard=(index, 3), **asked) for index in range(3)]
    (tmp_path / "last.json").write_text(shards[2].to_json())
    merged = psifos.merge([pickle.loads(pickle.dumps(shards[1])), shards[0], tmp_path / "last.json"])
    assert [each.counts for each in merged.points or [merged]] == [
        each.counts for each in whole.points or [whole]
    ]
    assert all(shard._repr_html_() for shard in shards)
    with pytest.raises(psifos.InputError, match="missing"):
        psifos.merge(shards[:2])


def test_a_shard_of_slices_is_partial_and_the_merge_is_whole():
    layer = "rx(1) q; for int i in [0:7] { cz q[i], q[(i + 1) % 8]; cz q[i], q[(i + 3) % 8]; }"
    source = HEADER + "qubit[8] q;" + 4 * layer
    asked = {"engine": "tensor", "amplitude": ["0" * 8], "seed": 4}
    shards = [psifos.run(source, shard=(index, 2), **asked) for index in range(2)]
    assert all(shard.partial and not shard.exact for shard in shards)
    merged = psifos.merge(shards)
    assert merged.exact and not merged.partial
    assert merged.amplitudes == pytest.approx(psifos.run(source, **asked).amplitudes)


def test_a_checkpointed_run_stops_at_its_time_limit(tmp_path):
    layer = "rx(0.3) q; for int i in [1:21] { cx q[i - 1], q[i]; }"
    program = HEADER + f"qubit[22] q; for int k in [1:300] {{ {layer} }}"
    with pytest.raises(psifos.Stopped):
        psifos.run(program, engine="dense", seed=1, checkpoint=tmp_path, time_limit=0.1)
    assert any(tmp_path.iterdir())


def test_results_survive_pickling():
    result = psifos.run(PAIR, sweep={"a": [1, 2], "b": [3, 4]}, observable="X0", gradient=True, shots=9)
    for other in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        np.testing.assert_array_equal(other.gradients, result.gradients)
        np.testing.assert_array_equal(other.points[1].bits(), result.points[1].bits())
        assert (str(other), str(other.plan), other.seed) == (str(result), str(result.plan), result.seed)


@pytest.mark.parametrize(
    ("program", "options", "error", "words"),
    [
        (HEADER + "qubit q;\nfoo q;", {}, psifos.InputError, "circuit:3:1"),
        ("missing.qasm", {}, psifos.InputError, "missing.qasm"),
        (b"bytes;", {}, psifos.InputError, "is a bytes"),
        (BELL, {"shot": 1}, psifos.InputError, "no option 'shot'; use shots"),
        (BELL, {"shots": 1.5}, psifos.InputError, "^shots is '1.5'"),
        (BELL, {"shots": True}, psifos.InputError, "^shots is 'true'"),
        (BELL, {"memory_limit": "lots"}, psifos.InputError, "^memory_limit is 'lots'"),
        (BELL, {"limit": {"qubits": 1}}, psifos.InputError, "limit of 1 qubits"),
        (BELL, {"observable": "Z2"}, psifos.InputError, "qubit 2"),
        (BELL, {"observable": 3}, psifos.InputError, "is a int"),
        (BELL, {"state": 3}, psifos.InputError, "state is 3"),
        (BELL, {"noise": {"gates": 3}}, psifos.InputError, "gates"),
        (PAIR, {"param": [1, 2]}, psifos.InputError, "param is a list"),
        (PAIR, {"param": {"a": 1}}, psifos.InputError, "'b' has no value"),
        (PAIR, {"sweep": {"a": [1, 2], "b": [1]}}, psifos.InputError, r"lengths \[1, 2\]"),
        (PAIR, {"sweep": {"a": [1], "c": [1]}}, psifos.InputError, "no input named 'c'"),
        (PAIR, {"sweep": {"a": [1]}}, psifos.InputError, "'b' has no value"),
        (PAIR, {"sweep": {"a": [1j], "b": [1]}}, psifos.InputError, "real numbers"),
        (PAIR, {"sweep": {"a": [1, np.nan], "b": [1, 2]}}, psifos.InputError, "nan"),
        (HEADER + "qubit[60] q;", {"state": True}, psifos.LimitError, "60 qubits needs 16 EiB"),
        (
            HEADER + "qubit[25] q; h q;",
            {"engine": "dense", "memory_limit": "1MiB"},
            psifos.LimitError,
            "1 MiB",
        ),
        (BELL, {"backend": "cuda", "device": 99}, psifos.DeviceError, "."),
        (BELL, {"state": "/no/such/folder/state.npy"}, psifos.WriteError, "state.npy"),
    ],
)
def test_errors(program, options, error, words):
    with pytest.raises(error, match=words):
        psifos.run(program, **options)


def test_a_missing_output_names_its_keyword():
    with pytest.raises(psifos.InputError, match="probabilities=True"):
        _ = psifos.run(BELL).probabilities
    with pytest.raises(psifos.InputError, match="points"):
        _ = psifos.run(PAIR, sweep={"a": [1], "b": [2]}).counts


def texts(html):
    return [element.text for element in ElementTree.fromstring(html).iter() if element.text]


def test_histogram_has_a_bar_for_each_of_the_likeliest_outcomes():
    result = psifos.run(HEADER + "qubit[7] q; ry(1) q;", probabilities=True)
    bars = ElementTree.fromstring(result._repr_html_()).findall(".//{*}rect")
    widths = sorted(float(bar.get("width")) for bar in bars)
    likeliest = sorted(result.probabilities.values())[-32:]
    np.testing.assert_allclose(np.divide(widths, widths[-1]), np.divide(likeliest, likeliest[-1]), atol=1e-3)
    assert any("32 of 128" in text for text in texts(result._repr_html_()))


def test_plan_picture_has_a_line_for_each_region():
    plan = psifos.explain(
        HEADER + "qubit[80] q; h q[0]; for int i in [1:59] { cx q[0], q[i]; } rx(0.3) q[60:79];"
    )
    shown = texts(plan._repr_html_())
    for number, region in enumerate(plan["regions"], 1):
        assert f"{number} {region['engine']} on cpu" in shown and region["reason"] in shown


def test_names_stay_text():
    name = "<script>\"&'</script>"
    circuit = _core.Circuit(1)
    circuit.gate("rx", [0], [circuit.add_parameter(name)])
    circuit.measure(0, circuit.add_register(name, 1))
    options = _options.native_options({"gradient": True, "shots": 5})
    observables = [_core.Observable.parse("Z0", 1)]
    for rows in ([[0.1]], [[0.1], [0.2]]):
        result = psifos.Result(_core.run(circuit, options, observables, np.array(rows)))
        assert "<script" not in result._repr_html_()
        assert any(name in text for text in texts(result._repr_html_()))
        assert json.dumps(name) in result.to_json()
