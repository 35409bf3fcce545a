#include "scenario/generate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "protocol/message.h"

enum {
	MAX_LINES = 100000,
	MAX_GENERATORS = 32,
	MAX_BYTES = 32 << 20,
	FILE_BYTES = 6000,
	FILE_OVERHEAD_BYTES = 180, /* its call and markup, as text of the same density */
};

static const struct doc_key generator_keys[] = {
	{ "lines", DOC_COUNT | DOC_REQUIRED },
	{ "seed", DOC_COUNT },
	{ "line", DOC_TEXT | DOC_REQUIRED },
	{ NULL },
};

/* Reads an integer of up to 15 digits; NULL if there is none. */
static const char *read_integer(const char *s, int64_t *value)
{
	size_t sign = *s == '-', digits = strspn(s + sign, "0123456789");

	*value = strtoll(s, NULL, 10);
	return digits && digits <= 15 ? s + sign + digits : NULL;
}

static void add_choice(struct buf *out, const char *field, const char *end, struct rng *rng)
{
	uint64_t count = 1;

	for (const char *p = field; p < end; p++)
		count += *p == '|';
	for (uint64_t skip = rng_below(rng, count); skip; skip--)
		field += strcspn(field, "|") + 1;
	buf_add(out, field, strcspn(field, "|}"));
}

/* False if what stands between these braces is no field. */
static bool add_field(struct buf *out, const char *field, const char *end, int64_t number,
                      struct rng *rng)
{
	int64_t low, high;
	const char *dots = read_integer(field, &low);

	if (text_starts(field, "n}"))
		buf_addf(out, "%" PRId64, number);
	else if (text_starts(dots, "..") && read_integer(dots + 2, &high) == end && low <= high)
		buf_addf(out, "%" PRId64,
		         low + (int64_t)rng_below(rng, (uint64_t)(high - low) + 1));
	else if (memchr(field, '|', (size_t)(end - field)))
		add_choice(out, field, end, rng);
	else
		return false;
	return true;
}

static void add_line(struct buf *out, const char *template, int64_t number, struct rng *rng)
{
	for (const char *p = template; *p; p++) {
		const char *end = *p == '{' ? p + 1 + strcspn(p + 1, "{}") : p;

		if (*p == '{' && *end == '}' && add_field(out, p + 1, end, number, rng))
			p = end;
		else
			buf_addc(out, *p);
	}
	buf_addc(out, '\n');
}

struct expansion {
	char *placeholder;
	struct buf lines;
	size_t uses, room;
};

/* False if there is no room. */
static bool substitute(struct expansion *x, cJSON *node)
{
	struct buf text = { 0 };
	size_t uses = 0;

	if (!node)
		return true;
	for (const char *p = node->valuestring; (p = strstr(p, x->placeholder)); p++)
		uses++;
	if (!uses)
		return true;
	if (uses * x->lines.len > x->room)
		return false;
	x->room -= uses * x->lines.len;
	x->uses += uses;
	buf_adds(&text, node->valuestring);
	buf_replace(&text, x->placeholder, buf_str(&x->lines));
	xtake(&node->valuestring, buf_detach(&text));
	return true;
}

static bool substitute_everywhere(struct expansion *x, cJSON *scenario)
{
	bool fits = substitute(x, json_get(scenario, "system"));

	json_foreach(turn, json_get(scenario, "turns"))
		fits = fits && substitute(x, json_get(turn, "user"));
	json_foreach(file, json_get(scenario, "workspace"))
		fits = fits && substitute(x, file);
	return fits;
}

static int expand_one(const struct doc *doc, cJSON *scenario, cJSON *generator, size_t *room)
{
	if (doc_check(doc, generator, generator_keys, "a generator") < 0)
		return -1;

	const char *template = json_string(generator, "line");
	int64_t lines = json_integer(generator, "lines", 0);

	if (lines > MAX_LINES || (size_t)lines * strlen(template) > *room)
		return doc_fail(doc, generator,
		                "this would pass 100,000 lines or 32 MiB; generate less");

	struct expansion x = { .placeholder = xasprintf("{{%s}}", generator->string),
		               .room = *room };
	struct rng rng = { (uint64_t)json_integer(generator, "seed", 0) };
	int rc = 0;

	for (int64_t n = 1; n <= lines; n++)
		add_line(&x.lines, template, n, &rng);
	if (!substitute_everywhere(&x, scenario))
		rc = doc_fail(doc, generator,
		              "the generated text would pass 32 MiB; generate less");
	else if (!x.uses)
		rc = doc_fail(doc, generator,
		              "this generator is never used; write %s where its lines belong",
		              x.placeholder);
	*room = x.room;
	free(x.placeholder);
	buf_release(&x.lines);
	return rc;
}

int generate_expand(const struct doc *doc, cJSON *scenario)
{
	const cJSON *generators = json_get(scenario, "generate");
	size_t room = MAX_BYTES;

	if (cJSON_GetArraySize(generators) > MAX_GENERATORS)
		return doc_fail(doc, generators, "there are over 32 generators; use fewer");
	json_foreach(generator, generators)
		if (expand_one(doc, scenario, generator, &room) < 0)
			return -1;
	json_remove(scenario, "generate");
	return 0;
}

#define NOUN "{batch|cursor|entry|frame|header|index|ledger|packet|queue|record|segment|window}"
#define VERB "{load|merge|parse|flush|check|split|encode|resolve|collect|trim|rotate|scan}"

/* Pieces of a plausible Python module: varied, so that the filler itself invites no loop. */
static const char *const code[] = {
	"def " VERB "_" NOUN "_{n}(items, limit={2..512}):\n"
	"    \"\"\"Return the {first|last|largest|oldest|pending} " NOUN
	" that {fits|is open|has data}.\"\"\"\n"
	"    for item in {items|reversed(items)|sorted(items)}:\n"
	"        if item.{size|age|count|offset} {<|<=|>|!=} limit:\n"
	"            return item." NOUN "\n"
	"    return None\n",

	"class {Base|Cached|Lazy|Remote|Sorted}{Reader|Writer|Pool|Table|Clock}{n}:\n"
	"    {CAPACITY|VERSION|WIDTH|STRIDE} = {1..4096}\n\n"
	"    def " VERB "(self, value):\n"
	"        self." NOUN " = {min|max}(value, {0..900}) {+|-|*} {1..64}\n"
	"        return self\n",

	"# The " NOUN " {must|may|cannot} {outlive|precede|overlap|replace} its " NOUN
	", {so|and|but} callers {check|copy|lock|sort} it {first|twice|on entry}.\n"
	"{DEFAULT|LOWEST|SOFT|HARD}_{DEPTH|SPAN|WEIGHT|SLACK}_{n} = {10..99999}\n",

	"def test_" VERB "_{n}():\n"
	"    result = " VERB "_" NOUN "([{0..99}, {0..99}, {100..999}])\n"
	"    assert {len(result)|result.total|result[0]} == {0..300}\n",
};

static void add_code(struct buf *out, size_t bytes, struct rng *rng)
{
	for (int64_t n = 1; out->len < bytes; n++)
		add_line(out, code[rng_below(rng, ARRAY_LEN(code))], n, rng);
}

char *generate_sample(size_t bytes, uint64_t seed)
{
	struct buf text = { 0 };

	add_code(&text, bytes, &(struct rng){ seed });
	return buf_detach(&text);
}

static void add_file(cJSON *messages, int number, const char *text, bool with_calls)
{
	char *path = xasprintf("vendor/module_%03d.py", number);

	if (with_calls) {
		/* Nine letters and digits: the only form of id that Mistral's templates take. */
		char *id = xasprintf("read%05d", number),
		     *arguments = xasprintf("{\"path\":\"%s\"}", path);
		char *say = xasprintf("Next I'll read %s.", path);

		message_add_call(json_push(messages, message_new("assistant", say)), id,
		                 "read_file", arguments);
		json_push(messages, message_new_result(id, text));
		free(id);
		free(arguments);
		free(say);
	} else {
		char *pasted = xasprintf("For reference, this is %s:\n\n%s", path, text);

		json_push(messages, message_new("user", pasted));
		json_push(messages, message_new("assistant", "I have read it."));
		free(pasted);
	}
	free(path);
}

cJSON *generate_filler(size_t bytes, bool with_calls)
{
	cJSON *messages = json_new_array();
	struct rng rng = { 1 };
	struct buf text = { 0 };

	if (!bytes)
		return messages;
	if (with_calls)
		json_push(messages, message_new("user", "Read through the modules under vendor/."));
	for (int number = 1; bytes; number++) {
		add_code(&text, MIN(bytes, FILE_BYTES), &rng);
		add_file(messages, number, buf_str(&text), with_calls);
		bytes -= MIN(bytes, text.len + FILE_OVERHEAD_BYTES);
		buf_truncate(&text, 0);
	}
	if (with_calls)
		json_push(messages,
		          message_new("assistant",
		                      "I have read the modules. Nothing in them needs a change."));
	buf_release(&text);
	return messages;
}
