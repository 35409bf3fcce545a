#include "config/docker_run.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "input/data.h"

static const cJSON *known(const char *key)
{
	return json_get(data_file("containers"), key);
}

bool docker_is_engine(const char *program)
{
	return data_has(known("engines"), path_base(program));
}

size_t docker_run_start(const struct strlist *words, size_t engine)
{
	size_t i = engine + 1;

	if (engine >= words->count || !docker_is_engine(words->items[engine]))
		return 0;
	while (i < words->count && *words->items[i] == '-')
		i += 1 + data_has(known("engine_options"), words->items[i]);
	i += i < words->count && text_equal(words->items[i], "container");
	return i < words->count && text_equal(words->items[i], "run") ? i + 1 : 0;
}

/* Returns what follows the name in its word. */
static const char *read_name(const char *word, struct run_option *option)
{
	if (word[1] == '-') {
		int len = (int)strcspn(word, "=");

		snprintf(option->name, sizeof(option->name), "%.*s", len, word);
		return word + len;
	}
	option->letter += !option->letter;
	snprintf(option->name, sizeof(option->name), "-%c", word[option->letter]);
	return word + ++option->letter;
}

bool docker_run_next(const struct strlist *words, size_t from, struct run_option *option)
{
	if (!option->letter)
		option->start = MAX(from, option->start + option->count);

	const char *word = option->start < words->count ? words->items[option->start] : "";

	option->count = 0;
	option->start += text_equal(word, "--");
	if (*word != '-' || !word[1] || text_equal(word, "--"))
		return false;

	const char *rest = read_name(word, option);
	const char *usual = json_string(known("aliases"), option->name);

	if (usual)
		snprintf(option->name, sizeof(option->name), "%s", usual);

	bool is_switch = data_has(known("switches"), option->name);

	option->count = 1;
	option->value = *rest == '=' ? rest + 1 : is_switch ? NULL : rest;
	if (!is_switch && !*rest && option->start + 1 < words->count)
		option->value = words->items[option->start + option->count++];
	if (option->value || !*rest)
		option->letter = 0;
	return true;
}

/* The value of one of the keys in a list such as type=bind,src=/a,dst=/b. */
static const char *field_of(const struct strlist *fields, const char *keys)
{
	const char *value = NULL;

	for (size_t i = 0; i < fields->count; i++) {
		char *key = xstrndup(fields->items[i], strcspn(fields->items[i], "="));

		if (text_is_one_of(key, keys) && fields->items[i][strlen(key)])
			value = fields->items[i] + strlen(key) + 1;
		free(key);
	}
	return value;
}

char *docker_run_mount(const struct run_option *option)
{
	if (text_equal(option->name, "--volume")) {
		const char *target = strstr(option->value, ":/");

		return target ? xstrndup(option->value, (size_t)(target - option->value) + 1 +
		                                                strcspn(target + 1, ":"))
		              : NULL;
	}

	struct strlist fields = { 0 };

	if (text_equal(option->name, "--mount"))
		strlist_split(&fields, option->value, ',');

	const char *source = field_of(&fields, "source src");
	const char *target = field_of(&fields, "target dst dest destination");
	char *mount = source && target ? xasprintf("%s:%s", source, target) : NULL;

	strlist_release(&fields);
	return mount;
}

/* [ADDRESS:]HOST:CONTAINER[/tcp], where both may be ranges. */
int docker_run_host_port(const struct run_option *option, int port)
{
	const char *inside =
		text_equal(option->name, "--publish") ? strrchr(option->value, ':') : NULL;
	const char *outside = inside;
	char *end;

	if (!inside || text_ends(inside, "/udp"))
		return 0;
	while (outside > option->value && outside[-1] != ':')
		outside--;

	long first = strtol(inside + 1, &end, 10), host = strtol(outside, NULL, 10);
	long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;

	return first > 0 && port >= first && port <= last && host > 0 && host <= UINT16_MAX
	               ? (int)(host + port - first)
	               : 0;
}
