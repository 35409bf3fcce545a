/* Changing the words of a service's entrypoint and command, in a list or in one string. */
#include <stdlib.h>

#include "base/diff.h"
#include "base/quote.h"
#include "base/text.h"
#include "input/shell.h"
#include "patch/compose_project.h"
#include "patch/yaml_edit.h"

/*
 * A value is known by its option, and not by its text. So a changed one is edited in place, and
 * one option never inherits the variable of another.
 */
static struct strlist roles_of(const struct strlist *words)
{
	struct strlist roles = { 0 };
	const char *option = "";

	for (size_t i = 0, nth = 0; i < words->count; i++, nth++) {
		const char *word = words->items[i];

		if (*word == '-' && !is_digit(word[1])) {
			option = word;
			nth = 0;
		}
		strlist_addf(&roles, "%zu %.*s", nth, (int)strcspn(option, "="), option);
	}
	return roles;
}

/* One member's share of the change. */
struct change {
	char *steps;
	size_t count;
	char **old, **new; /* from its first step on */
	size_t old_count, new_count;
};

static bool edit_list(struct compose_project *p, struct yaml_text *y, size_t list, struct change c)
{
	bool is_done = y->nodes[list].count == c.old_count;
	size_t i = 0;

	/* All that is new goes in first, so that the list has neighbours to the end. */
	for (size_t k = 0, j = 0; is_done && k < c.count; j += c.steps[k++] != '-') {
		char *written = c.steps[k] == '+' ? compose_escape(c.new[j]) : NULL;

		if (written)
			is_done = yaml_insert(y, list, k, NULL, written);
		else if (c.steps[k] == ' ' && !text_equal(c.old[i], c.new[j]))
			is_done = compose_set_scalar(p, y, yaml_child(y, list, k), c.new[j]);
		i += c.steps[k] != '+';
		free(written);
	}
	for (size_t k = c.count; is_done && k-- > 0;)
		if (c.steps[k] == '-')
			is_done = yaml_remove(y, yaml_child(y, list, k));
	return is_done;
}

/* In the quotes of the word that it replaces, which may open after an "--option=". */
static void add_requoted(struct buf *out, const char *word, const char *typed, size_t len)
{
	size_t plain = strcspn(typed, "\"'\\");
	char quote = plain + 1 < len && typed[plain] == typed[len - 1] ? typed[plain] : '\0';

	if (!is_among(quote, "\"'") || strncmp(word, typed, plain) != 0 ||
	    (quote == '\'' && strchr(word, quote))) {
		quote_shell(out, word);
		return;
	}
	buf_add(out, typed, plain + 1);
	for (const char *c = word + plain; *c; c++) {
		if (quote == '"' && is_among(*c, "\"\\"))
			buf_addc(out, '\\');
		buf_addc(out, *c);
	}
	buf_addc(out, quote);
}

/* Where words go, the widest gap among them stays. NULL if the text has other words. */
static char *edited_string(const char *text, struct change c)
{
	struct buf out = { 0 }, gap = { 0 }, option_gap = { 0 }, word = { 0 };
	const char *at = shell_skip(text);
	size_t i = 0, j = 0;

	buf_add(&out, text, (size_t)(at - text));
	buf_adds(&option_gap, " ");
	for (size_t k = 0; k < c.count; i += c.steps[k] != '+', j += c.steps[k++] != '-') {
		if (c.steps[k] == '+') {
			buf_adds(&out, !j ? "" : *c.new[j] == '-' ? option_gap.data : " ");
			quote_shell(&out, c.new[j]);
			continue;
		}

		const char *start = shell_skip(at), *end = shell_word(start, &word);

		if (!end || end == start)
			break;
		if ((size_t)(start - at) > gap.len || memchr(at, '\n', (size_t)(start - at))) {
			buf_truncate(&gap, 0);
			buf_add(&gap, at, (size_t)(start - at));
		}
		if (*start == '-' && i) {
			buf_truncate(&option_gap, 0);
			buf_adds(&option_gap,
			         memchr(at, '\n', (size_t)(start - at)) ? gap.data : " ");
		}
		at = end;
		if (c.steps[k] == '-')
			continue;
		buf_adds(&out, !j ? "" : gap.len ? gap.data : " ");
		buf_truncate(&gap, 0);
		if (text_equal(c.old[i], c.new[j]))
			buf_add(&out, start, (size_t)(end - start));
		else
			add_requoted(&out, c.new[j], start, (size_t)(end - start));
	}
	buf_adds(&out, at);
	if (i < c.old_count)
		buf_release(&out);
	buf_release(&gap);
	buf_release(&option_gap);
	buf_release(&word);
	return i < c.old_count ? NULL : buf_detach(&out);
}

static bool edit_member(struct compose_project *p, const char *key, struct change c)
{
	struct place at = compose_winner(p, key);

	if (strlist_equal(&(struct strlist){ c.old, c.old_count },
	                  &(struct strlist){ c.new, c.new_count }))
		return true;
	if (!c.old_count && (!at.file || at.file->now.nodes[at.node].kind != NODE_LIST)) {
		char *first = compose_escape(c.new[0]);

		at = compose_winner(p, NULL);
		at.node = at.file ? yaml_add_list(&at.file->now, at.node, key, first) : 0;
		free(first);
		/* Its first word is in. */
		c.old = c.new;
		c.old_count = 1;
		*c.steps = ' ';
	}
	if (!at.node)
		return false;

	struct yaml_text *y = &at.file->now;

	if (!yaml_value(y, at.node))
		return edit_list(p, y, at.node, c);

	char *text = compose_expand(p, yaml_value(y, at.node)), *edited = edited_string(text, c);
	bool is_done = edited && compose_set_scalar(p, y, at.node, edited);

	free(edited);
	free(text);
	return is_done;
}

bool compose_set_words(struct compose_project *p, const struct strlist *old, size_t split,
                       const struct strlist *new)
{
	struct strlist from = roles_of(old), to = roles_of(new);
	char *steps = diff_steps(&from, &to);
	struct change head = { steps, 0, old->items, new->items };
	/* New words between the two go to the command, unless there is only an entrypoint. */
	bool takes_all = split && split == old->count;

	for (; steps[head.count] && (takes_all || head.old_count < split); head.count++) {
		head.old_count += steps[head.count] != '+';
		head.new_count += steps[head.count] != '-';
	}

	struct change tail = { steps + head.count,
		               strlen(steps + head.count),
		               head.old_count ? head.old + head.old_count : head.old,
		               head.new_count ? head.new + head.new_count : head.new,
		               old->count - head.old_count,
		               new->count - head.new_count };
	bool is_done = edit_member(p, "entrypoint", head) && edit_member(p, "command", tail);

	free(steps);
	strlist_release(&from);
	strlist_release(&to);
	return is_done;
}

/* Adds the tokens of valid JSON, and the blanks before each. */
static void split_json(const char *p, struct strlist *tokens, struct strlist *gaps)
{
	do {
		const char *start = text_skip_space(p);
		size_t len = *start == '"' ? json_extent(start, strlen(start))
		                           : MAX(strcspn(start, "{}[]:, \t\r\n"), 1);

		strlist_take(gaps, xstrndup(p, (size_t)(start - p)));
		strlist_take(tokens, xstrndup(start, len));
		p = start + len;
	} while (*text_skip_space(p));
}

static bool is_object(const char *text)
{
	cJSON *json = json_parse(text, strlen(text), JSON_STRICT, NULL);
	bool is = cJSON_IsObject(json);

	cJSON_Delete(json);
	return is;
}

char *json_respaced(const char *old, const char *new)
{
	struct strlist from = { 0 }, to = { 0 }, gaps = { 0 };
	struct buf out = { 0 };

	if (!is_object(old) || !is_object(new))
		return NULL;
	split_json(old, &from, &gaps);
	split_json(new, &to, &gaps);

	char *steps = diff_steps(&from, &to);
	bool is_airy = strstr(old, "\": ") != NULL;
	size_t i = 0, j = 0;

	for (const char *step = steps; *step; i += *step != '+', j += *step++ != '-') {
		if (*step == ' ' && (step == steps || step[-1] == ' ' || *to.items[j] == '}'))
			buf_adds(&out, gaps.items[i]);
		else if (*step != '-' && is_airy && j && is_among(*to.items[j - 1], ":,"))
			buf_addc(&out, ' ');
		if (*step != '-')
			buf_adds(&out, to.items[j]);
	}
	free(steps);
	strlist_release(&from);
	strlist_release(&to);
	strlist_release(&gaps);
	return buf_detach(&out);
}
