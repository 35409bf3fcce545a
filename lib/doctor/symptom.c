#include "doctor/symptom.h"

#include <string.h>

#include "base/text.h"

void symptom_add(struct symptom *symptom, enum mode mode)
{
	if (strlist_has(&symptom->modes, modes[mode].name))
		return;
	strlist_add(&symptom->modes, modes[mode].name);
	mode_suspects(mode, &symptom->suspects);
}

void symptom_add_counts(struct symptom *symptom, const int64_t counts[MODE_COUNT])
{
	mode_set left = MODES_FAILING;

	for (enum mode mode; (mode = mode_commonest(counts, left)) != MODE_OK;
	     left &= ~MODE_BIT(mode))
		symptom_add(symptom, mode);
}

void symptom_release(struct symptom *symptom)
{
	strlist_release(&symptom->modes);
	strlist_release(&symptom->suspects);
}

/* The place of the first name that is among the words; past the last if none is. */
static size_t first_place(const struct strlist *names, const char *words)
{
	struct strlist list = { 0 };
	size_t place = 0;

	strlist_split(&list, text_or(words, ""), ' ');
	for (size_t i = 0; i < list.count; i++)
		list.items[i][strcspn(list.items[i], "=")] = '\0';
	while (place < names->count && !strlist_has(&list, names->items[place]))
		place++;
	strlist_release(&list);
	return place;
}

static size_t rank_of(const void *arg, const struct rule *rule)
{
	const struct symptom *symptom = arg;
	size_t place = first_place(&symptom->modes, rule->modes);

	return place < symptom->modes.count ? place
	                                    : place + first_place(&symptom->suspects, rule->flags);
}

void symptom_rank_findings(const struct symptom *symptom, struct doctor_findings *findings)
{
	doctor_findings_sort_by(findings, rank_of, symptom);
}

void symptom_rank_flags(const struct symptom *symptom, struct strlist *flags)
{
	for (size_t i = 1; i < flags->count; i++) {
		char *moved = flags->items[i];
		size_t rank = first_place(&symptom->suspects, moved), place = i;

		for (; place && first_place(&symptom->suspects, flags->items[place - 1]) > rank;
		     place--)
			flags->items[place] = flags->items[place - 1];
		flags->items[place] = moved;
	}
}
