#include <stdlib.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"
#include "stats/interval.h"

bool ledger_is_usable(const struct ledger *l, int64_t version)
{
	return version >= 0 && version < l->search->count && !l->search->is_skipped[version];
}

int ledger_usable_from(const struct ledger *l, int version, int step)
{
	while (l->search->is_skipped[version])
		version += step;
	return version;
}

static bool counts(const struct ledger *l, size_t place)
{
	const struct fleet_trial *trial = &l->view->trials[place];

	return l->weights[place] != FLEET_NOTHING && ledger_is_usable(l, trial->config) &&
	       trial->slot >= 0 && trial->slot < l->view->slot_count;
}

/* Returns each tried version's place in the list. To be freed. */
static int *list_tried(struct ledger *l)
{
	int *places = xcalloc((size_t)l->search->count, sizeof(*places));
	size_t count = 2;

	places[l->first] = places[l->last] = 1;
	for (size_t i = 0; i < l->view->count; i++) {
		if (!counts(l, i))
			continue;
		count += !places[l->view->trials[i].config];
		places[l->view->trials[i].config] = 1;
	}
	l->tried = xcalloc(count, sizeof(*l->tried));
	for (int version = l->first; version <= l->last; version++) {
		if (!places[version])
			continue;
		places[version] = l->tried_count;
		l->tried[l->tried_count++].version = version;
	}
	return places;
}

static void add_trials(struct ledger *l, const int *places, bool repeats)
{
	for (size_t i = 0; i < l->view->count; i++) {
		const struct fleet_trial *trial = &l->view->trials[i];

		if ((l->weights[i] == FLEET_REPEAT) != repeats || !counts(l, i))
			continue;

		struct tried_version *tried = &l->tried[places[trial->config]];

		/* One that has never passed, on more than one launch, fails every trial. */
		if (repeats && (tried->has_passed || tried->spells < 2))
			continue;
		tried->by_slot[trial->slot].trials++;
		tried->by_slot[trial->slot].failed += trial->state == FLEET_FAILED;
		tried->spells += l->weights[i] == FLEET_SPELL;
		tried->has_passed |= trial->state == FLEET_PASSED;
	}
}

void ledger_read(struct ledger *l, const struct boundary_search *s, const struct fleet_view *view)
{
	*l = (struct ledger){ s, view,         fleet_weigh(view),
		              0, s->count - 1, .stays_bad = fleet_stays_bad(view) };
	while (l->first < l->last && s->is_skipped[l->first])
		l->first++;
	while (l->first < l->last && s->is_skipped[l->last])
		l->last--;
	if (l->first >= l->last)
		return;

	int *places = list_tried(l);

	add_trials(l, places, false);
	add_trials(l, places, true);
	free(places);
}

void ledger_release(struct ledger *l)
{
	free(l->weights);
	free(l->tried);
}

static int by_version(const void *version, const void *tried)
{
	return *(const int *)version - ((const struct tried_version *)tried)->version;
}

static const struct tried_version *find_tried(const struct ledger *l, int version)
{
	return bsearch(&version, l->tried, (size_t)l->tried_count, sizeof(*l->tried), by_version);
}

struct tally ledger_tally(const struct ledger *l, int version, int slot)
{
	const struct tried_version *tried = find_tried(l, version);
	struct tally tally = { 0 };

	for (int i = 0; tried && i < l->view->slot_count; i++) {
		if (slot < 0 ? l->is_odd[i] : i != slot)
			continue;
		tally.failed += tried->by_slot[i].failed;
		tally.trials += tried->by_slot[i].trials;
	}
	return tally;
}

bool ledger_has_passed(const struct ledger *l, int version)
{
	const struct tried_version *tried = find_tried(l, version);

	return tried && tried->has_passed;
}

bool is_clean_enough(struct tally tally)
{
	if (tally.failed > 1)
		return wilson_interval(tally.failed, tally.trials).high < 0.05;
	return tally.trials >= (tally.failed ? SEARCH_STRAY_TRIALS : SEARCH_CLEAN_TRIALS);
}

bool ledger_has_clean_ends(const struct ledger *l)
{
	return is_clean_enough(ledger_tally(l, l->first, -1)) &&
	       is_clean_enough(ledger_tally(l, l->last, -1));
}
