#include "config/args.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"

static bool is_option(const char *word)
{
	return word[0] == '-' && (is_alpha(word[1]) || (word[1] == '-' && is_alnum(word[2])));
}

/* "$@" and "${ARGS[@]}" stand for more options. */
static bool is_value(const char *word)
{
	return !is_option(word) && !strstr(word, "$@") && !strstr(word, "[@]}") &&
	       !text_equal(word, "--");
}

char *args_written_name(const char *word)
{
	char *name = xstrndup(word, strcspn(word, ".="));

	for (char *p = name; *p; p++)
		if (*p == '_')
			*p = '-';
	return name;
}

char *args_usual_name(const struct dialect *dialect, const char *word)
{
	char *name = args_written_name(word);

	if (text_starts(name, "--disable-") && dialect_has(dialect, "launch.disable_negates"))
		xtake(&name, xasprintf("--no-enable-%s", name + strlen("--disable-")));
	if (text_starts(name, "--no-disable-") && dialect_has(dialect, "launch.disable_negates"))
		xtake(&name, xasprintf("--enable-%s", name + strlen("--no-disable-")));
	json_foreach(option, dialect_get(dialect, "launch.options"))
		if (data_has(json_get(option, "also"), name))
			xreplace(&name, option->string);
	return name;
}

char *args_opposite(const struct dialect *dialect, const char *word)
{
	char *name = args_usual_name(dialect, word);

	xtake(&name, text_starts(name, "--no-") ? xasprintf("-%s", name + strlen("--no"))
	                                        : xasprintf("--no%s", name + (*name == '-')));
	return name;
}

bool args_spells(const struct dialect *dialect, const char *word, const char *name)
{
	char *a = args_usual_name(dialect, word), *b = args_usual_name(dialect, name);
	bool same = is_option(word) &&
	            (text_ends(b, "*") ? strncmp(a, b, strlen(b) - 1) == 0 : text_equal(a, b));

	free(a);
	free(b);
	return same;
}

static size_t most_values(const struct dialect *dialect, const char *word)
{
	json_foreach(name, dialects_gather("launch.switches"))
		if (args_spells(dialect, word, name->valuestring))
			return 0;
	return data_has(dialects_gather("launch.list_options"), word) ? SIZE_MAX : 1;
}

bool args_next(const struct args *args, struct arg *arg)
{
	char *const *words = args->words.items;
	size_t start = arg->start + arg->count;

	if (start >= args->words.count)
		return false;
	*arg = (struct arg){ start, 1, words[start] };
	if (!is_option(arg->word))
		return true;

	const char *equals = strchr(arg->word, '=');
	size_t most = equals ? 0 : most_values(args->dialect, arg->word);

	while (arg->count <= most && start + arg->count < args->words.count &&
	       is_value(words[start + arg->count]))
		arg->count++;
	arg->value = equals ? equals + 1 : arg->count > 1 ? words[start + 1] : "";
	return true;
}

/* What follows the first dot of an option's name, or NULL. To be freed. */
static char *dotted_key(const char *word)
{
	const char *dot = word + strcspn(word, ".=");

	return *dot == '.' ? xstrndup(dot + 1, strcspn(dot + 1, "=")) : NULL;
}

const char *args_get(const struct args *args, const char *name)
{
	const char *value = NULL;

	for (struct arg arg = { 0 }; args_next(args, &arg);)
		if (args_spells(args->dialect, arg.word, name))
			value = arg.value;
	return value;
}

static cJSON *json_or_string(const char *text)
{
	cJSON *value = json_parse(text, strlen(text), JSON_STRICT, NULL);

	return value ? value : json_new_string(text);
}

cJSON *args_get_json(const struct args *args, const char *name)
{
	cJSON *dotted = NULL;

	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		char *key =
			args_spells(args->dialect, arg.word, name) ? dotted_key(arg.word) : NULL;

		if (key && !dotted)
			dotted = json_new_object();
		if (key)
			json_set_path(dotted, key, json_or_string(arg.value));
		free(key);
	}
	/* In vLLM dotted keys replace a whole value; they do not add to it. */
	if (dotted || !args_get(args, name))
		return dotted;

	cJSON *whole = json_or_string(args_get(args, name));

	if (cJSON_IsObject(whole))
		return whole;
	cJSON_Delete(whole);
	return NULL;
}

/* Replaces count words at a place with others. */
static void replace_words(struct strlist *words, size_t start, size_t count,
                          const struct strlist *with)
{
	struct strlist out = { 0 };

	for (size_t i = 0; i <= words->count; i++) {
		if (i == start && with)
			strlist_extend(&out, with);
		if (i < words->count && (i < start || i >= start + count))
			strlist_add(&out, words->items[i]);
	}
	strlist_release(words);
	*words = out;
}

/* Removes every spelling. *first is where the first stood, and *spelled how; else they stay. */
static size_t remove_all(struct args *args, const char *name, size_t *first, char **spelled)
{
	size_t count = 0;

	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		if (!args_spells(args->dialect, arg.word, name))
			continue;
		if (!count++ && first)
			*first = arg.start;
		if (spelled && !*spelled)
			*spelled = xstrdup(arg.word);
		replace_words(&args->words, arg.start, arg.count, NULL);
		arg.count = 0;
	}
	return count;
}

size_t args_drop(struct args *args, const char *name)
{
	return remove_all(args, name, NULL, NULL);
}

static void put(struct args *args, const char *name, const struct strlist *values)
{
	char *plain = args_usual_name(args->dialect, name), *spelled = NULL;
	char *opposite = args_opposite(args->dialect, name);
	struct strlist words = { 0 };
	size_t start = SIZE_MAX;

	remove_all(args, opposite, &start, NULL);
	remove_all(args, plain, &start, &spelled);

	/* The user's own spelling stays, so that a diff shows only the value. */
	const char *own = spelled ? spelled : name;
	int len = (int)strcspn(own, ".=");

	if (own[len] == '=' && values->count == 1 &&
	    !dialect_has(args->dialect, "launch.refuses_equals")) {
		strlist_addf(&words, "%.*s=%s", len, own, values->items[0]);
	} else {
		strlist_take(&words, xstrndup(own, (size_t)len));
		strlist_extend(&words, values);
	}
	replace_words(&args->words, MIN(start, args->words.count), 0, &words);
	strlist_release(&words);
	free(spelled);
	free(opposite);
	free(plain);
}

/* Written out again, a variable would be quoted and so lose its meaning. */
static bool uses_variables(const struct args *args, const char *name)
{
	for (struct arg arg = { 0 }; args_next(args, &arg);)
		if (args_spells(args->dialect, arg.word, name) && strpbrk(arg.value, "$`"))
			return true;
	return false;
}

static int set_one(struct args *args, const struct args *more, const struct arg *arg,
                   struct error *err)
{
	char *key = dotted_key(arg->word);
	cJSON *json = key ? args_get_json(args, arg->word) : NULL;
	struct strlist values = { 0 };
	int rc = 0;

	if (key && ((!json && args_get(args, arg->word)) || uses_variables(args, arg->word))) {
		rc = error_input(err, "the value that '%s' would change is not plain JSON",
		                 arg->word);
	} else if (key) {
		json = json ? json : json_new_object();
		json_set_path(json, key, json_or_string(arg->value));
		strlist_take(&values, json_text(json));
	} else if (strchr(arg->word, '=')) {
		strlist_add(&values, arg->value);
	} else {
		strlist_extend(&values, &(struct strlist){ more->words.items + arg->start + 1,
		                                           arg->count - 1 });
	}
	if (rc == 0)
		put(args, arg->word, &values);
	strlist_release(&values);
	cJSON_Delete(json);
	free(key);
	return rc;
}

int args_set(struct args *args, const struct strlist *more, struct error *err)
{
	struct args given = { args->dialect, *more };

	for (struct arg arg = { 0 }; args_next(&given, &arg);) {
		if (!arg.value)
			strlist_add(&args->words, arg.word);
		else if (set_one(args, &given, &arg, err) < 0)
			return -1;
	}
	return 0;
}

void args_variables(const struct dialect *dialect, const char *name, struct strlist *out)
{
	json_foreach(option, dialect_get(dialect, "launch.options"))
		if (args_spells(dialect, option->string, name))
			json_strings(json_get(option, "variables"), out);
}

void args_lines(const struct args *args, struct strlist *out)
{
	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		struct buf line = { 0 };

		for (size_t i = 0; i < arg.count; i++)
			quote_argument(&line, args->words.items[arg.start + i]);
		strlist_take(out, buf_detach(&line));
	}
}
