"""The conversations that agents store: `classify` lists their stalls; `run` replays the last."""

import json

import harness
from common import RunCase

SAMPLES = harness.ROOT / "tests/data/agents"
THINKING, MID_TASK, LOST = "stop-in-thinking", "stop-mid-task", "call-in-thinking"
OVERFLOW, EMPTY, CAP = "context-overflow", "empty-turn", "token-limit"
ANNOUNCEMENT = "Now let me open the settings file:"

# The turn and the mode of each fault that was staged, and how many replies were healthy.
STAGED = {
    "claude-code-2.0.jsonl": (
        [(1, THINKING), (2, MID_TASK), (3, OVERFLOW), (4, CAP), (5, LOST)],
        2,
    ),
    "claude-code-2.1.jsonl": (
        [(1, THINKING), (2, MID_TASK), (4, EMPTY), (5, LOST), (6, "server-parse-error")],
        6,
    ),
    "codex-0.80.jsonl": ([(1, THINKING), (2, MID_TASK), (4, EMPTY), (6, LOST)], 2),
    "codex-0.177.jsonl": (
        [(1, THINKING), (2, MID_TASK), (3, OVERFLOW), (4, EMPTY), (7, LOST), (8, "server-error")],
        5,
    ),
    "opencode-1.19.json": ([(1, MID_TASK), (2, CAP), (5, THINKING)], 2),
    "opencode-1.19-compacted.json": ([(1, THINKING), (2, MID_TASK), (4, LOST), (5, EMPTY)], 3),
    "qwen-code-0.15.jsonl": (
        [(1, THINKING), (2, MID_TASK), (3, OVERFLOW), (4, LOST), *[(5, EMPTY)] * 3],
        2,
    ),
    "qwen-code-0.15-request.json": ([(1, THINKING)], 0),
}


def text(words):
    return {"type": "text", "text": words}


def thought(words="I should look at"):
    return {"type": "thinking", "thinking": words, "signature": ""}


def call(name, **arguments):
    return {"type": "tool_use", "id": name, "name": name, "input": arguments}


def result(name, content="done"):
    return {"type": "tool_result", "tool_use_id": name, "content": content}


class Log:
    """JSON Lines in which each record follows the last, unless it is given another parent."""

    def __init__(self):
        self.records = []

    def add(self, **record):
        number = len(self.records)
        parent = str(number - 1) if number else None
        self.records.append({"parentUuid": parent, "uuid": str(number), **record})
        return str(number)

    def __str__(self):
        return "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in self.records)


class Claude(Log):
    def user(self, content, **more):
        message = {"role": "user", "content": content}
        return self.add(**{"isSidechain": False, "type": "user", "message": message, **more})

    def reply(self, *blocks, stop="end_turn", id=None, tokens=9, **more):
        message = {"id": id or f"m{len(self.records)}", "role": "assistant", "stop_reason": stop}
        usage = {"input_tokens": 90000 + len(self.records), "output_tokens": tokens}
        for block in blocks:
            line = {**message, "usage": usage, "content": [block]}
            uuid = self.add(**{"isSidechain": False, "type": "assistant", "message": line, **more})
        return uuid

    def error(self, words):
        message = {"role": "assistant", "model": "<synthetic>", "content": [text(words)]}
        self.add(isSidechain=False, type="assistant", message=message, isApiErrorMessage=True)


class Qwen(Log):
    def user(self, words, **more):
        return self.add(type="user", message={"role": "user", "parts": [{"text": words}]}, **more)

    def reply(self, part, tokens=9):
        counts = {"promptTokenCount": 900 + len(self.records), "candidatesTokenCount": tokens}
        message = {"role": "model", "parts": [part]}
        return self.add(type="assistant", message=message, usageMetadata=counts)


class Codex(Log):
    def line(self, kind, **payload):
        self.records.append({"timestamp": "t", "type": kind, "payload": payload})

    def say(self, role, words):
        self.line("response_item", type="message", role=role, content=[text(words)])

    def user(self, words):
        self.say("user", words)
        self.line("event_msg", type="user_message")

    def count(self, prompt):
        last = {"input_tokens": prompt, "output_tokens": 9}
        info = {"total_token_usage": {"total_tokens": prompt}, "last_token_usage": last}
        self.line("event_msg", type="token_count", info=info)


class LogCase(RunCase):
    def listed(self, log, expect=1):
        lines = self.run("classify", "--json", stdin=str(log), expect=expect).json_lines()
        stalls = [(line["turn"], line["mode"]) for line in lines if line["mode"] != "ok"]
        return stalls, sum(line.get("replies", 0) for line in lines)

    def replayed(self, log):
        """The request that `run` sends, its path, and what it says of it."""
        self.write("log.jsonl", str(log))
        refusal = harness.error(500, "enough")
        routes = {"/v1/messages": refusal, "/v1/responses": refusal}
        server = self.mock(lambda request: refusal, routes)
        done = self.run("run", "log.jsonl", "--url", server.url, "-n", 1, expect=None)
        sent = [r for r in server.requests if r.method == "POST" and b'"stream":true' in r.body]
        return sent[-1].json, sent[-1].path, done.stderr


class Samples(LogCase):
    def test_each_staged_fault_is_listed_and_nothing_else(self):
        for name, staged in STAGED.items():
            self.assertEqual(self.listed((SAMPLES / name).read_text()), staged, name)

    def test_a_log_that_went_through_jq_gives_the_same_stalls(self):
        def stalls(path):
            lines = self.run("classify", "--json", path, expect=1).json_lines()
            return [(line.get("turn"), line["mode"]) for line in lines]

        for name in ("claude-code-2.0.jsonl", "codex-0.177.jsonl", "qwen-code-0.15.jsonl"):
            records = [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]
            indented = "\n".join(json.dumps(record, indent=2) for record in records)
            for form in (indented, json.dumps(records, indent=2), json.dumps(records)):
                with self.subTest(name, form=form[:3]):
                    self.assertEqual(stalls(self.write("log.json", form)), stalls(SAMPLES / name))

    def test_a_stall_has_its_line_turn_and_depth(self):
        name = "opencode-1.19.json"
        first = self.run("classify", "--json", name, cwd=SAMPLES, expect=1).json_lines()[0]
        wanted = {"source": f"{name}:143", "agent": "opencode", "turn": 1, "prompt_tokens": 1518}
        self.assertEqual({key: first[key] for key in wanted}, wanted)
        shown = self.run("classify", name, cwd=SAMPLES, expect=1).stdout
        self.assertIn(f"{name}:143: turn 1, context 1,518: stop-mid-task", shown)
        self.assertIn("3 stalls in 5 replies · 2 more interrupted", shown)
        self.assertNotIn(": ok", shown)

    def test_a_log_that_is_cut_within_any_line_gains_no_stall(self):
        for name, (staged, _) in STAGED.items():
            whole = (SAMPLES / name).read_bytes()
            if "request" in name:
                continue
            cuts = [n for n in range(2000, len(whole), 457) if b"\n" not in whole[n - 1 : n + 1]]
            for size in cuts:
                self.write(f"{name}/{size}", whole[:size])
            for line in self.run("classify", "--json", name, expect=None).json_lines():
                if line["mode"] != "ok":
                    self.assertIn((line["turn"], line["mode"]), staged, line)

    def test_each_goes_to_its_agents_route_and_says_what_was_rebuilt(self):
        for name, route, last, how in (
            ("claude-code-2.0.jsonl", "messages", "Change it", "with no system prompt"),
            ("codex-0.177.jsonl", "responses", "Change it", "with the logged system prompt"),
            ("opencode-1.19-compacted.json", "chat/completions", "Again", "1 tool inferred"),
            ("qwen-code-0.15.jsonl", "chat/completions", "Again", "2 tools inferred"),
        ):
            request, path, said = self.replayed((SAMPLES / name).read_text())
            history = request.get("messages") or request["input"]
            self.assertEqual(path, f"/v1/{route}")
            self.assertIn(last, json.dumps(history[-1]))
            self.assertNotIn(ANNOUNCEMENT, json.dumps(history), "it was compacted away")
            self.assertIn("the request is rebuilt", said)
            self.assertIn(how, said)

    def test_a_request_that_was_logged_whole_is_sent_as_it_was(self):
        logged = (SAMPLES / "qwen-code-0.15-request.json").read_text()
        request, _, said = self.replayed(logged)
        self.assertEqual(request, {**json.loads(logged)["request"], "model": request["model"]})
        self.assertNotIn("rebuilt", said)

    def test_claude_codes_own_record_of_a_request_is_followed_while_it_is_whole(self):
        lines = (SAMPLES / "claude-code-2.1.jsonl").read_text().splitlines(keepends=True)[:31]
        request, _, said = self.replayed("".join(lines))
        roles = ["user", "system", *["assistant", "user"] * 3]
        self.assertEqual([message["role"] for message in request["messages"]], roles)
        self.assertEqual(request["tools"][0]["input_schema"]["required"], ["command"])
        self.assertNotIn("rebuilt", said)
        request, _, said = self.replayed("".join(x for x in lines if "request-blob" not in x))
        self.assertEqual(request["messages"][0]["content"], "Which port is set?")
        self.assertIn("with its own system prompt, tools and settings", said)


class LookAlikes(LogCase):
    def test_interruptions_side_chains_and_hidden_thinking_are_no_stalls(self):
        log = Claude()
        log.user("Go")
        log.reply(thought(), text(ANNOUNCEMENT), stop=None)
        log.user([text("[Request interrupted by user]")])
        prompt = log.user("Go on")
        log.user("Find it", isSidechain=True, parentUuid=None)
        log.reply(thought(), isSidechain=True)
        sealed = {**thought(""), "signature": "s" * 400}
        log.reply(sealed, text("Done."), tokens=5000, parentUuid=prompt)
        log.user("More")
        log.error("API Error: Connection error.")
        self.assertEqual(self.listed(log, expect=0), ([], 1))
        self.write("log.jsonl", str(log))
        refusal = self.run("run", "log.jsonl", "--demo", expect=2).stderr
        self.assertIn("has no stall to replay: 1 healthy reply, 2 not judged", refusal)

    def test_a_log_with_nothing_to_judge_does_not_pass(self):
        log = Claude()
        log.user("Go")
        self.assertIn("in 0 replies", self.run("classify", stdin=str(log), expect=3).stdout)
        log.error("API Error: Connection error.")
        self.assertEqual(self.listed(log, expect=3), ([], 0))
        log.error("API Error: 401 bad key")
        self.assertEqual(self.listed(log, expect=3), ([(1, "setup-error")], 0))

    def test_calls_that_are_answered_amid_their_reply_stay_one_turn(self):
        log = Claude()
        log.user("Go")
        first = log.reply(text(ANNOUNCEMENT), call("A"), stop=None, id="same")
        log.user([result("A")])
        log.reply(call("B"), stop="tool_use", id="same", parentUuid=first)
        log.user([result("B")])
        log.reply(thought(), id="same")
        self.assertEqual(self.listed(log), ([(1, THINKING)], 1))
        _, calls, results = self.replayed(log)[0]["messages"]
        self.assertEqual(calls["content"], [text(ANNOUNCEMENT), call("A"), call("B")])
        self.assertEqual(results["content"], [result("A"), result("B")])

    def test_a_release_that_keeps_no_stop_reasons_is_judged_by_what_follows(self):
        log = Claude()
        for prompt in ("Go", "continue"):
            log.user(prompt)
            log.reply(text(ANNOUNCEMENT), stop=None)
        self.assertEqual(self.listed(log), ([(1, MID_TASK)], 0))

    def test_circles_are_seen_and_markup_that_was_asked_about_long_ago_is_no_leak(self):
        log = Claude()
        log.user("What is <|im_end|> for?")
        for step in range(40):
            log.reply(call("Read", line=min(step, 37)), stop="tool_use")
            log.user([result("Read")])
        log.reply(text("Turns end in <|im_end|>"))
        self.assertEqual(self.listed(log), ([(1, "tool-loop")], 40))

    def test_a_round_length_is_a_cap_only_with_a_second_sign(self):
        log = Qwen()
        words = " ".join(f"Step {n * n} is {n}." for n in range(50))
        log.user("Go")
        log.reply({"text": words}, tokens=512)
        log.user("Think")
        log.reply({"text": words, "thought": True}, tokens=512)
        log.user("Write")
        log.reply({"text": words}, tokens=512)
        log.reply({"text": "Done."})
        self.assertEqual(self.listed(log), ([(2, CAP), (3, CAP)], 2))

    def test_codex_may_count_before_its_items_and_abort_after_them(self):
        log = Codex()
        log.user("Go")
        log.count(100)
        log.line("response_item", type="function_call", name="sh", arguments="{}", call_id="1")
        log.line("response_item", type="function_call_output", call_id="1", output="")
        log.count(200)
        log.say("assistant", ANNOUNCEMENT)
        log.user("continue")
        log.say("assistant", ANNOUNCEMENT)
        log.line("event_msg", type="turn_aborted")
        self.assertEqual(self.listed(log), ([(1, MID_TASK)], 1))

    def test_a_scenario_that_quotes_a_log_is_a_scenario(self):
        log = Claude()
        log.user("Go")
        self.write("quoting.yaml", f"turns:\n- user: |\n    {log}")
        self.run("run", "quoting.yaml", "--demo", "--dry-run")


class Replay(LogCase):
    def test_what_was_rewound_is_left_out(self):
        claude, qwen, codex = Claude(), Qwen(), Codex()
        for log, done, stall in (
            (claude, text("Done."), thought()),
            (qwen, {"text": "Done."}, {"text": "I should", "thought": True}),
        ):
            log.user("Kept")
            fork = log.reply(done)
            log.user("Undone")
            log.reply(done)
            log.user("Last", parentUuid=fork)
            log.reply(stall)
        for number, prompt in enumerate(("Kept", "Undone", "Last"), 1):
            codex.user(prompt)
            codex.say("assistant", ANNOUNCEMENT)
            codex.count(number)
            if prompt == "Undone":
                codex.line("event_msg", type="thread_rolled_back", num_turns=1)
        for log in (claude, qwen, codex):
            sent = json.dumps(self.replayed(log)[0])
            self.assertEqual([word in sent for word in ("Kept", "Undone", "Last")], [1, 0, 1])

    def test_inferred_tools_blame_no_call_and_hide_no_stall(self):
        log = Qwen()
        log.user("Go")
        log.reply({"functionCall": {"id": "1", "name": "read", "args": {"line": 1}}})
        log.user("And?")
        log.reply({"text": ANNOUNCEMENT})
        self.write("log.jsonl", str(log))
        unseen = "<tool_call>\n<function=edit>\n</function>\n</tool_call>"
        calls = [harness.tool_call("read", {"line": "x"}), harness.tool_call("edit", {}, "call_1")]
        for reply, mode in (
            ({"calls": calls}, "ok"),
            ({"content": ANNOUNCEMENT}, MID_TASK),
            ({"content": unseen}, "call-in-answer"),
        ):
            server = self.mock(lambda request, reply=reply: harness.chat(request, **reply))
            summary = self.play(server, "--save-all", scenario="log.jsonl", expect=None)
            self.assertEqual(summary["modes"], {mode: 1})
            self.assertEqual(self.run_json("classify", summary["dir"], expect=None)["mode"], mode)
        schema = server.chats[-1]["tools"][0]["function"]["parameters"]
        self.assertEqual(schema["properties"], {"line": {"type": "number"}})

    def test_a_replay_that_fails_in_another_way_says_so(self):
        refusal = harness.error(400, "Jinja Exception: only one system message")
        server = self.mock(lambda request: refusal, {"/v1/responses": refusal})
        args = (SAMPLES / "codex-0.177.jsonl", "--url", server.url)
        shown = " ".join(self.run("fix", *args, expect=None).stdout.split())
        self.assertIn(f"was {LOST}, but here it fails as request-rejected", shown)
        self.assertIn("only one system message", shown)
        self.assertIn(f"stall was {LOST}", self.run("why", *args, expect=None).stderr)

    def test_a_log_that_ends_within_a_character_is_replayed(self):
        log = Qwen()
        log.user("Go")
        log.reply({"text": ANNOUNCEMENT})
        self.write("log.jsonl", str(log).encode() + b'{"uuid":"caf\xc3')
        self.assertIn("turn 1", self.run("run", "log.jsonl", "--demo", "--dry-run").stderr)
