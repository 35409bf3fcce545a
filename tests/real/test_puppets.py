"""Puppets on llama.cpp and Ollama: qwendiag must find the truth that each script sets."""

import csv
import json

import harness

DELIVERIES = {"sse": ("--set", "stream=true"), "json": ()}
CUT_SHORT = "cut-short"

# A third of 200 is 66, with a deviation of 6.6; chance leaves this range once in 100,000 runs.
TRIALS, FEWEST_STOPS, MOST_STOPS = 200, 36, 97


def labelled_modes(folder, script, extension):
    with (harness.CAPTURES / "labels.tsv").open() as file:
        labels = {row["reply"]: row["mode"] for row in csv.DictReader(file, delimiter="\t")}
    name = f"{folder}/{script}"
    return (labels.get(f"{name}.{extension}") or labels[f"{name}.http"]).split("|")


class OnEitherServer:
    """A subclass names its dialect and its switch for thinking, and has serve()."""

    SCRIPTS = (
        "announces-then-stops",
        "call-as-json",
        "call-in-thinking",
        "call-unknown-tool",
        "call-without-opener",
        "eos-after-thinking",
        "eos-at-once",
        "eos-in-call",
        "healthy-answer",
        "healthy-two-calls",
        "role-marker-in-answer",
        "second-think-close",
    )

    def play(self, server, *args, trials=1, expect=(0, 1)):
        return self.run_json("run", *args, "--url", server.url, "-n", trials, expect=expect)

    def test_a_third_of_chess_trials_stop_in_thinking_unless_it_is_off(self):
        with self.serve(self.puppet("eos-in-thinking")) as server:
            on = self.play(server, "chess", trials=TRIALS, expect=1)
            off = self.play(server, "chess", "--set", self.THINKING_OFF, trials=40, expect=0)
        self.assertEqual(on["server"]["dialect"], self.DIALECT)
        self.assertEqual(on["server"]["context"], harness.CONTEXT_TOKENS)
        self.assertIn(on["failed"], range(FEWEST_STOPS, MOST_STOPS + 1))
        # The puppet cannot play chess.
        modes = {"stop-in-thinking": on["failed"], "wrong-answer": TRIALS - on["failed"]}
        self.assertEqual(on["modes"], modes)
        self.assertEqual(on["finish_reasons"], {"stop": TRIALS})
        self.assertEqual(off["modes"], {"wrong-answer": 40})

    def test_each_puppet_gets_its_label_streamed_and_whole(self):
        for script in self.SCRIPTS:
            with self.serve(self.puppet(script)) as server:
                for extension, delivery in DELIVERIES.items():
                    with self.subTest(script=script, delivery=extension):
                        (mode,) = self.play(server, harness.REQUEST, *delivery)["modes"]
                        self.assertIn(mode, labelled_modes(self.DIALECT, script, extension))

    def test_a_call_under_tool_choice_none_is_named(self):
        with self.serve(self.puppet("healthy-call")) as server:
            result = self.play(server, harness.REQUEST, "--set", "tool_choice=none", expect=1)
        self.assertEqual(result["modes"], {"tool-choice-ignored": 1})

    def test_runaways_are_cut_short(self):
        # At a low temperature the loop never takes its rare way out.
        for script, mode, most_tokens in (("bangs", "garbage", 2000), ("loop", "loop", 8000)):
            with self.subTest(script=script), self.serve(self.puppet(script)) as server:
                result = self.play(server, "chess", "--set", "temperature=0.1", expect=1)
                self.assertEqual(result["modes"], {mode: 1})
                self.assertLess(result["output_tokens"], most_tokens)
                if script == "loop" or self.DIALECT != "ollama":  # which ends a run of one token
                    self.assertEqual(result["finish_reasons"], {CUT_SHORT: 1})

    def test_an_overflowing_cache_gives_garbage(self):
        with self.serve(self.puppet("healthy-answer", overflow=True)) as server:
            for delivery in DELIVERIES.values():
                result = self.play(server, harness.REQUEST, *delivery, expect=1)
                self.assertEqual(result["modes"], {"garbage": 1})

    def test_one_call_over_and_over_is_a_tool_loop(self):
        turn = {"user": "Change the port to 8081."}
        path = self.write("port.json", {"workspace": {"config.ini": "port = 80"}, "turns": [turn]})
        with self.serve(self.puppet("healthy-call")) as server:
            result = self.play(server, path, expect=1)
        self.assertEqual(result["modes"], {"tool-loop": 1})
        example = result["scenarios"][0]["findings"][0]["example"]
        request = json.loads(
            (self.dir / result["dir"] / example["saved"] / "request.json").read_text()
        )
        results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
        self.assertEqual(results, ["port = 80"] * (example["step"] - 1))
        self.assertGreaterEqual(len(results), 2)

    def test_sizes_beyond_the_context_are_skipped_and_an_unknown_model_is_no_trial(self):
        with self.serve(self.puppet("healthy-answer")) as server:
            result = self.play(server, "long-context", "--context", "16k,128k")
            unknown = self.run("run", "chess", "--url", server.url, "-m", "absent", expect=3)
        fits, too_large = result["scenarios"]
        self.assertEqual((fits["trials"], fits["skipped"]), (1, None))
        self.assertAlmostEqual(fits["prompt_tokens"], 16384, delta=4000)
        self.assertEqual(too_large["trials"], 0)
        self.assertIn("65,536", too_large["skipped"])
        self.assertIn("no model 'absent'", unknown.stderr)
        self.assertEqual(unknown.stdout, "")


class Llama(OnEitherServer, harness.TestCase):
    DIALECT = "llama.cpp"
    THINKING_OFF = "chat_template_kwargs.enable_thinking=false"
    serve = staticmethod(harness.llama_server)

    def test_a_refused_key_is_no_trial(self):
        with self.serve(self.puppet("healthy-answer"), "--api-key", "right-key") as server:
            args = ("run", harness.REQUEST, "--url", server.url, "-n", 1)
            for key in (None, "wrong-key"):
                refused = self.run(*args, env={"QWENDIAG_API_KEY": key}, expect=3)
                self.assertIn("QWENDIAG_API_KEY", refused.stderr)
                self.assertEqual(refused.stdout, "")
            self.run(*args, env={"QWENDIAG_API_KEY": "right-key"})


class Ollama(OnEitherServer, harness.TestCase):
    DIALECT = "ollama"
    THINKING_OFF = "reasoning_effort=none"
    serve = staticmethod(harness.ollama)
