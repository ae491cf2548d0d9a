"""The one exception that the command reports as a message instead of a traceback."""


class LabError(Exception):
    """The job cannot be done. The message names the cause."""
