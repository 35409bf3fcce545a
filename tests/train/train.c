/*
 * Trains the network of classify/texture.h, and prints its weights. Each file holds chat
 * completions, one a line, and has an equal share of every batch. "--" parts them into three
 * groups: degenerate at their end, generated and taken for healthy, and surely healthy. Few of the
 * last look like junk, and each would be met about once, so those are kept and shown again.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/rng.h"
#include "base/text.h"
#include "classify/texture.h"

enum {
	WIDTH = NETWORK_WIDTH,
	STEPS = 60000,
	SHARE = 8,    /* texts from a file in a batch */
	REVIEWS = 16, /* of doubted texts in a batch */
	MOST_DOUBTED = 4096,
	ALARM_COST = 4,     /* of a miss */
	SHORT_ODDS = 3,     /* one text in so many is shown as a short reply */
	LEAD_ODDS = 4,      /* after a piece of another, healthy one */
	DROP_ODDS = 7,      /* without a given trait */
	LEAST_ENDING = 400, /* bytes after such a piece */
	LATE_PART = 4,      /* a degenerate text is cut within its last quarter */
};

static const float first_rate = 0.01F, decay = 0.05F, negligible = 0.002F, doubt = 0.1F;

typedef float table[NETWORK_ROWS][WIDTH];

static table weights, slopes, drift, spread;

struct pass {
	struct texture texture;
	float heeded[TEXTURE_TRAITS];
	float pieces[TEXTURE_SPAN][WIDTH], mean[WIDTH], hidden[WIDTH];
};

/* The chance that the text is junk. */
static float forward(struct pass *p)
{
	const struct texture *t = &p->texture;
	float score = 0, share = 1 / (float)t->count;

	memset(p->mean, 0, sizeof(p->mean));
	for (size_t i = 0; i < t->count; i++) {
		float sum[WIDTH] = { 0 };

		for (size_t trait = 0; trait < TEXTURE_TRAITS; trait++)
			for (size_t j = 0; j < WIDTH; j++)
				sum[j] += p->heeded[trait] * weights[t->traits[i][trait]][j];
		for (size_t j = 0; j < WIDTH; j++) {
			p->pieces[i][j] = MAX(sum[j], 0);
			p->mean[j] += p->pieces[i][j] * share;
		}
	}
	for (size_t i = 0; i < WIDTH; i++) {
		float sum = weights[NETWORK_BIAS][i];

		for (size_t j = 0; j < WIDTH; j++)
			sum += weights[NETWORK_HIDDEN + i][j] * p->mean[j];
		p->hidden[i] = MAX(sum, 0);
		score += p->hidden[i] * weights[NETWORK_OUTPUT][i];
	}
	return 1 / (1 + expf(-score));
}

static void backward(const struct pass *p, float error)
{
	const struct texture *t = &p->texture;
	float of_piece[WIDTH] = { 0 };

	for (size_t i = 0; i < WIDTH; i++) {
		float of_hidden = p->hidden[i] > 0 ? error * weights[NETWORK_OUTPUT][i] : 0;

		slopes[NETWORK_OUTPUT][i] += error * p->hidden[i];
		slopes[NETWORK_BIAS][i] += of_hidden;
		for (size_t j = 0; j < WIDTH; j++) {
			slopes[NETWORK_HIDDEN + i][j] += of_hidden * p->mean[j];
			of_piece[j] += of_hidden * weights[NETWORK_HIDDEN + i][j] / (float)t->count;
		}
	}
	for (size_t i = 0; i < t->count; i++) {
		float of_sum[WIDTH];

		for (size_t j = 0; j < WIDTH; j++)
			of_sum[j] = p->pieces[i][j] > 0 ? of_piece[j] : 0;
		for (size_t trait = 0; trait < TEXTURE_TRAITS; trait++)
			for (size_t j = 0; j < WIDTH; j++)
				slopes[t->traits[i][trait]][j] += p->heeded[trait] * of_sum[j];
	}
}

/* AdamW, at a rate that falls to 0. Weights stay within what a byte can store. */
static void descend(int step)
{
	const float rate = first_rate * (1 - (float)step / STEPS), most = 127.0F / NETWORK_UNIT;
	const float early_drift = 1 - powf(0.9F, (float)step),
		    early_spread = 1 - powf(0.99F, (float)step);

	for (size_t i = 0; i < NETWORK_ROWS; i++) {
		for (size_t j = 0; j < WIDTH; j++) {
			float slope = slopes[i][j], w = weights[i][j];

			drift[i][j] += 0.1F * (slope - drift[i][j]);
			spread[i][j] += 0.01F * (slope * slope - spread[i][j]);
			w -= rate * (drift[i][j] / early_drift /
			                     (sqrtf(spread[i][j] / early_spread) + 0.001F) +
			             decay * w);
			weights[i][j] = MAX(MIN(w, most), -most);
			slopes[i][j] = 0;
		}
	}
}

static const char *pick(const struct strlist *texts, struct rng *rng)
{
	return texts->items[rng_below(rng, texts->count)];
}

/* Adds at most `size` bytes of a text, up to where a token limit might cut it. */
static void add_part(struct buf *out, const char *text, size_t size, bool late, struct rng *rng)
{
	size_t len = strlen(text), slack = len - TEXTURE_LEAST_SPAN;
	size_t end =
		utf8_floor(text, len - rng_below(rng, late ? MIN(slack, len / LATE_PART) : slack));
	size_t start = utf8_floor(text, end - MIN(size, end));

	buf_add(out, text + start, end - start);
}

/* Returns the chance of junk. A reply may be short or change its kind, and no trait may decide. */
static float learn(const char *text, const char *lead, bool is_junk, struct rng *rng)
{
	static struct pass p;
	struct buf shown = { 0 };
	size_t size = TEXTURE_SPAN;

	if (!rng_below(rng, SHORT_ODDS))
		size -= rng_below(rng, TEXTURE_SPAN - TEXTURE_LEAST_SPAN);
	if (size > LEAST_ENDING && !rng_below(rng, LEAD_ODDS))
		add_part(&shown, lead, rng_below(rng, size - LEAST_ENDING), false, rng);
	add_part(&shown, text, size - shown.len, is_junk, rng);
	texture_read(shown.data, shown.len, &p.texture);
	buf_release(&shown);
	for (size_t trait = 0; trait < TEXTURE_TRAITS; trait++)
		p.heeded[trait] =
			rng_below(rng, DROP_ODDS) ? (float)DROP_ODDS / (DROP_ODDS - 1) : 0;

	float chance = forward(&p), error = is_junk ? chance - 1 : chance * ALARM_COST;

	if (fabsf(error) > negligible)
		backward(&p, error);
	return chance;
}

static void read_texts(const char *path, struct strlist *texts)
{
	static const char *const fields[] = { "reasoning", "content" };
	FILE *file = fopen(path, "r");
	char *line = NULL;
	size_t cap = 0;

	while (file && getline(&line, &cap, file) > 0) {
		cJSON *reply = cJSON_Parse(line);
		const cJSON *message =
			json_get(cJSON_GetArrayItem(json_get(reply, "choices"), 0), "message");

		for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
			const char *text = cJSON_GetStringValue(json_get(message, fields[i]));

			if (text && strlen(text) >= TEXTURE_LEAST_SPAN)
				strlist_add(texts, text);
		}
		cJSON_Delete(reply);
	}
	if (!texts->count) {
		fprintf(stderr, "%s: %s\n", path, file ? "no replies" : "cannot be read");
		exit(1);
	}
	free(line);
	fclose(file);
}

static void print_weights(void)
{
	puts("{ /* A network of lib/classify/junk.c, as `make train` writes it. */");
	for (size_t i = 0; i < NETWORK_ROWS; i++) {
		for (size_t j = 0; j < WIDTH; j++)
			printf("%c%ld", j ? ',' : '{', lroundf(weights[i][j] * NETWORK_UNIT));
		puts("},");
	}
	puts("},");
}

static void train(const struct strlist *files, size_t count, const size_t ends[2], struct rng rng)
{
	const char *doubted[MOST_DOUBTED];
	size_t degenerate = ends[0], doubts = 0;

	for (size_t i = 0; i < NETWORK_ROWS; i++)
		for (size_t j = 0; j < WIDTH; j++)
			weights[i][j] =
				(float)(rng_uniform(&rng) - 0.5) / (i < NETWORK_HIDDEN ? 10 : 1);
	for (int step = 1; step <= STEPS; step++) {
		for (size_t n = 0; n < SHARE * count; n++) {
			const char *text = pick(&files[n / SHARE], &rng);
			size_t healthy = degenerate + rng_below(&rng, count - degenerate);
			bool is_junk = n / SHARE < degenerate;
			float chance = learn(text, pick(&files[healthy], &rng), is_junk, &rng);

			if (n / SHARE >= ends[1] && chance > doubt)
				doubted[doubts++ % MOST_DOUBTED] = text;
		}
		for (size_t n = 0; doubts && n < REVIEWS; n++) {
			const char *text = doubted[rng_below(&rng, MIN(doubts, MOST_DOUBTED))];

			learn(text, text, false, &rng);
		}
		descend(step);
	}
}

int main(int argc, char **argv)
{
	struct strlist *files = xcalloc((size_t)argc, sizeof(*files));
	size_t count = 0, ends[2] = { 0 };

	for (int i = 2; i < argc; i++) {
		if (text_equal(argv[i], "--"))
			ends[ends[0] > 0] = count;
		else
			read_texts(argv[i], &files[count++]);
	}

	bool usable = ends[0] && ends[0] < ends[1] && ends[1] < count;

	if (usable) {
		train(files, count, ends, (struct rng){ strtoull(argv[1], NULL, 10) });
		print_weights();
	} else {
		fprintf(stderr, "usage: %s SEED DEGENERATE... -- GENERATED... -- HEALTHY...\n",
		        argv[0]);
	}
	while (count)
		strlist_release(&files[--count]);
	free(files);
	return usable ? 0 : 2;
}
