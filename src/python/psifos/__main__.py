"""Starts the `psifos` command that the package holds."""

import os
import signal
import sys

from psifos import _core


def main() -> None:
    program = os.path.join(os.path.dirname(_core.__file__), "bin", "psifos")
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
