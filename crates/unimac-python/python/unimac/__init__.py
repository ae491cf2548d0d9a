"""Message authentication codes built on universal hashing.

`mac` and `Key` tag messages, and `tag_tree` and `verify_tree` tag files. `Tree` reads
files and checks them as it does. `Hctr2` encrypts.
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
from ._reads import Tree
from ._report import Copied, CopyReport, Finding, Move, Report, ScrubReport
from ._tree import (
    accept_tree,
    copy_tree,
    diff_tree,
    export_tree,
    keygen,
    repair_tree,
    scrub_tree,
    status_tree,
    tag_tree,
    verify_tree,
)

__all__ = [
    "Algorithm",
    "Copied",
    "CopyReport",
    "Finding",
    "Hctr2",
    "Key",
    "MismatchError",
    "Move",
    "Report",
    "ScrubReport",
    "Stream",
    "Tree",
    "__version__",
    "accept_tree",
    "algorithms",
    "backend",
    "copy_tree",
    "diff_tree",
    "export_tree",
    "keygen",
    "mac",
    "random_nonce",
    "repair_tree",
    "scrub_tree",
    "ssh",
    "status_tree",
    "tag_tree",
    "verify_tree",
]
