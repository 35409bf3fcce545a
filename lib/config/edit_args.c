#include "config/edit_args.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/rewrite.h"
#include "input/script.h"

void args_change_set(struct args *args, const void *text)
{
	struct strlist more = { 0 };

	script_words(text, &more);
	args_set(args, &more, &(struct error){ 0 });
	strlist_release(&more);
}

void args_change_drop(struct args *args, const void *text)
{
	struct strlist options = { 0 };

	script_words(text, &options);
	for (size_t i = 0; i < options.count; i++)
		args_drop(args, options.items[i]);
	strlist_release(&options);
}

/* vLLM takes its model as a bare first argument, which no option can replace. */
void args_change_first(struct args *args, const void *text)
{
	if (args->words.count && *args->words.items[0] != '-')
		xreplace(&args->words.items[0], text);
	else if (!args->words.count)
		strlist_add(&args->words, text);
}

int edit_out_of_reach(const char *option, struct error *err)
{
	return error_input(err,
	                   "%.*s comes from a place that cannot be edited; say with --define which "
	                   "variable or command changes it",
	                   (int)strcspn(option, "="), option);
}

static int rewrite(struct launch_config *launch, void (*make)(struct args *, const void *),
                   const void *arg, const char *option, struct error *err)
{
	return rewrite_args(launch, &(struct args_change){ make, arg })
	               ? 0
	               : edit_out_of_reach(option, err);
}

/* Whether vLLM heeds a false in its file varies, so no command line is sure to match it. */
static int may_spell_out(const struct launch_config *launch, struct error *err)
{
	char *key = launch_config_file_denial(launch);
	int rc = key ? error_input(err,
	                           "its --config file has '%s: false', which vLLM does not "
	                           "always heed; write 'no-%s: true' there",
	                           key, key)
	             : 0;

	free(key);
	return rc;
}

static void replace_config(struct args *args, const void *file_words)
{
	struct strlist words = { 0 };

	for (struct arg arg = { 0 }; args_next(args, &arg);)
		strlist_extend(&words, args_spells(args->dialect, arg.word, "--config")
		                               ? file_words
		                               : &(struct strlist){ args->words.items + arg.start,
		                                                    arg.count });
	strlist_release(&args->words);
	args->words = words;
}

/* No option unsets what a --config file sets, so the file's options take its place. */
static int spell_out_config(struct launch_config *launch, struct error *err)
{
	struct args given = launch_config_args(launch), all = launch_config_all_args(launch);
	bool is_read = args_get(&given, "--config") && !args_get(&all, "--config");
	struct strlist from_file = { 0 };

	for (struct arg arg = { 0 }; args_next(&all, &arg);)
		if (arg.value && !args_get(&given, arg.word))
			strlist_extend(&from_file,
			               &(struct strlist){ all.words.items + arg.start, arg.count });

	int rc = is_read ? may_spell_out(launch, err) : 0;

	if (is_read && rc == 0)
		rc = rewrite(launch, replace_config, &from_file, "--config", err);
	strlist_release(&from_file);
	strlist_release(&given.words);
	strlist_release(&all.words);
	return rc;
}

/* Turns a dotted key into the option's whole value, as the launch has it with that key set. */
static int set_whole_value(struct launch_config *launch, const struct args *more,
                           const struct arg *arg, struct strlist *setting, struct error *err)
{
	if (spell_out_config(launch, err) < 0)
		return -1;

	struct args args = launch_config_args(launch);
	int rc = args_set(&args, &(struct strlist){ more->words.items + arg->start, arg->count },
	                  err);

	strlist_take(setting, xstrndup(arg->word, strcspn(arg->word, ".")));
	strlist_add(setting, text_or(args_get(&args, arg->word), ""));
	strlist_release(&args.words);
	return rc;
}

static void set_words(struct args *args, const void *words)
{
	const struct strlist *setting = words;

	if (*setting->items[0] == '-' || !strlist_has(&args->words, setting->items[0]))
		args_set(args, setting, &(struct error){ 0 });
}

int edit_set_args(struct launch_config *launch, const char *text, struct error *err)
{
	struct args more = { launch->dialect };
	int rc = 0;

	script_words(text, &more.words);
	for (struct arg arg = { 0 }; rc == 0 && args_next(&more, &arg);) {
		struct strlist setting = { 0 };

		if (arg.value && arg.word[strcspn(arg.word, ".=")] == '.')
			rc = set_whole_value(launch, &more, &arg, &setting, err);
		else
			strlist_extend(&setting, &(struct strlist){ more.words.items + arg.start,
			                                            arg.count });
		if (rc == 0)
			rc = rewrite(launch, set_words, &setting, arg.word, err);
		strlist_release(&setting);
	}
	strlist_release(&more.words);
	return rc;
}

static void drop_one(struct args *args, const void *option)
{
	args_drop(args, option);
}

static int drop_option(struct launch_config *launch, const char *option, struct error *err)
{
	struct strlist variables = { 0 };

	if (rewrite(launch, drop_one, option, option, err) < 0)
		return -1;

	struct args all = launch_config_all_args(launch);
	bool in_file = args_drop(&all, option);

	strlist_release(&all.words);
	if (in_file && (spell_out_config(launch, err) < 0 ||
	                rewrite(launch, drop_one, option, option, err) < 0))
		return -1;
	args_variables(launch->dialect, option, &variables);
	for (size_t i = 0; i < variables.count && launch->kind != CONFIG_UNSEEN; i++)
		if (launch_config_has(launch, variables.items[i]))
			rewrite_variable(launch, variables.items[i], NULL);
	strlist_release(&variables);
	return 0;
}

int edit_drop_args(struct launch_config *launch, const char *text, struct error *err)
{
	struct strlist options = { 0 };
	int rc = 0;

	script_words(text, &options);
	for (size_t i = 0; i < options.count && rc == 0; i++)
		rc = drop_option(launch, options.items[i], err);
	strlist_release(&options);
	return rc;
}

int edit_first_arg(struct launch_config *launch, const char *text, struct error *err)
{
	struct args args = launch_config_args(launch);
	bool has_one = args.words.count && *args.words.items[0] != '-';

	strlist_release(&args.words);
	return has_one ? rewrite(launch, args_change_first, text, "the model", err)
	               : error_input(err, "the command has no bare first argument");
}
