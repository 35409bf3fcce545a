"""What each format says of a bisect over versions or commits."""

import html
import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import fake_docker
import harness
import launching

VERSION = "int(s.option('--release'))"
IMAGE = "vllm/vllm-openai"
SUBJECT = "Use <b>`$(id)`</b> | @you \x1b[31m"


def stalls_if(condition):
    return f"({condition.replace('V', VERSION)}) and s.number % 2 and 'stall'"


class ReportCase(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        self.command = "./vllm serve fake --port {port} --release {version}"

    def args(self, versions):
        return ("bisect", "hello.json", "--server", self.command, "--versions", versions)

    def search(self, versions, *args, **options):
        return self.run(*self.args(versions), *args, "--out", "run", **options).stdout

    def export(self, kind):
        return self.run("report", "run", f"--{kind}", "-").stdout

    def reports(self):
        """The text, the bug report, the page and the JUnit file."""
        return [self.run("report", "run").stdout, *map(self.export, ("markdown", "html", "junit"))]

    def assert_says(self, text, *phrases):
        for phrase in phrases:
            self.assertIn(phrase, " ".join(html.unescape(text).split()), text)

    def assert_all_say(self, *phrases):
        for text in self.reports():
            self.assert_says(text.lower(), *phrases)
            self.assertNotIn("your change", text)

    def paste(self, text, label):
        """Run the command that the text gives under this label, and return what it prints."""
        command = re.search(rf"^{label} +(.*)", text, re.M)[1]
        shell = harness.Process(["sh", "-c", command], env=self.env, cwd=self.dir)
        self.addCleanup(shell.close)
        return shell.wait().stdout

    def edit_run(self, change):
        manifest = json.loads((self.dir / "run/run.json").read_text())
        change(manifest)
        self.write("run/run.json", manifest)


class Versions(ReportCase):
    def test_a_range_in_every_format(self):
        self.fake(stalls_if("V >= 3"), f"{VERSION} == 2 and sys.exit('no such wheel')")
        text = self.search("1,2,3")
        self.assert_all_say("broke between versions 1 and 3", "first bad version is 2 or 3")
        self.assert_says(text, "with version 3", "nearest good version is 1", "no such wheel")
        marks = re.findall(r"(\d)  ← (.*)", text)
        self.assertEqual(marks, [("1", "last good"), ("2", "skipped"), ("3", "first bad")])
        self.assertRegex(self.export("html"), r"(?s)2 · skipped.*class=boundary.*3 · first bad")
        self.paste(text, "verify")
        self.assertEqual(self.events("start")[-1]["args"][-1], "1")

        def name_servers(manifest):
            manifest["server"]["version"] = "started-first"
            for version in manifest["history"]["versions"]:
                version["reported"] = f"b{version['name']}"

        self.edit_run(name_servers)
        self.assertNotIn("started-first", "".join(self.reports()))
        result = self.run_json("report", "run")
        self.assertEqual((result["nearest_good"], result["reported"]["3"]), ("1", "b3"))
        bug = self.export("markdown")
        self.assert_says(bug, "First bad version: `3`, whose server calls itself `b3`", "hello: 3")
        port = re.search(r"```sh\n./vllm serve fake --port (\d+) --release 3\n", bug)[1]
        self.assertIn(f":{port}/v1/chat/completions", bug)
        self.assertNotRegex(bug, r"\{(version|port)\}")

    def test_where_it_was_fixed_on_two_servers(self):
        self.fake(stalls_if("V == 1"))
        text = self.search("1,2", "--servers", 2)
        self.assert_all_say("was fixed between versions 1 and 2")
        self.assert_says(text, "last bad 1", "first good 2", "up to 2 servers")
        self.assert_says(self.export("markdown"), "vLLM `1`, fixed by `2`", "--release 1")

    def test_ends_that_both_fail(self):
        self.fake(stalls_if("V"))
        self.search("1,2", expect=1)
        self.assert_all_say("both 1 and 2 fail")
        self.assert_says(self.export("markdown"), "Failing version: `2`", "--release 2")

    def test_not_reproduced_says_what_was_left_out(self):
        self.fake()
        self.search("1,2,3,4,5,6", expect=4)
        self.assert_all_say("not reproduced: with 1 and with 6", "would be missed")

    def test_both_ways_gives_the_search_for_the_other_change(self):
        self.fake(stalls_if("V == 2"))
        text = self.search("1,2,3", expect=4)
        self.assert_all_say("version 2 fails more often than both 1 and 3")
        self.assertRegex(self.paste(text, "next"), "It (broke|was fixed) between versions")

    def test_a_search_that_is_stopped_or_killed(self):
        self.fake(f"'hang' if {VERSION} == 2 else {stalls_if('V == 3')}")
        process = self.start(*self.args("1,2,3"), "--out", "run")

        def is_held():
            held = [start["pid"] for start in self.events("start") if start["args"][-1] == "2"]
            return any(chat["pid"] in held for chat in self.events("chat"))

        process.wait_for(is_held, "a trial of the middle version")
        self.assertIn("--resume", process.stop(signal.SIGINT).stdout)
        self.assert_all_say("inconclusive", "seems to change between 1 and 3", "not proved")

        self.edit_run(lambda manifest: [manifest.pop(key) for key in ("stopped", "result")])
        self.assert_all_say("inconclusive")
        result = self.run_json("report", "run")
        self.assertEqual((result["boundary"], result["skipped"]), (None, []))
        self.assertEqual([config["name"] for config in result["configurations"]], ["1", "3"])

    def test_a_damaged_run_is_still_reported(self):
        self.fake(stalls_if("V == 2"))
        self.search("1,2")
        whole = (self.dir / "run/run.json").read_text()
        for damage in (
            lambda m: m.pop("history"),
            lambda m: m.pop("launcher"),
            lambda m: m["history"].update(versions=[], repository="x"),
            lambda m: m["history"].update(versions=[{}, 7, {"name": "2"}, {"name": "2"}]),
            lambda m: m["result"].update(fixes=[]),
            lambda m: m["result"].update(boundary=None, verdict="both-ways", turn=["9"]),
            lambda m: m["result"].update(boundary={"after": "$(id)"}, configurations=[], image=""),
        ):
            self.write("run/run.json", whole)
            self.edit_run(damage)
            self.run("report", "run", "--markdown", "m", "--html", "h", "--junit", "j")
            self.run_json("report", "run")
            self.assertNotIn("--release $(id)", (self.dir / "m").read_text())

    def test_a_dry_run_lists_the_versions(self):
        self.fake()
        text = self.run(*self.args("1,2,3"), "--dry-run").stdout
        self.assert_says(text, "3 versions", "2: ./vllm serve fake --port {port} --release 2")
        many = self.run_json(*self.args(",".join(map(str, range(40)))), "--dry-run")
        names = [version["name"] for version in many["versions"]]
        self.assertEqual((many["version_count"], names), (40, ["0", "39"]))


class Commits(ReportCase):
    def commit(self, release, subject):
        self.write("src/release", release)
        env = {**self.env, "GIT_CONFIG_GLOBAL": os.devnull}
        git = ["git", "-C", self.dir / "src", "-c", "user.name=A", "-c", "user.email=a@b.invalid"]
        for words in (["init"], ["add", "."], ["commit", "-m", subject], ["rev-parse", "HEAD"]):
            done = subprocess.run([*git, *words], env=env, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def test_a_commit_has_a_short_id_and_a_subject_that_stays_text(self):
        self.fake(stalls_if("V == 2"))
        good, bad = self.commit("1", "Begin"), self.commit("2", SUBJECT)
        command = "./vllm serve fake --port {port} --release $(cat {build}/built)"
        args = ("bisect", "hello.json", "--server", command, "--url", "http://127.0.0.1:{port}")
        args += ("--git", "src", "--good", good, "--bad", bad, "--build", "cp release built")
        self.assert_says(self.run(*args, "--dry-run").stdout, "2 commits", f"{good[:12]} (Begin)")
        self.run(*args, "--out", "run")
        self.assert_all_say(f"it broke in commit {bad[:12]}", "begin")
        text, bug, page, junit = self.reports()
        self.assertNotIn("\x1b", text + bug + page + junit)
        self.assertNotIn("<b>`", page)
        self.assertIn("<b>`$(id)`</b>", ElementTree.fromstring(junit).find(".//failure").text)
        self.assertNotRegex(re.sub(r"(`+).*?\1", "", bug), "@you|<b>")
        self.assert_says(bug, f"git checkout {bad} cp release built ./vllm", "$(cat ./built)")
        self.paste(text, "verify")
        self.assertEqual(self.events("start")[-1]["args"][-1], "1")


class Images(ReportCase):
    """The newest starts first, and is the good one."""

    def setUp(self):
        super().setUp()
        self.env["TMPDIR"] = str(self.dir)
        docker = fake_docker.Engine(self)
        for release in "12":
            docker.image(
                f"{IMAGE}:v{release}", Entrypoint=["./vllm", "serve"], Env=[f"R={release}"]
            )
        self.fake("s.env['R'] == '1' and s.number % 2 and 'stall'")

    def assert_reports_the_bad_image(self):
        bug = self.export("markdown")
        self.assert_says(bug, f"Image: `{IMAGE}:v1`", "fixed by `v2`", "docker run")
        self.assertNotIn(f"{IMAGE}:v2", bug)

    def test_a_compose_file_gets_a_patch(self):
        service = {
            "image": f"{IMAGE}:v1",
            "command": ["fake", "--port", str(self.port)],
            "ports": [{"target": self.port, "published": str(self.port)}],
        }
        file = self.write("compose.yaml", json.dumps({"services": {"llm": service}}, indent=1))
        args = ("bisect", "hello.json", "--compose", file.name, "--versions", "v1,v2")
        text = self.run(*args, "--out", "run").stdout
        self.assert_reports_the_bad_image()
        self.assert_says(self.export("html"), "give compose", f"{IMAGE}:v2")
        self.paste(text, "  apply")
        self.assertIn(f"{IMAGE}:v2", file.read_text())

    def test_docker_run_is_verified_with_the_good_tag(self):
        port = self.port
        self.command = f"docker run --rm -p {port}:{port} {IMAGE}:v1 fake --port {port}"
        text = self.search("v1,v2")
        self.assert_reports_the_bad_image()
        self.assertIn("\n" + self.command.replace(":v1", ":v2"), text)
        self.paste(text, "verify")
