/*
 * Measures `qwendiag run` beside curl and the openai SDK, on the same bytes, and checks it against
 * its targets. docs/cost.md gives the method. $QWENDIAG names the program, and $SDK_PYTHON a Python
 * that has the SDK. Run it from the top of the source.
 *
 *	cost [FILTER]
 *
 * FILTER keeps the rows whose name, such as "chunk", contains it.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/units.h"
#include "model.h"

#define MIB (1024.0 * 1024)
#define MAX_CHUNK_RATIO 20.0
#define MAX_PACED_RATIO 1.5
#define MAX_TRIAL_RATIO 7.0
#define MAX_PEAK_MIB 30.0
#define MAX_GROWTH_MIB 1.0
#define MAX_START_MS 20.0

enum { REPEATS = 5, SHORT_TOKENS = 20, FEW_TRIALS = 1000, MANY_TRIALS = 100000 };

enum client { QWENDIAG, CURL, SDK, CLIENTS };

struct row {
	const char *name;
	bool (*measure)(const struct row *row, const struct model *model);
	struct script script;
	int requests[CLIENTS]; /* fewer for a slower client; 0 leaves it out */
	double target;
	const char *option; /* one more for qwendiag */
};

struct job {
	const struct row *row;
	const struct model *model;
	int requests, streams;
};

static char *request_path;

/* The clients. One that skipped some of its work would be fast for the wrong reason. */

static void add_words(struct strlist *argv, const char *words)
{
	strlist_split(argv, words, ' ');
}

static char *url_of(const struct job *job)
{
	return xasprintf("http://127.0.0.1:%d/v1", job->model->port);
}

static void qwendiag_command(const struct job *job, struct strlist *argv)
{
	strlist_add(argv, variable("QWENDIAG", "build/qwendiag"));
	add_words(argv, "run --json --quiet --url");
	strlist_take(argv, url_of(job));
	strlist_add(argv, request_path);
	strlist_add(argv, "--out");
	strlist_take(argv, scratch_path("run"));
	strlist_addf(argv, "-n%d", job->requests);
	strlist_addf(argv, "-j%d", job->streams);
	if (job->row->option)
		strlist_add(argv, job->row->option);
}

static bool qwendiag_did(const struct job *job, int status)
{
	int every = job->row->script.fail_every;
	cJSON *result = child_json();
	int64_t ok = json_integer(json_get(result, "modes"), "ok", 0);
	int64_t stopped = json_integer(json_get(result, "modes"), "stop-in-thinking", 0);

	cJSON_Delete(result);
	return ok + stopped == job->requests &&
	       (every ? llabs(stopped - job->requests / every) <= MODEL_WORKERS
	              : !stopped && status == 0);
}

/* One process for all requests, which keeps its connections and throws the replies away. */
static void curl_command(const struct job *job, struct strlist *argv)
{
	char *url = url_of(job);

	add_words(argv, "curl --disable --no-progress-meter --fail --output /dev/null "
	                "--write-out %{size_download}\\n --header Content-Type:application/json");
	if (job->streams > 1) {
		add_words(argv, "--parallel --parallel-immediate --parallel-max");
		strlist_addf(argv, "%d", job->streams);
	}
	strlist_add(argv, "--data-binary");
	strlist_add(argv, model_request);
	strlist_addf(argv, "%s/chat/completions?[1-%d]", url, job->requests);
	free(url);
}

static int64_t sum_of_output(void)
{
	char *text = child_output(), *rest = text;
	int64_t sum = 0;

	for (int64_t number; (number = strtoll(rest, &rest, 10));)
		sum += number;
	free(text);
	return sum;
}

static bool curl_did(const struct job *job, int status)
{
	return status == 0 && sum_of_output() == job->requests * job->model->body_bytes;
}

static void sdk_command(const struct job *job, struct strlist *argv)
{
	strlist_add(argv, variable("SDK_PYTHON", "build/clients/bin/python"));
	strlist_add(argv, "tests/bench/loopback/sdk_client.py");
	strlist_take(argv, url_of(job));
	strlist_add(argv, request_path);
	strlist_addf(argv, "%d", job->requests);
	strlist_addf(argv, "%d", job->streams);
}

static bool sdk_did(const struct job *job, int status)
{
	return status == 0 && sum_of_output() == job->requests * job->model->chunks;
}

static const struct {
	void (*command)(const struct job *job, struct strlist *argv);
	bool (*did)(const struct job *job, int status);
	const char *duty;
} clients[CLIENTS] = {
	[QWENDIAG] = { qwendiag_command, qwendiag_did, "find every trial judged rightly" },
	[CURL] = { curl_command, curl_did, "see curl receive every byte" },
	[SDK] = { sdk_command, sdk_did, "see the SDK receive every chunk" },
};

static struct cost run(enum client client, struct job job, double *wall_seconds)
{
	struct strlist argv = { 0 };

	clients[client].command(&job, &argv);
	strlist_take(&argv, NULL);

	double start = clock_seconds();
	struct cost cost = child_wait(child_start(argv.items, STDERR_FILENO));

	if (wall_seconds)
		*wall_seconds = clock_seconds() - start;
	need(clients[client].did(&job, cost.status), clients[client].duty);
	strlist_release(&argv);
	return cost;
}

/* The rows */

static void print_figures(const char *name, const double *figures, const char *unit)
{
	printf("%-44s %-4s", name, unit);
	for (enum client c = 0; c < CLIENTS; c++) {
		if (figures[c] == 0)
			printf(" %8s", "-");
		else
			printf(" %8.*f", (figures[c] < 10) + (figures[c] < 100), figures[c]);
	}
}

/* The clients take turns, so that a change in the machine's load falls on all of them. */
static void take_medians(const struct row *row, const struct model *model,
                         double (*sample)(enum client client, struct job job), double *medians)
{
	double samples[CLIENTS][REPEATS] = { 0 };

	for (int i = 0; i < REPEATS; i++)
		for (enum client c = 0; c < CLIENTS; c++)
			if (row->requests[c])
				samples[c][i] =
					sample(c, (struct job){ row, model, row->requests[c], 1 });
	for (enum client c = 0; c < CLIENTS; c++) {
		sort_doubles(samples[c], REPEATS);
		medians[c] = samples[c][REPEATS / 2];
	}
}

/*
 * What a run of two requests costs is taken off. That removes the start-up, and the one further
 * request that qwendiag sends in any run of several against this server.
 */
static double request_us(enum client client, struct job job)
{
	struct job two = job, more = job;

	two.requests = 2;
	more.requests += 2;
	return (run(client, more, NULL).cpu_seconds - run(client, two, NULL).cpu_seconds) * 1e6 /
	       job.requests;
}

static double chunk_us(enum client client, struct job job)
{
	return request_us(client, job) / (double)job.model->chunks;
}

static bool compare_cpu(const struct row *row, const struct model *model,
                        double (*sample)(enum client client, struct job job))
{
	double us[CLIENTS];

	take_medians(row, model, sample, us);
	print_figures(row->name, us, "us");
	printf("  %.1f x curl; at most %g", us[QWENDIAG] / us[CURL], row->target);
	return verdict(us[QWENDIAG] <= row->target * us[CURL]);
}

static bool measure_chunk(const struct row *row, const struct model *model)
{
	return compare_cpu(row, model, chunk_us);
}

static bool measure_trial(const struct row *row, const struct model *model)
{
	return compare_cpu(row, model, request_us);
}

/* Prints a line for one count of trials; a client that may not make so many is left out. */
static double peak_mib(const struct row *row, const struct model *model, int trials)
{
	char *name = xasprintf("%s, %s trials", row->name, format_count(trials).s);
	double mib[CLIENTS] = { 0 };

	for (enum client c = 0; c < CLIENTS; c++)
		if (row->requests[c] >= trials)
			mib[c] = run(c, (struct job){ row, model, trials, MODEL_STREAMS }, NULL)
			                 .peak_bytes /
			         MIB;
	print_figures(name, mib, "MiB");
	printf("  at most %.0f", row->target);
	free(name);
	return mib[QWENDIAG];
}

static bool measure_peak(const struct row *row, const struct model *model)
{
	return verdict(peak_mib(row, model, row->requests[QWENDIAG]) <= row->target);
}

static bool measure_growth(const struct row *row, const struct model *model)
{
	double few = peak_mib(row, model, FEW_TRIALS);
	bool met = verdict(few <= row->target);
	double many = peak_mib(row, model, MANY_TRIALS);

	printf(", and %.0f more than above", MAX_GROWTH_MIB);
	return verdict(many <= fmin(row->target, few + MAX_GROWTH_MIB)) && met;
}

static double wall_ms(enum client client, struct job job)
{
	double seconds;

	run(client, job, &seconds);
	return seconds * 1e3;
}

static bool measure_start(const struct row *row, const struct model *model)
{
	double ms[CLIENTS];

	take_medians(row, model, wall_ms, ms);
	print_figures(row->name, ms, "ms");
	printf("  at most %.0f", row->target);
	return verdict(ms[QWENDIAG] <= row->target);
}

/* clang-format off */
static const struct row rows[] = {
	{ "start-up, with one short trial", measure_start,
	  { AS_VLLM, SHORT_TOKENS }, { 1, 1, 1 }, MAX_START_MS },
	{ "memory", measure_growth,
	  { AS_VLLM, SHORT_TOKENS }, { MANY_TRIALS, MANY_TRIALS, FEW_TRIALS }, MAX_PEAK_MIB },
	{ "memory, a gate, 10% failing", measure_growth,
	  { AS_VLLM, SHORT_TOKENS, .fail_every = 10 }, { MANY_TRIALS }, MAX_PEAK_MIB,
	  "--max-fail-rate=10%" },
	{ "memory, 32k tokens, 10% failing", measure_peak,
	  { AS_VLLM, 32000, .fail_every = 10 }, { 200 }, MAX_PEAK_MIB },
	{ "short trial", measure_trial,
	  { AS_VLLM, SHORT_TOKENS }, { 5000, 5000, 300 }, MAX_TRIAL_RATIO },
	{ "chunk, vLLM, 2k tokens", measure_chunk,
	  { AS_VLLM, 2000 }, { 500, 500, 5 }, MAX_CHUNK_RATIO },
	{ "chunk, llama.cpp, 2k tokens", measure_chunk,
	  { AS_LLAMA_CPP, 2000 }, { 500, 500, 5 }, MAX_CHUNK_RATIO },
	{ "chunk, vLLM, 100k tokens", measure_chunk,
	  { AS_VLLM, 100000 }, { 10, 10 }, MAX_CHUNK_RATIO },
	{ "chunk, vLLM, 2k tokens, one at a time", measure_chunk,
	  { AS_VLLM, 2000, .pause_us = 500 }, { 3, 3, 1 }, MAX_PACED_RATIO },
};
/* clang-format on */

int main(int argc, char **argv)
{
	struct buf request = { 0 };
	struct error err;
	bool met = true;

	rig_begin();
	request_path = scratch_path("request.json");
	buf_adds(&request, model_request);
	need(file_write(request_path, &request, &err) == 0, "save the request");
	buf_release(&request);
	printf("%-49s %8s %8s %8s\n", "", "qwendiag", "curl", "openai");
	for (const struct row *row = rows; row < rows + ARRAY_LEN(rows); row++) {
		if (argc > 1 && !strstr(row->name, argv[1]))
			continue;

		struct model model = model_start(&row->script);

		met &= row->measure(row, &model);
		model_stop(&model);
	}
	return met ? 0 : 1;
}
