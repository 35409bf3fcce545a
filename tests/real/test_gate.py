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

    def test_a_sweep_finds_the_penalty_that_ends_the_loop(self):
        # At a low temperature the loop never takes its rare way out.
        args = ("--vary", "repetition-penalty=1.0,1.1", "--set", "temperature=0.1", "-n", 6)
        result = self.play("loop", *args, expect=1)
        self.assertEqual([row["failed"] for row in result["scenarios"]], [6, 0])
        (difference,) = result["differences"]
        self.assertEqual(difference["mode"], "loop")
        self.assertEqual(difference["higher"], "repetition-penalty=1.0")
