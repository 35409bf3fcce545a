#include "doctor/logged_start.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/text.h"
#include "config/logged_args.h"

enum { MOST_LISTED_WORDS = 2000 };

/* An entry of log.settings in a server's file. */
struct logged_setting {
	const struct dialect *dialect;
	const cJSON *entry;
	struct phrases line;
	char *value; /* the first since the start; a later one may be a draft model's */
};

static void prepare(struct logged_start *start)
{
	for (const struct dialect *d = dialect_list(); d->name; d++) {
		json_foreach(entry, dialect_get(d, "log.settings")) {
			struct logged_setting *setting =
				PUSH(start->settings, start->setting_count);

			*setting = (struct logged_setting){ d, entry };
			phrases_add(&setting->line, json_get(entry, "line"));
		}
	}
	phrases_add(&start->listing_opener, dialects_gather("log.arguments_after"));
	phrases_add(&start->listed_word, dialects_gather("log.argument"));
}

static void forget_settings(struct logged_start *start)
{
	for (size_t i = 0; i < start->setting_count; i++)
		xreplace(&start->settings[i].value, NULL);
	start->teller = NULL;
}

/* All the arguments */

static const char *model_in(const struct args *args)
{
	bool is_first = args->words.count && *args->words.items[0] != '-';

	return is_first ? args->words.items[0] : args_get(args, "--model");
}

/* Takes the words. */
static void take_arguments(struct logged_start *start, struct args *args, bool is_whole)
{
	const char *model = model_in(args);
	bool is_another = model && start->model && !text_equal(model, start->model);

	start->has_other_models |= is_another;
	start->is_passed_over = is_another && text_equal(start->model, start->favoured);
	if (start->is_passed_over) {
		strlist_release(&args->words);
		return;
	}
	forget_settings(start);
	xreplace(&start->model, model);
	strlist_release(&start->args);
	start->args = args->words;
	start->dialect = is_whole ? args->dialect : NULL;
	start->is_cut = !is_whole;
}

static const struct dialect *lister(void)
{
	const struct dialect *d = dialect_list();

	while (!dialect_get(d, "log.argument"))
		d++;
	return d;
}

/* The program and its subcommand are dropped. */
static void read_listing(struct logged_start *start, const struct log_line *line)
{
	char *word = start->is_listing && line && start->listed.count < MOST_LISTED_WORDS
	                     ? phrases_capture(&start->listed_word, line)
	                     : NULL;

	if (word) {
		if (start->listed.count || *word == '-')
			strlist_add(&start->listed, word);
		free(word);
		return;
	}
	if (start->listed.count)
		take_arguments(start, &(struct args){ lister(), start->listed }, true);
	start->listed = (struct strlist){ 0 };
	start->is_listing = line && phrases_match(&start->listing_opener, line);
}

/* The settings that are mentioned */

static void take_setting(struct logged_start *start, struct logged_setting *setting,
                         const char *value)
{
	bool is_others = start->teller && start->teller != setting->dialect;

	/* Ollama passes on the lines of the llama.cpp within it. */
	if (is_others && dialect_has(start->teller, "log.includes_others"))
		return;
	if (is_others || json_true(setting->entry, "opens"))
		forget_settings(start);
	start->teller = setting->dialect;
	if (!setting->value)
		setting->value = xstrdup(value);
}

static void read_settings(struct logged_start *start, const struct log_line *line)
{
	for (size_t i = 0; i < start->setting_count; i++) {
		struct logged_setting *setting = &start->settings[i];
		char *value = phrases_capture(&setting->line, line);

		if (value)
			take_setting(start, setting, value);
		free(value);
	}
}

void logged_start_read(struct logged_start *start, const struct log_line *line)
{
	struct args args = { line ? logged_args_dialect(line->text) : NULL };

	if (!start->settings)
		prepare(start);
	read_listing(start, line);
	if (args.dialect)
		take_arguments(start, &args, logged_args_read(line->text, &args.words));
	else if (line && !start->is_passed_over)
		read_settings(start, line);
}

const char *logged_start_version(const struct logged_start *start, const struct dialect *dialect)
{
	for (size_t i = 0; i < start->setting_count && start->teller == dialect; i++)
		if (start->settings[i].value && json_true(start->settings[i].entry, "version"))
			return start->settings[i].value;
	return NULL;
}

/* As a launch */

static void add_setting(const struct logged_setting *setting, struct strlist *args, cJSON *env)
{
	struct strlist words = { 0 };

	if (json_get(setting->entry, "variable"))
		json_set_string(env, json_string(setting->entry, "variable"), setting->value);
	json_strings(json_get(setting->entry, "args"), &words);
	for (size_t i = 0; i < words.count; i++) {
		struct buf word = { 0 };

		buf_adds(&word, words.items[i]);
		buf_replace(&word, "{value}", setting->value);
		strlist_take(args, buf_detach(&word));
	}
	strlist_release(&words);
}

bool logged_start_launch(const struct logged_start *start, struct launch_config *launch)
{
	const struct dialect *dialect = start->dialect ? start->dialect : start->teller;
	struct strlist args = { 0 };
	struct buf command = { 0 };
	cJSON *env = json_new_object();

	if (start->dialect)
		strlist_extend(&args, &start->args);
	for (size_t i = 0; i < start->setting_count && !start->dialect; i++)
		if (start->settings[i].value)
			add_setting(&start->settings[i], &args, env);
	if (!start->dialect && !args.count && !env->child) {
		cJSON_Delete(env);
		return false;
	}
	buf_adds(&command, json_first(dialect_get(dialect, "launch.programs"))->valuestring);
	for (size_t i = 0; i < args.count; i++)
		quote_argument(&command, args.items[i]);
	launch_config_init(launch, CONFIG_COMPOSE, command.data);
	cJSON_Delete(launch->env);
	launch->env = env;
	launch->dialect = dialect;
	launch->seen = args;
	launch->seen_in = "the server's log";
	launch->is_partial = !start->dialect;
	launch->unread = xstrdup(
		start->dialect ? "the server's variables and mounts: its log does not show them"
			       : "the rest of the launch: the log shows only some of its settings");
	buf_release(&command);
	return true;
}

void logged_start_note_gaps(const struct logged_start *start, struct doctor_findings *findings)
{
	if (start->is_cut)
		unchecked(findings,
		          "the arguments in the server's log: their line is cut short or wrapped");
	else if (start->has_other_models)
		unchecked(findings,
		          "the arguments of the log's other starts, which load other models");
}

void logged_start_release(struct logged_start *start)
{
	forget_settings(start);
	for (size_t i = 0; i < start->setting_count; i++)
		phrases_release(&start->settings[i].line);
	free(start->settings);
	phrases_release(&start->listing_opener);
	phrases_release(&start->listed_word);
	strlist_release(&start->listed);
	strlist_release(&start->args);
	free(start->model);
}
