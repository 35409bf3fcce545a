"""On llama.cpp, a request's field and the launch option that stands for it do the same."""

import json
import shlex
import subprocess

import harness

CHAT = {"messages": [{"role": "user", "content": "Hi"}], "seed": 1, "max_tokens": 400}
FIELDS = (
    {"chat_template_kwargs": {"enable_thinking": False}},
    {"chat_template_kwargs": {"enable_thinking": True, "preserve_thinking": True}},
    {"cache_prompt": False},
    {"reasoning_format": "none"},
    {"temperature": 0.25, "top_p": 0.5, "top_k": 7, "min_p": 0.125},
    {"repeat_penalty": 1.125, "presence_penalty": 0.5, "frequency_penalty": 0.25},
)


class Defaults(harness.TestCase):
    def patched_options(self, model, options, fields):
        words = harness.llama_command(model, 1)
        self.write("serve.sh", shlex.join(words + options) + "\n")
        edits = [f"--define=x=request:{key}={json.dumps(value)}" for key, value in fields.items()]
        args = ("--server", "@serve.sh", "--flags", "x", *edits, "--dry-run")
        (flag,) = self.run_json("bisect", "chess", *args)["flags"]
        subprocess.run(["patch", "-sp1"], cwd=self.dir, input=flag["patch"], text=True, check=True)
        return shlex.split((self.dir / "serve.sh").read_text())[words.index("--port") + 2 :]

    def behaviour(self, model, options, fields):
        with harness.llama_server(model, "--verbose", *options) as server:
            for _ in range(2):
                _, body = server.request("/v1/chat/completions", CHAT | fields)
        reply = json.loads(body)
        verbose = reply["__verbose"]
        return verbose["prompt"], verbose["generation_settings"], reply["timings"]["cache_n"]

    def test_each_field_becomes_an_option_that_does_the_same(self):
        model = self.puppet("eos-in-thinking")
        for fields in FIELDS:
            with self.subTest(fields):
                is_turned_on = fields.get("chat_template_kwargs", {}).get("enable_thinking")
                before = ["--reasoning", "off"] if is_turned_on else []
                after = self.patched_options(model, before, fields)
                asked = self.behaviour(model, before, fields)
                self.assertEqual(self.behaviour(model, after, {}), asked)
                self.assertNotEqual(self.behaviour(model, before, {}), asked)
