#include "doctor/phrases.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "base/text.h"
#include "server/dialect.h"

/* A pattern, and the plain text that it starts with, which spares most lines the regex. */
struct phrase {
	struct pattern *pattern;
	char *start;
};

static unsigned pair_at(const char *s)
{
	return ((unsigned char)s[0] * 61U + (unsigned char)s[1]) % PAIR_BITS;
}

static const char *find_text(const struct log_line *line, const char *text)
{
	for (const char *p = text; p[0] && p[1]; p++)
		if (!(line->pairs[pair_at(p) / 8] & 1U << pair_at(p) % 8))
			return NULL;
	return strstr(line->text, text);
}

struct log_line log_line_of(const char *text, int64_t number)
{
	struct log_line line = { text, text + strlen(text), number };

	for (const char *p = text; p[0] && p[1]; p++)
		line.pairs[pair_at(p) / 8] |= (uint8_t)(1U << pair_at(p) % 8);
	json_foreach(quote, dialects_gather("log.quote_openers")) {
		const char *opener = find_text(&line, quote->valuestring);

		if (opener && opener < line.own_end)
			line.own_end = opener;
	}
	return line;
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

/* The tests have seen that each compiles. */
void phrases_add(struct phrases *list, const cJSON *source)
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

void phrases_release(struct phrases *list)
{
	for (size_t i = 0; i < list->count; i++) {
		pattern_free(list->items[i].pattern);
		free(list->items[i].start);
	}
	free(list->items);
}

static const struct pattern *find(const struct phrases *list, const struct log_line *line)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *start = find_text(line, list->items[i].start);

		if (start && start < line->own_end &&
		    pattern_matches(list->items[i].pattern, line->text, strlen(line->text)))
			return list->items[i].pattern;
	}
	return NULL;
}

bool phrases_match(const struct phrases *list, const struct log_line *line)
{
	return find(list, line) != NULL;
}

char *phrases_capture(const struct phrases *list, const struct log_line *line)
{
	const struct pattern *pattern = find(list, line);

	return pattern ? pattern_capture(pattern, line->text, strlen(line->text)) : NULL;
}
