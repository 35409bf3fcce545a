#include "scenario/workspace.h"

#include <stdlib.h>
#include <string.h>

#include "base/pattern.h"
#include "base/text.h"
#include "input/data.h"

enum { RESULT_MAX_BYTES = 256 << 10, SEARCH_MAX_HITS = 200, SEARCH_MAX_LINE = 500 };

static const char *relative(const char *path)
{
	if (text_starts(path, "/workspace/") || text_equal(path, "/workspace"))
		path += strlen("/workspace");
	while (*path == '/' || text_starts(path, "./") || text_equal(path, "."))
		path++;
	return path;
}

struct workspace_file *workspace_find(const struct workspace *w, const char *path)
{
	path = relative(path);

	uint64_t hash = text_hash(path);

	for (size_t i = 0; i < w->count; i++)
		if (w->files[i].hash == hash && text_equal(w->files[i].path, path))
			return &w->files[i];
	return NULL;
}

static struct workspace_file *add_file(struct workspace *w, const char *path)
{
	struct workspace_file *file = PUSH(w->files, w->count);

	file->path = xstrdup(relative(path));
	file->hash = text_hash(file->path);
	return file;
}

void workspace_init(struct workspace *w, const cJSON *files)
{
	*w = (struct workspace){ 0 };
	json_foreach(file, files)
		buf_adds(&add_file(w, file->string)->text, file->valuestring);
}

void workspace_release(struct workspace *w)
{
	for (size_t i = 0; i < w->count; i++) {
		free(w->files[i].path);
		buf_release(&w->files[i].text);
	}
	free(w->files);
	*w = (struct workspace){ 0 };
}

static const char *path_in(const cJSON *arguments)
{
	return relative(json_string_or(arguments, "path", ""));
}

static bool is_under(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	return !len || (text_starts(path, folder) &&
	                (folder[len - 1] == '/' || path[len] == '/' || !path[len]));
}

static struct workspace_file *open_file(struct workspace *w, const cJSON *arguments,
                                        struct buf *result)
{
	struct workspace_file *file = workspace_find(w, path_in(arguments));

	if (!file)
		buf_addf(result, "error: there is no file '%.200s'; list_files shows what exists",
		         path_in(arguments));
	return file;
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return line + (*line == '\n');
}

static void read_file(struct workspace *w, const cJSON *arguments, struct buf *result)
{
	const struct workspace_file *file = open_file(w, arguments, result);
	int64_t first = json_integer(arguments, "offset", 1),
		limit = json_integer(arguments, "limit", 0);
	int64_t number = 1, given = 0;

	if (!file)
		return;
	for (const char *line = buf_str(&file->text); *line; line = next_line(line), number++) {
		if (result->len > RESULT_MAX_BYTES) {
			buf_addf(result, "[more follows; read on with offset %lld]",
			         (long long)number);
			return;
		}
		if (number >= first && (limit <= 0 || given++ < limit))
			buf_add(result, line,
			        MIN((size_t)(next_line(line) - line), RESULT_MAX_BYTES));
	}
	if (!result->len)
		buf_addf(result, "[nothing there: the file has %lld lines]", (long long)number - 1);
}

static void write_file(struct workspace *w, const cJSON *arguments, struct buf *result)
{
	const char *path = path_in(arguments);
	struct workspace_file *file = workspace_find(w, path);

	if (!*path || text_ends(path, "/")) {
		buf_adds(result, "error: the path must name a file");
		return;
	}
	if (!file)
		file = add_file(w, path);
	buf_truncate(&file->text, 0);
	buf_adds(&file->text, json_string_or(arguments, "content", ""));
	file->written = true;
	buf_addf(result, "Wrote %zu bytes to %.200s.", file->text.len, path);
}

static void edit_file(struct workspace *w, const cJSON *arguments, struct buf *result)
{
	struct workspace_file *file = open_file(w, arguments, result);
	const char *old = json_string_or(arguments, "old_text", "");
	const char *hit = file && *old ? strstr(buf_str(&file->text), old) : NULL;

	if (!file)
		return;
	if (!hit) {
		buf_adds(result,
		         "error: old_text is not in the file; read it and copy the text exactly");
	} else if (strstr(hit + 1, old)) {
		buf_adds(result, "error: old_text occurs more than once; include more of the lines "
		                 "around it");
	} else {
		buf_replace(&file->text, old, json_string_or(arguments, "new_text", ""));
		file->written = true;
		buf_addf(result, "Edited %.200s.", file->path);
	}
}

static void list_files(struct workspace *w, const cJSON *arguments, struct buf *result)
{
	for (size_t i = 0; i < w->count && result->len < RESULT_MAX_BYTES; i++)
		if (is_under(w->files[i].path, path_in(arguments)))
			buf_addf(result, "%.500s\n", w->files[i].path);
	if (!result->len)
		buf_addf(result, "There are no files under '/workspace/%.200s'.",
		         path_in(arguments));
}

static void search_files(struct workspace *w, const cJSON *arguments, struct buf *result)
{
	struct error why;
	struct pattern *pattern = pattern_new(json_string_or(arguments, "pattern", ""), &why);
	enum pattern_result last = PATTERN_ABSENT;
	int hits = 0;

	if (!pattern) {
		buf_addf(result, "error: %s", why.message);
		return;
	}
	for (size_t i = 0; i < w->count; i++) {
		const struct workspace_file *file = &w->files[i];
		const char *line =
			is_under(file->path, path_in(arguments)) ? buf_str(&file->text) : "";

		for (int number = 1; *line && hits < SEARCH_MAX_HITS && last != PATTERN_GAVE_UP;
		     line = next_line(line), number++) {
			size_t len = strcspn(line, "\n");

			last = pattern_search(pattern, line, len);
			if (last != PATTERN_FOUND)
				continue;
			buf_addf(result, "%.500s:%d:%.*s\n", file->path, number,
			         (int)MIN(len, SEARCH_MAX_LINE), line);
			hits++;
		}
	}
	if (last == PATTERN_GAVE_UP)
		buf_adds(result, "error: the pattern backtracks too much; simplify it");
	else if (!hits || hits == SEARCH_MAX_HITS)
		buf_adds(result, hits ? "[there may be more; narrow the search]" : "No matches.");
	pattern_free(pattern);
}

static const struct workspace_tool {
	const char *name;
	void (*run)(struct workspace *w, const cJSON *arguments, struct buf *result);
} tools[] = {
	{ "read_file", read_file },   { "write_file", write_file },     { "edit_file", edit_file },
	{ "list_files", list_files }, { "search_files", search_files },
};

cJSON *workspace_tools(void)
{
	return json_copy(data_file("workspace-tools"));
}

void workspace_call(struct workspace *w, const char *name, const cJSON *arguments,
                    struct buf *result)
{
	for (size_t i = 0; i < ARRAY_LEN(tools); i++) {
		if (text_equal(tools[i].name, name)) {
			tools[i].run(w, arguments, result);
			return;
		}
	}
	buf_addf(result, "error: there is no tool '%.200s'", name);
}
