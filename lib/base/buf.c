#include "base/buf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void reserve(struct buf *b, size_t extra)
{
	size_t need = b->len + extra + 1;

	if (b->data && need <= b->cap)
		return;
	b->cap = MAX(need, b->cap + b->cap / 2 + 64);
	b->data = xrealloc(b->data, b->cap);
}

void buf_add(struct buf *b, const void *bytes, size_t len)
{
	reserve(b, len);
	if (len)
		memcpy(b->data + b->len, bytes, len);
	b->len += len;
	b->data[b->len] = '\0';
}

void buf_adds(struct buf *b, const char *s)
{
	buf_add(b, s, strlen(s));
}

void buf_addc(struct buf *b, char c)
{
	buf_add(b, &c, 1);
}

void buf_vaddf(struct buf *b, const char *format, va_list args)
{
	va_list measure;

	va_copy(measure, args);
	int len = vsnprintf(NULL, 0, format, measure);
	va_end(measure);
	if (len < 0)
		return;
	reserve(b, (size_t)len);
	vsnprintf(b->data + b->len, (size_t)len + 1, format, args);
	b->len += (size_t)len;
}

void buf_addf(struct buf *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buf_vaddf(b, format, args);
	va_end(args);
}

void buf_separate(struct buf *b, const char *separator)
{
	if (b->len)
		buf_adds(b, separator);
}

size_t buf_replace(struct buf *b, const char *from, const char *to)
{
	const char *p = buf_str(b), *end = p + b->len, *hit;
	struct buf out = { 0 };
	size_t count = 0;

	for (; (hit = text_find(p, (size_t)(end - p), from)); p = hit + strlen(from), count++) {
		buf_add(&out, p, (size_t)(hit - p));
		buf_adds(&out, to);
	}
	if (count) {
		buf_add(&out, p, (size_t)(end - p));
		buf_release(b);
		*b = out;
	}
	return count;
}

void buf_truncate(struct buf *b, size_t len)
{
	if (len < b->len) {
		b->len = len;
		b->data[len] = '\0';
	}
}

char *buf_detach(struct buf *b)
{
	char *data = b->data ? b->data : xstrndup("", 0);

	*b = (struct buf){ 0 };
	return data;
}

void buf_release(struct buf *b)
{
	free(b->data);
	*b = (struct buf){ 0 };
}

void strlist_take(struct strlist *list, char *s)
{
	*PUSH(list->items, list->count) = s;
}

void strlist_add(struct strlist *list, const char *s)
{
	strlist_take(list, xstrdup(s));
}

void strlist_addf(struct strlist *list, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	strlist_take(list, buf_detach(&text));
}

void strlist_extend(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		strlist_add(list, more->items[i]);
}

void strlist_merge(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		if (!strlist_has(list, more->items[i]))
			strlist_add(list, more->items[i]);
}

void strlist_split(struct strlist *list, const char *s, char separator)
{
	while (*s) {
		const char *end = strchr(s, separator);
		size_t len = end ? (size_t)(end - s) : strlen(s);
		const char *piece = s;

		s += len + (end != NULL);
		text_trim(&piece, &len);
		if (len)
			strlist_take(list, xstrndup(piece, len));
	}
}

bool strlist_has(const struct strlist *list, const char *s)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->items[i], s))
			return true;
	return false;
}

bool strlist_equal(const struct strlist *a, const struct strlist *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = !strcmp(a->items[i], b->items[i]);
	return same;
}

char *strlist_join(const struct strlist *list, const char *separator)
{
	struct buf out = { 0 };

	for (size_t i = 0; i < list->count; i++)
		buf_addf(&out, "%s%s", i ? separator : "", list->items[i]);
	return buf_detach(&out);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strlist_sort(struct strlist *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(char *), by_name);
}

void strlist_release(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}
