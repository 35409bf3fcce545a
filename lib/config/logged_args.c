#include "config/logged_args.h"

#include <stdlib.h>

#include "base/secret.h"
#include "base/text.h"

enum { DEEPEST = 16 };

static const struct form {
	const char *opener; /* up to its bracket */
	const char *server;
	bool lists_defaults;
} forms[] = {
	{ "non-default args: {", "vllm" },
	{ "] args: Namespace(", "vllm", true },
	{ "server_args=ServerArgs(", "sglang", true },
	{ "server_args={", "sglang", true },
};

/* Python's values. Each reader moves *s past what it has read, and gives NULL if that is broken. */

static cJSON *read_value(const char **s, int depth);

static cJSON *read_string(const char **s)
{
	struct buf text = { 0 };
	const char *p = *s + 1;

	for (; *p && *p != **s; p++) {
		bool is_escaped = *p == '\\' && is_among(p[1], "\\'\"n");

		p += is_escaped;
		buf_add(&text, is_escaped && *p == 'n' ? "\n" : p, 1);
	}

	cJSON *node = *p ? json_new_string(buf_str(&text)) : NULL;

	*s = p + (*p != '\0');
	buf_release(&text);
	return node;
}

/* Adds a key and its value to the map, or a lone value to the list. None is left out. */
static bool read_member(const char **s, int depth, cJSON *map, cJSON *list)
{
	cJSON *first = read_value(s, depth);

	if (!first)
		return false;
	if (!is_among(**s, ":=")) {
		json_push(list, first);
		return true;
	}
	++*s;

	cJSON *value = read_value(s, depth);
	bool is_read = value != NULL;

	if (json_present(value) && first->valuestring)
		json_set(map, first->valuestring, value);
	else
		cJSON_Delete(value);
	cJSON_Delete(first);
	return is_read;
}

/* A list, a tuple, a set, a dictionary, or an object's fields. */
static cJSON *read_members(const char **s, int depth)
{
	cJSON *list = json_new_array(), *map = json_new_object();
	bool is_braced = *(*s)++ == '{', is_sound = true;

	while (is_sound && !is_among(*(*s += strspn(*s, ", ")), ")]}"))
		is_sound = read_member(s, depth + 1, map, list) && is_among(**s, ",)]}");
	/* Whoever shortens the line leaves "..." among its fields. */
	is_sound &= depth || !list->child;
	*s += is_sound;

	cJSON *kept = !is_sound ? NULL : map->child || (is_braced && !list->child) ? map : list;

	cJSON_Delete(kept == map ? NULL : map);
	cJSON_Delete(kept == list ? NULL : list);
	return kept;
}

/* <CUDAGraphMode.PIECEWISE: 1> is given as PIECEWISE. */
static cJSON *read_enum(const char **s)
{
	const char *end = strchr(*s, '>'), *name = *s + 1;

	if (!end)
		return NULL;

	size_t len = strcspn(name, ":>");
	const char *dot = name[len] == ':' ? memchr(name, '.', len) : NULL;
	char *text = dot ? xstrndup(dot + 1, len - (size_t)(dot + 1 - name)) : xstrndup(name, len);
	cJSON *node = json_new_string(text);

	*s = end + strspn(end, ">");
	free(text);
	return node;
}

static cJSON *read_word(const char **s, size_t len)
{
	char *word = xstrndup(*s, len);
	/* Some objects print themselves as JSON. */
	cJSON *node = text_is_one_of(word, "True False true false")
	                      ? xcheck(cJSON_CreateBool(to_lower(*word) == 't'))
	              : json_number_length(word, len) == len
	                      ? json_parse(word, len, JSON_STRICT, NULL)
	                      : json_new_string(text_is_one_of(word, "None null") ? NULL : word);

	*s += len;
	if (cJSON_IsNumber(node))
		xreplace(&node->valuestring, word);
	free(word);
	return node;
}

static cJSON *read_value(const char **s, int depth)
{
	size_t len = strcspn(*s = text_skip_space(*s), "()[]{}<>,:='\"");

	if (depth > DEEPEST)
		return NULL;
	if (is_among((*s)[len], "([{")) {
		*s += len;
		return read_members(s, depth);
	}
	if (is_among(**s, "'\""))
		return read_string(s);
	return **s == '<' ? read_enum(s) : len ? read_word(s, len) : NULL;
}

/* Arguments */

static void add_value(struct strlist *args, const char *name, const cJSON *value)
{
	strlist_take(args, value->valuestring ? xstrdup(value->valuestring) : json_text(value));
	if (cJSON_IsString(value) && secret_is_named(name) && !text_mentions(name, "file|path|dir"))
		secret_add(value->valuestring);
}

static void add_argument(struct strlist *args, const struct form *form, const cJSON *value)
{
	const cJSON *usually_on = dialect_get(dialect_named(form->server), "launch.on_by_default");
	bool is_empty = cJSON_IsString(value)
	                        ? !*value->valuestring
	                        : (cJSON_IsArray(value) || cJSON_IsObject(value)) && !value->child;
	struct buf option = { 0 };

	if (is_empty ||
	    (cJSON_IsFalse(value) && form->lists_defaults && !data_has(usually_on, value->string)))
		return;
	buf_addf(&option, "--%s%s", cJSON_IsFalse(value) ? "no-" : "", value->string);
	buf_replace(&option, "_", "-");
	strlist_take(args, buf_detach(&option));
	json_foreach(item, cJSON_IsArray(value) ? value : NULL)
		add_value(args, value->string, item);
	if (!cJSON_IsBool(value) && !cJSON_IsArray(value))
		add_value(args, value->string, value);
}

/* Sets *bracket. A prompt in the log may quote such a line, and is not the server's own word. */
static const struct form *form_of(const char *line, const char **bracket)
{
	for (const struct form *form = forms; form < forms + ARRAY_LEN(forms); form++) {
		const char *start = strstr(line, form->opener);

		if (!start)
			continue;
		json_foreach(quote, dialects_gather("log.quote_openers"))
			if (text_find(line, (size_t)(start - line), quote->valuestring))
				return NULL;
		*bracket = start + strlen(form->opener) - 1;
		return form;
	}
	return NULL;
}

const struct dialect *logged_args_dialect(const char *line)
{
	const struct form *form = form_of(line, &line);

	return form ? dialect_named(form->server) : NULL;
}

bool logged_args_read(const char *line, struct strlist *args)
{
	const struct form *form = form_of(line, &line);

	if (!form)
		return false;

	cJSON *fields = read_members(&line, 0);
	/* `vllm serve` takes the model first, and that outranks --model. */
	const char *model = json_string_or(fields, "model_tag", json_string(fields, "model"));
	bool is_whole = cJSON_IsObject(fields) &&
	                (!form->lists_defaults || model || json_get(fields, "model_path"));

	if (model)
		strlist_add(args, model);
	json_foreach(field, is_whole ? fields : NULL)
		if (!text_is_one_of(field->string,
		                    "model model_tag config subparser dispatch_function"))
			add_argument(args, form, field);
	cJSON_Delete(fields);
	return is_whole;
}
