"""qwendiag on vLLM."""

import json
import shlex
from importlib import metadata

import cases
import harness
import truths
from harness import Vllm, give_script, since

NGRAM = '{"method":"ngram","num_speculative_tokens":3,"prompt_lookup_max":3,"prompt_lookup_min":1}'
MTP = """'{"method":"mtp","num_speculative_tokens":3}'"""
# The runner that 0.35 has for CPUs cannot speculate.
SPECULATION = since("vllm", (0, 35), (), ("--speculative-config", NGRAM))
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Plain(cases.Truths, cases.Routes, cases.Commands, harness.ServedCase):
    ENGINE = Vllm
    TRUTHS = truths.TAGGED
    REPLAYS = "under either name"

    def test_nan_is_the_engines(self):
        give_script(self.model, truths.says(truths.THOUGHT, then="nan"))
        run = self.ask("run", "chess", "-n", 1, expect=1)
        self.assertEqual(run["modes"], {"garbage": 1})
        self.assertEqual(self.run_json("why", run["dir"])["layer"], "engine")

    def test_hidden_reasoning_does_not_hide_the_stop(self):
        give_script(self.model, truths.says(truths.THOUGHT))
        why = self.ask("why", harness.REQUEST, "--set", "include_reasoning=false")
        self.assertEqual((why["layer"], why["thinking_open"]), ("model", True))


class Tuned(cases.Truths, harness.ServedCase):
    """The parser's other name, speculation, numbers for tokens and the model's own sampling."""

    ENGINE = Vllm
    TRUTHS = truths.TAGGED
    ARGS = (
        *("--reasoning-parser", "qwen3", "--tool-call-parser", "qwen3_xml"),
        *(
            *SPECULATION,
            "--return-tokens-as-token-ids",
            *since("vllm", (0, 35), ["--enable-scale-out"], []),
        ),
    )
    RECORDED = False
    DEFAULTS = {"temperature": 0.5, "top_k": 20}

    def test_the_estimate_uses_the_servers_own_sampling(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        why = self.ask("why", "chess", "-n", 200)
        self.assertAlmostEqual(why["eos_probability"], 0.33, places=2)
        self.assertTrue(why["raw"].endswith("leaves b2"), why)
        # The failure may come before any healthy reply, so here it never does.
        rare = truths.scripted("eos-in-thinking")
        rare["fork"][1]["weight"] = 0.0067
        give_script(self.model, rare)
        hazard = self.ask("why", "chess", "-n", 2, expect=(0, 4))["hazard"]
        self.assertAlmostEqual(hazard["rate"], 1e-4, places=5)
        self.assertEqual((hazard["sampler"]["top_k"], hazard["sampler"]["assumed"]), (20, False))

    def test_a_flip_to_the_servers_own_value_is_untested(self):
        flags = ("--flags", "temperature=0.5,thinking", "--dry-run")
        same, _ = self.ask("bisect", "chess", *flags)["flags"]
        self.assertIn("0.5 already", same["untested"])


class Hermes(cases.Truths, harness.ServedCase):
    ENGINE = Vllm
    TRUTHS = truths.IN_JSON
    ARGS = (
        *("--reasoning-parser", "qwen3", "--tool-call-parser", "hermes"),
        *("--logprobs-mode", "raw_logits"),
    )

    def test_logits_are_not_read_as_probabilities(self):
        give_script(self.model, truths.scripted("eos-in-thinking"))
        why = self.ask("why", "chess", "-n", 100)
        self.assertEqual((why["layer"], why["eos_probability"]), ("model", None))


class Restarts(cases.Restarts, harness.TestCase):
    ENGINE = Vllm
    LOSSY = ("--kv-cache-dtype", "fp8", *SPECULATION)
    INNOCENT = "spec" if SPECULATION else "prefix-cache"
    DEATH = "server-error"


class Flags(cases.Flags, harness.TestCase):
    ENGINE = Vllm
    LAUNCHES = {
        "vllm serve @Qwen3.5-small --max-model-len 4096 -tp 2": (
            "async-scheduling custom-all-reduce context-size parallel"
        ),
        "vllm serve @Qwen3.5-small --no-enable-prefix-caching --max-model-len 32k": (
            "spec=mtp spec=ngram kv-cache=fp8 kv-cache=float16 chunked-prefill chunked-prefill=512 "
            "cuda-graphs attention dtype tool-parser reasoning-parser template=@own.jinja memory "
            "moe-backend=triton model=@Qwen3.5-other"
        ),
        f"vllm serve @Qwen3.5-small --enable-prefix-caching -sc {MTP} --kv_cache_dtype=fp8 "
        "--enforce-eager --attention-backend TRITON_ATTN --enable-auto-tool-choice "
        "--tool-call-parser hermes --reasoning-parser qwen3 --chat-template @own.jinja "
        "--gpu-memory-utilization 0.95 --moe_backend triton": (
            "spec spec=1 spec=ngram kv-cache prefix-cache=launch chunked-prefill=32768 "
            "cuda-graphs=on attention tool-parser reasoning-parser template memory moe-backend"
        ),
        "vllm serve --model @Qwen3.5-small --spec-method mtp --spec-tokens 2 "
        "--attention-config.backend FLASHINFER --no-enable-prefix-caching "
        "--enable-chunked-prefill --max-num-batched-tokens 4096": (
            "spec spec=4 spec=ngram attention chunked-prefill model=@Qwen3.5-other"
        ),
        "vllm serve @Qwen3.5-small --config @config.yaml --speculative-config.method mtp "
        "--speculative-config.num_speculative_tokens 2": "kv-cache reasoning-parser spec spec=1",
    }

    def test_a_false_for_async_scheduling_is_dropped_and_the_advice_works(self):
        model = harness.build_model(self.dir / "Qwen3.5-small", "--hybrid")
        lines = {"false": "async-scheduling: false\n", "advice": "no-async-scheduling: true\n"}
        commands = {
            name: f"vllm serve {model} --config {self.write(f'{name}.yaml', line)}"
            for name, line in lines.items()
        }
        results = Vllm.validate(commands)
        for name, parsed, said in (("false", None, True), ("advice", False, False)):
            self.assertIs(results[name]["settings"]["async-scheduling"], parsed)
            self.assertEqual("ignored-false" in self.alarms("--server", commands[name]), said)

    def test_what_doctor_calls_ignored_or_refused_is(self):
        model = harness.build_model(self.dir / "Qwen3.5-small", "--hybrid")
        config = self.write("false.yaml", "enable-chunked-prefill: false\n")
        options = {
            "unchunked-prefill": "--enable-prefix-caching --no-enable-chunked-prefill",
            "ignored-false": f"--config {config} --no-enable-prefix-caching",
            "ignored-json": f"-sc {MTP} --speculative-config.method mtp",
            "ignored-sampling": """--override-generation-config '{"presence_penalty":1.5}'""",
        }
        results = Vllm.validate({r: f"vllm serve {model} {rest}" for r, rest in options.items()})
        refusal = results["unchunked-prefill"].get("error")
        if refusal:
            self.assertIn("Chunked prefill is required", refusal)
        # The dotted key has replaced the JSON value, and the number of tokens with it.
        self.assertIn("num_speculative_tokens must be provided", results["ignored-json"]["error"])
        holds = {
            "unchunked-prefill": bool(refusal),
            "ignored-false": results["ignored-false"]["settings"]["chunked-prefill"][0],
            "ignored-json": True,
            "ignored-sampling": not results["ignored-sampling"]["settings"]["sampling"],
        }
        tag = f"v{metadata.version('vllm')}"
        image = f"docker run -v {config}:{config} vllm/vllm-openai:{tag} {model}"
        said = {r: r in self.alarms("--server", f"{image} {rest}") for r, rest in options.items()}
        self.assertEqual(said, holds, results)


class SmallModel(harness.TestCase):
    """A trained model, on vLLM's own Llama code."""

    ENGINE = Vllm

    def test_its_answer_passes_and_a_stop_string_is_the_requests(self):
        args = ("--dtype", "float32", "--tool-call-parser", "hermes", "--max-model-len", 2048)
        question = {"role": "user", "content": "What is the capital of France?"}
        request = self.write("ask.json", {"messages": [question], "temperature": 0})
        with Vllm.serve(SMALL_MODEL, *args) as server:
            body = {**json.loads(request.read_text()), "model": SMALL_MODEL}
            self.assertIn(b"Paris", server.request("/v1/chat/completions", body)[1])
            self.run("run", request, "--url", server.url, "-n", 2)
            stop = ("--set", 'stop=["The"]')
            why = self.run_json("why", request, "--url", server.url, *stop)
            self.assertEqual((why["mode"], why["layer"]), ("stop-string", "request"))
            command = shlex.join(server.process.args)
            self.assertEqual(self.alarms("--server", command), {"short-context"})
            # This model's template has no place for tools.
            alarms = {"context-too-small", "template-drops-tools"}
            self.assertEqual(self.alarms("--url", server.url), alarms)
            self.assertEqual(self.log_alarms(server) - {"log-context-full"}, {"short-context"})
