"""Trees in a bucket of a real MinIO."""

import os
from pathlib import Path

import cloudpickle
import pytest

from unimac import copy_tree, status_tree, tag_tree, verify_tree
from unimac.dask import Reader

MIB = 1 << 20


@pytest.fixture
def local(tmp_path, rng, upload):
    """A folder whose files are in the bucket too."""
    root = tmp_path / "local"
    (root / "folder").mkdir(parents=True)
    (root / "small").write_bytes(b"small")
    (root / "folder/large").write_bytes(rng.randbytes(20 * MIB))
    upload(root)
    return root


def test_a_bucket_is_tagged_and_verified(local, bucket, key_file, upload, rot):
    report = tag_tree(bucket, key_file).check()
    assert report.manifest == f"{bucket}/MANIFEST.unimac" and report.bytes == 20 * MIB + 5
    assert verify_tree(bucket, key_file) and status_tree(bucket, key_file)
    assert verify_tree(local, key_file, manifest=report.manifest, only=["small", "folder/large"])

    rot(local / "folder/large", 9 * MIB)
    upload(local)
    [finding] = verify_tree(bucket, key_file).findings
    assert (finding.path, finding.ranges) == ("folder/large", ((8 * MIB, 16 * MIB),))


def test_a_url_that_pathlib_has_spoilt_is_refused(key_file):
    with pytest.raises(ValueError, match="must be a str"):
        tag_tree(Path("s3://tests/photos"), key_file)


def test_workers_read_from_a_bucket(
    client, minio, local, bucket, key_file, monkeypatch, upload, rot
):
    # The cluster may have started before the variables were set.
    environment, sent, submit = dict(os.environ), [], client.submit
    client.run(lambda: (os.environ.clear(), os.environ.update(environment)))
    monkeypatch.setattr(client, "submit", lambda *a, **k: sent.append(a) or submit(*a, **k))

    assert tag_tree(bucket, key_file, reader=Reader(client)) and verify_tree(bucket, key_file)
    tasks = cloudpickle.dumps(sent)
    assert b"folder/large" in tasks and minio["AWS_SECRET_ACCESS_KEY"].encode() not in tasks

    rot(local / "folder/large", 17 * MIB)
    upload(local)
    [finding] = verify_tree(bucket, key_file, reader=Reader(client)).findings
    assert (finding.path, finding.ranges) == ("folder/large", ((16 * MIB, 20 * MIB),))

    # So it was the workers that read, with credentials of their own.
    client.run(lambda: os.environ.update(AWS_SECRET_ACCESS_KEY="wrong"))
    with pytest.raises(OSError, match="s3://tests/"):
        verify_tree(bucket, key_file, reader=Reader(client)).check()


def test_a_storage_class_needs_a_bucket(local, bucket, key_file, tmp_path):
    tag_tree(local, key_file).check()
    assert copy_tree(local, [f"{bucket}-warm"], key_file, storage_class="REDUCED_REDUNDANCY")
    with pytest.raises(ValueError, match="in a bucket"):
        copy_tree(local, [tmp_path / "copy"], key_file, storage_class="REDUCED_REDUNDANCY")
