"""Message authentication codes built on universal hashing.

`mac` and `Key` tag messages, and `tag_tree` and `verify_tree` tag files. `Hctr2` encrypts.
"""

from . import ssh
from ._native import VERSION as __version__
from ._native import (
    Algorithm,
    Hctr2,
    Key,
    MismatchError,
    Stream,
    algorithms,
    backend,
    mac,
    random_nonce,
)
from ._report import Finding, Move, Report, ScrubReport
from ._tree import accept_tree, keygen, scrub_tree, status_tree, tag_tree, verify_tree

__all__ = [
    "Algorithm",
    "Finding",
    "Hctr2",
    "Key",
    "MismatchError",
    "Move",
    "Report",
    "ScrubReport",
    "Stream",
    "__version__",
    "accept_tree",
    "algorithms",
    "backend",
    "keygen",
    "mac",
    "random_nonce",
    "scrub_tree",
    "ssh",
    "status_tree",
    "tag_tree",
    "verify_tree",
]
