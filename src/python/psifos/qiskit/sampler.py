"""The counterpart of Aer's SamplerV2."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import ClassicalRegister, QuantumCircuit
from qiskit.primitives import BaseSamplerV2, BitArray, DataBin, SamplerPubResult
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit.providers import BackendV2

from psifos._options import warn
from psifos._result import unpack
from psifos.qiskit.alike import Member, join_alike
from psifos.qiskit.jobs import PrimitiveJob
from psifos.qiskit.primitive import Primitive, PrimitiveOptions, pub_metadata, table_of
from psifos.qiskit.runner import Run, metadata_of

Packed = dict[ClassicalRegister, NDArray[np.uint8]]
"""By row, shot and byte, the highest first."""

# Pubs are joined up to this many shots, which a run holds all at once.
_MOST_SHOTS = 1 << 24
_SHOTS_UNPACKED = 1 << 16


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
        members = [
            Member(
                pub.circuit, table_of(pub.circuit, pub.parameter_values), pub.shots, _MOST_SHOTS // pub.shots
            )
            for pub in coerced
        ]
        results: dict[int, SamplerPubResult] = {}
        for circuit, table, rows in join_alike(members):
            shots = coerced[min(rows)].shots
            runs = runner.sample(circuit, table, shots)
            packed, metadata = _packed(circuit, runs, len(table), shots), metadata_of(runs)
            for number, own in rows.items():
                results[number] = _result(coerced[number], packed, own, metadata)
        return PrimitiveJob([results[number] for number in range(len(coerced))])


def _packed(circuit: QuantumCircuit, runs: Sequence[Run], rows: int, shots: int) -> Packed:
    places = {register: [circuit.find_bit(bit).index for bit in register] for register in circuit.cregs}
    packed = {each: np.empty((rows * shots, (each.size + 7) // 8), np.uint8) for each in places}
    done = 0
    for run in runs:
        words = run.result.all_shots()
        words = words.reshape(-1, words.shape[2])
        for first in range(0, len(words), _SHOTS_UNPACKED):
            bits = unpack(words[first : first + _SHOTS_UNPACKED], circuit.num_clbits)
            for register, array in packed.items():
                octets = np.packbits(bits[:, places[register]], axis=1, bitorder="little")
                array[done : done + len(bits)] = octets[:, ::-1]
            done += len(bits)
    return {register: array.reshape(rows, shots, array.shape[1]) for register, array in packed.items()}


def _result(pub: SamplerPub, packed: Packed, rows: slice, metadata: Mapping[str, Any]) -> SamplerPubResult:
    arrays = {
        register.name: BitArray(array[rows].reshape(pub.shape + array.shape[1:]), register.size)
        for register, array in packed.items()
    }
    data = DataBin(**arrays, shape=pub.shape)
    return SamplerPubResult(data, pub_metadata(pub.circuit, metadata, shots=pub.shots))
