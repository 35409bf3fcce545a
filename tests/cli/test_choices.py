"""A reply with several choices is judged by each of them, in `watch`, `run` and `classify`."""

import json

import harness
from common import REQUEST
from harness import Response, Stream
from watching import WatchCase, sse

SOUND = {"content": "Hello."}
SECONDS = {
    "ok": (SOUND, "stop"),
    "garbage": ({"content": "!" * 400}, "length"),
    "stop-in-thinking": ({"reasoning_content": "Let me think about"}, "stop"),
    "token-limit": ({"content": "Hello, and"}, "length"),
}


def frame(index, delta, finish=None):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    return {"object": "chat.completion.chunk", "choices": [choice]}


def frames(index, message, finish):
    return [frame(index, {"role": "assistant"}), frame(index, message), frame(index, {}, finish)]


def whole(message, finish):
    choices = [
        {"index": 0, "message": SOUND, "finish_reason": "stop"},
        {"index": 1, "message": message, "finish_reason": finish},
    ]
    return {"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": 90}}


def streams(message, finish):
    """One choice after the other, either way round, and both at once."""
    first, second = frames(0, SOUND, "stop"), frames(1, message, finish)
    mixed = [event for pair in zip(first, second, strict=True) for event in pair]
    return [first + second, second + first, mixed]


class Choices(WatchCase):
    def modes(self, reply, stream, name):
        """What `watch` and `run` make of it."""
        request = {**REQUEST, "n": 2, "stream": stream}
        server = self.mock(reply)
        proxy = self.watch(server, "--nudge", out=name)
        self.send(proxy, request).getresponse().read1()
        watched = self.await_records(proxy, 1, name)[0]["mode"]
        (self.dir / "two.json").write_text(json.dumps(request))
        played = self.run_json("run", "two.json", "--url", server.url, "-n", 1, expect=(0, 1))
        self.assertEqual(len(server.chats), 2)
        return [watched, *played["modes"]]

    def classify(self, data):
        (self.dir / "reply").write_bytes(data)
        return self.run_json("classify", "reply", expect=(0, 1))

    def test_the_second_counts_whole_and_streamed(self):
        for mode, second in SECONDS.items():
            with self.subTest(mode):
                self.assertEqual(self.modes(Response(whole(*second)), False, mode), [mode] * 2)
                for number, events in enumerate(streams(*second)):
                    seen = self.modes(Stream(events), True, f"{mode}-{number}")
                    self.assertEqual(seen, [mode] * 2)

    def test_classify_names_the_choice_and_its_finish(self):
        for mode, second in SECONDS.items():
            unnumbered = whole(*second)
            for choice in unnumbered["choices"]:
                del choice["index"]
            pastes = [harness.to_bytes(whole(*second)), harness.to_bytes(unnumbered)]
            for events in streams(*second):
                pastes += [sse(*events, "[DONE]"), b"\n".join(map(harness.to_bytes, events))]
            for paste in pastes:
                with self.subTest(mode, paste=paste[:200]):
                    found = self.classify(paste)
                    self.assertEqual((found["mode"], found["finish_reason"]), (mode, second[1]))
                    self.assertEqual("index 1" in found["evidence"], mode != "ok")

    def test_the_gravest_mode_comes_first(self):
        reply = whole(*SECONDS["garbage"])
        reply["choices"][0]["message"] = {"content": ""}
        found = self.classify(harness.to_bytes(reply))
        self.assertEqual(found["mode"], "garbage")
        self.assertIn("empty-turn", found["also"])

    def test_a_stream_that_breaks_after_the_first_choice_is_cut(self):
        for begun in (0, 2):
            events = frames(0, SOUND, "stop") + frames(1, SOUND, "stop")[:begun]
            seen = self.modes(Stream(events, cut=True), True, f"cut-{begun}")
            self.assertEqual(seen, ["stream-cut"] * 2)

    def test_a_server_may_ignore_n(self):
        self.assertEqual(self.modes(Stream(frames(0, SOUND, "stop")), True, "one"), ["ok"] * 2)

    def test_the_report_shows_the_choice_at_fault(self):
        self.modes(Response(whole(*SECONDS["token-limit"])), False, "seen")
        self.run("report", "seen", "--html", "page.html", expect=(0, 1))
        page = (self.dir / "page.html").read_text()
        self.assertIn("Hello, and", page)
        self.assertNotIn("Hello.", page)
