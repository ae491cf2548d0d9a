"""Arguments, errors and streams. test_conformance.py checks that tags are right."""

import array
import ctypes
import hashlib
import io
import mmap
import pickle

import numpy
import pytest

import unimac

SECRET, NONCE = b"secret, 16 bytes", bytes(16)
DATA = bytes(range(256))
KEY = unimac.Key("lemac", SECRET)
TAG = KEY.tag(NONCE, DATA)


def mapped(data):
    memory = mmap.mmap(-1, len(data))
    memory.write(data)
    return memory


@pytest.mark.parametrize(
    "buffer",
    [
        bytearray,
        memoryview,
        mapped,
        lambda data: memoryview(b"x" + data)[1:],
        lambda data: memoryview(data).cast("B", (2, len(data) // 2)),
        lambda data: array.array("d", data),
        lambda data: (ctypes.c_uint32 * (len(data) // 4)).from_buffer_copy(data),
        lambda data: numpy.frombuffer(data, [("O", "u4"), ("Other", [("xO", "u4")])]),
        lambda data: numpy.frombuffer(data, "datetime64[s]"),
        type("Subclass", (bytes,), {}),
    ],
)
def test_any_contiguous_buffer_will_do(buffer):
    assert unimac.mac("lemac", buffer(SECRET), buffer(NONCE), buffer(DATA)) == TAG
    KEY.verify(buffer(NONCE), buffer(DATA), buffer(TAG))


class Holder(ctypes.Structure):
    _fields_ = (("number", ctypes.c_int64), ("objects", ctypes.py_object * 2))


@pytest.mark.parametrize(
    "objects",
    [
        numpy.array([object(), object()]),
        memoryview(numpy.array([object(), object()])),
        numpy.zeros(2, [("number", "u8"), ("inner", [("objects", "O", (2,))])]),
        numpy.zeros(2, [("date", "datetime64[s]"), ("object", "O")]),
        numpy.zeros(2, [("a:b", "u8"), ("object", "O")]),
        numpy.array(["a string that is too long to lie inline"] * 2, numpy.dtypes.StringDType()),
        (ctypes.py_object * 2)(1, 2),
        Holder(),
    ],
    ids=lambda objects: type(objects).__name__,
)
def test_a_buffer_of_objects_is_refused(objects):
    for call in (unimac.Hctr2(SECRET).encrypt_in_place, lambda data: KEY.tag(NONCE, data)):
        with pytest.raises(ValueError, match="holds Python objects"):
            call(objects)


def test_a_buffer_may_be_empty_and_is_released():
    data = bytearray()
    assert KEY.tag(NONCE, data) == KEY.tag(NONCE, b"")
    with pytest.raises(ValueError):
        KEY.tag(b"", data)
    data.extend(b"an exported bytearray could not grow")


@pytest.mark.parametrize("position", range(4))
@pytest.mark.parametrize("bad", ["sixteen letters.", None, 16, [0] * 16])
def test_a_wrong_type_is_both_kinds_of_error(position, bad):
    arguments = ["lemac", SECRET, NONCE, DATA]
    arguments[position] = bad
    with pytest.raises(ValueError) as caught:
        unimac.mac(*arguments)
    if (position, type(bad)) == (0, str):
        assert "unknown algorithm" in str(caught.value) and "lemac-tree" in str(caught.value)
    else:
        assert isinstance(caught.value, TypeError) and type(bad).__name__ in str(caught.value)


@pytest.mark.parametrize(("bad", "usual"), [(None, TypeError), (1 << 200, OverflowError)])
@pytest.mark.parametrize(
    "call",
    [
        unimac.random_nonce,
        lambda n: unimac.ssh.PacketMac(unimac.ssh.NAMES[0], SECRET).tag(n, DATA),
        lambda n: unimac.ssh.PacketMac(unimac.ssh.NAMES[0], SECRET).verify(n, DATA, TAG),
        lambda n: unimac.Hctr2(SECRET).encrypt_sectors_in_place(
            bytearray(16), sector_len=16, first_sector=n
        ),
    ],
)
def test_a_bad_number_is_both_kinds_of_error(call, bad, usual):
    with pytest.raises(usual) as caught:
        call(bad)
    # As it would reach the caller from another process.
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), ValueError)


def test_other_wrong_types_are_value_errors():
    for call in [
        lambda: unimac.ssh.PacketMac(None, SECRET),
        lambda: unimac.keygen(None),
        lambda: KEY.start(NONCE).update_parallel(DATA, threads="2"),
        lambda: KEY.tag_batch(None),
        lambda: KEY.tag_batch([DATA]),
        lambda: KEY.verify_batch([(NONCE, DATA)], TAG),
    ]:
        with pytest.raises(TypeError) as caught:
            call()
        assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("step", [2, -1])
def test_a_strided_view_is_refused(step):
    with pytest.raises(ValueError, match="contiguous"):
        KEY.tag(NONCE, memoryview(DATA)[::step])


def test_lengths_are_those_listed(algorithm):
    key = unimac.Key(algorithm, bytes(algorithm.key_len))
    for length in range(80):
        for what, allowed, call in [
            ("key", algorithm.key_lengths, lambda value: unimac.Key(algorithm, value)),
            ("nonce", algorithm.nonce_lengths, lambda value: key.tag(value, b"")),
            ("nonce", algorithm.nonce_lengths, key.start),
        ]:
            if length in allowed:
                call(bytes(length))
            else:
                with pytest.raises(ValueError, match=f"the {what} has {length} byte"):
                    call(bytes(length))


def test_only_the_whole_right_tag_verifies(algorithm):
    key, nonce = unimac.Key(algorithm, bytes(algorithm.key_len)), bytes(algorithm.nonce_len)
    tag, stream = key.tag(nonce, b""), key.start(nonce)
    for verify in (lambda tag: key.verify(nonce, b"", tag), stream.verify):
        assert verify(tag) is None
        for forgery in (b"", tag[:-1], tag + b"\0", tag[:-1] + bytes([tag[-1] ^ 1])):
            with pytest.raises(unimac.MismatchError):
                verify(forgery)


def test_a_batch_has_the_tags_of_its_packets(algorithm, rng):
    key = unimac.Key(algorithm, rng.randbytes(algorithm.key_len))
    packets = [(rng.randbytes(algorithm.nonce_len), bytearray(40 * i)) for i in range(37)]
    tags = key.tag_batch(iter(packets))
    assert tags == [key.tag(*packet) for packet in packets] and key.tag_batch([]) == []
    assert key.verify_batch(packets, tags) is None

    tags[3], tags[36] = tags[4], tags[36][:-1]
    with pytest.raises(unimac.MismatchError, match="2 of 37") as caught:
        key.verify_batch(packets, tags)
    assert caught.value.valid == [i not in (3, 36) for i in range(37)]
    with pytest.raises(ValueError, match="36"):
        key.verify_batch(packets, tags[:-1])


def test_threads_do_not_change_a_tag(algorithm, rng):
    key, nonce = unimac.Key(algorithm, bytes(algorithm.key_len)), bytes(algorithm.nonce_len)
    data, stream = memoryview(rng.randbytes(1 << 16) * 100), key.start(nonce)
    stream.update_parallel(data[:77])
    stream.update_parallel(data[77:], threads=3)
    stream.verify(key.tag(nonce, data))
    with pytest.raises(ValueError, match="new nonce"):
        stream.update_parallel(data)


def test_a_stream_works_like_hashlib():
    stream = hashlib.file_digest(io.BytesIO(DATA[:100]), lambda: KEY.start(NONCE))
    prefix = stream.copy()
    stream.update(DATA[100:])
    assert (stream.digest(), stream.hexdigest()) == (TAG, TAG.hex())
    assert prefix.digest() == KEY.tag(NONCE, DATA[:100])
    assert (stream.name, stream.digest_size) == ("lemac", 16)


def test_copies_of_a_stream_do_not_repeat_its_nonce():
    key = unimac.Key("umac128", bytes(16))
    first = key.start(NONCE)
    same, other = first.copy(), first.copy().copy()
    other.update(b"more")
    assert first.digest() == same.digest() == key.tag(NONCE, b"")
    for tag in (other.digest, other.hexdigest):
        with pytest.raises(ValueError, match="same nonce"):
            tag()
    other.verify(key.tag(NONCE, b"more"))


def test_taking_the_tag_ends_a_stream():
    stream = KEY.start(NONCE)
    stream.digest()
    for ended in (stream, stream.copy()):
        with pytest.raises(ValueError, match="new nonce"):
            ended.update(b"more")


def test_secrets_are_not_shown_or_pickled():
    assert repr(KEY) == "<unimac.Key for lemac>"
    for secret in (KEY, KEY.start(NONCE)):
        with pytest.raises(TypeError):
            pickle.dumps(secret)


def test_an_algorithm_is_a_value(algorithm):
    copies = {algorithm, unimac.Algorithm(algorithm.name), pickle.loads(pickle.dumps(algorithm))}
    assert copies == {unimac.Key(algorithm.name, bytes(algorithm.key_len)).algorithm}


def test_random_nonce_lengths():
    assert [len(unimac.random_nonce(length)) for length in (0, 12, 16)] == [0, 12, 16]
    for length in (-1, 8, 11, 17):
        with pytest.raises(ValueError):
            unimac.random_nonce(length)
