"""`bisect --servers`: several servers at once, on machines that may differ."""

import json
import os
import signal

import harness
from launching import FP8, SPEC, LaunchCase

GPU = "CUDA_VISIBLE_DEVICES={slot}"
SLOT = "s.env['CUDA_VISIBLE_DEVICES']"
ONE_IN_THREE = "s.number % 3 == 0 and 'stall'"
SPEC_STALLS = f"s.spec and {ONE_IN_THREE}"

# Loads only once each of the three slots has begun to, so none can have waited for another.
ALL_BEGAN = "lambda: all(os.path.exists(f'began.{n}') for n in range(3))"
TOGETHER = f"[open('began.' + {SLOT}, 'w'), *(time.sleep(0.01) for _ in iter({ALL_BEGAN}, True))]"


class ServersCase(LaunchCase):
    def setUp(self):
        super().setUp()
        self.command = f"{GPU} ./vllm serve fake --port {{port}} {SPEC} {FP8}"

    def race(self, flags, *args, servers=3, **options):
        return self.bisect(flags, "--servers", servers, "-o", "out", *args, **options)

    def slots_of(self, config):
        return {r.get("slot", 0) for r in self.records("out") if r["config"] == config}


class Flags(ServersCase):
    def test_a_fix_is_proved_on_every_server_that_showed_the_failure(self):
        self.fake(SPEC_STALLS, TOGETHER)
        result = self.race("kv-cache,spec,thinking", "--first")
        self.assert_fixes(result, "spec")
        in_order = sorted(self.records("out"), key=lambda r: r["sequence"])
        bank = [r for r in in_order if r["config"] == "current" and r["mode"] != "ok"][:5]
        self.assertLessEqual({r.get("slot", 0) for r in bank}, self.slots_of("spec"))
        self.assertIn("--port {port}", result["fixes"][0]["command"])

        # Going on to the full answer needs only one.
        result = self.run_json("bisect", "--resume", "out")
        self.assert_fixes(result, "spec")
        self.assertFalse(result["stopped_early"])
        self.assertIn("kv-cache", result["cleared"])
        # A stall thinks even with thinking off, and two of those show that the switch is ignored.
        self.assertEqual(sorted(result["cleared"] + result["untested"]), ["kv-cache", "thinking"])

    def test_trials_go_on_while_a_server_never_finishes_loading(self):
        self.fake(SPEC_STALLS, f"{SLOT} != '2' and time.sleep(300)")
        self.assert_fixes(self.race("kv-cache,spec", "--first"), "spec")
        self.assertEqual(self.slots_of("current"), {2})
        manifest = json.loads((self.dir / "out/run.json").read_text())
        port = manifest["launcher"]["slots"][2]["port"]
        self.assertIn(f":{port}/", manifest["server"]["url"])

    def test_the_first_server_need_not_start_even_on_resuming(self):
        self.fake(SPEC_STALLS, f"{SLOT} == '0' and sys.exit('invalid device')")
        self.assert_fixes(self.race("kv-cache,spec,thinking", "--first"), "spec")
        result = self.run_json("bisect", "--resume", "out")
        self.assert_fixes(result, "spec")
        self.assertFalse(result["stopped_early"])
        self.assertIn("Server 0 could not run", " ".join(result["findings"]))

    def test_a_command_that_starts_nowhere_is_a_setup_error(self):
        self.fake(prepare="sys.exit('no such model')")
        args = ("--server", self.command, "--servers", 3, "--flags", "spec")
        self.assertIn("no such model", self.run("bisect", "hello.json", *args, expect=3).stderr)

    def test_a_bad_node_convicts_no_flag(self):
        self.fake(f"{SLOT} == '1' and s.number % 2 and 'stall'", TOGETHER)
        result = self.race("kv-cache,spec,thinking", expect=1)
        self.assertEqual((result["verdict"], result["fixes"]), ("no-flag-matters", []))

    def test_one_poisoning_on_one_server_is_one_failure(self):
        self.fake(f"{SLOT} == '1' and s.number > 1 and s.launch <= 3 and 'stall'", TOGETHER)
        self.assertEqual(self.race("spec", expect=4)["fixes"], [])

    def test_a_slot_that_cannot_start_is_left_out_and_no_flag_is_blamed(self):
        broken = f"{SLOT} == '2' and sys.exit('invalid device')"
        # The others answer only once it has had all its tries.
        tried = "lambda: open('journal.jsonl').read().count('\"start\"') >= 5"
        self.fake(f"any(time.sleep(0.01) for _ in iter({tried}, True)) or {SPEC_STALLS}", broken)
        result = self.race("spec", "--first")
        self.assert_fixes(result, "spec")
        self.assertEqual(result["unrunnable"], {})
        self.assertIn("Server 2 could not run", " ".join(result["findings"]))

    def test_a_flag_that_cannot_start_is_untested(self):
        self.fake(SPEC_STALLS, "not s.fp8 and sys.exit('out of memory')")
        result = self.race("kv-cache,spec")
        self.assert_fixes(result, "spec")
        self.assertEqual(result["untested"], ["kv-cache"])

    def test_each_flag_that_is_a_fix_alone_is_proved_in_the_race(self):
        self.fake(f"s.fp8 and {SPEC_STALLS}")
        result = self.race("kv-cache,spec")
        self.assert_fixes(result, "kv-cache", "spec")
        self.assertTrue(all(fix["bank"] for fix in result["fixes"]))

    def test_two_flags_that_are_needed_together_are_left_to_the_search(self):
        self.fake(f"(s.spec or s.fp8) and {ONE_IN_THREE}")
        self.assert_fixes(self.race("kv-cache,spec", servers=2), "kv-cache+spec")

    def test_less_likely_flags_race_too_and_can_be_resumed(self):
        self.fake(f"s.option('--dtype') != 'bfloat16' and {ONE_IN_THREE}")
        args = ("bisect", "smoke", "--server", self.command, "--servers", 3, "--first")
        result = self.run_json(*args, "-o", "out")
        self.assert_fixes(result, "dtype")
        self.assertTrue(result["fixes"][0]["bank"])
        after = json.loads((self.dir / "out/run.json").read_text())["round"]["after"]
        later = [r for r in self.records("out") if r["sequence"] > after]
        self.assertGreater(len({r.get("slot", 0) for r in later}), 1)

        result = self.run_json("bisect", "--resume", "out")
        self.assert_fixes(result, "dtype")
        self.assertLessEqual({"spec", "kv-cache"}, set(result["cleared"]))

    def test_the_survey_uses_them_all(self):
        self.fake(SPEC_STALLS, TOGETHER)
        args = ("--server", self.command, "--servers", 3, "--fail-on", "stop-in-thinking")
        result = self.run_json("bisect", *args, "--flags", "spec", "--first", "-o", "out")
        self.assert_fixes(result, "spec")
        self.assertGreater(len(self.slots_of("survey")), 1)

    def test_fix_takes_it_too(self):
        self.fake(SPEC_STALLS)
        args = ("--server", self.command, "--servers", 2, "--flags", "kv-cache,spec")
        self.assertEqual(self.run_json("fix", "hello.json", *args)["fix"]["flags"], ["spec"])


class Versions(ServersCase):
    def search(self, *args, **options):
        command = f"{self.command} --release {{version}}"
        versions = ("--versions", "1,2,3,4,5,6,7,8", "--servers", 3, "-o", "out")
        return self.run_json(
            "bisect", "hello.json", "--server", command, *versions, *args, **options
        )

    def test_the_boundary_is_found(self):
        self.fake(f"int(s.option('--release')) >= 3 and {ONE_IN_THREE}", TOGETHER)
        boundary = self.search()["boundary"]
        self.assertEqual((boundary["before"], boundary["after"]), ("2", "3"))

    def test_a_bad_node_convicts_no_version(self):
        self.fake(f"{SLOT} == '0' and s.number % 2 and 'stall'", TOGETHER)
        result = self.search(expect=(1, 4))
        self.assertIsNone(result["boundary"])
        self.assertNotEqual(result["verdict"], "both-ways")

    def test_a_slot_that_cannot_start_skips_no_version(self):
        rule = f"int(s.option('--release')) >= 3 and {ONE_IN_THREE}"
        self.fake(rule, f"{SLOT} == '0' and sys.exit('invalid device')")
        result = self.search("--first")
        self.assertEqual((result["boundary"]["after"], result["skipped"]), ("3", []))

    def test_a_dead_slot_and_a_broken_end_are_told_apart(self):
        rule = f"int(s.option('--release')) >= 3 and {ONE_IN_THREE}"
        self.fake(rule, f"({SLOT} != '0' or s.option('--release') == '8') and sys.exit('no')")
        result = self.search("--first")
        self.assertEqual((result["boundary"]["after"], result["skipped"]), ("3", ["8"]))

    def test_an_end_that_will_not_start_in_the_survey_costs_no_server(self):
        self.fake(
            "s.option('--release') == '2' and 'stall'", "s.option('--release') == '1' and exit(1)"
        )
        command = f"{self.command} --release {{version}}"
        args = ("--server", command, "--versions", "1,2,3", "--fail-on", "stop-in-thinking")
        result = self.run_json("bisect", *args, "--servers", 2, "--first")
        self.assertEqual((result["skipped"], result["findings"]), (["1"], []))

    def test_hooks_may_have_another_slot_ready_first(self):
        self.fake("s.option('--release') == '2' and 'stall'", f"{SLOT} == '0' and time.sleep(300)")
        project = {
            "url": f"http://{harness.LOOPBACK}:{{port}}",
            "start": f"echo $$ >pid.{{slot}}; exec env {self.command} --release {{version}}",
            "stop": "kill $(cat pid.{slot})",
        }
        self.write("qwendiag.yaml", json.dumps(project))
        result = self.run_json("bisect", "hello.json", "--versions", "1,2", "--servers", 2)
        self.assertEqual(result["boundary"]["after"], "2")


class Endings(ServersCase):
    HELD = f"s.number > 2 and os.path.exists('hold') and 'dawdle' or {SPEC_STALLS}"

    def start_held(self, *args):
        self.fake(self.HELD)
        self.write("hold", "")
        process = self.start("bisect", "hello.json", "--flags", "spec", "--servers", 3, *args)
        process.wait_for(lambda: len(self.events("dawdle")) == 3, "a trial on each server")
        return process

    def use_hooks(self):
        detach = "import os, sys; os.setsid(); os.execv(sys.argv[1], sys.argv[1:])"
        project = {
            "url": f"http://{harness.LOOPBACK}:{{port}}",
            "server": f"./vllm serve fake --port {{port}} {SPEC}",
            "start": f"{GPU} python3 -c '{detach}' ./vllm \"$@\" & echo $! >pid.{{slot}}",
            "stop": "kill $(cat pid.{slot}); rm pid.{slot}",
        }
        self.write("qwendiag.yaml", json.dumps(project))

    def test_ctrl_c_stops_them_all(self):
        self.start_held("--server", self.command).stop(signal.SIGINT, expect=130)
        self.assertEqual(self.alive(), [])

    def test_after_a_kill_resume_stops_what_hooks_have_left_on_each_slot(self):
        self.use_hooks()
        self.start_held("-o", "out").stop(signal.SIGKILL, expect=-signal.SIGKILL)
        self.assertEqual(len(self.alive()), 3)
        before = self.records("out")
        os.remove(self.dir / "hold")
        self.assert_fixes(self.run_json("bisect", "--resume", "out"), "spec")
        self.assertEqual(self.records("out")[: len(before)], before)
        harness.wait_until(lambda: not self.alive(), "the servers to end")


class Placeholders(ServersCase):
    def test_one_server_takes_them_too(self):
        self.fake()
        self.run("run", "hello.json", "-n", 1, "--server", self.command)

    def test_braces_that_are_the_scripts_own_are_left_alone(self):
        self.fake()
        command = f"./vllm serve fake --port {self.port} --note '{{port}} {{slot}} {{version}}'"
        self.run("run", "hello.json", "-n", 1, "--server", command)
        self.assertEqual(self.events("start")[0]["args"][-1], "{port} {slot} {version}")

    def test_servers_that_could_not_be_told_apart_are_refused(self):
        self.fake()
        fixed = f"./vllm serve fake --port {self.port}"
        for args, remedy in (
            (("--server", fixed), "write {port}"),
            (("--server", f"{GPU} {fixed}"), "every server would listen on"),
            (("--server", self.command, "--url", self.url), "the same URL"),
            (("--url", self.url), "--servers starts the servers itself"),
            (("--server", self.command, "--no-quick-pass"), "leave out"),
        ):
            with self.subTest(args):
                result = self.run("bisect", "hello.json", "--servers", 2, *args, expect=2)
                self.assertIn(remedy, result.stderr)
        self.assertEqual(self.events("start"), [])
