"""-j auto and --slots, on llama.cpp and Ollama."""

import json
import shlex

import harness

AUTO = ("run", "chess", "-j", "auto", "-n", 8)
CHOOSES = ("-np", -1)  # llama.cpp's default: four slots that share the context


class Auto(harness.TestCase):
    def streams(self, server, *args):
        result = self.run_json(*AUTO, "--url", server.url, *args, expect=0)
        self.assertEqual((result["trials"], result["ended_early"], result["slots"]), (8, 0, None))
        return result["streams"]

    def test_it_fills_the_slots_that_have_room(self):
        model = self.puppet("healthy-answer")
        for options, streams in (
            (("-np", 1), 1),
            (("-np", 2), 2),
            (("-np", 4), 4),
            (("-np", 12), 8),
            (CHOOSES, 1),
            ((*CHOOSES, "-c", 81920), 2),
            ((*CHOOSES, "-c", 262144), 4),
            (("-np", 4, "-kvu"), 1),
        ):
            with self.subTest(options=options), harness.llama_server(model, *options) as server:
                self.assertEqual(self.streams(server), streams)

    def test_streams_that_would_overflow_a_shared_context_are_not_started(self):
        # Each reply runs to its limit, and only two of that length fit.
        self.write("long.json", {"messages": [{"role": "user", "content": "Hello."}]})
        with harness.llama_server(self.puppet("loop"), *CHOOSES, "-c", 4096) as server:
            args = ("run", "long.json", "--url", server.url, "-n", 4, "--no-abort")
            limit = ("--set", "max_tokens=1400", "--set", "ignore_eos=true")
            fitted = self.run_json(*args, *limit, "-j", "auto", expect=(0, 1))
            forced = self.run_json(*args, *limit, "-j", 4, expect=(0, 1, 3))
            unlimited = self.run(*args[:-1], "-j", "auto", expect=(0, 1))
        self.assertEqual((fitted["streams"], fitted["finish_reasons"]), (2, {"length": 4}))
        self.assertNotEqual(forced["finish_reasons"], {"length": 4})
        self.assertIn("a trial can take all of it", unlimited.stderr)
        self.assertIn("1 trial at a time", unlimited.stdout)

    def test_a_router_shows_its_models_slots(self):
        model, port = self.puppet("healthy-answer"), harness.free_port()
        self.write("presets.ini", f"[a]\nmodel = {model}\nc = 16384\nnp = 3\nt = 1\n")
        router = f"{harness.program('LLAMA_SERVER')} --models-preset presets.ini --offline"
        result = self.run_json(*AUTO, "--server", f"{router} --port {port}", expect=0)
        self.assertEqual(result["streams"], 3)

    def test_ollama_has_what_its_variable_says(self):
        model = self.puppet("healthy-answer")
        for env, streams in (({}, 1), ({"OLLAMA_NUM_PARALLEL": "2"}, 2)):
            with self.subTest(env=env), harness.ollama(model, env=env) as server:
                self.assertEqual(self.streams(server), streams)


class Slots(harness.TestCase):
    def test_the_first_start_has_them_and_the_fix_does_not(self):
        model = self.puppet("lossy-kv-and-thinking")
        command = harness.llama_command(model, harness.free_port(), "-ctk", "q4_0", "-ctv", "q4_0")
        args = ("bisect", "chess", "--flags", "kv-cache", "--seed", 1, "--out", "out")
        result = self.run_json(*args, "--slots", 4, "--server", shlex.join(command), expect=0)
        run = json.loads((self.dir / "out/run.json").read_text())
        self.assertEqual((run["settings"]["concurrency"], run["settings"]["slots"]), (4, 4))
        self.assertGreater(run["server"]["context"], 32768)
        for launch in run["launches"]:
            self.assertIn("n_slots = 4", (self.dir / "out" / launch["log"]).read_text())
        own = f"-c {harness.CONTEXT_TOKENS} -np 1 "
        self.assertIn(own, result["fixes"][0]["command"])
        self.assertIn(own, run["server"]["command"])
