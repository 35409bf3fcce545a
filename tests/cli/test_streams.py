"""-j auto: where the number of slots comes from, and what is said of it."""

import threading

import common
import harness
import launching

AUTO = ("-j", "auto")


def llama(slots, context):
    props = {"total_slots": slots, "default_generation_settings": {"n_ctx": context}}
    return {**common.listing("m", owned_by="llamacpp"), "/props": props}


class Reported(common.RunCase):
    def test_that_many_trials_are_in_flight_together(self):
        together = threading.Barrier(3, timeout=harness.TIMEOUT_S)

        def answer(request):
            together.wait()
            return common.healthy(request)

        info = {"version": "1", "internal_states": [{"effective_max_running_requests_per_dp": 3}]}
        routes = {**common.listing("m", owned_by="sglang"), "/server_info": info}
        result = self.play(self.mock(answer, routes), *AUTO, trials=6)
        self.assertEqual((result["streams"], result["slots"], result["trials"]), (3, None, 6))

    def test_slots_of_an_unseen_launch_are_taken_to_share_their_context(self):
        server = self.mock(common.healthy, llama(4, 10000))
        for limit, streams in ((1000, 4), (4000, 2), (9000, 1), ("null", 1)):
            with self.subTest(limit=limit):
                result = self.play(server, *AUTO, "--set", f"max_tokens={limit}")
                self.assertEqual(result["streams"], streams)

    def test_the_longest_replies_of_a_sweep_must_fit(self):
        server = self.mock(common.healthy, llama(4, 10000))
        args = ("--set", "max_tokens=1000", "--vary", "max_tokens=1000,4000")
        self.assertEqual(self.play(server, *AUTO, *args)["streams"], 2)

    def test_a_resumed_run_keeps_its_number(self):
        server = self.mock(common.healthy, llama(2, 100000))
        self.play(server, *AUTO, "--set", "max_tokens=100", "--out", "out")
        server.routes.update(llama(4, 100000))
        self.assertEqual(self.run_json("run", "--resume", "out", "-n", 2)["streams"], 2)

    def test_some_of_ollamas_models_have_one_slot(self):
        loaded = {"models": [{"name": "m", "details": {"family": "qwen35"}}]}
        routes = {**common.listing("m"), "/api/version": {"version": "0.24.0"}, "/api/ps": loaded}
        url = self.mock(common.healthy, routes).url
        result = self.run("run", "hello.json", "--url", url, "-n", 1, *AUTO)
        self.assertIn("since the server has 1 slot", result.stderr)

    def test_slots_that_cannot_be_seen_are_not_guessed(self):
        for owner in ("vllm", "other"):
            url = self.mock(common.healthy, common.listing("m", owned_by=owner)).url
            result = self.run("run", "hello.json", "--url", url, "-n", 1, *AUTO)
            self.assertIn("does not show how many it can answer at once", result.stderr)
            self.assertIn("streams 1 trial at a time\n", result.stdout)

    def test_a_bad_value_names_auto(self):
        for value in ("0", "all"):
            self.assertIn("or 'auto'", self.run("run", "-j", value, expect=2).stderr)


class Launched(launching.LaunchCase):
    def test_vllm_has_what_its_option_says_or_else_enough(self):
        self.fake()
        for option, streams in (("", 8), ("--max-num-seqs 2", 2), ("--max-num-seqs=64", 8)):
            with self.subTest(option=option):
                args = ("run", "hello.json", "-n", 1, "--server", f"{self.command} {option}")
                self.assertEqual(self.run_json(*args, *AUTO)["streams"], streams)
                self.assertEqual(self.run_json(*args)["streams"], 1)
