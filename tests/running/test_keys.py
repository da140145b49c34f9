"""The secrets that `keys` writes."""

from datetime import timedelta

from shop_lab.setup import certificates, keys


def contents(root):
    return {str(f.relative_to(root)): f.read_bytes() for f in root.rglob("*") if f.is_file()}


def age(root, service):
    """Give a service a certificate with one day left."""
    originals = root / keys.ORIGINALS
    key, authority = (
        (originals / f"{service}.key").read_bytes(),
        (originals / "ca.key").read_bytes(),
    )
    old = certificates.issue(service, key, authority, timedelta(days=1))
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
    assert not certificates.due_for_renewal(after["order/cert.pem"])
