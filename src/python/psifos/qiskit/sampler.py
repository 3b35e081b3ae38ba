"""The counterpart of Aer's SamplerV2."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, SamplerPubResult
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit.providers import BackendV2

from psifos._options import warn
from psifos.qiskit.jobs import PrimitiveJob
from psifos.qiskit.primitive import Primitive, PrimitiveOptions, pub_metadata, table_of
from psifos.qiskit.runner import Runner, rows_of


@dataclass(slots=True)
class SamplerOptions(PrimitiveOptions):
    default_shots: int | None = None
    """None leaves it to the backend's `shots`."""


class Sampler(Primitive[SamplerOptions], BaseSamplerV2):
    """Draws shots. Further keywords, such as `noise_model`, are options of PsifosBackend."""

    def __init__(
        self,
        *,
        default_shots: int | None = None,
        seed: int | np.random.Generator | None = None,
        options: Mapping[str, Any] | None = None,
        backend: BackendV2 | None = None,
        **backend_options: Any,
    ) -> None:
        super().__init__(
            SamplerOptions,
            backend,
            options,
            backend_options,
            default_shots=default_shots,
            seed_simulator=seed,
        )

    @property
    def default_shots(self) -> int:
        if self.options.default_shots is not None:
            return self.options.default_shots
        return int(self.backend.options_for(self._options_of_call())["shots"])

    def run(self, pubs: Iterable[Any], *, shots: int | None = None) -> PrimitiveJob:
        """Returns when the work is done."""
        coerced = [SamplerPub.coerce(pub, self.default_shots if shots is None else shots) for pub in pubs]
        for number, pub in enumerate(coerced):
            if not pub.circuit.cregs:
                warn(f"the circuit of pub {number} has no classical register, so its result is empty")
        runner = self._runner()
        return PrimitiveJob([_sample(runner, pub) for pub in coerced])


def _sample(runner: Runner, pub: SamplerPub) -> SamplerPubResult:
    circuit = pub.circuit
    table = table_of(circuit, pub.parameter_values)
    runs = runner.sample(circuit, table, pub.shots)
    places = {register: [circuit.find_bit(bit).index for bit in register] for register in circuit.cregs}
    packed = {each: np.empty((len(table), pub.shots, (each.size + 7) // 8), np.uint8) for each in places}
    for number, (result, row) in enumerate(rows_of(runs)):
        words = np.asarray(result.shots(row))
        bits = np.unpackbits(words.view(np.uint8), axis=1, count=circuit.num_clbits, bitorder="little")
        for register, array in packed.items():
            array[number] = np.packbits(bits[:, places[register]], axis=1, bitorder="little")[:, ::-1]
    arrays = {
        register.name: BitArray(array.reshape(pub.shape + array.shape[1:]), register.size)
        for register, array in packed.items()
    }
    return SamplerPubResult(DataBin(**arrays, shape=pub.shape), pub_metadata(circuit, runs, shots=pub.shots))
