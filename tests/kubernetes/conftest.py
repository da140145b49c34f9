"""A real kube-apiserver and its etcd, on loopback. With no node, nothing is ever scheduled."""

import os
import secrets
import subprocess
from contextlib import contextmanager

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from shop_ops.runtime.local import programs
from tests.clients import eventually, free_ports

PACKAGES = ("kustomize 5.*", "kubernetes-server 1.34.*", "kubernetes-client", "etcd")


@pytest.fixture(scope="session")
def tools():
    return programs.install(print, PACKAGES)


@pytest.fixture(scope="session")
def kubectl(tools, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex(16)
    api, clients, peers = free_ports(3)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    key = ec.generate_private_key(ec.SECP256R1())
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    (folder / "accounts.key").write_bytes(pem)
    cluster = {"server": f"https://127.0.0.1:{api}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(yaml.safe_dump(config))
    etcd = {
        "data-dir": "etcd",
        "listen-client-urls": f"http://127.0.0.1:{clients}",
        "advertise-client-urls": f"http://127.0.0.1:{clients}",
        "listen-peer-urls": f"http://127.0.0.1:{peers}",
        "initial-advertise-peer-urls": f"http://127.0.0.1:{peers}",
        "initial-cluster": f"default=http://127.0.0.1:{peers}",
    }
    server = {
        "etcd-servers": f"http://127.0.0.1:{clients}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": api,
        "cert-dir": ".",
        "token-auth-file": "tokens",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.96.0.0/24",
        "service-account-issuer": f"https://127.0.0.1:{api}",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
    }

    def run(*arguments, text=None, check=True):
        own = f"--kubeconfig={folder / 'config'}", f"--cache-dir={folder / 'cache'}"
        command = [tools / "kubectl", *own, *arguments]
        environment = {"PATH": os.defpath}  # nothing that could name a real cluster
        done = subprocess.run(command, input=text, capture_output=True, text=True, env=environment)
        assert not (check and done.returncode), done.stderr
        return done

    with running(tools / "etcd", etcd, folder), running(tools / "kube-apiserver", server, folder):
        eventually(lambda: run("get", "--raw", "/readyz"), 60)
        yield run


@contextmanager
def running(program, options, folder):
    command = [program, *(f"--{name}={value}" for name, value in options.items())]
    with (folder / f"{program.name}.log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield
    finally:
        process.kill()
        process.wait()
