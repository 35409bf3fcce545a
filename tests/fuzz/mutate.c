/* Damage for inputs. Most changes to the bytes of JSON only break it, so some change its values. */
#include "fuzz.h"

#include <string.h>

#include "base/text.h"

static const char odd_string[] = "\"" INTRUDER " \\u001b\\u009b\\u0000\\ud800\\r\\n'`|\"";

static const char *const odd_values[] = {
	odd_string, "\"\"",   "null",  "true",       "false", "0",      "1",
	"-1",       "0.5",    "99999", "2147483648", "1e18",  "-1e300", "1e999",
	"[]",       "[null]", "[{}]",  "[\"\"]",     "{}",
};

static void replace(struct buf *text, size_t at, size_t len, struct span with)
{
	struct buf changed = { 0 };

	buf_add(&changed, buf_str(text), at);
	buf_add(&changed, with.text, with.len);
	buf_add(&changed, buf_str(text) + at + len, text->len - at - len);
	buf_release(text);
	*text = changed;
}

/* The value of some key. Its text is NULL if none was found. */
static struct span pick_value(const struct buf *text, struct rng *rng)
{
	size_t from = rng_below(rng, text->len);
	const char *colon = text_find(buf_str(text) + from, text->len - from, "\":");

	if (!colon)
		return (struct span){ 0 };

	const char *value = text_skip_space(colon + 2);
	size_t left = text->len - (size_t)(value - text->data);

	return (struct span){ value, *value && strchr("{[\"", *value) ? json_extent(value, left)
		                                                      : strcspn(value, ",}]\n") };
}

bool mutate_value(struct buf *text, struct rng *rng)
{
	struct span old = pick_value(text, rng), other = pick_value(text, rng);
	const char *odd = odd_values[rng_below(rng, ARRAY_LEN(odd_values))];

	if (!other.text || rng_below(rng, 4))
		other = (struct span){ odd, strlen(odd) };
	if (old.text)
		replace(text, (size_t)(old.text - text->data), old.len, other);
	return old.text != NULL;
}

void mutate_bytes(struct buf *text, struct rng *rng)
{
	static const char telling[] = "\n\r\t \"'\\{}[]:,-<$#09\033\xC3\xFF";
	size_t at = rng_below(rng, text->len), longest = (size_t)1 << rng_below(rng, 10);
	size_t len = rng_below(rng, MIN(longest, text->len - at) + 1);

	switch (rng_below(rng, 3)) {
	case 0:
		replace(text, at, len, (struct span){ "", 0 });
		break;
	case 1:
		replace(text, at, 0, (struct span){ buf_str(text) + at, len });
		break;
	default:
		replace(text, at, 0, (struct span){ &telling[rng_below(rng, sizeof(telling))], 1 });
	}
}
