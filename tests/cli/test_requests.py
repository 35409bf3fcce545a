"""What `run` sends: an agent's requests, tool loops, saved requests and sizes."""

import json
import threading

import harness
from common import HELLO, REQUEST, RunCase, healthy, in_turn, listing, stalls

PORT_CHANGE = {
    "workspace": {"config.ini": "port = 80\n"},
    "turns": [{"user": "Use port 8081.", "expect": {"files": {"config.ini": "port = 8081"}}}],
}
TWO_TURNS = {"turns": [{"user": "One."}, {"user": "Two."}]}


def calls(name, **arguments):
    return lambda request: harness.chat(request, calls=[harness.tool_call(name, arguments)])


class Fields(RunCase):
    def test_a_request_is_streamed_with_usage_and_no_sampling_fields(self):
        server = self.mock(healthy)
        self.play(server)
        self.play(server, "--no-stream")
        streamed = {**REQUEST, "stream": True, "stream_options": {"include_usage": True}}
        self.assertEqual(server.chats, [streamed, {**REQUEST, "stream": False}])

    def test_set_takes_dotted_keys_and_json_values(self):
        server = self.mock(healthy)
        self.write("own.json", {**HELLO, "request": {"top_k": 20, "a": {"kept": 1}}})
        values = ("temperature=.6", "a.b=false", 'stop=["x"]', "effort=low", "top_k=null")
        self.play(server, *(f"--set={value}" for value in values), scenario="own.json")
        wanted = {"temperature": 0.6, "a": {"kept": 1, "b": False}, "stop": ["x"], "effort": "low"}
        self.assertEqual({key: server.chats[0][key] for key in wanted}, wanted)
        self.assertNotIn("top_k", server.chats[0])

    def test_seeds_differ_between_trials_and_repeat_between_runs(self):
        server = self.mock(healthy)
        for seed in (7, 7, 8):
            self.play(server, "--seed", seed, trials=3)
        seeds = [chat["seed"] for chat in server.chats]
        self.assertEqual(seeds[:3], seeds[3:6])
        self.assertEqual(len(set(seeds)), 6)

    def test_reasoning_is_replayed_where_the_server_reads_it(self):
        self.write("two.json", TWO_TURNS)
        for routes, fields in (
            (listing("m", owned_by="vllm"), {"reasoning", "reasoning_content"}),
            (listing("m", owned_by="llamacpp"), {"reasoning_content"}),
            (listing("m", owned_by="sglang"), {"reasoning_content"}),
            ({"/api/version": {"version": "0.24.0"}}, {"reasoning"}),
            ({}, {"reasoning_content"}),
        ):
            with self.subTest(routes=routes):
                server = self.mock(lambda r: harness.chat(r, "Yes.", reasoning="Hm."), routes)
                self.play(server, scenario="two.json")
                wanted = {"role": "assistant", "content": "Yes.", **dict.fromkeys(fields, "Hm.")}
                self.assertEqual(server.chats[1]["messages"][1], wanted)

    def test_max_tokens_fits_the_context(self):
        server = self.mock(healthy, listing("m", max_model_len=4096))
        self.play(server, scenario="smoke")
        self.assertIn(server.chats[-1]["max_tokens"], range(3000, 4000))
        self.play(server, "--set", "max_tokens=50", scenario="smoke")
        self.assertEqual(server.chats[-1]["max_tokens"], 50)

    def test_our_own_max_tokens_causes_no_failure(self):
        refusal = harness.error(400, "max_tokens is too large: this model supports at most 4096")
        server = self.mock(lambda r: refusal if "max_tokens" in r.json else healthy(r))
        self.assertEqual(self.play(server, scenario="chess", trials=2)["failed"], 0)
        self.assertEqual(["max_tokens" in chat for chat in server.chats], [True, False, False])

    def test_a_failed_trial_is_not_retried(self):
        server = self.mock(in_turn(harness.error(500, "error in chat completion stream"), healthy))
        self.assert_fails_as(self.play(server, scenario="chess", expect=1), "server-error")
        self.assertEqual(len(server.chats), 1)

    def test_a_dry_run_generates_nothing_and_shows_what_would_be_sent(self):
        server = self.mock(healthy, {"/api/version": {"version": "0.24.0"}})
        self.play(server, "--dry-run", "--all", "--context", "8k")
        shown = self.play(server, "--dry-run")["scenarios"][0]["request"]
        self.assertEqual({request.method for request in server.requests}, {"GET"})
        self.assertFalse((self.dir / "qwendiag-runs").exists())
        self.play(server)
        self.assertEqual(server.chats, [shown])


class SavedRequests(RunCase):
    def test_one_is_sent_as_it_stands_for_one_reply(self):
        saved = json.loads((harness.CAPTURES / "request.json").read_text())
        saved["stream_options"] = {"include_usage": True}
        server = self.mock(calls("read_file", path="a"), listing("other", saved["model"]))
        self.assertEqual(
            self.play(server, scenario=self.write("r.json", saved))["modes"], {"ok": 1}
        )
        self.assertEqual(server.chats, [saved])

    def test_only_set_and_a_missing_model_change_it(self):
        server = self.mock(healthy)
        path = self.write("r.json", {**REQUEST, "model": "elsewhere"})
        self.play(server, "--set", "top_k=5", scenario=path)
        self.assertEqual(server.chats, [{**REQUEST, "top_k": 5}])

    def test_a_pasted_command_only_suggests_its_url(self):
        named, chosen = self.mock(healthy), self.mock(healthy)
        command = f"curl {named.url}/chat/completions\n -H 'Authorization: Bearer pasted-key'\n"
        path = self.write("paste.txt", f"{command} -d '{json.dumps(REQUEST)}'\n")
        self.assert_untestable(self.run("run", path, expect=3), named.origin)
        self.play(chosen, scenario=path)
        self.assertEqual((named.requests, chosen.chats), ([], [REQUEST]))
        self.assertIsNone(chosen.requests[-1].headers["Authorization"])


class ToolLoops(RunCase):
    def play_steps(self, *steps, **options):
        self.server = self.mock(in_turn(*steps))
        return self.play(self.server, scenario=self.write("port.json", PORT_CHANGE), **options)

    def test_results_and_errors_go_back_to_the_model(self):
        result = self.play_steps(
            calls("read_file", path="absent.ini"),
            calls("read_file", path="config.ini"),
            calls("write_file", path="config.ini", content="port = 8081\n"),
            healthy,
        )
        self.assertEqual(result["modes"], {"ok": 1})
        messages = self.server.chats[-1]["messages"]
        self.assertEqual([m["role"] for m in messages], ["user"] + ["assistant", "tool"] * 3)
        self.assertRegex(messages[2]["content"], "^error: .*absent.ini")
        self.assertEqual(messages[4]["content"], "port = 80\n")
        self.assertEqual(messages[4]["tool_call_id"], messages[3]["tool_calls"][0]["id"])

    def test_a_failure_has_its_step_and_depth(self):
        result = self.play_steps(calls("read_file", path="config.ini"), stalls, expect=1)
        record = self.assert_fails_as(result, "stop-in-thinking")
        self.assertEqual((record["turn"], record["step"]), (1, 2))
        self.assertEqual(record["prompt_tokens"], len(self.server.requests[-1].body) // 4)

    def test_work_left_undone_is_a_stop_mid_task(self):
        self.assert_fails_as(self.play_steps(healthy, expect=1), "stop-mid-task")

    def test_the_same_call_three_times_is_a_tool_loop(self):
        result = self.play_steps(calls("read_file", path="config.ini"), expect=1)
        self.assertEqual(self.assert_fails_as(result, "tool-loop")["step"], 3)


class Load(RunCase):
    def test_concurrency_is_reached_and_not_passed(self):
        together, slots = threading.Barrier(8), threading.Semaphore(8)

        def handler(request):
            self.assertTrue(slots.acquire(blocking=False))
            together.wait(harness.GRACE_S)
            slots.release()
            return healthy(request)

        self.assertEqual(self.play(self.mock(handler), "-j", 8, trials=24)["modes"], {"ok": 24})

    def test_sizes_beyond_the_context_are_skipped(self):
        server = self.mock(healthy, listing("m", max_model_len=16384))
        fits, too_large = self.play(server, "--context", "8k,32k")["scenarios"]
        self.assertAlmostEqual(fits["prompt_tokens"], 8192, delta=1500)
        self.assertEqual((too_large["name"], too_large["trials"]), ("hello@32k", 0))
        self.assertIn("16,384", too_large["skipped"])
        self.assertEqual(self.play(server, "--context", "32k", expect=4)["trials"], 0)

    def test_a_size_that_the_server_refuses_is_skipped(self):
        refusal = harness.error(400, "This model's maximum context length is 16384 tokens.")
        server = self.mock(lambda r: refusal if len(r.body) > 4 * 16384 else healthy(r))
        result = self.play(server, "--context", "8k,32k", trials=2)
        self.assertEqual([row["trials"] for row in result["scenarios"]], [2, 0])
