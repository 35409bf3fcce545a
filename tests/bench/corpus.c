/*
 * Measures the detectors of classify/degeneration.h on JSON Lines files of chat
 * completions. What they flag is a false alarm in a file of healthy replies,
 * and a catch in a file of degenerate ones. With -v, prints every verdict.
 *
 * It also counts what `watch` would nudge, recover and hold back, had tools been offered.
 */
#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "classify/degeneration.h"
#include "classify/recovery.h"
#include "trial/nudge.h"

enum { PIECE = 4, FIELDS = 3 };

#define CALL                                                                                       \
	"<tool_call>\n<function=read_file>\n<parameter=path>\na.c\n</parameter>\n</function>\n</"  \
	"tool_call>"

/* Replies that are made of a real one's thinking or answer, with more added. */
static const struct staging {
	const char *name;
	const char *after_thinking, *after_answer, *whole_answer;
} stagings[] = {
	{ "a fenced call after the answer", .after_answer = "\n\n```\n" CALL "\n```" },
	{ "a call that is shown after it", .after_answer = "\n\nA call looks so:\n" CALL },
	{ "a draft, then more thinking", .after_thinking = "\n\n" CALL "\nNo, wait." },
	{ "a draft, then an answer", .after_thinking = "\n\n" CALL, .whole_answer = "Done." },
	{ "an announced call after the answer",
	  .after_answer = "\n\nLet me read the file:\n" CALL },
	{ "a call as the whole answer", .after_thinking = "", .whole_answer = CALL },
	{ "a call that ends the thinking", .after_thinking = "\n\n" CALL },
};

struct totals {
	size_t replies, verdicts[MODE_OK + 1], streamed, pieces;
	clock_t cpu;

	size_t nudged, recovered;
	size_t staged[ARRAY_LEN(stagings)], staged_recovered[ARRAY_LEN(stagings)];
	size_t watched, delayed, most_held; /* pieces, and bytes */
	clock_t watching_cpu;
};

static const char offers_tools[] =
	"{\"messages\": [{\"role\": \"user\", \"content\": \"Go on.\"}], \"tools\": "
	"[{\"function\": {\"name\": \"read_file\", \"parameters\": {}}}]}";

static const cJSON *member(const cJSON *object, const char *name)
{
	return cJSON_GetObjectItemCaseSensitive(object, name);
}

static size_t stream(const char *text, struct totals *t)
{
	struct degeneration_monitor watch = { 0 };
	size_t len = strlen(text), cut = 0;
	clock_t start = clock();

	for (size_t at = 0; at < len && !cut; t->pieces++) {
		at = MIN(at + PIECE, len);
		cut = degeneration_monitor_feed(&watch, text, at);
	}
	t->cpu += clock() - start;
	return cut;
}

/* White space at the end always waits for the next piece, and is not counted. */
static void hold_back(const struct buf *text, struct totals *t)
{
	struct recovery_monitor monitor = { 0 };
	struct buf seen = { text->data };
	clock_t start = clock();

	for (; seen.len < text->len; t->watched++) {
		seen.len = MIN(seen.len + PIECE, text->len);

		size_t clear = recovery_clear_length(&monitor, &seen);
		size_t held = span_trim((struct span){ seen.data + clear, seen.len - clear }).len;

		t->delayed += held > 0;
		t->most_held = MAX(t->most_held, held);
	}
	t->watching_cpu += clock() - start;
}

static void stage_calls(const struct reply *real, const cJSON *request, struct totals *t)
{
	for (size_t i = 0; i < ARRAY_LEN(stagings); i++) {
		const struct staging *s = &stagings[i];
		struct reply reply = { .has_choice = true,
			               .done = true,
			               .finish_reason = xstrdup("stop") };
		struct recovery recovery;

		if (s->after_answer)
			buf_addf(&reply.content, "%s%s", buf_str(&real->content), s->after_answer);
		else
			buf_addf(&reply.reasoning, "%s%s", buf_str(&real->reasoning),
			         s->after_thinking);
		buf_adds(&reply.content, text_or(s->whole_answer, ""));
		if (s->after_answer || real->reasoning.len) {
			t->staged[i]++;
			t->staged_recovered[i] += recovery_find(&reply, request, &recovery);
			recovery_release(&recovery);
		}
		reply_release(&reply);
	}
}

static void measure_rescue(const cJSON *body, bool verbose, struct totals *t)
{
	cJSON *request = json_parse(offers_tools, strlen(offers_tools), JSON_STRICT, NULL);
	struct reply reply = { .done = true };
	struct recovery recovery;
	struct finding finding;

	reply_absorb(&reply, body);
	classify(&(struct facts){ &reply, request }, &finding);

	bool nudged = nudge_may_help(request, &reply, &finding);

	if (nudged && verbose)
		printf("%zu\tnudged\t%s\t%s\n", t->replies, modes[finding.mode].name,
		       finding.evidence);
	t->nudged += nudged;
	t->recovered += recovery_find(&reply, request, &recovery);
	stage_calls(&reply, request, t);
	hold_back(&reply.reasoning, t);
	hold_back(&reply.content, t);
	recovery_release(&recovery);
	reply_release(&reply);
	cJSON_Delete(request);
}

static void print_rescue(const struct totals *t)
{
	printf("  rescue    %zu nudged, %zu recovered\n"
	       "  held      %zu of %zu pieces, %zu bytes at most, %.3f us of CPU per piece\n",
	       t->nudged, t->recovered, t->delayed, t->watched, t->most_held,
	       1e6 * (double)t->watching_cpu / CLOCKS_PER_SEC / (double)MAX(t->watched, 1U));
	for (size_t i = 0; i < ARRAY_LEN(stagings); i++)
		printf("  staged    %zu of %zu recovered: %s\n", t->staged_recovered[i],
		       t->staged[i], stagings[i].name);
}

static void measure_reply(const cJSON *reply, bool verbose, struct totals *t)
{
	static const char *const names[FIELDS] = { "reasoning", "reasoning_content", "content" };
	const cJSON *choice = cJSON_GetArrayItem(member(reply, "choices"), 0);
	const cJSON *message = member(choice, "message");
	bool at_limit = text_equal(json_string(choice, "finish_reason"), "length");
	const char *last = "";
	struct degeneration found = { 0 };
	size_t cut = 0;

	for (size_t i = 0; i < FIELDS; i++) {
		const char *text = cJSON_GetStringValue(member(message, names[i]));

		if (!text || !*text)
			continue;
		last = text;
		if (!cut)
			cut = stream(text, t);
	}

	enum mode mode =
		degeneration_find(last, strlen(last), at_limit ? TEXT_CUT : TEXT_FINISHED, &found);

	t->verdicts[mode]++;
	t->replies++;
	t->streamed += cut > 0;
	if (verbose)
		printf("%zu\t%s\t%zu\t%s\n", t->replies, modes[mode].name, cut, found.evidence);
	measure_rescue(reply, verbose, t);
}

static bool measure_file(const char *path, bool verbose)
{
	FILE *file = fopen(path, "r");
	struct totals t = { 0 };
	char *line = NULL;
	size_t cap = 0;
	bool ok = true;

	if (!file) {
		perror(path);
		return false;
	}
	while (ok && getline(&line, &cap, file) > 0) {
		cJSON *reply = cJSON_Parse(line);

		if (reply)
			measure_reply(reply, verbose, &t);
		else
			fprintf(stderr, "%s:%zu: not JSON\n", path, t.replies + 1);
		ok = reply != NULL;
		cJSON_Delete(reply);
	}
	free(line);
	fclose(file);
	if (!ok)
		return false;
	printf("%s: %zu replies\n"
	       "  whole     %zu flagged (%zu garbage, %zu loop, %zu word-salad)\n"
	       "  streamed  %zu cut off, %.3f us of CPU per %d-byte piece\n",
	       path, t.replies, t.replies - t.verdicts[MODE_OK], t.verdicts[MODE_GARBAGE],
	       t.verdicts[MODE_LOOP], t.verdicts[MODE_WORD_SALAD], t.streamed,
	       1e6 * (double)t.cpu / CLOCKS_PER_SEC / (double)MAX(t.pieces, 1U), PIECE);
	print_rescue(&t);
	return true;
}

int main(int argc, char **argv)
{
	bool verbose = argc > 1 && text_equal(argv[1], "-v");

	if (argc < 2 + verbose) {
		fprintf(stderr, "usage: %s [-v] FILE.jsonl...\n", argv[0]);
		return 2;
	}
	for (int i = 1 + verbose; i < argc; i++)
		if (!measure_file(argv[i], verbose))
			return 1;
	return 0;
}
