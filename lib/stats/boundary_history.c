#include <stdlib.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"

bool history_is_usable(const struct history *h, int64_t version)
{
	return version >= 0 && version < h->search->count && !h->search->is_skipped[version];
}

int history_usable_from(const struct history *h, int version, int step)
{
	while (h->search->is_skipped[version])
		version += step;
	return version;
}

static bool counts(const struct history *h, size_t place)
{
	const struct fleet_trial *trial = &h->view->trials[place];

	return h->weights[place] != FLEET_NOTHING && history_is_usable(h, trial->config) &&
	       trial->slot >= 0 && trial->slot < h->view->slot_count;
}

/* Returns each tried version's place in the list. To be freed. */
static int *list_tried(struct history *h)
{
	int *places = xcalloc((size_t)h->search->count, sizeof(*places));
	size_t count = 2;

	places[h->first] = places[h->last] = 1;
	for (size_t i = 0; i < h->view->count; i++) {
		if (!counts(h, i))
			continue;
		count += !places[h->view->trials[i].config];
		places[h->view->trials[i].config] = 1;
	}
	h->tried = xcalloc(count, sizeof(*h->tried));
	for (int version = h->first; version <= h->last; version++) {
		if (!places[version])
			continue;
		places[version] = h->tried_count;
		h->tried[h->tried_count++].version = version;
	}
	return places;
}

static void add_trials(struct history *h, const int *places, bool repeats)
{
	for (size_t i = 0; i < h->view->count; i++) {
		const struct fleet_trial *trial = &h->view->trials[i];

		if ((h->weights[i] == FLEET_REPEAT) != repeats || !counts(h, i))
			continue;

		struct tried_version *tried = &h->tried[places[trial->config]];

		/* One that has never passed, on more than one launch, fails every trial. */
		if (repeats && (tried->has_passed || tried->spells < 2))
			continue;
		tried->by_slot[trial->slot].trials++;
		tried->by_slot[trial->slot].failed += trial->state == FLEET_FAILED;
		tried->spells += h->weights[i] == FLEET_SPELL;
		tried->has_passed |= trial->state == FLEET_PASSED;
	}
}

void history_read(struct history *h, const struct boundary_search *s, const struct fleet_view *view)
{
	*h = (struct history){ s, view,         fleet_weigh(view),
		               0, s->count - 1, .stays_bad = fleet_stays_bad(view) };
	while (h->first < h->last && s->is_skipped[h->first])
		h->first++;
	while (h->first < h->last && s->is_skipped[h->last])
		h->last--;
	if (h->first >= h->last)
		return;

	int *places = list_tried(h);

	add_trials(h, places, false);
	add_trials(h, places, true);
	free(places);
}

void history_free_parts(struct history *h)
{
	free(h->weights);
	free(h->tried);
}

static int by_version(const void *version, const void *tried)
{
	return *(const int *)version - ((const struct tried_version *)tried)->version;
}

static const struct tried_version *find_tried(const struct history *h, int version)
{
	return bsearch(&version, h->tried, (size_t)h->tried_count, sizeof(*h->tried), by_version);
}

struct tally history_tally(const struct history *h, int version, int slot)
{
	const struct tried_version *tried = find_tried(h, version);
	struct tally tally = { 0 };

	for (int i = 0; tried && i < h->view->slot_count; i++) {
		if (slot < 0 ? h->is_odd[i] : i != slot)
			continue;
		tally.failed += tried->by_slot[i].failed;
		tally.trials += tried->by_slot[i].trials;
	}
	return tally;
}

bool history_has_passed(const struct history *h, int version)
{
	const struct tried_version *tried = find_tried(h, version);

	return tried && tried->has_passed;
}
