"""These tests run against the installed package. `.ci/front-ends` sets the variables they read."""

import hmac
import json
import os
import random
import socket
import subprocess
import sys
import time
import uuid

import pytest

import unimac


@pytest.fixture(params=unimac.algorithms(), ids=lambda algorithm: algorithm.name)
def algorithm(request):
    return request.param


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture(autouse=True)
def usual_state(tmp_path, monkeypatch):
    """Where the command keeps its state, and the package must not."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "usual-state"))
    return tmp_path / "usual-state"


@pytest.fixture
def python():
    """What a new interpreter prints, errors included."""

    def run(code, **variables):
        arguments = [sys.executable, "-c", f"import unimac\n{code}"]
        options = {"capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(arguments, env=os.environ | variables, **options)
        return (done.stdout + done.stderr).strip()

    return run


@pytest.fixture
def rot():
    """Changes one byte of a file, and keeps its time."""

    def flip(file, offset=0):
        before = file.stat()
        with open(file, "r+b") as opened:
            byte = os.pread(opened.fileno(), 1, offset)[0]
            os.pwrite(opened.fileno(), bytes([byte ^ 1]), offset)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    return flip


@pytest.fixture
def command_json():
    """Runs the `unimac` command, and returns its JSON."""

    def run(*arguments):
        done = subprocess.run([os.environ["UNIMAC"], *arguments, "--json"], stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    return run


@pytest.fixture
def command():
    """Runs the `unimac` command, and returns its exit status."""
    return lambda *arguments: subprocess.run([os.environ["UNIMAC"], *arguments]).returncode


@pytest.fixture
def key_file(tmp_path):
    unimac.keygen(tmp_path / "key")
    return tmp_path / "key"


@pytest.fixture
def tree(tmp_path, rng):
    """Seven paths, one with a name that is not UTF-8."""
    root = tmp_path / "tree"
    (root / "folder").mkdir(parents=True)
    (root / "link").symlink_to("folder")
    sizes = {"empty": 0, "small": 100, "folder/large": 3 << 20, "folder/x.tmp": 5, "caf\udce9": 9}
    for name, size in sizes.items():
        (root / name).write_bytes(rng.randbytes(size))
        os.utime(root / name, (1e9, 1e9))  # so that an edit is sure to give a new time
    return root


@pytest.fixture
def in_format_1(key_file):
    """Gives a folder a manifest of format 1, by `docs/formats.md`, of files with these sizes.

    Their tags are that of an empty file.
    """

    def derived(info, size):
        secret = bytes.fromhex(key_file.read_text().split(":")[1])
        return hmac.digest(hmac.digest(b"", secret, "sha256"), info + b"\1", "sha256")[:size]

    def write(folder, sizes):
        key, nonce = (
            unimac.Key("lemac-tree", derived(b"unimac 1 content lemac-tree", 16)),
            bytes(16),
        )
        text = "unimac-manifest 1\nalgorithm lemac-tree\n"
        text += f"key-id {derived(b'unimac 1 key-id', 8).hex()}\n"
        text += "created 2026-12-25T09:00:00Z\nlabel old\n"
        for name, size in sizes.items():
            text += f"file {size} {nonce.hex()} {key.tag(nonce, b'').hex()} {name}\n"
        seal = hmac.digest(derived(b"unimac 1 seal", 32), text.encode(), "sha256")
        (folder / "MANIFEST.unimac").write_text(f"{text}seal {seal.hex()}\n")

    return write


@pytest.fixture
def endless(tmp_path, in_format_1):
    """A tree that takes minutes to read, since format 1 must hash every byte of a hole."""
    (tmp_path / "endless").mkdir()
    with open(tmp_path / "endless/sparse", "wb") as sparse:
        sparse.truncate(1 << 43)
    in_format_1(tmp_path / "endless", {"sparse": 1 << 43})
    return tmp_path / "endless"


@pytest.fixture(scope="module")
def client():
    """A Dask cluster of two workers."""
    import dask
    from distributed import Client, LocalCluster

    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=2, threads_per_worker=1, **addresses) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """The variables that lead to a new S3 server on loopback, whose one bucket is `tests`."""
    data = tmp_path_factory.mktemp("minio")
    (data / "tests").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    user, secret, endpoint = "madeupuser", "madeupsecret123", f"{address[0]}:{address[1]}"
    settings = {f"MINIO_{name}": "off" for name in ("UPDATE", "BROWSER", "CALLHOME_ENABLE")}
    settings |= {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": secret, "PATH": os.environ["PATH"]}
    arguments = ["minio", "server", data, "--quiet", "--address", endpoint]
    arguments += ["--certs-dir", tmp_path_factory.mktemp("certificates")]
    with subprocess.Popen(arguments, env=settings | {"HOME": str(data.parent)}) as server:
        try:
            # Once it listens, it answers 503 until it is ready, which clients wait out.
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(address) == 0:
                        break
                time.sleep(0.02)
            assert server.poll() is None, "MinIO does not start"
            yield {
                "AWS_ENDPOINT_URL": f"http://{endpoint}",
                "AWS_ALLOW_HTTP": "true",
                "AWS_REGION": "us-east-1",
                "AWS_ACCESS_KEY_ID": user,
                "AWS_SECRET_ACCESS_KEY": secret,
            }
        finally:
            server.kill()


@pytest.fixture
def bucket(minio, monkeypatch):
    """The URL of an empty prefix, with the environment set to reach that server and no other."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "UNIMAC_S3_", "RCLONE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in minio.items():
        monkeypatch.setenv(name, value)
    return f"s3://tests/{uuid.uuid4()}"


@pytest.fixture
def upload(bucket, minio, tmp_path):
    """Puts what a local folder holds under `bucket`, with a client that is not ours."""
    remote = {
        "endpoint": minio["AWS_ENDPOINT_URL"],
        "access-key-id": minio["AWS_ACCESS_KEY_ID"],
        "secret-access-key": minio["AWS_SECRET_ACCESS_KEY"],
        "provider": "Minio",
    }
    flags = [f"--s3-{name}={value}" for name, value in remote.items()]
    flags += ["--quiet", "--ignore-times", "--config", tmp_path / "rclone.conf"]
    target = bucket.replace("s3://", ":s3:")
    return lambda folder: subprocess.run(["rclone", "copy", *flags, folder, target], check=True)
