"""One end of a channel over UDP, as `test_channel.py` describes. So are `peer.c` and `peer.rs`."""

import socket
import sys

import unimac

SECRET = b"known to both ends"
WORDS = {
    unimac.MismatchError: "mismatch",
    unimac.ReplayedError: "replayed",
    unimac.StaleError: "stale",
}

algorithm, role, port = sys.argv[1:]
with socket.socket(type=socket.SOCK_DGRAM) as wire:
    wire.bind(("127.0.0.1", 0))
    wire.connect(("127.0.0.1", int(port)))
    for line in sys.stdin.buffer:
        if line == b"start\n":
            wire.send(ours := unimac.random_nonce(16))
            theirs = wire.recv(16)
            session = ours + theirs if role == "initiator" else theirs + ours
            sender, receiver = unimac.channel(algorithm, SECRET, session, role)
        elif line == b"receive\n":
            try:
                print(receiver.unwrap(wire.recv(2048)).decode(), flush=True)
            except unimac.MismatchError as error:
                print(WORDS[type(error)], flush=True)
        else:
            wire.send(sender.wrap(line[:-1]))
