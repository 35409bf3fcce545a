#include "config/presets_file.h"

#include <stdlib.h>

#include "base/text.h"
#include "input/data.h"

static const char *skip_blanks(const char *s)
{
	return s + strspn(s, " \t");
}

/* A comment starts anywhere, even within quotes. */
static char *read_value(const char *s)
{
	size_t len = strcspn(s, ";#\r\n");

	text_trim(&s, &len);
	return xstrndup(s, len);
}

static bool ends_line(const char *s)
{
	return strchr(";#\r\n", *skip_blanks(s)) != NULL;
}

/* Returns what is wrong with the line, or NULL. A section that comes again starts afresh. */
static const char *parse_line(cJSON *file, cJSON **section, const char *line)
{
	size_t len = strcspn(line, *line == '[' ? "]\r\n" : " \t=\r\n");

	if (ends_line(line))
		return NULL;
	if (is_space(*line))
		return "llama-server refuses an indented line; remove the blanks before it";
	if (*line == '[' ? line[len] != ']' || skip_blanks(line + 1) == line + len ||
	                           !ends_line(line + len + 1)
	                 : *skip_blanks(line + len) != '=')
		return "this is neither '[model]' nor 'key = value'; start a comment with ';'";
	if (*line != '[' && !is_alpha(*line))
		return "a key is an option without its dashes, as in 'ctx-size = 4096'";

	const char *start = skip_blanks(line + (*line == '['));
	char *name = xstrndup(start, (size_t)(line + len - start));

	if (*line == '[') {
		*section = json_set(file, name, json_new_object());
	} else {
		char *value = read_value(skip_blanks(line + len) + 1);

		if (!*section)
			*section = json_set(
				file,
				data_text(json_at(data_file("routers"), "presets.placeholder")),
				json_new_object());
		json_set_string(*section, name, value);
		free(value);
	}
	free(name);
	return NULL;
}

cJSON *presets_parse(const struct doc *doc, const char *text)
{
	cJSON *file = json_new_object(), *section = NULL;

	for (int line = 1; *text; line++) {
		const char *fault = line > DOC_MAX_KEYS ? "the file has too many lines for presets"
		                                        : parse_line(file, &section, text);

		if (fault) {
			doc_fail_at(doc, line, "%s", fault);
			cJSON_Delete(file);
			return NULL;
		}
		text += strcspn(text, "\r\n");
		text += text_starts(text, "\r\n") ? 2 : *text != '\0';
	}
	return file;
}

bool presets_can_hold(const char *value)
{
	char *read = read_value(value);
	bool fits = text_equal(read, value);

	free(read);
	return fits;
}

void presets_write(struct buf *out, const cJSON *file)
{
	json_foreach(section, file) {
		buf_addf(out, "[%s]\n", section->string);
		json_foreach(entry, section)
			buf_addf(out, "%s = %s\n", entry->string, entry->valuestring);
	}
}
