"""All that Python can build and ask, C++ can: each name here has a counterpart in the public headers."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import psifos
from psifos import _core
from psifos._options import native_options

HEADERS = Path(__file__).parents[2] / "src/include/psifos/v1"

# By Python's owner: the C++ class, and what C++ offers where the names differ.
COUNTERPARTS = {
    _core.Circuit: ("Circuit", {"copy": "Circuit::operator=", "end": "Circuit::end_loop"}),
    _core.Expression: ("Expression", {}),
    _core.Channel: ("Channel", {}),
    _core.NoiseModel: ("Noise", {}),
    _core.Observable: ("", {"parse": "pauli_sum", "from_terms": "PauliTerm::paulis"}),
    psifos.Outputs: (
        "Outputs",
        {
            "params": "Outputs::parameters",
            "parameters": "Outputs::parameter_names",
            "expectation_errors": "Expectation::error",
            "entropy_errors": "Entropy::error",
            "gradients": "Expectation::gradient",
            "gradient_errors": "Expectation::gradient_error",
        },
    ),
    psifos.Result: ("Result", {"state": "Request::final_state", "to_json": "Result::json"}),
}
RUN_ARGUMENTS = {
    "circuit": "Simulator::run",
    "options": "Simulator::options",
    "rows": "Sweep::rows",
    "columns": "Sweep::names",
    "state": "Request::final_state",
    "initial": "Request::initial_state",
    "seconds_spent": "Simulator::options",  # C++ reads apart, and takes them off the time limit itself.
    "cotangents": "Expectation::gradient",  # A C++ program weighs the gradients itself.
    "explain": "Simulator::explain",
    "warn": "Callbacks::warning",
}


def declared(scope, name):
    """Whether the public part of a C++ class, or without one any header, declares the name."""
    text = re.sub(r"//.*", "", "".join(path.read_text() for path in HEADERS.glob("*.hpp")))
    if scope:
        public_part = rf"^(?:class|struct) {scope}\b[^;{{]*{{(.*?)^(?: private:|}};)"
        text = re.search(public_part, text, re.M | re.S)[1]
    return re.search(rf"[\w>&*] {re.escape(name)}(\(|;| =)", text) is not None


def lacking(names, scope, renamed):
    wanted = {name: renamed.get(name, f"{scope}::{name}") for name in names if not name.startswith("_")}
    return [name for name, there in wanted.items() if not declared(*there.rpartition("::")[::2])]


@pytest.mark.parametrize("owner", COUNTERPARTS, ids=lambda owner: owner.__name__)
def test_cpp_has_each_method(owner):
    assert lacking(vars(owner), *COUNTERPARTS[owner]) == []


def test_no_native_class_is_overlooked():
    classes = {each for each in vars(_core).values() if isinstance(each, type)}
    assert classes - COUNTERPARTS.keys() == {_core.Options, _core.Result}


def test_a_request_has_each_argument_of_a_run():
    stub = ast.parse(Path(psifos.__file__).with_name("_core.pyi").read_text())
    run = next(node for node in stub.body if getattr(node, "name", "") == "run")
    assert lacking([argument.arg for argument in run.args.args], "Request", RUN_ARGUMENTS) == []


def test_a_plan_has_each_key():
    text = 'include "stdgates.inc"; input float a; qubit q; rx(a) q;'
    plan = psifos.run(text, param={"a": 1}, observable="Z0", gradient=True).plan
    assert lacking(plan, "Plan", {}) == []
    assert lacking(plan["regions"][0], "Region", {}) == []
    assert lacking({key for each in plan["candidates"] for key in each}, "Candidate", {}) == []


def test_the_check_notices_what_is_missing_or_private():
    assert lacking(["teleport", "edit", "measure"], "Circuit", {}) == ["teleport", "edit"]


def test_a_repeat_runs_its_turns():
    circuit = _core.Circuit(1)
    circuit.begin_repeat(20)
    circuit.gate("ry", [0], [np.pi / 60])
    circuit.end()
    result = psifos.Result(_core.run(circuit, native_options({"probabilities": True})))
    assert result.probabilities == pytest.approx({"0": 0.75, "1": 0.25})


@pytest.mark.parametrize("rows", [1, 2])
def test_a_sweep_is_refused_in_the_same_words_from_memory_and_from_a_file(rows, tmp_path):
    text = 'include "stdgates.inc"; input float a; input float b; qubit q; rx(a + b) q;'
    (tmp_path / "table.csv").write_text("a\n" + "1\n" * rows)
    for sweep in ({"a": [1] * rows}, tmp_path / "table.csv"):
        for param, words in [({}, "'b' has no value; give it a column"), ({"a": 1, "b": 1}, "'a' has both")]:
            with pytest.raises(psifos.InputError, match=words):
                psifos.run(text, sweep=sweep, param=param)
