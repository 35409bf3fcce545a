#include "trial/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "base/doc.h"
#include "base/file.h"
#include "base/text.h"

#define HOLE ' '

struct collector {
	const cJSON *entries;
	struct buf *outcomes; /* for each entry */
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
	struct buf *outcomes = c->outcomes;

	for (const cJSON *entry = json_first(c->entries); entry; entry = entry->next, outcomes++) {
		if (!text_equal(json_string(entry, "name"), trial->task))
			continue;
		while (outcomes->len < (size_t)trial->number)
			buf_addc(outcomes, HOLE);
		outcomes->data[trial->number - 1] = letter_for(c->letters, trial->finding.mode);
	}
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

	struct collector c = { entries,
		               xcalloc((size_t)cJSON_GetArraySize(entries), sizeof(struct buf)),
		               json_set(baseline, "letters", json_new_object()) };
	cJSON *scenarios = json_set(baseline, "scenarios", json_new_array());
	struct buf *outcomes = c.outcomes;
	int rc = rundir_each_trial(dir, collect, &c, err);

	for (const cJSON *entry = json_first(entries); entry; entry = entry->next, outcomes++) {
		cJSON *scenario = json_push(scenarios, json_new_object());

		/* Past a trial that never ended, those that did are mostly the quick failures. */
		buf_truncate(outcomes, strcspn(buf_str(outcomes), (char[]){ HOLE, '\0' }));
		copy_keys(scenario, entry, "name fingerprint size");
		json_set_string(scenario, "outcomes", buf_str(outcomes));
		buf_release(outcomes);
	}
	free(c.outcomes);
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

const char *baseline_outcomes(const cJSON *baseline, const char *fingerprint, int64_t size)
{
	json_foreach(scenario, json_array(baseline, "scenarios"))
		if (text_equal(json_string(scenario, "fingerprint"), fingerprint) &&
		    json_integer(scenario, "size", 0) == size)
			return json_string(scenario, "outcomes");
	return NULL;
}

enum mode baseline_mode(const cJSON *baseline, char letter)
{
	const char *name = json_string(json_get(baseline, "letters"), (char[]){ letter, '\0' });
	enum mode mode = 0;

	while (mode < MODE_COUNT && !text_equal(name, modes[mode].name))
		mode++;
	return mode;
}
