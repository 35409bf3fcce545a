#include "base/text.h"

#include <string.h>
#include <strings.h>

bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

bool text_equal_nocase(const char *a, const char *b)
{
	return a && b && strcasecmp(a, b) == 0;
}

bool text_starts(const char *s, const char *prefix)
{
	return s && strncmp(s, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *s, const char *suffix)
{
	return s && strlen(s) >= strlen(suffix) &&
	       strcmp(s + strlen(s) - strlen(suffix), suffix) == 0;
}

bool text_is_one_of(const char *s, const char *words)
{
	size_t len = s && words ? strlen(s) : 0;

	for (const char *at = words; len && (at = strstr(at, s)); at += len)
		if ((at == words || is_space(at[-1])) && (!at[len] || at[len] == ' '))
			return !strchr(s, ' '); /* two words in a row are not one */
	return false;
}

const char *text_find(const char *s, size_t len, const char *needle)
{
	return memmem(s, len, needle, strlen(needle));
}

const char *text_find_last(const char *s, size_t len, const char *needle)
{
	size_t n = strlen(needle);

	for (size_t end = len; end >= n && end > 0; end--)
		if (s[end - n] == needle[0] && memcmp(s + end - n, needle, n) == 0)
			return s + end - n;
	return NULL;
}

static const char *find_nocase(const char *s, const char *needle, size_t len)
{
	for (; *s; s++)
		if (to_lower(*s) == to_lower(*needle) && strncasecmp(s, needle, len) == 0)
			return s;
	return NULL;
}

const char *text_find_nocase(const char *s, const char *needle)
{
	return find_nocase(s, needle, strlen(needle));
}

bool text_mentions(const char *s, const char *phrases)
{
	while (s && *phrases) {
		size_t len = strcspn(phrases, "|");

		if (find_nocase(s, phrases, len))
			return true;
		phrases += len + (phrases[len] == '|');
	}
	return false;
}

const char *text_skip_space(const char *s)
{
	while (is_space(*s))
		s++;
	return s;
}

void text_trim(const char **s, size_t *len)
{
	while (*len && is_space(**s)) {
		++*s;
		--*len;
	}
	while (*len && is_space((*s)[*len - 1]))
		--*len;
}

bool text_is_blank(const char *s, size_t len)
{
	text_trim(&s, &len);
	return len == 0;
}

uint64_t text_hash(const char *s)
{
	uint64_t hash = 0xCBF29CE484222325U;

	for (; *s; s++)
		hash = (hash ^ (unsigned char)*s) * 0x100000001B3U;
	return hash;
}

int text_line_at(const char *s, size_t offset)
{
	int line = 1;

	for (size_t i = 0; i < offset; i++)
		line += s[i] == '\n';
	return line;
}

enum { WORD_MAX = 64 };

/* Edits from a to b, where swapping two neighbours is one edit and case is free. */
static size_t distance(const char *a, const char *b)
{
	size_t m = strlen(a), n = strlen(b);
	size_t d[WORD_MAX + 1][WORD_MAX + 1];

	if (m > WORD_MAX || n > WORD_MAX)
		return SIZE_MAX;
	for (size_t i = 0; i <= m; i++) {
		for (size_t j = 0; j <= n; j++) {
			if (!i || !j) {
				d[i][j] = i + j;
				continue;
			}
			size_t best = d[i - 1][j - 1] + (to_lower(a[i - 1]) != to_lower(b[j - 1]));

			best = MIN(best, MIN(d[i - 1][j], d[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, d[i - 2][j - 2] + 1);
			d[i][j] = best;
		}
	}
	return d[m][n];
}

bool text_suggest(struct buf *out, const char *word, const struct strlist *names)
{
	size_t allowed = MIN(3, 1 + strlen(word) / 4), least = allowed + 1;
	const char *best = NULL;

	for (size_t i = 0; i < names->count; i++) {
		const char *name = names->items[i];
		size_t d = distance(word, name);

		if (d > allowed && strlen(word) >= 3 && text_starts(name, word))
			d = allowed;
		if (d < least) {
			least = d;
			best = name;
		}
	}
	if (best)
		buf_addf(out, "; did you mean '%s'?", best);
	return best != NULL;
}

size_t utf8_decode(const char *s, size_t len, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *p = (const unsigned char *)s;

	*code = p[0];
	if (p[0] < 0x80)
		return 1;

	size_t size = p[0] >= 0xF0 ? 4 : p[0] >= 0xE0 ? 3 : 2;
	uint32_t value = p[0] & (0x7FU >> size);

	*code = UTF8_INVALID;
	if (p[0] < 0xC2 || p[0] > 0xF4 || size > len)
		return 1;
	for (size_t i = 1; i < size; i++) {
		if ((p[i] & 0xC0) != 0x80)
			return 1;
		value = value << 6 | (p[i] & 0x3FU);
	}
	if (value < smallest[size] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
		return 1;
	*code = value;
	return size;
}

void utf8_add(struct buf *out, uint32_t code)
{
	static const unsigned char lead[] = { 0, 0xC0, 0xE0, 0xF0 };
	int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	buf_addc(out, (char)(lead[rest] | code >> (6 * rest)));
	while (rest--)
		buf_addc(out, (char)(0x80 | (code >> (6 * rest) & 0x3F)));
}

size_t utf8_count(const char *s, size_t len)
{
	size_t count = 0;

	for (size_t i = 0; i < len; i++)
		count += (s[i] & 0xC0) != 0x80;
	return count;
}

size_t utf8_floor(const char *s, size_t offset)
{
	for (int i = 0; i < 3 && offset && (s[offset] & 0xC0) == 0x80; i++)
		offset--;
	return offset;
}
