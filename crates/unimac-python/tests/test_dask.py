"""Trees read by worker processes."""

import os
import shutil
import signal
import threading
import time
from functools import partial

import cloudpickle
import psutil
import pytest
from distributed import KilledWorker, WorkerPlugin

import unimac
from unimac import tag_tree, verify_tree
from unimac.dask import Reader

MIB = 1 << 20


@pytest.fixture
def submitted(client, monkeypatch):
    """The function and the argument of each task that the cluster is given."""
    calls, real = [], client.submit
    monkeypatch.setattr(client, "submit", lambda *a, **k: calls.append(a) or real(*a, **k))
    return calls


def test_a_local_cluster_is_private_and_is_stopped(tree, key_file):
    me = psutil.Process()

    def listening():
        sockets = [s for each in [me, *me.children(recursive=True)] for s in each.net_connections()]
        return {socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN}

    before = listening()
    with Reader() as reader:
        assert tag_tree(tree, key_file, reader=reader) and verify_tree(tree, key_file)
        ours = listening() - before
        assert {address.ip for address in ours} == {"127.0.0.1"}
        assert reader._client.scheduler.address.startswith("tls://")
    assert not ours & listening()


def test_manifests_are_the_commands(client, tree, key_file, command):
    reader = Reader(client)
    assert tag_tree(tree, key_file, reader=reader).written
    assert command("verify", tree, "--key", key_file) == 0
    assert command("tag", tree / "small", "--key", key_file) == 0
    assert verify_tree(tree / "small", key_file, reader=reader)


def test_each_run_reads_the_files_again(client, tree, key_file):
    reader = Reader(client)
    assert tag_tree(tree, key_file) and verify_tree(tree, key_file, reader=reader)
    (tree / "small").write_bytes(bytes(100))
    report = verify_tree(tree, key_file, reader=reader)
    assert not report and report == verify_tree(tree, key_file)
    assert tag_tree(tree, key_file, update=True, reader=reader) and verify_tree(tree, key_file)


def test_small_files_are_batched(client, submitted, tree, key_file):
    for i in range(3000):
        (tree / "folder" / str(i)).write_text(str(i))
    assert tag_tree(tree, key_file, reader=Reader(client))
    assert 1 < len(submitted) < 20
    assert verify_tree(tree, key_file).unchanged == 3007


@pytest.fixture
def large(tmp_path, rng):
    """One file that makes several tasks. No two of its pieces are alike."""
    block = rng.randbytes(MIB)
    with open(tmp_path / "large", "wb") as file:
        for i in range(256):
            file.write(bytes([i]) + block[1:])
    yield tmp_path / "large"
    (tmp_path / "large").unlink()


def test_one_file_spreads_over_workers_and_none_waits_for_another(
    client, large, key_file, tmp_path, monkeypatch
):
    log = tmp_path / "log"
    log.mkdir()
    os.truncate(large, 1024 * MIB)

    def first_ends_last(function, task):
        """The first task holds its worker until the other has begun the last quarter of the file,
        which takes more tasks than are ever under way."""
        ranges = [job[2] for job in task.items[-2]]
        deadline = time.monotonic() + 60
        while ranges[0][0] == 0 and not (log / "far").exists():
            assert time.monotonic() < deadline, "the later tasks wait for the first"
            time.sleep(0.01)
        result = function(task)
        if ranges[0][0] >= 768 * MIB:
            (log / "far").touch()
        (log / f"{ranges[0][0]}-{ranges[-1][1]}").write_text(str(os.getpid()))
        return result

    client.wait_for_workers(2)
    monkeypatch.setattr(client, "submit", partial(client.submit, first_ends_last))
    assert tag_tree(large, key_file, reader=Reader(client)) and verify_tree(large, key_file)
    tasks = sorted((*map(int, file.name.split("-")), file.read_text()) for file in log.glob("*-*"))
    starts, ends, workers = zip(*tasks, strict=True)
    assert starts == (0, *ends[:-1]) and ends[-1] == 1024 * MIB and len(set(workers)) == 2


def leaves(value):
    is_branch = isinstance(value, list | tuple)
    return [leaf for item in value for leaf in leaves(item)] if is_branch else [value]


def test_only_piece_tags_travel(client, large, key_file, monkeypatch, rot):
    sent, received, submit = [], [], client.submit

    def record(function, task, **more):
        future = submit(function, task, **more)
        sent.append(task.items)
        received.append(future.result().items)
        return future

    monkeypatch.setattr(client, "submit", record)
    manifest = tag_tree(large, key_file, reader=Reader(client)).manifest.read_text()
    assert len(cloudpickle.dumps([sent, received])) < 8192
    tags = [leaf for leaf in leaves(received) if leaf is not None]
    assert len(tags) == 32 and all(len(tag) == 16 and tag.hex() in manifest for tag in tags)

    rot(large, 200 * MIB)
    [finding] = verify_tree(large, key_file, reader=Reader(client)).findings
    assert (finding.cause, finding.ranges) == ("damaged", ((200 * MIB, 208 * MIB),))


def test_the_text_of_a_key_never_travels(client, submitted, tree, key_file):
    text = key_file.read_text()
    assert tag_tree(tree, text, reader=Reader(client, key_files=[key_file]))
    client.run(lambda: os.environ.update(UNIMAC_KEY_FILE=str(key_file)))
    try:
        assert verify_tree(tree, text, reader=Reader(client))
    finally:
        client.run(lambda: os.environ.pop("UNIMAC_KEY_FILE"))
    assert submitted and text[20:40].encode() not in cloudpickle.dumps(submitted)
    with pytest.raises(ValueError, match="must not travel"):
        Reader(client, key_files=[text])


@pytest.mark.parametrize("cached", [False, True])
def test_workers_are_told_whether_to_read_the_disk(client, submitted, tree, key_file, cached):
    tag_tree(tree, key_file).check()
    verify_tree(tree, key_file, cached=cached, reader=Reader(client)).check()
    assert {task.items[-1] for _, task in submitted} == {not cached}


def test_workers_use_their_own_keys_and_mount(client, submitted, tree, key_file, tmp_path):
    theirs, new_key = shutil.copy(key_file, tmp_path / "theirs"), tmp_path / "new-key"
    unimac.keygen(new_key)
    mount = shutil.copytree(tree, tmp_path / "mount", symlinks=True)
    assert tag_tree(tree, key_file, reader=Reader(client, key_files=[theirs]))
    assert tag_tree(tree, key_file, new_key_file=new_key, reader=Reader(client)).written
    secret, sent = key_file.read_bytes().split(b":")[1].strip(), cloudpickle.dumps(submitted)
    assert b"theirs" in sent and secret not in sent and bytes.fromhex(secret.decode()) not in sent

    with pytest.raises(ValueError, match="a worker has the wrong key"):
        verify_tree(tree, new_key, reader=Reader(client, key_files=[theirs]))
    with pytest.raises(OSError, match="absent"):
        verify_tree(tree, new_key, reader=Reader(client, key_files=[tmp_path / "absent"]))
    (mount / "small").unlink()
    report = verify_tree(tree, new_key, reader=Reader(client, root=mount))
    assert report.verdict == "incomplete" and [f.path for f in report.findings] == ["small"]


class Die(WorkerPlugin):
    """Kills its own worker just after that begins a task, for as long as a token can be had."""

    def __init__(self, tokens):
        self.tokens = tokens

    def transition(self, key, start, finish, **_):
        if finish == "executing":
            for token in self.tokens.iterdir():
                try:
                    token.unlink()
                except FileNotFoundError:
                    continue
                return threading.Timer(0.005, os.kill, [os.getpid(), signal.SIGKILL]).start()


@pytest.mark.parametrize("deaths", [1, 100])
def test_a_killed_worker_leaves_no_partial_manifest(client, tree, key_file, tmp_path, deaths):
    assert tag_tree(tree, key_file, algorithm="hmac-sha256")
    old = (tree / "MANIFEST.unimac").read_bytes()
    for i in range(3):
        with open(tree / f"large{i}", "wb") as large:
            large.write(os.urandom(1 << 20) * 64)
    tokens = tmp_path / "tokens"
    tokens.mkdir()
    for i in range(deaths):
        (tokens / str(i)).touch()

    client.wait_for_workers(2)
    before = set(client.run(os.getpid).values())
    client.register_plugin(Die(tokens), name="die")
    try:
        if deaths == 1:
            assert tag_tree(tree, key_file, add=True, reader=Reader(client)).added == 3
            assert verify_tree(tree, key_file).unchanged == 10
        else:
            with pytest.raises(KilledWorker):
                tag_tree(tree, key_file, add=True, reader=Reader(client))
            assert (tree / "MANIFEST.unimac").read_bytes() == old
    finally:
        for token in tokens.iterdir():
            token.unlink(missing_ok=True)
    assert not all(map(psutil.pid_exists, before))
