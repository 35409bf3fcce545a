"""Reading and changing launch scripts. Bash itself says what each one gives the server."""

import json
import random
import shutil
import subprocess

import common

SPEC = """--speculative-config '{"method":"mtp"}'"""
SERVER = '#!/bin/sh\nprintf \'%s\\0\' "$@" >"$HOME/args"\n'
RANDOM_SCRIPTS = 120

# Each starts `vllm serve m --seed 1`, with speculation and an fp8 cache.
SCRIPTS = {
    "array": f"A=(m\n  --seed 1  # mine\n  {SPEC}\n  --kv-cache-dtype fp8\n)\n"
    'exec vllm serve "${A[@]}"',
    "appended": f"declare -a A=(m --seed 1)\nA+=({SPEC})\nA+=(--kv-cache-dtype=fp8)\n"
    'vllm serve "${A[@]}" 2>&1 | tee log',
    "whole command": f'C=(vllm serve m --seed 1)\nC+=({SPEC} --kv-cache-dtype fp8)\n"${{C[@]}}"',
    "text": "O='--spec-method mtp'\nO=\"$O --kv-cache-dtype fp8\"\nvllm serve m --seed 1 $O",
    "parameters": f'set -- m --seed 1 {SPEC}\nset -- "$@" --kv-cache-dtype fp8\nvllm serve "$@"',
    "function": 'go() {\n  local m=$1; shift\n  vllm serve "$m" "$@"\n}\n'
    f"go m --seed 1 {SPEC} --kv-cache-dtype fp8",
    "two branches": "if grep -q x /dev/null; then\n"
    f"vllm serve m --seed 1 {SPEC} --kv-cache-dtype fp8\n"
    f"else vllm serve m --seed 1 {SPEC} --kv-cache-dtype fp8; fi",
    "double quotes": 'M=m\nbash -c "vllm serve $M --seed 1 --spec-method mtp --kv-cache-dtype fp8"',
    "called": "./inner.sh --seed 1",
    "called by a shell": 'bash -e "$(dirname "${BASH_SOURCE[0]:-$0}")/inner.sh" --seed 1',
    "sourced": 'set -a; . ./vars.env; set +a\nvllm serve m --seed 1 $MORE --kv-cache-dtype "$KV"',
    "filtered": f"set -- m --seed 1 {SPEC} --kv-cache-dtype fp8\n"
    'if [ "${SPEC_N:-${MTP_N:-2}}" -eq 0 ]; then\n  kept=()\n  while (($#)); do\n'
    '    case $1 in --speculative-config | -sc) shift 2 ;; *) kept+=("$1"); shift ;; esac\n'
    '  done\n  set -- "${kept[@]}"\nfi\nexec vllm serve "$@"',
    "printed": 'J=$(printf \'{"method":"%s"}\' mtp)\n'
    'read -ra X <<<"${EXTRA:---kv-cache-dtype fp8}"\nvllm serve m --seed 1 -sc "$J" "${X[@]}"',
    "subcommand": 'case "${1:-start}" in\n  stop) pkill vllm ;;\n'
    f"  start) vllm serve m --seed 1 {SPEC} --kv-cache-dtype fp8 ;;\n  *) exit 2 ;;\nesac",
}
INNER = f'#!/bin/bash\nA=({SPEC} --kv-cache-dtype fp8)\nexec vllm serve m "$@" "${{A[@]}}"\n'


class Writer:
    """Writes a random script that builds arguments from variables, conditions and loops."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.options = 0

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def word(self):
        name = self.pick("A", "B", "N")
        return self.pick(
            "on",
            "3",
            "'p q'",
            '""',
            r"a\ b",
            f'"${name}"',
            f'"x${{{name}}}y"',
            '"${UNSET:-d e}"',
            f'"${{{name}:+set}}"',
            f'"${{{name}%%[0-9 ]*}}"',
            f'"${{{name}#?}}"',
            '"${#L[@]}"',
            '"$((N * 2 - 1))"',
            f'"$(echo "${name}")"',
            '"${L[*]}"',
        )

    def condition(self):
        return self.pick(
            lambda: f"[ {self.word()} {self.pick('=', '!=')} {self.word()} ]",
            lambda: f"[ {self.pick('-n', '-z')} {self.word()} ]",
            lambda: f'[ "$N" {self.pick("-gt", "-eq", "-le")} 2 ]',
            lambda: f"[[ {self.word()} == o* || $N -lt 2 ]]",
            lambda: f"[[ {self.word()} =~ ^(on|[0-9]+)$ ]]",
            "((N > 1 && N != 4))",
            lambda: f"! {self.pick('true', 'false')}",
        )

    def statement(self, depth):
        self.options += 1
        option = f"--o{self.options}"
        simple = (
            lambda: f"L+=({option} {self.word()})",
            lambda: f"add {option} {self.word()}",
            lambda: f"{self.pick('A', 'B')}={self.word()}",
            lambda: f"L+=({option} $A ${{B:+{option}b $N}})",
            "N=$((N + 1))",
            "(A=lost)",
        )

        def inner():
            return self.statement(depth - 1)

        nested = (
            lambda: f"if {self.condition()}; then {inner()}; else\n{inner()}\nfi",
            lambda: f"{self.condition()} {self.pick('&&', '||')} {{ {inner()}; }}",
            lambda: f"case {self.word()} in on | 3) {inner()} ;;\n?*) {inner()} ;; esac",
            lambda: f"for B in {self.word()} 1; do {inner()}; [ $N -lt 5 ] || break; done",
        )
        return self.pick(*simple, *(nested * 2 if depth else ()))

    def script(self):
        start = 'A=on B= N=1 L=()\nadd() { local A=$2; L+=("$1" "$A"); }\n'
        body = "\n".join(self.statement(2) for _ in range(6))
        return f'{start}{body}\nexec vllm serve m "${{L[@]}}"\n'


class Scripts(common.RunCase):
    def setUp(self):
        super().setUp()
        self.write("bin/vllm", SERVER).chmod(0o755)
        self.write("inner.sh", INNER).chmod(0o755)
        self.write("vars.env", 'MORE="${MORE:---spec-method mtp}"\nKV=${KV:-fp8}\n')
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"

    def given_by_bash(self, script):
        (self.dir / "args").unlink(missing_ok=True)
        command = [shutil.which("bash"), "-c", script, "./serve.sh"]
        subprocess.run(command, cwd=self.dir, env=self.env, check=True, capture_output=True)
        return (self.dir / "args").read_text().split("\0")[1:-1]

    def doctor(self, script):
        self.write("serve.sh", f"#!/bin/bash\n{script}")
        return self.run_json("doctor", "serve.sh", expect=(0, 1))

    def flags(self, script, names):
        self.write("serve.sh", script)
        args = ("--server", "@serve.sh", "--url", self.dead_url, "--flags", names, "--dry-run")
        return self.run_json("bisect", "hello.json", *args)["flags"]

    def test_the_arguments_are_read_without_a_run(self):
        for name, script in SCRIPTS.items():
            with self.subTest(name):
                expected = self.given_by_bash(script)
                (self.dir / "args").unlink()
                (settings,) = self.doctor(script)["settings"]
                self.assertEqual(settings["arguments"], expected)
                self.assertEqual((settings["speculation"], settings["kv_cache"]), ("mtp", "fp8"))
                self.assertFalse((self.dir / "args").exists())

    def test_each_flag_changes_its_own_arguments_and_no_others(self):
        for name, script in SCRIPTS.items():
            with self.subTest(name):
                flags = self.flags(script, "spec,kv-cache,cuda-graphs")
                self.assertEqual([flag["untested"] for flag in flags], [None] * 3)
                before = " ".join(self.given_by_bash(script))
                spec, cache, graphs = (" ".join(self.given_by_bash(f["command"])) for f in flags)
                self.assertRegex(spec, "^m --seed 1 --kv-cache-dtype.fp8$")
                self.assertEqual(cache, before.replace("fp8", "auto"))
                self.assertEqual(graphs.replace(" --enforce-eager", "", 1), before)
                self.assertIn("--enforce-eager", graphs)
                self.assertEqual((self.dir / "inner.sh").read_text(), INNER)

    def test_a_dropped_line_takes_its_comment_along(self):
        lines = ["  --seed 1 # mine\n", f"  {SPEC} # fast\n", "  --port 9 # free\n"]
        for count in (2, 3):
            script = f'A=(m\n{"".join(lines[:count])})\nvllm serve "${{A[@]}}"'
            self.assertEqual(self.flags(script, "spec")[0]["command"], script.replace(lines[1], ""))

    def test_random_scripts_are_read_as_bash_reads_them(self):
        for seed in range(RANDOM_SCRIPTS):
            script = Writer(seed).script()
            with self.subTest(script):
                (settings,) = self.doctor(script)["settings"]
                self.assertEqual(settings["arguments"], self.given_by_bash(script))

    def test_what_depends_on_a_command_is_unknown_and_can_still_be_turned_off(self):
        script = f'A=()\nif ! grep -q x /dev/null; then A=({SPEC}); fi\nvllm serve m "${{A[@]}}"'
        report = self.doctor(script)
        self.assertEqual(report["settings"][0]["speculation"], "unknown")
        self.assertIn("--speculative-config, which depends", " ".join(report["unchecked"]))
        self.assertEqual(self.given_by_bash(self.flags(script, "spec")[0]["command"]), ["m"])

    def test_a_variable_that_something_unread_may_set_is_unknown(self):
        serve = 'vllm serve m ${SPEC:+--spec-method $SPEC} --kv-cache-dtype "${KV:-auto}"'
        for start, expected in (
            (". /srv/gone.env", ("unknown", "unknown")),
            ("export $(grep -v '^#' llm.env | xargs)", ("unknown", "unknown")),
            ("[ -f gone.env ] && . gone.env", ("off", "auto")),
            (". .venv/bin/activate", ("off", "auto")),
        ):
            with self.subTest(start):
                (settings,) = self.doctor(f"{start}\n{serve}")["settings"]
                self.assertEqual((settings["speculation"], settings["kv_cache"]), expected)
        self.write("llm.env", "SPEC=mtp\n")
        (flag,) = self.flags(f"export $(xargs <llm.env)\n{serve}", "spec")
        self.assertEqual(self.given_by_bash(flag["command"]), ["m", "--kv-cache-dtype", "auto"])

    def test_a_variable_that_is_exported_in_one_branch_is_unknown(self):
        for start in ("grep -q x f ||", "[ -f f ] &&"):
            script = f"{start} export LLAMA_ARG_CACHE_TYPE_K=q4_0\nllama-server -m m.gguf"
            (settings,) = self.doctor(script)["settings"]
            self.assertEqual(settings["kv_cache"], "keys unknown, values default")

    def test_a_main_function_that_is_given_the_arguments_hides_nothing(self):
        self.write("kv.env", "KV=fp8_e5m2_long\n")
        script = '. kv.env; B=vllm\nmain() { $B serve m --kv-cache-dtype "$KV"; }\nmain "$@"'
        (settings,) = self.doctor(script)["settings"]
        self.assertEqual((settings["speculation"], settings["kv_cache"]), ("off", "fp8_e5m2_long"))

    def test_a_script_that_needs_an_argument_is_not_started_without_one(self):
        for script in (
            f'case "$1" in start) vllm serve m {SPEC} ;; *) echo usage; exit 2 ;; esac',
            f'vllm serve "${{1:?which model}}" {SPEC}',
        ):
            with self.subTest(script):
                self.assertEqual(self.doctor(script)["settings"][0]["speculation"], "mtp")
                args = ("bisect", "hello.json", "--flags", "spec", "--dry-run", "--server")
                self.assertIn("ARGUMENT", self.run(*args, "@serve.sh", expect=2).stderr)
                (flag,) = self.run_json(*args, "bash serve.sh start")["flags"]
                self.assertIsNone(flag["untested"])

    def test_of_two_variables_the_one_that_changes_least_is_used(self):
        script = (
            '[ "${TIER:-full}" = lean ] && set -- --max-model-len 8 --seed 2 && SPEC_N=0\n'
            'O=$(printf %s --spec-); [ "${SPEC_N:-3}" = 0 ] || set -- "$@" "${O}method" mtp -O3\n'
            'vllm serve m "$@"'
        )
        self.assertEqual(self.flags(script, "spec")[0]["change"], "set SPEC_N=0")

    def test_a_script_that_never_ends_or_cannot_be_followed_is_read_as_typed(self):
        for start in (
            "f() { f; f; }; f",
            "A=x; for i in 1 2 3 4 5 6 7 8 9; do A=$A$A$A$A$A$A; done",
        ):
            with self.subTest(start):
                report = self.doctor(f"{start}\nvllm serve m --kv-cache-dtype fp8")
                self.assertEqual(report["settings"][0]["kv_cache"], "fp8")
                self.assertEqual(report["settings"][0]["speculation"], "unknown")

    def test_patches_are_found_however_they_get_in(self):
        code = "/usr/lib/python3/site-packages/vllm/a.py"
        entry = "--entrypoint bash vllm/vllm-openai -c '{}; exec vllm serve m'"
        for options, change in (
            (f"--mount type=bind,src=/p/a.py,dst={code} vllm/vllm-openai m", f"unmount {code}"),
            (f"--tty --volume=/p/a.py:{code}:ro vllm/vllm-openai m", f"unmount {code}"),
            ("-e PYTHONPATH=/x:/opt/p/ -v /p:/opt/p vllm/vllm-openai m", "unmount /opt/p"),
            (entry.format("bash /opt/fix/install.sh"), "skip bash /opt/fix/install.sh"),
            (entry.format(f"[ -f /a ] && cp /a {code}"), f"skip cp /a {code}"),
            (entry.format("pip install xxhash; nvidia-smi"), None),
        ):
            with self.subTest(options):
                (flag,) = self.flags(f"docker run {options}", "patches")
                self.assertEqual(flag.get("change"), change, json.dumps(flag))
                self.assertNotRegex(flag.get("command", ""), "a\\.py|install\\.sh")
