"""The channel: in Python, and between Rust, C and Python over UDP.

Each program in `peers/` obeys the lines of its input. `start` trades random bytes with the other
end, and makes a channel. `receive` prints the payload of one datagram, or why it is refused. Any
other line is sent as a payload. All datagrams pass through the test, which is a bad network.
"""

import copy
import os
import pickle
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

import unimac
from unimac import MismatchError, ReplayedError, StaleError, channel

SECRET, SESSION = b"known to both ends", bytes(range(32))
ROLES = ("initiator", "responder")
WINDOW = 2048


def one_way(algorithm="umac128"):
    ends = [channel(algorithm, SECRET, SESSION, role) for role in ROLES]
    return ends[0][0], ends[1][1]


@pytest.mark.parametrize("role", ROLES)
def test_packets_are_as_specified(algorithm, role, rng):
    if algorithm.status == "legacy":
        with pytest.raises(ValueError, match="legacy"):
            channel(algorithm, SECRET, SESSION, role)
        return
    info = f"unimac channel 1 {algorithm.name} {role}".encode()
    key = HKDF(SHA256(), algorithm.key_len, SESSION, info).derive(SECRET)
    sender, own = channel(algorithm, SECRET, SESSION, role)
    _, receiver = channel(algorithm, SECRET, SESSION, ROLES[role == ROLES[0]])
    for counter, size in enumerate([0, 1, 1200, 100_000]):
        payload = rng.randbytes(size)
        covered = counter.to_bytes(8) + payload
        nonce = counter.to_bytes(algorithm.nonce_len) if algorithm.nonce_len else b""
        packet = sender.wrap(bytearray(payload))
        assert packet == covered + unimac.mac(algorithm, key, nonce, covered)
        assert len(packet) == size + sender.overhead
        assert receiver.unwrap(memoryview(packet)) == payload
        with pytest.raises(MismatchError):
            own.unwrap(packet)


def test_each_refusal_has_its_own_error():
    sender, receiver = one_way()
    packets = [sender.wrap(b"x") for _ in range(WINDOW + 1)]
    assert receiver.unwrap(packets[WINDOW]) == receiver.unwrap(packets[1]) == b"x"
    refused = [(packets[0], StaleError), (packets[1], ReplayedError)]
    refused += [(packets[2][:length], MismatchError) for length in range(len(packets[2]))]
    for packet, error in refused:
        with pytest.raises(MismatchError) as caught:
            receiver.unwrap(packet)
        assert type(pickle.loads(pickle.dumps(caught.value))) is error
    assert receiver.unwrap(packets[2]) == b"x"


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("secret has 15", (SECRET[:15], SESSION, "initiator")),
        ("session has 15", (SECRET, SESSION[:15], "initiator")),
        ("role", (SECRET, SESSION, "client")),
        ("str", (SECRET, SESSION, 1)),
        ("bytes-like", (SECRET.decode(), SESSION, "initiator")),
    ],
)
def test_bad_arguments_are_named(words, arguments):
    with pytest.raises(ValueError, match=words):
        channel("umac128", *arguments)


@pytest.mark.parametrize("half", one_way(), ids=["sender", "receiver"])
def test_neither_half_can_be_duplicated(half):
    ways = [copy.copy, copy.deepcopy, pickle.dumps, lambda half: pickle.dumps(half, 0)]
    for duplicate in [*ways, lambda half: type(half)()]:
        with pytest.raises(TypeError):
            duplicate(half)


@pytest.mark.parametrize("fork", ["os.fork()", "ctypes.PyDLL(None).fork()"])
def test_a_sender_fails_in_a_child(python, fork):
    printed = python(f"""
import ctypes, os
def new():
    return unimac.channel("umac128", bytes(16), os.urandom(16), "initiator")[0]
sender = new()
sender.wrap(b"")
if {fork}:
    os.wait()
    print(sender.wrap(b"")[7])
else:
    try:
        sender.wrap(b"")
    except ValueError as error:
        print(error)
    print(new().wrap(b"")[7], flush=True)
    os._exit(0)
""")
    refusal, *counters = printed.splitlines()
    assert "before the process forked" in refusal and counters == ["0", "1"]


@pytest.mark.parametrize("size", [10, 70_000])
def test_threads_repeat_no_counter_and_take_no_packet_twice(size):
    sender, receiver = one_way()

    def is_taken(packet):
        with suppress(ReplayedError):
            return receiver.unwrap(packet) == bytes(size)

    with ThreadPoolExecutor(4) as pool:
        packets = list(pool.map(sender.wrap, [bytes(size)] * 300))
        assert sorted(int.from_bytes(packet[:8]) for packet in packets) == list(range(300))
        assert Counter(pool.map(is_taken, sorted(packets * 3))) == {True: 300, None: 600}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Each peer's command line. They are built against the libraries beside the command."""
    sources, out = Path(__file__).with_name("peers"), tmp_path_factory.mktemp("peers")
    built, include = (
        Path(os.environ["UNIMAC"]).absolute().parent,
        sources / "../../../unimac-c/include",
    )
    rust = ["rustc", "--edition=2024", f"--extern=unimac={built}/libunimac.rlib", f"-L{built}/deps"]
    subprocess.run([*rust, sources / "peer.rs", "-o", out / "rust"], check=True)
    c = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{include}", sources / "peer.c"]
    subprocess.run([*c, built / "libunimac.so", f"-Wl,-rpath,{built}", "-o", out / "c"], check=True)
    return {
        "rust": [out / "rust"],
        "c": [out / "c"],
        "python": [sys.executable, sources / "peer.py"],
    }


class Peer:
    """A running peer, and the socket that is all that it sees of the network."""

    def __init__(self, stack, arguments):
        self.wire = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.wire.bind(("127.0.0.1", 0))
        self.wire.settimeout(60)
        arguments = [*arguments, str(self.wire.getsockname()[1])]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = stack.enter_context(subprocess.Popen(arguments, **pipes))
        stack.callback(self.process.kill)

    def send(self, line):
        """The datagram that it sends for this line."""
        print(line, file=self.process.stdin, flush=True)
        datagram, self.address = self.wire.recvfrom(2048)
        return datagram

    def deliver(self, datagram):
        self.wire.sendto(datagram, self.address)

    def receive(self, datagram):
        """What it says to this datagram."""
        self.deliver(datagram)
        print("receive", file=self.process.stdin, flush=True)
        return self.process.stdout.readline().removesuffix("\n")


def start(one, other):
    ours, theirs = one.send("start"), other.send("start")
    one.deliver(theirs)
    other.deliver(ours)


def send_over_a_bad_network(source, target, rng):
    """Returns all that was sent. The set of counters taken is the model of the window."""
    payloads = [f"{i} {'x' * rng.choice([0, 50, 1200])}" for i in range(WINDOW + 300)]
    packets = [source.send(payload) for payload in payloads]
    # Each comes up to twice, and may be late. Two come just inside and just outside the window.
    copies = [i for i in range(2, len(packets)) for _ in range(rng.choice([0, 0, 1, 2]))]
    arrivals = sorted(copies, key=lambda i: i + rng.choice([0, 0, 30, 3000]) * rng.random())
    arrivals = [WINDOW, 0, 1, *arrivals]

    taken, answers = set(), Counter()
    for i in arrivals:
        if rng.random() < 0.1:
            forged = bytearray(packets[i])
            forged[rng.choice([0, 7, 8, -1])] ^= 0x40
            assert target.receive(forged) == source.receive(packets[i]) == "mismatch"
        if i + WINDOW <= max(taken, default=0):
            expected = "stale"
        else:
            expected = "replayed" if i in taken else payloads[i]
            taken.add(i)
        assert target.receive(packets[i]) == expected
        answers[expected] += 1
    assert answers["stale"] > 1 and answers["replayed"] > 100 and len(taken) > 500
    return packets


@pytest.mark.parametrize(
    ("languages", "name"),
    [(("rust", "c"), "umac128"), (("c", "python"), "lemac"), (("python", "rust"), "raiju")],
    ids=["rust-c", "c-python", "python-rust"],
)
def test_the_languages_talk_over_udp(programs, languages, name, rng):
    commands = [[*programs[each], name, role] for each, role in zip(languages, ROLES, strict=True)]
    with ExitStack() as stack:
        client, server = (Peer(stack, command) for command in commands)
        start(client, server)
        requests = send_over_a_bad_network(client, server, rng)
        replies = send_over_a_bad_network(server, client, rng)

        # A server that restarts has forgotten all that it took, and still takes none of it again.
        server.process.kill()
        server = Peer(stack, commands[1])
        start(client, server)
        assert server.receive(requests[0]) == client.receive(replies[0]) == "mismatch"
        assert server.receive(client.send("again")) == "again"
        assert client.receive(server.send("")) == ""
