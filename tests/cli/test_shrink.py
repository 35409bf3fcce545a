"""`qwendiag shrink` against servers that fail by a known rule.

With SHRINK_RUNS=N, the class Target plays N conversations and prints the figures of the manual.
"""

import itertools
import json
import os
import random
import shutil
import signal
import stat
import statistics
import threading
import unittest

import common
import harness

MARK = "CULPRIT"
OTHER = "ACCOMPLICE"
STALL = "stop-in-thinking"
KEY = "sk-shrink-0123456789abcdef"
WORDS = ["build", "cache", "the", "index", "parser", "naïve", "reads", "测试", "a", "queue", "🙂"]

# s is the system prompt, u a user, a an answer, c an assistant's calls and t their results.
ROLES = "s" + "uctcttauctauctcttt" * 3 + "uctct"


def prose(rng, words):
    return " ".join(rng.choice(WORDS) for _ in range(words))


def tool(name, description="Does a job."):
    parameters = {"type": "object", "properties": {"how": {"type": "string", "enum": ["a", "b"]}}}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def conversation(seed=0, roles=ROLES):
    """An agent's request, with texts of 5 to 200 words."""
    rng, messages = random.Random(seed), []
    names = {"s": "system", "u": "user", "a": "assistant", "c": "assistant", "t": "tool"}
    for index, letter in enumerate(roles):
        message = {"role": names[letter], "content": prose(rng, rng.randint(5, 200))}
        if letter == "c":
            caller = message
            message.update(reasoning_content=prose(rng, 30), tool_calls=[])
        elif letter == "t":
            message["tool_call_id"] = f"call_{index}"
            call = harness.tool_call("read", {"path": prose(rng, 3)}, f"call_{index}")
            caller["tool_calls"].append(call)
        messages.append(message)
    tools = [tool(name) for name in ("read", "write", "edit", "grep", "glob", "bash")]
    return {"model": harness.MODEL, "messages": messages, "tools": tools, "tool_choice": "auto"}


def marked(request, index, mark=MARK):
    """Puts the mark between two words in the middle of a message."""
    words = request["messages"][index]["content"].split(" ")
    words.insert(len(words) // 2, mark)
    request["messages"][index]["content"] = " ".join(words)
    return request


def check_valid(body):
    """What a strict server asks of a conversation."""
    request = json.loads(body.decode("utf-8"))
    roles = [message["role"] for message in request["messages"] if message["role"] != "system"]
    assert roles[0] == "user" and roles[-1] in ("user", "tool"), roles
    assert request.get("tools") or not {"tools", "tool_choice"} & set(request)
    awaited = []
    for message in request["messages"]:
        assert message["content"], message
        assert "\ufffd" not in str(message), message
        if message["role"] == "tool":
            awaited.remove(message["tool_call_id"])
            continue
        assert not awaited and message.get("tool_calls") != [], roles
        for call in message.get("tool_calls", []):
            json.loads(call["function"]["arguments"])
            awaited.append(call["id"])
    assert not awaited, roles


def has(*marks):
    return lambda request: all(mark.encode() in request.body for mark in marks)


def fails_if(condition, rate=0.8, seed=0, otherwise=common.healthy):
    rng = random.Random(seed)
    return lambda request: (
        common.stalls(request) if condition(request) and rng.random() < rate else otherwise(request)
    )


class ShrinkCase(harness.TestCase):
    def serve(self, handler):
        def strict(request):
            check_valid(request.body)
            return handler(request)

        self.server = self.mock(strict)
        return self.server

    def arguments(self, request, handler, output="small.json"):
        self.write("big.json", request)
        return ["shrink", "big.json", "-o", output, "--url", self.serve(handler).url]

    def shrink(self, request, handler, *args, **options):
        """The JSON result. self.small is the request that was written, if any."""
        path = self.dir / "small.json"
        path.unlink(missing_ok=True)
        result = self.run_json(*self.arguments(request, handler), *args, **options)
        self.small = json.loads(path.read_bytes()) if path.exists() else None
        return result

    def small_text(self):
        return json.dumps(self.small, ensure_ascii=False)


class Target(ShrinkCase):
    def test_one_message_in_sixty_is_found_within_300_requests(self):
        self.assertEqual(len(ROLES), 60)
        runs = int(os.environ.get("SHRINK_RUNS", 6))
        counts, met = [], 0
        for seed in range(runs):
            letters = ("u", "ac", "t")[seed % 3]
            index = random.Random(seed).choice([i for i, r in enumerate(ROLES) if r in letters])
            request = marked(conversation(seed), index)
            result = self.shrink(request, fails_if(has(MARK), seed=seed))
            counts.append(len(self.server.requests))
            self.assertIn(MARK, self.small_text())
            self.assertFalse(result["needs_only_length"])
            met += len(self.small["messages"]) <= 3 and counts[-1] <= 300
            self.server.requests.clear()
            self.server.close()
        if "SHRINK_RUNS" in os.environ:
            print(
                f"\n{met}/{runs}; requests: median {statistics.median(counts)}, most {max(counts)}"
            )
        self.assertGreaterEqual(met / runs, 0.95, counts)


class Causes(ShrinkCase):
    def test_two_messages_that_are_needed_together(self):
        request = marked(marked(conversation(), 1), ROLES.rindex("u"), OTHER)
        self.shrink(request, fails_if(has(MARK, OTHER)))
        first, second = self.small["messages"]
        self.assertIn(MARK, first["content"])
        self.assertIn(OTHER, second["content"])

    def test_one_result_among_parallel_calls(self):
        self.shrink(marked(conversation(roles="uctttt"), 3), fails_if(has(MARK)))
        _, caller, result = self.small["messages"]
        self.assertEqual([call["id"] for call in caller["tool_calls"]], ["call_3"])
        self.assertIn(MARK, result["content"])
        self.assertNotIn("reasoning_content", caller)

    def test_a_tool_definition(self):
        request = conversation()
        request["tools"].insert(3, tool("odd", MARK))
        result = self.shrink(request, fails_if(has(MARK)))
        self.assertEqual(self.small["tools"], [tool("odd", MARK)])
        self.assertEqual(len(self.small["messages"]), 1)
        self.assertFalse(result["needs_only_length"])

    def test_a_legacy_function_that_is_demanded_stays(self):
        functions = [tool(name, text)["function"] for name, text in zip("abc", ("", MARK, ""))]
        request = {**common.REQUEST, "functions": functions, "function_call": {"name": "a"}}
        self.shrink(request, fails_if(has(MARK)))
        self.assertEqual(self.small["functions"], functions[:2])

    def test_a_stretch_of_text_without_spaces_in_a_list_of_parts(self):
        text = "测试🙂é" * 3000 + MARK + "é🙂测试" * 1000
        parts = [
            {"type": "text", "text": "Look at this."},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 500}},
            {"type": "text", "text": text},
        ]
        self.shrink({"messages": [{"role": "user", "content": parts}]}, fails_if(has(MARK)))
        (part,) = self.small["messages"][0]["content"]
        self.assertIn(MARK, part["text"])
        self.assertLess(len(part["text"].encode()), 500)

    def test_a_stretch_within_the_arguments_of_a_call(self):
        request = conversation(roles="uct")
        text = 'print("line")\n' * 500
        function = request["messages"][1]["tool_calls"][0]["function"]
        function["arguments"] = json.dumps({"path": "a.py", "text": text + MARK + text})
        self.shrink(request, fails_if(has(MARK)))
        kept = json.loads(self.small["messages"][1]["tool_calls"][0]["function"]["arguments"])
        self.assertEqual(kept["path"], "a.py")
        self.assertLess(len(kept["text"]), 500)

    def test_a_failure_in_a_third_of_the_trials(self):
        result = self.shrink(marked(conversation(), 7), fails_if(has(MARK), 1 / 3), "--seed", 1)
        self.assertIn(MARK, self.small_text())
        self.assertLessEqual(result["after"]["messages"], 3)

    def test_a_failure_that_comes_whatever_the_prompt_keeps_the_users_words(self):
        request = marked(conversation(roles="suau"), 3)
        request["messages"][3]["content"] = MARK
        result = self.shrink(request, fails_if(has(), 1 / 3))
        self.assertEqual(self.small["messages"], [{"role": "user", "content": MARK}])
        self.assertFalse(result["needs_only_length"])

    def test_another_mode_is_not_the_same_failure(self):
        def garbage(request):
            return harness.chat(request, "!" * 400, finish_reason="length")

        def handler(request):
            return (garbage if MARK.encode() not in request.body else stall)(request)

        stall = fails_if(has())
        result = self.shrink(marked(conversation(), 7), handler)
        self.assertEqual(result["mode"], STALL)
        self.assertIn(MARK, self.small_text())

    def test_a_candidate_that_the_server_refuses_is_passed_over(self):
        def handler(request):
            if request.json["messages"][0]["role"] != "system":
                return harness.error(400, "this model does not support tools without a prompt")
            return stall(request)

        stall = fails_if(has(MARK))
        self.shrink(marked(conversation(roles="suauau"), 3), handler)
        self.assertEqual([m["role"] for m in self.small["messages"]], ["system", "user"])

    def test_set_does_not_put_back_what_was_cut(self):
        tools = json.dumps([tool("odd", MARK), tool("plain")])
        options = ["--set", f"tools={tools}", "--set", "tool_choice=auto", "--set", "top_k=7"]
        self.shrink(common.REQUEST, fails_if(has(MARK)), *options)
        self.assertEqual((self.small["tools"], self.small["top_k"]), ([tool("odd", MARK)], 7))

    def test_of_a_scenario_it_is_the_request_that_failed(self):
        turns = [{"user": "Say hello."}, {"user": MARK}, {"user": "Say goodbye."}]
        self.shrink({"name": "talk", "turns": turns}, fails_if(has(MARK)), "-j", 3)
        self.assertEqual(self.small["messages"], [{"role": "user", "content": MARK}])


class Length(ShrinkCase):
    LIMIT = 12000

    def is_long(self, request):
        return len(request.body) > self.LIMIT

    def test_it_says_so_and_finds_the_length(self):
        result = self.run(*self.arguments(marked(conversation(), 7), fails_if(self.is_long)))
        self.assertIn("needs only length", result.stdout)
        written = (self.dir / "small.json").read_text()
        self.assertNotIn(MARK, written)
        self.assertLess(len(written), 1.5 * self.LIMIT)
        self.assertGreater(len(written), self.LIMIT)

    def test_the_length_may_all_be_in_the_last_message(self):
        request = conversation(roles="suau")
        request["messages"][-1]["content"] = "word " * self.LIMIT
        self.assertTrue(self.shrink(request, fails_if(self.is_long))["needs_only_length"])

    def test_length_is_counted_in_tokens(self):
        def handler(request):
            tokens = len(request.body) // 4 + request.body.count(b"~")
            reply = (common.stalls if tokens > 4000 else common.healthy)(request)
            reply.body["usage"]["prompt_tokens"] = tokens
            return reply

        request = {"messages": [{"role": "user", "content": "~ " * 3000}]}
        self.assertTrue(self.shrink(request, handler)["needs_only_length"])

    def test_not_if_a_message_or_a_tool_is_needed_too(self):
        for needed in (MARK, '"glob"'):
            with self.subTest(needed):
                handler = fails_if(lambda r, n=needed: len(r.body) > 2500 and has(n)(r), 1)
                result = self.shrink(marked(conversation(roles="suauau"), 3), handler)
                self.assertFalse(result["needs_only_length"])
                self.assertIn(needed, self.small_text())

    def test_not_if_a_short_prompt_fails_too(self):
        request = {"messages": [{"role": "user", "content": "word " * 2000}]}
        self.assertFalse(self.shrink(request, fails_if(has(), 0.5))["needs_only_length"])
        self.assertIn("word", self.small_text())


class Chance(ShrinkCase):
    def test_a_failure_that_never_appears(self):
        result = self.shrink(conversation(roles="uau"), common.healthy, expect=4)
        self.assertEqual((result["verdict"], result["file"]), ("not-reproduced", None))
        self.assertEqual((result["before"], self.small), ({"failed": 0, "trials": 60}, None))

    def test_the_result_is_confirmed_on_fresh_trials(self):
        request = marked(conversation(roles="uauau"), 2)
        result = self.shrink(request, fails_if(has(MARK)), "--seed", 5)
        sent = self.server.chats
        seeds = [chat.pop("seed") for chat in sent]
        self.assertEqual(len(set(seeds)), len(seeds))
        self.assertGreaterEqual(result["after"]["trials"], 12)
        runs = [len(list(same)) for chat, same in itertools.groupby(sent) if chat == self.small]
        self.assertGreaterEqual(runs[-1], result["after"]["trials"])

    def test_a_lucky_step_is_taken_back_and_the_search_goes_on(self):
        lucky = iter([True] * 3)
        handler = fails_if(lambda request: has(MARK)(request) or next(lucky, False), 1)
        result = self.run(*self.arguments(marked(conversation(roles="uauau"), 2), handler))
        self.assertIn("going back", result.stderr)
        (message,) = json.loads((self.dir / "small.json").read_text())["messages"]
        self.assertIn(MARK, message["content"])

    def test_a_failure_that_goes_away_is_inconclusive(self):
        request = conversation(roles="uau")
        handler = common.in_turn(*[common.stalls] * 15, common.healthy)
        result = self.shrink(request, handler, expect=4)
        self.assertEqual((result["verdict"], result["after"]["failed"]), ("inconclusive", 0))
        self.assertEqual(self.small, request)

    def test_trials_that_may_be_copies_get_a_warning(self):
        result = self.run(*self.arguments({**common.REQUEST, "seed": 7}, common.stalls))
        self.assertIn("may be copies", result.stderr)
        self.assertIn("nothing could be removed", result.stdout)


class Stopping(ShrinkCase):
    def test_the_budget_leaves_the_best_so_far(self):
        request = marked(conversation(), 7)
        result = self.shrink(request, fails_if(has(MARK)), "--budget", "300ktok", expect=4)
        self.assertEqual((result["verdict"], result["stopped"]), ("inconclusive", "budget"))
        self.assertLess(result["tokens"], 300_000 + result["before"]["prompt_tokens"] + 100)
        self.assertLess(len(self.small["messages"]), 60)
        self.assertIn(MARK, self.small_text())

    def test_ctrl_c_leaves_the_best_so_far(self):
        waiting, stall = threading.Event(), fails_if(has(MARK), 1)

        def handler(request):
            if has(MARK)(request) and len(request.json["messages"]) < 10:
                waiting.set()
                self.server.closing.wait()
            return stall(request)

        process = self.start(*self.arguments(marked(conversation(), 7), handler))
        process.wait_for(waiting.is_set, "a small candidate")
        self.assertIn("best so far", process.stop(signal.SIGINT, expect=130).stdout)
        written = (self.dir / "small.json").read_bytes()
        check_valid(written)
        self.assertIn(MARK.encode(), written)
        self.assertLess(len(json.loads(written)["messages"]), 30)

    def test_a_key_that_is_refused_midway_leaves_the_best_so_far(self):
        handler = common.in_turn(*[common.stalls] * 10, harness.error(401, "bad api key"))
        request = conversation(roles="uau")
        self.assertEqual(self.shrink(request, handler, expect=3)["stopped"], "error")
        self.assertEqual(self.small, request)

    def test_a_size_that_the_server_cannot_hold(self):
        refusal = harness.error(400, "This model's maximum context length is 4096 tokens.")
        arguments = self.arguments(common.HELLO, lambda request: refusal)
        self.assertIn("cannot play", self.run(*arguments, "--context", "8k", expect=3).stderr)

    def test_no_server(self):
        self.run("shrink", "chess", "-o", "small.json", "--url", self.dead_url, expect=3)
        self.assertEqual(os.listdir(self.dir), [])


class Files(ShrinkCase):
    def test_the_file_is_private_and_no_other_is_touched(self):
        self.write("out/small.json.part", "mine")
        request = conversation(roles="uau")
        self.run(*self.arguments(request, common.stalls, "out/small.json"))
        self.assertEqual(stat.S_IMODE((self.dir / "out/small.json").stat().st_mode), 0o600)
        files = {str(path.relative_to(self.dir)) for path in self.dir.rglob("*")}
        self.assertEqual(files, {"big.json", "out", "out/small.json", "out/small.json.part"})
        self.assertEqual((self.dir / "out/small.json.part").read_text(), "mine")
        self.assertEqual(json.loads((self.dir / "big.json").read_text()), request)

    def test_what_exists_is_never_replaced(self):
        self.write("notes.txt", "mine")
        (self.dir / "link").symlink_to("nowhere")
        for output in ("big.json", "./big.json", "notes.txt", "link"):
            result = self.run(*self.arguments(common.REQUEST, common.stalls, output), expect=2)
            self.assertIn("already exists", result.stderr)
            self.assertEqual(self.server.requests, [])

    def test_nor_is_a_file_that_appears_meanwhile(self):
        def handler(request):
            self.write("small.json", "mine")
            return common.stalls(request)

        self.run(*self.arguments(common.REQUEST, handler), expect=3)
        self.assertEqual((self.dir / "small.json").read_text(), "mine")
        self.assertCountEqual(os.listdir(self.dir), ["big.json", "small.json"])

    def test_run_and_bisect_take_the_file(self):
        handler = fails_if(lambda request: has(MARK)(request) and "top_k" not in request.json, 1)
        request = marked(conversation(roles="uauau"), 2)
        result = self.shrink(request, handler, "--fail-on", STALL)
        run = self.run_json("run", "small.json", "--url", self.server.url, "-n", 3, expect=1)
        self.assertEqual(run["modes"], {STALL: 3})
        self.assertIn(f"--fail-on {STALL}", result["next"][0])
        bisect = self.sh(result["next"][0] + " --define k=request:top_k=20 --json").json()
        self.assertEqual([fix["flags"] for fix in bisect["fixes"]], [["k"]])

    def sh(self, script, **env):
        process = harness.Process(["sh", "-c", script], env={**self.env, **env}, cwd=self.dir)
        self.addCleanup(process.close)
        return process.wait()

    @unittest.skipUnless(shutil.which("curl"), "curl is not installed")
    def test_the_printed_curl_command_sends_the_file_and_holds_no_key(self):
        hostile = "'\"$(touch pwned)`touch pwned`;\\ é"
        text = f"{hostile}\nEND_OF_REQUEST\n\x1b[2J my key is {KEY}"
        request = {"messages": [{"role": "user", "content": text}]}
        arguments = self.arguments(request, common.stalls, hostile)
        printed = self.run(*arguments, "-H", f"X-Note: {hostile}", env={"OPENAI_API_KEY": KEY})
        written = (self.dir / hostile).read_text()
        self.assertNotIn(KEY, printed.stdout + printed.stderr + written)

        self.server.requests.clear()
        shown = self.sh(printed.stdout.partition("without qwendiag\n")[2], API_KEY=KEY)
        self.assertIn("1: HTTP 200 finish_reason=stop thinking=18 answer=0", shown.stdout)
        sent = self.server.requests[0]
        self.assertEqual(sent.json["messages"][0]["content"], text.replace(KEY, "[redacted]"))
        self.assertEqual(sent.headers["Authorization"], f"Bearer {KEY}")
        self.assertEqual(sent.headers["X-Note"].encode("latin-1").decode(), hostile)
        self.assertFalse((self.dir / "pwned").exists())

    @unittest.skipUnless(shutil.which("curl"), "curl is not installed")
    def test_the_printed_curl_command_trusts_the_same_certificates(self):
        server = self.mock(common.stalls, tls=True)
        self.write("big.json", conversation(roles="uau"))
        where = ("--url", server.url, "--ca-file", server.certificate)
        result = self.run_json("shrink", "big.json", "-o", "small.json", *where)
        self.assertIn("1: HTTP 200", self.sh(result["curl"]).stdout)


class Usage(ShrinkCase):
    def test_the_keys_of_the_result_are_documented(self):
        result = self.shrink(conversation(roles="uau"), common.stalls)
        self.assertEqual((result["verdict"], result["mode"]), ("shrunk", STALL))
        self.assertEqual((result["before"]["messages"], result["after"]["messages"]), (3, 1))
        self.assertEqual(result["trials"], len(self.server.chats))
        page = (harness.ROOT / "man/qwendiag-shrink.1").read_text().split("\n")
        words = {w for line in page if line.startswith((".Ic ", ".It Ic ")) for w in line.split()}
        self.assertEqual({*result, *result["after"]} - words, set())

    def test_a_dry_run_sends_and_writes_nothing(self):
        arguments = [*self.arguments(common.REQUEST, common.stalls), "--dry-run"]
        self.assertIn("Say hello.", self.run(*arguments).stdout)
        self.assertEqual(self.run_json(*arguments)["scenarios"][0]["request"], common.REQUEST)
        self.assertEqual((self.server.chats, os.listdir(self.dir)), ([], ["big.json"]))

    def test_the_demo(self):
        result = self.run_json("shrink", "chess", "--demo", "-o", "small.json")
        self.assertLessEqual(result["after"]["bytes"], result["before"]["bytes"])
        self.assertNotIn("curl", result)

    def test_bad_input(self):
        self.write("broken.json", '{"messages": [')
        self.write("empty.json", {"messages": []})
        for arguments, complaint in [
            (["-o", "x"], "one scenario"),
            (["chess", "chess", "-o", "x"], "one scenario"),
            (["chess"], "-o FILE"),
            (["chess", "-o", "-"], "-o FILE"),
            (["chess", "-o", "."], "is a folder"),
            (["chess", "-o", "x", "--budget", "soon"], "--budget"),
            (["missing.json", "-o", "x"], "missing.json"),
            (["broken.json", "-o", "x"], "broken.json"),
            (["empty.json", "-o", "x"], "empty.json"),
        ]:
            with self.subTest(arguments):
                result = self.run("shrink", *arguments, "--url", self.dead_url, expect=2)
                self.assertIn(complaint, result.stderr)

    def test_messages_of_odd_shapes_do_not_crash_it(self):
        messages = [
            {"role": "tool", "content": None},
            {"role": "assistant", "tool_calls": [1, {"id": 2}, None], "content": [1, "x" * 200]},
            {"role": "assistant", "tool_calls": [{"function": {"arguments": "{" * 300}}]},
        ]
        self.write("odd.json", {"messages": messages, "tools": [None, 3]})
        for handler in (common.stalls, fails_if(has("x" * 200, "{" * 300), 1)):
            (self.dir / "x").unlink(missing_ok=True)
            self.run("shrink", "odd.json", "-o", "x", "--url", self.mock(handler).url)
