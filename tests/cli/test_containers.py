"""Containers and compose services, found by their port and left as they were."""

import json
import signal

import fake_docker
import harness
from launching import HELD, PRIVATE, SPEC_STALLS, FoundCase

IMAGE = "vllm/vllm-openai:v0.22.0"
TOKEN = "hf_0123456789abcdefghij"
PLAIN = ["fake", "--port", "8000"]
WORDS = [*PLAIN, "--speculative-config", '{"method":"mtp"}']
SWEEP = ("run", "hello.json", "-n", 1, "--vary", "spec=off", "--yes", "--out", "run")


@fake_docker.needs_sandbox
class Containers(FoundCase):
    def setUp(self):
        super().setUp()
        self.docker = fake_docker.Engine(self)
        self.docker.image(IMAGE, Entrypoint=["./vllm", "serve"], Env=["FROM_IMAGE=1"])
        self.fake()

    def run_llm(self, *options, engine=None):
        engine = engine or self.docker
        engine("run", "-d", "--name", "llm", f"--publish={self.port}:8000", *options, IMAGE, *WORDS)
        self.await_ready()
        return engine.inspect("llm")

    def write_service(self, name):
        service = {
            "image": IMAGE,
            "entrypoint": ["bash", "-c", 'exec ./vllm serve "$$@"', "--"],
            "command": WORDS,
            "environment": {"NOTE": "${NOTE:-0}"},
            "ports": [{"target": 8000, "published": str(self.port)}],
        }
        self.write(name, {"services": {"llm": service}})

    def bring_up(self, **env):
        self.write_service("files/stack.yaml")
        where = ("-p", "ai", "--project-directory", ".", "-f", "files/stack.yaml")
        self.docker("compose", *where, "up", "-d", env=env)
        self.await_ready()
        return self.docker.inspect("ai-llm-1")

    def assert_back(self, before, engine=None):
        engine, name = engine or self.docker, before["Name"].lstrip("/")
        self.assertEqual(engine.states(), {name: "running"})
        after = engine.inspect(name)
        self.assertEqual(after["HostConfig"], before["HostConfig"])
        for key in ("Env", "Entrypoint", "Cmd", "Labels"):
            self.assertEqual(after["Config"][key], before["Config"][key])
        harness.wait_until(self.alive, "the server")
        return after

    def test_trials_run_in_copies_and_the_container_itself_comes_back(self):
        options = ("--gpus", "all", "--restart", "always", "--ipc", "host")
        before = self.run_llm(*options, "-e", f"HF_TOKEN={TOKEN}", "-e", f"A={PRIVATE}")
        result = self.run(*SWEEP)
        self.assertIn("the container 'llm'", result.stderr)
        copy = self.docker.started()[1]
        self.assertEqual(copy["Args"], ["serve", *PLAIN])
        self.assertEqual(copy["Config"]["Env"], before["Config"]["Env"])
        unwatched = {"RestartPolicy": {"Name": "no", "MaximumRetryCount": 0}}
        self.assertEqual(copy["HostConfig"], {**before["HostConfig"], **unwatched})
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])
        for private in (TOKEN, PRIVATE):
            self.assertNotIn(private, str(result) + (self.dir / "run/run.json").read_text())

    def test_podman_is_asked_too(self):
        podman = fake_docker.Engine(self, "podman")
        podman.image(IMAGE, Entrypoint=["./vllm", "serve"])
        before = self.run_llm(engine=podman)
        self.run(*SWEEP)
        self.assertEqual(podman.started()[1]["Args"], ["serve", *PLAIN])
        self.assert_back(before, podman)

    def test_an_engine_that_cannot_be_asked_is_named(self):
        self.run_llm()
        self.docker.configure(refusals={"ps": "permission denied while trying to connect"})
        self.assertIn("permission denied", self.run(*SWEEP, expect=2).stderr)
        self.docker.configure(refusals={})

    def test_one_that_removes_itself_is_back_after_an_interrupt_with_its_volumes(self):
        self.fake(HELD)
        before = self.run_llm("--rm", "-v", "/cache", "-e", f"HF_TOKEN={TOKEN}")
        self.assertIn("made with --rm", self.start_until_changed().stop(signal.SIGINT).stderr)
        self.assertEqual(self.docker.states(), {"llm": "running"})
        self.assertEqual(self.docker.inspect("llm")["Args"], before["Args"])
        names = {container["Mounts"][0]["Name"] for container in self.docker.started()}
        self.assertEqual(names, {before["Mounts"][0]["Name"]})

    def test_one_that_cannot_be_replaced_is_not_stopped(self):
        before = self.run_llm("--rm")
        self.docker.configure(refusals={"create": "no space left on device"})
        self.assertIn("no space left on device", self.run(*SWEEP, expect=3).stderr)
        self.assertEqual(self.docker.inspect("llm")["State"], before["State"])

    def test_resuming_after_a_kill_puts_it_back(self):
        self.fake(HELD)
        before = self.run_llm("--rm", "-e", f"HF_TOKEN={TOKEN}")
        process = self.start_until_changed()
        (copy,) = set(self.docker.states()) - {"llm"}
        self.assertIn(
            "for a trial", self.run(*self.bisect_args("kv-cache=fp8"), "-y", expect=2).stderr
        )
        # The guard can then not remove the copy, and the replacement lacks its name.
        self.docker.configure(refusals={"ps": "cannot connect"})
        process.stop(signal.SIGKILL)
        self.docker("rename", "llm", "llm-qwendiag-spare")
        self.docker("stop", copy)
        harness.wait_until(lambda: not list(self.dir.glob("qwendiag-*/pending.*")), "the guard")
        self.docker.configure(refusals={})
        self.docker("start", copy)
        (self.dir / "hold").unlink()
        self.assert_fixes(self.run_json("bisect", "--resume", "run"), "spec")
        self.assert_back(before)

    def test_what_could_not_be_put_back_or_copied_is_left_alone(self):
        self.docker.configure(diff="C /vllm-workspace\nC /vllm-workspace/vllm/fix.py\n")
        for reason, options in {
            "Docker Swarm": ("-l", "com.docker.swarm.task.id=1"),
            "--systemd": ("-l", "PODMAN_SYSTEMD_UNIT=llm.service"),
            "a port that the engine chose": ("-p", "9"),
            "fix.py": (),
        }.items():
            with self.subTest(reason):
                before = self.run_llm(*options)
                self.assertIn(reason, self.run(*SWEEP, expect=2).stderr)
                self.assertEqual(self.docker.inspect("llm")["State"], before["State"])
                self.docker("rm", "-f", "llm")

    def test_a_service_that_was_patched_by_hand_is_left_alone(self):
        self.docker.configure(diff="C /vllm-workspace/vllm/fix.py\n")
        ports = [{"target": 8000, "published": str(self.port)}]
        service = {"image": IMAGE, "command": WORDS, "ports": ports}
        self.write("stack.json", {"services": {"llm": service}})
        self.docker("compose", "-p", "ai", "-f", "stack.json", "up", "-d")
        self.await_ready()
        before = self.docker.inspect("ai-llm-1")["Id"]
        for given in ((), ("--compose", "stack.json")):
            self.assertIn("fix.py", self.run(*SWEEP, *given, expect=2).stderr)
            self.assertEqual(self.docker.inspect("ai-llm-1")["Id"], before)

    def test_without_a_fix_the_newest_image_is_offered(self):
        self.fake("s.number % 2 and 'stall'")
        self.run_llm()
        result = self.run_json("fix", "hello.json", "--flags", "spec", "--yes", "-j", 1, expect=1)
        self.assertRegex(result["next"][-1], "--flags image=vllm/vllm-openai:latest$")

    def test_a_service_is_controlled_by_its_labels_from_any_folder(self):
        self.fake(SPEC_STALLS)
        before = self.bring_up()
        self.write("elsewhere/hello.json", (self.dir / "hello.json").read_bytes())
        result = self.run(*self.bisect_args("spec"), "--yes", "--json", cwd=self.dir / "elsewhere")
        self.assertIn("the service 'llm' of the compose project 'ai'", result.stderr)
        self.assertIn("compose_override", result.json()["fixes"][0])
        self.assert_back(before)

    def test_its_file_finds_a_service_of_another_project_name_and_warns_of_a_drift(self):
        before = self.bring_up(NOTE="3")
        result = self.run("run", "hello.json", "-n", 1, "--compose", "files/stack.yaml")
        self.assertRegex(result.stderr, "differs in .*NOTE")
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])

    def test_a_service_that_has_drifted_is_copied_instead(self):
        before = self.bring_up(NOTE="3")
        self.assertIn("copies of the container", self.run(*SWEEP).stderr)
        copy = self.docker.started()[1]["Config"]
        self.assertIn("NOTE=3", copy["Env"])
        self.assertEqual([name for name in copy["Labels"] if "compose" in name], [])
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])

    def test_the_folders_compose_file_is_offered_where_nothing_runs(self):
        self.write_service("compose.yaml")
        self.assertIn(
            "compose.yaml, add --yes", self.run(*self.bisect_args("spec"), expect=3).stderr
        )
        self.assertIn("mtp", json.dumps(self.run_json("doctor", expect=1)["settings"]))
        self.assertEqual(self.events("start"), [])
        self.run(*SWEEP)
        self.assertEqual(self.events("start")[-1]["args"], ["serve", *PLAIN])
        self.assertEqual(self.docker.states(), {})
        self.write("run.json", "{}")
        self.assertNotIn("--yes", self.run(*self.bisect_args("spec"), "--yes", expect=3).stderr)
