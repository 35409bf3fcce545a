/* Has each server of the fleet do what a search of stats/fleet.h orders, and keeps its log. */
#ifndef BISECT_DISPATCH_H
#define BISECT_DISPATCH_H

#include "bisect/trial_log.h"
#include "session/step.h"
#include "stats/fleet.h"

/* A search, with the meaning of its configurations' numbers. prepare and started may be NULL. */
struct director {
	bool (*order)(void *arg, const struct fleet_view *view, int slot,
	              struct fleet_order *order);
	uint32_t (*number_of)(void *arg, const char *label);
	struct configuration *(*configuration)(void *arg, uint32_t config);
	void (*cannot_run)(void *arg, uint32_t config, const char *why);

	/* Before a start. STOP_SERVER_DOWN means that no server could have this configuration. */
	enum stop (*prepare)(void *arg, uint32_t config, struct error *err);
	enum stop (*started)(void *arg, uint32_t config, struct runner *runner, struct error *err);
	bool takes_tasks_in_turn; /* otherwise they are drawn at random */
};

/* One server's part in it. */
struct lane {
	struct dispatch *dispatch;
	struct fleet_server *server;
	enum { LANE_DECIDING, LANE_WAITING, LANE_LOADING, LANE_PLAYING } state;
	uint32_t config;
	bool is_doubting; /* whether it or this configuration failed its first start */
	uint32_t doubted;
	int64_t waits_for;      /* the change after this one */
	size_t seen_working_at; /* the log's length when a probe last found it working */
	int outages;            /* since its last reply */
};

/* The caller fills the first group. */
struct dispatch {
	struct step *step;
	struct trial_log *log;
	const struct director *director;
	void *arg;
	uint32_t served;        /* what any server that is up already has */
	double prepare_seconds; /* that a new configuration usually takes, besides its start */
	size_t first;           /* of the log's trials that the search sees */

	struct lane lanes[FLEET_MAX];
	int64_t changes, watched; /* of anything that could change an order */
	bool has_started;
	uint32_t last_started;

	struct fleet_slot slots[FLEET_MAX];
	struct fleet_trial *trials;
	size_t count;
};

/* After step_open_servers(). Returns once the search is over, or every server is left waiting. */
enum stop dispatch_run(struct dispatch *d, struct error *err);
void dispatch_release(struct dispatch *d);

/* In dispatch_view.c. This lasts until the next call, or until the loop turns. */
struct fleet_view dispatch_view(struct dispatch *d);

/* Adds what each server is doing to a line of progress. */
void dispatch_describe(const struct dispatch *d, struct buf *line);

/* Adds a sentence for each server that would not start, and for that of fleet_odd_slot(). */
void dispatch_add_findings(const struct fleet_view *view, int odd, struct strlist *findings);

/* In dispatch_start.c. Starts the lane's server with its configuration, or else gives up one. */
enum stop lane_start(struct lane *lane, struct error *err);

/* Goes on without its server, for the reason in err, unless that is the last one. */
bool lane_retire(struct lane *lane, const struct error *err);

/* err says what went wrong. It is the server's fault if the configuration has done well on another.
 */
enum stop lane_give_up(struct lane *lane, bool works_elsewhere, struct error *err);

static inline struct fleet *dispatch_fleet(const struct dispatch *d)
{
	return &d->step->session->target.fleet;
}

static inline struct configuration *lane_configuration(const struct lane *lane)
{
	return lane->dispatch->director->configuration(lane->dispatch->arg, lane->config);
}

#endif
