"""A flag's change as a patch of a unit's own files, checked by a real systemd."""

import json
import re
import sys

import systemd_box

SPY = """\
import json, os, sys
with open(os.path.join(os.path.dirname(__file__), "seen"), "w") as out:
    json.dump([sys.argv[1:], os.environ.get("GGML_CUDA_DISABLE_GRAPHS")], out)
"""
UNIT = """\
[Service]
Type=oneshot
# q4_0 saves memory
Environment="K=q8_0" OTHER=1
Environment=LLAMA_ARG_SPEC_TYPE=ngram-simple
EnvironmentFile={folder}/llm.env
ExecStart={spy} \\
    -m m.gguf \\
    -ctk ${{K}} \\
    -ctv $V
"""


class UnitPatches(systemd_box.TestCase):
    def setUp(self):
        super().setUp()
        self.spy = f"{sys.executable} {self.write('llama-server', SPY)}"
        self.write("llm.env", "# values\nV='q4_0'\n")
        self.text = UNIT.format(folder=self.dir, spy=self.spy)

    def apply(self, name, unit="llm"):
        self.shell("systemctl daemon-reload")
        args = ("--systemd", unit, "--flags", name, "--dry-run")
        (flag,) = self.run_json("bisect", "chess", *args)["flags"]
        self.assertTrue(flag.get("patch"), flag)
        self.write("fix.patch", flag["patch"])
        first = re.search(r"\+\+\+ b/(.*)", flag["patch"])[1]
        sought = first.removesuffix(".d/override.conf").replace("@0", "@")
        folder = self.shell(
            f"for d in . / /etc/systemd/system; do test -e $d/{sought} && break; done; echo $d"
        )
        self.shell(f"patch -sp1 -d {folder.strip()} <fix.patch")
        self.assertEqual(self.shell(f"systemd-analyze verify {unit}.service 2>&1"), "")
        self.shell(f"systemctl daemon-reload && systemctl start {unit}")
        words, variable = json.loads((self.dir / "seen").read_text())
        return " ".join(words), variable

    def read(self, name):
        return (self.dir / name).read_text()

    def test_each_setting_is_changed_where_it_is_made(self):
        self.write("etc/system/llm.service", self.text)
        for flag in ("kv-cache", "spec", "thinking"):
            self.apply(flag)
        seen = self.apply("cuda-graphs")
        self.assertEqual(seen, ("-m m.gguf -ctk f16 -ctv f16 --reasoning off", "1"))
        self.assertEqual(self.read("llm.env"), "# values\nV='f16'\n")
        wanted = self.text.replace("K=q8_0", "K=f16").replace("$V", "$V \\\n    --reasoning off")
        wanted = wanted.replace("LLAMA_ARG_SPEC_TYPE=ngram-simple", "GGML_CUDA_DISABLE_GRAPHS=1")
        self.assertEqual(self.read("etc/system/llm.service"), wanted)

    def test_the_drop_in_that_wins_and_its_script_are_changed(self):
        script = self.write("serve.sh", f'#!/bin/sh\nexec {self.spy} -ctk q4_0 "$@"\n')
        script.chmod(0o755)
        self.write("etc/system/llm.service", self.text)
        drop_in = f"[Service]\nExecStart=\nExecStart={script} -ctv q8_0\n"
        self.write("etc/system/llm.service.d/own.conf", drop_in)
        self.assertEqual(self.apply("kv-cache")[0], "-ctk f16 -ctv f16")
        self.assertEqual(self.read("etc/system/llm.service"), self.text)
        self.assertIn("-ctv f16", self.read("etc/system/llm.service.d/own.conf"))

    def test_a_file_that_is_not_the_units_own_gets_a_drop_in(self):
        self.write("vendor.service", self.text)
        self.shell("install -D -m 644 vendor.service /run/systemd/system/llm.service")
        self.write("etc/system/gpu@.service", self.text)
        for unit in ("llm", "gpu@0"):
            self.assertRegex(self.apply("thinking", unit)[0], "-ctv q4_0 --reasoning off$")
            self.assertIn("${K}", self.read(f"etc/system/{unit}.service.d/override.conf"))
        self.assertEqual(self.read("etc/system/gpu@.service"), self.text)
