"""A flag's change as a patch of the user's own script or router file. Bash checks each script."""

import itertools
import json
import random
import re
import shutil
import subprocess

import common
import launching
from test_scripts import INNER, SCRIPTS, SERVER, SPEC, Writer

COMMENTED = """\
#!/bin/bash
# q4_0 saves memory: -ctk q4_0
MODEL=${MODEL:-m.gguf}

exec llama-server \\
    -m "$MODEL" \\
    --cache-type-k q4_0 -ctv q4_0 \\
    --spec-type ngram-simple \\
    --temp 0.6  # as advised
"""
LLAMA = "llama-server -m m.gguf"

# A flag, a script, and what the script must become.
SHAPES = [
    ("kv-cache", 'KV=q4_0 # small\nL -ctk $KV -ctv "$KV"', 'KV=f16 # small\nL -ctk $KV -ctv "$KV"'),
    ("kv-cache", 'export KV="${KV:-q4_0}"\nL -ctv $KV', 'export KV="${KV:-f16}"\nL -ctv $KV'),
    ("kv-cache", "L -ctk ${K:-q8_0} -ctv ${K:-q8_0}", "L -ctk ${K:-f16} -ctv ${K:-f16}"),
    ("kv-cache", "Q=q4_0\nL -ctv $Q --alias m-$Q", "Q=q4_0\nL -ctv f16 --alias m-$Q"),
    ("kv-cache", "Q=q4_0\n/usr/bin/touch $Q\nL -ctv $Q", "Q=q4_0\n/usr/bin/touch $Q\nL -ctv f16"),
    (
        "kv-cache",
        "export LLAMA_ARG_CACHE_TYPE_V=q4_0\nL",
        "export LLAMA_ARG_CACHE_TYPE_V=f16\nL",
    ),
    ("spec", "export LLAMA_ARG_SPEC_TYPE=ngram-simple # fast\nL", "L"),
    ("spec", "L \\\n  -c 9 \\\n  --spec-type ngram-simple # fast\n", "L \\\n  -c 9\n"),
    ("spec", "L \\\n  --spec-type ngram-simple &\nwait", "L &\nwait"),
    ("spec", "L \\\n  --spec-type ngram-simple `# fast` \\\n  -c 9", "L \\\n  -c 9"),
    ("spec", "L --spec-type ngram-simple -c 9 --spec-type ngram-simple", "L -c 9"),
    (
        "spec",
        'A=(\n  -c 9 # long\n  "--spec-type" "ngram-simple" # fast\n  -t 1\n)\nL "${A[@]}"',
        'A=(\n  -c 9 # long\n  -t 1\n)\nL "${A[@]}"',
    ),
    ("spec", 'A=()\nA+=(--spec-type ngram-simple) # fast\nL "${A[@]}"', 'A=()\nL "${A[@]}"'),
    ("spec", 'A=()\nA+=(\n  --spec-type ngram-simple\n)\nL "${A[@]}"', 'A=()\nL "${A[@]}"'),
    ("spec", 'O="-c 9"\nO="$O --spec-type ngram-simple"\nL $O', 'O="-c 9"\nL $O'),
    ("spec", 'A=()\n[ -d / ] && A+=(--spec-type ngram-simple)\nL "${A[@]}"', 'A=()\nL "${A[@]}"'),
    (
        "spec",
        'A=()\nif [ -d / ]; then\n  A+=(--spec-type ngram-simple)\nfi\nL "${A[@]}"',
        'A=()\nL "${A[@]}"',
    ),
    (
        "spec",
        'A=()\nif [ -d / ]; then\n  A+=(--spec-type ngram-simple)\nelse\n  pwd\nfi\nL "${A[@]}"',
        'A=()\nif [ -d / ]; then\n  :\nelse\n  pwd\nfi\nL "${A[@]}"',
    ),
    (
        "spec",
        'A=()\nSPEC_N=${SPEC_N:-2}\n((SPEC_N)) && A=(--spec-type ngram-simple)\nL "${A[@]}"',
        'A=()\nSPEC_N=${SPEC_N:-0}\n((SPEC_N)) && A=(--spec-type ngram-simple)\nL "${A[@]}"',
    ),
    ("cuda-graphs", "cd .\nexec L", "cd .\nexport GGML_CUDA_DISABLE_GRAPHS=1\nexec L"),
    ("thinking", "L \\\n  --jinja\n", "L \\\n  --jinja \\\n  --reasoning off\n"),
    ("thinking", "L -rea on -c 9", "L -rea off -c 9"),
    (
        "thinking",
        """L --chat-template-kwargs '{"enable_thinking": true, "a": 1}'""",
        """L --chat-template-kwargs '{"enable_thinking": false, "a": 1}'""",
    ),
    ("temperature=0.3", "T=0.6\nL --temperature $T", "T=0.3\nL --temperature $T"),
    (
        "thinking",
        'V --default-chat-template-kwargs "{\\"a\\":1}"',
        'V --default-chat-template-kwargs "{\\"a\\":1,\\"enable_thinking\\":false}"',
    ),
    (
        "temperature=0.3",
        """V --override-generation-config '{ "top_k": 20 }'""",
        """V --override-generation-config '{ "top_k": 20, "temperature": 0.3 }'""",
    ),
    ("prefix-cache", "V --enable-prefix-caching --seed 1", "V --no-enable-prefix-caching --seed 1"),
]


class OwnFiles(common.RunCase):
    def setUp(self):
        super().setUp()
        for name in ("vllm", "llama-server"):
            self.write(f"bin/{name}", SERVER).chmod(0o755)
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"

    def flag(self, name, *args, server="@serve.sh"):
        args += ("--server", server, "--url", self.dead_url) if server else ()
        args += ("--flags", name, "--dry-run")
        (flag,) = self.run_json("bisect", "hello.json", *args)["flags"]
        return flag

    def apply(self, *args, **options):
        flag = self.flag(*args, **options)
        self.assertTrue(flag.get("patch"), flag)
        command = ["patch", "-p1", "--binary", "--fuzz=0"]
        patch = flag["patch"].encode()
        subprocess.run(command, cwd=self.dir, input=patch, check=True, capture_output=True)

    def text(self, name="serve.sh"):
        return (self.dir / name).read_bytes().decode()

    def given_by_bash(self, *args):
        (self.dir / "args").unlink(missing_ok=True)
        command = [shutil.which("bash"), "./serve.sh", *args]
        subprocess.run(command, cwd=self.dir, env=self.env, check=True, capture_output=True)
        return self.text("args").split("\0")[1:-1]


class Scripts(OwnFiles):
    def test_only_the_cache_types_change_in_a_commented_script(self):
        wanted = COMMENTED.replace("k q4_0 -ctv q4_0", "k f16 -ctv f16")
        for form in (str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip):
            (self.dir / "serve.sh").write_bytes(form(COMMENTED).encode())
            self.apply("kv-cache")
            self.assertEqual(self.text(), form(wanted))

    def test_each_shape_gets_the_change_that_its_author_would_make(self):
        def spelled(script):
            return re.sub(r"(?m)(^|exec )V\b", r"\1vllm serve m", re.sub(r"\bL\b", LLAMA, script))

        for flag, before, after in SHAPES:
            with self.subTest(before):
                self.write("serve.sh", spelled(before))
                self.apply(flag)
                self.assertEqual(self.text(), spelled(after))
                self.given_by_bash()

    def test_bash_gives_the_changed_arguments_and_no_others(self):
        changes = {
            "spec": lambda words: re.sub(
                r" (--speculative-config|-sc|--spec-method) \S+", "", words
            ),
            "kv-cache": lambda words: words.replace("fp8", "auto"),
            "cuda-graphs": lambda words: f"{words} --enforce-eager",
        }
        for (name, script), flag in itertools.product(SCRIPTS.items(), changes):
            with self.subTest(name=name, flag=flag):
                self.write("serve.sh", script)
                self.write("inner.sh", INNER).chmod(0o755)
                self.write("vars.env", 'MORE="${MORE:---spec-method mtp}"\nKV=${KV:-fp8}\n')
                wanted = changes[flag](" ".join(self.given_by_bash()))
                self.apply(flag)
                self.assertCountEqual(self.given_by_bash(), wanted.split())
                self.assertNotRegex(self.text(), r"\+=\(\)|export|-c '")

    def test_in_random_scripts_bash_agrees_with_each_patch(self):
        patched = 0
        for seed in range(40):
            script = Writer(seed).script()
            self.write("serve.sh", script)
            before = self.given_by_bash()
            once = [w for w in before if w.startswith("--o") and before.count(w) == 1]
            if not once:
                continue
            option = random.Random(seed).choice(once)
            at = before.index(option)
            end = at + 1 + (before[at + 1 :][:1] != [] and not before[at + 1].startswith("--"))
            if before[end:] and not before[end].startswith("--"):
                continue  # Its value is several words.
            for edit, words in ((f"drop-args:{option}", []), (f"args:{option} z", [option, "z"])):
                with self.subTest(script=script, edit=edit):
                    self.write("serve.sh", script)
                    if self.flag("x", "--define", f"x={edit}").get("patch"):
                        self.apply("x", "--define", f"x={edit}")
                        self.assertEqual(self.given_by_bash(), before[:at] + words + before[end:])
                        patched += 1
        self.assertGreater(patched, 30)

    def test_the_file_that_holds_the_option_is_changed(self):
        outer = '#!/bin/bash\n[ "$1" = start ] || exit 2\n. ./llm.env\nexec ./inner.sh "$KV"\n'
        self.write("serve.sh", outer).chmod(0o755)
        self.write("llm.env", "# cache\nKV=fp8\n")
        inner = f'#!/bin/sh\nvllm serve m {SPEC} --kv-cache-dtype "$1"\n'
        self.write("inner.sh", inner).chmod(0o755)
        self.apply("kv-cache", server="./serve.sh start")
        self.apply("spec", server="./serve.sh start")
        self.assertEqual((self.text(), self.text("llm.env")), (outer, "# cache\nKV=auto\n"))
        self.assertEqual(self.text("inner.sh"), inner.replace(f" {SPEC}", ""))

    def test_a_config_file_is_changed_where_it_sets_the_option(self):
        kept = "# mine\nkv_cache_dtype: fp8  # small\n"
        self.write("c.yaml", f"{kept}speculative-config:\n  method: mtp\nseed: 1\n")
        for flag in ("spec", "kv-cache"):
            self.apply(flag, server="vllm serve m --config c.yaml")
        self.assertEqual(self.text("c.yaml"), kept.replace("fp8", "auto") + "seed: 1\n")

    def test_a_container_in_a_script(self):
        lines = [
            "TAG=v0.30.0\ndocker run --rm \\\n",
            "  -e VLLM_X=1 \\\n",
            '  -v "$PWD/p.py:/usr/lib/python3/site-packages/vllm/p.py:ro" \\\n',
            "  vllm/vllm-openai:$TAG m\n",
        ]
        self.write("serve.sh", "".join(lines))
        self.apply("x", "--define", "x=unset-env:VLLM_X")
        self.apply("patches")
        self.apply("image=vllm/vllm-openai:v0.31.0")
        self.assertEqual(self.text(), (lines[0] + lines[3]).replace("0.30", "0.31"))
        self.apply("x", "--define", "x=env:VLLM_Y=2")
        self.assertIn("-e VLLM_Y=2 vllm/", self.text())

    def test_a_script_for_a_containers_shell_keeps_its_quotes(self):
        start = 'docker run --entrypoint bash vllm/vllm-openai -c "'
        self.write("serve.sh", f'{start}python3 /patches/fix.py && vllm serve m"\n')
        self.write("qwendiag.yaml", f"server: '@serve.sh'\nurl: {self.dead_url}\n")
        for flag in ("patches", "cuda-graphs"):
            self.apply(flag, server=None)
        self.assertEqual(self.text(), f'{start}vllm serve m --enforce-eager"\n')

    def test_nothing_is_put_behind_a_backslash_that_pasting_has_damaged(self):
        self.write("serve.sh", f"{LLAMA} \\ \n  -c 9\n")
        self.assertIn("add --reasoning off", self.flag("thinking")["no_patch"])

    def test_what_cannot_be_patched_says_what_to_change(self):
        self.assertIn("no file", self.flag("kv-cache", server=f"{LLAMA} -ctv q4_0")["no_patch"])
        self.write("serve.sh", '#!/bin/sh\nexec llama-server -m m.gguf "$@"\n').chmod(0o755)
        flag = self.flag("kv-cache", server="./serve.sh -ctv q4_0")
        self.assertRegex(flag["no_patch"], "by hand.* remove -ctv q4_0, and add -ctv f16")

    def test_a_field_that_the_client_sends_is_left_to_it(self):
        self.write("serve.sh", LLAMA)
        request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
        for fields, is_patched in (({}, True), ({"temperature": 1}, False)):
            self.write("hello.json", json.dumps(request | fields))
            self.assertEqual(bool(self.flag("temperature=0.3").get("patch")), is_patched)

    def test_vllm_gets_a_default_penalty_only_if_its_release_reads_that(self):
        for tag, is_patched in (("v0.30.0", False), ("latest", False), ("v0.31.0", True)):
            self.write("serve.sh", f"docker run vllm/vllm-openai:{tag} m")
            self.assertEqual(bool(self.flag("presence-penalty").get("patch")), is_patched)

    def test_a_release_without_the_option_gets_no_default_for_its_template(self):
        for image, is_patched in (
            ("vllm/vllm-openai:v0.13.0 m", False),
            ("vllm/vllm-openai:v0.14.0 m", True),
            ("lmsysorg/sglang:v0.5.15 sglang serve --model-path m", False),
            ("lmsysorg/sglang:v0.5.16 sglang serve --model-path m", True),
        ):
            self.write("serve.sh", f"docker run {image}")
            self.assertEqual(bool(self.flag("thinking").get("patch")), is_patched, image)


class Routers(OwnFiles):
    PRESETS = "; mine\n[*]\nctv = q4_0 ; small\nspec-type = ngram-simple\n\n[a]\nm = a.gguf\n"
    PRESETS += "ctk = q8_0  ; keys\n\n; the other\n[b]\nm = b.gguf\n"
    SWAP = """\
macros:
  # shared
  base: llama-server --port ${PORT}
  kv: -ctv q4_0
models:
  a:
    cmd: |
      ${base} ${kv}
      -m a.gguf
      --spec-type ngram-simple
      # the keys
      -ctk q8_0
  b:
    cmd: ${base} ${kv} -m b.gguf  # plain
"""

    def presets(self, flag, server="llama-server --models-preset p.ini"):
        self.write("p.ini", self.PRESETS)
        self.apply(flag, "--model", "a", server=server)
        return self.text("p.ini")

    def swap(self, flag, model="a"):
        self.write("c.yaml", self.SWAP)
        self.apply(flag, "--model", model, server="llama-swap --config c.yaml")
        return self.text("c.yaml")

    def test_presets_change_for_one_model(self):
        wanted = self.PRESETS.replace("q8_0  ; keys\n", "f16  ; keys\ncache-type-v = f16\n")
        self.assertEqual(self.presets("kv-cache"), wanted)
        line = "spec-type = ngram-simple\n"
        self.assertEqual(self.presets("spec"), self.PRESETS.replace(line, "") + line)

    def test_the_routers_own_option_is_changed_in_its_script(self):
        command = "llama-server --models-preset p.ini -ctv q8_0"
        self.write("serve.sh", command)
        self.assertEqual(self.presets("kv-cache", "@serve.sh"), self.PRESETS.replace("q8_0", "f16"))
        self.assertEqual(self.text(), command.replace("q8_0", "f16"))
        flag = self.flag("kv-cache", "--model", "a", server=command)
        self.assertIn("the router itself must be started differently", flag["no_patch"])

    def test_llama_swap_changes_for_one_model(self):
        text = self.SWAP
        self.assertEqual(self.swap("spec"), text.replace("      --spec-type ngram-simple\n", ""))
        own = text.replace("  a:\n", "  a:\n    macros:\n      kv: -ctv f16\n")
        self.assertEqual(self.swap("kv-cache"), own.replace("q8_0", "f16"))
        self.assertEqual(self.swap("thinking"), text.replace("q8_0", "q8_0\n      --reasoning off"))
        self.assertEqual(self.swap("thinking", "b"), text.replace("f  #", "f --reasoning off  #"))
        variable = '    env:\n      - "GGML_CUDA_DISABLE_GRAPHS=1"\n'
        self.assertEqual(self.swap("cuda-graphs", "b"), text + variable)


class Found(launching.FoundCase):
    def patch_for(self, script, start="bash serve.sh", name="serve.sh"):
        self.addCleanup(self.kill_servers)
        self.fake(launching.SPEC_STALLS)
        self.write(name, script.format(self.command))
        self.start_by_hand(start)
        return self.preview()

    def preview(self):
        (flag,) = self.bisect("kv-cache", "--dry-run", "--url", f"localhost:{self.port}")["flags"]
        return flag.get("patch") or flag["no_patch"]

    def test_its_script_is_the_one_that_its_parent_runs(self):
        script = '[ "$1" = up ] || exit\n{}\necho ended\n'
        self.assertIn("+++ b/far/go\n", self.patch_for(script, "bash far/go up", "far/go"))

    def test_after_exec_it_is_the_only_script_that_fits(self):
        self.write("other.sh", "vllm serve m --kv-cache-dtype fp8\n")
        self.write("calls.sh", "bash serve.sh\n")
        self.assertIn("+++ b/serve.sh\n", self.patch_for("exec {}\n", "bash serve.sh"))
        shutil.copy(self.dir / "serve.sh", self.dir / "twin.sh")
        self.assertIn("no file", self.preview())
