"""How a circuit was, or would be, simulated."""

from __future__ import annotations

import json
from typing import Any

from psifos import _core
from psifos._pictures import plan_picture


class Plan(dict[str, Any]):
    """What the command's JSON has under "plan". It prints as `psifos explain` does."""

    def __init__(self, native: _core.Result | _core.sampling.Sampler) -> None:
        super().__init__(json.loads(native.plan_json()))
        self._text = native.plan_text()

    def __str__(self) -> str:
        return self._text.rstrip("\n")

    def __repr__(self) -> str:
        engines = dict.fromkeys(f"{region['engine']} on {region['backend']}" for region in self["regions"])
        return f"<Plan {self['strategy']}: {', '.join(engines) or 'nothing to run'}>"

    def _repr_html_(self) -> str:
        return plan_picture(self)
