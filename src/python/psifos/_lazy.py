"""What a run returns is read from native memory only when it is asked for."""

from functools import cached_property

from psifos import _core


class Lazy:
    """Pickling and copying read every cached property, and leave the native result behind."""

    def __init__(self, native: _core.Result) -> None:
        self._native = native

    def __getstate__(self) -> dict[str, object]:
        for name in dir(type(self)):
            if isinstance(getattr(type(self), name), cached_property):
                getattr(self, name)
        return {name: value for name, value in vars(self).items() if name != "_native"}
