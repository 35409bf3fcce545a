"""`classify` on whatever people have."""

import csv
import json

import harness
from common import REQUEST, RunCase, stalls
from harness import CAPTURES


def reply(finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return json.dumps({"choices": [choice]})


HEALTHY = reply(content="Hello.")
STALLED = reply(reasoning="Let me think about")


class Classify(RunCase):
    def modes(self, *args, expect=1, **options):
        lines = self.run("classify", "--json", *args, expect=expect, **options).json_lines()
        return [line["mode"] for line in lines]

    def test_every_capture_gets_its_label(self):
        with (CAPTURES / "labels.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        for request in {row["request"] for row in rows}:
            batch = [row for row in rows if row["request"] == request]
            modes = self.modes("--request", request, *(r["reply"] for r in batch), cwd=CAPTURES)
            self.assertEqual(len(modes), len(batch))
            for row, mode in zip(batch, modes):
                self.assertIn(mode, row["mode"].split("|"), row["reply"])

    def test_json_has_the_documented_keys(self):
        found = self.run_json("classify", stdin=reply("length", content="!" * 400), expect=1)
        wanted = {
            "source": "stdin",
            "mode": "garbage",
            "where": "answer",
            "finish_reason": "length",
        }
        self.assertEqual({key: found[key] for key in wanted}, wanted)
        self.assertIn("token-limit", found["also"])
        self.assertIn("!", found["evidence"])

    def test_json_lines_are_named_by_their_line(self):
        self.write("log.jsonl", f"{HEALTHY}\n\n{STALLED}\n")
        lines = self.run("classify", "log.jsonl", "--json", expect=1).json_lines()
        self.assertEqual(
            [(line["source"], line["mode"]) for line in lines],
            [("log.jsonl:1", "ok"), ("log.jsonl:3", "stop-in-thinking")],
        )

    def test_a_reply_is_found_among_other_text(self):
        stream = f"data: {json.dumps(harness.chunk('stop', reasoning='Let'))}\n\ndata: [DONE]\n\n"
        for text in (
            f"It fails {{often}}:\n```json\n{STALLED}\n```\nAny idea?",
            f"$ curl localhost -d '{json.dumps(REQUEST)}'\n{STALLED}user@host:~$ ",
            f"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nServer: x\r\n\r\n{STALLED}",
            f"HTTP/2 200\r\ncontent-type: text/event-stream\r\n\r\n{stream}",
            STALLED.encode("utf-16"),
        ):
            with self.subTest(text):
                self.assertEqual(self.modes(stdin=text), ["stop-in-thinking"])

    def test_the_request_gives_the_context(self):
        self.write("off.json", {**REQUEST, "reasoning_effort": "none"})
        self.write("reply.json", STALLED)
        self.assertEqual(self.modes("reply.json", "--request", "off.json"), ["answer-in-thinking"])
        self.assertEqual(self.modes("off.json", "reply.json"), ["answer-in-thinking"])

    def test_a_saved_failure_can_be_named_in_any_way(self):
        result = self.play(self.mock(stalls), "--set", "reasoning_effort=none", expect=1)
        saved = self.dir / result["dir"] / self.records(result["dir"])[0]["saved"]
        for paths in ([result["dir"]], [saved], [saved / "reply.sse"], sorted(saved.iterdir())):
            self.assertEqual(self.modes(*paths), ["answer-in-thinking"])

    def test_the_exit_status_tells_the_outcome(self):
        self.assertEqual(self.modes(stdin=HEALTHY, expect=0), ["ok"])
        self.assertEqual(self.modes(CAPTURES / "llama.cpp/no-key.http", expect=3), ["setup-error"])
        for text in ("", "just words", json.dumps(REQUEST), b"\x7fELF\x00\x00\xff" * 99):
            self.assertIn("stdin", self.run("classify", stdin=text, expect=2).stderr)

    def test_a_missing_file_does_not_hide_the_others(self):
        self.assertEqual(self.modes("absent", self.write("r.json", HEALTHY), expect=2), ["ok"])
