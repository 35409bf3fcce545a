"""What each flag does to a launch command. A real shell says what the changed command means."""

import json
import shlex
import shutil
import subprocess
import sys

import common

REPORTER = """\
#!{python} -S
import json, os, sys
with open({report!r}, "w") as file:
    json.dump([sys.argv[1:], dict(os.environ)], file)
"""
# Each runs its arguments, as the real one does after these first words.
WRAPPERS = {
    "uv": 'shift; exec "$@"',
    "python3": 'shift 2; exec vllm "$@"',
    "sudo": 'exec env -i PATH="$PATH" "$@"',
}
HOSTILE = "a'b\"c $(touch hit) `touch hit` $HOME; * \\ #"
MTP = '{"method":"mtp"}'
SPEC = f"--speculative-config '{MTP}'"

VLLM = f"""vllm serve org/Qwen3-8B {SPEC} --kv-cache-dtype fp8 --dtype half \
--enable-auto-tool-choice --tool-call-parser qwen3_coder --reasoning-parser qwen3 \
--chat-template own.jinja --gpu-memory-utilization 0.95 --moe_backend cutlass \
--max-num-batched-tokens 4096 --mamba-cache-mode align"""
SGLANG = """python3 -m sglang.launch_server --model m --speculative-algo NEXTN \
--speculative-num-steps 3 --kv-cache-dtype fp8_e5m2 --mem-fraction-static 0.9"""
LLAMA = "llama-server -m m.gguf -md d.gguf -ngld 9 -ctk q4_0 -b 1024 -fa on --repeat-penalty 1.2"
OLLAMA = "OLLAMA_KV_CACHE_TYPE=q8_0 ollama serve"

# A list is the diff, and text is part of the reason for which the flag is untested.
CHANGES = {
    VLLM: {
        "thinking": ['+ "chat_template_kwargs": {"enable_thinking":false}'],
        "preserve-thinking": ['+ "chat_template_kwargs": {"preserve_thinking":true}'],
        "spec": [f"- {SPEC}"],
        "kv-cache": ["- --kv-cache-dtype fp8", "+ --kv-cache-dtype auto"],
        "prefix-cache": ['+ "cache_salt": (a new string in each request)'],
        "chunked-prefill": ["- --max-num-batched-tokens 4096", "+ --no-enable-chunked-prefill"],
        "cuda-graphs": ["+ --enforce-eager"],
        "attention": ["+ --attention-backend TRITON_ATTN"],
        "dtype": ["- --dtype half", "+ --dtype bfloat16"],
        "tool-parser": ["- --tool-call-parser qwen3_coder", "+ --tool-call-parser qwen3_xml"],
        "reasoning-parser": ["- --reasoning-parser qwen3"],
        "template": ["- --chat-template own.jinja"],
        "ctx-checkpoints": ["- --mamba-cache-mode align"],
        "memory": ["- --gpu-memory-utilization 0.95", "+ --gpu-memory-utilization 0.90"],
        "moe-backend": ["- --moe_backend cutlass"],
        "patches": "only a container",
        "temperature": ['+ "temperature": 1'],
        "repetition-penalty": ['+ "repetition_penalty": 1.1'],
        "presence-penalty": ['+ "presence_penalty": 1.5'],
        "min-p": "0 already",
        "model=org/other": ["- org/Qwen3-8B", "+ org/other"],
        "image=vllm/vllm-openai:v1": "has an image",
    },
    "vllm serve Qwen3.6-27B --max-model-len 200000": {
        "context-size": ["- --max-model-len 200000", "+ --max-model-len 262144"],
    },
    "vllm serve Qwen3-8B --max-model-len 32768": {"context-size": "model's own limit"},
    "vllm serve m --max-model-len 32768": {
        "context-size=40960": ["- --max-model-len 32768", "+ --max-model-len 40960"],
    },
    "sglang serve --model m --context-length 8192": {"context-size": "model's own limit"},
    "vllm serve Qwen3.5-4B -tp 2 --async-scheduling --max-model-len 64k": {
        "async-scheduling": ["- --async-scheduling", "+ --no-async-scheduling"],
        "custom-all-reduce": ["+ --disable-custom-all-reduce"],
        "context-size": ["- --max-model-len 64k", "+ --max-model-len 128000"],
        "parallel": ["+ --max-num-seqs 1"],
        "split-mode": "no such setting",
        "dry": "no such setting",
    },
    "docker run vllm/vllm-openai:v0.13.0 m --max-num-seqs 1": {
        "async-scheduling": "off already",
        "custom-all-reduce": "only between GPUs",
        "context-size": "name a size",
        "parallel": "one request at a time already",
    },
    "sglang serve --model Qwen3-8B --tp 4 --context-length 8192": {
        "async-scheduling": ["+ --disable-overlap-schedule"],
        "custom-all-reduce": ["+ --disable-custom-all-reduce"],
        "context-size": ["- --context-length 8192", "+ --context-length 32768"],
        "parallel=2": ["+ --max-running-requests 2"],
    },
    "llama-server -m m -sm row -c 40960 -np 4 --dry-multiplier 0.8": {
        "split-mode": ["- -sm row", "+ -sm layer"],
        "context-size": ["- -c 40960", "+ -c 81920"],
        "parallel": ["- -np 4", "+ -np 1"],
        "dry": ['+ "dry_multiplier": 0'],
        "async-scheduling": "no such setting",
    },
    "llama-server -m m": {"split-mode": "split by layers", "dry": "0 already"},
    "ollama serve": {
        "context-size": ["+ OLLAMA_CONTEXT_LENGTH=32768"],
        "parallel": "one request at a time already",
    },
    "vllm serve Qwen3.5-4B --enable-prefix-caching --enforce-eager": {
        "spec": "does not speculate",
        "kv-cache": "not set to be quantised",
        "chunked-prefill": "will not start",
        "cuda-graphs": "off already",
        "prefix-cache=launch": ["- --enable-prefix-caching", "+ --no-enable-prefix-caching"],
    },
    "docker run vllm/vllm-openai:v0.35.0 m --disable-prefix-caching --disable-chunked-prefill "
    "--kv-cache-dtype octave_k3v4 --enforce-eager --no-enforce-eager": {
        "prefix-cache": "off already",
        "chunked-prefill": "off already",
        "kv-cache": ["- --kv-cache-dtype octave_k3v4", "+ --kv-cache-dtype auto"],
        "cuda-graphs": ["- --no-enforce-eager"],
        "memory": ["+ --gpu-memory-utilization 0.95"],
        "ctx-checkpoints=align": "no such setting",
    },
    "docker run vllm/vllm-openai:v0.34.0 m --disable-extensible-kv-cache "
    "--disable-auto-tool-choice": {
        "memory": ["+ --gpu-memory-utilization 0.87"],
        "tool-parser": [
            "- --disable-auto-tool-choice",
            "+ --enable-auto-tool-choice",
            "+ --tool-call-parser qwen3_coder",
        ],
    },
    "docker run vllm/vllm-openai:v0.19.0 m": {
        "memory": ["+ --gpu-memory-utilization 0.85"],
        "ctx-checkpoints=align": ["+ --mamba-cache-mode align"],
    },
    """vllm serve m --spec-model d -sc '{"num_speculative_tokens":3}'""": {
        "spec=5": [
            """- -sc '{"num_speculative_tokens":3}'""",
            """+ -sc '{"num_speculative_tokens":5}'""",
        ],
    },
    f"vllm serve m {SPEC} --spec-tokens 3": {"spec=5": ["- --spec-tokens 3", "+ --spec-tokens 5"]},
    "sglang serve --model m --attention-backend triton --decode-attention-backend fa3 "
    "--cuda-graph-backend-decode full --cuda-graph-backend-prefill disabled": {
        "attention": ["- --decode-attention-backend fa3"],
        "cuda-graphs": [
            "- --cuda-graph-backend-decode full",
            "+ --disable-decode-cuda-graph",
            "+ --disable-prefill-cuda-graph",
        ],
    },
    "sglang serve --model m --decode-attention-backend triton "
    "--cuda-graph-backend-decode disabled --disable-prefill-cuda-graph": {
        "attention": ["- --decode-attention-backend triton", "+ --attention-backend flashinfer"],
        "cuda-graphs": "off already",
    },
    "sglang serve --model m --cuda-graph-backend-decode disabled": {
        "cuda-graphs=on": ["- --cuda-graph-backend-decode disabled"],
    },
    """sglang serve --model m --cuda-graph-config '{"decode":{"backend":"full"}}'""": {
        "cuda-graphs": "outranks",
    },
    "LLAMA_ARG_NO_CACHE_PROMPT=1 llama-server -m m -rea false -ctk kvarn4 -ctv $UNKNOWN": {
        "thinking": "off already",
        "prefix-cache": "off already",
        "kv-cache": ["- -ctk kvarn4", "- -ctv '$UNKNOWN'", "+ -ctk f16", "+ -ctv f16"],
    },
    "docker run ghcr.io/ggml-org/llama.cpp:server-b8646 -m m -md d": {
        "spec=5": ["+ --draft-max 5"],
    },
    "VLLM_ATTENTION_BACKEND=TRITON_ATTN vllm serve m": {
        "attention": ["+ --attention-backend TRITON_ATTN"],
    },
    "docker run vllm/vllm-openai:v0.28.0 Qwen3.5-4B --tool-call-parser qwen3_xml": {
        "chunked-prefill": "will not start",
        "tool-parser": "one parser",
    },
    "docker run vllm/vllm-openai:v0.35.0 Qwen3.5-4B "
    """--override-generation-config '{"presence_penalty":1.5}'""": {
        "chunked-prefill": ["+ --no-enable-chunked-prefill"],
        "presence-penalty": ['+ "presence_penalty": 0'],
    },
    "vllm serve m -ac.backend=FLASHINFER --spec-method mtp": {
        "attention": ["- -ac.backend=FLASHINFER", """+ -ac '{"backend":"TRITON_ATTN"}'"""],
        "spec=2": ["+ --spec-tokens 2"],
    },
    "docker run -itd --name vllm vllm/vllm-openai:v1 m --kv-cache-dtype=fp8": {
        "kv-cache": ["- --kv-cache-dtype=fp8", "+ --kv-cache-dtype=auto"],
    },
    "sglang serve --model m --speculative-algo NEXTN": {
        "spec=2": [
            "+ --speculative-num-steps 2",
            "+ --speculative-eagle-topk 1",
            "+ --speculative-num-draft-tokens 3",
        ],
        "kv-cache=fp8": ["+ --kv-cache-dtype fp8_e4m3"],
    },
    "sglang serve --model m --speculative-algorithm nextn --speculative-num-steps 3 "
    "--speculative-eagle-topk 1 --speculative-num-draft-tokens 4 --disable-decode-cuda-graph": {
        "spec=1": [
            "- --speculative-num-steps 3",
            "- --speculative-num-draft-tokens 4",
            "+ --speculative-num-steps 1",
            "+ --speculative-num-draft-tokens 2",
        ],
        "cuda-graphs": ["+ --disable-prefill-cuda-graph"],
    },
    "sglang serve --model m --disable-prefill-cuda-graph --disable-decode-cuda-graph": {
        "cuda-graphs": "off already",
    },
    "docker run lmsysorg/sglang:v0.5.9 python3 -m sglang.launch_server --model m": {
        "cuda-graphs": ["+ --disable-cuda-graph"],
        "ctx-checkpoints=no_buffer": ["+ --mamba-scheduler-strategy no_buffer"],
    },
    "docker run lmsysorg/sglang:v0.5.14-cu130 python3 -m sglang.launch_server --model m": {
        "cuda-graphs": ["+ --disable-decode-cuda-graph", "+ --disable-prefill-cuda-graph"],
    },
    "vllm serve m --spec-method mtp": {
        "spec=ngram": [
            "- --spec-method mtp",
            """+ --speculative-config '{"method":"ngram","num_speculative_tokens":3}'""",
        ],
    },
    SGLANG: {
        "spec": ["- --speculative-algo NEXTN", "- --speculative-num-steps 3"],
        "kv-cache": ["- --kv-cache-dtype fp8_e5m2", "+ --kv-cache-dtype auto"],
        "prefix-cache=launch": ["+ --disable-radix-cache"],
        "chunked-prefill": ["+ --chunked-prefill-size -1"],
        "cuda-graphs": ["+ --disable-decode-cuda-graph", "+ --disable-prefill-cuda-graph"],
        "attention": ["+ --attention-backend triton"],
        "memory": ["- --mem-fraction-static 0.9", "+ --mem-fraction-static 0.85"],
        "model=n": ["- --model m", "+ --model n"],
    },
    LLAMA: {
        "spec": ["- -md d.gguf", "- -ngld 9"],
        "kv-cache": ["- -ctk q4_0", "+ -ctk f16"],
        "prefix-cache": ['+ "cache_prompt": false'],
        "chunked-prefill": ["+ --ubatch-size 1024"],
        "cuda-graphs": ["+ GGML_CUDA_DISABLE_GRAPHS=1"],
        "attention": ["- -fa on", "+ -fa off"],
        "ctx-checkpoints": ["+ --ctx-checkpoints 0"],
        "repetition-penalty": ['+ "repeat_penalty": 1'],
        "dtype": "no such setting",
        "model=n.gguf": ["- -m m.gguf", "- -md d.gguf", "- -ngld 9", "+ -m n.gguf"],
    },
    "LLAMA_ARG_CACHE_TYPE_V=q8_0 LLAMA_ARG_CACHE_PROMPT=0 GGML_CUDA_DISABLE_GRAPHS=0 llama-server "
    "--spec-type ngram-mod --spec-type none": {
        "spec": ["- --spec-type ngram-mod", "- --spec-type none"],
        "kv-cache": ["+ --cache-type-v f16"],
        "attention": "needs flash attention",
        "prefix-cache": "off already",
        "cuda-graphs": "off already",
    },
    OLLAMA: {
        "thinking": ['+ "reasoning_effort": "none"'],
        "kv-cache": ["- OLLAMA_KV_CACHE_TYPE=q8_0", "+ OLLAMA_KV_CACHE_TYPE=f16"],
        "attention": "needs flash attention",
        "spec": "Modelfile",
        "repetition-penalty": "Modelfile",
        "min-p": "ignores",
    },
}

# Each holds one `vllm serve m --seed 1` that speculates.
SURROUNDINGS = (
    "A=1 uv run vllm serve m --seed 1 @",
    "$ nohup vllm serve m @ --seed 1 > log 2>&1 &\nwait",
    "exec sudo vllm serve m --seed 1 @",
    'env -i PATH="$PATH" vllm serve m --seed 1 @',
    "cd . && time vllm serve m @ --seed 1 2>&1 | tee log # it's slow",
    "export A=1\r\nvllm serve m \\\r\n  @ \\ \r\n  --seed 1\r\ntrue\r\n",
    "vllm serve m\n  # one\n  # two\n  @\n  --seed 1",
    "vllm serve m \\ @ \\   --seed 1",
    'N=1; M=m; vllm serve "$M" @ --seed ${N:-2}',
    'more=(\n  # don\'t\n  --seed 1\n)\nvllm serve m @ "${more[@]}"',
    "cat >note <<EOF\nit's vllm serve x\nEOF\nvllm serve m @ --seed 1",
    'P=vllm\n"$P" serve m @ --seed 1\nsleep 0',
    "bash -lc " + shlex.quote(f"PATH=$PWD/bin:$PATH; exec vllm serve m {SPEC} --seed 1"),
    "sh -c 'exec vllm serve \"$@\"' -- m @ --seed 1",
)
SPELLINGS = (
    f"-sc '{MTP}'",
    f"--speculative_config='{MTP}'",
    "--speculative-config.method mtp -sc.num_speculative_tokens=3",
    f"{SPEC} {SPEC}",
    "--spec-method mtp --spec-tokens 3",
)
# A script's lines, and the setting that turns its speculation off.
TOGGLES = {
    f'SPEC_N="${{SPEC_N:-3}}"\n[ "$SPEC_N" = 0 ] || more=({SPEC})': "SPEC_N=0",
    f'if [ "${{SPEC_N:-3}}" -gt 0 ]; then more=({SPEC}); fi': "SPEC_N=0",
    f'if [ "${{SPEC:-on}}" != "off" ]; then\n more+=({SPEC})\nfi': "SPEC=off",
    f'echo "${{SPEC_N:-3}}"; more=({SPEC})\n[ "$NO_MTP" = yes ] && more=()': "NO_MTP=yes",
    f'DRAFT=${{DRAFT-d}}\nif [ -n "$DRAFT" ]; then more=({SPEC}); fi': "DRAFT=",
    'n="${SPEC_N:-3}"\n' + "true\n" * 9 + f'[ "$n" -eq 0 ] || more=({SPEC})': "SPEC_N=0",
}


class Flags(common.RunCase):
    def setUp(self):
        super().setUp()
        self.report = self.dir / "report.json"
        programs = {name: f"#!/bin/sh\n{body}\n" for name, body in WRAPPERS.items()}
        for name in ("vllm", "llama-server", "docker"):
            programs[name] = REPORTER.format(python=sys.executable, report=str(self.report))
        for name, text in programs.items():
            self.write(f"bin/{name}", text).chmod(0o755)
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"

    def preview(self, command, *args):
        where = ("--server", command, "--url", self.dead_url)
        return self.run_json("bisect", "hello.json", *where, "--dry-run", *args)["flags"]

    def flag(self, command, name):
        return self.preview(command, "--flags", name)[0]

    def defined(self, command, *edits):
        return self.preview(command, *(f"--define=own={edit}" for edit in edits))[0]

    def seen_by_server(self, flag):
        """The arguments and the environment that the flag's command gives."""
        self.assertIsNone(flag["untested"])
        self.report.unlink(missing_ok=True)
        shell = [shutil.which("bash"), "-c", flag["command"]]
        ended = subprocess.run(shell, cwd=self.dir, env=self.env, capture_output=True, check=False)
        self.assertEqual(ended.returncode, 0, (flag["command"], ended.stderr))
        return json.loads(self.report.read_text())

    def test_each_flag_on_each_server(self):
        for command, changes in CHANGES.items():
            flags = self.preview(command, "--flags", ",".join(changes))
            self.assertEqual(len(flags), len(changes))
            for flag, expected in zip(flags, changes.values()):
                with self.subTest(command=command, flag=flag["name"]):
                    if isinstance(expected, str):
                        self.assertIn(expected, flag["untested"] or "")
                    else:
                        self.assertEqual((flag["untested"], flag.get("diff")), (None, expected))

    def test_a_change_reaches_the_server_whatever_surrounds_it(self):
        edits = ("drop-args:-sc", f"args:--own {shlex.quote(HOSTILE)}", f"env:OWN={HOSTILE}")
        for pattern in SURROUNDINGS:
            with self.subTest(pattern):
                flag = self.defined(pattern.replace(" @", f" {SPEC}"), *edits)
                args, env = self.seen_by_server(flag)
                self.assertEqual(args, ["serve", "m", "--seed", "1", "--own", HOSTILE])
                self.assertEqual(env.get("OWN"), HOSTILE)
                self.assertFalse((self.dir / "hit").exists())

    def test_every_spelling_of_speculation_goes(self):
        for spelling in SPELLINGS:
            with self.subTest(spelling):
                command = f"python3 -m vllm.entrypoints.openai.api_server {spelling} --model m"
                args, _ = self.seen_by_server(self.flag(command, "spec"))
                self.assertEqual(args, ["--model", "m"])

    def test_a_variable_that_stands_for_an_option_is_unset_wherever_it_comes_from(self):
        setting = "LLAMA_ARG_SPEC_TYPE=ngram-mod"
        self.env.update([setting.split("=")])
        for start in ("", setting, f"export {setting}\n", f"env {setting}"):
            with self.subTest(start):
                _, env = self.seen_by_server(self.flag(f"{start} llama-server -m m", "spec"))
                self.assertNotIn("LLAMA_ARG_SPEC_TYPE", env)

    def test_a_config_file_is_spelled_out_to_drop_an_option(self):
        self.write("conf/v.yaml", f"seed: 7\ndtype: half\nx: false\nspeculative_config: {MTP}\n")
        expected = ["m", "--seed", "7", "--dtype", "auto"]
        for start, path in (
            ("vllm serve", "conf/v.yaml"),
            ('docker run -v "$HOME/conf:/etc/v:ro" vllm/vllm-openai', "/etc/v/v.yaml"),
        ):
            with self.subTest(start):
                flag = self.flag(f"{start} m --config {path} --dtype auto", "spec")
                self.assertEqual(self.seen_by_server(flag)[0][-len(expected) :], expected)

    def test_a_config_file_that_cannot_be_read_or_matched_is_said_to_be(self):
        args = ("--server", "vllm serve m --config v.yaml", "--flags", "spec", "--dry-run")
        self.write("v.yaml", "seed: 7\n\tdtype: half\n")
        self.assertIn("v.yaml:2", self.run("bisect", "hello.json", *args, expect=2).stderr)
        self.write("v.yaml", f"enable-prefix-caching: no\nspeculative_config: {MTP}\n")
        self.assertIn("no-enable-prefix-caching: true", self.flag(args[1], "spec")["untested"])

    def test_a_config_file_is_read_past_a_repeated_key_and_another_false(self):
        command = (
            "docker run --entrypoint python3 vllm/vllm-openai:v0.30.0 -m "
            "vllm.entrypoints.openai.api_server --model Qwen3.6-27B --config v.yaml"
        )
        start = "seed: 1\nseed: 2\nasync-scheduling: false\n"
        self.write("v.yaml", start)
        self.assertIn("will not start", self.flag(command, "chunked-prefill")["untested"])
        self.write("v.yaml", f"{start}enable-prefix-caching: false\n")
        flag = self.flag(command, "chunked-prefill")
        self.assertEqual(flag["diff"], ["+ --no-enable-chunked-prefill"])

    def test_a_pasted_character_is_found_on_its_line_but_a_comment_may_hold_any(self):
        script = "#!/bin/sh\n# it\u00a0is “slow” – very\necho – starting\nvllm serve m {}\n"
        self.assertIsNone(self.flag(script.format("--seed 1"), "dtype")["untested"])
        for slip, cause in (("–seed 1", "long dashes"), ("--seed\u00a01", "no-break")):
            args = ("--server", script.format(slip), "--dry-run")
            self.assertRegex(self.run("bisect", *args, expect=2).stderr, f"line 4: .*{cause}")

    def test_a_word_for_a_boolean_is_refused_unless_it_is_quoted(self):
        args = ("--server", "vllm serve m", "--dry-run", "--define", "own=request:a.b=off")
        self.assertIn("write false", self.run("bisect", *args, expect=2).stderr)
        for given, sent in (('"off"', '"off"'), (" 'low'", '"low"'), ("none", '"none"')):
            flag = self.defined("vllm serve m", f"request:a={given}")
            self.assertEqual(flag["diff"], [f'+ "a": {sent}'])

    def test_a_container_gets_its_variable_and_image(self):
        command = "docker run --rm --env=A=1 vllm/vllm-openai:v1 m"
        flag = self.defined(command, "env:A=2", "env:B=3", "image:vllm/other")
        args, _ = self.seen_by_server(flag)
        self.assertEqual(args, ["run", "--rm", "--env", "A=2", "-e", "B=3", "vllm/other", "m"])

    def test_a_variable_that_turns_an_option_off_is_used(self):
        for lines, setting in TOGGLES.items():
            with self.subTest(lines):
                flag = self.flag(f'more=()\n{lines}\nexec vllm serve m "${{more[@]}}"', "spec")
                self.assertEqual(flag["change"], f"set {setting}")
                self.assertIn(f"- {SPEC}", flag["diff"])
                self.assertEqual(self.seen_by_server(flag)[0], ["serve", "m"])

    def test_a_change_that_might_not_arrive_is_untested(self):
        for command, name, reason in (
            ("vllm serve a & vllm serve b", "cuda-graphs", "several servers"),
            ('vllm serve m -sc.model "$DRAFT"', "spec=2", "not plain JSON"),
            ("vllm serve m", "spec=2", "name a method"),
            ("vllm serve m --config absent.yaml", "spec", "could not be read"),
            (
                "vllm serve m $MORE_ARGS",
                "spec",
                "unknown are any options that come from $MORE_ARGS",
            ),
            ("docker run own/vllm m", "kv-cache", "the image's entrypoint adds"),
        ):
            with self.subTest(command):
                self.assertIn(reason, self.flag(command, name)["untested"] or "")

    def test_a_switch_that_a_variable_adds_counts_only_while_that_is_set(self):
        command = "vllm serve m ${EAGER:+--enforce-eager}"
        self.assertIsNone(self.flag(command, "cuda-graphs")["doubt"])
        self.assertIn("off already", self.flag(f"EAGER=1; {command}", "cuda-graphs")["untested"])
        self.assertIn("by itself", self.flag(f"old && EAGER=1; {command}", "cuda-graphs")["doubt"])
