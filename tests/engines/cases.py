"""The tests that vLLM and SGLang share. Each class is mixed into a case of harness.py."""

import itertools
import json
import os
import shlex
from http import HTTPStatus

import harness
import truths
from harness import CAPTURES, give_script

# A third of 200 is 66, with a deviation of 6.6; chance leaves this range once in 100,000 runs.
TRIALS, FEWEST_STOPS, MOST_STOPS = 200, 36, 97
# Of half as many. A nudge leaves a stall only if it comes four times running, as 1.2% do.
MOST_LEFT = 10
DELIVERIES = ((), ("--no-stream",))


def fixes(result):
    return sorted("+".join(fix["flags"]) for fix in result["fixes"])


def parse_prompt(prompt):
    """Its tools, whose keys each route puts in an order of its own, and all the rest."""
    tools, _, rest = prompt.partition("<tools>\n")[2].partition("</tools>")
    return [json.loads(line)["function"] for line in tools.splitlines()], rest


def record(case, name, truth, streamed, api="chat"):
    """Keep the server's bytes among the captures, for `make check` to replay."""
    engine = case.ENGINE.NAME
    folder, tag = (engine, name) if api == "chat" else (f"{engine}/{api}", f"{api}-{name}")
    path = "/v1/chat/completions" if api == "chat" else f"/v1/{api}"
    status, body = case.server.request(path, truth.request(streamed, api))
    extension = "http" if status != HTTPStatus.OK else "sse" if streamed else "json"
    if extension == "http":
        body = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\n\n".encode() + body
    reply = f"{folder}/{name}.{extension}"
    request = f"request-{tag}.json" if truth.fields else truths.REQUESTS[api][0]
    if truth.fields:
        (CAPTURES / request).write_text(json.dumps(truth.request(False, api)) + "\n")
    (CAPTURES / folder).mkdir(parents=True, exist_ok=True)
    (CAPTURES / reply).write_bytes(body)
    labels = CAPTURES / "labels.tsv"
    rows = {row.partition("\t")[0]: row for row in labels.read_text().splitlines()}
    rows[reply] = "\t".join([reply, request, truth.mode(engine, streamed, api)])
    labels.write_text("\n".join(rows.values()) + "\n")


def check_truth(case, name, truth, api, recorded):
    give_script(case.model, truth.script)
    for streamed in (False, True):
        with case.subTest(name, api=api, streamed=streamed):
            request = case.write(f"{name}.json", truth.request(streamed, api))
            if recorded and os.environ.get("RECORD"):
                record(case, name, truth, streamed, api)
            run = case.ask("run", request, "-n", 1, expect=(0, 1))
            mode = truth.mode(case.ENGINE.NAME, streamed, api)
            case.assertEqual(run["modes"], {mode: 1})
            if run["failed"]:
                why = case.run_json("why", run["dir"], "-n", 4 if api == "chat" else 6)
                case.assertEqual(why["layer"], truth.layer_of(mode), why)


class Truths:
    """A subclass names its TRUTHS."""

    RECORDED = True

    def test_each_gets_its_mode_and_its_layer_streamed_and_whole(self):
        for name, truth in self.TRUTHS.items():
            check_truth(self, name, truth, "chat", self.RECORDED)


class Routes:
    """Responses and Messages."""

    APIS = ("responses", "messages")
    INLINES_REASONING = ()  # routes where the server moves earlier reasoning into the content
    RECORDINGS = (
        *("healthy-two-calls", "eos-in-thinking", "eos-in-call", "call-in-json"),
        *("cut-in-thinking", "context-overflow"),
    )

    def prompts(self, *args):
        """What the engine was given in one trial of the tool loop, apart from any probe."""
        noted = self.model / "prompts.jsonl"
        noted.write_text("")
        run = self.ask("run", "tool-loop", "-n", 1, *args, expect=(0, 1))
        prompts = [json.loads(line) for line in noted.read_text().splitlines()]
        noted.unlink()
        return run, [prompt for prompt in prompts if "<tools>" in prompt]

    def test_each_gets_its_mode_and_its_layer_on_each_route(self):
        for name, truth in truths.TAGGED.items():
            for api in self.APIS:
                check_truth(self, name, truth, api, name in self.RECORDINGS)

    def test_tools_results_and_reasoning_are_rendered_as_on_chat_completions(self):
        calls = (truths.call("list_files"), truths.call("read_file", path="Makefile"))
        # With a line break between them, vLLM 0.27's stream on Responses now and then breaks off.
        give_script(self.model, truths.says(truths.THINKS + "I will look.\n\n" + "".join(calls)))
        for delivery in DELIVERIES:
            last = {}
            for api in ("chat", *self.APIS):
                with self.subTest(api, delivery=delivery):
                    run, (*earlier, last[api]) = self.prompts("--api", api, *delivery)
                    self.assertEqual(run["modes"], {"tool-loop": 1})
                    self.assertGreater(len(earlier), 1)
                    for piece in (truths.THOUGHT, "I will look.", *calls, "<tool_response>\ntest:"):
                        self.assertEqual(last[api].count(piece), len(earlier), last[api])
                    if api not in self.INLINES_REASONING:
                        self.assertEqual(parse_prompt(last[api]), parse_prompt(last["chat"]))

    def test_the_flag_for_thinking_turns_it_off(self):
        give_script(self.model, truths.says(truths.THOUGHT))
        for api in self.APIS:
            with self.subTest(api):
                _, (on, off) = self.prompts("--api", api, "--vary", "thinking=on,off")
                self.assertRegex(on, r"<think>\n\Z")
                self.assertRegex(off, r"<think>\n\n</think>\n\n\Z")

    def test_a_nudge_rescues_stalls_on_each_route(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        url = self.start("watch", "--url", self.server.url, "--nudge").first_line()
        for api, delivery in itertools.product(self.APIS, DELIVERIES):
            with self.subTest(api, delivery=delivery):
                args = ("chess", "--api", api, *delivery, "-n", TRIALS // 2, "-j", 4)
                run = self.run_json("run", *args, "--url", url, expect=(0, 1))
                self.assertLessEqual(set(run["modes"]), {"stop-in-thinking", "wrong-answer"})
                self.assertLess(run["failed"], MOST_LEFT)

    def test_a_call_that_is_left_in_the_thinking_is_recovered(self):
        truth = truths.TAGGED["bare-call-in-thinking"]
        give_script(self.model, truth.script)
        url = self.start("watch", "--url", self.server.url, "--recover-calls").first_line()
        for api, streamed in itertools.product(("chat", *self.APIS), (False, True)):
            with self.subTest(api, streamed=streamed):
                request = self.write("request.json", truth.request(streamed, api))
                self.assertEqual(self.ask("run", request, "-n", 1, expect=1)["failed"], 1)
                run = self.run_json("run", request, "--url", url, "-n", 3)
                self.assertEqual(run["modes"], {"ok": 3})

    def test_doctor_finds_each_route_sound(self):
        give_script(self.model, truths.says(truths.THINKS + truths.READ))
        for api in self.APIS:
            with self.subTest(api):
                self.assertEqual(self.alarms("--url", self.server.url, "--api", api), set())


class Commands:
    def test_a_third_of_chess_trials_stop_in_thinking_unless_it_is_off(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        on = self.ask("run", "chess", "-n", TRIALS, "-j", 8, expect=1)
        off = self.ask("run", "chess", "--set", harness.THINKING_OFF)
        self.assertEqual(on["server"]["dialect"], self.ENGINE.NAME)
        self.assertEqual(on["server"]["context"], 65536)
        self.assertIn(on["failed"], range(FEWEST_STOPS, MOST_STOPS + 1))
        modes = {"stop-in-thinking": on["failed"], "wrong-answer": TRIALS - on["failed"]}
        self.assertEqual(on["modes"], modes)
        self.assertEqual(off["failed"], 0)

    def test_why_reads_the_scripts_odds(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        why = self.ask("why", "chess", "--set", "temperature=1", "-n", 100)
        self.assertEqual((why["layer"], why["eos_token"]), ("model", "<|im_end|>"))
        self.assertAlmostEqual(why["eos_probability"], 0.33, places=2)

    def test_runaways_are_cut_short(self):
        for script, mode in (("bangs", "garbage"), ("loop", "loop")):
            give_script(self.model, truths.scripted(script))
            run = self.ask("run", "chess", "--set", "temperature=0.1", "-n", 1, expect=1)
            self.assertEqual((run["modes"], run["finish_reasons"]), ({mode: 1}, {"cut-short": 1}))

    def test_a_tool_loop_is_replayed_and_a_long_context_fits(self):
        give_script(self.model, truths.says(truths.THINKS + truths.call("list_files")))
        self.assertEqual(self.ask("run", "tool-loop", "-n", 1, expect=1)["modes"], {"tool-loop": 1})
        give_script(self.model, truths.scripted("healthy-answer"))
        run = self.ask("run", "long-context", "--context", "16k,128k", "-n", 1, expect=(0, 1))
        fits, too_large = run["scenarios"]
        self.assertAlmostEqual(fits["prompt_tokens"], 16384, delta=4000)
        self.assertIn("65,536", too_large["skipped"])

    def test_a_nudge_rescues_stalls(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        proxy = self.start("watch", "--url", self.server.url, "--nudge", "-o", "day")
        args = ("chess", "--url", proxy.first_line(), "-n", TRIALS // 2, "-j", 4)
        for delivery in DELIVERIES:
            run = self.run_json("run", *args, *delivery, expect=(0, 1))
            self.assertLess(run["failed"], MOST_LEFT)
        proxy.stop()
        self.assertEqual(self.run_json("why", "day")["layer"], "model")

    def test_doctor_finds_a_sound_server_sound(self):
        give_script(self.model, truths.says(truths.THINKS + truths.READ))
        said = {r["rule"]: r["message"] for r in self.remarks("--url", self.server.url)}
        self.assertEqual(self.alarms("--url", self.server.url), set())
        self.assertIn("turns that off", said["thinking-switch"])
        self.assertIn(self.REPLAYS, said["reasoning-replay"])
        self.assertIn("the same tool call", said["tool-calls"])
        self.assertRegex(said["template"], "rendered.*tool schemas.*/think")
        # Other tests send this server broken calls and conversations that it must refuse.
        provoked = {"log-context-full", "log-template", "log-tool-parser", "log-unknown-tool"}
        self.assertEqual(self.log_alarms(self.server) - provoked, set())


class Restarts:
    """A subclass has the LOSSY options, and the INNOCENT flag that they also set."""

    def test_bisect_finds_both_cures_and_clears_the_innocent(self):
        model = harness.build_model(self.dir / "puppet")
        give_script(model, truths.scripted("lossy-kv-and-thinking"))
        command = self.ENGINE.command(model, harness.cli.free_port(), *harness.PARSERS, *self.LOSSY)
        args = ("--server", shlex.join(command), "--flags", f"{self.INNOCENT},thinking,kv-cache")
        # A search on random failures errs a few times in a hundred, so it gets one more try.
        for _ in range(2):
            result = self.run_json(
                "bisect", "chess", *args, expect=(0, 1, 4), timeout=4 * harness.START_S
            )
            if fixes(result) == ["kv-cache", "thinking"]:
                break
        self.assertEqual(fixes(result), ["kv-cache", "thinking"], result)
        self.assertEqual(result["cleared"], [self.INNOCENT])

    def test_a_dying_engine_is_named_and_shows_in_the_log(self):
        model = harness.build_model(self.dir / "puppet")
        give_script(model, truths.says(truths.THOUGHT, then="crash"))
        with self.ENGINE.serve(model, *harness.PARSERS) as server:
            run = self.run_json("run", "chess", "--url", server.url, "-n", 1, expect=1)
            server.process.wait(expect=None)
            self.assertEqual(self.log_alarms(server) - {"log-stream-error"}, {"log-engine-death"})
        self.assertEqual(run["modes"], {self.DEATH: 1})


class Flags:
    """A subclass has LAUNCHES: the options of a command, and the flags to flip in it."""

    def flipped(self, command, flag):
        args = ("bisect", "chess", "--server", command, "--flags", flag, "--dry-run")
        (preview,) = self.run_json(*args)["flags"]
        self.assertIsNone(preview["untested"], command)
        return preview["command"]

    def test_the_server_accepts_each_change_and_its_setting_moves(self):
        for name in ("Qwen3.5-small", "Qwen3.5-other"):
            harness.build_model(self.dir / name, "--hybrid")
        self.write("own.jinja", (harness.PUPPET / "chat.jinja").read_text())
        self.write("config.yaml", "kv-cache-dtype: fp8_e4m3\nreasoning-parser: qwen3\n")
        commands, changes = {}, []
        for launch, flags in self.LAUNCHES.items():
            before = commands[launch] = launch.replace("@", f"{self.dir}/")
            for flag in shlex.split(flags):
                after = self.flipped(before, flag.replace("@", f"{self.dir}/"))
                commands[after] = after
                changes.append((launch, after, flag.partition("=")[0]))
        results = self.ENGINE.validate(commands)
        for before, after, flag in changes:
            with self.subTest(after):
                if "does not yet support: speculative" in str([results[before], results[after]]):
                    self.skipTest("this release cannot speculate on a CPU")
                self.assertNotIn("error", results[before], json.dumps(results[before]))
                self.assertNotIn("error", results[after], json.dumps(results[after]))
                old, new = (results[key]["settings"][flag] for key in (before, after))
                self.assertNotEqual(old, new)
