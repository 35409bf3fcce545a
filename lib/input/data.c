#include "input/data.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bundled.h"
#include "base/pattern.h"
#include "base/text.h"
#include "input/doc.h"

void data_bug(const struct error *err)
{
	fprintf(stderr, "qwendiag: bug: %s\n", err->message);
	abort();
}

static cJSON *parse(const char *name)
{
	struct error err = { 0 };
	char *path = xasprintf("data/%s.yaml", name);
	struct doc doc = { path, &err };
	const struct bundled_file *file = bundled_data;
	cJSON *tree = NULL;

	while (file->name && !text_equal(file->name, name))
		file++;
	if (file->name)
		tree = doc_parse_yaml(&doc, (const char *)file->data, file->len);
	else
		doc_fail(&doc, NULL, "no such file was compiled in");
	if (!tree)
		data_bug(&err);
	free(path);
	return tree;
}

const cJSON *data_file(const char *name)
{
	static cJSON *parsed;

	if (!parsed)
		parsed = json_new_object();

	const cJSON *tree = json_get(parsed, name);

	return tree ? tree : json_set(parsed, name, parse(name));
}

const char *data_text(const cJSON *node)
{
	static struct strlist joined;
	struct buf text = { 0 };
	size_t i = 0;

	if (!cJSON_IsArray(node))
		return cJSON_GetStringValue(node);
	json_foreach(word, node)
		buf_addf(&text, "%s%s", text.len ? " " : "", word->valuestring);
	while (i < joined.count && !text_equal(joined.items[i], buf_str(&text)))
		i++;
	if (i == joined.count)
		strlist_add(&joined, buf_str(&text));
	buf_release(&text);
	return joined.items[i];
}

bool data_has(const cJSON *list, const char *word)
{
	json_foreach(item, list)
		if (text_equal(item->valuestring, word))
			return true;
	return false;
}

bool data_mentions(const cJSON *list, const char *text)
{
	json_foreach(phrase, text ? list : NULL)
		if (text_find_nocase(text, phrase->valuestring))
			return true;
	return false;
}

const cJSON *data_first_match(const cJSON *regexes, const char *text, size_t len)
{
	json_foreach(regex, regexes) {
		struct error err;
		struct pattern *pattern = pattern_new(regex->valuestring, &err);

		if (!pattern)
			data_bug(&err);

		bool matches = pattern_matches(pattern, text, len);

		pattern_free(pattern);
		if (matches)
			return regex;
	}
	return NULL;
}
