#include "doctor/log_rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "base/text.h"
#include "base/units.h"
#include "doctor/log_lines.h"
#include "server/dialect.h"

enum {
	PROSE_MIN_BYTES = 80, /* a shorter answer often has no full stop */
	EXCUSED_LINES = 5,
};

/* A pattern, and the plain text that it starts with: strstr() spares most lines the regex. */
struct phrase {
	struct pattern *pattern;
	char *start;
};

struct phrases {
	struct phrase *items;
	size_t count;
};

struct log_rule {
	const cJSON *entry;
	struct phrases patterns, except;
	int64_t first, count; /* of its lines */
};

/* An entry of log.gaps in a server's file. */
struct gap {
	const cJSON *entry;
	struct phrases sign, unless;
	bool has_sign, is_filled;
};

struct scan {
	struct log_rule *rules;
	struct gap *gaps;
	size_t rule_count, gap_count;
	struct phrases signatures;
	const cJSON *quote_openers;
	bool is_recognised;
	struct logged_start *start;
};

/* Some builds of llama.cpp add the end of the text to their line about EOS. */
static bool tail_is_unfinished(const char *line)
{
	static const char opener[] = "tail = \"";
	const char *tail = strstr(line, opener), *end = strrchr(line, '"');

	if (!tail)
		return false;
	tail += strlen(opener);
	if (end - tail < PROSE_MIN_BYTES || strstr(tail, "</think>"))
		return false;
	while (end > tail + 2 && (end[-1] == ' ' || text_starts(end - 2, "\\n")))
		end -= end[-1] == ' ' ? 1 : 2;
	return is_alnum(end[-1]) || end[-1] == ',' || end[-1] == ':';
}

log_line_check *log_check_named(const char *name)
{
	return text_equal(name, "tail_is_unfinished") ? tail_is_unfinished : NULL;
}

static char *plain_start(const char *source)
{
	struct buf start = { 0 };

	for (const char *p = source; *p && !strchr(".^$|()[{*+?", *p); p++) {
		if (*p == '\\' && is_alnum(*++p))
			break;
		if (p[1] && strchr("*?{", p[1]))
			break;
		buf_addc(&start, *p);
	}
	return buf_detach(&start);
}

/* Adds one pattern, or a list of them. The tests have seen that each compiles. */
static void phrases_add(struct phrases *list, const cJSON *source)
{
	struct error err;

	if (cJSON_IsString(source)) {
		struct phrase *phrase = PUSH(list->items, list->count);

		phrase->pattern = pattern_new(source->valuestring, &err);
		if (!phrase->pattern)
			data_bug(&err);
		phrase->start = plain_start(source->valuestring);
	}
	json_foreach(item, source)
		phrases_add(list, item);
}

static void phrases_release(struct phrases *list)
{
	for (size_t i = 0; i < list->count; i++) {
		pattern_free(list->items[i].pattern);
		free(list->items[i].start);
	}
	free(list->items);
}

/* Does the line match one of the phrases, whose start stands before the limit? */
static bool phrases_match(const struct phrases *list, const char *line, const char *limit)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *start = strstr(line, list->items[i].start);

		if (start && start < limit &&
		    pattern_matches(list->items[i].pattern, line, strlen(line)))
			return true;
	}
	return false;
}

/* Where a client's or the model's text starts, which may mention anything; else the line's end. */
static const char *end_of_own_words(const struct scan *s, const char *line)
{
	const char *end = line + strlen(line);

	json_foreach(text, s->quote_openers) {
		const char *opener = strstr(line, text->valuestring);

		if (opener && opener < end)
			end = opener;
	}
	return end;
}

static bool rule_matches(const struct log_rule *rule, const char *line, const char *limit)
{
	if (!phrases_match(&rule->patterns, line, limit) ||
	    phrases_match(&rule->except, line, line + strlen(line)))
		return false;

	log_line_check *check = log_check_named(json_string(rule->entry, "check"));

	return !check || check(line);
}

static void excuse(struct scan *s, const char *name, int64_t number)
{
	for (struct log_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++)
		if (text_equal(name, json_string(rule->entry, "name")) &&
		    number - rule->first <= EXCUSED_LINES)
			rule->count = 0;
}

static void on_line(void *arg, const char *line, int64_t number)
{
	struct scan *s = arg;
	const char *limit = end_of_own_words(s, line);

	if (s->start)
		logged_start_read(s->start, line);
	s->is_recognised = s->is_recognised || phrases_match(&s->signatures, line, limit);
	for (struct gap *gap = s->gaps; gap < s->gaps + s->gap_count; gap++) {
		gap->has_sign = gap->has_sign || phrases_match(&gap->sign, line, limit);
		gap->is_filled = gap->is_filled || phrases_match(&gap->unless, line, limit);
	}
	for (struct log_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
		if (!rule_matches(rule, line, limit))
			continue;
		if (!rule->count++)
			rule->first = number;
		s->is_recognised = true;
		excuse(s, json_string(rule->entry, "excuses"), number);
		return;
	}
}

static void scan_init(struct scan *s)
{
	*s = (struct scan){ .quote_openers = dialects_gather("log.quote_openers") };
	phrases_add(&s->signatures, dialects_gather("log.signatures"));
	json_foreach(entry, data_file("log-rules")) {
		struct log_rule *rule = PUSH(s->rules, s->rule_count);

		rule->entry = entry;
		phrases_add(&rule->patterns, json_get(entry, "patterns"));
		phrases_add(&rule->except, json_get(entry, "except"));
	}
	json_foreach(entry, dialects_gather("log.gaps")) {
		struct gap *gap = PUSH(s->gaps, s->gap_count);

		gap->entry = entry;
		phrases_add(&gap->sign, json_get(entry, "if"));
		phrases_add(&gap->unless, json_get(entry, "unless"));
	}
}

static void scan_release(struct scan *s)
{
	for (size_t i = 0; i < s->rule_count; i++) {
		phrases_release(&s->rules[i].patterns);
		phrases_release(&s->rules[i].except);
	}
	for (size_t i = 0; i < s->gap_count; i++) {
		phrases_release(&s->gaps[i].sign);
		phrases_release(&s->gaps[i].unless);
	}
	phrases_release(&s->signatures);
	free(s->rules);
	free(s->gaps);
}

static void report(const struct scan *s, const char *name, struct doctor_findings *findings)
{
	strlist_addf(&findings->checked, "log · %s", name);
	if (!s->is_recognised) {
		char *servers = dialect_titles();

		unchecked(findings, "the server's log: no line in %s looks like one of %s", name,
		          servers);
		free(servers);
	}
	for (const struct gap *gap = s->gaps; gap < s->gaps + s->gap_count; gap++)
		if (gap->has_sign && !gap->is_filled)
			unchecked(findings, "%s in %s: %s", json_string(gap->entry, "what"), name,
			          json_string(gap->entry, "why"));
	for (const struct log_rule *r = s->rules; r < s->rules + s->rule_count; r++) {
		struct rule rule = rule_read(r->entry);

		if (r->count)
			doctor_findings_add(findings, &rule, "%s (%s:%lld, %s line%s in all). %s",
			                    json_string(r->entry, "found"), name,
			                    (long long)r->first, format_count(r->count).s,
			                    plural(r->count), json_string(r->entry, "meaning"));
	}
}

int log_check(const char *path, const struct buf *text, struct logged_start *start,
              struct doctor_findings *findings, struct error *err)
{
	struct scan scan;

	scan_init(&scan);
	scan.start = start;

	int rc = log_read_lines(path, text, on_line, &scan, err);

	if (rc == 0)
		report(&scan, text_equal(path, "-") ? "standard input" : path, findings);
	scan_release(&scan);
	return rc;
}
