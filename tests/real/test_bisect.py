"""`bisect` on llama.cpp and Ollama: it must find the cause that each puppet's script sets."""

import shlex

import harness

SPEC = ("--spec-type", "ngram-simple")
LOSSY_KV = ("-ctk", "q4_0", "-ctv", "q4_0")


def fixes(result):
    return sorted("+".join(fix["flags"]) for fix in result["fixes"])


class Bisect(harness.TestCase):
    def bisect(self, *args, wanted, verdict="fixed"):
        """The seed fixes each trial of each configuration, so the search meets the same ones."""
        result = self.run_json("bisect", "chess", "--seed", 1, *args, expect=(0, 1, 4))
        self.assertEqual((result["verdict"], fixes(result)), (verdict, wanted), result)
        return result

    def server(self, model, *args):
        return "--server", shlex.join(harness.llama_command(model, harness.free_port(), *args))

    def test_thinking_or_a_precise_cache_cures_it_and_speculation_is_innocent(self):
        server = self.server(self.puppet("lossy-kv-and-thinking"), *LOSSY_KV, *SPEC)
        flags = ("--flags", "spec,thinking,kv-cache")
        result = self.bisect(*server, *flags, wanted=["kv-cache", "thinking"])
        self.assertEqual(result["cleared"], ["spec"])
        (command,) = (fix["command"] for fix in result["fixes"] if "command" in fix)
        self.assertNotIn("q4_0", command)
        self.assertIn(shlex.join(SPEC), command)

    def test_the_first_fix_is_proved_on_every_slot(self):
        server = self.server(self.puppet("lossy-kv-and-thinking"), *LOSSY_KV, *SPEC, "-np", "2")
        flags = ("--flags", "spec,kv-cache", "--first", "-j", 2)
        result = self.bisect(*server, *flags, wanted=["kv-cache"])
        self.assertEqual((result["failed_alone"], result["streams"]), (["spec"], 2))

    def test_a_repetition_penalty_ends_the_loop(self):
        server = self.server(self.puppet("loop"), *SPEC)
        flags = ("--flags", "spec,repetition-penalty")
        result = self.bisect(*server, *flags, wanted=["repetition-penalty"])
        self.assertEqual(result["fixes"][0]["request"], {"repeat_penalty": 1.1})

    def test_bf16_cures_an_overflow_whether_or_not_it_is_named(self):
        server = self.server(self.puppet("healthy-answer", overflow=True))
        for flags in (("--flags", "kv-cache=bf16"), ()):
            with self.subTest(flags=flags):
                result = self.bisect(*server, *flags, wanted=["kv-cache"])
                self.assertIn("bf16", result["fixes"][0]["change"])

    def test_neither_speculation_nor_the_cache_matters_to_an_early_stop(self):
        server = self.server(self.puppet("eos-in-thinking"), *LOSSY_KV, *SPEC)
        self.bisect(*server, "--flags", "spec,kv-cache", wanted=[], verdict="no-flag-matters")

    def test_thinking_is_flipped_on_ollama_without_a_restart(self):
        with harness.ollama(self.puppet("eos-in-thinking")) as server:
            result = self.bisect("--url", server.url, "--flags", "thinking", wanted=["thinking"])
        self.assertEqual(result["fixes"][0]["request"], {"reasoning_effort": "none"})
        self.assertEqual(result["restarts"], 0)
