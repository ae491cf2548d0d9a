"""Message authentication codes built on universal hashing.

`channel` guards packets, and `mac` and `Key` tag single messages. `tag_tree` and `verify_tree` tag
files, and `Tree` checks files as it reads them. `Hctr2` encrypts.
"""

from . import ssh
from ._history import (
    Generation,
    Log,
    Pruned,
    PruneReport,
    Version,
    log_tree,
    prune_tree,
    restore_tree,
)
from ._native import VERSION as __version__
from ._native import (
    Algorithm,
    Hctr2,
    Key,
    MismatchError,
    Receiver,
    ReplayedError,
    Sender,
    StaleError,
    Stream,
    algorithms,
    backend,
    channel,
    mac,
    random_nonce,
)
from ._reads import Tree
from ._report import Action, Copied, CopyReport, Finding, Move, Report, ScrubReport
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
    "Action",
    "Algorithm",
    "Copied",
    "CopyReport",
    "Finding",
    "Generation",
    "Hctr2",
    "Key",
    "Log",
    "MismatchError",
    "Move",
    "PruneReport",
    "Pruned",
    "Receiver",
    "ReplayedError",
    "Report",
    "ScrubReport",
    "Sender",
    "StaleError",
    "Stream",
    "Tree",
    "Version",
    "__version__",
    "accept_tree",
    "algorithms",
    "backend",
    "channel",
    "copy_tree",
    "diff_tree",
    "export_tree",
    "keygen",
    "log_tree",
    "mac",
    "prune_tree",
    "random_nonce",
    "repair_tree",
    "restore_tree",
    "scrub_tree",
    "ssh",
    "status_tree",
    "tag_tree",
    "verify_tree",
]
