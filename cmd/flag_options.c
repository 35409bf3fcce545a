#include "flag_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "config.h"
#include "launch_spec.h"
#include "stats/search.h"

static int define_from_config(struct flag_list *defined, const char *name, const cJSON *edit,
                              struct error *err)
{
	char *definition = xasprintf("%s=%s", name, edit->valuestring);
	int rc = flags_define(defined, definition, err);

	free(definition);
	return rc < 0 ? error_prefix(err, CONFIG_FILE ":%d: ", doc_line(edit)) : 0;
}

static int read_config(struct flag_list *defined, const cJSON *config, struct error *err)
{
	json_foreach(flag, json_get(config, "flags")) {
		if (cJSON_IsString(flag) &&
		    define_from_config(defined, flag->string, flag, err) < 0)
			return -1;
		json_foreach(edit, flag)
			if (define_from_config(defined, flag->string, edit, err) < 0)
				return -1;
	}
	return 0;
}

static void add_copy(struct flag_list *list, const struct flag *flag)
{
	if (flag_find(list, flag->name))
		return;

	struct flag *copy = PUSH(list->flags, list->count);

	copy->name = xstrdup(flag->name);
	strlist_extend(&copy->edits, &flag->edits);
}

static bool has_lost_secret(const struct flag *flag)
{
	for (size_t i = 0; i < flag->edits.count; i++)
		if (strstr(flag->edits.items[i], REDACTED))
			return true;
	return false;
}

/* Its edits follow from the user's own command, and from nothing that could be a stranger's. */
static bool can_be_worked_out(const struct flag *flag)
{
	return flag_info(flag->name) &&
	       (!flag->value || !flag->value[strspn(flag->value, "0123456789.k")]);
}

/*
 * A definition may be given again only to bring back the secret that was not stored, or to vouch
 * for a change that a foreign run makes to the server's command.
 */
static int read_stored(struct flag_list *flags, const struct flag_list *defined,
                       const struct rundir *resumed, struct error *err)
{
	bool is_distrusted = resumed->is_foreign && launch_spec_stored(resumed);

	if (flag_list_from_json(flags, json_array(resumed->manifest, "flags"), err) < 0)
		return error_prefix(err, "run.json: ");
	for (struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		const struct flag *again = flag_find(defined, flag->name);
		bool may_launch =
			flag->edits.count ? edits_need_restart(&flag->edits) : !flag->untested;

		if (!has_lost_secret(flag) && !(is_distrusted && may_launch))
			continue;
		if (!again && !can_be_worked_out(flag))
			return error_input(
				err,
				has_lost_secret(flag)
					? "the secret in the flag '%s' was not stored; give "
					  "its --define again"
					: FOREIGN_RUN ", so its flag '%s' may not change the "
						      "server's command; give it with --define",
				flag->name);
		strlist_release(&flag->edits);
		if (again)
			strlist_extend(&flag->edits, &again->edits);
	}
	return 0;
}

/* What is defined inline is always meant; the file's flags are when no others are named. */
static int choose(struct flag_list *flags, const struct options *o, const struct flag_list *defined,
                  size_t inline_count, struct error *err)
{
	for (size_t i = 0; i < o->flags.count; i++)
		if (flags_choose(flags, o->flags.items[i], defined, err) < 0)
			return error_prefix(err, "--flags: ");
	if (o->flags.count && !flags->count)
		return error_input(err, "--flags names no flag; see 'qwendiag list flags'");
	for (size_t i = 0; i < (o->flags.count || inline_count ? inline_count : defined->count);
	     i++)
		add_copy(flags, &defined->flags[i]);
	if (flags->count > SEARCH_MAX_FLAGS && !o->dry_run)
		return error_input(
			err, "one search takes at most %d flags, not %zu; try the likeliest first",
			SEARCH_MAX_FLAGS, flags->count);
	return 0;
}

int flag_options_defined(struct flag_list *defined, const struct options *o, const cJSON *config,
                         size_t *inline_count, struct error *err)
{
	struct flag_list from_file = { 0 };
	int rc = read_config(&from_file, config, err);

	for (size_t i = 0; i < o->defines.count && rc == 0; i++)
		if (flags_define(defined, o->defines.items[i], err) < 0)
			rc = error_prefix(err, "--define: ");
	if (inline_count)
		*inline_count = defined->count;
	for (size_t i = 0; i < from_file.count; i++)
		add_copy(defined, &from_file.flags[i]);
	flag_list_release(&from_file);
	return rc;
}

int flag_options_read(struct flag_list *flags, const struct options *o, const cJSON *config,
                      const struct rundir *resumed, struct error *err)
{
	struct flag_list defined = { 0 };
	size_t inline_count;
	int rc = flag_options_defined(&defined, o, config, &inline_count, err);

	if (rc == 0)
		rc = resumed ? read_stored(flags, &defined, resumed, err)
		             : choose(flags, o, &defined, inline_count, err);
	flag_list_release(&defined);
	return rc;
}

void flag_options_add_all(struct flag_list *flags)
{
	for (const struct flag_info *info = flag_catalogue; info->name; info++)
		if (!info->needs_value)
			add_copy(flags, &(struct flag){ (char *)info->name });
}
