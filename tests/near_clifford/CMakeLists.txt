# Each program has a line of its own.
