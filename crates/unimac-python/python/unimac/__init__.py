"""Message authentication codes built on universal hashing.

`mac` and `Key` tag messages, and `tag_tree` and `verify_tree` tag files.
"""

from . import ssh
from ._native import VERSION as __version__
from ._native import (
    Algorithm,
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
