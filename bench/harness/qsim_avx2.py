"""Imports qsim with its AVX2 kernels. It would pick the CPU's best, and only one kind loads in a process."""

import importlib
import sys
from unittest import mock

# The codes of its detection: 1 is AVX2, and it takes a GPU's answer that it does not know for none.
sys.modules["qsimcirq.qsim_decide"] = mock.Mock(**{"detect_instructions.return_value": 1})
if (loaded := importlib.import_module("qsimcirq").qsim.__name__) != "qsimcirq.qsim_avx2":
    raise ImportError(f"qsim loaded {loaded}, and not its AVX2 kernels")
