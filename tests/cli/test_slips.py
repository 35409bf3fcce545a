"""Slips that would otherwise pass for results, and hints for the usual ones."""

import json
import shlex

import harness
from common import HELLO, RunCase, healthy, stalls

KEY = "sk-live-0123456789abcdef"


class Slips(RunCase):
    def test_a_doubtful_request_field_is_named(self):
        sim = self.sim("--dialect", "llama.cpp")
        for field, hint in [
            ("temprature=0.6", "did you mean 'temperature'"),
            ("temperature=hot", "is not a number"),
            ("max_tokens=8K", "write 8000,"),
            ("repetition_penalty=1.1", "calls it repeat_penalty"),
            ("enable_thinking=false", "chat_template_kwargs.enable_thinking"),
        ]:
            with self.subTest(field):
                result = self.run("run", "smoke", "--url", sim.url, "-n", 1, "--set", field)
                self.assertIn(hint, result.stderr)

    def test_sound_request_fields_get_no_warning(self):
        fields = ["temperature=0.6", "top_k=20", "n_probs=2", "min_p=null", "verbose=true"]
        args = [word for field in fields for word in ("--set", field)]
        result = self.run("run", "hello.json", "--url", self.mock(healthy).url, "-n", 1, *args)
        self.assertNotIn("warning", result.stderr)

    def test_a_value_that_may_be_meant_is_sent_as_typed(self):
        server = self.mock(healthy)
        fields = {
            "a= User:": " User:",
            "b = User:": "User:",
            "c= 0.5": 0.5,
            "d= False": False,
            'e= ["x"]': ["x"],
            "f= [INST]": " [INST]",
            "g=\u201d": "\u201d",
            "h=\u201ca\u201d, \u201cb\u201d": "\u201ca\u201d, \u201cb\u201d",
            "i= ": " ",
        }
        self.play(server, *(word for field in fields for word in ("--set", field)))
        self.assertEqual({field: server.chats[0][field[0]] for field in fields}, fields)

    def test_the_advice_for_a_doubtful_value_works_in_a_shell(self):
        server = self.mock(healthy)
        for text in ("off", " no", "None", "[it's]"):
            advice = self.run("run", "--demo", "--set", f"a={text}", expect=2).stderr
            self.play(server, "--set", *shlex.split(advice.partition(", type ")[2]))
            self.assertEqual(server.chats[-1]["a"], text)

    def test_what_another_program_takes_is_no_slip(self):
        self.write("v.yaml", "kv-cache-dtype: auto\nkv-cache-dtype: fp8\n")
        self.write("volumes.yaml", "volumes: {cache: {}}\n")
        self.write(
            "c.yaml",
            "services:\n  ui: {image: x, environment: {NAME: \u201cLab\u201d}}\n"
            "  vllm: {image: vllm/vllm-openai}\n---\n"
            "services:\n  vllm:\n    command: !override --model m --kv-cache-dtype fp8 #2 GPUs\n",
        )
        (self.dir / "s.sh").write_bytes(b"# r\xe9glages\nvllm serve m --kv-cache-dtype fp8\n")
        for words in (
            ("--compose", "c.yaml", "--compose", "volumes.yaml"),
            ("--server", "vllm serve m --config v.yaml"),
            ("--server", "@s.sh"),
        ):
            with self.subTest(words):
                url = self.mock(healthy).url
                self.assertIn("fp8", self.run("doctor", *words, "--url", url, expect=(0, 1)).stdout)

    def test_a_fenced_or_commented_scenario_loads(self):
        server = self.mock(healthy)
        body = json.dumps(HELLO)
        for text in [f"```json\n{body}\n```\n", f"// mine\n{body}", "```\nturns: [user: Hi]\n```"]:
            with self.subTest(text):
                self.write("pasted.txt", text)
                self.assertEqual(self.play(server, scenario="pasted.txt")["modes"], {"ok": 1})

    def test_a_no_break_space_is_named_on_its_line(self):
        self.write("s.yaml", "name: a\nabout:\u00a0b\nturns: [user: Hi]\n")
        result = self.run("run", "s.yaml", "--demo", expect=2)
        self.assertIn("s.yaml:2: a no-break space", result.stderr)

    def test_half_an_emoji_is_sent_as_it_was_saved(self):
        server = self.mock(stalls)
        messages = [{"role": "user", "content": "cut \ud83d here"}]
        self.write("cut.json", json.dumps({"messages": messages}))
        self.play(server, "--out", "d", "--set", "top_k=1", scenario="cut.json", expect=1)
        self.run("run", "--resume", "d", "-n", 2, expect=1)
        self.play(server, scenario="d/failures/cut-1", expect=1)
        self.assertEqual([chat["messages"] for chat in server.chats], [messages] * 3)

    def test_misplaced_words_get_a_hint(self):
        self.play(self.mock(healthy), "--out", "old")
        self.assertIn("-n 30", self.run("run", "chess", "30", "--demo", expect=2).stderr)
        self.assertIn("--resume", self.run("run", "old", "--demo", expect=2).stderr)
        self.assertIn("run chess", self.run("chess", expect=2).stderr)

    def test_a_resumed_demo_does_not_repeat_its_faults(self):
        self.run("run", "chess", "--demo", "-n", 60, "--out", "d", expect=1)
        self.run("run", "--resume", "d", "-n", 120, expect=1)
        modes = [record["mode"] for record in self.records("d")]
        self.assertNotEqual(modes[:60], modes[60:])

    def test_a_folder_of_failures_is_classified(self):
        result = self.play(self.mock(stalls), trials=2, expect=1)
        found = self.run("classify", "--json", result["dir"] + "/failures", expect=1)
        self.assertEqual([line["mode"] for line in found.json_lines()], ["stop-in-thinking"] * 2)

    def test_a_key_streamed_in_pieces_is_not_stored(self):
        pieces = ["Your key is ", KEY[:5], KEY[5:14], KEY[14:], " and"]
        chunks = [harness.chunk(reasoning=piece) for piece in pieces] + [harness.chunk("stop")]
        server = self.mock(lambda request: harness.Stream(chunks))
        result = self.play(server, env={"QWENDIAG_API_KEY": KEY}, expect=1)
        self.assert_fails_as(result, "stop-in-thinking")
        stream = (self.dir / result["dir"] / "failures/hello-1/reply.sse").read_text()
        frames = [json.loads(line[6:]) for line in stream.splitlines() if line[6:7] == "{"]
        text = "".join(frame["choices"][0]["delta"].get("reasoning", "") for frame in frames)
        self.assertEqual(text, "Your key is " + "*" * len(KEY) + " and")
