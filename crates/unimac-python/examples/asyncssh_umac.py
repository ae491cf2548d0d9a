"""Gives AsyncSSH its four UMACs from unimac. Copy this file, and call `register()` once.

It relies on `asyncssh.mac`, which is not part of AsyncSSH's documented interface.
"""

import asyncssh.mac

from unimac import MismatchError, ssh


class Umac(asyncssh.mac.MAC):
    """AsyncSSH makes one for each direction, at each key exchange."""

    def __init__(self, key: bytes, tag_len: int, name: str) -> None:
        self._mac = ssh.PacketMac(name, key)

    def sign(self, seq: int, packet: bytes) -> bytes:
        return self._mac.tag(seq, packet)

    def verify(self, seq: int, packet: bytes, sig: bytes) -> bool:
        try:
            self._mac.verify(seq, packet, sig)
        except MismatchError:
            return False
        return True


def register() -> None:
    """Replace AsyncSSH's own UMACs, if it has found Nettle, or else offer ours after its HMACs."""
    for name in ssh.NAMES:
        shape = ssh.PacketMac(name, bytes(ssh.KEY_LEN))
        asyncssh.mac.register_mac_alg(
            name.encode(),
            ssh.KEY_LEN,
            shape.tag_len,
            shape.is_encrypt_then_mac,
            Umac,
            (name,),
            default=True,
        )
    for names in (asyncssh.mac.get_mac_algs(), asyncssh.mac.get_default_mac_algs()):
        names[:] = dict.fromkeys(names)  # A name that was there before is now there twice.
