"""UMAC for SSH packets, as OpenSSH defines it."""

from typing import Final

from ._native import SSH_KEY_LEN, SSH_NAMES, PacketMac

__all__ = ["KEY_LEN", "NAMES", "PacketMac"]

NAMES: Final = tuple(SSH_NAMES)
"""The names of the MACs, in the order in which to offer them."""

KEY_LEN: Final = SSH_KEY_LEN
"""The length of the integrity key to take from the key exchange."""
