"""Containers that are found running, worked through tests/containers/driver.c."""

import contextlib
import signal
from pathlib import Path

import fake_docker
import harness
import launching

DRIVER = Path(harness.QWENDIAG).with_name("container-driver")
IMAGE = "vllm/vllm-openai:v0.22.0"
TOKEN = "hf_0123456789abcdefghij"
EAGER = "args:--enforce-eager"


class Containers(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        self.docker = fake_docker.Engine(self)
        self.docker.image(IMAGE, Entrypoint=["./vllm", "serve"], Env=["FROM_IMAGE=1"])
        self.env["TMPDIR"] = str(self.dir)
        self.fake()

    def start_driver(self, *words):
        (self.dir / "elsewhere").mkdir(exist_ok=True)
        process = harness.Process([DRIVER, *words], env=self.env, cwd=self.dir / "elsewhere")
        return self.enter(contextlib.closing(process))

    def drive(self, *words, expect=0):
        result = self.start_driver(*words).wait(expect)
        return result.stderr if expect else result.json_lines()

    def run_llm(self, *options):
        rest = ("-p", f"{self.port}:{self.port}", IMAGE, "fake", "--port", self.port)
        self.docker("run", "-d", "--name", "llm", *options, *rest)
        harness.wait_until(lambda: self.events("ready"), "the server")
        return self.docker.inspect("llm")

    def bring_up(self, **env):
        service = {
            "image": IMAGE,
            "command": ["fake", "--port", str(self.port)],
            "environment": {"SPEC_N": "${SPEC_N:-0}"},
            "ports": [{"target": self.port, "published": str(self.port)}],
        }
        self.write("files/stack.yaml", {"services": {"llm": service}})
        where = ("-p", "ai", "--project-directory", ".", "-f", "files/stack.yaml")
        self.docker("compose", *where, "up", "-d", env=env)
        harness.wait_until(lambda: self.events("ready"), "the server")
        return self.docker.inspect("ai-llm-1")

    def assert_back(self, before):
        name = before["Name"][1:]
        self.assertEqual(self.docker.states(), {name: "running"})
        after = self.docker.inspect(name)
        self.assertEqual(after["HostConfig"], before["HostConfig"])
        for key in ("Env", "Entrypoint", "Cmd", "Labels"):
            self.assertEqual(after["Config"][key], before["Config"][key])
        harness.wait_until(self.alive, "the server")
        return after

    def hold(self):
        process = self.start_driver("container", "docker", "llm", "look", EAGER, "hold")
        process.wait_for(lambda: process.stdout.count("\n") == 2, "a copy")
        return process

    def test_the_containers_of_both_engines_are_listed(self):
        pid = self.bring_up()["State"]["Pid"]
        podman = fake_docker.Engine(self, "podman")
        podman.image("idle", Cmd=["sleep", "300"])
        podman("run", "-d", "--name", "idle", "--network", "host", "idle")
        found = self.drive("list", self.port)[0]["containers"]
        llm = {"engine": "docker", "service": "llm", "pid": pid, "port": self.port, "host": False}
        self.assertEqual(found["ai-llm-1"], llm)
        self.assertEqual((found["idle"]["engine"], found["idle"]["host"]), ("podman", True))
        self.docker.configure(refusals={"*": "permission denied while trying to connect"})
        (result,) = self.drive("list", self.port)
        self.assertEqual(list(result["containers"]), ["idle"])
        self.assertIn("'docker ps' failed: permission denied", result["problem"])
        self.env["PATH"] = str(self.dir / "elsewhere")
        nothing = {"containers": {}, "has_engine": False, "problem": None}
        self.assertEqual(self.drive("list", self.port), [nothing])

    def test_trials_run_in_copies_and_the_container_itself_comes_back(self):
        options = ("--gpus", "all", "--restart", "always", "--ipc", "host")
        before = self.run_llm(*options, "-e", f"HF_TOKEN={TOKEN}")
        found, trial = self.drive("container", "docker", before["Id"][:12], "look", EAGER)
        self.assertEqual((found["owner"], found["url"]), ("the container 'llm'", self.url))
        self.assertEqual((found["mismatch"], found["pid"]), (None, before["State"]["Pid"]))
        self.assertNotIn(TOKEN, found["command"])
        copy = self.docker.started()[1]
        self.assertEqual(trial["pid"], copy["State"]["Pid"])
        self.assertEqual(copy["Args"], [*before["Args"], "--enforce-eager"])
        self.assertEqual(copy["Config"]["Env"], before["Config"]["Env"])
        unwatched = {"RestartPolicy": {"Name": "no", "MaximumRetryCount": 0}}
        self.assertEqual(copy["HostConfig"], {**before["HostConfig"], **unwatched})
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])

    @fake_docker.needs_sandbox
    def test_a_copy_has_the_anonymous_volumes(self):
        before = self.run_llm("-v", "/cache", "--rm")
        self.drive("container", "docker", "llm", "look", EAGER)
        names = [container["Mounts"][0]["Name"] for container in self.docker.started()]
        self.assertEqual(names, [before["Mounts"][0]["Name"]] * 3)

    def test_one_that_removes_itself_is_back_after_an_interrupt(self):
        before = self.run_llm("--rm", "-e", f"HF_TOKEN={TOKEN}")
        self.hold().stop(signal.SIGINT, expect=0)
        self.assert_back(before)

    def test_one_that_cannot_be_replaced_is_not_stopped(self):
        before = self.run_llm("--rm")
        self.docker.configure(refusals={"create": "no space left on device"})
        complaint = self.drive("container", "docker", "llm", "look", EAGER, expect=1)
        self.assertIn("no space left on device", complaint)
        self.assertEqual(self.docker.inspect("llm")["State"], before["State"])

    def test_a_kill_is_recovered_from_by_the_name_alone(self):
        before = self.run_llm("--rm", "-e", f"HF_TOKEN={TOKEN}")
        process = self.hold()
        (copy,) = set(self.docker.states()) - {"llm"}
        self.assertIn("for a trial", self.drive("container", "docker", copy, "look")[0]["mismatch"])
        # The guard can then not remove the copy, and the replacement lacks its name.
        self.docker.configure(refusals={"ps": "cannot connect"})
        process.stop(signal.SIGKILL)
        self.docker("rename", "llm", "llm-qwendiag-spare")
        self.docker("stop", copy)
        harness.wait_until(lambda: not list(self.dir.glob("qwendiag-*/pending.*")), "the guard")
        self.docker.configure(refusals={})
        self.docker("start", copy)
        self.drive("container", "docker", "llm", "inherit")
        self.assert_back(before)

    def test_what_could_not_be_put_back_or_copied_is_a_mismatch(self):
        self.docker.configure(diff="C /vllm-workspace\nC /vllm-workspace/vllm/fix.py\n")
        for reason, words in {
            "Docker Swarm": ("-l", "com.docker.swarm.task.id=1", IMAGE),
            "--systemd": ("-l", "PODMAN_SYSTEMD_UNIT=llm.service", IMAGE),
            "only runs a shell": ("--entrypoint", "sleep", IMAGE, "infinity"),
            "a port that the engine chose": ("-p", "9", IMAGE),
            "fix.py": (IMAGE,),
        }.items():
            with self.subTest(reason):
                name = self.docker("create", "-p", f"{self.port}:8000", *words).strip()
                self.assertIn(
                    reason, self.drive("container", "docker", name, "look")[0]["mismatch"]
                )

    def test_a_service_is_controlled_by_its_labels_from_any_folder(self):
        before = self.bring_up()
        found, trial = self.drive("service", "docker", "ai-llm-1", "look", EAGER)
        self.assertEqual(found["owner"], "the service 'llm' of the compose project 'ai'")
        self.assertEqual((found["drift"], found["pid"]), (None, before["State"]["Pid"]))
        self.assertEqual(trial["pid"], self.docker.started()[1]["State"]["Pid"])
        self.assert_back(before)

    def test_its_file_finds_a_service_of_another_project_name(self):
        before = self.bring_up()
        self.run("run", "hello.json", "-n", 1, "--compose", "files/stack.yaml")
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])

    def test_a_service_that_has_drifted_can_be_copied_instead(self):
        before = self.bring_up(SPEC_N="3")
        self.assertIn("SPEC_N", self.drive("service", "docker", "ai-llm-1", "look")[0]["drift"])
        (self.dir / "files/stack.yaml").unlink()
        self.assertIn("stack.yaml", self.drive("service", "docker", "ai-llm-1", expect=1))
        self.drive("container", "docker", "ai-llm-1", "look", EAGER)
        copy = self.docker.started()[1]["Config"]
        self.assertIn("SPEC_N=3", copy["Env"])
        self.assertEqual([name for name in copy["Labels"] if "compose" in name], [])
        self.assertEqual(self.assert_back(before)["Id"], before["Id"])
