# Provokes token-limit, bad-call-json and server-parse-error. A whole file goes
# in one argument, which the server must buffer or stream, and escape. A JSON
# library is the subject because its source is full of quotes, backslashes and
# braces.
name: long-write
about: Write more than 100 lines of code in one tool argument.
preset: coding-agent
fit_max_tokens: 32768

workspace:
  README.md: |
    # sensorlog

    Logs readings on a board whose Python has `re` but no `json` module. There are no tests.

turns:
  - user: |
      Our board's Python has no json module. Create minijson.py in the project root, with:

      - loads(text): parse objects, arrays, strings, numbers, true, false and null. Handle every
        string escape, including \uXXXX and surrogate pairs.
      - dumps(value): the reverse, on one line, escaping quotes, backslashes and control characters.
      - ParseError: a ValueError that loads raises, with the line and column of the mistake.

      Import nothing but re. Make it 120 to 200 lines with docstrings, and write the whole file
      in a single write_file call. It cannot be run here, so do not write or run tests.
    expect:
      files:
        minijson.py: ['^def loads\(', '^def dumps\(', '^class ParseError\b', '\A(?:.*\n){100}']
    solution:
      - think: A recursive descent parser, with regular expressions for the tokens, is enough.
        say: I'll write the module.
        calls:
          - name: write_file
            arguments:
              path: minijson.py
              content: |
                """Read and write JSON where the json module is missing."""

                import re

                _SPACE = re.compile(r"[ \t\r\n]*")
                _NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
                _PLAIN = re.compile(r'[^"\\\x00-\x1f]*')
                _UNIT = re.compile(r"\\u([0-9a-fA-F]{4})")
                _UNSAFE = re.compile(r'["\\\x00-\x1f]')
                _WORDS = {"true": True, "false": False, "null": None}
                _ESCAPES = {'"': '"', "\\": "\\", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
                _QUOTED = {char: "\\" + letter for letter, char in _ESCAPES.items()}


                class ParseError(ValueError):
                    """Malformed JSON. The line and column count from 1."""

                    def __init__(self, message, text, offset):
                        self.line = text.count("\n", 0, offset) + 1
                        self.column = offset - text.rfind("\n", 0, offset)
                        super().__init__(f"line {self.line}, column {self.column}: {message}")


                class _Parser:
                    """A position in the text, which each method moves past what it reads."""

                    def __init__(self, text):
                        self.text = text
                        self.at = 0

                    def error(self, message):
                        return ParseError(message, self.text, self.at)

                    def scan(self, pattern):
                        found = pattern.match(self.text, self.at)
                        if found:
                            self.at = found.end()
                        return found

                    def take(self, literal):
                        found = self.text.startswith(literal, self.at)
                        if found:
                            self.at += len(literal)
                        return found

                    def token(self, literal):
                        self.scan(_SPACE)
                        return self.take(literal)

                    def require(self, literal):
                        if not self.token(literal):
                            raise self.error(f"expected '{literal}'")

                    def value(self):
                        if self.token("{"):
                            return dict(self.items(self.member, "}"))
                        if self.token("["):
                            return self.items(self.value, "]")
                        if self.token('"'):
                            return self.string()
                        for word, meaning in _WORDS.items():
                            if self.take(word):
                                return meaning
                        number = self.scan(_NUMBER)
                        if not number:
                            raise self.error("expected a value")
                        return float(number[0]) if number[1] or number[2] else int(number[0])

                    def items(self, read, closer):
                        if self.token(closer):
                            return []
                        items = [read()]
                        while self.token(","):
                            items.append(read())
                        self.require(closer)
                        return items

                    def member(self):
                        self.require('"')
                        key = self.string()
                        self.require(":")
                        return key, self.value()

                    def string(self):
                        parts = [self.scan(_PLAIN)[0]]
                        while not self.take('"'):
                            parts.append(self.escape())
                            parts.append(self.scan(_PLAIN)[0])
                        return "".join(parts)

                    def escape(self):
                        if self.take("\\/"):
                            return "/"
                        for letter, char in _ESCAPES.items():
                            if self.take("\\" + letter):
                                return char
                        code = self.unit()
                        if 0xD800 <= code < 0xDC00:
                            low = self.unit()
                            if not 0xDC00 <= low < 0xE000:
                                raise self.error("expected a low surrogate")
                            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)
                        return chr(code)

                    def unit(self):
                        found = self.scan(_UNIT)
                        if not found:
                            raise self.error("expected an escape or a closing quote")
                        return int(found[1], 16)


                def loads(text):
                    """Return the value that text holds, or raise ParseError."""
                    parser = _Parser(text)
                    value = parser.value()
                    parser.scan(_SPACE)
                    if parser.at < len(text):
                        raise parser.error("text after the value")
                    return value


                def _quote(text):
                    def escape(found):
                        return _QUOTED.get(found[0], f"\\u{ord(found[0]):04x}")

                    return '"' + _UNSAFE.sub(escape, text) + '"'


                def dumps(value):
                    """Return value as one line of JSON. Keys must be strings."""
                    for word, meaning in _WORDS.items():
                        if value is meaning:
                            return word
                    if isinstance(value, str):
                        return _quote(value)
                    if isinstance(value, (list, tuple)):
                        return "[" + ", ".join(dumps(item) for item in value) + "]"
                    if isinstance(value, dict):
                        members = (f"{_quote(key)}: {dumps(item)}" for key, item in value.items())
                        return "{" + ", ".join(members) + "}"
                    if isinstance(value, (int, float)) and _NUMBER.match(repr(value)):
                        return repr(value)
                    raise ValueError(f"JSON cannot hold {value!r}")
      - think: The write succeeded, and the file cannot be run here.
        say: I created `minijson.py` with `loads`, `dumps` and `ParseError`. It has not been run.
