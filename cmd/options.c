#include "options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "input/quantity.h"

enum { HELP_COLUMN = 30 };

/* Any other option would make a resumed run's new trials unlike its old ones. */
#define RESUME_OPTIONS                                                                             \
	"resume trials url header ca-file wait timeout idle-timeout budget dry-run quiet json "    \
	"set server compose service systemd slurm yes define html markdown junit save-baseline "   \
	"first "                                                                                   \
	"apply keep-looking build"

/* By long name if there is one, else by letter. */
static const struct option *find(const struct option *const *tables, const char *name, char letter)
{
	for (; *tables; tables++)
		for (const struct option *option = *tables; option->name; option++)
			if (name ? text_equal(option->name, name) : option->letter == letter)
				return option;
	return NULL;
}

/* Adds "; it goes with 'run' and 'report'" if there are such commands. */
static bool name_owners(struct buf *hint, const char *option)
{
	struct strlist owners = { 0 };

	for (const struct command *command = commands; command->name; command++)
		if (find(command->options, option, 0))
			strlist_add(&owners, command->name);
	for (size_t i = 0; i < owners.count; i++)
		buf_addf(hint, "%s'%s'",
		         !i                     ? "; it goes with "
		         : i + 1 < owners.count ? ", "
		                                : " and ",
		         owners.items[i]);
	strlist_release(&owners);
	return hint->len > 0;
}

static int unknown_option(const struct option *const *tables, const char *word, struct error *err)
{
	char *typed = xstrndup(word, strcspn(word, "="));
	char *as_long = xasprintf("--%s", typed + strspn(typed, "-"));
	struct strlist names = { 0 };
	struct buf hint = { 0 };

	for (; *tables; tables++)
		for (const struct option *option = *tables; option->name; option++)
			strlist_addf(&names, "--%s", option->name);
	if (text_is_one_of(typed, "--api-key --key"))
		buf_adds(&hint, "; set QWENDIAG_API_KEY, which stays out of the process list");
	else if (pasted_option_hint(typed))
		buf_adds(&hint, pasted_option_hint(typed));
	else if ((find(tables, as_long + 2, 0) || !name_owners(&hint, as_long + 2)) &&
	         (strlen(typed) < 4 || !text_suggest(&hint, as_long, &names)))
		buf_adds(&hint, "; see --help");
	error_input(err, "unknown option '%s'%s", typed, hint.data);
	strlist_release(&names);
	buf_release(&hint);
	free(as_long);
	free(typed);
	return -1;
}

/* A bare number, or "5M", could be tokens or a time, so each needs its unit. */
static bool parse_budget(const char *text, struct budget *budget)
{
	struct strlist parts = { 0 };

	split_quantities(&parts, text);

	/* The second half of "1h,30m" would take the place of the first. */
	bool ok = parts.count == 1 ||
	          (parts.count == 2 &&
	           text_mentions(parts.items[0], "tok") != text_mentions(parts.items[1], "tok"));

	for (size_t i = 0; i < parts.count && ok; i++) {
		const char *part = parts.items[i];

		if (text_mentions(part, "tok"))
			ok = parse_count(part, &budget->tokens) && budget->tokens > 0;
		else
			ok = !is_digit(part[strlen(part) - 1]) && !text_ends(part, "M") &&
			     parse_seconds(part, &budget->seconds) && budget->seconds > 0;
	}
	strlist_release(&parts);
	return ok;
}

/* A launch command has checks of its own, and a quantity may hold any kind of space. */
static bool is_checked_for_pasting(const struct option *option)
{
	return (option->type == OPT_TEXT || option->type == OPT_LIST) &&
	       !text_is_one_of(option->name, "server max-fail-rate margin context");
}

static int store_count(const struct option *option, const char *value, int64_t *count,
                       struct error *err)
{
	if (parse_count(value, count) && *count >= option->least && *count <= option->most)
		return 0;
	return error_input(err, "--%s takes a whole number from %s to %s, %snot '%s'", option->name,
	                   format_count(option->least).s, format_count(option->most).s,
	                   option->type == OPT_STREAMS ? "or 'auto', " : "", value);
}

static int store(struct options *o, const struct option *option, const char *value,
                 struct error *err)
{
	void *slot = (char *)o + option->offset;

	if (is_checked_for_pasting(option) && pasted_check_argument(option->name, value, err) < 0)
		return -1;
	if (!text_is_one_of(option->name, RESUME_OPTIONS))
		strlist_add(&o->step.not_for_resume, option->name);
	switch (option->type) {
	case OPT_FLAG:
		*(bool *)slot = true;
		return 0;
	case OPT_TEXT:
		*(const char **)slot = value;
		return *value ? 0
		              : error_input(err, "--%s is empty; give it %s", option->name,
		                            option->value);
	case OPT_LIST:
		strlist_add(slot, value);
		return 0;
	case OPT_COUNT:
		return store_count(option, value, slot, err);
	case OPT_STREAMS:
		*(int64_t *)slot = CONCURRENCY_AUTO;
		return text_equal(value, "auto") ? 0 : store_count(option, value, slot, err);
	case OPT_SECONDS:
		if (parse_seconds(value, slot))
			return 0;
		return error_input(err, "--%s takes a time such as 90s, 15m or 1h30m, not '%s'",
		                   option->name, value);
	case OPT_BYTES:
		if (parse_bytes(value, slot))
			return 0;
		return error_input(err, "--%s takes a size such as 200M or 2G, not '%s'",
		                   option->name, value);
	case OPT_BUDGET:
		if (parse_budget(value, slot))
			return 0;
		return error_input(
			err, "--%s takes a time such as 2h, or tokens such as 5Mtok, not '%s'",
			option->name, value);
	}
	return 0;
}

/* Returns how many words it took, or -1. */
static int parse_option(struct options *o, const struct option *const *tables, char **argv,
                        struct error *err)
{
	const char *word = argv[0], *equals = strchr(word, '=');
	bool is_long = word[1] == '-';
	char *name = is_long ? xstrndup(word + 2, strcspn(word + 2, "=")) : NULL;
	const struct option *option = find(tables, name, word[1]);
	const char *joined = is_long   ? (equals ? equals + 1 : NULL)
	                     : word[2] ? word + 2 + (word[2] == '=')
	                               : NULL;

	free(name);
	if (!option || (joined && !is_long && option->type == OPT_FLAG))
		return unknown_option(tables, word, err);
	if (option->type == OPT_FLAG && joined)
		return error_input(err, "--%s takes no value", option->name);
	if (option->type == OPT_FLAG || joined)
		return store(o, option, joined ? joined : "", err) < 0 ? -1 : 1;
	/* No scenario is called 3, so "--nudge 3" can only mean one thing. */
	if (option->implied &&
	    !(argv[1] && *argv[1] && strspn(argv[1], "0123456789") == strlen(argv[1])))
		return store(o, option, option->implied, err) < 0 ? -1 : 1;
	if (!argv[1] || text_starts(argv[1], "--"))
		return error_input(err, "--%s needs a value: %s", option->name, option->value);
	return store(o, option, argv[1], err) < 0 ? -1 : 2;
}

int options_parse(struct options *o, const struct option *const *tables, char **argv,
                  struct error *err)
{
	bool only_arguments = false;

	o->step = (struct step_params)STEP_PARAMS_INIT;
	o->max_disk = o->max_tokens = o->die_after = o->context_size = -1;
	o->session.wait = o->delay = -1;
	for (int used; *argv; argv += used) {
		used = 1;
		if (!only_arguments && **argv != '-' && pasted_check_argument(NULL, *argv, err) < 0)
			return -1;
		if (only_arguments || **argv != '-' || text_equal(*argv, "-"))
			strlist_add(&o->arguments, *argv);
		else if (text_equal(*argv, "--"))
			only_arguments = true;
		else if (text_is_one_of(*argv, "-h --help"))
			o->help = true;
		else if ((used = parse_option(o, tables, argv, err)) < 0)
			return -1;
	}
	o->step.scenarios = o->arguments;
	return 0;
}

void options_help(struct page *page, const struct option *const *tables)
{
	for (; *tables; tables++) {
		page_add(page, COLOUR_PLAIN, "\n");
		for (const struct option *option = *tables; option->name; option++) {
			if (option->letter)
				page_add(page, COLOUR_BOLD, "  -%c, --%s", option->letter,
				         option->name);
			else
				page_add(page, COLOUR_BOLD, "      --%s", option->name);
			if (option->value)
				page_add(page, COLOUR_PLAIN, option->implied ? "[=%s]" : " %s",
				         option->value);
			page_pad(page, HELP_COLUMN);
			page_wrap(page, COLOUR_PLAIN, HELP_COLUMN, option->help);
		}
	}
}

void options_release(struct options *o, const struct option *const *tables)
{
	strlist_release(&o->arguments);
	strlist_release(&o->step.not_for_resume);
	for (; *tables; tables++)
		for (const struct option *option = *tables; option->name; option++)
			if (option->type == OPT_LIST)
				strlist_release((struct strlist *)((char *)o + option->offset));
}
