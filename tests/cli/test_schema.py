"""The JSON Schema for scenario files, held to the loader with a real validator."""

import functools
import json
import re
import subprocess
import sys

import harness

SCHEMA_FILE = harness.ROOT / "schema/scenario.schema.json"
SCHEMA = json.loads(SCHEMA_FILE.read_text(encoding="utf-8"))

# Reads a JSON array of YAML texts, and prints the complaints about each.
VALIDATOR = """
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
errors = jsonschema.Draft7Validator(schema).iter_errors
texts = json.load(sys.stdin)
json.dump([[error.message for error in errors(yaml.safe_load(t))] for t in texts], sys.stdout)
"""

# The loader takes any scalar as text, and words such as 8K and no for what they mean.
JSON_TYPES = {
    "DOC_TEXT": {"string", "number", "boolean"},
    "DOC_COUNT": {"integer", "string"},
    "DOC_BOOL": {"boolean", "string"},
    "DOC_LIST": {"array"},
    "DOC_MAP": {"object"},
    "REGEXES": {"string", "number", "boolean", "array"},
}

TURNS = "\nturns: [{user: Hi}]"
TOOL = "tools: [{name: ls}]\n"

GOOD = [
    "name: v1.2_a-b\nabout:\nmax_steps: 10000\nfit_max_tokens: 10000000" + TURNS,
    "preset: coding-agent\nturns: [{user: 42, tools: false, expect: , request: {top_k: 1}}]",
    "context: 8000\nmax_fail_rate: 0.02" + TURNS,
    "context: [8K, 0.5M, 32k tokens, 9000]\nmax_fail_rate: 2.5 %" + TURNS,
    "fit_max_tokens: 8K\nmax_steps: 1,000\ncontext: 8,192" + TURNS,
    "fit_max_tokens: 16,384 tokens\ncontext:\n- 32,000\n- 1,000,000" + TURNS,
    "generate: {rows: {lines: 1.5k, seed: 1k, line: x}}\nturns: [{user: '{{rows}}', tools: no}]",
    "history: [{role: assistant, reasoning_content: Hm}]" + TURNS,
    "tools: [{type: function, name: ls, strict: true}]" + TURNS,
    "tools: [{type: function, function: {name: ls}, replies: [{reply: 3, match: {a: x}}]}]" + TURNS,
    "generate: {rows: {lines: 3, line: '{n}'}}\nturns: [{user: '{{rows}}'}]",
    "workspace: {a: 1}\nturns: [{user: Hi, expect: {answer: [a, 2], files: {a: [x], b: z}}}]",
    TOOL + "turns: [{user: Hi, expect: {calls: [ls, {name: ls, match: x, arguments: {a: 1}}]}}]",
    "turns: [&first {user: Hi}, {<<: *first, tools: false}]",
    "x-shared: &shared {top_k: 1}\nrequest: *shared" + TURNS,
]

BAD = [
    "",
    "- user: Hi",
    "about: No turns",
    "turns: []",
    "turns: [{}]",
    "turns: [{user: }]",
    "turns: [{user: [Hi]}]",
    "turns: [{user: Hi, expects: {}}]",
    "turns: [{user: Hi, tools: [ls]}]",
    "turns: [{user: Hi, request: {messages: []}}]",
    "turns: [{user: Hi, expect: {answers: x}}]",
    "turns: [{user: Hi, expect: {answer: [[x]]}}]",
    "turns: [{user: Hi, solution: [{said: Hello}]}]",
    "workspace: {}\nturns: [{user: Hi, expect: {files: {a: }}}]",
    TOOL + "turns: [{user: Hi, expect: {calls: [{match: x}]}}]",
    TOOL + "turns: [{user: Hi, expect: {calls: [{name: ls, match: {a: [x]}}]}}]",
    TOOL + "turns: [{user: Hi, solution: [{calls: [{arguments: {}}]}, {say: Done}]}]",
    *(
        line + TURNS
        for line in (
            "url: http://localhost",
            "name: two words",
            "name: -a",
            "name: " + "a" * 65,
            "preset: nobody",
            "request: {model: m}",
            "request: {tools: []}",
            "max_steps: 0",
            "max_steps: 10001",
            "max_steps: 1.5",
            "max_steps: 1,5",
            "max_steps: many",
            "tools: [{name: ls, strict: maybe}]",
            "fit_max_tokens: 10000001",
            "max_fail_rate: 100%",
            "max_fail_rate: 5",
            "max_fail_rate: often",
            "context: 0",
            "context: 0k",
            "context: [8,192]",
            "context: [8k, large]",
            "context: 10000001",
            "workspace: {a: {b: c}}",
            "history: [Hi]",
            "history: [{content: Hi}]",
            "tools: [{description: Nameless}]",
            "tools: [{name: ls, params: {}}]",
            "tools: [{function: {name: ls}, name: ls}]",
            "tools: [{name: ls, replies: [{match: x}]}]",
            "generate: {rows: {lines: 3}}\nsystem: '{{rows}}'",
            "generate: {rows: {lines: 100001, line: x}}\nsystem: '{{rows}}'",
        )
    ),
]


@functools.lru_cache(maxsize=None)
def python_with_validator():
    """The system's packages serve its own Python, which need not be the one on the PATH."""
    for python in (sys.executable, "/usr/bin/python3"):
        probe = subprocess.run([python, "-c", "import jsonschema, yaml"], capture_output=True)
        if probe.returncode == 0:
            return python
    raise AssertionError("no Python has jsonschema and yaml; run: sh scripts/deps.sh install test")


def complaints(texts):
    command = [python_with_validator(), "-c", VALIDATOR, str(SCHEMA_FILE)]
    return json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))


def loader_tables():
    """Each table of keys in lib/scenario, as {table: {key: [DOC_ names]}}."""
    folder = harness.ROOT / "lib/scenario"
    source = "".join(path.read_text(encoding="utf-8") for path in folder.glob("*.c"))
    tables = re.findall(r"struct doc_key (\w+)_keys\[\] = \{(.*?)\n\};", source, re.DOTALL)
    return {
        name: {key: types.split(" | ") for key, types in re.findall(r'"(\w+)", ([\w |]*\w)', rows)}
        for name, rows in tables
    }


class Schema(harness.TestCase):
    def test_every_bundled_scenario_is_valid(self):
        paths = sorted((harness.ROOT / "scenarios").glob("*.yaml"))
        self.assertTrue(paths)
        texts = [path.read_text(encoding="utf-8") for path in paths]
        self.assertEqual(dict(zip(paths, complaints(texts))), {path: [] for path in paths})

    def test_the_keys_and_their_types_are_the_loaders(self):
        tables = loader_tables()
        self.assertIn("scenario", tables)
        for table, keys in tables.items():
            with self.subTest(table):
                mapping = SCHEMA if table == "scenario" else SCHEMA["definitions"][table]
                required = [key for key in keys if "DOC_REQUIRED" in keys[key]]
                self.assertCountEqual(mapping["properties"], keys)
                self.assertCountEqual(mapping.get("required", []), required)
                self.assertIs(mapping["additionalProperties"], False)
                for key, entry in mapping["properties"].items():
                    types = {name for flag in keys[key] for name in JSON_TYPES.get(flag, ())}
                    types |= set() if key in required else {"null"}
                    declared = entry["type"] if isinstance(entry["type"], list) else [entry["type"]]
                    self.assertCountEqual(declared, types, key)
                    self.assertTrue(entry["description"], key)

    def test_the_presets_are_those_that_are_bundled(self):
        presets = [path.stem for path in (harness.ROOT / "scenarios/presets").glob("*.yaml")]
        self.assertCountEqual(SCHEMA["properties"]["preset"]["enum"], [*presets, None])

    def test_both_take_good_scenarios(self):
        for text, found in zip(GOOD, complaints(GOOD)):
            with self.subTest(text):
                self.assertEqual(found, [])
                self.run("run", self.write("good.yaml", text), "--demo", "--dry-run")

    def test_both_refuse_bad_scenarios(self):
        for text, found in zip(BAD, complaints(BAD)):
            with self.subTest(text):
                self.assertTrue(found)
                path = self.write("bad.yaml", text)
                self.assertIn("bad.yaml", self.run("run", path, "--dry-run", expect=2).stderr)
