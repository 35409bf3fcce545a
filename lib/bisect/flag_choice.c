/* The flags to search: by --flags, --define and qwendiag.yaml, or those of a resumed run. */
#include <stdlib.h>
#include <string.h>

#include "bisect/state.h"
#include "session/project.h"

static int check_stored_edits(struct flag_list *flags, struct error *err)
{
	for (struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		for (size_t i = 0; i < flag->edits.count; i++) {
			char *edit = edit_restore(flag->edits.items[i], err);

			if (!edit)
				return error_prefix(err, "run.json: ");
			xtake(&flag->edits.items[i], edit);
		}
	}
	return 0;
}

/* Do the flag's edits follow from the user's own command alone, without a stranger's text? */
static bool can_recompute_edits(const struct flag *flag)
{
	return flag_info(flag->name) &&
	       (!flag->value || !flag->value[strspn(flag->value, "0123456789.k")]);
}

/*
 * A definition may be given again only to bring back the secret that was not stored, or to approve
 * a change that a foreign run makes to the server's command.
 */
static int read_stored(struct flag_list *flags, const struct flag_list *defined,
                       const struct rundir *resumed, struct error *err)
{
	bool is_distrusted = resumed->is_foreign && resumed->manifest.launcher;

	if (check_stored_edits(flags, err) < 0)
		return -1;
	for (struct flag *flag = flags->flags; flag < flags->flags + flags->count; flag++) {
		const struct flag *again = flag_find(defined, flag->name);
		bool may_launch =
			flag->edits.count ? edits_need_restart(&flag->edits) : !flag->untested;

		if (!edits_lost_secret(&flag->edits) && !(is_distrusted && may_launch))
			continue;
		if (!again && !can_recompute_edits(flag))
			return error_input(
				err,
				edits_lost_secret(&flag->edits)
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

/* A flag from --define always takes part; those of qwendiag.yaml only if none is named. */
static int choose(struct flag_list *flags, const struct strlist *names,
                  const struct flag_list *defined, size_t inline_count, struct error *err)
{
	for (size_t i = 0; i < names->count; i++)
		if (flags_choose(flags, names->items[i], defined, err) < 0)
			return error_prefix(err, "--flags: ");
	if (names->count && !flags->count)
		return error_input(err, "--flags names no flag; see 'qwendiag list flags'");
	for (size_t i = 0; i < (names->count || inline_count ? inline_count : defined->count); i++)
		flag_list_add(flags, defined->flags[i].name, &defined->flags[i].edits);
	return 0;
}

int bisect_choose_flags(struct step *step, const struct bisect_params *params, struct error *err)
{
	struct flag_list *flags = &step->dir.manifest.flags, defined = { 0 };
	bool resumes = step->params.resume != NULL;
	int inline_count = project_flags(&defined, &params->defines, step->session->project, err);
	int rc = inline_count < 0 ? -1
	         : resumes        ? read_stored(flags, &defined, &step->dir, err)
	                   : choose(flags, &params->flags, &defined, (size_t)inline_count, err);

	flag_list_release(&defined);
	if (rc == 0 && !resumes && flags->count > SEARCH_MAX_FLAGS &&
	    !step->session->params->dry_run)
		return error_input(
			err, "one search takes at most %d flags, not %zu; try the likeliest first",
			SEARCH_MAX_FLAGS, flags->count);
	return rc;
}

int bisect_check_flags(struct step *step, const struct bisect_params *params, struct error *err)
{
	int rc = bisect_choose_flags(step, params, err);

	flag_list_release(&step->dir.manifest.flags);
	return rc;
}
