"""The parts of bench/race.py. docs/performance.md gives the method."""
