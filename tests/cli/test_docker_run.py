"""A `docker run` as the server's command, with a stand-in for docker."""

import signal

import fake_docker
import harness
import launching

IMAGE = "vllm/vllm-openai:v0.22.0"
CASES = harness.ROOT / "tests/data/launch"
SUDO = '#!/bin/sh\necho sudo "$@" >>sudo.log\n[ "$1" != -n ] || shift\nPATH={path} exec "$@"\n'


class DockerRun(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        self.docker = self.engine("docker")
        self.env["TMPDIR"] = str(self.dir)
        self.rest = f"-p {self.port}:{self.port} {IMAGE} fake --port {self.port} {launching.SPEC}"
        self.fake()

    def engine(self, name):
        engine = fake_docker.Engine(self, name)
        engine.image(IMAGE, Entrypoint=["./vllm", "serve"])
        return engine

    def args(self, command):
        return ("run", "hello.json", "-n", 1, "--server", command, "--url", self.url)

    def logged(self):
        return sum("loading with" in log.read_text() for log in self.dir.glob("*/**/*.log"))

    def test_a_detached_container_is_bisected_and_the_fix_is_the_users_text(self):
        self.fake("s.spec and 'stall'")
        lead = "docker run -d --name q --restart always --cidfile id"
        self.command = f"{lead} {self.rest}"
        result = self.bisect("spec")
        self.assert_fixes(result, "spec")
        self.assertEqual(result["fixes"][0]["command"], self.command[: -len(launching.SPEC) - 1])
        self.assertEqual({container["Name"] for container in self.docker.started()}, {"/q"})
        self.assertEqual(self.docker.states(), {})
        self.assertEqual(list(self.dir.glob("qwendiag-??????/docker")), [])

    def test_each_way_to_write_it_starts_and_is_removed(self):
        podman = self.engine("podman")
        self.write("bin/sudo", SUDO.format(path=self.env["PATH"])).chmod(0o755)
        self.write("inner.sh", f"id=$(docker container run -itde A=1 {self.rest} 2>&1)")
        for command in (
            f"docker run -it --rm --name=q {self.rest}",
            f"set -e\nexec podman run --detach --init {self.rest}",
            f"sudo docker run -ti {self.rest}",
            f"{self.docker.program} run -d {self.rest}",
            "sh inner.sh",
        ):
            with self.subTest(command):
                self.run(*self.args(command))
                self.assertEqual((self.docker.states(), podman.states()), ({}, {}))
        self.assertIn("-n docker rm", (self.dir / "sudo.log").read_text())

    def test_a_stopped_container_of_that_name_is_left_alone(self):
        self.docker("create", "--name", "q", IMAGE)
        self.run(*self.args(f"docker run --name q {self.rest}"))
        self.assertEqual(self.docker.states(), {"q": "created"})

    def test_a_death_is_seen_with_its_log(self):
        self.fake(prepare="sys.exit('no such model')")
        for options, more in (("-d --rm", ""), ("-d --restart=always", "; sleep 300")):
            with self.subTest(options):
                result = self.run(*self.args(f"docker run {options} {self.rest}{more}"), expect=3)
                self.assertIn("exited with status 1", result.stderr)
                self.assertIn("no such model", result.stderr)
                self.assertEqual(self.docker.states(), {})

    def test_the_end_of_another_container_is_no_death(self):
        self.run(*self.args(f"docker run -d --entrypoint false {IMAGE}; docker run -d {self.rest}"))

    def test_the_container_goes_however_qwendiag_ends(self):
        self.fake("'hang'")
        for number, option in ((signal.SIGINT, "-d"), (signal.SIGKILL, "-d"), (signal.SIGKILL, "")):
            with self.subTest(number=number, option=option):
                chats = len(self.events("chat"))
                process = self.start(*self.args(f"docker run {option} {self.rest}"))
                process.wait_for(lambda n=chats: len(self.events("chat")) > n, "a trial")
                process.wait_for(lambda n=chats: self.logged() > n, "the server's log")
                process.stop(number)
                harness.wait_until(lambda: not self.docker.states(), "the container to go")

    @fake_docker.needs_sandbox
    def test_a_container_has_its_own_files_and_ports(self):
        self.write("models/start", 'test -z "$HOME" && exec ./vllm serve fake --port "$PORT"')
        options = f"-v ./models:/opt/no/models:ro -e PORT=8000 -p {self.port}:8000 --entrypoint sh"
        self.run(*self.args(f"docker run -d {options} {IMAGE} /opt/no/models/start"))

    def test_a_script_finds_its_folder_by_bash_source(self):
        self.fake(name="bin/llama-server")
        script = (CASES / "bashsource.sh").read_text().replace("21012", str(self.port))
        self.write("far/serve.sh", script)
        self.run(*self.args("@far/serve.sh"))
        self.assertIn(f"{self.dir}/far/m.gguf", self.events("start")[0]["args"])
