"""A key that the C code misspells would read as absent from every server's file."""

import re
import unittest

import harness

LOOKUP = re.compile(r'\b(?:dialect_(?:get|text|has)\([^"();]*|dialects_gather\()"([^"]+)"')


class ServerKeys(unittest.TestCase):
    def test_each_key_that_the_code_asks_for_is_documented(self):
        documented = re.findall(r"(\w+):", (harness.ROOT / "data/server-keys.yaml").read_text())
        documented += re.findall(r"name: (\S+)", (harness.ROOT / "data/flags.yaml").read_text())
        sources = [*harness.ROOT.glob("lib/*/*.c"), *harness.ROOT.glob("cmd/*.c")]
        asked = {key for source in sources for key in LOOKUP.findall(source.read_text())}
        self.assertIn("reasoning_in", asked)
        self.assertEqual({key for key in asked if set(key.split(".")) - set(documented)}, set())
