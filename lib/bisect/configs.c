/* The configurations of a bisect: their names, their edits, and what their trials add up to. */
#include <stdlib.h>
#include <string.h>

#include "bisect/state.h"

void bisect_names(const struct bisect *b, flag_set flags, struct strlist *names)
{
	for (int i = 0; i < b->count; i++)
		if (flags & FLAG_BIT(i))
			strlist_add(names, b->tested[i]->name);
}

char *bisect_label(const struct bisect *b, flag_set flags)
{
	struct strlist names = { 0 };

	bisect_names(b, flags, &names);

	char *label = flags ? strlist_join(&names, "+") : xstrdup(CURRENT_LABEL);

	strlist_release(&names);
	return label;
}

flag_set bisect_flags_of(const struct bisect *b, const char *label)
{
	struct strlist names = { 0 };
	flag_set flags = 0;

	strlist_split(&names, label, '+');
	for (int i = 0; i < b->count; i++)
		flags |= strlist_has(&names, b->tested[i]->name) ? FLAG_BIT(i) : 0;
	strlist_release(&names);
	return flags;
}

struct combination *bisect_find_combination(const struct bisect *b, flag_set flags)
{
	for (size_t i = 0; i < b->combination_count; i++)
		if (b->combinations[i]->flags == flags)
			return b->combinations[i];
	return NULL;
}

struct combination *bisect_combination(struct bisect *b, flag_set flags)
{
	struct combination *combination = bisect_find_combination(b, flags);

	if (combination)
		return combination;

	char *label = bisect_label(b, flags);
	struct strlist edits = { 0 }, names = { 0 };

	for (int i = 0; i < b->count; i++)
		if (flags & FLAG_BIT(i))
			strlist_extend(&edits, &b->tested[i]->edits);
	bisect_names(b, flags, &names);
	combination = xcalloc(1, sizeof(*combination));
	combination->flags = flags;
	configuration_init(&combination->config, label, &edits);
	combination->words =
		flags ? flags_in_words(&b->manifest->flags, &names) : xstrdup("change nothing");
	strlist_release(&names);
	strlist_release(&edits);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(b->combinations, b->combination_count) = combination;
	free(label);
	return combination;
}

void bisect_status(const struct bisect *b, struct search_status *status)
{
	*status = (struct search_status){ SEARCH_REPRODUCING };
	if (b->search) {
		search_status(b->search, status);
	} else if (b->race) {
		struct race_status race;

		race_pass_status(b, &race);
		status->fix_count = race.fix_count;
		memcpy(status->fixes, race.fixes, sizeof(race.fixes));
	}
}

bool bisect_stays_bad(const struct bisect *b)
{
	return b->search && search_stays_bad(b->search);
}

static struct trial_counts count(const struct bisect *b, flag_set flags, const struct task *task,
                                 bool separate)
{
	char *label = bisect_label(b, flags);
	struct trial_counts counts =
		trial_log_count(&b->log, (struct trial_filter){ label, task, separate });

	free(label);
	return counts;
}

struct trial_counts bisect_count(const struct bisect *b, flag_set flags, const struct task *task)
{
	return count(b, flags, task, false);
}

struct trial_counts bisect_evidence(const struct bisect *b, flag_set flags, const struct task *task)
{
	return count(b, flags, task, bisect_stays_bad(b));
}

bool bisect_has_replied(const struct bisect *b, flag_set launch_part)
{
	for (size_t i = 0; i < b->combination_count; i++)
		if ((b->combinations[i]->flags & b->launch_flags) == launch_part &&
		    bisect_count(b, b->combinations[i]->flags, NULL).replied)
			return true;
	return !launch_part && survey_count(&b->log).replied;
}
