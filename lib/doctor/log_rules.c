#include "doctor/log_rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "doctor/log_lines.h"
#include "doctor/probes.h"
#include "server/dialect.h"

enum {
	PROSE_MIN_BYTES = 80, /* a shorter answer often has no full stop */
	EXCUSED_LINES = 5,
};

enum { PROBED_LINES = 500 }; /* at most, in case the probes were interrupted */

/* Of the server, by log.phases in its file. An excerpt may not show it. */
enum phase { PHASE_UNKNOWN, PHASE_STARTING, PHASE_SERVING };

struct log_rule {
	const cJSON *entry;
	struct phrases patterns, except, not_after;
	int64_t first, count; /* of its lines */
	int64_t quiet_until;  /* a line's number */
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
	struct phrases signatures, starting, ready, serving;
	enum phase phase;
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

static bool is_for(const struct log_rule *rule, const char *phase)
{
	return text_equal(json_string(rule->entry, "while"), phase);
}

/* Once it is ready, the lines before are known to be of a start that went well. */
static void follow_phase(struct scan *s, const struct log_line *line)
{
	if (phrases_match(&s->ready, line)) {
		for (struct log_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++)
			if (is_for(rule, "starting") ||
			    (is_for(rule, "serving") && s->phase == PHASE_UNKNOWN))
				rule->count = 0;
		s->phase = PHASE_SERVING;
	} else if (phrases_match(&s->serving, line)) {
		s->phase = PHASE_SERVING;
	} else if (phrases_match(&s->starting, line)) {
		s->phase = PHASE_STARTING;
	}
}

static bool is_excepted(const struct log_rule *rule, struct log_line line)
{
	line.own_end = line.text + strlen(line.text);
	return phrases_match(&rule->except, &line);
}

static bool rule_matches(const struct scan *s, const struct log_rule *rule,
                         const struct log_line *line)
{
	if (!phrases_match(&rule->patterns, line) || line->number <= rule->quiet_until ||
	    is_for(rule, s->phase == PHASE_STARTING ? "serving" : "starting") ||
	    is_excepted(rule, *line))
		return false;

	log_line_check *check = log_check_named(json_string(rule->entry, "check"));

	return !check || check(line->text);
}

static void excuse(struct scan *s, const char *name, int64_t number)
{
	for (struct log_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++)
		if (text_equal(name, json_string(rule->entry, "name")) &&
		    number - rule->first <= EXCUSED_LINES)
			rule->count = 0;
}

static void on_line(void *arg, const char *text, int64_t number)
{
	struct scan *s = arg;
	struct log_line line = log_line_of(text, number);
	const char *bracket = strstr(text, PROBES_PATH);

	if (s->start)
		logged_start_read(s->start, &line);
	follow_phase(s, &line);
	s->is_recognised = s->is_recognised || phrases_match(&s->signatures, &line);
	for (struct gap *gap = s->gaps; gap < s->gaps + s->gap_count; gap++) {
		gap->has_sign = gap->has_sign || phrases_match(&gap->sign, &line);
		gap->is_filled = gap->is_filled || phrases_match(&gap->unless, &line);
	}
	for (struct log_rule *rule = s->rules; rule < s->rules + s->rule_count; rule++) {
		if (phrases_match(&rule->not_after, &line))
			rule->quiet_until = MAX(rule->quiet_until, number + EXCUSED_LINES);
		if (bracket && json_true(rule->entry, "probed"))
			rule->quiet_until =
				number + (text_starts(bracket, PROBES_BEGIN) ? PROBED_LINES : 0);
		if (!rule_matches(s, rule, &line))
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
	*s = (struct scan){ 0 };
	phrases_add(&s->starting, dialects_gather("log.phases.starting"));
	phrases_add(&s->ready, dialects_gather("log.phases.ready"));
	phrases_add(&s->serving, dialects_gather("log.phases.serving"));
	phrases_add(&s->signatures, dialects_gather("log.signatures"));
	json_foreach(entry, data_file("log-rules")) {
		struct log_rule *rule = PUSH(s->rules, s->rule_count);

		rule->entry = entry;
		phrases_add(&rule->patterns, json_get(entry, "patterns"));
		phrases_add(&rule->except, json_get(entry, "except"));
		phrases_add(&rule->not_after, json_get(entry, "not_after"));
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
		phrases_release(&s->rules[i].not_after);
	}
	for (size_t i = 0; i < s->gap_count; i++) {
		phrases_release(&s->gaps[i].sign);
		phrases_release(&s->gaps[i].unless);
	}
	phrases_release(&s->signatures);
	phrases_release(&s->starting);
	phrases_release(&s->ready);
	phrases_release(&s->serving);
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

		if ((double)r->count >= json_number(r->entry, "at_least", 1))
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

	if (start)
		logged_start_read(start, NULL);
	if (rc == 0)
		report(&scan, text_equal(path, "-") ? "standard input" : path, findings);
	scan_release(&scan);
	return rc;
}
