#!/usr/bin/env python3
"""Print healthy passages of every kind, as chat completions, one a line.

They come from the Debian packages and folders that are named: prose in many languages, code, data
and drawings. With --made, they are what a model writes on request and packages seldom hold, such as
chess boards.
"""

import argparse
import gzip
import html
import io
import json
import random
import re
import string
import struct
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

PASSAGE = 1200  # characters
PER_FILE = 200


def messages(catalogue: bytes) -> str:
    """The translations in a gettext catalogue."""
    count, _, table = struct.unpack_from("<3I", catalogue, 8)
    places = (struct.unpack_from("<2I", catalogue, table + 8 * i) for i in range(1, count))
    return "\n".join(catalogue[at : at + size].decode() for size, at in places).replace("\0", "\n")


def readable(name: str, data: bytes, rng: random.Random) -> str:
    """A file's text. Mostly it loses its markup and is unwrapped, as a model would write it."""
    if name.endswith((".gz", ".dz")):
        name, data = name[:-3], gzip.decompress(data)
    text = messages(data) if name.endswith(".mo") else data.decode()
    if rng.random() < 0.15:
        return text
    if name.endswith((".html", ".page")):
        text = re.sub(r"</(tr|p|li|div|h\d)>|<br */?>", "\n", re.sub("</t[dh]>", " | ", text))
        text = re.sub(r"(?s)<(script|style|head)\b.*?</\1>|<[^>]*>", "", text)
        text = re.sub(r"\n\s*\n", "\n\n", html.unescape(text))
    elif "/man/" in name:
        text = re.sub(r"(?m)^[.'].*\n|\\f.|\\", "", text)
    elif "endless-sky" in name:
        text = "\n\n".join(re.findall(r"`\s*(.{60,})`", text))
    elif not re.search(r"/(doc|fortunes|dictd|pod|descript)/|^\./[^/]*$", name):
        return text
    return re.sub(r"(?<=[^\n]{50})\n[ \t]*(?=\w)", " ", text.replace("\n%\n", "\n\n"))


def files(source: Path) -> Iterator[tuple[str, bytes]]:
    if source.is_dir():
        yield from ((f"./{path.name}", path.read_bytes()) for path in sorted(source.iterdir()))
        return
    packed = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", source])
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()


def passages(source: Path, rng: random.Random) -> Iterator[tuple[str, str]]:
    for name, data in files(source):
        try:
            text = readable(name, data, rng)
        except (UnicodeError, OSError, struct.error):
            continue
        starts = range(0, 0 if "\0" in text else len(text) - PASSAGE // 3, PASSAGE)
        for start in rng.sample(starts, min(len(starts), PER_FILE)):
            yield name, text[start : start + PASSAGE]


def grid(rng: random.Random) -> str:
    cells = rng.choice(
        [
            "rnbqkpppRNBQKPPP" + "." * 24,
            "♜♞♝♛♚♟♟♖♘♗♕♔♙♙" + "·" * 20,
            "XO ",
            "##..",
            "01",
            "000000001",
            "123456789....",
            "⬜⬛🟥",
            string.ascii_uppercase,
            "|/\\_-   ()o*",
            ["true", "false", "null"],
            ["yes", "no", "n/a", "✓"],
            ["up", "down", "left", "right"],
            ["wK", "wP", "wP", "bQ", "bP", "bN", "--", "--", "--"],
        ]
    )
    gap, width = rng.choice(["", " ", "  ", ", ", ",", " | ", "\t"]), rng.randint(3, 30)
    if rng.random() < 0.25:  # mostly or wholly blank
        blank = rng.choice([*cells, "empty", "None", "free", "_"])
        cells = [blank] * 40 + rng.choices(cells, k=rng.choice([0, 1, 4]))
    row = rng.choice(["{1}", "{0} {1}", "| {1} |", "[{1}],", "{0} | {1} |\n  +---+---+---+"])
    lines = (row.format(n + 1, gap.join(rng.choices(cells, k=width))) for n in range(width))
    return "\n".join(lines) + "\n"


def keys(rng: random.Random) -> str:
    letters = string.ascii_letters + string.digits
    alphabet = rng.choice(
        [
            letters + "+/",
            letters + "!@#$%&*()?;",
            letters + string.punctuation,
            string.hexdigits[:16],
            string.digits,
            string.ascii_lowercase,
            "ACGT",
            "acgt",
            "01",
            "ab ",
            "()[]{}<>",
            "+-<>[].,",
            "abcxy(){};=.,",
            "ACDEFGHIKLMNPQRSTVWY",
        ]
    )
    width, line = rng.choice([12, 16, 32, 64, 76]), rng.choice(["{1}", "{0}. {1}", "- `{1}`"])
    if len(alphabet) <= 64 and alphabet != string.ascii_lowercase and rng.random() < 0.3:
        # Encoded data has runs of padding, and an alignment has gaps.
        runs = rng.choice([[""], ["A", "/"], ["-"]])
        return "".join(
            "".join(rng.choices(alphabet, k=rng.randint(1, 150)))
            + rng.choice(runs) * rng.randint(0, rng.choice([12, 900]))
            for _ in range(20)
        )
    lines = range(rng.randint(3, 40))
    return "\n".join(line.format(n + 1, "".join(rng.choices(alphabet, k=width))) for n in lines)


def moves(rng: random.Random) -> str:
    def move() -> str:
        piece = rng.choice(["", "", "N", "B", "R", "Q", "K", "Nx", "Bx", "ex", "Rf"])
        return f"{piece}{rng.choice('abcdefgh')}{rng.randint(1, 8)}{rng.choice(['', '', '', '+'])}"

    def position() -> str:
        cells = ("".join(rng.choices("rnbqkpppRNBQKPPP" + "." * 24, k=8)) for _ in range(8))
        return re.sub(r"\.+", lambda empty: str(len(empty[0])), "/".join(cells)) + " w KQkq - 0 9"

    gap = rng.choice(" \n")
    if rng.random() < 0.3:
        return "\n".join(f"{n + 1}. {move()} {position()}" for n in range(20))
    return gap.join(f"{n + 1}. {move()} {move()}" for n in range(rng.randint(10, 80)))


def word_list(words: list[str], rng: random.Random) -> str:
    listed = rng.sample(sorted(set(words)), len(set(words)))
    gap = rng.choice(
        [", ", ", ", "\n", "\n- ", '", "', " #", "; ", "、", " → ", "→", "/", "・", " and the "]
    )
    ending = rng.choice(["", "", "", ".txt", ".py", "()", ".example.com"])
    return (" " if ending and rng.random() < 0.5 else gap).join(word + ending for word in listed)


def classes(words: list[str], rng: random.Random) -> str:
    """Runs of short hyphenated names, as utility CSS and the options of a command have."""
    stems = [word.lower()[: rng.randint(1, 7)] for word in rng.choices(words, k=40)]
    lead = rng.choice([[""] * 5 + [f"{stem}:" for stem in stems[:3]], ["-", "--"]])

    def name() -> str:
        number = [str(rng.choice([0, 1, 2, 4, 50, 500]))] * (rng.random() < 0.4)
        return rng.choice(lead) + "-".join(rng.choices(stems, k=rng.randint(1, 3)) + number)

    line = rng.choice(['<div class="{}">', "  @apply {};", '    "{}",', "  {} \\"])
    runs = (" ".join(name() for _ in range(rng.randint(3, 40))) for _ in range(10))
    return "\n".join(map(line.format, runs))


def table(words: list[str], rng: random.Random) -> str:
    """Rows of words in any script, numbers and symbols, as Markdown, CSV or the like."""
    kinds: list[Callable[[], str]] = [
        lambda: rng.choice(words),
        lambda: rng.choice(words[:4]),
        lambda: " ".join(rng.choices(words, k=rng.randint(1, 3))).capitalize(),
        lambda: str(rng.randrange(10 ** rng.randint(1, 5))),
        lambda: f"{rng.uniform(-9, 99):.2f}",
        lambda: chr(rng.randint(0x1F300, 0x1F64F)),
        lambda: chr(rng.randint(0x2190, 0x22FF)),
    ]
    columns = rng.choices(kinds, weights=[5, 2, 2, 3, 2, 1, 1], k=rng.randint(2, 8))
    row, gap = rng.choice(
        [("| {} |", " | "), ("{}", ","), ("{}", "\t"), ("- {}", " - "), ("{}", " ")]
    )
    width = rng.choice([0, 0, 8, 14, 24, 40])
    return "\n".join(
        row.format(gap.join(cell().ljust(width) for cell in columns)) for _ in range(60)
    )


def filler(words: list[str], rng: random.Random) -> str:
    """Tidy sentences without sense, such as lorem ipsum. An unknown language looks the same."""
    if rng.random() < 0.3:
        sounds = [start + vowel for start in "bcdfghklmnprstvw" for vowel in "aeiou"]
        invented = ["".join(rng.choices(sounds, k=rng.randint(1, 4))) for _ in range(400)]
        short = rng.choice([[], ["of the", "the", "and", "in a"], ["na", "wa", "ya", "ke"]])
        words = rng.sample(invented + short * 25, len(invented))
    stock, least = words[: rng.choice([20, 60, 200, 1000])], rng.randint(3, 10)
    dress, pause = rng.choice([str.capitalize, str.capitalize, str.lower]), rng.choice([0, 0.1])
    text = ""
    while len(text) < PASSAGE:
        chosen = rng.choices(stock, k=rng.randint(least, 2 * least))
        sentence = " ".join(word + "," * (rng.random() < pause) for word in chosen)
        text += dress(sentence.rstrip(",")) + rng.choice([". "] * 7 + [".\n\n"])
    return text


def foreign(text: str, rng: random.Random) -> str:
    """The text with its letters exchanged, which stands for the languages that no package has."""
    table = {}
    for letters in "aeiou", "bcdfghjklmnpqrstvwxyz":
        table |= dict(zip(letters, rng.sample(letters, len(letters)), strict=True))
    for letter in rng.sample(string.ascii_lowercase, rng.randint(0, 3)):
        table[letter] = rng.choice([*"äéñšøıŋọế", "'", "k'", "ng", "tz", "aa"])
    if rng.random() < 0.3:  # Some make one word of what English says in several.
        text = re.sub("(?<=[a-z]) (?=[a-z])", lambda _: " " * (rng.random() < 0.5), text)
    capitals = {old.upper(): new.capitalize() for old, new in table.items()}
    return text.translate(str.maketrans(table | capitals))


def dialect(text: str, rng: random.Random) -> str:
    """The text as slang or an accent has it: many words are spelled otherwise, each in one way."""

    def respell(word: str) -> str:
        at = rng.randrange(len(word))
        before, letter, after = word[:at], word[at], word[at + 1 :]
        return rng.choice(
            [
                before + after or word,
                before + after[:1] + letter + after[1:],
                before + rng.choice("aeiouhkwyz'") + after,
                word + rng.choice(["z", "y", "a", word[-1]]),
                word[:-1] + "'",
                (word[:-1] or word).capitalize() if len(word) < 4 else word,
                rng.choice("248unr") if len(word) < 4 else word,
            ]
        )

    text, share = rng.choice([str, str.lower])(text), rng.uniform(0.1, 0.8)
    text = re.sub(",", lambda _: rng.choice([",", "", " and"]), text)
    words = sorted(set(re.findall("[a-z]+", text)))
    spelling = {word: respell(word) for word in words if rng.random() < share}
    return re.sub(r"\b[a-z]+\b", lambda word: spelling.get(word[0], word[0]), text)


def rows(lines: list[str], words: list[str], rng: random.Random) -> str:
    """Lines that differ in a number or a word at most. The rules for cycles judge those."""
    line, step = rng.choice(lines), rng.choice([1, 1, -1, 7, 613])
    half = line.rfind(" ", 0, len(line) // 2) + 1
    shape = rng.choice(
        ["{0}{1}", "{0}{1} {2}", "{2}. {0}{1}", "{2} {0}{2} {1}", "{0}{3} {1}", "{4}{2}"]
    )
    numbers = (abs(100 * (step < 0) + n * step) % 9999 for n in range(1, 200))
    return rng.choice(["\n", "\n", ".\n", " ", ", "]).join(
        shape.format(line[:half], line[half:], number, rng.choice(words), words[0])
        for number in numbers
    )


def song(words: list[str], rng: random.Random) -> str:
    """Verses of running words, and a chorus that comes back."""

    def verse() -> str:
        at, size = rng.randrange(len(words)), rng.randint(4, 8)
        lines = (" ".join(words[at + n * size :][:size]) for n in range(rng.randint(2, 6)))
        return "\n".join(line.capitalize() for line in lines)

    chorus, gap = verse(), rng.choice(["\n", "\n\n", "\n\n[Chorus]\n"])
    return "\n\n".join(verse() + (gap + chorus) * rng.randint(1, 4) for _ in range(6))


def expression(rng: random.Random) -> str:
    """A long answer in very few words: a formula of logic, or the steps of a way."""
    truth = ["and", "or", "or not", "and not"]
    terms, links = rng.choice(
        [
            (["true", "false"], truth),
            (["True", "False", "( not True )", "( False )"], truth),
            (["p", "q", "r", "¬p", "(q)"], ["∧", "∨", "→"]),
            (["up", "down", "left", "right"], [""]),
            (["north,", "south,", "east,", "west,"], ["", "", "then"]),
            (["R", "U", "F", "R'", "U'", "L2", "D2"], [""]),
        ]
    )
    steps = (f"{rng.choice(terms)} {rng.choice(links)}".strip() for _ in range(rng.randint(30, 90)))
    return " ".join(steps)


def algebra(rng: random.Random) -> str:
    """Equations in Unicode, with a few variables that come back."""
    names = rng.sample("abcfgnxyzEBRLαβγδεθλμνρσφψωΓΔΩ", rng.randint(2, 12))
    indices = rng.sample(
        [*"₀₁₂₃₄ᵢⱼₖₙ²³ⁿᵏ′", "ᵢⱼ", "₁²", "₂²", "μν", "", "", ""], rng.randint(3, 12)
    )
    signs = rng.sample([" + ", " − ", " - ", "", "", "·", "×", "/", " ∩ ", " ⊗ ", " * "], 4)
    forms = ["({})", "√({})", "∇×({})", "|{}|", "∑ {}", "∫ {} dx", "⟨{}⟩", "∂({})/∂t", "f({})"]
    forms = rng.sample(forms, 3)

    def side(depth: int) -> str:
        if not depth or rng.random() < 0.2:
            return rng.choice([*names * 3, "2", "1", "π", "½"]) + rng.choice(indices)
        if rng.random() < 0.25:
            return rng.choice(forms).format(side(depth - 1))
        return side(depth - 1) + rng.choice(signs) + side(depth - 1)

    def line() -> str:
        lead = rng.choice(["", "", "", "", "⇒ ", "So ", "∀x∈ℝ: ", "Expanding: ", "= "])
        return lead + rng.choice([" = "] * 4 + [" ≤ ", " ≈ ", " → "]).join([side(2), side(4)])

    return rng.choice(["\n", "\n\n", ",\n\n"]).join(line() for _ in range(40))


def split(text: str, rng: random.Random) -> str:
    """The text as a server sends it that splits some characters, such as dashes, between chunks."""
    share, invalid = rng.uniform(0.01, 0.12), "\ufffd" * rng.randint(2, 4)
    text = re.sub(" ", lambda _: " — " if rng.random() < share else " ", text)
    return "".join(
        invalid if c == "—" or (not c.isascii() and rng.random() < share) else c for c in text
    )


def prosiness(text: str) -> int:
    return len(re.findall("[a-z] [a-z]", text))


def made(texts: list[str], rng: random.Random) -> str:
    """Some text, and then what was asked for."""
    source = "\n".join(rng.sample(texts, 4))
    # Chinese and Japanese have no spaces, so a few characters stand for a word.
    words = re.findall(r"[\u3040-\u9fff]{2,4}|[^\W\d_]{2,}", source) or ["word"]
    lines = [line for line in source.split("\n") if 12 < len(line) < 120] or ["The line."]
    board = grid(rng)
    asked: list[Callable[[], str]] = [
        lambda: board,
        lambda: grid(rng) + grid(rng),
        lambda: "".join(f"\nAfter step {n}:\n{board}" for n in range(4)),
        lambda: keys(rng),
        lambda: moves(rng),
        lambda: word_list(words, rng),
        lambda: filler(words, rng),
        lambda: foreign(max(rng.sample(texts, 4), key=prosiness), rng),
        lambda: foreign(max(rng.sample(texts, 8), key=prosiness), rng),
        lambda: dialect(max(rng.sample(texts, 32), key=prosiness), rng),
        lambda: expression(rng),
        lambda: algebra(rng),
        lambda: split(foreign(max(rng.sample(texts, 4), key=prosiness), rng), rng),
        lambda: split(rng.choice(texts), rng),
        lambda: rows(lines, words, rng),
        lambda: rows(lines, words, rng),
        lambda: table(words, rng),
        lambda: classes(re.findall("[A-Za-z]+", source) or words, rng),
        lambda: song(re.findall(r"[\w']+", max(rng.sample(texts, 8), key=prosiness)) or words, rng),
    ]
    return f"{rng.choice(texts)[: rng.randint(0, 300)]}:\n\n{rng.choice(asked)()[:PASSAGE]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", type=Path, nargs="+", help=".deb files, or folders")
    parser.add_argument("--most", type=int, default=4000, help="passages from a package")
    parser.add_argument("--made", type=int, default=0, help="print so many made-up ones instead")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    found = []
    for package in args.packages:
        every = list(passages(package, rng))
        chosen = rng.sample(every, min(len(every), args.most))
        found += [(package.name.split("_")[0] + name[1:], text) for name, text in chosen]
    if args.made:
        texts = [text for _, text in found]
        found = [("made", made(texts, rng)) for _ in range(args.made)]
    for source, text in found:
        choice = {"message": {"content": text}, "finish_reason": "length"}
        print(json.dumps({"source": source, "choices": [choice]}, ensure_ascii=False))


if __name__ == "__main__":
    main()
