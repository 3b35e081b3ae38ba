"""What the Sampler and the Estimator share: a backend, and Aer's ways of setting its options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, Self, TypeVar

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives.containers import BindingsArray
from qiskit.providers import BackendV2

from psifos.errors import InputError
from psifos.qiskit.backend import TARGET_OPTIONS, PsifosBackend
from psifos.qiskit.options import overrides
from psifos.qiskit.runner import Runner, Table


@dataclass(slots=True)
class PrimitiveOptions:
    """They may be changed between runs. The slots make a misspelt name an error."""

    seed_simulator: int | np.random.Generator | None = None
    backend_options: dict[str, Any] = field(default_factory=dict)
    run_options: dict[str, Any] = field(default_factory=dict)


Own = TypeVar("Own", bound=PrimitiveOptions)


class Primitive(Generic[Own]):
    def __init__(
        self,
        kind: type[Own],
        backend: BackendV2 | None,
        options: Mapping[str, Any] | None,
        backend_options: Mapping[str, Any],
        **keywords: Any,
    ) -> None:
        names = [each.name for each in fields(kind)]
        for name in options or ():
            if name not in names:
                raise InputError(
                    f"the {type(self).__name__} has no option '{name}'; the options are {', '.join(names)}"
                )
        given = {name: value for name, value in keywords.items() if value is not None}
        self.options = kind(**{**(options or {}), **given})
        self.options.backend_options = {**self.options.backend_options, **backend_options}
        if not isinstance(backend, PsifosBackend):
            own = self.options.backend_options
            backend = PsifosBackend(**own) if backend is None else PsifosBackend.from_backend(backend, **own)
        self.backend = backend
        self._options_of_call()

    @classmethod
    def from_backend(cls, backend: BackendV2, **options: Any) -> Self:
        """With the noise of a device, or the options of a simulator."""
        return cls(backend=backend, **options)

    @property
    def seed(self) -> int | np.random.Generator | None:
        return self.options.seed_simulator

    def _options_of_call(self) -> dict[str, Any]:
        options = self.options.backend_options | self.options.run_options
        if self.seed is not None:
            options["seed_simulator"] = self.seed
        return overrides({name: value for name, value in options.items() if name not in TARGET_OPTIONS})

    def _runner(self) -> Runner:
        return self.backend.runner(self._options_of_call())


def table_of(circuit: QuantumCircuit, values: BindingsArray) -> Table:
    array: Table = values.as_array(circuit.parameters)
    return array.reshape(values.size, circuit.num_parameters)


def pub_metadata(circuit: QuantumCircuit, of_runs: Mapping[str, Any], **own: Any) -> dict[str, Any]:
    return {**own, **of_runs, "circuit_metadata": circuit.metadata, "simulator_metadata": dict(of_runs)}
