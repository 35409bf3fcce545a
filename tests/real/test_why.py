"""`why` on real servers, where each puppet's script says which layer is at fault."""

import harness


class WhyCase(harness.TestCase):
    def why(self, server, subject, *args, expect=0):
        return self.run_json("why", subject, "--url", server.url, *args, expect=expect)


class Llama(WhyCase):
    def test_a_stop_in_thinking_is_the_models_with_the_scripts_odds(self):
        with harness.llama_server(self.puppet("eos-in-thinking")) as server:
            self.run("run", "chess", "--url", server.url, "--seed", 1, "-o", "run", expect=1)
            result = self.run_json("why", "run")
            cool = self.why(server, "chess", "--set", "temperature=0.5", "-n", 100)
            greedy = self.why(server, "chess", "--set", "temperature=0", "-n", 2, expect=4)
        self.assertEqual((result["mode"], result["layer"]), ("stop-in-thinking", "model"))
        self.assertAlmostEqual(result["eos_probability"], 0.33, places=2)
        self.assertEqual((result["eos_token"], result["thinking_open"]), ("<|im_end|>", True))
        self.assertEqual([a["token"] for a in result["alternatives"]], [",", "<|im_end|>"])
        self.assertAlmostEqual(result["hazard"]["rate"], 0.33, places=2)
        self.assertTrue(result["hazard"]["spots"][0]["before"].endswith("leaves b2"))
        self.assertAlmostEqual(cool["eos_probability"], 0.33, places=2)
        self.assertAlmostEqual(cool["hazard"]["rate"], 0.33**2 / (0.33**2 + 0.67**2), places=2)
        self.assertEqual(greedy["hazard"]["rate"], 0)

    def test_the_estimate_admits_a_stop_that_healthy_replies_never_come_near(self):
        for script, admits in (("lossy-kv-and-thinking", True), ("eos-in-thinking", False)):
            lossy = ("-ctk", "q4_0", "-ctv", "q4_0")
            with self.subTest(script), harness.llama_server(self.puppet(script), *lossy) as server:
                report = self.run("why", "chess", "--url", server.url, "-n", 60, "--seed", 1).stdout
                self.assertIn("estimate", report)
                self.assertEqual("It is more" in " ".join(report.split()), admits, report)

    def test_a_stop_after_thinking_is_told_apart_though_a_stream_hides_that(self):
        with harness.llama_server(self.puppet("eos-after-thinking")) as server:
            run = self.run_json("run", "chess", "--url", server.url, "-n", 1, expect=1)
            result = self.run_json("why", run["dir"])
        self.assertEqual(run["modes"], {"stop-in-thinking": 1})
        self.assertEqual((result["mode"], result["layer"]), ("empty-turn", "model"))
        self.assertIs(result["thinking_open"], False)

    def test_a_whole_call_is_lost_by_the_parser_and_half_a_call_by_the_model(self):
        for script, layer in (("call-in-thinking", "parser"), ("eos-in-call", "model")):
            with self.subTest(script), harness.llama_server(self.puppet(script)) as server:
                result = self.why(server, harness.REQUEST)
                self.assertEqual(result["layer"], layer)
                self.assertIn("<tool_call>", result["raw"])

    def test_a_call_that_the_model_got_wrong_is_not_the_parsers(self):
        for script in ("call-without-opener", "call-unknown-tool"):
            with self.subTest(script), harness.llama_server(self.puppet(script)) as server:
                self.assertEqual(self.why(server, harness.REQUEST, "-n", 3)["layer"], "model")

    def test_an_overflowing_cache_is_the_engines(self):
        with harness.llama_server(self.puppet("healthy-answer", overflow=True)) as server:
            result = self.why(server, "chess")
        self.assertEqual((result["mode"], result["layer"]), ("garbage", "engine"))

    def test_limits_and_stop_strings_are_the_requests(self):
        with harness.llama_server(self.puppet("healthy-answer")) as server:
            for field in ("max_tokens=5", 'stop=["port"]'):
                result = self.why(server, harness.REQUEST, "--set", field)
                self.assertEqual(result["layer"], "request", result)


class Ollama(WhyCase):
    def test_a_stop_is_the_models_by_the_count_alone(self):
        with harness.ollama(self.puppet("eos-in-thinking")) as server:
            result = self.why(server, "chess")
        self.assertEqual((result["layer"], result["thinking_open"]), ("model", True))
        self.assertIsNone(result["eos_probability"])

    def test_a_call_in_thinking_is_the_parsers(self):
        with harness.ollama(self.puppet("call-in-thinking")) as server:
            self.assertEqual(self.why(server, "chess")["layer"], "parser")

    def test_an_overflowing_cache_is_the_engines(self):
        with harness.ollama(self.puppet("healthy-answer", overflow=True)) as server:
            self.assertEqual(self.why(server, harness.REQUEST)["layer"], "engine")
