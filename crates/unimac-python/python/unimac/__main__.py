"""The `unimac` command: the program that Cargo builds, inside the extension module."""

import os
import signal
import sys

from . import _native


def main() -> int:
    """Undo what Python's start does differently from a Rust program's, and run the command."""
    # Python's handler would only take a note, which nobody reads until the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Were a standard stream closed, the next file to be opened would get the command's output.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    return _native.command(["unimac", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
