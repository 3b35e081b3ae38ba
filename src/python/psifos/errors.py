"""Every error that Psifos raises on purpose derives from `Error`."""


class Error(Exception):
    """The base of the others."""


class InputError(Error, ValueError):
    """A circuit, option or file breaks a rule. The message names the place, the value and the rule."""


class LimitError(Error):
    """No plan fits the memory or time limits."""


class DeviceError(Error):
    """The GPU is unusable, occupied, or failed during the run."""


class WriteError(Error, OSError):
    """A file could not be written."""


class Stopped(Error):
    """The run has stopped with its progress in a checkpoint, from which the same call goes on."""


class SimulationWarning(UserWarning):
    """What the command would print as a warning."""
