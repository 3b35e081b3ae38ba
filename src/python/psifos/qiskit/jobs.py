"""Jobs that have ended. Runs are made in the caller's thread, where Ctrl-C can reach them."""

import uuid
from typing import Any

from qiskit.primitives import BasePrimitiveJob, PrimitiveResult
from qiskit.providers import BackendV2, JobError, JobStatus, JobV1
from qiskit.result import Result


class _Finished:
    _result: Any

    def result(self, timeout: float | None = None) -> Any:
        return self._result

    def status(self) -> JobStatus:
        return JobStatus.DONE

    def done(self) -> bool:
        return True

    def running(self) -> bool:
        return False

    def cancelled(self) -> bool:
        return False

    def in_final_state(self) -> bool:
        return True

    def cancel(self) -> bool:
        return False


class BackendJob(_Finished, JobV1):
    def __init__(self, backend: BackendV2, result: Result) -> None:
        super().__init__(backend, result.job_id)
        self._result = result

    def submit(self) -> None:
        raise JobError("the job has already run")


class PrimitiveJob(_Finished, BasePrimitiveJob):
    def __init__(self, results: list[Any]) -> None:
        super().__init__(str(uuid.uuid4()))
        self._result = PrimitiveResult(results, metadata={"version": 2})
