#include "report/run_set.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "report/bisect_report.h"
#include "store/shareable.h"

static int read_run(struct stored_run *run, const char *program, struct error *err)
{
	/* A live run's manifest is whole, and version 0.1.0 stored it so. */
	make_manifest_shareable(run->dir.manifest);
	secret_redact_json(run->dir.manifest);
	if (summary_load_final(&run->summary, &run->dir, err) < 0)
		return -1;
	if (text_equal(json_string(run->dir.manifest, "command"), "bisect"))
		run->bisect = bisect_report_json(&run->summary, program);
	else
		run->advice = advise(&run->summary, program);
	return 0;
}

static char *label_for(const struct run_set *d, size_t index)
{
	const char *name = path_base(d->runs[index].dir.path);

	for (size_t i = 0; i < d->count; i++)
		if (i != index && text_equal(path_base(d->runs[i].dir.path), name))
			return xasprintf("%s#%zu", name, index + 1);
	return xstrdup(name);
}

static void compare_runs(struct run_set *d)
{
	const struct summary **summaries = xcalloc(d->count, sizeof(const struct summary *));
	struct strlist labels = { 0 };

	for (size_t i = 0; i < d->count; i++) {
		d->runs[i].label = label_for(d, i);
		strlist_add(&labels, d->runs[i].label);
		summaries[i] = &d->runs[i].summary;
	}
	/* A bisect chose its counts as it went, and has its own proofs. */
	if (d->count > 1 || !d->runs[0].bisect)
		d->comparison = compare(summaries, labels.items, d->count);
	strlist_release(&labels);
	free(summaries);
}

int run_set_open(struct run_set *d, const struct strlist *paths, const char *program,
                 struct error *err)
{
	d->runs = xcalloc(paths->count, sizeof(*d->runs));
	while (d->count < paths->count) {
		size_t i = d->count++;

		if (rundir_open(&d->runs[i].dir, paths->items[i], err) < 0 ||
		    read_run(&d->runs[i], program, err) < 0)
			return -1;
	}
	compare_runs(d);
	return 0;
}

int run_set_of_live_run(struct run_set *d, const struct rundir *dir, const char *program,
                        struct error *err)
{
	*d = (struct run_set){ xcalloc(1, sizeof(*d->runs)), 1 };
	d->runs->dir = (struct rundir){ xstrdup(dir->path), json_copy(dir->manifest),
		                        .is_foreign = dir->is_foreign };
	if (read_run(d->runs, program, err) < 0)
		return -1;
	compare_runs(d);
	return 0;
}

void run_set_release(struct run_set *d)
{
	comparison_release(&d->comparison);
	for (struct stored_run *run = d->runs; run && run < d->runs + d->count; run++) {
		free(run->label);
		cJSON_Delete(run->bisect);
		advice_release(&run->advice);
		summary_release(&run->summary);
		rundir_release(&run->dir);
	}
	free(d->runs);
	*d = (struct run_set){ 0 };
}

bool run_set_is_private(const struct run_set *d)
{
	for (size_t i = 0; i < d->count; i++)
		json_foreach(entry, json_array(d->runs[i].dir.manifest, "scenarios"))
			if (json_true(entry, "recorded"))
				return true;
	return false;
}
