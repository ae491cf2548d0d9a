"""Threads, memory, `fork` and the environment."""

import contextlib
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import unimac

SECRET, NONCE = b"secret, 16 bytes", bytes(16)
KEY = unimac.Key("lemac-tree", SECRET)


def others_run_during(call, times):
    """With no forced switches, another thread runs only if the call lets go of the GIL."""
    gate, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(gate.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.set()
        for _ in range(times):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    "call",
    [
        lambda data: unimac.mac("lemac", SECRET, NONCE, data),
        lambda data: KEY.tag(NONCE, data),
        lambda data: KEY.start(NONCE).update(data),
        lambda data: KEY.start(NONCE).update_parallel(data),
        lambda data: KEY.tag_batch([(NONCE, data)]),
    ],
)
def test_large_inputs_release_the_gil(call):
    small, large = bytes(64), bytes(1 << 20)
    assert not others_run_during(lambda: call(small), 10_000)
    assert others_run_during(lambda: call(large), 10_000)


@pytest.mark.parametrize("size", [100, 100_000])
def test_threads_may_share_a_key_and_a_stream(size, rng):
    piece, stream = rng.randbytes(size), KEY.start(NONCE)

    def work(_):
        stream.update(piece)
        stream.copy().digest()
        return KEY.tag(NONCE, piece)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(400))) == {KEY.tag(NONCE, piece)}
    assert stream.digest() == KEY.tag(NONCE, piece * 400)


def test_a_buffer_cannot_be_resized_while_it_is_read():
    data, refused = bytearray(8 << 20), threading.Event()

    def read():
        for _ in range(10_000):
            if not refused.is_set():
                KEY.tag(NONCE, data)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        while not (refused.is_set() or reading.done()):
            try:
                data.append(data.pop())
            except BufferError:
                refused.set()
    assert refused.is_set()


def test_a_buffer_is_not_copied(python):
    # Reading private pages that were never written takes no memory, but a copy of them would.
    peak_kib = python("""
import mmap
unimac.mac("lemac", bytes(16), bytes(16), mmap.mmap(-1, 256 << 20, mmap.MAP_PRIVATE))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
""")
    assert int(peak_kib) < 64 << 10


def test_a_million_calls_leak_nothing():
    data, text, name = bytearray(64), "text", "lemac"
    strided, tag = memoryview(data)[::2], KEY.tag(NONCE, data)
    sender, _ = unimac.channel(name, SECRET, NONCE, "initiator")
    _, receiver = unimac.channel(name, SECRET, NONCE, "responder")
    calls = [
        lambda: unimac.mac(name, SECRET, NONCE, data),
        lambda: unimac.random_nonce(16),
        lambda: unimac.Key(name, SECRET).algorithm.key_lengths,
        lambda: KEY.tag(NONCE, SECRET),
        lambda: KEY.verify(NONCE, data, tag),
        lambda: KEY.start(NONCE).copy().digest(),
        lambda: KEY.start(NONCE).update(data),
        lambda: KEY.verify(NONCE, data, NONCE),
        lambda: KEY.tag_batch([(NONCE, data)]),
        lambda: KEY.verify_batch([(NONCE, data)], [NONCE]),
        lambda: receiver.unwrap(sender.wrap(data)),
        lambda: receiver.unwrap(data),
        lambda: KEY.tag(data, text),
        lambda: KEY.tag(NONCE, strided),
    ]
    watched = [data, text, name, strided, tag, SECRET, NONCE, KEY]
    watched += [unimac.Key, unimac.Stream, unimac.Algorithm, unimac.MismatchError]

    def after(total):
        for call in calls:
            for _ in range(total // len(calls)):
                with contextlib.suppress(ValueError):
                    call()
        gc.collect()
        references = [sys.getrefcount(each) for each in watched]
        return references, sys.getallocatedblocks(), psutil.Process().memory_info().rss

    (references, blocks, resident), later = after(10_000), after(1_000_000)
    assert later[0] == references
    # The smallest leak in one kind of call would be 70,000 blocks, or 2 MB.
    assert later[1] - blocks < 1000
    assert later[2] - resident < 1 << 20


def test_random_nonces_differ_across_fork(python):
    nonces = python("""
import os
unimac.random_nonce(16)
child = os.fork()
if child:
    os.wait()
print(*(unimac.random_nonce(16).hex() for _ in range(100)), flush=True)
""")
    assert len(set(nonces.split())) == 200


@pytest.mark.parametrize(
    ("make", "use"),
    [
        ("unimac.Key('hmac-sha256', bytes(32)).start(b'')", "shared.update(data)"),
        ("unimac.ssh.PacketMac(unimac.ssh.NAMES[0], bytes(16))", "shared.tag(next(count), data)"),
    ],
)
def test_a_child_does_not_wait_for_its_parents_thread(python, make, use):
    # With no forced switches, the fork comes only when the thread is inside its call.
    printed = python(f"""
import itertools, mmap, os, signal, sys, threading, warnings
warnings.simplefilter("ignore", DeprecationWarning)
sys.setswitchinterval(1000)
shared, idle, count = {make}, {make}, itertools.count()
def use(shared, data):
    {use}
use(idle, b"")
thread = threading.Thread(target=use, args=[shared, mmap.mmap(-1, 64 << 20)])
thread.start()
if os.fork() == 0:
    signal.alarm(20)
    use(idle, b"")
    for _ in range(2):
        try:
            use(shared, b"")
        except ValueError as error:
            print(error, flush=True)
    os._exit(0)
thread.join()
use(shared, b"")
print(os.wait()[1])
""")
    assert printed.count("when the process forked") == 2 and printed.endswith("\n0")


def test_threads_for_one_message_work_after_a_fork(python):
    printed = python("""
import os, signal
def show():
    stream = unimac.Key("lemac-tree", bytes(16)).start(bytes(16))
    stream.update_parallel(bytes(8 << 20), threads=2)
    print(stream.hexdigest(), flush=True)
show()
if os.fork():
    os.wait()
else:
    signal.alarm(20)
    show()
""")
    assert printed.split() == 2 * [unimac.mac("lemac-tree", NONCE, NONCE, bytes(8 << 20)).hex()]


def test_the_variable_chooses_the_back_end(python):
    code = f"print(unimac.backend(), unimac.mac('lemac-tree', {SECRET}, {NONCE}, b'').hex())"
    assert python(code, UNIMAC_BACKEND="portable") == f"portable {KEY.tag(NONCE, b'').hex()}"
    refusal = python("unimac.Key('lemac', bytes(16))", UNIMAC_BACKEND="abacus")
    assert "ValueError: unknown back end" in refusal
