/* What of a launch cannot be seen, and so must be called neither on nor off. */
#include <stdlib.h>

#include "base/text.h"
#include "config/command.h"
#include "config/reading.h"

/* Where a variable or a substituted command starts; or NULL. */
static const char *find_expansion(const char *s)
{
	for (; s && (s = strpbrk(s, "$`")); s++)
		if (*s == '`' || is_alnum(s[1]) || is_among(s[1], "_{(@*"))
			return s;
	return NULL;
}

bool value_is_unknown(const char *value)
{
	return find_expansion(value) != NULL;
}

char *value_source(const char *value)
{
	const char *start = find_expansion(value), *name = start + 1 + (start[1] == '{');
	int len = *name == '@' || *name == '*';

	while (is_alnum(name[len]) || name[len] == '_')
		len++;
	return *start == '`' || *name == '(' ? xstrdup("the output of a command")
	                                     : xasprintf("$%.*s", len, name);
}

/* A variable may hold any options, unless it stands for one value: the model, or an option's. */
static bool may_hold_options(const struct args *args, const struct arg *arg, size_t i)
{
	static const char lists[] = "$@|$*|{@|{*|[@]|[*]|args|opts|flags|options|extra";
	static const char switches[] = "-enable-|-disable-|-no-|-trust-|-enforce-|--jinja|-only";
	const char *word = args->words.items[i], *expansion = find_expansion(word);

	if (!expansion)
		return false;
	if (!arg->value)
		return i || (expansion == word && text_mentions(word, lists));
	if (expansion != word)
		return false;
	return i != arg->start + 1 || strchr(arg->word, '=') ||
	       text_mentions(arg->word, switches) ||
	       (text_mentions(word, lists) && !text_mentions(arg->word, "args|config"));
}

static void add_unknown_words(const struct args *args, struct strlist *gaps)
{
	for (struct arg arg = { 0 }; args_next(args, &arg);) {
		for (size_t i = arg.start; i < arg.start + arg.count; i++) {
			char *source = may_hold_options(args, &arg, i)
			                       ? value_source(args->words.items[i])
			                       : NULL;

			if (source)
				strlist_addf(gaps, "any options that come from %s", source);
			free(source);
		}
	}
}

static void add_text_gaps(const struct launch_config *launch, const struct args *args,
                          struct strlist *gaps)
{
	const struct reading *reading = launch_reading(launch);
	const char *obstacle = launch_config_obstacle(launch);

	add_unknown_words(args, gaps);
	if (reading->uses_arguments)
		strlist_add(gaps, "any options that come from $@");
	if (obstacle)
		strlist_addf(gaps, "parts of the launch command: %s", obstacle);
	if (launch->dialect->is_generic)
		strlist_add(gaps, "the server's options: the command starts no known server");
	else if (reading->is_as_typed)
		strlist_add(gaps,
		            "any options from the rest of the script, which could not be followed");
	else if (!reading->starts->is_direct)
		strlist_add(gaps, "any options that the script or the image's entrypoint adds");
}

static void add_doubts(const struct launch_config *launch, struct strlist *gaps)
{
	const struct reading *reading = launch_reading(launch);

	for (size_t i = 0; i < reading->count && reading->count > 1; i++) {
		struct args args = { launch->dialect, reading->starts[i].args };

		for (struct arg arg = { 0 }; args_next(&args, &arg);) {
			char *gap = xasprintf(
				"%.*s, which depends on what the script finds when it runs",
				(int)strcspn(arg.word, ".="), arg.word);

			if (arg.value && launch_config_doubts(launch, arg.word) &&
			    !strlist_has(gaps, gap))
				strlist_add(gaps, gap);
			free(gap);
		}
	}
}

bool launch_config_gaps(const struct launch_config *launch, struct strlist *gaps)
{
	const struct reading *reading = launch_reading(launch);
	struct args args = launch_config_all_args(launch);
	const char *config =
		launch->dialect == dialect_llama_swap() ? NULL : args_get(&args, "--config");
	size_t before = gaps->count;

	if (config)
		strlist_addf(gaps, "the options in '%.200s', which could not be read", config);
	if (!launch->seen_in)
		add_text_gaps(launch, &args, gaps);

	size_t option_gaps = gaps->count - before;
	bool variables_matter = dialect_has(launch->dialect, "launch.variables_are_options");

	for (size_t i = 0; i < reading->unread.count && (variables_matter || !launch->seen_in); i++)
		strlist_addf(gaps, "any variables that '%.200s' sets", reading->unread.items[i]);
	if (launch->unread)
		strlist_add(gaps, launch->unread);

	bool is_whole = variables_matter ? gaps->count == before : !option_gaps;

	if (!launch->seen_in)
		add_doubts(launch, gaps);
	strlist_release(&args.words);
	return is_whole && !launch->is_partial;
}
