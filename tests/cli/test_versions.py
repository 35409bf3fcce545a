"""`bisect --versions` and `bisect --git`: what is started, built, skipped and found."""

import json
import os
import signal
import subprocess

import harness
from launching import LaunchCase

VERSION = "int(s.option('--release'))"
ONE_IN_THREE = "s.number % 3 == 0 and 'stall'"


def bad_if(condition):
    return f"({condition.replace('V', VERSION)}) and {ONE_IN_THREE}"


def exits_if(condition):
    return f"({condition.replace('V', VERSION)}) and sys.exit('no such wheel')"


class VersionCase(LaunchCase):
    def setUp(self):
        super().setUp()
        self.command = f"./vllm serve fake --port {self.port} --release {{version}}"

    def versions_args(self, count=8):
        versions = ",".join(str(n) for n in range(1, count + 1))
        return ("bisect", "hello.json", "--server", self.command, "--versions", versions)

    def search(self, *args, count=8, **options):
        return self.run_json(*self.versions_args(count), *args, **options)

    def assert_boundary(self, result, before, after, direction):
        found = result["boundary"] or {}
        self.assertEqual(
            (found.get("before"), found.get("after"), found.get("direction")),
            (before, after, direction),
            result,
        )


class Versions(VersionCase):
    def test_finds_where_it_broke_and_pins_the_last_good_one(self):
        self.fake(bad_if("V >= 6"))
        result = self.search()
        self.assert_boundary(result, "5", "6", "broke")
        self.assertEqual((result["verdict"], result["skipped"]), ("fixed", []))
        self.assertIn("--release 5", result["fixes"][0]["command"])
        self.assertEqual(result["fixes"][0]["after"]["failed"], 0)

    def test_finds_where_it_was_fixed_though_every_trial_fails(self):
        self.fake(f"{VERSION} <= 2 and 'stall'")
        result = self.search("--first")
        self.assert_boundary(result, "2", "3", "fixed")
        self.assertIn("--release 3", result["fixes"][0]["command"])

    def test_versions_that_will_not_start_widen_the_answer(self):
        self.fake(bad_if("V >= 5"), exits_if("V in (4, 5, 8)"))
        result = self.search("--first")
        self.assert_boundary(result, "3", "6", "broke")
        self.assertEqual(result["skipped"], ["4", "5", "8"])
        self.assertEqual(result["boundary"]["between"], ["4", "5"])
        self.assertIn("no such wheel", result["skipped_reasons"]["4"])

    def test_a_version_that_refuses_the_request_or_never_replies_is_skipped(self):
        self.fake(f"{{2: 'unknown field', 3: 502}}.get({VERSION}) or {bad_if('V == 4')}")
        result = self.search(count=4)
        self.assert_boundary(result, "1", "4", "broke")
        self.assertEqual(result["skipped"], ["2", "3"])
        self.assertIn("no reply", result["skipped_reasons"]["3"])

    def test_a_version_whose_engine_dies_behind_a_live_port_is_the_bad_one(self):
        self.fake(f"{VERSION} == 2 and s.number > 1 and 502")
        self.assert_boundary(self.search(count=2), "1", "2", "broke")

    def test_a_list_that_seems_to_be_newest_first_gets_a_warning(self):
        for versions, warns in (
            ("v0.11.0,v0.10.2,v0.9.9", True),
            ("v0.9.9,v0.10.0", False),
            ("b,a", False),
        ):
            args = ("--server", self.command, "--versions", versions, "--dry-run")
            self.assertEqual("oldest first" in self.run("bisect", *args).stderr, warns, versions)

    def test_ends_that_do_not_differ(self):
        self.fake()
        result = self.search(count=3, expect=4)
        self.assertEqual((result["verdict"], result["boundary"]), ("not-reproduced", None))
        self.fake(ONE_IN_THREE)
        result = self.search(count=3, expect=1)
        self.assertEqual((result["verdict"], result["fixes"]), ("ends-alike", []))

    def test_a_history_that_goes_both_ways(self):
        self.fake(bad_if("3 <= V <= 6"))
        self.assertEqual(self.search(expect=4)["verdict"], "both-ways")

    def test_copies_of_one_trial_prove_nothing(self):
        self.fake(f"{VERSION} == 2 and 'stall'")
        request = {"messages": [{"role": "user", "content": "Hi"}], "temperature": 0}
        self.write("hello.json", json.dumps(request))
        result = self.search(count=2, expect=4)
        self.assertEqual((result["verdict"], result["boundary"]), ("inconclusive", None))

    def test_without_a_scenario_it_surveys_one_end_and_then_the_other(self):
        self.fake(f"{VERSION} == 1 and 'chess' in s.text.lower() and 'stall'")
        args = ("--server", self.command, "--versions", "1,2,3", "--fail-on", "stop-in-thinking")
        result = self.run_json("bisect", *args, "--first")
        self.assert_boundary(result, "1", "2", "fixed")
        self.assertEqual(result["scenarios"], ["chess"])

    def test_a_command_that_never_starts_is_an_error_and_not_a_history(self):
        self.fake(prepare="sys.exit('no such model')")
        result = self.run(*self.versions_args(count=40), expect=3)
        self.assertIn("no such model", result.stderr)
        self.assertLessEqual(len(self.events("start")), 8)

    def test_hooks_get_the_version(self):
        self.fake(bad_if("V == 3"))
        project = {
            "url": self.url,
            "start": f"{self.command} & echo $! >pid.{{version}}",
            "stop": "kill $(cat pid.{version}); rm pid.{version}",
        }
        self.write("qwendiag.yaml", json.dumps(project))
        result = self.run_json("bisect", "hello.json", "--versions", "1,2", "--versions", "3")
        self.assert_boundary(result, "2", "3", "broke")
        self.assertEqual(list(self.dir.glob("pid.*")), [])

    def test_a_killed_search_resumes_with_its_trials_and_its_skips(self):
        held = f"{VERSION} not in (1, 7) and os.path.exists('hold') and 'dawdle'"
        self.fake(f"{held} or {bad_if('V >= 4')}", exits_if("V == 8"))
        self.write("hold", "")
        process = self.start(*self.versions_args(), "-o", "out")
        process.wait_for(lambda: self.events("dawdle"), "a trial between the ends")
        process.stop(signal.SIGKILL, expect=-signal.SIGKILL)
        before = self.records("out")
        os.remove(self.dir / "hold")
        result = self.run_json("bisect", "--resume", "out")
        self.assert_boundary(result, "3", "4", "broke")
        self.assertEqual(self.records("out")[: len(before)], before)
        self.assertEqual(sum(e["args"][-1] == "8" for e in self.events("start")), 1)

        starts = len(self.events("start"))
        self.assertEqual(self.run_json("bisect", "--resume", "out")["boundary"], result["boundary"])
        self.assertEqual(len(self.events("start")), starts)

    def test_mistakes_are_named_before_anything_starts(self):
        self.fake()
        plain = ("--server", f"./vllm serve fake --port {self.port}")
        for args, remedy in (
            (("--versions", "1"), "two or more"),
            (("--versions", "1,2,1"), "listed twice"),
            (("--versions", "1 2,3"), "commas"),
            (("--versions", "1,$(touch x)"), "is no version"),
            (("--versions", "1,2", "--flags", "spec"), "leave out --flags"),
            (("--versions", "1,2", "--git", "."), "either --versions"),
            (("--git", ".", "--good", "a"), "--bad REV"),
            (("--versions", "1,2", *plain), "write {version}"),
        ):
            with self.subTest(args):
                server = () if "--server" in args else ("--server", self.command)
                result = self.run("bisect", "hello.json", *server, *args, expect=2)
                self.assertIn(remedy, result.stderr)
        self.assertEqual(self.events("start"), [])

    def test_a_release_that_uvx_fetches_is_recognised(self):
        args = ("--versions", "0.9.2,0.10.0", "--server", "uvx vllm@{version} serve m", "--dry-run")
        result = self.run_json("bisect", *args)
        self.assertEqual(result["server"]["dialect"], "vllm")
        self.assertEqual(result["versions"][1]["command"], "uvx vllm@0.10.0 serve m")

    def test_the_shells_own_variable_is_no_placeholder(self):
        self.command = f"./vllm serve fake --port {self.port} --release ${{version}}"
        self.assertIn("write {version}", self.run(*self.versions_args(), expect=2).stderr)


class Commits(VersionCase):
    """Commit n holds its number, which the build copies for the server to be given."""

    BUILD = "echo {version} >>'LOG'; test $(cat number) != 3 && cp number built"

    def setUp(self):
        super().setUp()
        self.repository = self.dir / "my repo"
        self.repository.mkdir()
        self.git("init", "-q")
        self.ids = [None] + [self.commit(number) for number in range(1, 8)]
        (self.repository / "number").write_text("work in progress")
        self.build = self.BUILD.replace("LOG", str(self.dir / "builds.log"))
        self.command = f"./vllm serve fake --port {self.port} --release $(cat {{build}}/built)"

    def git(self, *args):
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        words = ["git", "-C", self.repository, *identity, *args]
        return subprocess.check_output(words, env=self.env, text=True).strip()

    def commit(self, number):
        (self.repository / "number").write_text(str(number))
        self.git("add", "number")
        self.git("commit", "-qm", f"Change <number> to {number}")
        return self.git("rev-parse", "HEAD")

    def versions_args(self, count=None, good="HEAD~6", bad="HEAD"):
        ends = ("--git", self.repository, "--good", good, "--bad", bad, "--build", self.build)
        return ("bisect", "hello.json", "--server", self.command, "--url", self.url, *ends)

    def snapshot(self):
        return {path: path.read_bytes() for path in self.repository.rglob("*") if path.is_file()}

    def built(self):
        return (self.dir / "builds.log").read_text().split()

    def test_finds_the_commit_and_leaves_the_checkout_alone(self):
        self.fake(bad_if("V >= 4"))
        before = self.snapshot()
        result = self.search()
        self.assert_boundary(result, self.ids[2], self.ids[4], "broke")
        self.assertEqual(result["skipped"], [self.ids[3]])
        self.assertEqual(result["subjects"][self.ids[4]], "Change <number> to 4")
        self.assertIn(f"checkout {self.ids[2]}", result["fixes"][0]["command"])
        self.assertEqual(self.snapshot(), before)
        self.assertEqual(len(self.built()), len(set(self.built())))

    def test_the_good_commit_may_be_the_newer_and_the_server_may_run_in_the_build(self):
        self.fake(bad_if("V <= 5"))
        self.command = (
            f"n=$(cat built); cd {self.dir}; ./vllm serve fake --port {self.port} --release $n"
        )
        result = self.run_json(*self.versions_args(good="HEAD", bad="HEAD~6"), "--first")
        self.assert_boundary(result, self.ids[5], self.ids[6], "fixed")

    def test_builds_are_kept_for_resume_but_not_one_that_was_cut_off(self):
        self.fake(bad_if("V >= 6"))
        hold = self.write("hold", "")
        self.build += f" && case $(cat number) in [2-6]) test ! -e {hold} || sleep 300;; esac"
        process = self.start(*self.versions_args(), "-o", "out")

        def is_held():
            ends = {self.ids[1], self.ids[3], self.ids[7]}
            return (self.dir / "builds.log").exists() and set(self.built()) - ends

        process.wait_for(is_held, "a build between the ends")
        process.stop(signal.SIGINT, expect=130)
        cut_off = self.built()[-1]
        os.remove(hold)
        result = self.run_json("bisect", "--resume", "out")
        self.assert_boundary(result, self.ids[5], self.ids[6], "broke")
        self.assertEqual({id for id in self.built() if self.built().count(id) > 1}, {cut_off})

    def test_revisions_that_cannot_be_searched(self):
        for ends, remedy in (
            ({"good": "v9"}, "--good: 'v9' is no commit"),
            ({"bad": "--all"}, "is no commit"),
            ({"good": "HEAD"}, "the same commit"),
        ):
            with self.subTest(ends):
                args = [*self.versions_args(**ends)]
                args[args.index("--bad") : args.index("--bad") + 2] = [
                    f"--bad={ends.get('bad', 'HEAD')}"
                ]
                self.assertIn(remedy, self.run(*args, expect=2).stderr)

    def test_ends_on_two_branches_are_refused_with_the_commit_where_they_part(self):
        self.git("checkout", "-qf", "-b", "release", self.ids[2])
        backport = self.commit(9)
        for good, bad in ((self.ids[7], backport), (backport, self.ids[7])):
            result = self.run(*self.versions_args(good=good, bad=bad), expect=2)
            self.assertIn(f"part at {self.ids[2][:12]}", result.stderr)

    def test_a_copied_run_builds_nothing(self):
        self.fake(bad_if("V >= 6"))
        self.search("-o", "out", "--first")
        manifest = self.dir / "out/run.json"
        manifest.write_text(manifest.read_text().replace("cp number built", "touch /dev/null"))
        args = ("bisect", "--resume", "out", "--server", self.command, "--url", self.url)
        self.assertIn("start a new run", self.run(*args, expect=2).stderr)
        harness.wait_until(lambda: not self.alive(), "no server")
