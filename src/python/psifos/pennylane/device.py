"""What PennyLane asks of a device: preprocessing, execution and derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pennylane as qp
from pennylane.devices import Device, ExecutionConfig, preprocess
from pennylane.devices.modifiers import simulator_tracking, single_tape_support
from pennylane.exceptions import DeviceError
from pennylane.measurements import (
    ClassicalShadowMP,
    ExpectationMP,
    MeasurementProcess,
    SampleMeasurement,
    ShadowExpvalMP,
)
from pennylane.operation import Operator
from pennylane.tape import QuantumScript

from psifos._options import RunOptions, native_options, require_single_caps
from psifos._plan import Plan
from psifos.pennylane.alike import join_alike
from psifos.pennylane.best_method import in_place_of_shifts, traced_in_observables
from psifos.pennylane.broadcasts import add_batch_transform, sweep_or_expand
from psifos.pennylane.frameworks import link_broadcasts
from psifos.pennylane.operations import (
    RULES,
    TABLE_NAMES,
    batch_size,
    is_differentiable,
    is_supported,
    is_trainable,
)
from psifos.pennylane.outcomes import readings_of
from psifos.pennylane.regularize import regularize, regularizing
from psifos.pennylane.simulation import (
    Simulation,
    has_adjoint_derivative,
    one_or_tuple,
    postselects,
)
from psifos.pennylane.tracing import derivative_order

NAME = "psifos.qubit"
MID_CIRCUIT_METHODS = (None, "device", "one-shot", "tree-traversal", "deferred")
# What PennyLane's graph of decompositions aims for, where it is enabled.
_GATES = {
    *TABLE_NAMES,
    *RULES,
    "MultiRZ",
    "PauliRot",
    "FermionicSingleExcitation",
    "FermionicDoubleExcitation",
}
_GATES |= {"PauliRotations", "Identity", "QubitUnitary", "DiagonalQubitUnitary"}
TARGET_GATES = {form.format(name) for name in _GATES for form in ("{}", "C({})", "Adjoint({})")}
TARGET_GATES |= {"Toffoli", "MultiControlledX", "ControlledPhaseShift", "CRX", "CRY", "CRZ", "MidMeasureMP"}


def _can_be_sampled(process: MeasurementProcess) -> bool:
    if not isinstance(process, SampleMeasurement):
        return isinstance(process, ClassicalShadowMP | ShadowExpvalMP)
    observable = process.obs
    if observable is None or (isinstance(process, ExpectationMP) and observable.pauli_rep is not None):
        return True
    return all(
        each.word is not None or each.process.obs.has_diagonalizing_gates for each in readings_of(process)
    )


def _is_supported_for_adjoint(op: Operator) -> bool:
    return is_supported(op) and (is_differentiable(op) or not is_trainable(op))


@qp.transform
def _decompose(tape: QuantumScript, is_kept: Callable[[Operator], bool], wires: Any) -> Any:
    # A state that is prepared first is taken whole, unless it is to be differentiated.
    keeps_state = is_kept is is_supported or not any(map(is_trainable, tape.operations[:1]))
    return preprocess.decompose(
        tape,
        is_kept,
        skip_initial_state_prep=keeps_state,
        device_wires=wires,
        target_gates=TARGET_GATES,
        name=NAME,
    )


def _own_choice(
    config: ExecutionConfig | None, tape: QuantumScript | None
) -> tuple[Any, dict[str, object]] | None:
    if config is None or tape is None or config.gradient_method != "best":
        return None
    return in_place_of_shifts(tape)


def _with_order(config: ExecutionConfig, tape: QuantumScript | None) -> ExecutionConfig:
    """PennyLane gives 0 for the derivatives beyond `max_diff`, so that is raised to what is being taken."""
    if tape is None or (order := derivative_order(tape)) <= config.derivative_order:
        return config
    return replace(config, derivative_order=order)


def _generator(seed: Any) -> np.random.Generator:
    if seed is None or (isinstance(seed, str) and seed == "global"):
        seed = np.random.randint(2**31)
    try:
        # A key of JAX is an array, but none that NumPy takes for one.
        return np.random.default_rng(seed.tolist() if hasattr(seed, "tolist") else seed)
    except (TypeError, ValueError) as error:
        raise DeviceError(
            f"the seed is {seed!r}, but must be a NumPy generator, or whole numbers that are not negative"
        ) from error


def _nested(tape: QuantumScript, values: Any, jacobian: Any) -> tuple[Any, Any]:
    """In PennyLane's forms. For a broadcast parameter, each row has its derivative by its own value."""
    if batch_size(tape) is None:
        values, jacobian = values[:, 0], [[np.array(entry) for entry in row[:, 0]] for row in jacobian]
    return one_or_tuple(list(values)), one_or_tuple([one_or_tuple(list(row)) for row in jacobian])


def _product(simulation: Simulation, tape: QuantumScript, cotangent: Any) -> tuple[Any, ...]:
    own = cotangent if isinstance(cotangent, tuple | list) or len(tape.measurements) > 1 else [cotangent]
    weights = np.array(np.broadcast_arrays(*own), dtype=float)
    values = tape.get_parameters()
    product: Any
    if rows := batch_size(tape):
        by_row = simulation.gradients(tape, np.broadcast_to(weights.T, (rows, len(weights))))[1][0]
        product = [each if np.ndim(value) else each.sum() for each, value in zip(by_row, values, strict=True)]
    elif weights.ndim == 1:
        product = simulation.gradients(tape, weights[None])[1][0, :, 0]
    else:
        product = np.tensordot(simulation.gradients(tape)[1][:, :, 0], weights, (0, 0))
    # What is neither an angle nor a row of them counts as constant.
    pairs = zip(product, values, strict=True)
    return tuple(each if np.shape(value) in ((), (rows,)) else np.zeros_like(value) for each, value in pairs)


@simulator_tracking
@single_tape_support
class PsifosQubit(Device):
    """Takes the options of `psifos.run` that say how to simulate, such as `backend` and `precision`.

    Without a `seed`, one is drawn from NumPy's global generator, as PennyLane's own devices do.
    """

    name = NAME

    def __init__(self, wires: Any = None, shots: Any = None, **options: Unpack[RunOptions]) -> None:
        super().__init__(wires=wires, shots=shots)
        self._rng = _generator(options.pop("seed", None))
        self._options = self._checked(dict(options))
        self.plans: list[Plan] = []
        """The plan of each native run that the latest batch of tapes took."""
        self.truncations: list[dict[str, float]] = []
        """For each of those runs, its `error` and what applies of `psifos.Result.truncation`."""

    @staticmethod
    def _checked(options: dict[str, object]) -> dict[str, object]:
        if unknown := options.keys() - (RunOptions.__optional_keys__ - {"seed"}):
            known = ", ".join(RunOptions.__annotations__)
            raise DeviceError(f"{NAME} has no option '{min(unknown)}'; use wires, {known}")
        native_options(options)
        require_single_caps(options)
        return options

    def setup_execution_config(
        self, config: ExecutionConfig | None = None, circuit: QuantumScript | None = None
    ) -> ExecutionConfig:
        config = _with_order(config or ExecutionConfig(), circuit)
        self._checked(dict(config.device_options))
        if config.mcm_config.mcm_method not in MID_CIRCUIT_METHODS:
            raise DeviceError(f"mcm_method {config.mcm_config.mcm_method} is not supported on {NAME}")
        if config.mcm_config.postselect_mode == "fill-shots":
            raise DeviceError(f"postselect_mode 'fill-shots' is not supported on {NAME}; use 'hw-like'")
        if method := _own_choice(config, circuit):
            config = replace(config, gradient_method=method[0], gradient_keyword_arguments=method[1])
        if getattr(config.gradient_method, "expand_transform", None):
            config = replace(config, gradient_method=regularizing(config.gradient_method, config))
        is_adjoint = config.gradient_method in ("best", "adjoint", "device")
        defaults = {
            "use_device_gradient": is_adjoint,
            "grad_on_execution": is_adjoint,
            "use_device_jacobian_product": False,
        }
        unset = {name: value for name, value in defaults.items() if getattr(config, name) is None}
        return replace(config, gradient_method="adjoint" if is_adjoint else config.gradient_method, **unset)

    def preprocess_transforms(self, execution_config: ExecutionConfig | None = None) -> qp.CompilePipeline:
        config = execution_config or ExecutionConfig()
        is_adjoint = config.gradient_method == "adjoint"
        pipeline = qp.CompilePipeline()
        if config.mcm_config.mcm_method == "deferred":
            pipeline.add_transform(qp.defer_measurements, allow_postselect=False)
        # Like tapes are joined before their templates are taken apart, and again afterwards.
        add_batch_transform(pipeline, join_alike)
        # A gradient transform has done so already.
        if is_adjoint or config.gradient_method is None:
            pipeline.add_transform(regularize, config)
        is_kept = _is_supported_for_adjoint if is_adjoint else is_supported
        pipeline.add_transform(_decompose, is_kept, self.wires)
        add_batch_transform(pipeline, join_alike)
        pipeline.add_transform(preprocess.device_resolve_dynamic_wires, wires=self.wires)
        pipeline.add_transform(preprocess.validate_device_wires, self.wires, name=NAME)
        pipeline.add_transform(
            preprocess.validate_measurements, sample_measurements=_can_be_sampled, name=NAME
        )
        # PennyLane looks for broadcast_expand in the default pipeline. Without it, jax.vmap would add an axis
        # to any parameter, even a broadcast one.
        pipeline.add_transform(sweep_or_expand if execution_config else qp.transforms.broadcast_expand)
        if is_adjoint:
            pipeline.add_transform(preprocess.no_sampling, name=f"adjoint on {NAME}")
            pipeline.add_transform(preprocess.validate_adjoint_trainable_params)
            add_batch_transform(pipeline, partial(link_broadcasts, device=self, config=config))
        return pipeline

    def supports_derivatives(
        self, execution_config: ExecutionConfig | None = None, circuit: QuantumScript | None = None
    ) -> bool:
        # PennyLane lets a device choose the best method only if the device claims to have one.
        return (
            self.supports_vjp(execution_config, circuit) or _own_choice(execution_config, circuit) is not None
        )

    def supports_vjp(
        self, execution_config: ExecutionConfig | None = None, circuit: QuantumScript | None = None
    ) -> bool:
        if execution_config is None:
            return True
        config = _with_order(execution_config, circuit)
        method = config.gradient_method
        if method not in ("best", "adjoint", "device") or config.derivative_order > 1:
            return False
        if circuit is None:
            return True
        if (
            circuit.shots
            or postselects(circuit)
            or not all(map(has_adjoint_derivative, circuit.measurements))
        ):
            return False
        # The adjoint method takes observables as constant. Whoever names it is warned of that.
        if method == "best" and traced_in_observables(circuit):
            return False
        # The rows of a batch differ only in their values.
        tape = regularize(circuit, replace(config, gradient_method="adjoint"))[0][0]
        try:
            _decompose(tape, _is_supported_for_adjoint, self.wires)
        except DeviceError:
            return False
        return True

    def _simulation(self, config: ExecutionConfig | None) -> Simulation:
        simulation = Simulation(self._options | dict(config.device_options if config else {}), self._rng)
        self.plans, self.truncations = simulation.plans, simulation.truncations
        return simulation

    def execute(
        self, circuits: Sequence[QuantumScript], execution_config: ExecutionConfig | None = None
    ) -> Any:
        tapes, part = join_alike(circuits)
        return part(list(map(self._simulation(execution_config).results, tapes)))

    def _differentiate(
        self, circuits: Sequence[QuantumScript], config: ExecutionConfig | None
    ) -> tuple[Any, Any]:
        simulation = self._simulation(config)
        tapes, part = join_alike(circuits, by_trainable=True)
        pairs = [_nested(tape, *simulation.gradients(tape)) for tape in tapes]
        jacobians = list(part([jacobian for _, jacobian in pairs]))
        for number, tape in enumerate(circuits):
            if batch_size(tape) and not tape.trainable_params:
                # This is the one empty Jacobian that PennyLane can multiply by a cotangent with rows.
                jacobians[number] = one_or_tuple([np.zeros(0) for _ in tape.measurements])
        return part([values for values, _ in pairs]), tuple(jacobians)

    def execute_and_compute_derivatives(
        self, circuits: Sequence[QuantumScript], execution_config: ExecutionConfig | None = None
    ) -> Any:
        return self._differentiate(circuits, execution_config)

    def compute_derivatives(
        self, circuits: Sequence[QuantumScript], execution_config: ExecutionConfig | None = None
    ) -> Any:
        return self._differentiate(circuits, execution_config)[1]

    def compute_vjp(
        self,
        circuits: Sequence[QuantumScript],
        cotangents: Sequence[Any],
        execution_config: ExecutionConfig | None = None,
    ) -> Any:
        simulation = self._simulation(execution_config)
        return tuple(_product(simulation, *pair) for pair in zip(circuits, cotangents, strict=True))
