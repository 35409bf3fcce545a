"""Trials on a server that is greedy or has a fixed seed are not copies, or are called so."""

import itertools
import json
import random
import threading

import harness
from common import REQUEST, RunCase, healthy, in_turn, listing, stalls
from launching import LaunchCase

THIRD = ("--fault", "stop-in-thinking=33%")
ABOUT_A_THIRD = range(10, 60)  # of 100, give or take five deviations
GATE = ("--max-fail-rate", "10%")
MARKER = r"\n\n\[trace id: [0-9a-f]{6}\]$"
LONG = "Hello, and a very good morning to you, on this finest of all possible days."


def llama_cpp(**params):
    props = {"build_info": "b1", "default_generation_settings": {"params": params}}
    return {**listing(harness.MODEL, owned_by="llamacpp"), "/props": props}


def at_length(request):
    return harness.chat(request, LONG)


def prompts(server):
    return [chat["messages"][-1]["content"] for chat in server.chats]


class CopiesCase(RunCase):
    def setUp(self):
        super().setUp()
        self.write("saved.json", REQUEST)

    def entry(self, result):
        """The first scenario in the run's run.json."""
        return json.loads((self.dir / result["dir"] / "run.json").read_text())["scenarios"][0]

    def assert_state(self, result, varied, copies):
        entry = self.entry(result)
        self.assertEqual((entry["varied"], entry["may_be_copies"]), (varied, copies))


class FixedSeed(CopiesCase):
    def test_the_true_rate_shows_whether_or_not_the_server_shows_its_seed(self):
        for dialect, seed in itertools.product(
            ("llama.cpp", "ollama", "sglang", "generic"), (1, 3)
        ):
            with self.subTest(dialect, seed=seed):
                sim = self.sim("--dialect", dialect, "--fixed-seed", "--seed", seed, *THIRD)
                result = self.play(sim, "--nudge", scenario="chess", trials=100, expect=(0, 1))
                self.assertIn(result["failed"], ABOUT_A_THIRD)
                self.assertLess(result["after_nudging"]["failed"], 12)
                self.assertIn("seed", self.entry(result)["varied"])

    def test_a_lucky_seed_passes_no_gate_even_with_all_its_trials_in_flight(self):
        for dialect in ("llama.cpp", "generic"):
            sim = self.sim("--dialect", dialect, "--fixed-seed", "--fault", "stop-in-thinking=50%")
            unseeded = self.play(sim, "--set", "seed=null", scenario="chess", trials=1, expect=None)
            self.assertEqual(unseeded["failed"], 0)
            self.run("run", "chess", "--url", sim.url, *GATE, "-j", 40, expect=1)

    def test_no_seed_comes_twice_in_a_run_its_resumption_or_another_run(self):
        server = self.mock(healthy, llama_cpp(seed=0))
        first = self.run("run", "hello.json", "--url", server.url, "-n", 3, "-o", "first")
        self.assertEqual(first.stderr.count("the server has a fixed seed"), 1)
        self.run("run", "--resume", "first", "-n", 6)
        self.assert_state(self.play(server, scenario="saved.json", trials=3), ["seed"], False)
        self.assertEqual(len({chat["seed"] for chat in server.chats}), 9)
        self.assertEqual(set(prompts(server)), {"Say hello."})

    def test_a_server_that_shows_random_sampling_gets_plain_requests(self):
        server = self.mock(at_length, llama_cpp(seed=2**32 - 1, temperature=0.8, top_k=40))
        result = self.play(server, *GATE, trials=100)
        self.assertEqual(result["verdict"], "pass")
        self.assert_state(result, [], False)
        self.assertEqual(server.chats, [server.chats[0]] * result["trials"])

    def test_the_users_own_seed_stands_and_gives_copies(self):
        for value, sent in (("7", 7), ("null", None)):
            server = self.mock(healthy, llama_cpp(seed=2))
            result = self.play(server, "--set", f"seed={value}", trials=8)
            self.assertEqual({chat.get("seed") for chat in server.chats}, {sent})
            self.assert_state(result, ["prompt"], True)


class Greedy(CopiesCase):
    def test_the_rate_over_prompts_shows_whether_or_not_the_server_shows_its_default(self):
        for dialect in ("vllm", "llama.cpp", "ollama", "sglang", "generic"):
            with self.subTest(dialect):
                sim = self.sim("--dialect", dialect, "--greedy", *THIRD)
                result = self.play(sim, scenario="chess", trials=100, expect=1)
                self.assertIn(result["failed"], ABOUT_A_THIRD)
                self.assertIn("prompt", self.entry(result)["varied"])

    def test_no_flag_is_blamed_for_changing_one_prompts_luck(self):
        flags = [f"--define={name}=request:user={name}" for name in "abc"] + ["--flags=a,b,c"]
        blamed = 0
        for seed in range(1, 5):
            sim = self.sim("--greedy", "--seed", seed, "--fault", "stop-in-thinking=50%")
            args = ("bisect", "chess", "--url", sim.url, "--seed", 1, *flags)
            result = self.run_json(*args, expect=(0, 1, 4))
            blamed += bool(result["fixes"])
            self.assertNotEqual(result["verdict"], "not-reproduced")
        # Each bisect may err by chance, one time in twenty.
        self.assertLessEqual(blamed, 1)

    def test_the_marker_ends_the_first_turn_and_stays_there(self):
        server = self.mock(healthy, llama_cpp(temperature=0))
        two = self.write(
            "two.json", {"system": "Be brief.", "turns": [{"user": "A"}, {"user": "B"}]}
        )
        self.assert_state(self.play(server, scenario=two, trials=2), ["prompt"], False)
        first, second, other, _ = ([m["content"] for m in c["messages"]] for c in server.chats)
        self.assertEqual(second, ["Be brief.", first[1], "Hello.", "B"])
        self.assertRegex(first[1], "^A" + MARKER)
        self.assertNotEqual(first, other)

    def test_a_saved_request_is_sent_as_it_stands_and_gives_copies(self):
        for default in ({"temperature": 0}, {"top_k": 1}, {"top_p": 0.001}, {"min_p": 1}):
            with self.subTest(default):
                server = self.mock(healthy, llama_cpp(**default))
                self.assert_state(self.play(server, scenario="saved.json", trials=2), [], True)
                self.assertEqual(server.chats, [REQUEST] * 2)

    def test_a_request_overrides_the_default_only_with_a_field_that_the_server_reads(self):
        for dialect, copies in (("llama.cpp", False), ("ollama", True)):
            sim = self.sim("--dialect", dialect, "--greedy")
            args = ("--set", "temperature=0.7", "--set", "top_k=20")
            self.assert_state(self.play(sim, *args, scenario="saved.json"), [], copies)

    def test_replies_that_keep_differing_are_no_copies_but_a_cold_cache_is_not_enough(self):
        count = itertools.count()
        for handler, copies in (
            (lambda r: harness.chat(r, f"Hello, number {next(count)}."), False),
            (in_turn(at_length, healthy), True),
        ):
            server = self.mock(handler, llama_cpp(temperature=0))
            result = self.play(server, scenario="saved.json", trials=8)
            self.assert_state(result, [], copies)
            self.assert_state(self.run_json("run", "--resume", result["dir"], "-n", 9), [], copies)

    def test_why_says_that_its_replays_were_one_observation(self):
        sim = self.sim("--greedy")
        result = self.run_json("why", "saved.json", "--url", sim.url, "-n", 3, expect=4)
        self.assertIn("one observation", result["evidence"])


class Unshown(CopiesCase):
    def test_identical_replies_block_no_verdict_and_short_ones_change_nothing(self):
        for handler, varied in ((healthy, []), (at_length, ["seed", "prompt"])):
            result = self.play(self.mock(handler), *GATE, trials=100)
            self.assertEqual(result["verdict"], "pass")
            self.assert_state(result, varied, False)

    def test_a_short_failure_that_repeats_from_the_start_is_varied(self):
        server = self.mock(lambda r: healthy(r) if "seed" in r.json else stalls(r))
        self.assertEqual(self.play(server, trials=10, expect=1)["failed"], 2)

    def test_the_copy_that_gives_a_server_away_fails_no_gate(self):
        def handler(request):
            unlucky = "seed" not in request.json
            return harness.chat(request, reasoning=LONG) if unlucky else healthy(request)

        result = self.play(self.mock(handler), "--max-fail-rate", "20%", trials=100)
        self.assertEqual((result["verdict"], result["failed"]), ("pass", 1))

    def test_trials_in_flight_start_again_and_their_calls_are_undone(self):
        together = threading.Barrier(4)

        def handler(request):
            if "seed" in request.json or len(request.json["messages"]) > 1:
                return healthy(request)
            together.wait(harness.GRACE_S)
            call = harness.tool_call("write_file", {"path": "a.txt", "content": "new"})
            return harness.chat(request, reasoning=LONG, calls=[call])

        turn = {"user": "Write it.", "expect": {"files": {"a.txt": "new"}}}
        scenario = self.write("write.json", {"workspace": {"a.txt": "old"}, "turns": [turn]})
        result = self.play(self.mock(handler), "-j", 4, scenario=scenario, trials=4, expect=1)
        self.assertEqual(result["modes"], {"ok": 1, "stop-mid-task": 3})

    def test_a_refusal_of_our_seed_is_no_failure(self):
        refusal = harness.error(400, 'Unknown name "seed": Cannot find field.')
        server = self.mock(lambda r: refusal if "seed" in r.json else at_length(r))
        result = self.play(server, trials=5)
        self.assertEqual(result["modes"], {"ok": 5})
        self.assertEqual(sum("seed" in chat for chat in server.chats), 1)
        self.assert_state(result, ["prompt"], False)

    def test_a_sequence_that_starts_over_is_broken_by_seeds(self):
        draws = itertools.cycle(range(6))  # as if vLLM were restarted after six requests

        def handler(request):
            luck = random.Random(request.json.get("seed", next(draws))).random()
            return harness.chat(request, f"{LONG} {luck}")

        routes = {"/v1/chat/completions/render": {"sampling_params": {}}}
        server = self.mock(handler, {**listing(harness.MODEL, owned_by="vllm"), **routes})
        self.assert_state(self.play(server, trials=10), ["seed"], False)
        self.assertEqual(["seed" in chat for chat in server.chats], [False] * 7 + [True] * 4)


class Restarts(LaunchCase):
    def test_each_launch_is_asked_how_it_samples(self):
        self.write("saved.json", REQUEST)
        server = f"{harness.QWENDIAG} sim --listen {harness.LOOPBACK}:{self.port}"
        result = self.run_json(
            *("run", "saved.json", "-n", 2, "--server", server, "--url", self.url),
            *("--define", "greedy=args:--greedy", "--vary", "greedy=off,on"),
        )
        self.assertEqual([row["may_be_copies"] for row in result["scenarios"]], [False, True])
