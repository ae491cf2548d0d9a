"""Turn a candidate into C, check that against the simulator, and time it."""
