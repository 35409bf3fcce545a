"""A server that was started by hand, found by its port and left as it was."""

import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import harness
from launching import FP8, HELD, PRIVATE, SPEC, SPEC_STALLS, FoundCase


def proc(pid, name):
    return Path(f"/proc/{pid}/{name}").read_text()


class Process(FoundCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.kill_servers)

    def assert_as_found(self):
        def is_back():
            return self.events("start")[-1]["args"] == self.events("start")[0]["args"]

        harness.wait_until(is_back, "the first arguments")
        pid = self.await_ready()
        self.assertEqual(os.getsid(pid), pid)
        return pid

    def stored(self):
        return "".join(path.read_text() for path in self.dir.glob("run/**/*") if path.is_file())

    def test_it_is_bisected_and_comes_back_with_all_that_it_had(self):
        self.fake(SPEC_STALLS, prepare="print(os.environ['NOTE'], flush=True)")
        self.write("elsewhere/hello.json", (self.dir / "hello.json").read_bytes())
        start = f"env NOTE={PRIVATE} VLLM_A=1 sh -c 'ulimit -n 777; exec \"$@\"' - {self.command}"
        self.start_by_hand(f"{start} --api-key sk-found-0123456789 >>own.log")
        args = (*self.bisect_args("spec,kv-cache"), "--yes", "--json", "--out", "../run")
        result = self.run(*args, cwd=self.dir / "elsewhere", env={"ONLY_HERE": 1})
        self.assertRegex(result.stderr, r"found vLLM: it is process \d+")
        self.assert_fixes(result.json(), "spec")
        self.assertEqual(result.json()["cleared"], ["kv-cache"])
        self.assertRegex(result.json()["fixes"][0]["command"], rf"^VLLM_A=1 .*vllm serve .*{FP8}")

        pid = self.assert_as_found()
        variables = proc(pid, "environ").split("\0")
        self.assertLessEqual({f"NOTE={PRIVATE}", "VLLM_A=1"}, set(variables))
        self.assertNotIn("ONLY_HERE=1", variables)
        self.assertEqual(resource.prlimit(pid, resource.RLIMIT_NOFILE)[0], 777)
        self.assertEqual((self.dir / "own.log").read_text().count("loading with"), 2)
        for private in (PRIVATE, "sk-found", self.env["PATH"]):
            self.assertNotIn(private, self.stored() + result.stdout + result.stderr)

    def test_it_is_not_stopped_without_leave_or_for_a_dry_run(self):
        self.fake(SPEC_STALLS)
        server = self.start_by_hand()
        self.assertIn("--yes", self.run(*self.bisect_args("spec"), expect=2).stderr)
        (flag,) = self.bisect("spec", "--dry-run", "--url", f"localhost:{self.port}")["flags"]
        self.assertEqual(flag["diff"], [f"- {SPEC}"])
        self.assertEqual(self.alive(), [server.pid])

    def test_a_default_bisect_suspects_what_only_the_process_shows(self):
        self.fake(SPEC_STALLS)
        self.write("serve.sh", f"{self.command.replace(SPEC, '')} $(cat more)\n:\n")
        self.write("more", '--speculative-config {"method":"mtp"}')
        self.start_by_hand("sh serve.sh")
        result = self.run(*self.bisect_args(None), "--yes", "--json")
        self.assert_fixes(result.json(), "spec")
        self.assertRegex(result.stderr, r"(?s)script 'serve.sh'.*detached, as process \d+")
        self.assert_as_found()

    def test_it_comes_back_after_any_signal_and_the_run_resumes(self):
        self.fake(HELD)
        self.start_by_hand()
        for number in (signal.SIGINT, signal.SIGKILL):
            with self.subTest(number):
                self.write("journal.jsonl", "".join(self.first_lines()))
                self.start_until_changed().stop(number)
                self.assert_as_found()
                (self.dir / "hold").unlink()
                self.assert_fixes(self.run_json("bisect", "--resume", "run", "--yes"), "spec")
                self.assert_as_found()
                (self.dir / "run").rename(self.dir / f"run-{number}")

    def first_lines(self):
        return (self.dir / "journal.jsonl").read_text().splitlines(keepends=True)[:2]

    def test_a_resumed_run_does_not_take_another_server_for_its_own(self):
        self.fake(HELD)
        self.start_by_hand()
        self.start_until_changed().stop(signal.SIGINT)
        self.assert_as_found()
        self.kill_servers()
        self.start_by_hand(f"{self.command} --seed 7")
        result = self.run("bisect", "--resume", "run", "--yes", expect=2)
        self.assertIn("other arguments", result.stderr)

    def test_what_could_not_be_started_again_is_left_alone(self):
        self.fake(SPEC_STALLS)
        self.write("loop.sh", f"while true; do {self.command}; done\n")
        self.write("runsv", f"#!/bin/sh\n{self.command}\n:\n").chmod(0o755)
        for command, reason in (
            (f"{self.command} --chat-template ./gone.jinja", "'./gone.jinja' cannot be read"),
            (f"{self.command} --ssl-keyfile key.pem", "'key.pem' cannot be read"),
            (f"env SLURM_JOB_ID=7 {self.command}", "Slurm job"),
            ("bash loop.sh", "a loop in process"),
            ("./runsv", "kept running by 'runsv'"),
        ):
            with self.subTest(command):
                server = self.start_by_hand(command)
                before = self.alive()
                result = self.run(*self.bisect_args("spec"), "--yes", expect=2)
                self.assertIn(reason, result.stderr)
                self.assertIn("--server", result.stderr)
                self.assertEqual(self.alive(), before)
                server.stop(signal.SIGKILL)
                self.kill_servers()

    def test_a_loop_that_cannot_be_read_ends_the_bisect_and_keeps_its_server(self):
        self.fake(SPEC_STALLS)
        self.write("again.py", f"import os\nwhile True: os.system({'exec ' + self.command!r})\n")
        loop = self.start_by_hand(f"{sys.executable} again.py")
        result = self.run(*self.bisect_args("spec"), "--yes", expect=3)
        self.assertIn(f"process {loop.pid} starts the server again", result.stderr)
        self.assertIn(f"PPid:\t{loop.pid}\n", proc(self.await_ready(), "status"))
        loop.stop(signal.SIGKILL)

    def test_a_sweep_from_elsewhere_never_changes_the_server(self):
        self.fake(SPEC_STALLS)
        self.start_by_hand()
        self.run("run", "hello.json", "-n", 1, "--vary", "spec=off", "--yes", "--out", "run")
        pid = self.assert_as_found()
        shutil.copytree(self.dir / "run", self.dir / "copy")
        result = self.run("run", "--resume", "copy", "-n", 3, "--yes", expect=2)
        self.assertIn("options that it sweeps are not used", result.stderr)
        self.assertEqual(self.alive(), [pid])

    def test_a_proxy_is_never_taken_for_the_server(self):
        self.fake(SPEC_STALLS)
        server = self.start_by_hand()
        proxy = self.start("watch", "--url", self.url)
        url = proxy.first_line().split()[-1]
        result = self.run(*self.bisect_args("spec"), "--yes", "--url", url, expect=2)
        self.assertIn("no model server", result.stderr)
        self.assertEqual((self.alive(), proxy.result().returncode), ([server.pid], None))

    def test_doctor_and_the_bug_report_go_by_the_process(self):
        self.fake(SPEC_STALLS)
        self.start_by_hand()
        self.write("old.sh", "vllm serve fake --dtype half\n")
        for more in ((), ("old.sh", "--url", self.url)):
            report = self.run_json("doctor", *more, expect=1)
            (settings,) = report["settings"]
            self.assertIn("the running process", settings["source"])
            self.assertEqual(settings["arguments"], self.events("start")[0]["args"][1:])
            self.assertEqual("spec" in report["bisect_command"].partition("--flags")[2], not more)
        result = self.run("run", "hello.json", "-n", 2, "--markdown", "bug.md", expect=1)
        self.assertIn(f"{SPEC} \\\n  {FP8}", (self.dir / "bug.md").read_text())
        self.assertRegex(result.stdout, "bisect .*spec")

    def test_a_flip_that_a_wrapper_undoes_is_not_cleared(self):
        self.fake("'stall'")
        undo = "[a for a in sys.argv[1:] if a != '--enforce-eager']"
        self.write(
            "wrap", f"#!{sys.executable}\nimport os, sys\nos.execv('./vllm', ['x', *{undo}])"
        )
        (self.dir / "wrap").chmod(0o755)
        server = ("--server", f"./wrap serve fake --port {self.port} --max-model-len 9999")
        result = self.run(*self.bisect_args("cuda-graphs"), *server, "--json", expect=None)
        self.assertEqual(result.json()["cleared"], [])
        self.assertIn("does not show the change of --enforce-eager", result.stderr)
        sweep = self.run("run", "hello.json", "--vary", "cuda-graphs=on,off", *server, expect=None)
        self.assertIn("did not arrive", sweep.stdout + sweep.stderr)
