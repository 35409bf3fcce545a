/*
 * qwendiag completion, and the hidden command that its scripts call at each Tab.
 *
 * The scripts know no names. They pass the line up to the cursor, and read back:
 *
 *	files, folders or none  the paths that may stand here, which the shell lists itself
 *	LEAD                    the settled start of the last word, such as "--flags=spec,"
 *	STEM                    the rest of that word
 *	ENDING                  "," or "=" if that may follow a name; else an empty line
 *	NAME<tab>HELP           each name that may stand here, whether or not it starts with STEM
 *
 * What --help calls a value or an argument decides what is offered for it.
 */
#include <stdlib.h>
#include <string.h>

#include "base/bundled.h"
#include "base/text.h"
#include "commands.h"
#include "input/shell.h"

/* The files of completions/, by shell. */
extern const struct bundled_file bundled_completions[];

struct offer {
	const char *word, *stem; /* the stem is a tail of the word */
	const char *paths, *ending;
	cJSON *rows; /* as list_rows() fills them */
};

static void add_table(cJSON *rows, const char *name)
{
	struct error ignored; /* a broken qwendiag.yaml is for the command itself to report */

	list_rows(name, rows, &ignored);
}

static void add_scenarios(cJSON *rows)
{
	add_table(rows, "scenarios");
}

static void add_flags(cJSON *rows)
{
	add_table(rows, "flags");
}

static void add_axes(cJSON *rows)
{
	add_flags(rows);
	list_add_row(rows, "context", "the prompt's size");
}

static void add_modes_except(cJSON *rows, enum mode one, enum mode other)
{
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (mode != one && mode != other)
			list_add_row(rows, modes[mode].name, mode_text(mode, "meaning"));
}

static void add_modes(cJSON *rows)
{
	add_table(rows, "modes");
}

static void add_failures(cJSON *rows)
{
	add_modes_except(rows, MODE_OK, MODE_SETUP_ERROR);
}

static void add_faults(cJSON *rows)
{
	add_modes_except(rows, MODE_OK, MODE_OK);
}

static void add_dialects(cJSON *rows)
{
	for (const struct dialect *d = dialect_list(); d->name; d++)
		list_add_row(rows, d->name, d->title);
}

static void add_apis(cJSON *rows)
{
	for (const struct protocol *const *p = protocols; *p; p++)
		list_add_row(rows, (*p)->name, (*p)->title);
}

static const struct value_kind {
	const char *placeholder;
	const char *paths;
	void (*add_names)(cJSON *rows);
	const char *ending;
	bool is_list;
} value_kinds[] = {
	{ "FILE", "files" },
	{ "DIR", "folders" },
	{ "RUN", "folders" },
	{ "SCENARIO", "files", add_scenarios },
	{ "MODE", NULL, add_modes },
	{ "DIALECT", NULL, add_dialects },
	{ "API", NULL, add_apis },
	{ "MODES", NULL, add_failures, ",", true },
	{ "MODE=RATE", NULL, add_faults, "=", true },
	{ "A,B=VALUE", NULL, add_flags, ",", true },
	{ "KEY=A,B,C", NULL, add_axes, "=" },
};

static void offer_kind(struct offer *offer, const struct value_kind *kind)
{
	const char *comma = strrchr(offer->stem, ',');

	if (kind->is_list && comma)
		offer->stem = comma + 1;
	if (kind->paths)
		offer->paths = kind->paths;
	if (kind->ending)
		offer->ending = kind->ending;
	if (kind->add_names)
		kind->add_names(offer->rows);
}

/* A placeholder is one or more kinds or literal words, with '|' between; the wider comes last. */
static void offer_value(struct offer *offer, const char *placeholder)
{
	struct strlist choices = { 0 };

	if (text_equal(placeholder, "'COMMAND'") && *offer->stem == '@') {
		offer->stem++;
		offer->paths = "files";
	}
	strlist_split(&choices, placeholder, '|');
	for (size_t i = 0; i < choices.count; i++) {
		const char *choice = choices.items[i];

		for (size_t k = 0; k < ARRAY_LEN(value_kinds); k++)
			if (text_equal(value_kinds[k].placeholder, choice))
				offer_kind(offer, &value_kinds[k]);
		if (*choice >= 'a' && *choice <= 'z')
			list_add_row(offer->rows, choice, "");
	}
	strlist_release(&choices);
}

static void offer_options(struct offer *offer, const struct command *command)
{
	for (const struct option *const *table = command->options; *table; table++) {
		for (const struct option *option = *table; option->name; option++) {
			char *name = xasprintf("--%s", option->name);

			list_add_row(offer->rows, name, option->help);
			free(name);
		}
	}
	list_add_row(offer->rows, "--help", "describe this command");
}

/* The option that a word names. *joined is where its value starts in the word, or NULL. */
static const struct option *option_in(const char *word, const struct command *command,
                                      const char **joined)
{
	bool is_long = text_starts(word, "--");
	size_t len = is_long ? strcspn(word, "=") : strnlen(word, 2);

	*joined = word[len] ? word + len + (word[len] == '=') : NULL;
	for (const struct option *const *table = command->options; *table && len > 1; table++)
		for (const struct option *option = *table; option->name; option++)
			if (is_long ? strlen(option->name) == len - 2 &&
			                      text_starts(word + 2, option->name)
			            : option->letter == word[1])
				return option;
	return NULL;
}

/* The usage line's first placeholder, bare; NULL if the command takes no further argument. */
static char *argument_placeholder(const struct command *command, size_t given)
{
	const char *usage = command->arguments + (*command->arguments == '[');

	if (*usage == '-' || (given && !strstr(usage, "...")))
		return NULL;
	return xstrndup(usage, strcspn(usage, ".] "));
}

/* words are the whole ones after the command's name. */
static void offer_in_command(struct offer *offer, const struct command *command, char **words,
                             size_t count)
{
	const struct option *option, *awaiting = NULL;
	const char *joined;
	bool only_arguments = false;
	size_t arguments = 0;

	for (size_t i = 0; i < count; i++) {
		if (awaiting)
			awaiting = NULL;
		else if (only_arguments || *words[i] != '-' || text_equal(words[i], "-"))
			arguments++;
		else if (text_equal(words[i], "--"))
			only_arguments = true;
		else if ((option = option_in(words[i], command, &joined)) && option->value &&
		         !option->implied && !joined)
			awaiting = option;
	}

	char *argument = argument_placeholder(command, arguments);

	if (awaiting) {
		offer_value(offer, awaiting->value);
	} else if (only_arguments || (argument && *offer->word != '-')) {
		offer_value(offer, argument ? argument : "");
	} else if (*offer->word == '-' && (option = option_in(offer->word, command, &joined)) &&
	           option->value && joined) {
		offer->stem = joined;
		offer_value(offer, option->value);
	} else {
		offer_options(offer, command);
	}
	free(argument);
}

static void offer_commands(struct offer *offer)
{
	if (*offer->word == '-') {
		list_add_row(offer->rows, "--help", "list the commands");
		list_add_row(offer->rows, "--version", "print the version");
		return;
	}
	for (const struct command *command = commands; command->name; command++)
		list_add_row(offer->rows, command->name, command->summary);
}

/* words are the whole ones after the program's name. */
static void offer_after(struct offer *offer, char **words, size_t count)
{
	const struct command *command = count ? command_named(words[0]) : NULL;

	if (count && text_is_one_of(words[count - 1], "< > >> 2> &>"))
		offer->paths = "files";
	else if (command)
		offer_in_command(offer, command, words + 1, count - 1);
	else if (!count || (count == 1 && text_is_one_of(words[0], HELP_WORDS)))
		offer_commands(offer);
}

/* The last word is the one at the cursor, and may be empty or have an open quote. */
static void split_line(struct strlist *words, const char *line)
{
	/* A character in the cursor's place starts that word, or ends an escape in it. */
	char *marked = xasprintf("%s\1", line);
	const char *next = shell_skip(marked);

	do {
		struct buf word = { 0 };
		const char *end = shell_word(next, &word);

		/* An open double quote has added its text, but a single one has not. */
		if (!end && !text_ends(buf_str(&word), "\1")) {
			char *closed = xasprintf("%s'", next);

			buf_truncate(&word, 0);
			shell_word(closed, &word);
			free(closed);
		}
		next = end ? shell_skip(end) : "";
		if (!*next && word.len)
			buf_truncate(&word, word.len - 1);
		strlist_take(words, buf_detach(&word));
	} while (*next);
	free(marked);
}

static void print_offer(const struct offer *offer)
{
	struct page page = { .stream = stdout };
	char *lead = xstrndup(offer->word, (size_t)(offer->stem - offer->word));
	const char *head[] = { offer->paths, lead, offer->stem, offer->ending };

	for (size_t i = 0; i < ARRAY_LEN(head); i++) {
		page_add_line(&page, COLOUR_PLAIN, head[i]);
		buf_addc(&page.text, '\n');
	}
	json_foreach(row, offer->rows) {
		page_add_line(&page, COLOUR_PLAIN, json_string(row, "name"));
		buf_addc(&page.text, '\t');
		page_add_line(&page, COLOUR_PLAIN, json_string_or(row, "about", ""));
		buf_addc(&page.text, '\n');
	}
	page_flush(&page);
	free(lead);
}

int complete_line(const char *line)
{
	struct strlist words = { 0 };
	size_t program = 0;

	split_line(&words, line);

	size_t last = words.count - 1;
	struct offer offer = { words.items[last], words.items[last], "none", "", json_new_array() };

	/* Variables may be set ahead of the program's name. */
	while (program < last && words.items[program][strcspn(words.items[program], "=/")] == '=')
		program++;
	if (program < last)
		offer_after(&offer, words.items + program + 1, last - program - 1);
	print_offer(&offer);
	cJSON_Delete(offer.rows);
	strlist_release(&words);
	return EXIT_OK;
}

int cmd_completion(const struct options *o, struct error *err)
{
	for (const struct bundled_file *script = bundled_completions; script->name; script++) {
		if (o->arguments.count == 1 && text_equal(script->name, o->arguments.items[0])) {
			fwrite(script->data, 1, script->len, stdout);
			return EXIT_OK;
		}
	}
	return error_input(err, "completion takes one word: bash or zsh");
}
