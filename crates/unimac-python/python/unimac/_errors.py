"""Every bad argument raises a `ValueError`. These are also what Python's conventions ask for."""


class ArgumentTypeError(TypeError, ValueError):
    """An argument has the wrong type."""


class ArgumentOverflowError(OverflowError, ValueError):
    """A number is negative, or too large."""
