#include "config/placeholder.h"

#include <stdlib.h>

#include "base/quote.h"
#include "input/script.h"

enum { VERSION_MAX_BYTES = 200 };

static const char *find(const char *text, const char *from, const char *name)
{
	const char *found = strstr(from, name);

	while (found && found > text && is_among(found[-1], "$%"))
		found = strstr(found + 1, name);
	return found;
}

bool placeholder_is_in(const char *text, const char *name)
{
	return text && find(text, text, name);
}

bool placeholder_varies_by_slot(const char *text)
{
	return placeholder_is_in(text, "{port}") || placeholder_is_in(text, "{slot}");
}

/* The quote that would close what is open at the end of this shell text, or "". */
static const char *open_quote(const char *text)
{
	static const char *const quotes[] = { "", "\"", "'" };

	for (size_t i = 0; i < ARRAY_LEN(quotes); i++) {
		char *closed = xasprintf("%s%s", text, quotes[i]);
		struct script script = script_read(closed);
		bool is_whole = !script.unclosed;

		script_release(&script);
		free(closed);
		if (is_whole)
			return quotes[i];
	}
	return "";
}

static void fill(char **text, const char *name, const char *value, bool leaves_quotes)
{
	struct buf out = { 0 };
	const char *rest = *text;

	if (!rest)
		return;
	for (const char *found; (found = find(*text, rest, name)); rest = found + strlen(name)) {
		buf_add(&out, rest, (size_t)(found - rest));

		const char *quote = leaves_quotes ? open_quote(buf_str(&out)) : "";

		buf_addf(&out, "%s%s%s", quote, value, quote);
	}
	buf_adds(&out, rest);
	xtake(text, buf_detach(&out));
}

void placeholder_fill(char **text, const char *name, const char *value)
{
	fill(text, name, value, false);
}

void placeholder_fill_quoted(char **text, const char *name, const char *value)
{
	struct buf quoted = { 0 };

	quote_shell(&quoted, value);
	fill(text, name, quoted.data, !text_equal(quoted.data, value));
	buf_release(&quoted);
}

int version_check(const char *version, struct error *err)
{
	if (strlen(version) > VERSION_MAX_BYTES)
		return error_input(err, "'%.40s…' is too long for a version; part them with commas",
		                   version);
	for (const char *p = version; *p; p++)
		if (!is_alnum(*p) && !is_among(*p, p > version ? "._+-/:@=" : "./"))
			return error_input(
				err,
				"'%s' is no version: write each with letters, digits and "
				"._+-/:@= alone, and part them with commas",
				version);
	return *version ? 0 : error_input(err, "a version is empty");
}

char *version_as_image(const char *image, const char *version)
{
	size_t name = strcspn(image, "@");

	for (size_t i = name; i-- > 0 && image[i] != '/';)
		name = image[i] == ':' ? i : name;
	if (text_starts(version, "sha256:"))
		return xasprintf("%.*s@%s", (int)name, image, version);
	return strpbrk(version, "/:") ? xstrdup(version)
	                              : xasprintf("%.*s:%s", (int)name, image, version);
}
