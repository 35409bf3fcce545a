"""`why` on a call's arguments: their types, the markup that they quote, and streams that differ."""

import json

import common
import harness
import test_why
from test_why import EOS, says

STRING = {"type": "string"}
DEFS = {"Object": {"type": "object"}, "String": STRING}
OBJECT = {"$ref": "#/$defs/Object"}


def tagged(**arguments):
    parts = (f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function=read>\n{''.join(parts)}</function>\n</tool_call>"


def in_json(**arguments):
    return f"<tool_call>{json.dumps({'name': 'read', 'arguments': arguments})}</tool_call>"


def taking(schema):
    return {"type": "object", "properties": {"path": schema}, "required": ["path"], "$defs": DEFS}


def writes(raw, arguments=None, content=None, name="read"):
    calls = [] if arguments is None else [harness.tool_call(name, arguments)]
    return says(["I think", "</think>", raw, EOS], content, reasoning="I think", calls=calls)


class Arguments(test_why.WhyCase):
    def check(self, layer, parameters, whole, streamed=None):
        def handler(request):
            return (streamed if request.json.get("stream") else whole)(request)

        tool = {"type": "function", "function": {"name": "read", "parameters": parameters}}
        self.write("whole.json", {**common.REQUEST, "tools": [tool], "stream": bool(streamed)})
        result = self.why(
            handler, "-n", 3 if streamed else 1, expect=4 if layer == "unknown" else 0
        )
        self.assert_layer(result, layer)
        self.assertTrue(result["reproduced"])

    def test_a_value_is_read_by_the_whole_schema(self):
        for layer, parameters, wrote, got in (
            ("parser", taking({"anyOf": [OBJECT, {"type": "null"}]}), "{}", "{}"),
            ("parser", taking({"allOf": [OBJECT]}), "{}", "{}"),
            ("parser", taking({"$ref": "#/$defs/String"}), "123", 123),
            ("parser", {"properties": {}, "additionalProperties": {"type": "object"}}, "{}", "{}"),
            ("model", taking({"allOf": [OBJECT]}), "a", "a"),
            (
                "unknown",
                {"$ref": "#/$defs/A", "$defs": {"A": taking({"type": "object"})}},
                "{}",
                "{}",
            ),
            ("parser", taking({"type": "boolean"}), "True", "True"),
            ("parser", taking({"type": "boolean"}), "False", "False"),
            ("parser", taking({"type": ["integer", "null"]}), "None", "None"),
            ("parser", taking(STRING), "True", True),
            ("unknown", taking({"enum": ["b"]}), "a</parameter></function>b", "a"),
        ):
            with self.subTest(parameters=parameters, wrote=wrote):
                self.check(layer, parameters, writes(tagged(path=wrote), {"path": got}))

    def test_known_words_do_not_make_the_same_generation(self):
        for right, name, arguments in (
            (10, "read", {"path": 1}),
            ("读取", "read", '{"path": "删除"}'),
            ("读取", "read", json.dumps({"path": "删除"})),
            ("a", "think", {"path": "a"}),
            ("a", "path", {"path": "a"}),
            ("a", "read", {"a": "path"}),
        ):
            with self.subTest(name=name, arguments=arguments):
                whole = writes(tagged(path=right), {"path": right})
                other = writes("", arguments, name=name)
                self.check("unknown", taking({"enum": [right]}), whole, other)

    def test_a_stream_that_spoils_escaped_text_is_the_parsers(self):
        path = "é😀\nC:\\new"
        whole = writes(tagged(path=path), {"path": path})
        self.check("parser", taking(STRING), whole, writes("", json.dumps({"path": path})[:-1]))

    def test_quoted_tags_do_not_make_a_call_malformed(self):
        for raw in (
            tagged(path='grep "<parameter=" a'),
            tagged(mode="r", path='grep "<function=" a'),
            tagged(path="grep <function=other> a"),
            tagged(path="grep <tool_call>{ a"),
            in_json(path="grep <tool_call>{ a"),
        ):
            with self.subTest(raw):
                self.check("parser", taking(STRING), writes(raw))

    def test_a_tag_left_open_is_still_the_models(self):
        for raw in (
            tagged(mode="r", path="a").replace("</parameter>", "", 1),
            tagged(path="a").replace("</parameter>", "").replace("\n", ""),
        ):
            with self.subTest(raw):
                self.check("model", taking(STRING), writes(raw))

    def test_a_leak_is_the_models_only_outside_its_calls(self):
        for tag in ("</think>", "<|im_start|>"):
            for layer, raw in (
                ("unknown", tagged(path=f"a {tag} b")),
                ("model", tag + tagged(path="a")),
                ("model", tagged(path="a") + tag),
            ):
                with self.subTest(raw):
                    self.check(layer, taking(STRING), writes(raw, {"path": "a"}, f"Here.\n{tag}"))
