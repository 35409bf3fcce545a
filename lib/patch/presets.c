/* The presets of llama.cpp's router, changed line by line. */
#include <stdlib.h>

#include "config/drafts.h"
#include "config/presets_file.h"
#include "input/data.h"
#include "patch/lines.h"
#include "patch/router_files.h"

static void add_entries(struct buf *out, size_t place, const cJSON *entries)
{
	char *rest = xstrdup(buf_str(out) + place);

	buf_truncate(out, place);
	json_foreach(entry, entries)
		buf_addf(out, "%s = %s\n", entry->string, entry->valuestring);
	buf_adds(out, rest);
	free(rest);
}

static void copy_entry(struct buf *out, const char *line, const cJSON *old, const cJSON *new)
{
	char *key = xstrndup(line, strcspn(line, " \t="));
	const char *start = skip_blanks(strchr(line, '=') + 1), *wanted = json_string(new, key);
	size_t len = strcspn(start, ";#\n");

	while (len && is_space(start[len - 1]))
		len--;
	if (text_equal(wanted, json_string(old, key)))
		buf_addf(out, "%.*s\n", (int)(line_end(line) - line), line);
	else if (wanted)
		buf_addf(out, "%.*s%s%.*s\n", (int)(start - line), line, wanted,
		         (int)(line_end(line) - start - (ptrdiff_t)len), start + len);
	free(key);
}

static char *section_name(const char *line)
{
	const char *start = skip_blanks(line + 1);

	return xstrndup(start, strcspn(start, "]"));
}

/* The entries that the text lacks. To be freed. */
static cJSON *additions(const cJSON *old, const cJSON *new)
{
	cJSON *added = json_copy(new);

	json_foreach(section, added)
		json_foreach(entry, json_get(old, section->string))
			json_remove(section, entry->string);
	return added;
}

static char *rewrite(const char *text, const cJSON *old, const cJSON *new)
{
	char *name = xstrdup(data_text(json_at(data_file("routers"), "presets.placeholder")));
	cJSON *added = additions(old, new);
	struct buf out = { 0 };
	size_t last_end = 0; /* past the section's last line that is no comment */

	for (const char *line = text;; line = line_next(line)) {
		if ((!*line || *line == '[') && last_end) {
			add_entries(&out, last_end, json_get(added, name));
			json_remove(added, name);
		}
		if (!*line)
			break;
		if (*line == '[')
			xtake(&name, section_name(line));
		if (is_alpha(*line))
			copy_entry(&out, line, json_get(old, name), json_get(new, name));
		else
			buf_addf(&out, "%.*s\n", (int)(line_end(line) - line), line);
		if (*line == '[' || is_alpha(*line))
			last_end = out.len;
	}
	json_foreach(section, added) {
		if (!section->child)
			continue;
		buf_addf(&out, "\n[%s]\n", section->string);
		add_entries(&out, out.len, section);
	}
	cJSON_Delete(added);
	free(name);
	return buf_detach(&out);
}

static bool has_entries_of(const cJSON *file, const cJSON *other)
{
	json_foreach(section, other)
		json_foreach(entry, section)
			if (!json_equal(entry,
			                json_get(json_get(file, section->string), entry->string)))
				return false;
	return true;
}

static bool reads_as(const struct doc *doc, const char *text, const cJSON *wanted)
{
	cJSON *file = presets_parse(doc, text);
	bool does = file && has_entries_of(file, wanted) && has_entries_of(wanted, file);

	cJSON_Delete(file);
	return does;
}

int presets_patch(struct file_patch *patch, const struct router *r, const char *copy,
                  struct error *err)
{
	const struct doc doc = { router_path(r), err };
	char *text = drafts_read(NULL, doc.path, DOC_MAX_BYTES);
	cJSON *wanted = presets_parse(&doc, copy);
	char *changed = text && reads_as(&doc, text, router_tree(r))
	                        ? rewrite(text, router_tree(r), wanted)
	                        : NULL;
	int rc = !changed ? error_setup(err, "'%s' has changed since it was read", doc.path)
	         : reads_as(&doc, changed, wanted)
	                 ? file_patch_add(patch, doc.path, changed, err)
	                 : error_setup(err,
	                               "'%s' has two sections of one name, of which only the "
	                               "last counts; remove the first",
	                               doc.path);

	cJSON_Delete(wanted);
	free(changed);
	free(text);
	return rc;
}
