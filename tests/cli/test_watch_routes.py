"""`watch` on each protocol, with recorded replies: what it judges, and what it leaves as it is."""

import json
import threading

import harness
from common import REQUEST, in_turn
from harness import Response, Stream, chunk
from watching import CHAT, WatchCase

ROUTES = harness.CAPTURES / "routes"
PATHS = {"responses": "/v1/responses", "messages": "/v1/messages", "api-chat": "/api/chat"}
SOURCES = [(folder.parent.name, folder.name) for folder in sorted(ROUTES.glob("*/*/"))]
SOURCES = [source for source in SOURCES if source[0] in ("llama.cpp", "ollama")]
BOTH = ("--nudge", "--recover-calls")

PATH = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "read", "parameters": PATH}}]
MARKUP = '<tool_call>\n{"name": "read", "arguments": {"path": "a.c"}}\n</tool_call>'


def request_for(route, **fields):
    return {**json.loads((ROUTES / f"request-{route}.json").read_text()), **fields}


def recorded(source, name, stream):
    body = ROUTES.joinpath(*source, name + (".sse" if stream else ".json")).read_bytes()
    kind = "application/x-ndjson" if source[1] == "api-chat" else "text/event-stream"
    return Response(body, headers={"Content-Type": kind if stream else "application/json"})


def frames_of(body):
    lines = [line[line.index("{") :] for line in body.decode().split("\n") if "{" in line]
    return [json.loads(line) for line in lines]


class Routes(WatchCase):
    def setUp(self):
        super().setUp()
        self.server = self.mock(None)

    def play(self, proxy, source, stream, *replies, **fields):
        path = PATHS[source[1]]
        replies = [recorded(source, r, stream) if isinstance(r, str) else r for r in replies]
        self.server.routes[path] = in_turn(*replies)
        body = request_for(source[1], stream=stream, **fields)
        return self.ask(proxy, body, target=path + "?beta=true")

    def each_way(self):
        return [(source, stream) for source in SOURCES for stream in (True, False)]

    def test_bytes_pass_unchanged_unless_there_is_something_to_rescue(self):
        sound = ["healthy-answer", "healthy-call", "healthy-two-calls"]
        for args, names in [((), [*sound, "eos-in-thinking"]), (BOTH, sound)]:
            proxy = self.watch(self.server, *args, out=f"seen{len(args)}")
            for source, stream in self.each_way():
                for name in names:
                    answer = self.play(proxy, source, stream, name)
                    self.assertEqual(answer.body, recorded(source, name, stream).body, source)
            ways = len(self.each_way())
            stalls = {} if args else {"stop-in-thinking": ways}
            self.assertEqual(self.summary(proxy)["modes"], {"ok": 3 * ways, **stalls})

    def test_a_nudge_that_fails_leaves_the_stall_as_it_was(self):
        proxy = self.watch(self.server, "--nudge")
        for source, stream in self.each_way():
            answer = self.play(proxy, source, stream, "eos-in-thinking", harness.error(500, "died"))
            self.write("got", answer.body.decode())
            self.assertIn("stop-in-thinking", self.run("classify", "got", expect=1).stdout, source)
        after = self.summary(proxy)["after_nudging"]
        self.assertEqual(after["modes"], {"stop-in-thinking": len(self.each_way())})

    def test_an_empty_turn_of_one_line_is_nudged(self):
        source = ("ollama", "api-chat")
        empty = recorded(source, "eos-in-thinking", stream=True)
        empty.body = empty.body.splitlines(keepends=True)[-1]
        answer = self.play(self.watch(self.server, "--nudge"), source, True, empty, "healthy-call")
        frames = frames_of(answer.body)
        self.assertEqual([frame for frame in frames if frame["done"]], frames[-1:])
        self.assertIn(b"read_file", answer.body)

    def test_turns_and_steps_are_counted_alike(self):
        def user(content):
            return {"role": "user", "content": content}

        done = {"role": "assistant", "content": "Done."}
        earlier = [user("<environment>"), user("Hello."), done, user("Read it.")]
        use = {"type": "tool_use", "id": "a", "name": "read_file", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "a", "content": "text"}
        items = [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "I will."}]},
            {"type": "function_call", "call_id": "a", "name": "read_file", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "a", "output": "text"},
        ]
        blocks = [{"role": "assistant", "content": [use]}, user([result])]
        proxy = self.watch(self.server)
        self.play(proxy, ("llama.cpp", "responses"), True, "eos-in-thinking", input=earlier + items)
        self.play(
            proxy, ("llama.cpp", "messages"), True, "eos-in-thinking", messages=earlier + blocks
        )
        records = self.await_records(proxy, 2)
        self.assertEqual([(r["turn"], r["step"]) for r in records], [(2, 2)] * 2)

    def test_what_generates_nothing_is_not_counted(self):
        proxy = self.watch(self.server, *BOTH)
        loaded = {"message": {"role": "assistant", "content": ""}, "done": True}
        for path, body, reply in [
            ("/v1/messages/count_tokens", request_for("messages"), {"input_tokens": 7}),
            ("/v1/threads/t1/messages", {"role": "user", "content": "Hi"}, {"id": "msg_1"}),
            ("/api/chat", {"model": "m", "keep_alive": 0}, {**loaded, "done_reason": "unload"}),
            ("/api/chat", {"model": "m", "messages": [], "stream": False}, loaded),
        ]:
            self.server.routes[path] = reply
            self.assertEqual(self.ask(proxy, body, target=path).json, reply)
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)
        self.assertNotIn("warning", proxy.stderr)

    def test_generation_that_is_not_judged_is_told_at_once_and_only_once(self):
        proxy = self.watch(self.server)
        self.server.routes["/v1/responses"] = {"id": "resp_1", "status": "queued", "output": []}
        background = request_for("responses", background=True)
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
        cases = {
            "text completions": {"body": {"prompt": "A"}, "target": "/v1/completions"},
            "in the background": {"body": background, "target": "/v1/responses"},
            "WebSocket": {"body": None, "method": "GET", "target": "/ws", "headers": upgrade},
        }
        for words, request in [*cases.items()] * 2:
            self.ask(proxy, **request)
            proxy.wait_for(lambda words=words: words in proxy.stderr, "the warning")
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)
        self.assertEqual(proxy.stderr.count("warning:"), len(cases))

    def test_the_key_of_messages_goes_on_and_is_never_kept(self):
        key = "wombat7quartz9lantern4"
        proxy = self.watch(self.server)
        self.server.routes["/v1/messages"] = harness.error(500, f"engine died for {key}")
        self.ask(proxy, request_for("messages"), target="/v1/messages", headers={"x-api-key": key})
        self.assertEqual(self.server.requests[-1].headers["x-api-key"], key)
        self.assertEqual(self.summary(proxy)["failed"], 1)
        kept = [path.read_text() for path in (self.dir / "seen").rglob("*") if path.is_file()]
        self.assertIn("engine died", "".join(kept))
        self.assertNotIn(key, "".join([*kept, proxy.stderr]))

    def test_the_base_url_is_also_given_without_its_version(self):
        proxy = self.watch(self.server)
        proxy.wait_for(lambda: "OLLAMA_HOST" in proxy.stderr, "the second address")
        self.assertRegex(proxy.stderr, rf"ANTHROPIC_BASE_URL.*:{proxy.port}\n")


class Recovering(WatchCase):
    def setUp(self):
        super().setUp()
        self.server = self.mock(None)

    def stream(self, proxy, *replies, **fields):
        self.server.routes[CHAT] = in_turn(*replies)
        return self.send(proxy, {**REQUEST, "tools": TOOLS, "stream": True, **fields}).getresponse()

    def test_a_nudges_reply_is_recovered_too(self):
        proxy = self.watch(self.server, *BOTH)
        stall = Stream([chunk("stop", role="assistant", reasoning_content="Let me")])
        lost = Stream([chunk(content=c) for c in "I will.\n" + MARKUP] + [chunk("stop")])
        choices = [f["choices"][0] for f in frames_of(self.stream(proxy, stall, lost).read())]
        self.assertEqual("".join(c["delta"].get("content", "") for c in choices), "I will.")
        (call,) = [call for c in choices for call in c["delta"].get("tool_calls", [])]
        self.assertEqual(json.loads(call["function"]["arguments"]), {"path": "a.c"})
        self.assertEqual(choices[-1]["finish_reason"], "tool_calls")
        (record,) = self.await_records(proxy, 1)
        self.assertEqual(
            [record[key] for key in ("mode", "nudges", "recovered", "delivered")],
            ["stop-in-thinking", 1, 1, "ok"],
        )

    def test_what_is_held_and_not_recovered_comes_out_unchanged(self):
        proxy = self.watch(self.server, "--recover-calls")
        for text, finish, fields in [
            (MARKUP + "\nOr rather not.", "stop", {}),
            (MARKUP[:-20], "stop", {}),
            (MARKUP, "length", {}),
            (MARKUP, "stop", {"tool_choice": "none"}),
        ]:
            reply = Stream([chunk(content=c) for c in text] + [chunk(finish)])
            through = self.stream(proxy, reply, **fields).read()
            self.assertEqual(through, self.stream(self.server, reply, **fields).read())

    def through_vllm(self, proxy, *names, lead=""):
        """The answer that the client gets, and the types of its items."""
        replies = [recorded(("..", "vllm/responses"), name, stream=True) for name in names]
        replies[-1].body = replies[-1].body.replace(b"\\n\\n<tool", lead.encode() + b"\\n\\n<tool")
        self.server.routes["/v1/responses"] = in_turn(*replies)
        body = self.ask(proxy, request_for("responses", stream=True), target="/v1/responses").body
        frames = frames_of(body)
        output = frames[-1]["response"]["output"]
        self.assertEqual([f["sequence_number"] for f in frames], list(range(len(frames))))
        self.assertEqual([f["item"] for f in frames if f["type"].endswith("item.done")], output)
        said = "".join(f["delta"] for f in frames if f["type"] == "response.output_text.delta")
        messages = [item["content"][0]["text"] for item in output if item["type"] == "message"]
        self.assertEqual("".join(messages), said)
        return said, [item["type"] for item in output]

    def test_a_call_that_only_the_last_event_has_is_recovered(self):
        proxy = self.watch(self.server, "--recover-calls")
        for lead, between in [("", []), ("I will read it.", ["message"])]:
            got = self.through_vllm(proxy, "call-in-json", lead=lead)
            self.assertEqual(got, (lead, ["reasoning", *between, "function_call"]))

    def test_an_answer_that_only_the_last_event_has_outlives_a_nudge(self):
        proxy = self.watch(self.server, "--nudge=1")
        said, _ = self.through_vllm(proxy, "eos-in-thinking", "call-in-json")
        self.assertIn("config.ini", said)

    def test_the_quoting_scenario_is_left_alone_on_every_route(self):
        proxy = self.watch(self.sim("--dialect", "generic"), "--recover-calls")
        ways = ("--vary", "api=chat,responses,messages,ollama", "--vary", "stream=on,off")
        self.run("run", "quoting", *ways, "-n", 1, "--url", proxy.url, expect=0)
        records = self.await_records(proxy, 16)
        self.assertEqual({(r["mode"], r.get("recovered", 0)) for r in records}, {("ok", 0)})

    def test_a_long_hold_is_not_silent(self):
        heard = threading.Event()

        def long_call():
            yield chunk(role="assistant")
            yield chunk(content='<tool_call>\n{"name": "read", "arguments": {"path": "')
            while not heard.wait(0.05) and not self.server.closing.is_set():
                yield chunk(content="a")
            yield chunk("stop", content='"}}\n</tool_call>')

        response = self.stream(self.watch(self.server, "--recover-calls"), Stream(long_call()))
        _, sign_of_life = frames_of(b"".join(response.readline() for _ in range(4)))
        self.assertEqual(sign_of_life["choices"][0]["delta"], {"content": ""})
        heard.set()
        rest = response.read()
        self.assertNotIn(b"<tool_call>", rest)
        self.assertEqual(frames_of(rest)[-1]["choices"][0]["finish_reason"], "tool_calls")
