#include "input/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "input/pasted_chars.h"

#define LARGEST 1e15

struct unit {
	const char *names; /* in lower case */
	double factor;
};

/* Reads a plain decimal and the word after it. Returns the rest, or NULL. */
static const char *read_quantity(const char *text, const struct unit *units, double *value)
{
	char digits[32] = "", word[16] = "", *end;
	size_t len;

	text = pasted_skip_space(text);
	len = strspn(text, "0123456789.");
	if (!len || len >= sizeof(digits))
		return NULL;
	memcpy(digits, text, len);
	*value = strtod(digits, &end);
	if (*end)
		return NULL;

	text = pasted_skip_space(text + len);
	for (len = 0; len + 1 < sizeof(word) && (is_alpha(*text) || *text == '%'); len++)
		word[len] = to_lower(*text++);
	for (; len && units->names; units++) {
		if (text_is_one_of(word, units->names)) {
			*value *= units->factor;
			len = 0;
		}
	}
	return len || *value > LARGEST ? NULL : pasted_skip_space(text);
}

static bool is_tokens_or_nothing(const char *word)
{
	return !*word || text_equal_nocase(word, "tok") || text_equal_nocase(word, "token") ||
	       text_equal_nocase(word, "tokens");
}

/* Reads "8,192" or "1_000", and returns the rest. In "8,192,128k" that is ",128k". */
static const char *read_grouped(const char *text, int64_t *count)
{
	size_t lead = strspn(text, "0123456789");

	if (!lead || lead > 3 || *text == '0')
		return text;
	*count = strtol(text, NULL, 10);
	for (text += lead; (*text == ',' || *text == '_') && *count < (int64_t)LARGEST / 1000;
	     text += 4) {
		if (strspn(text + 1, "0123456789") != 3)
			break;

		const char *unit = pasted_skip_space(text + 4);

		if (*unit && strchr(".kKmM", *unit))
			break;
		*count = 1000 * *count + strtol(text + 1, NULL, 10);
	}
	return text;
}

void split_quantities(struct strlist *list, const char *text)
{
	while (*(text = text_skip_space(text))) {
		const char *start = text;

		text = read_grouped(text, &(int64_t){ 0 });
		text += strcspn(text, ",");

		size_t len = (size_t)(text - start);

		text_trim(&start, &len);
		if (len)
			strlist_take(list, xstrndup(start, len));
		text += *text == ',';
	}
}

bool parse_seconds(const char *text, double *seconds)
{
	static const struct unit units[] = {
		{ "ms", 0.001 },
		{ "s sec secs second seconds", 1 },
		{ "m min mins minute minutes", 60 },
		{ "h hr hrs hour hours", 3600 },
		{ "d day days", 86400 },
		{ NULL },
	};
	double part;

	*seconds = 0;
	for (bool first = true; first || *text; first = false) {
		text = read_quantity(text, units, &part);
		/* The 30 of "1h30" is not in seconds. */
		if (!text || (!first && !*text && is_digit(text[-1])))
			return false;
		*seconds += part;
	}
	return true;
}

bool parse_count(const char *text, int64_t *count)
{
	static const struct unit units[] = {
		{ "tok token tokens", 1 },
		{ "k ktok ktokens", 1e3 },
		{ "m mtok mtokens", 1e6 },
		{ NULL },
	};
	const char *point = strchr(text, '.'), *rest = read_grouped(text, count);
	double value;

	if (rest > text && is_tokens_or_nothing(pasted_skip_space(rest)))
		return true;
	/* "1.000" is a thousand in much of the world. */
	if (point && strspn(point + 1, "0123456789") == 3 && !point[4])
		return false;
	text = read_quantity(text, units, &value);
	if (!text || !is_tokens_or_nothing(text) || fabs(value - round(value)) > 1e-6)
		return false;
	*count = (int64_t)round(value);
	return true;
}

bool parse_bytes(const char *text, int64_t *bytes)
{
	static const struct unit units[] = {
		{ "b", 1 },        { "k kb", 1e3 },   { "m mb", 1e6 },
		{ "g gb", 1e9 },   { "kib", 0x1p10 }, { "mib", 0x1p20 },
		{ "gib", 0x1p30 }, { "t tb", 1e12 },  { NULL },
	};
	double value;

	text = read_quantity(text, units, &value);
	if (!text || *text)
		return false;
	*bytes = (int64_t)value;
	return true;
}

bool parse_rate(const char *text, double *rate)
{
	static const struct unit units[] = { { "%", 0.01 }, { NULL } };

	text = read_quantity(text, units, rate);
	return text && !*text && *rate <= 1;
}
