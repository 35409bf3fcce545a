"""`report` as text and JSON: any stored run from its directory alone, and comparisons."""

import json
import shutil
import signal

import common
from common import healthy, in_turn, stalls
from launching import LaunchCase

ESCAPE = "\x1b]0;title\x07"


def flowing(result):
    return " ".join(result.stdout.split())


def spoiled(value, junk, depth):
    """The value with whatever lies this deep replaced by junk, but for what names the format."""
    if depth == 0:
        return junk
    if isinstance(value, list):
        return [spoiled(item, junk, depth - 1) for item in value]
    if isinstance(value, dict):
        kept = ("format", "command", "name")
        return {k: v if k in kept else spoiled(v, junk, depth - 1) for k, v in value.items()}
    return value


class Stored(LaunchCase):
    def record(self, kind):
        """Play a run of this kind into a folder of the same name."""
        self.fake("s.spec and s.repeat % 2 == 0 and 'stall'")
        command, *args = {
            "run": ("run", "-n", 4),
            "gate": ("run", "--max-fail-rate", "5%", "-j", 4),
            "sweep": ("run", "-n", 4, "--vary", "spec=on,off"),
            "bisect": ("bisect", "--flags", "spec"),
        }[kind]
        args += ["--server", self.command, "--out", kind]
        return self.run(command, "hello.json", *args, expect=(0, 1))

    def test_a_moved_directory_gives_what_the_run_printed(self):
        for kind in ("run", "gate", "sweep", "bisect"):
            with self.subTest(kind):
                live = self.record(kind).stdout
                old, new = self.dir / kind, self.dir / f"moved-{kind}"
                old.rename(new)
                self.assertEqual(self.run("report", new).stdout, live.replace(str(old), str(new)))
                self.assertEqual(self.run_json("report", new)["dir"], str(new))

    def kill_after_three_trials(self, command, *args):
        def hang(request):
            server.closing.wait()
            return healthy(request)

        server = self.mock(in_turn(stalls, stalls, stalls, hang))
        process = self.start(command, "hello.json", "--url", server.url, "--out", "killed", *args)
        process.wait_for(lambda: server.chats[3:], "the trial that hangs")
        process.stop(signal.SIGKILL)

    def test_a_killed_run_or_bisect_shows_its_trials_and_how_to_go_on(self):
        for command, *args in (("run",), ("bisect", "--flags", "thinking")):
            with self.subTest(command):
                self.kill_after_three_trials(command, *args)
                (self.dir / "killed").rename(self.dir / command)
                result = self.run_json("report", command)
                self.assertEqual(result["trials"], 3)
                self.assertIn(f"{command} --resume {self.dir / command}", result["next"][0])
                self.assertIn("--resume", self.run("report", command).stdout)

    def test_every_format_says_that_a_killed_run_is_unfinished(self):
        self.kill_after_three_trials("run")
        for export in ((), ("--html", "-"), ("--markdown", "-")):
            with self.subTest(export):
                self.assertIn("the run was killed", self.run("report", "killed", *export).stdout)

    def test_a_spoiled_manifest_is_shown_or_refused_and_never_crashes(self):
        for kind in ("gate", "sweep", "bisect"):
            self.record(kind)
            manifest = json.loads((self.dir / kind / "run.json").read_text())
            for depth in range(2, 6):
                folders = []
                for junk in (None, -1e300, 1e300, ESCAPE, [[]], {"a": 1}):
                    folders.append(f"{kind}-{depth}-{len(folders)}")
                    self.write(f"{folders[-1]}/run.json", spoiled(manifest, junk, depth))
                    shutil.copy(self.dir / kind / "trials.jsonl", self.dir / folders[-1])
                    self.assertNotIn("\x1b", self.run("report", folders[-1], expect=(0, 2)).stdout)
                self.run("report", *folders, "--json", expect=(0, 2))


class Records(common.RunCase):
    def test_odd_records_are_survived_and_a_broken_line_is_named(self):
        self.play(self.mock(stalls), "--out", "run", expect=1)
        (record,) = self.records("run")
        odd = {"tail": ESCAPE, "finish_reason": ESCAPE, "config": ESCAPE, "seconds": 1e308}
        records = [record, record, {**record, "scenario": "other"}, {**record, **odd, "trial": 9}]
        lines = "".join(json.dumps(each) + "\n" for each in records)
        self.write("run/trials.jsonl", lines + '{"scenario": "hel')
        self.assertNotIn("\x1b", self.run("report", "run").stdout)
        self.assertEqual(self.run_json("report", "run")["trials"], 2)
        self.write("run/trials.jsonl", "[]\n" + lines)
        self.assertIn("trials.jsonl:1", self.run("report", "run", expect=2).stderr)

    def test_what_is_no_run_is_refused(self):
        self.assertIn("run directories", self.run("report", expect=2).stderr)
        self.assertIn("run.json", self.run("report", ".", expect=2).stderr)
        for text in ("", "{", "[]", '{"format": 1}', '{"format": 99, "scenarios": []}'):
            self.write("run/run.json", text)
            self.assertIn("run.json", self.run("report", "run", expect=2).stderr)


class Comparisons(common.RunCase):
    def record(self, name, failures, *args, trials=20, **options):
        server = self.mock(in_turn(*[stalls] * failures, healthy))
        self.play(server, "--out", name, *args, trials=trials, expect=(0, 1), **options)

    def test_only_a_difference_beyond_chance_is_called_real(self):
        for name, failures in (("none", 0), ("few", 3), ("many", 12)):
            self.record(name, failures)
        self.assertIn("No difference is beyond chance", self.run("report", "none", "few").stdout)
        text = flowing(self.run("report", "none", "many"))
        self.assertIn("stop-in-thinking: 12/20 with many, but 0/20 with none", text)
        result = self.run_json("report", "none", "few", "many")
        self.assertEqual([run["failed"] for run in result["runs"]], [0, 3, 12])
        pairs = [(each["higher"], each["lower"]) for each in result["differences"]]
        self.assertEqual(pairs, [("many", "none"), ("many", "few")])

    def test_counting_differently_is_no_difference(self):
        self.record("all", 15)
        self.record("some", 15, "--fail-on", "garbage")
        self.assertEqual(self.run_json("report", "all", "some")["differences"], [])
        self.assertIn("--fail-on differs", self.run("report", "all", "some").stdout)

    def test_what_weakens_a_comparison_is_said(self):
        self.record("plain", 0, trials=2)
        self.record("gated", 0, "--max-fail-rate", "0", "--set", "seed=1")
        self.write("hello.json", {"name": "hello", "turns": [{"user": "Hi."}]})
        self.record("changed", 0, trials=2)
        self.record("other", 0, trials=2, scenario="chess")
        self.assertRegex(flowing(self.run("report", "plain", "gated")), "approximate.*copies")
        self.assertIn("scenario itself differs", self.run("report", "plain", "changed").stdout)
        self.assertIn("share no scenario", self.run("report", "plain", "other").stdout)

    def test_failures_that_cluster_are_pointed_out(self):
        server = self.mock(in_turn(*[healthy] * 12, stalls))
        result = self.play(server, "--out", "poisoned", trials=24, expect=1)
        self.assertEqual(result["scenarios"][0]["fails_from"], 13)
        self.record("early", 12)
        self.assertNotIn("cluster", self.run("report", "early").stdout)
        for runs in (["poisoned"], ["early", "poisoned"]):
            self.assertRegex(flowing(self.run("report", *runs)), "trial 13 on.*poisoned cache")
