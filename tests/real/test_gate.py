"""The gate and a sweep on llama.cpp."""

import harness

GATE = ("--max-fail-rate", "5%")


class Gate(harness.TestCase):
    def play(self, script, *args, expect):
        with harness.llama_server(self.puppet(script)) as server:
            return self.run_json("run", "chess", "--url", server.url, *args, expect=expect)

    def test_a_clean_server_passes_in_71_trials(self):
        result = self.play("healthy-answer", *GATE, expect=0)
        self.assertEqual((result["verdict"], result["trials"]), ("pass", 71))

    def test_stops_in_a_third_of_the_trials_fail(self):
        result = self.play("eos-in-thinking", *GATE, expect=1)
        self.assertEqual(result["verdict"], "fail")
        self.assertEqual(result["modes"]["stop-in-thinking"], result["failed"])

    def test_no_launch_seed_passes_a_server_that_stops_in_a_third_of_the_trials(self):
        model = self.puppet("eos-in-thinking")
        for seed in (2, 42):  # left to themselves, one never stops and the other always does
            with self.subTest(seed=seed), harness.llama_server(model, "--seed", seed) as server:
                self.check_a_third_fails(server)
                args = ("--url", server.url, "--max-fail-rate", "10%")
                self.run("run", "chess", *args, expect=(1, 4))

    def test_nor_does_a_seed_in_an_ollama_model(self):
        with harness.ollama(self.puppet("eos-in-thinking"), "PARAMETER seed 42") as server:
            self.check_a_third_fails(server)

    def check_a_third_fails(self, server):
        args = ("run", "chess", "--url", server.url, "--nudge", "-n", 100)
        result = self.run_json(*args, expect=(0, 1))
        self.assertIn(result["failed"], range(10, 60))  # five deviations
        self.assertLess(result["after_nudging"]["failed"], 10)

    def test_a_greedy_default_makes_copies_of_a_saved_request_alone(self):
        self.write("saved.json", {"messages": [{"role": "user", "content": "Hello."}]})
        for option in (("--temp", 0), ("--top-k", 1)):
            with harness.llama_server(self.puppet("healthy-answer"), *option) as server:
                args = ("run", "chess", "saved.json", "--url", server.url, "-n", 2)
                rows = self.run_json(*args, expect=0)["scenarios"]
            self.assertEqual([row["may_be_copies"] for row in rows], [False, True])

    def test_a_sweep_finds_the_penalty_that_ends_the_loop(self):
        # At a low temperature the loop never takes its rare way out.
        args = ("--vary", "repetition-penalty=1.0,1.1", "--set", "temperature=0.1", "-n", 6)
        result = self.play("loop", *args, expect=1)
        self.assertEqual([row["failed"] for row in result["scenarios"]], [6, 0])
        (difference,) = result["differences"]
        self.assertEqual(difference["mode"], "loop")
        self.assertEqual(difference["higher"], "repetition-penalty=1.0")
