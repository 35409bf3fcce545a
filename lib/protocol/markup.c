#include "protocol/markup.h"

#include <string.h>

#include "base/text.h"
#include "input/data.h"

const cJSON *markup_list(const char *name)
{
	return json_array(data_file("markup"), name);
}

const char *markup_think_end(void)
{
	return json_string(json_first(markup_list("thinking")), "close");
}

const char *markup_find(const char *list, const char *text)
{
	const char *first = NULL;

	json_foreach(tag, markup_list(list)) {
		const char *at = strstr(text, tag->valuestring);

		if (at && (!first || at < first))
			first = at;
	}
	return first;
}

static size_t match(const char *list, const char *text, size_t len, bool at_end)
{
	json_foreach(tag, markup_list(list)) {
		size_t size = strlen(tag->valuestring);

		if (size <= len &&
		    !memcmp(text + (at_end ? len - size : 0), tag->valuestring, size))
			return size;
	}
	return 0;
}

size_t markup_starting(const char *list, const char *text, size_t len)
{
	return match(list, text, len, false);
}

size_t markup_ending(const char *list, const char *text, size_t len)
{
	return match(list, text, len, true);
}

const char *markup_find_last(const char *list, const char *text, size_t len, const char **end)
{
	const char *last = NULL;

	json_foreach(tag, markup_list(list)) {
		const char *at = text_find_last(text, len, tag->valuestring);

		if (at && (!last || at >= *end)) {
			last = at;
			*end = at + strlen(tag->valuestring);
		}
	}
	return last;
}
