#include "store/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "input/doc.h"
#include "stats/cluster.h"
#include "stats/streak.h"

#define HOLE ' '

struct collector {
	const cJSON *entries;
	struct buf *outcomes; /* for each entry */
	struct buf *launches; /* likewise, the low byte of each trial's */
	cJSON *letters;
};

static char letter_for(cJSON *letters, enum mode mode)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyzABCDEFGH";
	char letter[2] = { (char)(mode == MODE_OK ? '.' : alphabet[mode]) };

	if (!json_get(letters, letter))
		json_set_string(letters, letter, modes[mode].name);
	return letter[0];
}

static void collect(void *arg, const struct trial *trial)
{
	struct collector *c = arg;
	struct buf *outcomes = c->outcomes, *launches = c->launches;

	for (const cJSON *entry = json_first(c->entries); entry;
	     entry = entry->next, outcomes++, launches++) {
		if (!text_equal(json_string(entry, "name"), trial->task))
			continue;
		while (outcomes->len < (size_t)trial->number) {
			buf_addc(outcomes, HOLE);
			buf_addc(launches, 0);
		}
		outcomes->data[trial->number - 1] = letter_for(c->letters, trial->finding.mode);
		launches->data[trial->number - 1] = (char)trial->launch;
	}
}

/*
 * Past a trial that never ended, those that did are mostly the quick failures. And letters cannot
 * show that it took a restart to end a long run of failures.
 */
static size_t usable_length(const struct buf *outcomes, const struct buf *launches)
{
	size_t count = strcspn(buf_str(outcomes), (char[]){ HOLE, '\0' }), in_a_row = 0;

	for (size_t i = 0; i < count; i++) {
		if (i && launches->data[i] != launches->data[i - 1]) {
			if (in_a_row >= STREAK_LONG)
				return i;
			in_a_row = 0;
		}
		in_a_row = outcomes->data[i] == '.' ? 0 : in_a_row + 1;
	}
	return count;
}

static void copy_keys(cJSON *to, const cJSON *from, const char *keys)
{
	json_foreach(member, cJSON_IsObject(from) ? from : NULL)
		if (text_is_one_of(member->string, keys))
			json_set(to, member->string, json_copy(member));
}

cJSON *baseline_from_run(const struct rundir *dir, struct error *err)
{
	const cJSON *manifest = dir->manifest, *entries = json_array(manifest, "scenarios");

	if (!text_equal(json_string(manifest, "command"), "run") || json_get(manifest, "configs")) {
		error_input(err,
		            "'%s' is a sweep, a bisect or a watch, so it is no baseline; record "
		            "one with 'qwendiag run -n 100'",
		            dir->path);
		return NULL;
	}

	cJSON *baseline = json_new_object();

	json_set_integer(baseline, "format", RUN_FORMAT);
	json_set_bool(baseline, "baseline", true);
	json_set_bool(baseline, "stopped_early", json_get(manifest, "gate") != NULL);
	copy_keys(baseline, manifest, "started");
	copy_keys(json_set(baseline, "server", json_new_object()), json_get(manifest, "server"),
	          "dialect version model simulated");

	size_t count = (size_t)cJSON_GetArraySize(entries);
	struct collector c = { entries, xcalloc(count, sizeof(struct buf)),
		               xcalloc(count, sizeof(struct buf)),
		               json_set(baseline, "letters", json_new_object()) };
	cJSON *scenarios = json_set(baseline, "scenarios", json_new_array());
	struct buf *outcomes = c.outcomes, *launches = c.launches;
	int rc = rundir_each_trial(dir, collect, &c, err);

	for (const cJSON *entry = json_first(entries); entry;
	     entry = entry->next, outcomes++, launches++) {
		cJSON *scenario = json_push(scenarios, json_new_object());

		buf_truncate(outcomes, usable_length(outcomes, launches));
		copy_keys(scenario, entry, "name fingerprint size");
		if (json_true(entry, "may_be_copies"))
			json_set_bool(scenario, "may_be_copies", true);
		json_set_string(scenario, "outcomes", buf_str(outcomes));
		buf_release(outcomes);
		buf_release(launches);
	}
	free(c.outcomes);
	free(c.launches);
	if (rc == 0)
		return baseline;
	cJSON_Delete(baseline);
	return NULL;
}

static int check(const char *path, const cJSON *baseline, struct error *err)
{
	if (!json_true(baseline, "baseline") || !json_array(baseline, "scenarios"))
		return error_input(err,
		                   "%s: this is no baseline; give a run directory, or a file from "
		                   "--save-baseline",
		                   path);
	if (json_integer(baseline, "format", 0) > RUN_FORMAT)
		return error_input(err, "%s: a newer qwendiag wrote this; upgrade to use it", path);
	json_foreach(scenario, json_array(baseline, "scenarios"))
		for (const char *p = json_string_or(scenario, "outcomes", ""); *p; p++)
			if (baseline_mode(baseline, *p) == MODE_COUNT)
				return error_input(err,
				                   "%s: the outcomes of '%s' have a letter that "
				                   "\"letters\" lacks; save the baseline again",
				                   path, json_string_or(scenario, "name", ""));
	return 0;
}

static cJSON *read_file(const char *path, struct error *err)
{
	struct doc doc = { path, err };
	struct buf text = { 0 };

	if (doc_read(&doc, &text) < 0) {
		if (!file_exists(path))
			error_append(err, "; record a baseline with 'qwendiag run -n 100 "
			                  "--save-baseline FILE'");
		return NULL;
	}
	doc_unwrap(&text);

	cJSON *baseline = doc_parse_json(&doc, buf_str(&text), text.len);

	buf_release(&text);
	if (baseline && doc_check_tree(&doc, baseline, DOC_MAX_KEYS) == 0)
		return baseline;
	cJSON_Delete(baseline);
	return NULL;
}

cJSON *baseline_load(const char *path, struct error *err)
{
	struct rundir dir = { 0 };
	cJSON *baseline = NULL;

	if (!dir_exists(path))
		baseline = read_file(path, err);
	else if (rundir_open(&dir, path, err) == 0)
		baseline = baseline_from_run(&dir, err);
	rundir_release(&dir);
	if (baseline && check(path, baseline, err) == 0)
		return baseline;
	cJSON_Delete(baseline);
	return NULL;
}

const cJSON *baseline_scenario(const cJSON *baseline, const char *fingerprint, int64_t size)
{
	json_foreach(scenario, json_array(baseline, "scenarios"))
		if (text_equal(json_string(scenario, "fingerprint"), fingerprint) &&
		    json_integer(scenario, "size", 0) == size)
			return scenario;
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

char *baseline_evidence(const cJSON *baseline, const cJSON *scenario, mode_set counted,
                        const char **why)
{
	const char *outcomes = json_string_or(scenario, "outcomes", ""), *reason = NULL;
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
	} else if (json_true(scenario, "may_be_copies") && letters.len > 1) {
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

enum mode baseline_mode(const cJSON *baseline, char letter)
{
	const char *name = json_string(json_get(baseline, "letters"), (char[]){ letter, '\0' });
	enum mode mode = 0;

	while (mode < MODE_COUNT && !text_equal(name, modes[mode].name))
		mode++;
	return mode;
}
