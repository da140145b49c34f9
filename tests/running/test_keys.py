"""The secrets that `keys` writes."""

from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from shop_chassis import certificate_authority
from shop_ops.bootstrap import keys


def contents(root):
    return {str(f.relative_to(root)): f.read_bytes() for f in root.rglob("*") if f.is_file()}


def age(root, service):
    """Give a service a certificate with one day left."""
    originals = root / keys.ORIGINALS
    key, authority = (
        (originals / f"{service}.key").read_bytes(),
        (originals / "ca.key").read_bytes(),
    )
    old = certificate_authority.issue(service, key, authority, timedelta(days=1))
    (originals / f"{service}.pem").write_bytes(old)
    return old


def test_a_second_run_changes_nothing(tmp_path):
    keys.write_all(tmp_path, hand_over=False)
    first = contents(tmp_path)
    keys.write_all(tmp_path, hand_over=False)
    assert contents(tmp_path) == first


def test_no_service_holds_another_s_key_or_the_authority_s(tmp_path):
    keys.write_all(tmp_path, hand_over=False)
    held = {k: v for k, v in contents(tmp_path).items() if not k.startswith(keys.ORIGINALS)}
    own = [v for k, v in held.items() if k.endswith(("key.pem", "database_password"))]
    assert len(set(own)) == len(own) > 10
    assert (tmp_path / keys.ORIGINALS / "ca.key").read_bytes() not in held.values()
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


def test_only_a_certificate_near_its_end_is_renewed(tmp_path):
    keys.write_all(tmp_path, hand_over=False)
    before = contents(tmp_path)
    age(tmp_path, "order")
    keys.write_all(tmp_path, hand_over=False)
    after = contents(tmp_path)
    assert {k for k in after if after[k] != before[k]} == {"keys/order.pem", "order/cert.pem"}
    assert not certificate_authority.due_for_renewal(after["order/cert.pem"])


@pytest.mark.parametrize("blank", [b"", bytes(32)])
def test_a_blank_password_is_restored_from_its_holder(tmp_path, blank):
    keys.write_all(tmp_path, hand_over=False)
    before = contents(tmp_path)
    for name in "postgres_password", "redis_password", "session_key", "staff_password", "ca.pem":
        (tmp_path / keys.ORIGINALS / name).write_bytes(blank)
    keys.write_all(tmp_path, hand_over=False)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("lost", ["keys/order.key", "keys/ca.key", "*/*"])
def test_a_blank_secret_without_a_copy_is_generated_again(tmp_path, lost):
    keys.write_all(tmp_path, hand_over=False)
    for file in tmp_path.glob(lost):
        file.write_bytes(bytes(32))
    keys.write_all(tmp_path, hand_over=False)
    after = contents(tmp_path)
    assert [name for name, content in after.items() if b"\0" in content] == []
    issued = x509.load_pem_x509_certificate(after["order/cert.pem"])
    issued.verify_directly_issued_by(x509.load_pem_x509_certificate(after["gateway/ca.pem"]))
    assert issued.public_key() == load_pem_private_key(after["order/key.pem"], None).public_key()


@pytest.mark.parametrize("saved", [b"a new one\n", b"\xef\xbb\xbfa new one\r\n"])
def test_a_password_is_the_same_however_its_file_was_saved(tmp_path, saved):
    keys.write_all(tmp_path, hand_over=False)
    (tmp_path / keys.ORIGINALS / "staff_password").write_bytes(saved)
    keys.write_all(tmp_path, hand_over=False)
    assert {file.read_bytes() for file in tmp_path.glob("*/staff_password")} == {b"a new one"}
