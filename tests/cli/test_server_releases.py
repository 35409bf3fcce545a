"""What depends on a server's release is said only as surely as that release is known."""

import common
import harness

LLAMA = "llama-server -m m.gguf"


def llama_image(tag):
    return f"docker run ghcr.io/ggml-org/llama.cpp:{tag} -m m.gguf"


class Releases(common.RunCase):
    def doctor(self, *args):
        return self.run_json("doctor", *args, expect=(0, 1))

    def refusal(self, option, *args):
        """A severity, "unchecked", or None."""
        report = self.doctor(*args)
        for finding in report["findings"]:
            if finding["rule"] == "refused-option" and option in finding["message"]:
                return finding["severity"]
        return "unchecked" if option in "".join(report["unchecked"]) else None

    def test_a_removed_option(self):
        for start, option, expected in (
            (llama_image("server-cuda-b9222"), "--draft-max", "problem"),
            (llama_image("server-cuda-b8646"), "--draft-max", None),
            (llama_image("server-cuda"), "--draft-max", "warning"),
            (LLAMA, "--draft-max", "warning"),
            (LLAMA, "--no-mmap", "unchecked"),
            (llama_image("server-b10875"), "--no-mmap", "problem"),
            (f"docker run own/llama.cpp:b9222 {LLAMA}", "--draft-max", "unchecked"),
            ("docker run vllm/vllm-openai:nightly-b12345 m", "--swap-space", "unchecked"),
            ("./start.sh m.gguf", "--draft-max", None),
        ):
            with self.subTest(start, option=option):
                self.assertEqual(self.refusal(option, "--server", f"{start} {option}"), expected)

    def test_a_server_that_answers_tells_its_build_or_at_least_has_started(self):
        for build, expected in (("b9222-3c585b3", "problem"), ("b1-3c585b3", None)):
            routes = {**common.listing("m", owned_by="llamacpp"), "/props": {"build_info": build}}
            args = ("--server", f"{LLAMA} -cd 8", "--url", self.mock(common.healthy, routes).url)
            self.assertEqual(self.refusal("-cd", *args), expected)

    def test_a_penalty_on_ollama_is_doubted_until_it_is_known_to_apply(self):
        for tag, doubted in (("0.24.0", True), ("latest", True), ("0.30.0", False)):
            where = ("--server", f"docker run ollama/ollama:{tag}", "--url", self.dead_url)
            args = ("hello.json", *where, "--dry-run", "--flags", "presence-penalty")
            self.assertEqual(bool(self.run_json("bisect", *args)["flags"][0]["doubt"]), doubted)

    def test_sampling_defaults_that_vllm_withholds_are_named_with_the_remedy(self):
        routes = common.listing("m", owned_by="vllm")
        routes["/v1/chat/completions/render"] = harness.error(403, "disabled")
        report = self.doctor("--url", self.mock(common.healthy, routes).url)
        self.assertRegex("\n".join(report["unchecked"]), "sampling defaults.*--enable-scale-out")
