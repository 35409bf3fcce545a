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
