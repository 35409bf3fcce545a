#include "input/dotenv.h"

#include "base/text.h"

/* Returns what follows the closing quote. */
static const char *read_quoted(const char *p, struct buf *value)
{
	char quote = *p++;

	for (; *p && *p != quote; p++) {
		bool is_escaped =
			*p == '\\' && (p[1] == quote || (quote == '"' && is_among(p[1], "\\$nt")));

		p += is_escaped;
		if (*p == '$' && (is_escaped || quote == '\''))
			buf_adds(value, "$$");
		else if (is_escaped && is_alpha(*p))
			buf_addc(value, *p == 'n' ? '\n' : '\t');
		else
			buf_addc(value, *p);
	}
	return p + (*p != '\0');
}

static const char *read_plain(const char *p, struct buf *value)
{
	size_t len = strcspn(p, "\n");
	const char *comment = text_find(p, len, " #");

	for (len = comment ? (size_t)(comment - p) : len; len && is_space(p[len - 1]);)
		len--;
	buf_add(value, p, len);
	return p + len;
}

bool dotenv_next(const char *text, struct dotenv_entry *entry)
{
	const char *p = text + entry->end;

	buf_release(&entry->name);
	buf_release(&entry->value);
	for (p += entry->end ? strcspn(p, "\n") : 0; *(p = text_skip_space(p));
	     p += strcspn(p, "\n")) {
		const char *name = text_starts(p, "export ") ? p + strlen("export ") : p;
		size_t len = strcspn(name, "=:\n");
		const char *sign = name + len;

		if (*p == '#' || !is_among(*sign, "=:"))
			continue;
		for (entry->line = (size_t)(p - text);
		     entry->line && text[entry->line - 1] != '\n';)
			entry->line--;
		text_trim(&name, &len);
		buf_add(&entry->name, name, len);
		p = sign + 1 + strspn(sign + 1, " \t");
		entry->start = (size_t)(p - text);
		p = is_among(*p, "\"'") ? read_quoted(p, &entry->value)
		                        : read_plain(p, &entry->value);
		entry->end = (size_t)(p - text);
		return true;
	}
	return false;
}

char *dotenv_get(const char *text, const char *name)
{
	char *value = NULL;

	for (struct dotenv_entry entry = { 0 }; dotenv_next(text, &entry);)
		if (text_equal(buf_str(&entry.name), name))
			xreplace(&value, buf_str(&entry.value));
	return value;
}

/* old is the value that it replaces, as that is written. */
static void add_value(struct buf *out, const char *value, const char *old, size_t old_len)
{
	struct buf text = { 0 };
	bool was_quoted = is_among(*old, "\"'");
	/* Blanks go bare only where they did before, since a shell may read the file too. */
	bool may_be_bare = !strpbrk(value, memchr(old, ' ', old_len) ? "\n#" : "\n# \t\"'") &&
	                   !is_among(*value, " \"'") && !text_ends(value, " ");

	buf_adds(&text, value);
	if (!was_quoted && may_be_bare) {
		buf_adds(out, value);
	} else if (*old != '"' && !strpbrk(value, "'$\\\n")) {
		buf_addf(out, "'%s'", value);
	} else {
		buf_replace(&text, "\\", "\\\\");
		buf_replace(&text, "\"", "\\\"");
		buf_replace(&text, "\n", "\\n");
		buf_addf(out, "\"%s\"", buf_str(&text));
	}
	buf_release(&text);
}

char *dotenv_with(const char *text, const char *name, const char *value)
{
	struct buf out = { 0 };
	size_t start = 0, end = 0;

	for (struct dotenv_entry entry = { 0 }; dotenv_next(text, &entry);) {
		if (!text_equal(buf_str(&entry.name), name))
			continue;
		if (!value)
			buf_add(&out, text + end, entry.line - end);
		start = entry.start;
		end = entry.end + (value ? 0 : strcspn(text + entry.end, "\n"));
		end += !value && text[end];
	}
	if (value && end) {
		buf_add(&out, text, start);
		add_value(&out, value, text + start, end - start);
	} else if (value) {
		end = strlen(text);
		buf_addf(&out, "%s%s%s=", text, end && !text_ends(text, "\n") ? "\n" : "", name);
		add_value(&out, value, "", 0);
		buf_addc(&out, '\n');
	}
	buf_adds(&out, text + end);
	return buf_detach(&out);
}
