"""`report --html`: what the page holds, what it leaves out, and that foreign text stays text."""

import json
import shutil
from collections import Counter
from html.parser import HTMLParser

import harness
from common import RunCase, healthy, in_turn, listing, stalls

VOID_TAGS = {"meta"}
TAGS = VOID_TAGS | {
    *("html", "head", "title", "style", "body", "article", "header", "section", "figure"),
    *("figcaption", "h1", "h2", "h3", "h4", "p", "div", "span", "b", "i", "small", "pre"),
    *("code", "mark", "dl", "dt", "dd", "ol", "ul", "li", "details", "summary"),
}
ATTRIBUTES = {"lang", "charset", "http-equiv", "name", "content"}
ATTRIBUTES |= {"class", "style", "title", "aria-hidden"}

STALL = "The reply ended inside its thinking, so an agent sees an empty turn."
MARKUP = "<script>x</script>]]>\"'&lt;"
HOSTILE = MARKUP + "\0\x1b[2J"
SHOWN = MARKUP + "␀␛[2J"


class Node:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def descendants(self):
        for child in self.children:
            if isinstance(child, Node):
                yield child
                yield from child.descendants()

    def find(self, selector):
        """Takes tags and .classes, each within the one before."""
        first, _, rest = selector.partition(" ")
        found = [
            node
            for node in self.descendants()
            if first in (node.tag, *("." + c for c in node.attributes.get("class", "").split()))
        ]
        return [inner for node in found for inner in node.find(rest)] if rest else found

    def texts(self, selector):
        return [node.text.strip() for node in self.find(selector)]


class Parser(HTMLParser):
    """Accepts only the report's own tags and attributes, properly nested."""

    def __init__(self):
        super().__init__()
        self.open = [Node("", [])]

    def handle_starttag(self, tag, attrs):
        node = Node(tag, attrs)
        assert tag in TAGS and set(node.attributes) <= ATTRIBUTES, self.get_starttag_text()
        self.open[-1].children.append(node)
        if tag not in VOID_TAGS:
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag, f"stray </{tag}> at {self.getpos()}"

    def handle_data(self, data):
        self.open[-1].children.append(data)


def outcomes(node):
    """A strip of trials, with x for a failure and o for a pass."""
    return "".join(cell.attributes["class"] for cell in node.find(".strip i"))


class PageCase(RunCase):
    def page(self, *runs):
        self.run("report", *runs, "--html", "page.html", expect=(0, 1, 4))
        source = (self.dir / "page.html").read_text(encoding="utf-8")
        self.assertNotRegex(source, r"[\x00-\x08\x0b-\x1f\x7f]")
        parser = Parser()
        parser.feed(source)
        parser.close()
        self.assertEqual(len(parser.open), 1)
        return parser.open[0]

    def record(self, handler, *args, out="run", trials=1, **options):
        self.play(self.mock(handler), "-o", out, *args, trials=trials, expect=(0, 1), **options)
        return out

    def rewrite(self, changes):
        """Replace the trials of `run` by copies of its first, one for each change."""
        first = self.records("run")[0]
        lines = (json.dumps({**first, "trial": n, **c}) + "\n" for n, c in enumerate(changes, 1))
        self.write("run/trials.jsonl", "".join(lines))


class Overview(PageCase):
    def test_it_leads_with_the_verdict_the_server_and_the_rates(self):
        page = self.page(self.record(in_turn(healthy, stalls, healthy), trials=4))
        self.assertEqual(page.texts("h1"), [STALL])
        self.assertEqual(page.texts(".lead")[0], "This happened in 1 of 4 trials.")
        self.assertIn("qwendiag fix", page.texts(".lead")[1])
        self.assertIn(harness.MODEL, page.texts("header .server")[0])
        self.assertNotIn(str(self.dir), page.texts("header")[0])
        self.assertEqual(page.texts("h2")[0], "Failure rate by scenario")
        self.assertEqual(page.texts(".rates .figures"), ["1/4 · 25% (4.6%–70%)"])
        self.assertEqual(outcomes(page), "oxoo")
        self.assertEqual(page.find(".simulated") + page.find(".depth"), [])

    def test_it_may_fetch_and_run_nothing(self):
        page = self.page(self.record(healthy))
        metas = {m.attributes.get("http-equiv"): m.attributes for m in page.find("meta")}
        self.assertIn("default-src 'none'", metas["Content-Security-Policy"]["content"])
        self.assertNotRegex(page.texts("style")[0], r"url\(|@import")
        self.assertEqual(page.texts("h1"), ["Passed: 0 of 1 trial failed."])

    def test_a_simulation_is_labelled(self):
        self.run("run", "smoke", "--url", self.sim().url, "-n", 1, "-o", "run")
        self.assertEqual(len(self.page("run").find("header .simulated")), 1)

    def test_a_gate_shows_its_limit_and_its_sentence(self):
        page = self.page(
            self.record(in_turn(stalls, stalls, healthy), "--max-fail-rate", "5%", trials=100)
        )
        self.assertEqual(page.texts("h1"), [STALL])
        self.assertIn("Failed the gate", page.texts(".lead")[0])
        self.assertEqual(page.texts(".gate"), ["fail: the failure rate is above 5%"])
        self.assertEqual(page.find(".limit")[0].attributes["style"], "left:5.0%")

    def test_failures_that_cluster_are_called_so(self):
        page = self.page(self.record(in_turn(*[healthy] * 20, stalls), trials=40))
        self.assertIn("from trial 21 on", page.texts(".order .warning")[0])

    def test_a_trial_is_at_risk_at_every_depth_that_it_reached(self):
        self.record(stalls)
        early = {"prompt_tokens": 1000}
        late = {"prompt_tokens": 8000, "step": 5}
        self.rewrite([early] * 2 + [late] * 4 + [{**late, "mode": "ok"}] * 4)
        page = self.page("run")
        self.assertEqual(page.texts(".depth .label"), ["750–1,500 tokens", "6,000–12,000 tokens"])
        self.assertEqual([t.split()[0] for t in page.texts(".depth .figures")], ["2/10", "4/8"])

    def test_runs_are_compared(self):
        page = self.page(
            self.record(healthy, out="old", trials=12), self.record(stalls, out="new", trials=12)
        )
        self.assertEqual(page.texts(".comparison .label"), ["old", "new"])
        self.assertIn("12/12 with new, but 0/12 with old", page.texts(".comparison li")[0])
        self.assertEqual(len(page.find("article")), 2)

    def test_a_sweep_has_a_rate_for_each_setting(self):
        def handler(request):
            return (stalls if request.json["top_k"] == 5 else healthy)(request)

        page = self.page(self.record(handler, "--vary", "top_k=5,20", trials=12))
        self.assertEqual([t.split()[0] for t in page.texts(".rates .figures")], ["12/12", "0/12"])
        self.assertIn("top_k=5", page.texts(".comparison li")[0])

    def test_a_bisect_shows_its_fixes_and_every_trial_and_restart(self):
        result = self.run_json("bisect", "--demo", "-o", "run")
        page = self.page("run")
        self.assertRegex(" ".join(sorted(page.texts(".fix h2"))), "Fix: .*spec.* Fix: .*thinking")
        path = outcomes(page.find(".path")[0])
        self.assertEqual(len(path), result["trials"])
        self.assertEqual(path.count("x"), sum(c["failed"] for c in result["configurations"]))
        restarts = [text for text in page.texts(".path p") if text.startswith("Restarted")]
        self.assertEqual(len(restarts), result["restarts"])

    def test_a_bisect_is_headed_by_its_failure_and_its_fixes_share_an_axis(self):
        self.run("bisect", "--demo", "-o", "run")
        manifest = json.loads((self.dir / "run/run.json").read_text())
        for fix, trials in zip(manifest["result"]["fixes"], (40, 4000)):
            fix["before"].update(failed=20, trials=trials)
            fix["after"].update(failed=0, trials=trials)
        self.write("run/run.json", manifest)
        page = self.page("run")
        self.assertEqual(page.texts("h1"), [STALL])
        self.assertEqual(page.find("header")[0].attributes["class"], "fail")
        self.assertIn("Make any one of these changes", page.texts(".lead")[1])
        self.assertEqual(len(page.find(".effects .axis")), 1)
        points = [point.attributes["style"] for point in page.find(".effects .point")]
        self.assertEqual(points, ["left:50.0%", "left:0.0%", "left:0.5%", "left:0.0%"])
        self.assertIn("as it is", page.texts(".rates .label"))
        for selector in (".label", "dt", "h3", "summary span", "figcaption"):
            self.assertNotRegex(" ".join(page.texts(selector)), "survey|current|cleared|flatters")

    def test_other_failures_are_not_counted_as_the_one_in_the_headline(self):
        replies = in_turn(stalls, healthy, harness.error(500, "oops"), stalls, healthy)
        page = self.page(self.record(replies, trials=5))
        self.assertEqual(page.texts("h1"), [STALL])
        self.assertIn("2 of 5 trials, and 1 more failed in another way", page.texts(".lead")[0])


class Transcripts(PageCase):
    def test_the_parts_stand_apart_and_decay_is_marked_from_its_start(self):
        def handler(request):
            return harness.chat(request, "The answer is" + "!" * 900, reasoning="Easy.")

        page = self.page(self.record(handler))
        self.assertEqual(page.texts("details .prompt"), ["Say hello."])
        self.assertEqual(page.texts("details .thinking"), ["Easy."])
        self.assertEqual(page.texts("details .answer mark"), ["!" * 900])

    def test_a_long_text_is_cut_in_the_middle(self):
        thinking = "First, " + " ".join(f"größe {n * n} is a square." for n in range(40_000))
        self.record(lambda request: harness.chat(request, reasoning=thinking), "--no-abort")
        page = self.page("run")
        shown = page.texts(".thinking")[0]
        self.assertLess(len(shown), 5000)
        self.assertTrue(shown.startswith(thinking[:100]) and shown.endswith(thinking[-100:]))
        self.assertIn("characters left out", page.texts(".thinking .cut")[0])
        self.assertNotIn("\ufffd", shown)

    def test_foreign_text_stays_text(self):
        def handler(request):
            call = harness.tool_call(HOSTILE, HOSTILE)
            return harness.chat(
                request, HOSTILE, reasoning=HOSTILE, calls=[call], finish_reason="<script>\x1b"
            )

        self.write("hostile.json", {"name": "hello", "turns": [{"user": HOSTILE}]})
        server = self.mock(handler, listing(MARKUP))
        self.play(server, "-o", "run", scenario="hostile.json", expect=1)
        # No scenario may have such a name, but a directory can claim one.
        manifest = json.loads((self.dir / "run/run.json").read_text())
        manifest["scenarios"][0]["name"] = HOSTILE
        self.write("run/run.json", manifest)
        self.rewrite([{"scenario": HOSTILE}])
        (self.dir / "run").rename(self.dir / "<img>")

        page = self.page("<img>")
        for part in (".prompt", ".thinking", ".answer", ".call", "h4 mark", ".rates .label"):
            self.assertEqual(page.texts(part), [SHOWN], part)
        self.assertIn(MARKUP, page.texts(".server")[0])
        self.assertIn("finish_reason <script>␛", page.texts("details")[0])

    def test_nothing_outside_the_directory_is_read(self):
        self.record(stalls)
        inside = self.dir / "run" / self.records("run")[0]["saved"]
        outside = self.dir / "run-beside"
        shutil.copytree(inside, outside)
        self.write(outside / "request.json", {"messages": [{"role": "user", "content": "Mine."}]})
        (self.dir / "run/link").symlink_to(outside)
        (inside / "request.json").unlink()
        (inside / "request.json").symlink_to(outside / "request.json")
        paths = ["../run-beside", str(outside), "link", "missing", ""]
        self.rewrite([{}, *({"saved": path} for path in paths)])

        page = self.page("run")
        self.assertNotIn("Mine.", page.text)
        self.assertEqual(len(page.find("details .warning")), 6)
        self.assertEqual(page.texts("details mark"), ["Let me think about"] * 6)

    def test_a_large_run_shows_a_fair_selection(self):
        self.record(stalls, trials=3)
        changes = [{} if n % 3 == 0 else {"mode": "ok"} for n in range(10_000)]
        changes[9000] = {"mode": "hang"}
        self.rewrite(changes)

        page = self.page("run")
        self.assertLess((self.dir / "page.html").stat().st_size, 1 << 20)
        self.assertEqual(Counter(page.texts("summary b")), {"stop-in-thinking": 39, "hang": 1})
        self.assertGreater(int(page.texts("summary span")[-1].split()[-1]), 9000)
        self.assertIn("3,294 left out", page.texts(".transcripts .note")[0])
        self.assertEqual(len(page.find(".bins i")), 60)
