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
from ._tree import Finding, Report, keygen, tag_tree, verify_tree

__all__ = [
    "Algorithm",
    "Finding",
    "Hctr2",
    "Key",
    "MismatchError",
    "Report",
    "Stream",
    "__version__",
    "algorithms",
    "backend",
    "keygen",
    "mac",
    "random_nonce",
    "ssh",
    "tag_tree",
    "verify_tree",
]
