#include "report/run_set.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "fix/fix.h"
#include "store/manifest.h"

/* A live run's manifest has whole scripts and secrets, and version 0.1.0 stored it so. */
static int read_run(struct stored_run *run, const struct manifest *manifest, const char *program,
                    struct error *err)
{
	manifest_copy_shareable(&run->dir.manifest, manifest);
	/* These are of whichever version happened to start first. */
	if (manifest->history && !text_equal(manifest->server.version, "simulated")) {
		xreplace(&run->dir.manifest.server.version, NULL);
		xreplace(&run->dir.manifest.server.command, NULL);
	}
	if (summary_load_final(&run->summary, &run->dir, err) < 0)
		return -1;
	if (manifest_is_of(manifest, "bisect"))
		run->bisect = bisect_view_new(&run->summary, program);
	else
		run->advice = advise(&run->summary, program);
	return 0;
}

static char *label_for(const struct run_set *set, size_t index)
{
	const char *name = path_base(set->runs[index].dir.path);

	for (size_t i = 0; i < set->count; i++)
		if (i != index && text_equal(path_base(set->runs[i].dir.path), name))
			return xasprintf("%s#%zu", name, index + 1);
	return xstrdup(name);
}

static void compare_runs(struct run_set *set)
{
	const struct summary **summaries = xcalloc(set->count, sizeof(const struct summary *));
	struct strlist labels = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		set->runs[i].label = label_for(set, i);
		strlist_add(&labels, set->runs[i].label);
		summaries[i] = &set->runs[i].summary;
	}
	/* A bisect chose its counts as it went, and has its own proofs. */
	if (set->count > 1 || !set->runs[0].bisect)
		set->comparison = compare(summaries, labels.items, set->count);
	strlist_release(&labels);
	free(summaries);
}

/* Of a fix, it is the last search that is wanted. */
static int open_run(struct rundir *dir, const char *path, struct error *err)
{
	static const char *const searches[] = { FIX_SEARCH, FIX_TURN_SEARCH };
	int rc = rundir_open(dir, path, err);

	for (size_t i = 0; i < ARRAY_LEN(searches) && rc == 0; i++) {
		char *search = path_join(path, searches[i]);

		if (manifest_is_of(&dir->manifest, "fix") && dir_exists(search)) {
			rundir_release(dir);
			rc = rundir_open(dir, search, err);
		}
		free(search);
	}
	return rc;
}

int run_set_open(struct run_set *set, const struct strlist *paths, const char *program,
                 struct error *err)
{
	set->runs = xcalloc(paths->count, sizeof(*set->runs));
	while (set->count < paths->count) {
		size_t i = set->count++;

		if (open_run(&set->runs[i].dir, paths->items[i], err) < 0 ||
		    read_run(&set->runs[i], &set->runs[i].dir.manifest, program, err) < 0)
			return -1;
	}
	compare_runs(set);
	return 0;
}

int run_set_of_live_run(struct run_set *set, const struct rundir *dir, const char *program,
                        struct error *err)
{
	*set = (struct run_set){ xcalloc(1, sizeof(*set->runs)), 1 };
	set->runs->dir = (struct rundir){ xstrdup(dir->path), .is_foreign = dir->is_foreign };
	if (read_run(set->runs, &dir->manifest, program, err) < 0)
		return -1;
	compare_runs(set);
	return 0;
}

void run_set_release(struct run_set *set)
{
	comparison_release(&set->comparison);
	for (struct stored_run *run = set->runs; run && run < set->runs + set->count; run++) {
		free(run->label);
		bisect_view_free(run->bisect);
		advice_release(&run->advice);
		summary_release(&run->summary);
		rundir_release(&run->dir);
	}
	free(set->runs);
	*set = (struct run_set){ 0 };
}

bool run_set_is_private(const struct run_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		for (size_t k = 0; k < set->runs[i].dir.manifest.task_count; k++)
			if (set->runs[i].dir.manifest.tasks[k].is_recorded)
				return true;
	return false;
}
