#include "launch/gpus.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/pattern.h"
#include "base/text.h"
#include "input/data.h"

enum { HEAD_BYTES = 256 << 10, NAME_BYTES = 200, MOST_NAMES = 64 };

static const cJSON *entries(const char *key)
{
	return json_get(data_file("bug-report"), key);
}

static void add_name(const cJSON *entry, const char *line, struct strlist *names)
{
	const char *from = json_string_or(entry, "from", ""), *name = strstr(line, from);

	if (!name)
		return;
	name += strlen(from);

	size_t len = strlen(name);

	json_foreach(to, json_get(entry, "to")) {
		const char *end = text_find(name, len, to->valuestring);

		len = end ? (size_t)(end - name) : len;
	}
	text_trim(&name, &len);
	if (len && len <= NAME_BYTES)
		strlist_take(names, xstrndup(name, len));
}

void gpus_in_text(const cJSON *entry, const char *text, struct strlist *names)
{
	struct error err = { 0 };
	struct pattern *pattern = pattern_new(json_string(entry, "line"), &err);
	struct strlist lines = { 0 };

	if (!pattern)
		data_bug(&err);
	strlist_split(&lines, text, '\n');
	for (size_t i = 0; i < lines.count && names->count < MOST_NAMES; i++)
		if (pattern_matches(pattern, lines.items[i], strlen(lines.items[i])))
			add_name(entry, lines.items[i], names);
	strlist_release(&lines);
	pattern_free(pattern);
}

/* Empty if the file cannot be read. To be freed. */
static char *read_head(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = xmalloc(HEAD_BYTES + 1);

	text[file ? fread(text, 1, HEAD_BYTES, file) : 0] = '\0';
	if (file)
		fclose(file);
	return text;
}

void gpus_in_log(const char *path, struct strlist *names)
{
	char *text = read_head(path);
	struct strlist found = { 0 };

	json_foreach(entry, entries("gpu_log"))
		if (!found.count)
			gpus_in_text(entry, text, &found);
	/* A server names its devices again for each model that it loads. */
	strlist_merge(names, &found);
	strlist_release(&found);
	free(text);
}

static void search_files(const char *key, const char *root, struct strlist *names)
{
	json_foreach(entry, entries(key)) {
		char *wanted = xasprintf("%s%s", root, json_string(entry, "files"));
		glob_t paths = { 0 };
		size_t count = glob(wanted, 0, NULL, &paths) == 0 ? paths.gl_pathc : 0;

		for (size_t i = 0; i < count; i++) {
			char *text = read_head(paths.gl_pathv[i]);

			gpus_in_text(entry, text, names);
			free(text);
		}
		globfree(&paths);
		free(wanted);
	}
}

void gpus_of_machine(const char *root, struct strlist *names)
{
	search_files("gpu_files", root, names);
}

char *gpus_nvidia_driver(const char *root)
{
	struct strlist found = { 0 };

	search_files("driver_files", root, &found);

	char *version = found.count ? xstrdup(found.items[0]) : NULL;

	strlist_release(&found);
	return version;
}
