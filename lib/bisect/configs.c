/* The configurations of a bisect: their names, their edits, and what their trials add up to. */
#include <stdlib.h>

#include "bisect/bisect.h"

void bisect_names(const struct bisect *b, flag_set config, struct strlist *names)
{
	for (int i = 0; i < b->count; i++)
		if (config & FLAG_BIT(i))
			strlist_add(names, b->tested[i]->name);
}

char *bisect_label(const struct bisect *b, flag_set config)
{
	struct strlist names = { 0 };

	bisect_names(b, config, &names);

	char *label = config ? strlist_join(&names, "+") : xstrdup(CURRENT_LABEL);

	strlist_release(&names);
	return label;
}

flag_set bisect_config(const struct bisect *b, const char *label)
{
	struct strlist names = { 0 };
	flag_set config = 0;

	strlist_split(&names, label, '+');
	for (int i = 0; i < b->count; i++)
		config |= strlist_has(&names, b->tested[i]->name) ? FLAG_BIT(i) : 0;
	strlist_release(&names);
	return config;
}

struct arm *bisect_find_arm(const struct bisect *b, flag_set config)
{
	for (size_t i = 0; i < b->arm_count; i++)
		if (b->arms[i]->config == config)
			return b->arms[i];
	return NULL;
}

struct arm *bisect_arm(struct bisect *b, flag_set config)
{
	struct arm *arm = bisect_find_arm(b, config);

	if (arm)
		return arm;
	arm = xcalloc(1, sizeof(*arm));
	arm->config = config;
	for (int i = 0; i < b->count; i++)
		if (config & FLAG_BIT(i))
			strlist_extend(&arm->edits, &b->tested[i]->edits);

	char *label = bisect_label(b, config);

	variant_init(&arm->variant, label, &arm->edits);
	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(b->arms, b->arm_count) = arm;
	free(label);
	return arm;
}

void bisect_status(const struct bisect *b, struct search_status *status)
{
	*status = (struct search_status){ SEARCH_REPRODUCING };
	if (b->search)
		search_status(b->search, status);
}

bool bisect_stays_bad(const struct bisect *b)
{
	return b->search && search_stays_bad(b->search);
}

static struct sums sum(const struct bisect *b, flag_set config, const struct task *task,
                       bool separate)
{
	char *label = bisect_label(b, config);
	struct sums sums = trial_log_sum(b->trial_log, (struct selection){ label, task, separate });

	free(label);
	return sums;
}

struct sums bisect_sum(const struct bisect *b, flag_set config, const struct task *task)
{
	return sum(b, config, task, false);
}

struct sums bisect_evidence(const struct bisect *b, flag_set config, const struct task *task)
{
	return sum(b, config, task, bisect_stays_bad(b));
}

const char *bisect_doubt_proof(const struct bisect *b, const struct fix *fix)
{
	struct sums before = bisect_evidence(b, 0, NULL),
		    after = bisect_evidence(b, fix->flags, NULL);

	if (sums_are_copies(&before) || sums_are_copies(&after))
		return "the trials may be copies of one, and any change can turn a single reply";
	if (sums_hide_failures(&before, &after))
		return "about as many trials end early instead, before a counted failure could "
		       "show";
	return NULL;
}

bool bisect_has_replied(const struct bisect *b, flag_set launch_part)
{
	for (size_t i = 0; i < b->arm_count; i++)
		if ((b->arms[i]->config & b->launch_flags) == launch_part &&
		    bisect_sum(b, b->arms[i]->config, NULL).replied)
			return true;
	return !launch_part && survey_sum(b->trial_log).replied;
}
