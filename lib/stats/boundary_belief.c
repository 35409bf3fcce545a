/*
 * A hypothesis is a stretch between two tried versions, with a rate before it and a rate after.
 * No trial tells the places within a stretch apart, so their number costs nothing.
 */
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "stats/boundary_state.h"

enum shape { BROKE, FIXED, FLAT, SHAPES };

static const double shape_priors[SHAPES] = { 0.55, 0.3, 0.15 };
static const double bad_rates[] = { 0.03, 0.06, 0.12, 0.22, 0.38, 0.62, 0.85, 0.99 };
static const double flat_rates[] = { 0.001, 0.012, 0.03, 0.06, 0.12, 0.2,
	                             0.3,   0.45,  0.62, 0.85, 0.99 };

/* The good side's rate, as a share of the bad side's. It is never below the lowest flat rate. */
static const struct {
	double share, prior;
} backgrounds[] = { { 0, 0.75 }, { 0.08, 0.18 }, { 0.3, 0.07 } };

/* The chance that a slot, among several, has a rate of its own whatever the version. */
#define ODD_PRIOR 0.04

/* A hypothesis this far behind the best, in log odds, is left out. */
#define NEGLIGIBLE 12.0

struct rate {
	double value, log_fail, log_pass;
};

struct hypothesis {
	enum shape shape;
	int stretch; /* that follows this tried version */
	struct rate before, after;
	double log_weight;
	double all_odd; /* the share that was taken off it, in which no slot follows it */
};

struct model {
	const struct tried_version *tried;
	int count, slots;
	bool has_trials;
	struct tally *sums;        /* by version and slot: its trials and all earlier versions' */
	double *log_widths;        /* by stretch: its share of the versions */
	double log_odd[FLEET_MAX]; /* the prior odds and likelihood that each slot is odd */
	struct hypothesis *hypotheses;
	size_t hypothesis_count;
	double best;
};

static struct rate rate_of(double value)
{
	return (struct rate){ value, log(value), log1p(-value) };
}

static const struct tally *sums_to(const struct model *m, int place)
{
	return &m->sums[place * m->slots];
}

static double log_likelihood(const struct rate *rate, int64_t failed, int64_t trials)
{
	return (double)failed * rate->log_fail + (double)(trials - failed) * rate->log_pass;
}

static double fit_slot(const struct model *m, const struct hypothesis *h, int slot)
{
	struct tally before = sums_to(m, h->stretch)[slot], all = sums_to(m, m->count - 1)[slot];

	return log_likelihood(&h->before, before.failed, before.trials) +
	       log_likelihood(&h->after, all.failed - before.failed, all.trials - before.trials);
}

/*
 * Each slot either follows the hypothesis or is odd. A change must be followed by some slot, or
 * machines that differ would leave it in doubt for ever.
 */
static void consider(struct model *m, struct hypothesis *h, double log_prior)
{
	double gaps[FLEET_MAX], product = 1, log_all_odd = 0;

	h->log_weight = log_prior;
	for (int slot = 0; slot < m->slots; slot++) {
		double fit = fit_slot(m, h, slot), likelier = MAX(fit, m->log_odd[slot]);

		h->log_weight += likelier;
		log_all_odd +=
			sums_to(m, m->count - 1)[slot].trials ? m->log_odd[slot] - likelier : 0;
		gaps[slot] = fabs(fit - m->log_odd[slot]);
	}
	if (h->log_weight < m->best - NEGLIGIBLE)
		return;
	for (int slot = 0; slot < m->slots; slot++)
		product *= gaps[slot] < NEGLIGIBLE ? 1 + exp(-gaps[slot]) : 1;
	h->all_odd = h->shape != FLAT && m->has_trials && log_all_odd > -NEGLIGIBLE
	                     ? exp(log_all_odd) / product
	                     : 0;
	if (h->all_odd > 1 - exp(-NEGLIGIBLE / 2))
		return;
	h->log_weight += log(product * (1 - h->all_odd));
	m->best = MAX(m->best, h->log_weight);
	m->hypotheses[m->hypothesis_count++] = *h;
}

static void consider_changes(struct model *m, double bad_rate, double good_rate, double prior)
{
	struct rate bad = rate_of(bad_rate), good = rate_of(good_rate);

	for (enum shape shape = BROKE; shape <= FIXED; shape++) {
		struct hypothesis h = { shape, 0, shape == BROKE ? good : bad,
			                shape == BROKE ? bad : good };
		double log_prior = log(prior * shape_priors[shape]);

		for (; h.stretch < m->count - 1; h.stretch++)
			consider(m, &h, log_prior + m->log_widths[h.stretch]);
	}
}

static void consider_all(struct model *m)
{
	size_t flats = ARRAY_LEN(flat_rates), bads = ARRAY_LEN(bad_rates);
	size_t most = flats + 2 * bads * ARRAY_LEN(backgrounds) * (size_t)m->count;

	m->hypotheses = xmalloc(most * sizeof(*m->hypotheses));
	for (size_t i = 0; i < flats; i++) {
		struct rate rate = rate_of(flat_rates[i]);

		consider(m, &(struct hypothesis){ FLAT, 0, rate, rate },
		         log(shape_priors[FLAT] / (double)flats));
	}
	for (size_t k = 0; k < ARRAY_LEN(backgrounds); k++)
		for (size_t i = 0; i < bads; i++)
			consider_changes(m, bad_rates[i],
			                 fmax(bad_rates[i] * backgrounds[k].share, flat_rates[0]),
			                 backgrounds[k].prior / (double)bads);
}

/* An odd slot's rate is uniform from 0 to 1. */
static double log_odd(struct tally all)
{
	double failed = (double)all.failed, trials = (double)all.trials;

	return log(ODD_PRIOR / (1 - ODD_PRIOR)) + lgamma(failed + 1) + lgamma(trials - failed + 1) -
	       lgamma(trials + 2);
}

static void sum_trials(struct model *m)
{
	const struct tried_version *tried = m->tried;
	double span = tried[m->count - 1].version - tried[0].version;

	m->sums = xcalloc((size_t)m->count * (size_t)m->slots, sizeof(*m->sums));
	m->log_widths = xcalloc((size_t)m->count, sizeof(*m->log_widths));
	for (int i = 0; i < m->count - 1; i++)
		m->log_widths[i] = log((tried[i + 1].version - tried[i].version) / span);
	for (int slot = 0; slot < m->slots; slot++) {
		struct tally sum = { 0 };

		for (int i = 0; i < m->count; i++) {
			sum.failed += tried[i].by_slot[slot].failed;
			sum.trials += tried[i].by_slot[slot].trials;
			m->sums[i * m->slots + slot] = sum;
		}
		m->log_odd[slot] = m->slots > 1 && sum.trials ? log_odd(sum) : -INFINITY;
		m->has_trials |= sum.trials > 0;
	}
}

static void find_direction(struct belief *b, const struct model *m)
{
	double shapes[SHAPES] = { 0 }, total = 0;

	for (size_t i = 0; i < m->hypothesis_count; i++) {
		const struct hypothesis *h = &m->hypotheses[i];

		if (h->log_weight < m->best - NEGLIGIBLE)
			continue;

		double weight = exp(h->log_weight - m->best);

		shapes[h->shape] += weight;
		total += weight;
		for (int slot = 0; slot < m->slots && m->slots > 1; slot++) {
			double odd = 1 / (1 + exp(fit_slot(m, h, slot) - m->log_odd[slot]));

			b->odd[slot] += weight * MAX(odd - h->all_odd, 0) / (1 - h->all_odd);
		}
	}
	for (int slot = 0; slot < m->slots; slot++)
		b->odd[slot] /= total;
	b->flat = shapes[FLAT] / total;
	b->is_broken = shapes[BROKE] >= shapes[FIXED];
	b->chance = fmax(shapes[BROKE], shapes[FIXED]) / total;
}

static struct share add_share(struct share sum, struct share more, double times)
{
	return (struct share){ sum.chance + more.chance * times,
		               sum.bad_rate + more.bad_rate * times,
		               sum.good_rate + more.good_rate * times };
}

static void find_place(struct belief *b, const struct model *m)
{
	double total = 0;

	b->before = xcalloc((size_t)m->count, sizeof(*b->before));
	for (size_t i = 0; i < m->hypothesis_count; i++) {
		const struct hypothesis *h = &m->hypotheses[i];

		if (h->shape != (b->is_broken ? BROKE : FIXED) ||
		    h->log_weight < m->best - NEGLIGIBLE)
			continue;

		double weight = exp(h->log_weight - m->best);
		struct share *share = &b->before[h->stretch + 1];

		total += weight;
		share->chance += weight;
		share->bad_rate += weight * MAX(h->before.value, h->after.value);
		share->good_rate += weight * MIN(h->before.value, h->after.value);
	}
	for (int i = 1; i < m->count && total > 0; i++)
		b->before[i] = add_share(b->before[i - 1], b->before[i], 1 / total);
}

void belief_form(struct belief *b, const struct tried_version *tried, int count, int slots,
                 int sound)
{
	struct model m = { tried, count, slots, .best = -INFINITY };

	*b = (struct belief){ tried, count };
	sum_trials(&m);
	if (sound >= 0)
		m.log_odd[sound] = -INFINITY;
	consider_all(&m);
	find_direction(b, &m);
	find_place(b, &m);
	free(m.sums);
	free(m.log_widths);
	free(m.hypotheses);
}

void belief_release(struct belief *b)
{
	free(b->before);
}

static struct share share_before(const struct belief *b, int version)
{
	int i = 1;

	while (i < b->tried_count - 1 && b->tried[i].version < version)
		i++;

	int from = b->tried[i - 1].version, to = b->tried[i].version;
	struct share stretch = add_share(b->before[i], b->before[i - 1], -1);

	return add_share(b->before[i - 1], stretch, (double)(version - from) / (to - from));
}

double belief_before(const struct belief *b, int version)
{
	return share_before(b, version).chance;
}

/* The two rates meet once the version's own is known, and then its trials tell no more. */
struct prospect belief_prospect(const struct belief *b, int version)
{
	const double least = 1e-9;
	struct share before = share_before(b, version);
	struct share after = add_share(b->before[b->tried_count - 1], before, -1);
	struct share bad = b->is_broken ? before : after, good = b->is_broken ? after : before;

	return (struct prospect){ bad.chance, fmax(bad.bad_rate / fmax(bad.chance, least), least),
		                  fmax(good.good_rate / fmax(good.chance, least), least) };
}

int belief_quantile(const struct belief *b, double chance)
{
	int low = b->tried[0].version, high = b->tried[b->tried_count - 1].version;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		if (belief_before(b, middle) < chance)
			low = middle;
		else
			high = middle;
	}
	return low;
}
