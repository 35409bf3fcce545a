#include "scenario/expect.h"

#include <stdlib.h>

#include "base/text.h"

void expect_begin(struct expectation *x, const struct scenario *s, const cJSON *turn)
{
	expect_release(x);
	*x = (struct expectation){ s, json_get(turn, "expect"), json_new_array() };
}

void expect_release(struct expectation *x)
{
	cJSON_Delete(x->made);
	x->made = NULL;
}

static bool value_matches(const struct scenario *s, const cJSON *regex, const cJSON *value)
{
	if (!value)
		return false;

	char *text = cJSON_IsString(value) ? xstrdup(value->valuestring) : json_text(value);
	bool matches = scenario_matches(s, regex, text);

	free(text);
	return matches;
}

static bool arguments_match(const struct scenario *s, const cJSON *match, const cJSON *arguments)
{
	if (cJSON_IsString(match))
		return value_matches(s, match, arguments);
	json_foreach(regex, match)
		if (!value_matches(s, regex, json_get(arguments, regex->string)))
			return false;
	return true;
}

static const cJSON *first_miss(const struct scenario *s, const cJSON *regexes, const char *text)
{
	json_foreach(regex, regexes)
		if (!text || !scenario_matches(s, regex, text))
			return regex;
	return NULL;
}

static const cJSON *file_miss(const struct scenario *s, const cJSON *regexes,
                              const struct workspace *w)
{
	const struct workspace_file *file = workspace_find(w, regexes->string);

	return first_miss(s, regexes, file ? buf_str(&file->text) : NULL);
}

static bool same_tool(const cJSON *entry, const cJSON *call)
{
	return text_equal(json_string(entry, "name"), json_string(call, "name"));
}

static bool selects(const struct expectation *x, const cJSON *entry, const cJSON *call)
{
	return same_tool(entry, call) &&
	       arguments_match(x->scenario, json_get(entry, "match"), json_get(call, "arguments"));
}

static const cJSON *first_difference(const cJSON *entry, const cJSON *call)
{
	json_foreach(exact, json_get(entry, "arguments"))
		if (!json_equal(exact, json_get(json_get(call, "arguments"), exact->string)))
			return exact;
	return NULL;
}

/* Each expected call needs a call of its own: a bipartite matching, by augmenting paths. */
struct pairing {
	const struct expectation *x;
	const cJSON **holder; /* for each call made, the entry that it serves */
	bool *tried;
};

static bool pair_off(struct pairing *p, const cJSON *entry)
{
	size_t i = 0;

	for (const cJSON *call = json_first(p->x->made); call; call = call->next, i++) {
		if (p->tried[i] || !selects(p->x, entry, call) || first_difference(entry, call))
			continue;
		p->tried[i] = true;
		if (!p->holder[i] || pair_off(p, p->holder[i])) {
			p->holder[i] = entry;
			return true;
		}
	}
	return false;
}

/* The expected calls that nothing made so far serves, as references. To be freed. */
static cJSON *awaited(const struct expectation *x)
{
	size_t count = (size_t)cJSON_GetArraySize(x->made);
	struct pairing p = { x, xcalloc(count, sizeof(const cJSON *)), NULL };
	cJSON *left = json_new_array();

	json_foreach(entry, json_get(x->expect, "calls")) {
		p.tried = xcalloc(count, sizeof(bool));
		if (!pair_off(&p, entry))
			cJSON_AddItemReferenceToArray(left, entry);
		free(p.tried);
	}
	free(p.holder);
	return left;
}

static void describe_difference(struct buf *why, const cJSON *exact, const cJSON *call)
{
	const cJSON *got = json_get(json_get(call, "arguments"), exact->string);
	char *is = got ? json_text(got) : xstrdup("missing"), *wanted = json_text(exact);

	buf_addf(why, "in '%s', '%s' is %.160s, not %.160s", json_string(call, "name"),
	         exact->string, is, wanted);
	free(is);
	free(wanted);
}

void expect_call(struct expectation *x, const char *name, const cJSON *arguments, struct buf *why)
{
	if (!json_get(x->expect, "calls"))
		return;

	cJSON *before = awaited(x), *call = json_push(x->made, json_new_object());
	const cJSON *garbled = NULL;

	json_set_string(call, "name", name);
	json_set(call, "arguments", json_copy(arguments));
	json_foreach(entry, before)
		if (!garbled && selects(x, entry, call))
			garbled = first_difference(entry, call);
	/* It may be another entry's call, or a repeat of one that was right. */
	json_foreach(entry, json_get(x->expect, "calls"))
		if (selects(x, entry, call) && !first_difference(entry, call))
			garbled = NULL;
	if (garbled && !why->len)
		describe_difference(why, garbled, call);
	cJSON_Delete(before);
}

static int count_for_tool(const cJSON *calls, const cJSON *entry)
{
	int count = 0;

	json_foreach(call, calls)
		count += same_tool(entry, call);
	return count;
}

static void finish_calls(const struct expectation *x, struct buf *undone, struct buf *wrong)
{
	cJSON *left = awaited(x);

	json_foreach(entry, left) {
		const char *name = json_string(entry, "name");
		int made = count_for_tool(x->made, entry),
		    expected = count_for_tool(json_get(x->expect, "calls"), entry);

		if (!made && !undone->len)
			buf_addf(undone, "'%s' was never called", name);
		else if (made < expected && !undone->len)
			buf_addf(undone, "only %d of %d calls to '%s' were made", made, expected,
			         name);
		else if (made >= expected && !wrong->len)
			buf_addf(wrong, "'%s' was called, but not with the expected arguments",
			         name);
	}
	cJSON_Delete(left);
}

static bool gives_up(const struct scenario *s, const cJSON *regex, const char *text)
{
	return text && scenario_search(s, regex, text) == PATTERN_GAVE_UP;
}

static void blame_regex(struct buf *wrong, const cJSON *regex, const char *subject)
{
	if (!wrong->len)
		buf_addf(wrong, "the regex '%.80s' backtracks too much to judge %s; simplify it",
		         regex->valuestring, subject);
}

void expect_finish(const struct expectation *x, const struct workspace *w, const char *answer,
                   struct buf *undone, struct buf *wrong)
{
	json_foreach(regexes, json_get(x->expect, "files")) {
		const struct workspace_file *file = workspace_find(w, regexes->string);
		const cJSON *miss = file_miss(x->scenario, regexes, w);

		/* A regex that gives up is the scenario's fault, and must not count against the
		 * server. */
		if (miss && file && gives_up(x->scenario, miss, buf_str(&file->text)))
			blame_regex(wrong, miss, regexes->string);
		else if (miss && file && file->written && !wrong->len)
			buf_addf(wrong, "%s was changed, but does not match '%s'", regexes->string,
			         miss->valuestring);
		else if (miss && !(file && file->written) && !undone->len)
			buf_addf(undone, "%s was never %s", regexes->string,
			         file ? "changed" : "written");
	}
	finish_calls(x, undone, wrong);

	const cJSON *miss = first_miss(x->scenario, json_get(x->expect, "answer"), answer);

	if (miss && gives_up(x->scenario, miss, answer))
		blame_regex(wrong, miss, "the answer");
	else if (miss && !wrong->len)
		buf_addf(wrong, "the answer does not match '%s'", miss->valuestring);
}

const char *expect_tool_reply(const struct scenario *s, const cJSON *tool,
                              const struct workspace *w, const cJSON *arguments)
{
	const cJSON *replies = json_get(tool, "replies");

	json_foreach(reply, replies) {
		bool applies = arguments_match(s, json_get(reply, "match"), arguments);

		json_foreach(regexes, json_get(reply, "files"))
			applies = applies && !file_miss(s, regexes, w);
		if (applies)
			return json_string(reply, "reply");
	}
	return json_first(replies) ? "error: no result for these arguments" : "ok";
}
