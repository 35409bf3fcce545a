"""Every kind of file, as editors and shells save it; and input at and past the limits."""

import json
import os
import threading

from common import REQUEST, RunCase, healthy

TEXT = "Café – 5 €"
TURN = "turns: [user: Hi]\n"
MIB = 1 << 20
STALL = {"choices": [{"message": {"reasoning": TEXT}, "finish_reason": "stop"}]}


def as_json(value):
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def savings(text):
    """What Notepad, PowerShell, git on Windows and a chat window make of a file."""
    windows = text.replace("\n", "\r\n")
    yield windows.encode("utf-8-sig")
    yield windows.encode("utf-16")
    yield text.replace("\n", "\r").encode("utf-16-be")
    yield f"Here it is:\n```\n{text}```\nThanks!\n".encode()


class Savings(RunCase):
    def assert_read_alike(self, name, text, read):
        """Returns what read() gives for the clean file."""
        self.write(name, text)
        clean = read()
        for data in savings(text):
            with self.subTest(name=name, data=data):
                self.write(name, data)
                self.assertEqual(read(), clean)
        return clean

    def sent(self, scenario):
        shown = self.run_json("run", scenario, "--dry-run", "--server", "vllm serve m")
        return shown["scenarios"][0]["request"]

    def test_scenarios_requests_and_commands(self):
        request = as_json({"messages": [{"role": "user", "content": f"{TEXT}\nb\n"}]})
        for text in (
            f"turns:\n- user: |\n    {TEXT}\n    b\n",
            request,
            f"$ curl localhost \\\n  -d '{request}'\n",
        ):
            sent = self.assert_read_alike("f", text, lambda: self.sent("f"))
            self.assertEqual(sent["messages"][0]["content"], f"{TEXT}\nb\n")
            self.write("f", text.encode("cp1252"))
            self.assertRegex(self.run("run", "f", expect=2).stderr, r"f:\d: .* as UTF-8")

    def test_the_configuration_with_anchors(self):
        text = f"x-cool: &cool {{top_k: 1, user: {TEXT}}}\nrequest:\n  <<: *cool\n  top_k: 2\n"
        sent = self.assert_read_alike("qwendiag.yaml", text, lambda: self.sent("hello.json"))
        self.assertEqual((sent["top_k"], sent["user"]), (2, TEXT))

        self.write("qwendiag.yaml", "request:\n  stream: off\n")
        self.assertIn("qwendiag.yaml:2: 'off'", self.run("run", expect=2).stderr)
        (self.dir / "qwendiag.yaml").rename(self.dir / "qwendiag.yml")
        self.assertIn("rename it", self.run("run", expect=2).stderr)

    def test_replies(self):
        text = as_json(STALL)
        found = self.assert_read_alike("f", text, lambda: self.run_json("classify", "f", expect=1))
        self.assertEqual((found["mode"], found["tail"]), ("stop-in-thinking", TEXT))
        result = self.run("classify", stdin=text.encode("cp1252"), expect=1)
        self.assertIn("warning: stdin:5: this line is not UTF-8", result.stderr)

    def test_launch_scripts(self):
        shown = self.assert_read_alike(
            "f",
            "me@box:~$ vllm serve m \\\n> --kv-cache-dtype fp8\n",
            lambda: self.run("bisect", "--dry-run", "--flags=kv-cache", "--server=@f").stdout,
        )
        self.assertIn("\nvllm serve m \\\n--kv-cache-dtype auto", shown)

    def test_baselines(self):
        server = self.mock(healthy)
        self.play(server, "--save-baseline", "f", trials=10)
        gate = ("--baseline", "f", "--margin", "60 %")
        text = (self.dir / "f").read_text()
        verdict = self.assert_read_alike(
            "f", text, lambda: self.play(server, *gate, trials=20)["verdict"]
        )
        self.assertEqual(verdict, "pass")
        for spoilt, message in (
            (text.replace("\n", "\n<<<<<<< HEAD\n", 1), "f:2: .* merge conflict"),
            ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ):
            self.write("f", spoilt)
            self.assertRegex(self.run("run", "--demo", *gate, expect=2).stderr, message)

    def test_a_pipe_is_a_file(self):
        pipe = self.dir / "pipe"
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_text, args=(json.dumps(REQUEST),), daemon=True).start()
        self.assertEqual(self.sent("pipe")["messages"], REQUEST["messages"])


class Limits(RunCase):
    def assert_refused(self, message, *args):
        with self.subTest(message):
            self.assertIn(message, self.run(*args, expect=2).stderr)

    def test_a_million_tokens_are_sent_whole(self):
        server = self.mock(healthy)
        message = {"role": "user", "content": "Twenty bytes a time." * 100}
        request = {**REQUEST, "messages": [message] * 2500}
        self.play(server, scenario=self.write("large.json", request))
        self.assertTrue(server.chats == [request])

    def test_a_file_that_is_too_large_is_not_read(self):
        os.truncate(self.write("f", ""), 32 * MIB + 1)
        self.assert_refused("f: this is over 32 MiB", "run", "f")
        self.assert_refused("/dev/zero: this is over 32 MiB", "run", "/dev/zero")
        os.truncate(self.dir / "f", 128 * MIB + 1)
        self.assert_refused("f: this is over 128 MiB", "classify", "f")

    def test_what_is_no_text_file(self):
        (self.dir / "empty").mkdir()
        self.write("f.gz", b"\x1f\x8b\x08\0\0\0\0\0")
        self.assert_refused("it is a folder", "run", "empty")
        self.assert_refused("'empty' is a folder", "doctor", "--server", "@empty")
        self.assert_refused("'empty' is empty", "classify", "empty")
        self.assert_refused("unpack it", "run", "f.gz")
        self.assert_refused("unpack it", "classify", "f.gz")

    def test_each_limit_is_named(self):
        def lines(pattern, count):
            return "".join(pattern.replace("@", str(n)) + "\n" for n in range(count))

        answers = "turns:\n- user: Hi\n  expect:\n    answer:\n"
        for message, text in (
            ("deeper than 64", TURN + "x-a: " + "[" * 70),
            ("deeper than 200", '{"messages":' + "[" * 201 + "]" * 201 + "}"),
            ("500,000 values", json.dumps({**REQUEST, "x": [0] * 500000})),
            ("aliases expanded", TURN + "x-a: &a a\n" + lines("x-@: &a [*a, *a, *a, *a]", 20)),
            ("aliases expanded", TURN + f"x-a: &a {'a' * MIB}\nx-b: [{'*a,' * 32}]"),
            ("10,000 keys", TURN + "request:\n" + lines("  k@: 1", 10001)),
            ("10,000 anchors", TURN + "x-a:\n" + lines("- &a@ 1", 10001)),
            ("10,000 regexes", answers + lines("    - a", 10001)),
            ("regexes pass 32 MiB", answers + lines("    - (?:ab){1000}", 2000)),
            ("2,000 tools", TURN + "tools:\n" + lines("- name: t@", 2001)),
            ("2,000 calls", answers.replace("answer", "calls") + lines("    - a", 2001)),
            ("64 context sizes", TURN + "context:\n" + lines("- 8k", 65)),
            ("over 50M tokens", TURN + "context:\n" + lines("- 9M", 6)),
            ("to 10M", TURN + "context: 11M"),
        ):
            self.assert_refused(message, "run", self.write("f", text))
        deep = '{"choices":' + "[" * 201 + "]" * 201 + "}"
        self.assert_refused("deeper than 200", "classify", self.write("f", deep))
