#include "stats/posterior.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum {
	BASES = 16,
	CELLS = RESIDUALS * BASES,
	HARMS = 3,
	MAX_HARMFUL = 2,
	HARM_STATES = 1 + HARMS * MAX_HARMFUL,
	/* The share of the removable failures that is left is counted in sixths. */
	WHOLE = 6,
	/* Larger answers are so rare and so many that they get the plainest model only. */
	MAX_DETAILED = 3,
};

static const float base_rates[BASES] = {
	0.015F, 0.025F, 0.04F, 0.06F, 0.085F, 0.12F, 0.16F, 0.21F,
	0.27F,  0.35F,  0.44F, 0.55F, 0.67F,  0.8F,  0.92F, 0.995F
};
static const float residuals[RESIDUALS] = { 0.01F, 0.15F, 0.5F };
static const double residual_priors[RESIDUALS] = { 0.6, 0.26, 0.14 };
static const double harm_rates[HARMS] = { 0.12, 0.4, 0.995 };
static const double harm_priors[HARMS] = { 0.45, 0.35, 0.2 };
static const double harmful_count_priors[MAX_HARMFUL + 1] = { 0.75, 0.22, 0.03 };

enum shape {
	SHAPE_ANY,    /* any one flip removes the failures */
	SHAPE_SHARED, /* each flip removes its share */
	SHAPE_JOINT,  /* nothing improves until all are flipped */
	SHAPES,
};

/* By the number of flags. The last row stands for each larger number. */
static const double shape_priors[MAX_DETAILED + 2][SHAPES] = {
	{ 0.29 }, { 0.4 }, { 0.11, 0.11, 0.05 }, { 0.03, 0.03, 0.01 }, { 0.002, 0, 0.001 },
};

/* No weight or likelihood falls below these, so their product is a normal float. */
#define MIN_WEIGHT 1e-24F
#define MIN_LOG_LIKELIHOOD (-27.0F)

/* A hypothesis of harm is dropped at this share of its prior, as a true one is with at most this
 * chance.
 */
#define DROP_SHARE 1e-4

/* Parts that hold less than this share of the mass in question do not affect a forecast. */
#define NEGLIGIBLE 1e-3

/* One way in which an answer could be right, with a weight for each residual and base rate. */
struct hypothesis {
	enum shape shape;
	int harm;         /* index of the rate at which a harmful flip adds failures */
	flag_set harmful; /* those flips */
	double prior, mass;
	float weights[CELLS];
};

struct hypotheses {
	struct hypothesis *items;
	size_t count;
};

struct posterior {
	int flag_count;
	size_t config_count, answer_count;
	struct answer *answers;
	struct hypotheses *hypotheses; /* of each answer */
	double total;                  /* of all weights: they are rescaled on their next update */
	float log_fail[WHOLE + 1][HARM_STATES][CELLS], log_pass[WHOLE + 1][HARM_STATES][CELLS];
	unsigned char *sizes;           /* of every flag set */
	double *harm, *mean, *variance; /* scratch, by configuration */
};

static int sixths_left(enum shape shape, int size, int flipped)
{
	if (!flipped)
		return WHOLE;
	if (shape == SHAPE_SHARED)
		return WHOLE * (size - flipped) / size;
	return shape == SHAPE_JOINT && flipped < size ? WHOLE : 0;
}

static int harm_state(int harm, int flipped)
{
	return flipped ? 1 + harm * MAX_HARMFUL + flipped - 1 : 0;
}

static void tabulate_state(struct posterior *p, int state, double unharmed)
{
	for (int left = 0; left <= WHOLE; left++) {
		for (int c = 0; c < CELLS; c++) {
			double residual = residuals[c / BASES];
			double rate =
				base_rates[c % BASES] * (residual + (1 - residual) * left / WHOLE);
			double pass = (1 - rate) * unharmed;

			p->log_fail[left][state][c] = (float)log1p(-pass);
			p->log_pass[left][state][c] = (float)log(pass);
		}
	}
}

static void tabulate(struct posterior *p)
{
	tabulate_state(p, 0, 1);
	for (int harm = 0; harm < HARMS; harm++)
		for (int n = 1; n <= MAX_HARMFUL; n++)
			tabulate_state(p, harm_state(harm, n), pow(1 - harm_rates[harm], n));
}

static double choose(int n, int r)
{
	double ways = 1;

	for (int i = 0; i < r; i++)
		ways = ways * (n - i) / (i + 1);
	return ways;
}

static void add_hypothesis(struct hypotheses *list, enum shape shape, flag_set harmful, int harm,
                           double prior)
{
	struct hypothesis *hypothesis = PUSH(list->items, list->count);

	*hypothesis = (struct hypothesis){ shape, harm, harmful, prior, prior };
	for (int r = 0; r < RESIDUALS; r++)
		for (int b = 0; b < BASES; b++)
			hypothesis->weights[r * BASES + b] =
				(float)(prior * residual_priors[r] / BASES);
}

static void add_shape(struct posterior *p, struct hypotheses *list, flag_set flags,
                      enum shape shape)
{
	int size = p->sizes[flags];
	int most_harmful = size <= 1 ? MAX_HARMFUL : size <= MAX_DETAILED;
	double prior =
		shape_priors[MIN(size, MAX_DETAILED + 1)][shape] / choose(p->flag_count, size);

	if (prior == 0)
		return;
	add_hypothesis(list, shape, 0, 0, prior * harmful_count_priors[0]);
	for (flag_set harmful = 1; most_harmful && harmful < p->config_count; harmful++) {
		int n = p->sizes[harmful];

		if (n > most_harmful || harmful & flags)
			continue;

		double share = harmful_count_priors[n] / choose(p->flag_count - size, n);

		for (int harm = 0; harm < HARMS; harm++)
			add_hypothesis(list, shape, harmful, harm,
			               prior * share * harm_priors[harm]);
	}
}

static void add_answer(struct posterior *p, flag_set flags, bool together)
{
	struct hypotheses *list = &p->hypotheses[p->answer_count];

	p->answers[p->answer_count++] = (struct answer){ flags, together };
	add_shape(p, list, flags, together ? SHAPE_SHARED : SHAPE_ANY);
	if (together)
		add_shape(p, list, flags, SHAPE_JOINT);
}

static void normalise(struct posterior *p)
{
	p->total = 0;
	for (size_t a = 0; a < p->answer_count; a++) {
		double mass = 0;

		for (size_t i = 0; i < p->hypotheses[a].count; i++)
			mass += p->hypotheses[a].items[i].mass;
		p->answers[a].mass = mass;
		p->total += mass;
	}
	for (size_t a = 0; a < p->answer_count; a++)
		p->answers[a].mass /= p->total;
}

struct posterior *posterior_new(int flag_count)
{
	struct posterior *p = xcalloc(1, sizeof(*p));
	size_t configs = FLAG_BIT(flag_count);

	p->flag_count = flag_count;
	p->config_count = configs;
	p->answers = xcalloc(2 * configs, sizeof(*p->answers));
	p->hypotheses = xcalloc(2 * configs, sizeof(*p->hypotheses));
	p->sizes = xcalloc(configs, sizeof(*p->sizes));
	p->harm = xcalloc(configs, sizeof(*p->harm));
	p->mean = xcalloc(configs, sizeof(*p->mean));
	p->variance = xcalloc(configs, sizeof(*p->variance));
	for (flag_set flags = 0; flags < configs; flags++)
		p->sizes[flags] = (unsigned char)flag_set_size(flags);
	for (flag_set flags = 0; flags < configs; flags++) {
		add_answer(p, flags, false);
		if (p->sizes[flags] > 1)
			add_answer(p, flags, true);
	}
	tabulate(p);
	normalise(p);
	return p;
}

void posterior_free(struct posterior *p)
{
	if (!p)
		return;
	for (size_t a = 0; a < p->answer_count; a++)
		free(p->hypotheses[a].items);
	free(p->answers);
	free(p->hypotheses);
	free(p->sizes);
	free(p->harm);
	free(p->mean);
	free(p->variance);
	free(p);
}

const struct answer *posterior_answers(const struct posterior *p, size_t *count)
{
	*count = p->answer_count;
	return p->answers;
}

const struct answer *posterior_leader(const struct posterior *p)
{
	const struct answer *leader = p->answers;

	for (size_t a = 1; a < p->answer_count; a++)
		if (p->answers[a].mass > leader->mass)
			leader = &p->answers[a];
	return leader;
}

/* The likelihood of one batch in every cell, worked out as hypotheses ask for it. */
struct likelihood {
	float failed, passed;
	float best; /* the log likelihood at the batch's own rate */
	bool known[WHOLE + 1][HARM_STATES];
	float cells[WHOLE + 1][HARM_STATES][CELLS];
};

static const float *likelihood_of(const struct posterior *p, struct likelihood *l, int left,
                                  int state)
{
	float *cells = l->cells[left][state];

	if (l->known[left][state])
		return cells;
	l->known[left][state] = true;
	for (int c = 0; c < CELLS; c++) {
		float fit = l->failed * p->log_fail[left][state][c] +
		            l->passed * p->log_pass[left][state][c] - l->best;

		cells[c] = expf(MAX(fit, MIN_LOG_LIKELIHOOD));
	}
	return cells;
}

/* Returns the new sum. It is kept in lanes so that compilers can use vector instructions. */
static double reweigh(float *restrict weights, const float *restrict likelihood, float scale)
{
	enum { LANES = 4 };
	float sums[LANES] = { 0 };

	for (int c = 0; c < CELLS; c++) {
		float weight = weights[c] * scale * likelihood[c];

		weights[c] = weight + MIN_WEIGHT;
	}
	for (int c = 0; c < CELLS; c += LANES)
		for (int lane = 0; lane < LANES; lane++)
			sums[lane] += weights[c + lane];
	return sums[0] + sums[1] + sums[2] + sums[3];
}

static float log_share(float part, float whole)
{
	return part > 0 ? part * logf(part / whole) : 0;
}

void posterior_learn(struct posterior *p, flag_set config, struct tally tally)
{
	struct likelihood l = { (float)tally.failed, (float)(tally.trials - tally.failed) };
	float scale = (float)(1 / p->total);

	if (!tally.trials)
		return;
	l.best =
		log_share(l.failed, (float)tally.trials) + log_share(l.passed, (float)tally.trials);
	for (size_t a = 0; a < p->answer_count; a++) {
		struct hypotheses *list = &p->hypotheses[a];
		flag_set flags = p->answers[a].flags;

		for (size_t i = list->count; i-- > 0;) {
			struct hypothesis *hypothesis = &list->items[i];

			if (hypothesis->harmful &&
			    hypothesis->mass * scale < hypothesis->prior * DROP_SHARE) {
				*hypothesis = list->items[--list->count];
				continue;
			}

			int left = sixths_left(hypothesis->shape, p->sizes[flags],
			                       p->sizes[flags & config]);
			int state = harm_state(hypothesis->harm,
			                       p->sizes[hypothesis->harmful & config]);

			hypothesis->mass = reweigh(hypothesis->weights,
			                           likelihood_of(p, &l, left, state), scale);
		}
	}
	normalise(p);
}

void posterior_rule_out(struct posterior *p, const struct answer *answer)
{
	struct hypotheses *list = &p->hypotheses[answer - p->answers];

	if (!answer->flags || !list->count)
		return;
	list->count = 0;
	normalise(p);
}

/* An answer's failure rates, summed over its hypotheses and not yet divided by its mass. */
struct forecast {
	double mass;
	double rate[SEARCH_MAX_FLAGS + 1]; /* by how many of its flags are flipped */
	double harm[SEARCH_MAX_FLAGS];     /* that each flip adds */
};

static void forecast_hypothesis(const struct hypothesis *hypothesis, int size, struct forecast *f)
{
	float base = 0, fixed = 0;

	for (int r = 0; r < RESIDUALS; r++) {
		float rate = 0;

		for (int b = 0; b < BASES; b++)
			rate += hypothesis->weights[r * BASES + b] * base_rates[b];
		base += rate;
		fixed += rate * residuals[r];
	}
	f->mass += hypothesis->mass;
	for (int flipped = 0; flipped <= size; flipped++)
		f->rate[flipped] += fixed + (double)(base - fixed) *
		                                    sixths_left(hypothesis->shape, size, flipped) /
		                                    WHOLE;
	for (int j = 0; hypothesis->harmful >> j; j++)
		if (hypothesis->harmful & FLAG_BIT(j))
			f->harm[j] += hypothesis->mass * harm_rates[hypothesis->harm];
}

static struct forecast forecast(const struct posterior *p, size_t a)
{
	const struct hypotheses *list = &p->hypotheses[a];
	double least = NEGLIGIBLE * p->answers[a].mass * p->total;
	struct forecast f = { 0 };

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].mass >= least)
			forecast_hypothesis(&list->items[i], p->sizes[p->answers[a].flags], &f);
	return f;
}

struct outlook posterior_outlook(const struct posterior *p, const struct answer *answer)
{
	size_t a = (size_t)(answer - p->answers);
	const struct hypotheses *list = &p->hypotheses[a];
	struct forecast f = forecast(p, a);
	struct outlook o = { f.rate[0] / f.mass, f.rate[p->sizes[answer->flags]] / f.rate[0] };

	for (size_t i = 0; i < list->count; i++)
		for (int c = 0; c < CELLS; c++)
			o.residual[c / BASES] += list->items[i].weights[c];
	for (int r = 0; r < RESIDUALS; r++)
		o.residual[r] /= answer->mass * p->total;
	return o;
}

/* Adds an answer's rate in every configuration, and its square, to the sums. */
static void add_rates(struct posterior *p, size_t a)
{
	const struct answer *answer = &p->answers[a];
	struct forecast f = forecast(p, a);
	double *unharmed = p->harm;

	for (int flipped = 0; flipped <= p->sizes[answer->flags]; flipped++)
		f.rate[flipped] /= f.mass;
	unharmed[0] = 1;
	for (int j = 0; j < p->flag_count; j++) {
		double spared = 1 - f.harm[j] / f.mass;

		for (flag_set x = 0; x < FLAG_BIT(j); x++)
			unharmed[FLAG_BIT(j) + x] = unharmed[x] * spared;
	}
	for (flag_set x = 0; x < p->config_count; x++) {
		double rate = 1 - (1 - f.rate[p->sizes[x & answer->flags]]) * unharmed[x];

		p->mean[x] += answer->mass * rate;
		p->variance[x] += answer->mass * rate * rate;
	}
}

const double *posterior_information(struct posterior *p)
{
	double least = NEGLIGIBLE * (1 - posterior_leader(p)->mass), mass = 0;

	memset(p->mean, 0, p->config_count * sizeof(*p->mean));
	memset(p->variance, 0, p->config_count * sizeof(*p->variance));
	for (size_t a = 0; a < p->answer_count; a++) {
		if (p->answers[a].mass > MAX(least, 0)) {
			add_rates(p, a);
			mass += p->answers[a].mass;
		}
	}
	for (flag_set x = 0; x < p->config_count; x++) {
		double mean = p->mean[x] / mass, variance = p->variance[x] / mass - mean * mean;

		p->variance[x] = variance > 0 && mean < 1 ? variance / (mean * (1 - mean)) : 0;
	}
	return p->variance;
}
