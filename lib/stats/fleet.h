/*
 * What a search on several servers sees, and what it can tell each of them to do. One server is a
 * fleet of one.
 *
 * Such a search keeps no count of its own. It is shown every trial each time that it is asked, so
 * trials may end in any order, and a resumed run needs only its log.
 */
#ifndef STATS_FLEET_H
#define STATS_FLEET_H

#include "stats/search.h"

enum { FLEET_MAX = 32 };

/* Each search numbers its own configurations. This one is none of them, such as a survey's. */
#define FLEET_OTHER UINT32_MAX

struct fleet_trial {
	enum fleet_state {
		FLEET_LOST, /* it was cancelled; not even its configuration or slot is known */
		FLEET_RUNNING,
		FLEET_PASSED,
		FLEET_FAILED,
		FLEET_UNJUDGED, /* it ended, but is evidence of nothing */
	} state;
	uint32_t config;
	int slot;
	int64_t launch; /* no two slots have the same */
	int64_t ended;  /* its place in the order of ending, from 1 */
};

struct fleet_slot {
	bool is_retired; /* it cannot start what the others can, and will play no more */
	bool is_loading;
	uint32_t config; /* that it was last ordered to play; FLEET_OTHER if it has no server */
	int64_t launch;  /* of the server that it has or is loading */
};

struct fleet_view {
	const struct fleet_trial *trials; /* in the order in which they began */
	size_t count;
	const struct fleet_slot *slots;
	int slot_count;
	int64_t streams;           /* the most trials at once on each */
	struct search_costs costs; /* on one server, whose streams share the time of a trial */
};

/* The slot finishes the trials that it has before it restarts, or plays anything else. */
struct fleet_order {
	uint32_t config;
	int64_t running; /* the most of its trials to have running; with 0 it waits as it is */
	bool fresh;      /* they need a launch that has had no trial */
	bool cancels;    /* what it is playing or loading now is of no use */
};

/*
 * On a server that stays bad until it is restarted, failures in a row are one observation. So a
 * failure is separate only once a later trial of its launch has also ended later, and passed. Of a
 * launch's other failures, the first stands for the spell. docs/statistics.md has the reasons.
 */
enum fleet_weight { FLEET_NOTHING, FLEET_PASS, FLEET_SEPARATE, FLEET_SPELL, FLEET_REPEAT };

/* One for each trial. To be freed. */
enum fleet_weight *fleet_weigh(const struct fleet_view *view);

/* The failures of a launch that no pass has followed. */
int64_t fleet_streak(const struct fleet_view *view, int64_t launch);

/* Has a launch gone on failing, for too long for chance, with a configuration that can pass? */
bool fleet_stays_bad(const struct fleet_view *view);

/* Of a configuration's trials on a slot, or with a negative one on all. Repeats count too. */
struct tally fleet_tally(const struct fleet_view *view, uint32_t config, int slot);

/* Over the configurations that both this slot and another have played. */
void fleet_compare(const struct fleet_view *view, int slot, struct tally *own,
                   struct tally *others);

/* A slot whose trials fail more often than the others' do in the same configurations; or -1. */
int fleet_odd_slot(const struct fleet_view *view);

#endif
