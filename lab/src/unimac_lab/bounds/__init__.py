"""Exact collision and difference probabilities of hash families, at toy sizes.

These are the names that a file of your own families needs.
"""

from .toy import Space, Toy, family, vectors

__all__ = ["Space", "Toy", "family", "vectors"]
