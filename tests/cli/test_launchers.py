"""Starting and stopping the server: by --server, by hooks and by hand."""

import os
import pty
import select
import shlex
import signal
import subprocess

import harness
from launching import FP8, SPEC, LaunchCase


class Command(LaunchCase):
    def run_args(self, *args):
        return ("run", "hello.json", "--server", self.command, *args)

    def test_run_starts_a_script_in_its_own_group_and_keeps_the_log(self):
        self.fake(prepare="start_worker() or time.sleep(0.3)")
        self.write("serve.sh", "# Mine.\n" + self.command.replace(" --", " \\\n  --") + "\n")
        result = self.run_json("run", "hello.json", "--server", "@serve.sh", "-n", 3)
        self.assertEqual(result["modes"], {"ok": 3})
        (start,) = self.events("start")
        self.assertEqual(start["args"], shlex.split(self.command)[1:])
        self.assertNotEqual(start["group"], os.getpgrp())
        log = self.dir / result["dir"] / "logs/launch-1.log"
        self.assertIn("loading with serve fake", log.read_text())

    def test_an_early_exit_shows_the_end_of_the_log_and_leaves_no_worker(self):
        self.fake(prepare="start_worker() or sys.exit('no such model')")
        result = self.run(*self.bisect_args("spec"), expect=3)
        self.assert_untestable(result, "exited with status 1", "no such model", "launch-1.log")

    def test_a_command_that_detaches_is_told_to_stay_in_the_foreground(self):
        result = self.run("run", "hello.json", "--server", "true", "--url", self.url, expect=3)
        self.assert_untestable(result, "foreground", "hooks")

    def test_a_busy_port_is_refused_and_left_alone(self):
        self.fake()
        server = self.start_by_hand()
        self.assert_untestable(self.run(*self.run_args(), expect=3), "already listens")
        self.assertEqual((self.alive(), len(self.events("start"))), ([server.pid], 1))

    def test_no_server_outlives_a_signal_while_it_loads_or_in_a_trial(self):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
            for event, pause in (("start", 300), ("chat", 0)):
                with self.subTest(signal=number, after=event):
                    self.fake("'hang'", prepare=f"start_worker() or time.sleep({pause})")
                    self.interrupt(number, event)

    def interrupt(self, number, event):
        before = len(self.events(event))
        process = self.start(*self.bisect_args("spec"))
        process.wait_for(lambda: self.events(event)[before:] and self.alive()[1:], event)
        if number == signal.SIGKILL:
            process.stop(number)
            harness.wait_until(lambda: not self.alive(), "the server to follow")
        else:
            result = process.stop(number, expect=(128 + number, -number))
            self.assertNotIn("budget", result.stderr)
            self.assertEqual(self.alive(), [])

    def test_no_server_outlives_an_error(self):
        self.fake("'unknown field'", prepare="start_worker()")
        self.assert_untestable(self.run(*self.bisect_args("spec"), expect=3), "unknown field")
        self.assertEqual(self.alive(), [])

    def test_one_death_is_one_failure_however_many_trials_it_takes_along(self):
        self.fake("s.launch == 1 and ('die' if s.number >= 4 else 'hang')")
        result = self.run_json(*self.run_args("-n", 8, "-j", 4), expect=1)
        self.assertEqual((result["trials"], result["failed"]), (8, 1))
        self.assertEqual(len(self.events("start")), 2)

    def test_trials_that_are_played_again_stay_in_their_row(self):
        self.fake("s.launch == 1 and ('die' if s.number >= 2 else 'hang')")
        self.run("run", "hello.json", "--server", self.command, "-n2", "-j2", "-o", "out", expect=1)
        self.assertEqual([record.get("config") for record in self.records("out")], [None, None])

    def test_a_server_that_died_gets_a_second_try_at_starting(self):
        self.fake("s.launch == 1 and 'die'", prepare="s.launch == 2 and sys.exit('GPU is busy')")
        result = self.run_json(*self.run_args("-n", 3), expect=1)
        self.assertEqual((result["trials"], result["failed"]), (3, 1))

    def test_keys_reach_the_server_and_nothing_else(self):
        keys = ("sk-launch-4711", "hf_inline0815", "hf_inherited42")
        shout = "print(s.env['HF_TOKEN'], s.env['HUGGING_FACE_HUB_TOKEN'], flush=True)"
        self.fake("s.spec and 'stall'", prepare=f"{shout} or s.fp8 or sys.exit(1)")
        self.command = f"HUGGING_FACE_HUB_TOKEN={keys[1]} {self.command} --api-key {keys[0]}"
        texts = []
        for form in ((), ("--json",), ("--dry-run",)):
            run = self.run(*self.bisect_args("spec,kv-cache"), *form, env={"HF_TOKEN": keys[2]})
            texts += [run.stdout, run.stderr]
        stored = [path for path in (self.dir / "qwendiag-runs").rglob("*") if path.is_file()]
        self.assertIn("launch-1.log", [path.name for path in stored])
        for text in texts + [path.read_text() for path in stored]:
            for key in keys:
                self.assertNotIn(key, text)


class Hooks(LaunchCase):
    # As over ssh, this returns while the server is still on its way out.
    STOP = "for lock in alive/*; do grep -qx ${lock#*/} stopped || kill ${lock#*/}; done"

    def setUp(self):
        super().setUp()
        self.write("stopped", "")
        self.plain = f"./vllm serve fake --port {self.port}"

    def hooks(self, start, **more):
        stop = f"{self.STOP}; ls alive >stopped"
        self.write("qwendiag.yaml", {"url": self.url, "start": start, "stop": stop, **more})

    def test_hooks_are_given_the_changed_arguments_and_environment(self):
        self.fake("not (s.option('--name') == 'a b' and s.env.get('CURE') == 'c d') and 'stall'")
        flags = {"mine": ["args:--name 'a b'", "env:CURE=c d"]}
        for start in (
            f'{self.plain} "$@" &',
            f'unset CURE; sh -c "env $QWENDIAG_ENV {self.plain} $QWENDIAG_ARGS"',
        ):
            with self.subTest(start):
                self.hooks(start, flags=flags)
                self.assert_fixes(self.run_json("bisect", "hello.json", "--flags", "mine"), "mine")

    def test_hooks_are_told_which_variables_to_unset(self):
        self.fake("'CAUSE' in s.env and 'stall'")
        start = f"export CAUSE=1; unset $QWENDIAG_UNSET; {self.plain} &"
        self.env["CAUSE"] = "1"
        self.hooks(start, server=self.plain, flags={"mine": "unset-env:CAUSE"})
        self.assert_fixes(self.run_json("bisect", "hello.json", "--flags", "mine"), "mine")

    def test_hooks_that_are_given_the_command_can_lose_an_argument(self):
        self.fake("s.spec and 'stall'")
        self.hooks('sh -c "$QWENDIAG_COMMAND"', server=self.command)
        self.assert_fixes(self.run_json("bisect", "hello.json", "--flags", "spec"), "spec")

    def found_running(self, rule, prepare="None"):
        self.fake(rule, prepare)
        self.hooks('sh -c "$QWENDIAG_COMMAND" &', server=self.command)
        self.addCleanup(self.kill_servers)
        return self.start_by_hand()

    def assert_put_back(self):
        def is_back():
            last = self.events("start")[-1]
            listens = self.events("ready")[-1]["pid"] == last["pid"]
            return listens and self.alive() == [last["pid"]] and last

        last = harness.wait_until(is_back, "the server to be back", harness.GRACE_S)
        self.assertEqual(last["args"], shlex.split(self.command)[1:])

    def test_a_running_server_is_stopped_only_with_consent_and_measured_first(self):
        server = self.found_running("s.launch == 1 and 'stall'")
        args = ("bisect", "hello.json", "--flags", "spec")
        self.assertIn("--yes", self.run(*args, expect=2).stderr)
        self.assertEqual((self.alive(), self.events("chat")), ([server.pid], []))
        result = self.run_json(*args, "--yes", expect=4)
        self.assertEqual((result["verdict"], result["restarts"]), ("cured-by-restart", 1))
        self.assertIn("A restart alone cured it", result["findings"][0])
        self.assert_put_back()

    def test_the_server_is_put_back_if_not_even_one_trial_could_be_played(self):
        self.found_running("401")
        result = self.run("run", "hello.json", "--vary", "spec=2,3", "--yes", expect=3)
        self.assertIn("401", result.stderr)
        self.assert_put_back()

    def test_an_interrupted_search_lets_the_port_clear_before_it_puts_the_server_back(self):
        # Out of our process group and slow to end, as on another machine.
        slow = "signal.signal(signal.SIGTERM, lambda *_: signal.setitimer(0, 0.5))"
        prepare = f"[s.spec or (os.setpgid(0, 0), {slow})]"
        self.found_running("'stall' if s.spec else 'hang'", prepare)
        process = self.start("bisect", "hello.json", "--flags", "spec", "--yes")
        process.wait_for(self.flip_is_on_trial, "a trial of the flip")
        process.stop(signal.SIGINT, expect=(128 + signal.SIGINT, -signal.SIGINT))
        self.assert_put_back()

    def flip_is_on_trial(self):
        flipped = [
            e["pid"] for e in self.events("start") if "--speculative-config" not in e["args"]
        ]
        return any(chat["pid"] in flipped for chat in self.events("chat"))


class OnlyUrl(LaunchCase):
    def setUp(self):
        super().setUp()
        self.fake("s.spec and s.thinking and 'stall'")
        # Outside its job, qwendiag could not start it again.
        self.server = self.start_by_hand(f"env SLURM_JOB_ID=7 {self.command}")
        self.args = ("bisect", "hello.json", "--url", self.url, "--flags")

    def test_request_flags_just_work(self):
        result = self.run_json(*self.args, "thinking,stream")
        self.assert_fixes(result, "thinking")
        self.assertEqual((result["cleared"], result["restarts"]), (["stream"], 0))

    def test_a_launch_flag_names_the_ways_to_restart(self):
        result = self.run(*self.args, "thinking,spec", expect=2)
        for way in ("--server", "hooks"):
            self.assertIn(way, result.stderr)
        self.assertEqual(self.events("chat"), [])

    def test_on_a_terminal_the_user_restarts_it(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        words = [harness.QWENDIAG, *self.args, "spec", "--json"]
        options = {"env": self.env, "cwd": self.dir, "stdin": theirs, "stderr": theirs}
        process = self.enter(subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options))
        self.addCleanup(process.kill)
        screen = b""

        def obey():
            nonlocal screen
            while select.select([ours], [], [], 0)[0]:
                screen += os.read(ours, 4096)
            if b"Press Enter" in screen:
                remove = b"remove --speculative-config" in screen
                self.server.stop()
                flipped = f"./vllm serve fake --port {self.port} {FP8}"
                self.server = self.start_by_hand(flipped if remove else f"{flipped} {SPEC}")
                screen = b""
                os.write(ours, b"\n")
            return process.poll() is not None

        harness.wait_until(obey, "the search to end")
        result = harness.Result(words, process.returncode, process.stdout.read(), str(screen))
        self.assert_fixes(result.json(), "spec")
        self.assertEqual(result.json()["restarts"], len(self.events("start")) - 1)
