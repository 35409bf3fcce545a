#include "config/toggle.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/script.h"

enum { LINES_OF_CONDITION = 6 }; /* how far an `if` may stand above what it governs */

static const char name_letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static void list_code_lines(const char *script, struct strlist *code)
{
	struct strlist lines = { 0 };

	strlist_split(&lines, script, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		const char *line = text_skip_space(lines.items[i]);

		if (*line != '#' && !text_starts(line, "echo "))
			strlist_add(code, line);
	}
	strlist_release(&lines);
}

/* The line's test, without what follows it; NULL if it has none. To be freed. */
static char *condition_of(const char *line)
{
	const char *end = strstr(line, ":+");

	if (text_mentions(line, "[ |case |test |(( "))
		end = line + strcspn(line, ";&");
	return end ? xstrndup(line, (size_t)(end - line) + strspn(end, ":+")) : NULL;
}

/* The first test of the variable, or of another that takes its value. To be freed. */
static char *find_test(const struct strlist *lines, const char *name, bool follow)
{
	char *test = NULL;

	for (size_t i = 0; i < lines->count && !test; i++) {
		const char *line = lines->items[i];
		char *condition = condition_of(line), *copy = xstrndup(line, assignment_name(line));

		if (condition && script_uses_variable(condition, name))
			test = xstrdup(condition);
		else if (follow && *copy && script_uses_variable(line, name))
			test = find_test(lines, copy, false);
		free(copy);
		free(condition);
	}
	return test;
}

/* The value that makes the test leave the option out. To be freed. */
static char *off_value(const char *test, const char *name)
{
	bool is_negative = text_mentions(name, "off|disable|no_");
	const char *value = is_negative ? "1" : "0";
	struct strlist words = { 0 };

	if (text_mentions(test, ":+| -n ") && !is_negative)
		value = "";
	script_words(test, &words);
	for (size_t i = 1; i < words.count; i++) {
		const char *relation = words.items[i - 1], *other = words.items[i];
		bool means_off = is_negative || text_is_one_of(other, "off none false no 0");

		if (text_is_one_of(relation, "!= -ne") ||
		    (means_off && text_is_one_of(relation, "= == -eq")))
			value = other;
	}

	char *kept = xstrdup(value);

	strlist_release(&words);
	return kept;
}

/* How likely the variable is to be the toggle, or 0. A default shows that the user can set it. */
static int rank_of(const char *name, const char *rest, const char *option, bool is_near)
{
	bool is_related = text_mentions(option, "spec") && text_mentions(name, "spec|mtp|draft");
	bool has_default = text_starts(rest, ":-") && rest[2] != '}';

	if (!is_alpha(*name) || is_alpha(*rest) || *rest == '[' || !(is_near || is_related))
		return 0;
	return 1 + 2 * is_related + has_default;
}

char *toggle_find(const char *script, const char *option)
{
	char *stem = xstrndup(option, strcspn(option, ".*")), *best = NULL;
	struct strlist lines = { 0 };
	size_t option_line = 0;
	int top = 1;

	list_code_lines(script, &lines);
	while (option_line < lines.count && !strstr(lines.items[option_line], stem))
		option_line++;
	for (size_t i = 0; i < lines.count; i++) {
		for (const char *p = lines.items[i]; (p = strchr(p, '$')); p++) {
			const char *start = p + 1 + (p[1] == '{');
			char *name = xstrndup(start, strspn(start, name_letters));
			int rank =
				rank_of(name, start + strlen(name), option,
			                i <= option_line && option_line <= i + LINES_OF_CONDITION);
			char *test = rank >= top ? find_test(&lines, name, true) : NULL;
			char *value = test ? off_value(test, name) : NULL;

			if (value) {
				top = rank;
				xtake(&best, xasprintf("%s=%s", name, value));
			}
			free(value);
			free(test);
			free(name);
		}
	}
	strlist_release(&lines);
	free(stem);
	return best;
}
