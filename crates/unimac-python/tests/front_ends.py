"""Each way to reach a MAC, as a function of (algorithm, key, nonce, message).

It returns the tag, or raises ValueError. The libraries are those beside the command that the
variable UNIMAC names.
"""

import os
import subprocess
from contextlib import ExitStack
from ctypes import (
    CDLL,
    Structure,
    byref,
    c_char_p,
    c_size_t,
    c_uint,
    c_void_p,
    create_string_buffer,
)
from ctypes.util import find_library
from pathlib import Path

import unimac

COMMAND = Path(os.environ["UNIMAC"]).absolute()
PROVIDER = COMMAND.parent / "libunimac_openssl.so"

libunimac = CDLL(COMMAND.parent / "libunimac.so")
libunimac.unimac_strerror.restype = c_char_p
libcrypto = CDLL(find_library("crypto"))
for constructor in ("OSSL_LIB_CTX_new", "OSSL_PROVIDER_load", "EVP_Q_mac"):
    getattr(libcrypto, constructor).restype = c_void_p
openssl_context = c_void_p(libcrypto.OSSL_LIB_CTX_new())
assert libcrypto.OSSL_PROVIDER_load(openssl_context, bytes(PROVIDER))


def thirds(message):
    third = len(message) // 3
    return message[:third], message[third : 2 * third], message[2 * third :]


def python_stream(algorithm, key, nonce, message):
    stream = unimac.Key(algorithm, key).start(nonce)
    for piece in thirds(message):
        stream.update(piece)
    return stream.digest()


def sized(data):
    return data, c_size_t(len(data))


def c_call(function, *arguments):
    if status := getattr(libunimac, f"unimac_{function}")(*arguments):
        raise ValueError(libunimac.unimac_strerror(status).decode())


def c_new(stack, kind, *arguments):
    handle = c_void_p()
    c_call(f"{kind}_new", byref(handle), *arguments)
    stack.callback(getattr(libunimac, f"unimac_{kind}_free"), handle)
    return handle


def c(algorithm, key, nonce, message):
    tag = create_string_buffer(algorithm.tag_len)
    with ExitStack() as stack:
        key = c_new(stack, "key", algorithm.name.encode(), *sized(key))
        c_call("tag", key, *sized(nonce), *sized(message), *sized(tag))
    return tag.raw


def c_stream(algorithm, key, nonce, message):
    tag = create_string_buffer(algorithm.tag_len)
    with ExitStack() as stack:
        key = c_new(stack, "key", algorithm.name.encode(), *sized(key))
        stream = c_new(stack, "stream", key, *sized(nonce))
        for piece in thirds(message):
            c_call("stream_update", stream, *sized(piece))
        c_call("stream_finish", stream, *sized(tag))
    return tag.raw


class OsslParam(Structure):
    OCTET_STRING = 5
    _fields_ = (
        ("key", c_char_p),
        ("data_type", c_uint),
        ("data", c_char_p),
        ("data_size", c_size_t),
        ("return_size", c_size_t),
    )


def provided(algorithm):
    return f"UNIMAC-{algorithm.name.upper()}"


def evp_mac(algorithm, key, nonce, message):
    params = (OsslParam * 2)(OsslParam(b"iv", OsslParam.OCTET_STRING, nonce, len(nonce)))
    name, tag, written = provided(algorithm).encode(), create_string_buffer(64), c_size_t()
    inputs = (params, *sized(key), *sized(message))
    if not libcrypto.EVP_Q_mac(
        openssl_context, name, None, None, *inputs, *sized(tag), byref(written)
    ):
        libcrypto.ERR_clear_error()
        raise ValueError("EVP_Q_mac failed")
    return tag.raw[: written.value]


def printed_tag(arguments, message):
    done = subprocess.run(arguments, input=message, capture_output=True)
    if done.returncode:
        raise ValueError(done.stderr.decode())
    return bytes.fromhex(done.stdout.decode())


def openssl_mac(algorithm, key, nonce, message):
    arguments = ["openssl", "mac", "-provider", PROVIDER, "-macopt", f"hexkey:{key.hex()}"]
    arguments += ["-macopt", f"hexiv:{nonce.hex()}"] if nonce else []
    return printed_tag([*arguments, provided(algorithm)], message)


def command(algorithm, key, nonce, message):
    arguments = [COMMAND, "mac", "-a", algorithm.name, "--key-hex", key.hex()]
    return printed_tag(arguments + (["--nonce", nonce.hex()] if nonce else []), message)


LIBRARIES = [unimac.mac, python_stream, c, c_stream, evp_mac]
PROGRAMS = [command, openssl_mac]
