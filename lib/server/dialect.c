#include "server/dialect.h"

#include <stdlib.h>
#include <string.h>

#include "base/bundled.h"
#include "base/text.h"

#define FOLDER "servers/"

static struct dialect read_dialect(const char *name, const cJSON *file)
{
	return (struct dialect){
		.name = name,
		.title = json_string(file, "title"),
		.is_generic = text_equal(name, "generic"),
		.port = (int)json_integer(file, "port", 0),
		.owner = json_string(file, "owner"),
		.api = protocol_default(),
		.max_tokens_field = json_string(file, "max_tokens_field"),
		.thinking_off = data_text(json_get(file, "thinking_off")),
		.seeds_once = json_true(json_get(file, "sampling"), "seeds_once"),
		.file = file,
	};
}

static int by_order(const void *a, const void *b)
{
	return (int)(json_integer(((const struct dialect *)a)->file, "order", 0) -
	             json_integer(((const struct dialect *)b)->file, "order", 0));
}

const struct dialect *dialect_list(void)
{
	static struct dialect *list;
	size_t count = 0;

	if (list)
		return list;
	for (const struct bundled_file *file = bundled_data; file->name; file++)
		if (text_starts(file->name, FOLDER))
			*PUSH(list, count) =
				read_dialect(file->name + strlen(FOLDER), data_file(file->name));
	*PUSH(list, count) = (struct dialect){ 0 };
	qsort(list, count - 1, sizeof(*list), by_order);
	return list;
}

size_t dialect_count(void)
{
	size_t count = 0;

	while (dialect_list()[count].name)
		count++;
	return count;
}

const struct dialect *dialect_named(const char *name)
{
	for (const struct dialect *d = dialect_list(); d->name; d++)
		if (text_equal_nocase(name, d->name) || text_equal_nocase(name, d->owner))
			return d;
	return NULL;
}

const struct dialect *dialect_generic(void)
{
	return dialect_named("generic");
}

const struct dialect *dialect_on(const struct dialect *dialect, const struct protocol *api)
{
	static struct variant {
		const struct dialect *base;
		struct dialect dialect;
		struct variant *next;
	} *variants;
	struct variant *v = variants;

	if (dialect->api == api)
		return dialect;
	while (v && (v->base != dialect || v->dialect.api != api))
		v = v->next;
	if (v)
		return &v->dialect;

	cJSON *file = json_copy(dialect->file);
	char *title = xasprintf("%s on %s", dialect->title, api->title);

	json_remove(file, "reasoning_in");
	json_patch(file, json_get(dialect_get(dialect, "apis"), api->name));
	json_set_string(file, "route_title", title);
	free(title);
	v = xmalloc(sizeof(*v));
	*v = (struct variant){ dialect, read_dialect(dialect->name, file), variants };
	v->dialect.api = api;
	variants = v;
	return &v->dialect;
}

bool dialect_ignores(const struct dialect *dialect, const char *field)
{
	const cJSON *only = dialect_get(dialect, "only_fields");

	if (!protocol_field(dialect->api, field) ||
	    data_has(dialect_get(dialect, "ignored_fields"), field))
		return true;
	return only && !data_has(only, field) && !protocol_defines(dialect->api, field);
}

const char *dialect_route_title(const struct dialect *dialect)
{
	return json_string_or(dialect->file, "route_title", dialect->title);
}

cJSON *dialect_translate(const struct dialect *dialect, const cJSON *request)
{
	return request_translate(request, dialect->api, dialect_text(dialect, "reasoning_in"));
}

const struct dialect *dialect_llama_swap(void)
{
	static struct dialect swap;

	if (!swap.name) {
		const cJSON *router = json_get(data_file("routers"), "llama-swap");
		cJSON *file = json_copy(dialect_generic()->file);

		json_merge(file, router);
		swap = read_dialect(router->string, file);
	}
	return &swap;
}

const struct dialect *dialect_next_program(const struct dialect *dialect)
{
	if (dialect == dialect_llama_swap())
		return NULL;
	return dialect[1].name ? dialect + 1 : dialect_llama_swap();
}

char *dialect_names(void)
{
	struct buf text = { 0 };

	for (const struct dialect *d = dialect_list(); d->name; d++)
		if (!d->is_generic)
			buf_addf(&text, "%s%s", text.len ? ", " : "", d->name);
	buf_addf(&text, " or %s", dialect_generic()->name);
	return buf_detach(&text);
}

char *dialect_titles(void)
{
	struct buf text = { 0 };
	const char *last = "";

	for (const struct dialect *d = dialect_list(); d->name; d++) {
		if (dialect_has(d, "launch.programs")) {
			buf_addf(&text, "%s%s", text.len ? ", " : "", last);
			last = d->title;
		}
	}
	buf_addf(&text, " or %s", last);
	return buf_detach(&text);
}

const cJSON *dialect_get(const struct dialect *dialect, const char *key)
{
	return json_at(dialect->file, key);
}

const char *dialect_text(const struct dialect *dialect, const char *key)
{
	return data_text(dialect_get(dialect, key));
}

bool dialect_has(const struct dialect *dialect, const char *key)
{
	const cJSON *value = dialect_get(dialect, key);

	return value && !cJSON_IsFalse(value);
}

static void add_once(cJSON *list, const cJSON *item)
{
	json_foreach(earlier, list)
		if (json_equal(earlier, item))
			return;
	json_push(list, json_copy(item));
}

const cJSON *dialects_gather(const char *key)
{
	static cJSON *gathered;

	if (!gathered)
		gathered = json_new_object();

	cJSON *list = json_get(gathered, key);

	if (list)
		return list;
	list = json_set(gathered, key, json_new_array());
	for (const struct dialect *d = dialect_list(); d->name; d++) {
		const cJSON *value = dialect_get(d, key);

		if (cJSON_IsString(value))
			add_once(list, value);
		json_foreach(item, value)
			add_once(list, item);
	}
	return list;
}

const char *dialect_setting(const struct dialect *dialect, const char *name)
{
	return json_string_or(dialect_get(dialect, "settings"), name,
	                      json_string(dialect_get(dialect_generic(), "settings"), name));
}

const char *dialect_field(const struct dialect *dialect, const char *field)
{
	return json_string_or(dialect_get(dialect, "renamed_fields"), field, field);
}
