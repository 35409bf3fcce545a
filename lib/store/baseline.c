#include "store/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "input/doc.h"
#include "input/pasted.h"
#include "stats/cluster.h"
#include "stats/streak.h"
#include "store/rundir.h"

#define HOLE ' '

/* One scenario's trials, by number. */
struct history {
	struct buf outcomes;
	struct buf launches; /* the low byte of each trial's */
};

struct collector {
	struct baseline *baseline;
	struct history *histories; /* for each scenario */
};

static void map_scenario(struct mapper *m, void *record)
{
	struct baseline_scenario *scenario = record;

	map_text(m, "name", &scenario->name, "");
	map_text(m, "fingerprint", &scenario->fingerprint, NULL);
	map_integer(m, "size", &scenario->size, 0);
	map_bool(optional(m), "may_be_copies", &scenario->may_be_copies);
	map_text(m, "outcomes", &scenario->outcomes, "");
}

void map_baseline(struct mapper *m, void *record)
{
	struct baseline *baseline = record;

	map_integer(m, "format", &baseline->format, 0);
	map_bool(m, "baseline", &baseline->is_baseline);
	map_bool(m, "stopped_early", &baseline->stopped_early);
	map_text(m, "started", &baseline->started, NULL);

	struct mapper server = map_object(m, "server");

	map_text(&server, "dialect", &baseline->dialect, NULL);
	map_text(&server, "version", &baseline->version, NULL);
	map_text(&server, "model", &baseline->model, NULL);
	map_api(&server, &baseline->api);
	map_bool(&server, "simulated", &baseline->simulated);
	map_dict(m, "letters", &baseline->letters);
	map_list(m, "scenarios", baseline->scenarios, baseline->count, map_scenario);
	if (m->direction == MAP_READ && !json_array(m->object, "scenarios"))
		baseline->is_baseline = false;
}

static void collect(void *arg, const struct trial *trial)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGH";
	struct collector *c = arg;
	enum mode mode = trial->finding.mode;
	char letter[2] = { (char)(mode == MODE_OK ? '.' : alphabet[mode]) };

	_Static_assert(sizeof(alphabet) > MODE_OK, "each mode needs a letter");
	for (size_t i = 0; i < c->baseline->count; i++) {
		struct history *h = &c->histories[i];

		if (!text_equal(c->baseline->scenarios[i].name, trial->task))
			continue;
		while (h->outcomes.len < (size_t)trial->number) {
			buf_addc(&h->outcomes, HOLE);
			buf_addc(&h->launches, 0);
		}
		h->outcomes.data[trial->number - 1] = letter[0];
		h->launches.data[trial->number - 1] = (char)trial->launch;
		dict_set(&c->baseline->letters, letter, modes[mode].name);
	}
}

/*
 * Past a trial that never ended, those that did are mostly the quick failures. And letters cannot
 * show that it took a restart to end a long run of failures.
 */
static size_t usable_length(const struct buf *outcomes, const struct buf *launches, size_t servers)
{
	size_t count = strcspn(buf_str(outcomes), (char[]){ HOLE, '\0' }),
	       streaks[FLEET_MAX] = { 0 };

	for (size_t i = 0; i < count; i++) {
		size_t *in_a_row = &streaks[i % servers]; /* they take the trials in turn */

		if (i >= servers && launches->data[i] != launches->data[i - servers]) {
			if (*in_a_row >= STREAK_LONG)
				return i;
			*in_a_row = 0;
		}
		*in_a_row = outcomes->data[i] == '.' ? 0 : *in_a_row + 1;
	}
	return count;
}

int baseline_from_run(struct baseline *baseline, const struct rundir *dir, struct error *err)
{
	const struct manifest *run = &dir->manifest;

	if (!manifest_is_of(run, "run") || run->sweep_count)
		return error_input(
			err,
			"'%s' is a sweep, a bisect or a watch, so it is no baseline; record "
			"one with 'qwendiag run -n 100'",
			dir->path);
	*baseline = (struct baseline){
		.format = RUN_FORMAT,
		.is_baseline = true,
		.stopped_early = run->gate != NULL,
		.started = xstrdup(run->started),
		.dialect = xstrdup(run->server.dialect),
		.version = xstrdup(run->server.version),
		.model = xstrdup(run->server.model),
		.api = run->server.api,
		.simulated = run->server.simulated,
	};
	for (const struct task_record *task = run->tasks; task < run->tasks + run->task_count;
	     task++)
		*PUSH(baseline->scenarios, baseline->count) =
			(struct baseline_scenario){ xstrdup(task->name), xstrdup(task->fingerprint),
			                            NULL, task->size, task->may_be_copies };

	struct collector c = { baseline, xcalloc(baseline->count, sizeof(struct history)) };
	int rc = rundir_each_trial(dir, collect, &c, err);

	for (size_t i = 0; i < baseline->count; i++) {
		struct history *h = &c.histories[i];

		buf_truncate(&h->outcomes, usable_length(&h->outcomes, &h->launches,
		                                         (size_t)settings_servers(&run->settings)));
		baseline->scenarios[i].outcomes = buf_detach(&h->outcomes);
		buf_release(&h->launches);
	}
	free(c.histories);
	return rc;
}

static int check(const struct baseline *baseline, const char *path, struct error *err)
{
	if (!baseline->is_baseline)
		return error_input(err,
		                   "%s: this is no baseline; give a run directory, or a file from "
		                   "--save-baseline",
		                   path);
	if (baseline->format > RUN_FORMAT)
		return error_input(err, "%s: a newer qwendiag wrote this; upgrade to use it", path);
	for (size_t i = 0; i < baseline->count; i++)
		for (const char *p = baseline->scenarios[i].outcomes; *p; p++)
			if (baseline_mode(baseline, *p) == MODE_COUNT)
				return error_input(err,
				                   "%s: the outcomes of '%s' have a letter that "
				                   "\"letters\" lacks; save the baseline again",
				                   path, baseline->scenarios[i].name);
	return 0;
}

static int read_file(struct baseline *baseline, const char *path, struct error *err)
{
	struct doc doc = { path, err };
	struct buf text = { 0 };

	if (doc_read(&doc, &text) < 0) {
		if (!file_exists(path))
			error_append(err, "; record a baseline with 'qwendiag run -n 100 "
			                  "--save-baseline FILE'");
		return -1;
	}
	pasted_unwrap(&text);

	cJSON *json = doc_parse_json(&doc, buf_str(&text), text.len);
	int rc = json ? doc_check_tree(&doc, json, DOC_MAX_KEYS) : -1;

	if (rc == 0)
		record_read(map_baseline, baseline, json);
	buf_release(&text);
	cJSON_Delete(json);
	return rc;
}

int baseline_load(struct baseline *baseline, const char *path, struct error *err)
{
	struct rundir dir = { 0 };
	int rc = -1;

	if (!dir_exists(path))
		rc = read_file(baseline, path, err);
	else if (rundir_open(&dir, path, err) == 0)
		rc = baseline_from_run(baseline, &dir, err);
	rundir_release(&dir);
	return rc < 0 ? -1 : check(baseline, path, err);
}

const struct baseline_scenario *baseline_find(const struct baseline *baseline,
                                              const char *fingerprint, int64_t size)
{
	for (size_t i = 0; baseline && i < baseline->count; i++)
		if (text_equal(baseline->scenarios[i].fingerprint, fingerprint) &&
		    baseline->scenarios[i].size == size)
			return &baseline->scenarios[i];
	return NULL;
}

/* Cuts each run of failures to its first, if it never ends or is far too long for the rate. */
static void drop_poisonings(struct buf *letters, const char *failed)
{
	size_t cluster = cluster_start(failed, letters->len), kept = 0;
	size_t count = cluster ? cluster + 1 : letters->len;
	struct streak all = { 0 };

	for (size_t i = 0; i < count; i++)
		streak_add(&all, failed[i]);
	for (size_t i = 0; i < count;) {
		size_t end = i + 1;

		while (failed[i] && end < count && failed[end])
			end++;
		all.length = (int64_t)(end - i);

		size_t keep = end == count || streak_is_lasting(all) ? 1 : end - i;

		memmove(letters->data + kept, letters->data + i, keep);
		kept += keep;
		i = end;
	}
	buf_truncate(letters, kept);
}

char *baseline_evidence(const struct baseline *baseline, const struct baseline_scenario *scenario,
                        mode_set counted, const char **why)
{
	const char *outcomes = scenario->outcomes, *reason = NULL;
	mode_set early = modes_ending_early(counted);
	struct buf letters = { 0 }, failed = { 0 };

	for (const char *p = outcomes; *p; p++) {
		mode_set mode = MODE_BIT(baseline_mode(baseline, *p));

		if (mode & early) {
			reason = "trials that ended before a counted failure could show are left "
				 "out";
			continue;
		}
		buf_addc(&letters, *p);
		buf_addc(&failed, (char)((mode & counted) != 0));
	}
	if (2 * letters.len < strlen(outcomes)) {
		reason = "most of its trials ended before a counted failure could show";
		buf_truncate(&letters, 0);
	} else if (scenario->may_be_copies && letters.len > 1) {
		reason = "with greedy sampling or one seed, its trials may be copies of one";
		buf_truncate(&letters, 1);
	} else if (letters.len) {
		drop_poisonings(&letters, buf_str(&failed));
		if (failed.len - letters.len >= STREAK_SHORT - 1)
			reason = "its server kept failing, which is one observation";
	}
	if (why)
		*why = reason;
	buf_release(&failed);
	return buf_detach(&letters);
}

enum mode baseline_mode(const struct baseline *baseline, char letter)
{
	const char *name = dict_get(&baseline->letters, (char[]){ letter, '\0' });
	enum mode mode = 0;

	while (mode < MODE_COUNT && !text_equal(name, modes[mode].name))
		mode++;
	return mode;
}
