"""A bisect that was given no flags goes on from its suspects to the others that apply."""

import json

from launching import LaunchCase

SUSPECTS = ["spec", "kv-cache"]


class Rounds(LaunchCase):
    def search(self, *args, **options):
        return self.run_json("bisect", "smoke", "--server", self.command, *args, **options)

    def test_a_fix_that_nothing_points_to_is_found_after_a_stop(self):
        self.fake("s.option('--dtype') != 'bfloat16' and 'stall'")
        result = self.search("-o", "whole")
        self.assert_fixes(result, "dtype")
        self.assertEqual(result["cleared"][:2], SUSPECTS)
        self.assertIn("thinking", [row["name"] for row in result["configurations"]])
        self.assertEqual(result["trials"], sum(row["trials"] for row in result["configurations"]))

        after = json.loads((self.dir / "whole/run.json").read_text())["round"]["after"]
        tokens = 20 * (after + 3)
        stopped = self.search("-o", "parts", "--budget", f"{tokens}tok", expect=4)
        self.assertEqual((stopped["verdict"], stopped["cleared"][:2]), ("inconclusive", SUSPECTS))
        self.assertIn("dtype", stopped["undecided"])
        self.assert_fixes(self.run_json("bisect", "--resume", "parts"), "dtype")

    def test_no_flag_matters_only_once_every_one_that_applies_is_cleared(self):
        self.fake("'stall'")
        result = self.search(expect=1)
        self.assertEqual(result["verdict"], "no-flag-matters")
        self.assertLessEqual({"dtype", "parallel", "temperature"}, set(result["cleared"]))
        unsuspected = {name for name, why in result["not_tried"].items() if "not suspected" in why}
        self.assertEqual(unsuspected, {"reasoning-parser", "context-size"})
        self.assertIn("groups", " ".join(result["findings"]))

    def test_named_flags_are_all_that_is_tried(self):
        self.fake("'stall'")
        self.assertEqual(self.search("--flags", "spec", expect=1)["cleared"], ["spec"])
