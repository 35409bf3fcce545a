"""Bringing a compose service up and down, with a stand-in for docker."""

import signal

import fake_docker
import harness
import launching

IMAGE = "vllm/vllm-openai:v0.20.0"
SPEC = ["--speculative-config", '{"method":"mtp"}']
SPEC_STALLS = "s.spec and 'stall'"
BUILDS_SPEC = """\
extra=()
if [ "$${SPEC_N:-3}" -gt 0 ]; then extra=(--speculative-config '{"method":"mtp"}'); fi
exec ./vllm serve "$$@" "$${extra[@]}"
"""


def service_of(container):
    config, policy = container["Config"], container["HostConfig"]["RestartPolicy"]
    variables = dict(entry.split("=", 1) for entry in config["Env"] if entry[:5] != "PATH=")
    words = {"entrypoint": config["Entrypoint"], "command": config["Cmd"]}
    return {**words, "environment": variables, "restart": policy["Name"]}


class Compose(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        self.docker = fake_docker.Engine(self)
        self.docker.image(IMAGE)
        self.env["TMPDIR"] = str(self.dir)  # a killed run leaves its override behind
        self.define_service(["./vllm", "serve"], SPEC)

    def define_service(self, entrypoint, options):
        self.service = {
            "image": IMAGE,
            "restart": "always",
            "entrypoint": entrypoint,
            "command": ["fake", "--port", str(self.port), *options],
            "environment": {},
            "ports": [{"target": self.port, "published": str(self.port)}],
        }
        self.file = self.write("compose.yaml", {"services": {"llm": self.service}})
        self.original = self.file.read_bytes()

    def bring_up(self, *options, **where):
        self.docker("compose", "-f", self.file, *options, "up", "-d", **where)
        harness.wait_until(lambda: self.events("ready"), "the service")

    def bisect_args(self, flags):
        return ("bisect", "hello.json", "--compose", self.file.name, "--flags", flags)

    def started(self):
        return [service_of(container) for container in self.docker.started()]

    def container(self):
        (name,) = self.docker.states()
        return self.docker.inspect(name)

    def assert_left(self, service):
        """service is what must be running; with None, no container may remain."""
        self.assertEqual(list(self.docker.states().values()), ["running"] if service else [])
        self.assertEqual(self.file.read_bytes(), self.original)
        if service:
            left = service_of(self.container())
            self.assertEqual(left, {key: service[key] for key in left})
            harness.wait_until(self.alive, "the service")
        else:
            self.assertEqual(self.alive(), [])

    def start_until_changed(self):
        """A search that is held in its first trial without speculation."""
        self.fake("'stall' if s.spec else 'hang' if os.path.exists('hold') else 'ok'")
        self.write("hold", "")
        process = self.start(*self.bisect_args("spec"), "--yes", "--out", "run")

        def is_held():
            changed = [e["pid"] for e in self.events("start") if SPEC[0] not in e["args"]]
            return any(event["pid"] in changed for event in self.events("chat"))

        process.wait_for(is_held, "a trial without speculation")
        return process

    def test_a_service_that_was_down_is_down_at_the_end(self):
        self.fake(SPEC_STALLS)
        result = self.bisect("spec,cuda-graphs")
        self.assert_fixes(result, "spec")
        self.assertEqual(result["cleared"], ["cuda-graphs"])
        self.assertEqual({service["restart"] for service in self.started()}, {"no"})
        self.assertNotIn("restart", result["fixes"][0]["compose_override"])
        self.assertEqual(list(self.dir.glob("qwendiag-*/*override.yaml")), [])
        self.assert_left(None)

    def test_a_running_service_is_not_stopped_without_leave(self):
        self.fake(SPEC_STALLS)
        self.bring_up()
        self.assertIn("--yes", self.run(*self.bisect_args("spec"), expect=2).stderr)
        self.assertEqual(len(self.started()), 1)
        self.assert_left(self.service)

    def test_request_flags_leave_a_running_service_alone(self):
        self.fake("s.thinking and 'stall'")
        self.bring_up()
        self.assert_fixes(self.bisect("thinking"), "thinking")
        self.assertEqual(len(self.started()), 1)

    def test_a_running_service_is_measured_first_and_put_back(self):
        self.fake(SPEC_STALLS)
        self.bring_up()
        self.assert_fixes(self.bisect("spec", "--yes"), "spec")
        self.assertEqual(self.events("chat")[0]["pid"], self.events("start")[0]["pid"])
        self.assert_left(self.service)

    def test_a_restart_alone_may_cure_it(self):
        self.fake("s.launch == 1 and 'stall'")
        self.bring_up()
        result = self.bisect("spec", "--yes", expect=None)
        self.assertEqual(result["fixes"], [])
        self.assertIn("A restart alone cured it", " ".join(result["findings"]))
        self.assert_left(self.service)

    def test_an_interrupt_puts_the_service_back(self):
        self.fake(SPEC_STALLS)
        self.bring_up()
        self.start_until_changed().stop(signal.SIGINT)
        self.assert_left(self.service)

    def test_resuming_after_a_kill_puts_the_service_back(self):
        self.fake(SPEC_STALLS)
        self.bring_up()
        self.start_until_changed().stop(signal.SIGKILL)
        (self.dir / "hold").unlink()
        self.assertIn("has not put its server back", self.run("report", "run").stderr)
        self.assert_fixes(self.run_json("bisect", "--resume", "run"), "spec")
        self.assert_left(self.service)
        self.assertEqual(self.run("report", "run").stderr, "")

    def test_resuming_after_a_kill_takes_our_own_container_down(self):
        self.start_until_changed().stop(signal.SIGKILL)
        (self.dir / "hold").unlink()
        self.assert_fixes(self.run_json("bisect", "--resume", "run"), "spec")
        self.assert_left(None)

    def add_override(self, name):
        """Returns the service as that file makes it."""
        changes = {"command": [*self.service["command"], "--max-num-seqs", "7"]}
        self.write(name, {"services": {"llm": changes}})
        return {**self.service, **changes}

    def test_the_override_file_is_read_as_plain_compose_would(self):
        self.fake(SPEC_STALLS)
        self.add_override("compose.override.yaml")
        result = self.run(*self.bisect_args("spec"))
        self.assertIn("made from compose.yaml, compose.override.yaml", result.stderr)
        self.assertEqual({service["command"][-1] for service in self.started()}, {"7"})

    def test_a_running_service_is_put_back_from_the_files_that_it_was_made_from(self):
        self.add_override("compose.override.yaml")
        self.write("gpu.env", "")
        service = self.add_override("gpu.yaml")
        self.fake(SPEC_STALLS)
        self.bring_up("-f", "gpu.yaml", "--env-file", "gpu.env")
        labels = self.container()["Config"]["Labels"]
        self.start_until_changed().stop(signal.SIGKILL)
        (self.dir / "hold").unlink()
        self.assert_fixes(self.run_json("bisect", "--resume", "run"), "spec")
        self.assert_left(service)
        self.assertEqual(self.container()["Config"]["Labels"], labels)

    def test_a_service_that_could_not_be_put_back_is_left_alone(self):
        self.fake(SPEC_STALLS)
        service = self.add_override("gone.yaml")
        self.bring_up("-f", "gone.yaml")
        (self.dir / "gone.yaml").unlink()
        self.assertIn("gone.yaml", self.run(*self.bisect_args("spec"), "--yes", expect=2).stderr)
        self.assert_left(service)

    def test_what_a_killed_run_left_is_not_taken_for_the_users_service(self):
        self.start_until_changed().stop(signal.SIGKILL)
        result = self.run(*self.bisect_args("spec"), "--yes", expect=2)
        self.assertIn("--resume that run", result.stderr)

    def test_a_kill_for_want_of_memory_is_recorded(self):
        self.fake("os.kill(os.getpid(), signal.SIGKILL) if s.launch == 2 else 'stall'")
        result = self.bisect("spec", expect=None)
        self.assertIn("ran out of memory", " ".join(result["findings"]))
        self.assert_left(None)

    def test_a_container_that_exits_at_once_is_reported_with_its_log(self):
        self.fake(prepare="sys.exit('no such model')")
        result = self.run(*self.bisect_args("spec"), expect=3)
        self.assertIn("exited with status 1", result.stderr)
        self.assertIn("no such model", result.stderr)
        self.assert_left(None)

    def test_an_entrypoints_variable_is_used_without_being_told(self):
        self.fake(SPEC_STALLS)
        self.define_service(["bash", "-c", BUILDS_SPEC, "--"], [])
        result = self.bisect("spec")
        self.assert_fixes(result, "spec")
        self.assertEqual(result["fixes"][0]["change"], "set SPEC_N=0")
