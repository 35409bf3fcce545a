/* The search for a boundary between versions: its proof, and whole searches on simulated servers.
 */
#include "fixture.h"

#include "../bench/versions.h"

enum { GOOD, BAD };

/* A log that is written by the test, of two versions and a proof that the second is the bad one. */
struct script {
	struct fleet_trial trials[128];
	size_t count;
	int64_t launches;
};

/* One launch. Its trials fail (x), pass (.), are running (r), unjudged (u) or lost (l). */
static void play(struct script *s, int slot, uint32_t version, const char *outcomes)
{
	static const char letters[] = "lr.xu";

	s->launches++;
	for (; *outcomes; outcomes++, s->count++) {
		enum fleet_state state = (enum fleet_state)(strchr(letters, *outcomes) - letters);

		if (state != FLEET_LOST)
			s->trials[s->count] =
				(struct fleet_trial){ state, version, slot, s->launches,
				                      (int64_t)s->count + 1 };
	}
}

static bool is_proved_by(const struct script *s, struct boundary_proof *proofs, size_t count)
{
	static const bool is_skipped[2];
	static const struct fleet_slot slots[] = { { .config = FLEET_OTHER },
		                                   { .config = FLEET_OTHER } };
	struct fleet_view view = { s->trials, s->count, slots, ARRAY_LEN(slots), 1, { 1, 10 } };
	struct boundary_search search = { 2, is_skipped, true, proofs, count };
	struct boundary_status status;
	struct fleet_order order;

	boundary_status(&search, &view, &status);
	assert_int_equal(boundary_order(&search, &view, 0, &order), status.phase < BOUNDARY_FOUND);
	return status.is_proved;
}

static bool is_proved(const struct script *s)
{
	return is_proved_by(s, &(struct boundary_proof){ BAD, GOOD, 0 }, 1);
}

static bool proves(const char *bad, const char *good)
{
	struct script s = { 0 };

	play(&s, 0, BAD, bad);
	play(&s, 0, GOOD, good);
	return is_proved(&s);
}

TEST(six_pairs_that_fail_only_on_the_bad_side_are_a_proof)
{
	assert_true(proves("xxx.xxx.", "......."));
	assert_true(proves("xxuux.xxx.", "......."));
	assert_false(proves("xxx.xx..", "........"));
	assert_false(proves("xxx.xxx.", "......"));
	assert_false(proves("xxx.xxx.", "...x...."));
}

TEST(a_trial_that_has_not_ended_cannot_help_a_proof)
{
	assert_false(proves("xxx.xxx.", "r........"));
	assert_false(proves("xxxl.xxx.", "......."));
	assert_true(proves("xxxl.xxx.", "........"));
}

TEST(only_trials_of_one_slot_are_compared)
{
	struct script s = { 0 };

	play(&s, 0, BAD, "xxx.xxx.xxx.");
	play(&s, 1, GOOD, "............");
	assert_false(is_proved(&s));
	play(&s, 0, GOOD, ".......");
	assert_true(is_proved(&s));
}

TEST(failures_in_a_row_count_only_if_a_second_launch_fails_at_once)
{
	struct script s = { 0 };

	play(&s, 0, BAD, "xxxxxxxxxxxx");
	play(&s, 0, GOOD, "............");
	assert_false(is_proved(&s));
	play(&s, 0, BAD, "x");
	assert_true(is_proved(&s));
	play(&s, 0, BAD, ".");
	assert_false(is_proved(&s));
}

TEST(earlier_trials_are_left_out_and_unfinished_proofs_raise_the_bar)
{
	struct boundary_proof proofs[] = { { GOOD, BAD, 0 }, { BAD, GOOD, 0 } };
	struct script s = { 0 };

	play(&s, 0, BAD, "xxx.xxx.");
	play(&s, 0, GOOD, "............");
	assert_false(is_proved_by(&s, &(struct boundary_proof){ BAD, GOOD, 1 }, 1));
	assert_false(is_proved_by(&s, proofs, 2));
	play(&s, 0, BAD, "xx.");
	assert_true(is_proved_by(&s, proofs, 2));
}

TEST(damaged_proofs_prove_nothing)
{
	static const int64_t values[] = { INT64_MIN, -1, 1000, (1LL << 32) + 1, INT64_MAX };
	struct boundary_proof many[100] = { 0 };
	struct script s = { 0 };

	play(&s, 0, BAD, "xxx.xxx.");
	play(&s, 0, GOOD, "........");
	for (size_t i = 0; i < ARRAY_LEN(values); i++) {
		struct boundary_proof proofs[] = { { values[i], GOOD, 0 },
			                           { BAD, values[i], 0 },
			                           { BAD, GOOD, values[i] } };

		for (size_t k = 0; k < ARRAY_LEN(proofs); k++)
			assert_false(is_proved_by(&s, &proofs[k], 1));
	}
	assert_false(is_proved_by(&s, many, ARRAY_LEN(many)));
}

static struct versions_sim sim;

/* What befalls the simulated search. Each chance is for one round of orders. */
static struct mishaps {
	double skip, retire, cancel;
	bool has_queued_slot; /* the last one never finishes a load */
	bool skips_first_claim;
} mishaps;

static void befall(int slot)
{
	struct fleet_sim *f = &sim.servers;

	if (rng_uniform(&f->rng) < mishaps.skip)
		versions_skip(&sim, (uint32_t)rng_below(&f->rng, (uint64_t)sim.count));
	if (rng_uniform(&f->rng) < mishaps.cancel)
		fleet_sim_cancel(f, slot);
	if (slot && rng_uniform(&f->rng) < mishaps.retire)
		f->slots[slot].is_retired = true;
	if (mishaps.has_queued_slot)
		f->servers[f->slot_count - 1].ready_at = 2 * f->budget;
	if (mishaps.skips_first_claim && sim.search.proof_count)
		versions_skip(&sim, (uint32_t)sim.search.proofs[0].bad);
}

static bool checked_order(void *arg, const struct fleet_view *view, int slot,
                          struct fleet_order *order)
{
	/* Before the first slot is asked, so that every slot hears of it. */
	if (!slot)
		befall((int)rng_below(&sim.servers.rng, (uint64_t)view->slot_count));
	if (!versions_order(arg, view, slot, order))
		return false;
	if (order->running) {
		assert_in_range(order->config, 0, sim.count - 1);
		assert_false(sim.is_skipped[order->config] || view->slots[slot].is_retired);
	}
	return true;
}

static void set_up(int count, int change, double rate, int slots)
{
	mishaps = (struct mishaps){ 0 };
	sim = (struct versions_sim){ count,
		                     { change },
		                     .rate = rate,
		                     .servers = { { 1 }, slots, 1, { 20, 180 }, .budget = 1e8 } };
}

static struct boundary_status search(void)
{
	versions_prepare(&sim);
	sim.servers.order = checked_order;
	assert_int_equal(fleet_sim_run(&sim.servers), FLEET_FINISHED);

	struct boundary_status status = versions_status(&sim);

	assert_true(status.phase >= BOUNDARY_FOUND);
	versions_release(&sim);
	return status;
}

static void assert_found(int low, int high)
{
	struct boundary_status status = search();

	assert_int_equal(status.phase, BOUNDARY_FOUND);
	assert_true(status.is_proved);
	assert_int_equal(status.low, low);
	assert_int_equal(status.high, high);
	assert_int_equal(status.is_broken, !sim.starts_bad);
}

TEST(a_boundary_is_found_in_either_direction)
{
	set_up(16, 5, 0.5, 1);
	assert_found(4, 5);
	set_up(16, 15, 0.5, 1);
	sim.starts_bad = true;
	assert_found(14, 15);
	set_up(2, 1, 0.5, 1);
	sim.servers.costs.restart_seconds = 0;
	assert_found(0, 1);
}

TEST(a_certain_failure_among_the_most_versions_takes_few_starts)
{
	set_up(BOUNDARY_MAX_VERSIONS, 7001, 1, 1);
	assert_found(7000, 7001);
	assert_in_range(sim.servers.launches, 14, 30);
}

TEST(a_server_that_stays_bad_is_restarted)
{
	set_up(8, 3, 0, 1);
	sim.poison = 0.2;
	assert_found(2, 3);
}

TEST(skipped_versions_widen_the_answer)
{
	static const bool breaks[12] = { [0] = true, [5] = true, [6] = true, [11] = true };

	set_up(12, 6, 0.6, 1);
	sim.breaks = breaks;
	assert_found(4, 7);
	set_up(12, 6, 1, 1);
	mishaps.skips_first_claim = true;
	assert_found(5, 7);
	set_up(2, 1, 1, 1);
	sim.breaks = breaks;
	assert_int_equal(search().phase, BOUNDARY_STUCK);
}

TEST(ends_that_do_not_differ_are_reported)
{
	set_up(16, 0, 0.5, 1);
	assert_int_equal(search().phase, BOUNDARY_NOT_REPRODUCED);
	assert_in_range(sim.servers.count, 2 * SEARCH_CLEAN_TRIALS, 4 * SEARCH_CLEAN_TRIALS);
	set_up(16, 0, 0.5, 1);
	sim.starts_bad = true;
	assert_int_equal(search().phase, BOUNDARY_ENDS_ALIKE);
}

TEST(a_rate_that_rises_and_falls_is_reported)
{
	set_up(16, 5, 0.6, 1);
	sim.changes[1] = 11;

	struct boundary_status status = search();

	assert_int_equal(status.phase, BOUNDARY_BOTH_WAYS);
	assert_in_range(status.turn[1], 5, 10);
	for (int stops = 0; stops <= 1; stops++) {
		set_up(32, 4, 1, 1);
		sim.changes[1] = 14;
		sim.changes[2] = 26;
		sim.search.stops_at_first = stops;
		status = search();
		assert_int_equal(status.phase, stops ? BOUNDARY_FOUND : BOUNDARY_BOTH_WAYS);
		assert_true(status.is_proved);
	}
}

TEST(neither_a_bad_node_nor_a_queued_one_holds_up_the_others)
{
	set_up(16, 9, 0.5, 3);
	sim.node_rate = 0.8;
	assert_found(8, 9);
	set_up(16, 0, 0, 3);
	sim.node_rate = 0.8;
	assert_false(search().is_proved);
	set_up(16, 9, 0.5, 2);
	mishaps.has_queued_slot = true;
	assert_found(8, 9);
}

static void draw_search(struct rng *rng)
{
	static const double rates[] = { 0, 0.3, 0.6, 0.9, 1 }, seconds[] = { 0, 0.1, 20, 400 };
	int count = 2 + (int)rng_below(rng, 20), change = 0;

	set_up(count, 0, rates[rng_below(rng, ARRAY_LEN(rates))], 1 + (int)rng_below(rng, 4));
	for (int i = 0; i < MOST_CHANGES && change < count; i++)
		sim.changes[i] = change += 1 + (int)rng_below(rng, (uint64_t)count);
	sim.starts_bad = rng_below(rng, 2);
	sim.poison = rng_below(rng, 5) ? 0 : 0.3;
	sim.node_rate = rng_below(rng, 4) ? 0 : 0.7;
	sim.search.stops_at_first = rng_below(rng, 2);
	sim.servers.streams = rng_below(rng, 3) ? 1 : 3;
	sim.servers.costs.restart_seconds = seconds[rng_below(rng, ARRAY_LEN(seconds))];
	sim.servers.rng.state = rng_next(rng);
	mishaps = (struct mishaps){ 0.01, 0.005, 0.01 };
}

TEST(any_search_ends_and_orders_no_skipped_version)
{
	enum { SEARCHES = 30 };
	struct rng rng = { 1 };
	int blamed = 0;

	for (int i = 0; i < SEARCHES; i++) {
		draw_search(&rng);

		struct boundary_status status = search();

		blamed += versions_blames_falsely(&sim, &status);
		for (int version = status.low + 1; status.is_proved && version < status.high;
		     version++)
			assert_true(sim.is_skipped[version]);
	}
	assert_in_range(blamed, 0, SEARCHES / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(six_pairs_that_fail_only_on_the_bad_side_are_a_proof),
		cmocka_unit_test(a_trial_that_has_not_ended_cannot_help_a_proof),
		cmocka_unit_test(only_trials_of_one_slot_are_compared),
		cmocka_unit_test(failures_in_a_row_count_only_if_a_second_launch_fails_at_once),
		cmocka_unit_test(earlier_trials_are_left_out_and_unfinished_proofs_raise_the_bar),
		cmocka_unit_test(damaged_proofs_prove_nothing),
		cmocka_unit_test(a_boundary_is_found_in_either_direction),
		cmocka_unit_test(a_certain_failure_among_the_most_versions_takes_few_starts),
		cmocka_unit_test(a_server_that_stays_bad_is_restarted),
		cmocka_unit_test(skipped_versions_widen_the_answer),
		cmocka_unit_test(ends_that_do_not_differ_are_reported),
		cmocka_unit_test(a_rate_that_rises_and_falls_is_reported),
		cmocka_unit_test(neither_a_bad_node_nor_a_queued_one_holds_up_the_others),
		cmocka_unit_test(any_search_ends_and_orders_no_skipped_version),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
