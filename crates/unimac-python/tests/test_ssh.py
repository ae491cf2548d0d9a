"""AsyncSSH with our UMAC, against OpenSSH's own server on loopback."""

import asyncio
import getpass
import os
import shutil
import socket
import subprocess
import time

import asyncssh
import asyncssh_umac
import pytest

import unimac
from unimac import ssh

# An AEAD would make the MAC idle.
CIPHER = "aes128-ctr"


class Server:
    def __init__(self, folder):
        host_key, self.user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
        (folder / "host").touch(0o600)
        host_key.write_private_key(folder / "host")
        self.user_key.write_public_key(folder / "authorized")
        self.known_hosts = ([host_key.convert_to_public()], [], [])
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.log = folder / "log"
        self.log.touch()
        settings = [
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {folder / 'host'}",
            f"AuthorizedKeysFile {folder / 'authorized'}",
            "AuthenticationMethods publickey",
            "DisableForwarding yes",
            "ForceCommand cat",
            "PidFile none",
            "StrictModes no",
            f"MACs {','.join(ssh.NAMES)}",
        ]
        (folder / "config").write_text("\n".join(settings) + "\n")
        sshd = shutil.which("sshd") or "/usr/sbin/sshd"
        self.process = subprocess.Popen([sshd, "-D", "-f", folder / "config", "-E", self.log])

    def wait_for(self, words, since=0):
        for _ in range(1200):
            if words.encode() in self.log.read_bytes()[since:]:
                return
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        pytest.fail(f"sshd never said {words!r}:\n{self.log.read_text()}")

    def echo(self, name, data):
        """Sends data through `cat`, under the MAC of that name."""

        async def talk():
            async with asyncssh.connect(
                "127.0.0.1",
                self.port,
                config=None,
                agent_path=None,
                username=getpass.getuser(),
                client_keys=[self.user_key],
                known_hosts=self.known_hosts,
                encryption_algs=[CIPHER],
                mac_algs=[name],
                compression_algs=None,
                rekey_bytes=12 << 20,
            ) as connection:
                agreed = ["send_mac", "recv_mac", "send_cipher", "recv_cipher"]
                assert list(map(connection.get_extra_info, agreed)) == [name, name, CIPHER, CIPHER]
                process = await connection.create_process("cat", encoding=None)
                process.stdin.write(data)
                process.stdin.write_eof()
                echoed = await process.stdout.read()
                if len(echoed) < len(data):
                    # After any data that it has, the stream gives the reason why it ended.
                    await process.stdout.read()
                return echoed

        return asyncio.run(asyncio.wait_for(talk(), 300))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    asyncssh_umac.register()
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # Debian's service would make this.
    server = Server(tmp_path_factory.mktemp("sshd"))
    with server.process:
        try:
            server.wait_for("Server listening on 127.0.0.1")
            yield server
        finally:
            server.process.terminate()


def intercept(monkeypatch, method, wrapper):
    real = getattr(asyncssh_umac.Umac, method)
    monkeypatch.setattr(asyncssh_umac.Umac, method, lambda *arguments: wrapper(real, *arguments))


@pytest.mark.parametrize("name", ssh.NAMES)
def test_32_mib_each_way_with_a_rekey(server, name, rng, monkeypatch):
    covered = {"sign": {}, "verify": {}}
    for method, by_key in covered.items():

        def count(real, mac, sequence, packet, *tag, by_key=by_key):
            by_key[mac] = by_key.get(mac, 0) + len(packet)
            return real(mac, sequence, packet, *tag)

        intercept(monkeypatch, method, count)
    data = rng.randbytes(32 << 20)
    intact = server.echo(name, data) == data  # Outside the assertion, which would print both.
    assert intact
    for by_key in covered.values():
        assert sum(by_key.values()) > len(data)
        assert sum(size > 1 << 20 for size in by_key.values()) >= 2


def flip(tag, packet):
    """Spoils the tags of full packets only, so that the handshake goes through."""
    return bytes([tag[0] ^ (len(packet) > 8000)]) + tag[1:]


@pytest.mark.parametrize("name", ssh.NAMES)
def test_the_server_hangs_up_on_a_corrupted_tag(server, name, monkeypatch):
    since = server.log.stat().st_size
    intercept(monkeypatch, "sign", lambda real, mac, n, packet: flip(real(mac, n, packet), packet))
    with pytest.raises((asyncssh.DisconnectError, ConnectionError)):
        server.echo(name, bytes(20_000))
    server.wait_for("Corrupted MAC on input", since)


@pytest.mark.parametrize("name", ssh.NAMES)
def test_the_client_hangs_up_on_a_corrupted_tag(server, name, monkeypatch):
    intercept(monkeypatch, "verify", lambda real, mac, n, p, tag: real(mac, n, p, flip(tag, p)))
    with pytest.raises(asyncssh.MACError):
        server.echo(name, bytes(1 << 20))


def test_a_sequence_number_is_a_nonce_and_is_used_once():
    mac = ssh.PacketMac("umac-64@openssh.com", bytes(ssh.KEY_LEN))
    last = (1 << 32) - 1
    assert mac.tag(last, b"x") == unimac.mac("umac64", bytes(16), last.to_bytes(8), b"x")
    for sequence, why in [
        (last, "repeat"),
        (last - 1, "repeat"),
        (-1, "32 bits"),
        (last + 1, "32 bits"),
    ]:
        with pytest.raises(ValueError, match=why):
            mac.tag(sequence, b"y")
    with pytest.raises(ValueError, match="umac-128-etm"):
        ssh.PacketMac("hmac-md5", bytes(16))
