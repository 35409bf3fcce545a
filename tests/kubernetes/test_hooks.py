"""The hooks of docs/examples, on a real API server. No pod runs: see kubectl.py."""

import json
import re
import shlex
import signal
import sys
import unittest
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from cli import harness as cli
from cluster import Cluster
from real import harness as real

HERE = Path(__file__).resolve().parent
EXAMPLES = cli.ROOT / "docs/examples"
SERVER = "llama-server -m model.gguf --port 8000 -ctk q4_0 -ctv q4_0"
ARGS = SERVER.split()[1:]
OPTIONS = f'--host {cli.LOOPBACK} --port "$PORT" -c 8192 -np 1 -t 1 --temp 1 --offline'

cluster = Cluster()


def setUpModule():
    unittest.addModuleCleanup(cluster.close)
    cluster.start()


def server_of(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][-1]


def variables_of(deployment):
    return {entry["name"]: entry.get("value") for entry in server_of(deployment)["env"]}


class Hooks(real.TestCase):
    def setUp(self):
        super().setUp()
        create = ("create", "--filename", "-", "--output", "json")
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"generateName": "test-"}}
        owner = json.loads(cluster.kubectl(*create, stdin=json.dumps(namespace)))["metadata"]
        self.namespace = owner["name"]
        original = (HERE / "original.yaml").read_text()
        original = original.replace("NAMESPACE", self.namespace).replace("OWNER", owner["uid"])
        self.kubectl(*create, stdin=original)
        self.note_original()

        self.puppet("lossy-kv-and-thinking").rename(self.dir / "model.gguf")
        self.program(
            "bin/kubectl", shlex.join([sys.executable, str(HERE / "kubectl.py")]) + ' "$@"'
        )
        self.image("v1")
        self.env.update(
            PATH=f"{self.dir}/bin:{cluster.bin}:{self.env['PATH']}",
            KUBECONFIG=str(cluster.config),
            REAL_KUBECTL=str(cluster.bin / "kubectl"),
            IMAGES=str(self.dir / "images"),
            STARTED=str(self.write("started", "")),
        )
        self.install()

    def tearDown(self):
        self.assertEqual(self.versions(), self.original)

    def kubectl(self, *args, **options):
        return cluster.kubectl("--namespace", self.namespace, *args, **options)

    def items(self, kinds, *args):
        return json.loads(self.kubectl("get", kinds, *args, "--output", "json"))["items"]

    def names(self, kinds, *args):
        return {item["metadata"]["name"] for item in self.items(kinds, *args)}

    def versions(self):
        """Of all that there is, so they also differ if anything of a copy is left."""
        return {
            (item["kind"], item["metadata"]["name"]): item["metadata"]["resourceVersion"]
            for item in self.items("deployments,replicasets,pods,services,poddisruptionbudgets")
        }

    def note_original(self):
        """Once the controllers have stopped writing its status."""

        def is_settled():
            before, self.original = self.original, self.versions()
            return before == self.original and any(kind == "Pod" for kind, _ in before)

        self.original = None
        cli.wait_until(is_settled, "the controllers")

    def change_original(self, **container):
        pod = {"spec": {"containers": [{"name": "server", **container}]}}
        self.kubectl("patch", "deployment/llm", "--patch", json.dumps({"spec": {"template": pod}}))
        self.note_original()

    def program(self, path, command):
        self.write(path, f"#!/bin/sh\nexec {command}\n").chmod(0o755)

    def image(self, tag, more=""):
        llama = shlex.quote(real.program("LLAMA_SERVER"))
        self.program(f"images/{tag}", f'{llama} "$@" {OPTIONS} {more}')

    def install(self, server=SERVER, **settings):
        """Copy the two files and fill them in, as a user does."""
        script = (EXAMPLES / "kubernetes-hooks.sh").read_text()
        for name, value in {"namespace": self.namespace, **settings}.items():
            script = re.sub(f"(?m)^{name}=.*", f"{name}={value}", script)
        self.write("kubernetes-hooks.sh", script)
        hooks = (EXAMPLES / "kubernetes-hooks.yaml").read_text()
        line = f"server: {server}" if server else ""
        self.write("qwendiag.yaml", re.sub("(?m)^server: .*", line, hooks))

    def hook(self, *args, **env):
        command = ["bash", "kubernetes-hooks.sh", *args]
        return self.enter(closing(cli.Process(command, env={**self.env, **env}, cwd=self.dir)))

    def started(self):
        return [json.loads(line) for line in (self.dir / "started").read_text().split("\n")[:-1]]

    def copy(self, version="{version}", **env):
        """Run the start hook up to a server that ends at once, and return what was stored."""
        self.program(f"images/{version.rpartition(':')[2].replace('{version}', 'v1')}", "true")
        self.hook("start", 0, 9, version, **env).wait()
        return self.started()[-1]

    def stop(self):
        self.hook("stop", 0, 9).wait()

    def bisect(self, *args):
        result = self.run_json("bisect", *args, expect=(0, 1), timeout=600)
        self.assertEqual(result["verdict"], "fixed", result)
        return result

    def start_bisect(self):
        options = ("--seed", 1, "--flags", "kv-cache", "--servers", 2, "--out", "run")
        process = self.start("bisect", "chess", *options)
        trials = self.dir / "run/trials.jsonl"
        process.wait_for(lambda: trials.exists() and trials.stat().st_size, "a trial")
        process.wait_for(lambda: len(self.names("deployments")) == 3, "two copies")
        return process

    def test_flags_on_two_copies_at_once(self):
        result = self.bisect("chess", "--seed", 1, "--flags", "kv-cache", "--servers", 2)
        self.assertEqual([fix["flags"] for fix in result["fixes"]], [["kv-cache"]])
        names = {copy["metadata"]["name"] for copy in self.started()}
        self.assertEqual(names, {"llm-qwendiag-0", "llm-qwendiag-1"})
        self.assertIn(ARGS, [server_of(copy)["args"] for copy in self.started()])

    def test_a_flag_sets_a_variable_without_the_command(self):
        self.install(server=None)
        self.image("v1", '$([ "$CHANGED" = old ] || echo -ctk f16 -ctv f16)')
        self.bisect(
            "chess", "--seed", 1, "--define", "mine=env:CHANGED=it's new", "--flags", "mine"
        )
        self.assertIn({"KEPT": "1", "CHANGED": "it's new"}, map(variables_of, self.started()))

    def test_versions_are_the_images_tags(self):
        self.image("v2")
        self.image("v3", "-ctk f16 -ctv f16")
        result = self.bisect("chess", "--seed", 1, "--versions", "v1,v2,v3", "--servers", 2)
        self.assertEqual((result["boundary"]["before"], result["boundary"]["after"]), ("v2", "v3"))
        images = {server_of(copy)["image"] for copy in self.started()}
        self.assertEqual(images, {f"registry.example.com:5000/llama.cpp:v{n}" for n in (1, 2, 3)})

    def test_no_copy_is_left_after_ctrl_c(self):
        self.start_bisect().stop(signal.SIGINT)

    def test_no_copy_is_left_after_a_kill_and_a_resume(self):
        self.start_bisect().stop(signal.SIGKILL)
        self.assertGreater(len(self.names("deployments")), 1)
        self.bisect("--resume", "run")

    def test_the_copy_and_the_original_select_only_their_own(self):
        pods = self.names("pods")
        copy = self.copy()
        cli.wait_until(lambda: self.names("pods") - pods, "the copy's pod")
        for item in self.items("deployments,replicasets,services,poddisruptionbudgets"):
            selector = item["spec"]["selector"]
            labels = ",".join(map("=".join, selector.get("matchLabels", selector).items()))
            own = self.names("pods") - pods if "qwendiag" in item["metadata"]["name"] else pods
            self.assertEqual(self.names("pods", "--selector", labels), own, item)
        self.assertNotRegex(json.dumps(copy), "(?i)helm|argo|owner|hostPort|app.kubernetes.io")
        self.assertEqual(copy["spec"]["replicas"], 1)
        self.assertIn("example.com/kept", copy["spec"]["template"]["metadata"]["annotations"])
        self.stop()

    def test_added_arguments_and_a_digest(self):
        digest = "sha256:" + "0" * 64
        copy = self.copy(digest, QWENDIAG_ARGS="""--x '{"a": 1}' '' -n""", QWENDIAG_ENV="'A=b=\nc'")
        self.assertEqual(server_of(copy)["args"], [*ARGS, "--x", '{"a": 1}', "", "-n"])
        self.assertEqual(variables_of(copy)["A"], "b=\nc")
        self.assertEqual(server_of(copy)["image"], f"registry.example.com:5000/llama.cpp@{digest}")
        self.stop()

    def test_a_variable_can_be_unset(self):
        self.assertEqual(variables_of(self.copy(QWENDIAG_UNSET="CHANGED")), {"KEPT": "1"})
        self.stop()

    def test_a_shell_in_the_container_gets_the_whole_command(self):
        self.change_original(command=["/bin/sh", "-c"], args=[SERVER])
        self.assertIn("a shell", self.hook("start", 0, 9, QWENDIAG_ARGS="-x").wait(5).stderr)
        server = server_of(self.copy(QWENDIAG_COMMAND="true -x", QWENDIAG_ARGS="-x"))
        self.assertEqual((server["command"], server.get("args")), (["bash", "-c", "true -x"], None))
        self.stop()

    def test_a_pod_that_cannot_start_fails_the_hook(self):
        hook = self.hook("start", 0, 9, "missing")
        (pod,) = hook.wait_for(lambda: self.names("pods", "-l", "qwendiag/copy-of"), "a pod")
        state = {"name": "server", "state": {"waiting": {"reason": "ImagePullBackOff"}}}
        patch = json.dumps({"status": {"containerStatuses": [state]}})
        self.kubectl("patch", "pod", pod, "--subresource=status", "--patch", patch)
        self.assertIn("server does not start: ImagePullBackOff", hook.wait(1).stderr)
        self.stop()

    def test_empty_and_wrong_values_change_nothing(self):
        for args in ((), ("", ""), (0, ""), ("{slot}", "{port}"), ("--all", 9)):
            self.hook("stop", *args).wait(2)
        for name in ("deployment", "namespace"):
            self.install(**{name: ""})
            self.hook("stop", 0, 9).wait(1)
            self.hook("start", 0, 9).wait(1)
        self.install(container="other")
        self.assertIn("no container named other", self.hook("start", 0, 9).wait(5).stderr)

    def test_a_deployment_that_only_has_a_copys_name_is_left_alone(self):
        self.kubectl("create", "deployment", "llm-qwendiag-0", "--image", "other")
        self.note_original()
        self.assertIn("already exists", self.hook("start", 0, 9).wait(1).stderr)
        self.stop()

    def test_another_runs_copy_is_left_alone(self):
        self.copy()
        self.hook("stop", 0, 10).wait()
        self.assertIn("llm-qwendiag-0", self.names("deployments"))
        self.stop()
