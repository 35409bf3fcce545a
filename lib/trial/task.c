#include "trial/task.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "input/quantity.h"
#include "protocol/request.h"
#include "scenario/conversation.h"
#include "scenario/generate.h"

#define GUESSED_BYTES_PER_TOKEN 3.3

enum {
	SAMPLE_BYTES = 1800, /* fits the smallest context even at a token a byte */
	THINKING_ROOM = 1024,
	TEMPLATE_TOKENS = 400, /* what a template may say about tools */
	SMALLEST_CAP = 256,
	PLAN_MAX_TOKENS = 50000000, /* each task keeps its filler */
};

struct task *plan_find(const struct plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (text_equal(plan->tasks[i].name, name))
			return &plan->tasks[i];
	return NULL;
}

size_t plan_runnable(const struct plan *plan)
{
	size_t count = 0;

	for (size_t i = 0; i < plan->count; i++)
		count += !plan->tasks[i].skipped;
	return count;
}

struct task *plan_pick(const struct plan *plan, uint64_t index)
{
	index %= MAX(plan_runnable(plan), 1);
	for (size_t i = 0; i < plan->count; i++)
		if (!plan->tasks[i].skipped && index-- == 0)
			return &plan->tasks[i];
	return NULL;
}

static void add_task(struct plan *plan, const struct scenario *scenario, int64_t size)
{
	char *name = NULL;

	/* Saved requests are all called "request". */
	for (int copy = 1; !name || plan_find(plan, name); copy++) {
		struct buf text = { 0 };

		buf_adds(&text, scenario->name);
		if (copy > 1)
			buf_addf(&text, "-%d", copy);
		if (size)
			buf_addf(&text, "@%s", format_size(size).s);
		xtake(&name, buf_detach(&text));
	}
	*PUSH(plan->tasks, plan->count) = (struct task){
		.scenario = scenario,
		.name = name,
		.size = size,
		.bytes_per_token = GUESSED_BYTES_PER_TOKEN,
	};
}

static int check_total(const struct plan *plan, struct error *err)
{
	int64_t total = 0;

	for (size_t i = 0; i < plan->count; i++)
		total += plan->tasks[i].size;
	if (total <= PLAN_MAX_TOKENS)
		return 0;
	return error_input(err, "the context sizes of all the scenarios add up to over 50M tokens; "
	                        "play fewer at a time");
}

int plan_add(struct plan *plan, struct scenario *scenario, const char *sizes, struct error *err)
{
	struct strlist words = { 0 };
	int rc = 0;

	/* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
	*PUSH(plan->scenarios, plan->scenario_count) = scenario;
	if (sizes && scenario->is_request)
		return error_input(
			err,
			"--context cannot pad '%s', since a saved request is sent as it stands",
			scenario->name);
	if (sizes)
		split_quantities(&words, sizes);
	json_foreach(own, sizes || scenario->is_request ? NULL : json_get(scenario->doc, "context"))
		strlist_add(&words, own->valuestring);
	if (!words.count)
		add_task(plan, scenario, 0);
	if (words.count > CONTEXT_SIZES_MAX)
		rc = error_input(err, "there are over 64 context sizes; use fewer");
	for (size_t i = 0; i < words.count && rc == 0; i++) {
		int64_t size;

		rc = scenario_read_size(words.items[i], &size, err);
		if (rc == 0)
			add_task(plan, scenario, size);
	}
	strlist_release(&words);
	return rc < 0 ? -1 : check_total(plan, err);
}

void plan_release(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->tasks[i].name);
		free(plan->tasks[i].skipped);
		cJSON_Delete(plan->tasks[i].filler);
	}
	for (size_t i = 0; i < plan->scenario_count; i++)
		scenario_free(plan->scenarios[i]);
	free(plan->tasks);
	free(plan->scenarios);
	*plan = (struct plan){ 0 };
}

bool task_may_be_greedy(const struct task *task)
{
	enum { FEWEST_REPLIES = 3 };

	return task->hides_sampling && !task->has_copies &&
	       task->repeats.replies >= FEWEST_REPLIES && !task->repeats.has_changed;
}

const cJSON *task_filler(struct task *task)
{
	if (!task->filler)
		task->filler = generate_filler(task->filler_bytes,
		                               json_get(task->scenario->doc, "workspace") != NULL);
	return task->filler;
}

static void first_request(const struct task *task, const struct server *server, struct buf *text)
{
	struct conversation c;

	conversation_init(&c, task->scenario, NULL, server->dialect);

	cJSON *request = conversation_request(&c);

	json_write(text, request);
	cJSON_Delete(request);
	conversation_release(&c);
}

/* The text that a passing trial adds to the first request. */
static size_t solution_bytes(const struct scenario *s)
{
	struct buf text = { 0 };

	json_write(&text, json_get(s->doc, "workspace"));
	json_foreach(turn, json_get(s->doc, "turns")) {
		json_write(&text, json_get(turn, "solution"));
		if (turn->next)
			json_write(&text, json_get(turn->next, "user"));
	}

	size_t bytes = text.len;

	buf_release(&text);
	return bytes;
}

/* 0 if the server will not say, or says what no tokenizer would. */
static double measure(const struct server *server, const struct endpoint *endpoint,
                      const char *sample)
{
	int64_t tokens = endpoint ? server_count_tokens(server, endpoint, sample) : 0;
	double ratio = tokens ? (double)strlen(sample) / (double)tokens : 0;

	return ratio >= 0.5 && ratio <= 8 ? ratio : 0;
}

/* Pieces from all over the text, since prose, schemas and numbers differ in density. */
static double measure_text(const struct server *server, const struct endpoint *endpoint,
                           const struct buf *text)
{
	enum { PIECES = 6 };
	struct buf sample = { 0 };

	for (size_t i = 0; i < PIECES; i++) {
		size_t start = text->len / PIECES * i;

		buf_add(&sample, text->data + start, MIN(SAMPLE_BYTES, text->len) / PIECES);
	}

	double ratio = measure(server, endpoint, sample.data);

	buf_release(&sample);
	return ratio;
}

static bool is_fitted(const struct task *task)
{
	return task->size ||
	       (!task->scenario->is_request && json_get(task->scenario->doc, "fit_max_tokens"));
}

static void fit(struct task *task, const struct server *server, const struct endpoint *endpoint,
                double filler_ratio)
{
	struct buf request = { 0 };
	size_t added = solution_bytes(task->scenario);

	first_request(task, server, &request);

	/* No tokenizer does worse than a token a byte, so a roomy context needs no measuring. */
	bool is_tight =
		server->context && (int64_t)(request.len + added) + THINKING_ROOM > server->context;
	double ratio = is_fitted(task) && (is_tight || task->size)
	                       ? measure_text(server, endpoint, &request)
	                       : 0;

	task->measured = ratio && (filler_ratio || !task->size);
	task->bytes_per_token = ratio ? ratio : GUESSED_BYTES_PER_TOKEN;
	task->prompt_tokens = (int64_t)((double)request.len / task->bytes_per_token);
	if (task->size > task->prompt_tokens) {
		task->filler_bytes =
			(size_t)((double)(task->size - task->prompt_tokens) *
		                 (filler_ratio ? filler_ratio : GUESSED_BYTES_PER_TOKEN));
		task->prompt_tokens = task->size;
	}

	int64_t need = task->prompt_tokens + (int64_t)((double)added / task->bytes_per_token) +
	               THINKING_ROOM;

	/* The filler's size is only an estimate. */
	need += task->size / 20;
	if (!task->skipped && is_fitted(task) && server->context && need > server->context)
		task->skipped = xasprintf(
			"it needs a context of about %s tokens, and the server has %s",
			format_count((need + 99) / 100 * 100).s, format_count(server->context).s);
	buf_release(&request);
}

void plan_fit(struct plan *plan, const struct server *server, const struct endpoint *endpoint)
{
	char *sample = NULL;
	double filler_ratio = 0;

	for (size_t i = 0; i < plan->count; i++) {
		if (plan->tasks[i].size && !sample) {
			sample = generate_sample(SAMPLE_BYTES, 1);
			filler_ratio = measure(server, endpoint, sample);
		}
		fit(&plan->tasks[i], server, endpoint, filler_ratio);
	}
	free(sample);
}

/* The max_tokens of its first request, once that is patched; 0 if it has none. */
static int64_t output_limit(const struct task *task, const cJSON *const *patches,
                            const struct dialect *dialect)
{
	struct conversation c;

	conversation_init(&c, task->scenario, NULL, dialect);

	cJSON *request = conversation_request(&c);

	if (!task->scenario->is_request && !request_view(request).max_tokens)
		json_set_integer(request, dialect->max_tokens_field,
		                 task_output_cap(task, 0, 0, 0));
	for (; *patches; patches++)
		request_patch(request, *patches);

	int64_t limit = request_view(request).max_tokens;

	cJSON_Delete(request);
	conversation_release(&c);
	return MIN(MAX(limit, 0), INT32_MAX);
}

int64_t task_most_tokens(const struct task *task, const cJSON *const *patches,
                         const struct server *server, const struct endpoint *endpoint)
{
	int64_t output = output_limit(task, patches, server->dialect);
	struct buf request = { 0 };

	if (!output)
		return 0;
	first_request(task, server, &request);

	double measured =
		task->measured ? task->bytes_per_token : measure_text(server, endpoint, &request);
	double ratio = measured ? measured : 1; /* no tokenizer does worse */
	int64_t prompt = MAX(task->size, (int64_t)((double)request.len / ratio)) +
	                 (int64_t)((double)solution_bytes(task->scenario) / ratio);

	buf_release(&request);
	return prompt + prompt / 8 + TEMPLATE_TOKENS + output;
}

static int64_t room_left(int64_t context, int64_t known, int64_t estimated)
{
	return context - known - estimated - estimated / 8 - TEMPLATE_TOKENS;
}

int64_t task_output_room(int64_t context, int64_t known, int64_t estimated)
{
	return MAX(room_left(context, known, estimated), SMALLEST_CAP);
}

int64_t task_output_cap(const struct task *task, int64_t context, int64_t known, int64_t estimated)
{
	int64_t wanted =
		task->uncapped ? 0 : json_integer(task->scenario->doc, "fit_max_tokens", 0);
	int64_t room = room_left(context, known, estimated);

	if (!context || room >= wanted)
		return wanted;
	/* Without a cap, the server itself stops where its context ends. */
	return room >= SMALLEST_CAP ? room : 0;
}
