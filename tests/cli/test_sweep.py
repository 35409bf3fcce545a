"""Sweeps: `run --vary`."""

import signal

import common
import harness
from common import healthy, stalls
from launching import LaunchCase


def counts(result):
    return {row["config"]: (row["failed"], row["trials"]) for row in result["scenarios"]}


class Requests(common.RunCase):
    def test_a_field_is_measured_at_each_value_and_the_real_difference_named(self):
        server = self.mock(lambda r: stalls(r) if r.json["top_k"] == 5 else healthy(r))
        result = self.play(server, "--vary", "top_k=5,20", trials=10, expect=1)
        self.assertEqual(counts(result), {"top_k=5": (10, 10), "top_k=20": (0, 10)})
        (difference,) = result["differences"]
        self.assertEqual(
            (difference["mode"], difference["higher"]), ("stop-in-thinking", "top_k=5")
        )

    def test_several_make_a_grid_of_fields_flags_and_json(self):
        server = self.mock(healthy)
        axes = ("thinking=on,off", 'stop=["a","b"],null')
        result = self.play(server, *(f"--vary={axis}" for axis in axes))
        sent = [
            (chat.get("chat_template_kwargs", {}).get("enable_thinking", True), chat.get("stop"))
            for chat in server.chats
        ]
        self.assertEqual(sent, [(on, stop) for on in (True, False) for stop in (["a", "b"], None)])
        self.assertEqual(result["scenarios"][3]["values"], {"thinking": "off", "stop": "null"})

    def test_context_sizes_are_compared_alone_or_in_a_grid(self):
        server = self.mock(lambda r: stalls(r) if len(r.body) > 16000 else healthy(r))
        args = ("--vary", "context=2k,8k")
        result = self.play(server, *args, trials=8, expect=1)
        self.assertEqual([row["failed"] for row in result["scenarios"]], [0, 8])
        self.assertEqual(result["differences"][0]["higher"], "context=8k")
        grid = self.play(server, *args, "--vary", "top_k=1,2", expect=1)
        self.assertEqual([row["failed"] for row in grid["scenarios"]], [0, 1, 0, 1])

    def test_a_value_that_the_server_refuses_is_skipped(self):
        refusal = harness.error(400, "top_k must be positive")
        server = self.mock(lambda r: refusal if r.json["top_k"] < 0 else healthy(r))
        result = self.play(server, "--vary", "top_k=-5,1", trials=2)
        self.assertEqual(counts(result), {"top_k=-5": (0, 0), "top_k=1": (0, 2)})
        self.assertIn("must be positive", result["scenarios"][0]["skipped"])
        args = ("run", "hello.json", "--url", server.url, "--vary", "top_k=-5,-6")
        self.assert_untestable(self.run(*args, expect=3), "no setting", "must be positive")

    def test_only_the_value_0_of_temperature_may_give_copies_of_a_saved_request(self):
        saved = self.write("saved.json", {**common.REQUEST, "temperature": 0})
        for scenario, copies in ((saved, [True, False]), ("hello.json", [False, False])):
            args = ("--vary", "temperature=0,1")
            result = self.play(self.mock(healthy), *args, scenario=scenario, trials=2)
            self.assertEqual([row["may_be_copies"] for row in result["scenarios"]], copies)

    def test_mistakes_are_refused_before_any_trial(self):
        server = self.mock(healthy, common.listing(harness.MODEL, owned_by="vllm"))
        many = ",".join(map(str, range(20)))
        for args, words in (
            ("--vary top_k", "KEY=A,B,C"),
            ("--vary top_k=1,", "empty"),
            ("--vary top_k=1,1", "repeated"),
            ("--vary top_k=1 --vary top_k=2", "twice"),
            ("--vary context=2k --context 4k", "twice"),
            (f"--vary a={many} --vary b={many}", "over 256"),
            ("--vary top_k=1,2 --save-baseline base.json", "one setup"),
            ("--vary kv-cache=fp8,bf16", "--server"),
        ):
            with self.subTest(args):
                result = self.run("run", "hello.json", "--url", server.url, *args.split(), expect=2)
                self.assertIn(words, result.stderr)
        self.assertEqual(server.chats, [])

    def test_a_dry_run_shows_each_setting_and_sends_nothing(self):
        server = self.mock(healthy)
        args = ("run", "hello.json", "--url", server.url, "--vary", "top_k=11,22", "--dry-run")
        self.assertRegex(self.run(*args).stdout, r"(?s)top_k=11.*top_k=22")
        self.assertEqual(server.chats, [])
        self.assertFalse((self.dir / "qwendiag-runs").exists())


class Launches(LaunchCase):
    def args(self, *axes):
        varied = (f"--vary={axis}" for axis in axes)
        return ("run", "hello.json", "--server", self.command, "-n", 3, "--out", "run", *varied)

    def test_each_launch_is_started_once(self):
        self.fake("s.spec and s.request['top_k'] == 1 and 'stall'")
        result = self.run_json(*self.args("top_k=1,2", "spec=off,on"), expect=1)
        failed = [name for name, count in counts(result).items() if count == (3, 3)]
        self.assertEqual((failed, result["failed"], result["trials"]), (["top_k=1 spec=on"], 3, 12))
        self.assertEqual(len(self.events("start")), 2)

    def test_a_value_that_will_not_start_is_skipped(self):
        self.fake(prepare="s.option('--kv-cache-dtype') == 'fp8_e5m2' and sys.exit('unsupported')")
        result = self.run_json(*self.args("kv-cache=fp8_e5m2,auto,fp8"))
        rows = {row["values"]["kv-cache"]: row for row in result["scenarios"]}
        self.assertEqual(
            [rows[value]["trials"] for value in ("fp8_e5m2", "auto", "fp8")], [0, 3, 3]
        )
        self.assertIn("status 1", rows["fp8_e5m2"]["skipped"])

    def test_a_killed_sweep_resumes_in_the_right_launch(self):
        self.fake("'stall' if s.spec else s.launch == 2 and s.number == 2 and 'hang'")
        process = self.start(*self.args("spec=on,off"))
        process.wait_for(lambda: len(self.events("chat")) == 5, "the trial that hangs")
        process.stop(signal.SIGKILL)
        harness.wait_until(lambda: not self.alive(), "the server to follow")
        result = self.run_json("run", "--resume", "run", "--server", self.command, expect=1)
        self.assertEqual(counts(result), {"spec=on": (3, 3), "spec=off": (0, 3)})
        self.assertEqual(len(self.events("chat")), 7)

    def test_a_dry_run_starts_nothing(self):
        self.fake()
        self.assertIn("spec=off", self.run(*self.args("spec=on,off"), "--dry-run").stdout)
        self.assertEqual(self.events("start"), [])
