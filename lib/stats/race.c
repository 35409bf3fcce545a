#include "stats/race.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/bank.h"
#include "stats/poison.h"

/* A flag is this much less likely than the one before it in the plan. */
#define NEXT_IS_LESS_LIKELY 0.85

/* The user's own trials, up to the fifth failure in launch order. */
struct shared_bank {
	struct tally tally;
	size_t end;               /* in the log */
	int64_t quota[FLEET_MAX]; /* the clean trials that a flag needs on each slot */
	int64_t needed;           /* on all of them; 0 while there are too few failures */
};

struct attempt {
	struct shared_bank bank; /* the one that it must beat */
	bool has_failed;
	int64_t clean[FLEET_MAX]; /* the first so many on each slot */
	int64_t begun[FLEET_MAX]; /* those, and the later ones that may still pass */
	int64_t all_clean;
};

struct race {
	const struct race_plan *plan;
	const struct fleet_view *view;
	struct shared_bank separate, same_launch;
	struct attempt attempts[SEARCH_MAX_FLAGS]; /* by flag */
	struct tally own;                          /* with each spell of failures as one */
	flag_set left, failed, winners;
};

static bool is_retired(const struct fleet_view *view, const struct fleet_trial *trial)
{
	return trial->state != FLEET_LOST && view->slots[trial->slot].is_retired;
}

/* A failure ends a trial early, and so stands for half of one. */
static void set_quotas(struct shared_bank *bank, const double *exposure, int slots,
                       const struct race_plan *plan)
{
	double total = 0;

	for (int slot = 0; slot < slots; slot++)
		total += exposure[slot];

	double rivals = plan->flag_count * pow(SEARCH_RISK_STEP, (double)plan->risks);
	double ratio = fmax(bank_ratio(rivals), BANK_SHORTEST_CLEAN_RUN / total);

	for (int slot = 0; slot < slots; slot++) {
		bank->quota[slot] = (int64_t)ceil(ratio * exposure[slot] - 1e-9);
		bank->needed += bank->quota[slot];
	}
}

/* A trial that has not ended counts as a pass. One that was lost does on every slot. */
static void fill_bank(struct shared_bank *bank, const struct race *r,
                      const enum fleet_weight *weights, bool counts_repeats)
{
	const struct fleet_view *view = r->view;
	double exposure[FLEET_MAX] = { 0 }, lost = 0;

	for (; bank->end < view->count && bank->tally.failed < BANK_FAILURES; bank->end++) {
		const struct fleet_trial *trial = &view->trials[bank->end];
		enum fleet_weight weight = weights[bank->end];
		bool failed = trial->state == FLEET_FAILED;
		/* Whatever began a spell took with it the trials that were running. */
		int64_t trials = weight == FLEET_SPELL && !counts_repeats ? view->streams : 1;

		lost += trial->state == FLEET_LOST;
		if (trial->state == FLEET_LOST || trial->state == FLEET_UNJUDGED || trial->config ||
		    is_retired(view, trial) || (weight == FLEET_REPEAT && !counts_repeats))
			continue;
		bank->tally.trials += trials;
		bank->tally.failed += failed;
		exposure[trial->slot] += (double)trials - failed / 2.0;
	}
	for (int slot = 0; slot < view->slot_count; slot++)
		exposure[slot] += exposure[slot] > 0 ? lost : 0;
	if (bank->tally.failed == BANK_FAILURES)
		set_quotas(bank, exposure, view->slot_count, r->plan);
}

/*
 * Has each slot played the user's setup and this flag on one launch? If so, a server that went bad
 * in the bank is bad still, and only a true cure can pass on it.
 */
static bool shares_launches(const struct fleet_view *view, flag_set flag)
{
	int64_t launches[FLEET_MAX] = { 0 };

	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->state == FLEET_LOST || (t->config && t->config != flag))
			continue;
		if (launches[t->slot] && launches[t->slot] != t->launch + 1)
			return false;
		launches[t->slot] = t->launch + 1;
	}
	return true;
}

static void read_attempt(struct attempt *attempt, const struct fleet_view *view, flag_set flag)
{
	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->state == FLEET_LOST || t->state == FLEET_UNJUDGED || t->config != flag)
			continue;
		attempt->has_failed |= t->state == FLEET_FAILED;
		/* One that is still running may fail, so those after it must wait to count. */
		if (t->state == FLEET_PASSED &&
		    attempt->clean[t->slot] == attempt->begun[t->slot]) {
			attempt->clean[t->slot]++;
			attempt->all_clean++;
		}
		attempt->begun[t->slot]++;
	}
}

static int64_t clean_within_quota(const struct attempt *attempt, int slots)
{
	int64_t clean = 0;

	for (int slot = 0; slot < slots; slot++)
		clean += MIN(attempt->clean[slot], attempt->bank.quota[slot]);
	return clean;
}

static void read_race(struct race *r, const struct race_plan *plan, const struct fleet_view *view)
{
	enum fleet_weight *weights = fleet_weigh(view);

	*r = (struct race){ plan, view };
	fill_bank(&r->separate, r, weights, false);
	fill_bank(&r->same_launch, r, weights, true);
	for (size_t i = 0; i < view->count; i++) {
		bool counts = !view->trials[i].config && weights[i] && weights[i] != FLEET_REPEAT;

		r->own.trials += counts;
		r->own.failed += counts && weights[i] != FLEET_PASS;
	}
	free(weights);
	for (int i = 0; i < plan->flag_count; i++) {
		struct attempt *attempt = &r->attempts[i];
		flag_set flag = FLAG_BIT(i);

		attempt->bank = !(flag & plan->launch_flags) && shares_launches(view, flag)
		                        ? r->same_launch
		                        : r->separate;
		read_attempt(attempt, view, flag);
		if (attempt->has_failed)
			r->failed |= flag;
		else if (attempt->bank.needed &&
		         clean_within_quota(attempt, view->slot_count) == attempt->bank.needed)
			r->winners |= flag;
		else if (!(plan->barred & flag))
			r->left |= flag;
	}
}

/* The trials that the user's setup may still have before its failure is too rare for a race. */
static int64_t patience(const struct race *r)
{
	return (r->own.failed ? r->own.failed * SEARCH_STRAY_TRIALS : SEARCH_CLEAN_TRIALS) -
	       r->own.trials;
}

static bool is_over(const struct race *r)
{
	return (r->winners && r->plan->stops_at_first) || !r->left ||
	       (!r->separate.needed && patience(r) <= 0);
}

/* Pulled toward a third, since it rests on only a few trials. */
static double own_rate(const struct race *r)
{
	return ((double)r->own.failed + 0.5) / ((double)r->own.trials + 1.5);
}

/* A slot that has no share of the bank can still show a failure. */
static int64_t trials_wanted(const struct attempt *attempt, int slot)
{
	int64_t quota = attempt->bank.quota[slot];

	return quota ? quota - attempt->clean[slot] : attempt->bank.needed - attempt->all_clean;
}

/* How likely the flag is, for the time that this slot would give it, shared with the others. */
static double promise(const struct race *r, int place, int slot)
{
	const struct fleet_view *view = r->view;
	const struct attempt *attempt = &r->attempts[r->plan->order[place]];
	flag_set flag = FLAG_BIT(r->plan->order[place]), served = view->slots[slot].config;
	double rate = own_rate(r), trial = fmax(view->costs.trial_seconds, 1e-6);
	bool restarts = served == FLEET_OTHER || (flag ^ served) & r->plan->launch_flags;
	int crowd = 1;

	if (!(r->left & flag) || !attempt->bank.needed || trials_wanted(attempt, slot) <= 0)
		return 0;
	for (int other = 0; other < view->slot_count; other++)
		crowd += other != slot && view->slots[other].config == flag &&
		         trials_wanted(attempt, other) > 0;
	return pow(NEXT_IS_LESS_LIKELY, place) *
	       pow(1 - rate, -fmin((double)attempt->all_clean, 50)) / crowd /
	       (trial / rate + (restarts ? view->costs.restart_seconds : 0));
}

static int best_flag(const struct race *r, int slot)
{
	double most = 0;
	int best = -1;

	for (int place = 0; place < r->plan->flag_count; place++) {
		double score = promise(r, place, slot);

		best = score > most ? r->plan->order[place] : best;
		most = fmax(most, score);
	}
	return best;
}

static bool lacks_bank(const struct race *r)
{
	for (int i = 0; i < r->plan->flag_count; i++)
		if (r->left & FLAG_BIT(i) && !r->attempts[i].bank.needed)
			return true;
	return false;
}

/* Has this launch failed so often in a row that a pass is not worth waiting for? */
static bool is_stuck(const struct race *r, int slot)
{
	const struct fleet_view *view = r->view;
	int64_t streak = fleet_streak(view, view->slots[slot].launch);
	bool has_passed = r->own.failed < r->own.trials;
	int64_t alone = !has_passed && !shares_launches(view, 0) ? 1 : POISON_STREAK;

	return streak >= alone + view->streams - 1 || (streak && fleet_stays_bad(view));
}

/* A trial of the bank is never cancelled, since it would then count against every slot. */
static bool is_useful(const struct race *r, const struct fleet_trial *trial)
{
	size_t place = (size_t)(trial - r->view->trials);

	return trial->config ? trial->config == FLEET_OTHER || r->left & trial->config
	                     : place < r->separate.end;
}

static bool has_useful_work(const struct race *r, int slot)
{
	const struct fleet_view *view = r->view;
	uint32_t config = view->slots[slot].config;

	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++)
		if (t->state == FLEET_RUNNING && t->slot == slot && is_useful(r, t))
			return true;
	return view->slots[slot].is_loading && r->left & config;
}

bool race_order(const struct race_plan *plan, const struct fleet_view *view, int slot,
                struct fleet_order *order)
{
	struct race r;

	read_race(&r, plan, view);
	if (is_over(&r))
		return false;

	int flag = best_flag(&r, slot);

	*order = (struct fleet_order){ 0 };
	if (flag >= 0) {
		order->config = FLAG_BIT(flag);
		order->running = MIN(trials_wanted(&r.attempts[flag], slot), view->streams);
		/* An attempt would be wasted on a server that has gone bad. */
		order->fresh = r.own.failed < r.own.trials && is_stuck(&r, slot);
	} else if (lacks_bank(&r)) {
		order->running = view->streams;
		order->fresh = is_stuck(&r, slot);
	}

	uint32_t now = view->slots[slot].config;
	bool keeps_launch = now != FLEET_OTHER && !((now ^ order->config) & plan->launch_flags);

	order->cancels = order->running && order->config != now && !has_useful_work(&r, slot) &&
	                 !(view->slots[slot].is_loading && keeps_launch);
	return true;
}

void race_status(const struct race_plan *plan, const struct fleet_view *view,
                 struct race_status *status)
{
	struct race r;

	read_race(&r, plan, view);
	*status = (struct race_status){ .bank = r.separate.tally, .failed = r.failed };
	for (const int *i = plan->order; i < plan->order + plan->flag_count; i++) {
		if (!(r.winners & FLAG_BIT(*i)))
			continue;
		status->banks[status->fix_count] = r.attempts[*i].bank.tally;
		status->fixes[status->fix_count++] =
			(struct fix){ FLAG_BIT(*i), r.own, { 0, r.attempts[*i].all_clean } };
	}
}

int race_best_slot(const struct fleet_view *view)
{
	int best = 0;
	double lowest = INFINITY;

	for (int slot = 0; slot < view->slot_count; slot++) {
		struct tally own = fleet_tally(view, 0, slot), all = { 0 };

		for (const struct fleet_trial *t = view->trials; t < view->trials + view->count;
		     t++) {
			all.trials += t->slot == slot && t->state == FLEET_PASSED;
			all.failed += t->slot == slot && t->state == FLEET_FAILED;
		}

		double rate = ((double)all.failed + 1) / ((double)(all.failed + all.trials) + 2);
		double rank = view->slots[slot].is_retired ? INFINITY : rate + !own.failed;

		best = rank < lowest ? slot : best;
		lowest = fmin(lowest, rank);
	}
	return best;
}

static void teach_slot(const struct fleet_view *view, int slot, struct search *s)
{
	int64_t launch = -1;

	for (const struct fleet_trial *t = view->trials; t < view->trials + view->count; t++) {
		if (t->slot != slot || t->config == FLEET_OTHER ||
		    (t->state != FLEET_PASSED && t->state != FLEET_FAILED))
			continue;
		if (t->launch != launch)
			search_restarted(s);
		launch = t->launch;
		search_learn(s, (struct search_lesson){ t->config, t->state == FLEET_FAILED,
		                                        .is_biased = view->streams > 1 });
	}
}

/*
 * Without a fix, a flag may have failed only because of a bad machine, and the search must not
 * clear it for that. The search's own slot goes last, as the launch that it will meet.
 */
void race_teach(const struct fleet_view *view, const struct race_status *status, int slot,
                struct search *s)
{
	bool trusts_others = status->fix_count || fleet_tally(view, 0, -1).failed <= 1;

	for (int other = 0; other < view->slot_count && trusts_others; other++)
		if (other != slot)
			teach_slot(view, other, s);
	teach_slot(view, slot, s);
	search_take_over(s, status->fixes, status->fix_count);
}
