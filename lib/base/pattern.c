#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

enum {
	/*
	 * PCRE2's own match limit starts afresh at each position, so it does not
	 * bound time. A callout before every item counts the work of a whole search.
	 */
	STEPS_BASE = 1000000,
	STEPS_PER_BYTE = 50,
	BYTES_PER_STEP = 16, /* one item, such as \w+, may run through the whole text */
	HEAP_LIMIT_KIB = 32 * 1024,
};

struct pattern {
	pcre2_code *code;
	char *source;
};

struct pattern *pattern_new(const char *source, struct error *err)
{
	uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_MULTILINE |
	                   PCRE2_AUTO_CALLOUT;
	PCRE2_SIZE offset;
	int cause;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &cause,
	                                 &offset, NULL);

	if (!code) {
		PCRE2_UCHAR why[160];

		pcre2_get_error_message(cause, why, sizeof(why));
		error_input(err,
		            "bad regex '%.80s': %s at offset %zu; to match a symbol itself, "
		            "put a backslash before it",
		            source, (const char *)why, (size_t)offset);
		return NULL;
	}

	struct pattern *p = xmalloc(sizeof(*p));

	*p = (struct pattern){ code, xstrdup(source) };
	return p;
}

void pattern_free(struct pattern *p)
{
	if (!p)
		return;
	pcre2_code_free(p->code);
	free(p->source);
	free(p);
}

const char *pattern_source(const struct pattern *p)
{
	return p->source;
}

size_t pattern_size(const struct pattern *p)
{
	size_t size = 0;

	pcre2_pattern_info(p->code, PCRE2_INFO_SIZE, &size);
	return size;
}

struct effort {
	size_t steps_left, position;
};

static int count_step(pcre2_callout_block *block, void *data)
{
	struct effort *e = data;
	size_t now = block->current_position;
	size_t steps = 1 + (now > e->position ? now - e->position : 0) / BYTES_PER_STEP;

	e->position = now;
	e->steps_left -= MIN(steps, e->steps_left);
	return e->steps_left ? 0 : PCRE2_ERROR_CALLOUT;
}

/* Sets *group, unless that is NULL, to a copy of what the first group matched. */
static enum pattern_result search(const struct pattern *p, const char *text, size_t len,
                                  char **group)
{
	pcre2_match_context *context = xcheck(pcre2_match_context_create(NULL));
	pcre2_match_data *data = xcheck(pcre2_match_data_create(2, NULL));
	struct effort effort = { STEPS_BASE + STEPS_PER_BYTE * len };

	pcre2_set_heap_limit(context, HEAP_LIMIT_KIB);
	pcre2_set_callout(context, count_step, &effort);

	int rc = pcre2_match(p->code, (PCRE2_SPTR)text, len, 0, 0, data, context);
	const PCRE2_SIZE *span = pcre2_get_ovector_pointer(data) + 2;

	/* 0 means that it has more groups than there is room for. */
	if (group && (rc == 0 || rc > 1) && span[0] != PCRE2_UNSET)
		*group = xstrndup(text + span[0], span[1] - span[0]);
	pcre2_match_data_free(data);
	pcre2_match_context_free(context);
	return rc >= 0                     ? PATTERN_FOUND
	       : rc == PCRE2_ERROR_NOMATCH ? PATTERN_ABSENT
	                                   : PATTERN_GAVE_UP;
}

enum pattern_result pattern_search(const struct pattern *p, const char *text, size_t len)
{
	return search(p, text, len, NULL);
}

char *pattern_capture(const struct pattern *p, const char *text, size_t len)
{
	char *group = NULL;

	search(p, text, len, &group);
	return group;
}

bool pattern_matches(const struct pattern *p, const char *text, size_t len)
{
	return pattern_search(p, text, len) == PATTERN_FOUND;
}
