"""The research lab of unimac: check a bound, and search for AES-based universal hashes."""
