"""What a release stored must open whole in every later one.

tests/data/format-1 is what version 0.1.0 wrote. Never rewrite it: a new format gets a new folder.
"""

import json
import shutil

import harness

STORED = harness.ROOT / "tests/data/format-1"
NO_THINKING = ("--set", "chat_template_kwargs.enable_thinking=false")


class FormatOne(harness.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(STORED, self.dir, dirs_exist_ok=True)

    def test_each_kind_of_run_keeps_its_result(self):
        for kind, verdict, trials, stops in (
            ("run", "fail", 8, 1),
            ("gate", "fail", 12, 4),
            ("sweep", "pass", 4, 0),
            ("watch", "fail", 18, 1),
        ):
            with self.subTest(kind):
                report = self.run_json("report", kind)
                self.assertEqual((report["verdict"], report["trials"]), (verdict, trials))
                self.assertEqual(report["modes"].get("stop-in-thinking", 0), stops)

    def test_a_bisect_keeps_its_fix(self):
        report = self.run_json("report", "bisect")
        self.assertEqual((report["verdict"], report["trials"]), ("fixed", 35))
        self.assertEqual([fix["flags"] for fix in report["fixes"]], [["thinking"]])

    def test_the_saved_exchanges_reach_a_report_and_a_classification(self):
        for kind in ("run", "gate", "bisect", "watch"):
            with self.subTest(kind):
                page = self.run("report", kind, "--html", "-").stdout
                self.assertRegex(page, r"Last \w+ message</h4>\n<pre class=prompt>\n\w")
                failure = min((self.dir / kind / "failures").iterdir())
                self.assertEqual(
                    self.run_json("classify", failure, expect=1)["mode"], "stop-in-thinking"
                )

    def test_a_run_can_be_carried_on(self):
        self.assertEqual(self.run_json("run", "--resume", "run", "-n", 10, expect=1)["trials"], 10)

    def test_resuming_keeps_a_key_that_this_release_does_not_know(self):
        path = self.dir / "run/run.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), "note": "mine"}))
        self.run("run", "--resume", "run", "-n", 9, expect=1)
        self.assertEqual(json.loads(path.read_text())["note"], "mine")

    def test_the_scenario_still_matches_its_baseline(self):
        args = ("port.yaml", "--demo", "--no-stream", *NO_THINKING, "--baseline", "baseline.json")
        self.assertEqual(self.run_json("run", *args)["verdict"], "pass")
