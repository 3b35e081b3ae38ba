"""Caps, and runs with several of them, through psifos.run."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import psifos

LAYER = "for int i in [0:9] { rx(a + 0.1 * i) q[i]; } for int i in [0:8] { cp(1.3) q[i], q[i + 1]; }"
CHAIN = 'include "stdgates.inc"; input float a; qubit[10] q;' + 6 * LAYER
ASKED = {"observable": ["Z4", "X5 + 2"], "param": {"a": 0.4}}


def curves(result):
    plots = ElementTree.fromstring(result._repr_html_()).findall(".//{*}svg")
    lines = ([line.get("points").split() for line in plot.findall(".//{*}polyline")] for plot in plots)
    return [np.array([[point.split(",") for point in line] for line in plot], float) for plot in lines]


@pytest.mark.parametrize(
    ("engine", "keyword", "values", "figures"),
    [
        ("mps", "max_bond", [2, 8, 4], {"max_bond", "fidelity"}),
        ("mps", "cutoff", np.array([1e-2, 1e-6, 1e-4]), {"max_bond", "fidelity"}),
        ("pauli", "cutoff", (1e-1, 1e-3, 1e-2), {"terms", "dropped_norm"}),
        ("pauli", "max_terms", range(10, 100, 40)[::-1], {"terms", "dropped_norm"}),
    ],
)
def test_each_run_of_a_list_is_the_run_with_that_cap(engine, keyword, values, figures):
    exact = psifos.run(CHAIN, **ASKED).expectations
    study = pickle.loads(pickle.dumps(psifos.run(CHAIN, **ASKED, engine=engine, **{keyword: values})))
    assert [run.caps for run in study.convergence] == [{keyword: value} for value in values]
    for run in study.convergence:
        alone = psifos.run(CHAIN, **ASKED, engine=engine, **run.caps)
        assert (run.expectations.tolist(), run.truncation) == (alone.expectations.tolist(), alone.truncation)
        assert not run.exact and run.truncation.keys() == figures and not alone.convergence
        assert all(abs(run.expectations - exact) <= run.expectation_errors)
        assert all(run.expectation_errors <= 1 + abs(run.expectations - [0, 2]) + 1e-12)
    finest = (min if keyword == "cutoff" else max)(study.convergence, key=lambda run: run.caps[keyword])
    assert study.caps == finest.caps and study.expectations.tolist() == finest.expectations.tolist()


def test_the_plot_follows_each_value_over_the_caps():
    study = psifos.run(CHAIN, **ASKED, engine="mps", max_bond=[1, 2, 4])
    for number, (line,) in zip(range(2), curves(study), strict=True):
        values = [run.expectations[number] for run in study.convergence]
        assert np.corrcoef(line[:, 1], values)[0, 1] == pytest.approx(-1, abs=1e-4)


def test_the_plot_of_a_sweep_has_a_curve_for_each_run():
    angles = [0.1, 0.5, 0.7, 1.2]
    study = psifos.run(CHAIN, observable="Z4", sweep={"a": angles}, engine="mps", max_bond=[1, 2, 4])
    (lines,) = curves(study)
    values = np.ravel([run.expectations for run in study.convergence])
    assert np.corrcoef(lines[:, :, 1].ravel(), values)[0, 1] == pytest.approx(-1, abs=1e-4)
    assert np.corrcoef(lines[0, :, 0], angles)[0, 1] == pytest.approx(1, abs=1e-4)
    assert study.truncation["fidelity"] == min(point.truncation["fidelity"] for point in study.points)


def test_the_plot_of_shots_has_their_likeliest_outcomes():
    study = psifos.run(CHAIN, param={"a": 0.4}, shots=100, seed=1, engine="mps", max_bond=[1, 4])
    assert len(curves(study)) == 4 and max(study.counts, key=study.counts.get) in study._repr_html_()


def test_independent_groups_multiply_their_fidelities():
    def chain(name):
        return f"qubit[30] {name};" + 12 * LAYER.replace("q[", f"{name}[").replace("9]", "29]").replace(
            "8]", "28]"
        )

    header = 'include "stdgates.inc"; input float a;'
    one, two = (
        psifos.run(header + text, param={"a": 0.4}, max_bond=3)
        for text in (chain("q"), chain("q") + chain("r"))
    )
    assert two.truncation == pytest.approx({"max_bond": 3, "fidelity": one.truncation["fidelity"] ** 2})
    assert one.truncation["fidelity"] < 0.99 and two.error <= 2


def test_a_gradient_reports_the_worst_of_its_runs():
    # At this angle only a shifted run is entangled.
    text = 'include "stdgates.inc"; input float a; qubit[2] q; ry(a) q[0]; cx q[0], q[1];'
    asked = {"observable": "Z1", "param": {"a": 0}, "engine": "mps", "max_bond": 1}
    assert psifos.run(text, **asked).exact
    result = psifos.run(text, **asked, gradient=True)
    assert not result.exact and result.truncation["fidelity"] == pytest.approx(0.5)
    assert abs(result.gradients[0, 0]) <= result.gradient_errors[0, 0]
