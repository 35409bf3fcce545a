"""A real control plane on the loopback interface: etcd, the API server and the controllers.

It has no node, so pods are made but never run. $KUBERNETES_BIN is the folder of its programs.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from cli import harness as cli
from cli.harness import LOOPBACK, free_port

CONTROLLERS = "deployment,replicaset,garbagecollector,disruption,serviceaccount"


class Cluster(ExitStack):
    def start(self):
        self.bin = Path(os.environ["KUBERNETES_BIN"]).resolve()
        self.dir = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="qwendiag-kube-")))
        self.config = self.dir / "config"
        self.env = {
            **cli.inherited_environment(),
            "HOME": str(self.dir),
            "KUBECONFIG": str(self.config),
        }
        self._start_api_server(self._start_etcd())
        self._start(
            "kube-controller-manager",
            f"--kubeconfig=config --controllers={CONTROLLERS} --leader-elect=false --secure-port=0",
        ).wait_for(lambda: self._succeeds("get", "serviceaccount", "default"), "the controllers")

    def kubectl(self, *args, stdin=None):
        command = [self.bin / "kubectl", *args]
        return subprocess.check_output(command, env=self.env, input=stdin, text=True)

    def _succeeds(self, *args):
        command = [self.bin / "kubectl", *args]
        return subprocess.run(command, env=self.env, capture_output=True).returncode == 0

    def _start(self, program, options):
        process = cli.Process([self.bin / program, *options.split()], env=self.env, cwd=self.dir)
        return self.enter_context(closing(process))

    def _start_etcd(self):
        url, peer = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        self._start(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={url} --advertise-client-urls={url} "
            f"--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} "
            f"--initial-cluster=default={peer}",
        )
        return url

    def _start_api_server(self, etcd):
        port, token = free_port(), secrets.token_hex()
        (self.dir / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
        subprocess.run(
            ["openssl", "genrsa", "-out", self.dir / "key.pem"], check=True, capture_output=True
        )
        address = {
            "server": f"https://{LOOPBACK}:{port}",
            "certificate-authority": str(self.dir / "certs/apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": address}],
            "users": [{"name": "test", "user": {"token": token}}],
        }
        self.config.write_text(json.dumps(config))
        self._start(
            "kube-apiserver",
            f"--etcd-servers={etcd} --bind-address={LOOPBACK} --advertise-address={LOOPBACK} "
            f"--secure-port={port} --cert-dir=certs --token-auth-file=tokens.csv "
            "--authorization-mode=RBAC --endpoint-reconciler-type=none "
            "--service-cluster-ip-range=10.0.0.0/24 --service-account-issuer=test "
            "--service-account-key-file=key.pem --service-account-signing-key-file=key.pem",
        ).wait_for(lambda: self._succeeds("get", "--raw", "/readyz"), "the API server")
