#include "session/earlier_run.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "session/launch_spec.h"

struct saved_failures {
	const char *run;
	int64_t counts[MODE_COUNT];
	char *folders[MODE_COUNT]; /* of the first that was saved */
};

static void count_failure(void *arg, const struct trial *trial)
{
	struct saved_failures *c = arg;
	enum mode mode = trial->finding.mode;

	if (!(MODE_BIT(mode) & MODES_FAILING))
		return;
	c->counts[mode]++;
	if (c->folders[mode] || !text_starts(trial->saved, "failures/"))
		return;

	char *folder = path_join(c->run, trial->saved);

	if (saved_exchange_in(folder))
		c->folders[mode] = xstrdup(folder);
	free(folder);
}

/* The folder of the run's commonest failure, to be freed; or NULL, with the error set. */
static char *commonest_failure(const struct rundir *run, struct error *err)
{
	struct saved_failures c = { run->path };
	enum mode best = MODE_OK;
	int rc = rundir_each_trial(run, count_failure, &c, err);

	for (enum mode mode = 0; mode < MODE_OK; mode++)
		if (c.folders[mode] && c.counts[mode] > c.counts[best])
			best = mode;

	char *folder = rc == 0 ? xstrdup(c.folders[best]) : NULL;

	if (rc == 0 && !folder)
		error_input(err, "'%s' holds no saved failure; name a scenario instead", run->path);
	for (enum mode mode = 0; mode < MODE_OK; mode++)
		free(c.folders[mode]);
	return folder;
}

/* Takes only the run's address: a launch command in a run directory is never started. */
int earlier_run_lend_server(const struct earlier_run *earlier, struct step *step, struct error *err)
{
	const struct rundir *run = &earlier->run;
	const struct session *s = step->session;

	/* A qwendiag.yaml may have come along with a stranger's run. */
	step->ignores_project_launcher = run->is_foreign;
	if (!run->path || s->loop || s->params->url || s->params->demo ||
	    launch_is_given(&s->params->launch))
		return 0;
	step->server_from = run;
	step->ignores_project_launcher = true;
	return run->manifest.server.url
	               ? 0
	               : error_input(err, "the run's URL was not stored; give it with --url");
}

int earlier_run_open(struct earlier_run *earlier, const char *name, struct error *err)
{
	char *manifest = path_join(name, "run.json"), *above = path_join(name, "../..");
	char *folder = NULL;
	int rc = 0;

	if (dir_exists(name) && saved_exchange_in(name)) {
		if (rundir_open(&earlier->run, above, &(struct error){ 0 }) < 0)
			rundir_release(&earlier->run);
		folder = xstrdup(name);
	} else if (file_exists(manifest)) {
		if (rundir_open(&earlier->run, name, err) == 0)
			folder = commonest_failure(&earlier->run, err);
		rc = folder ? 0 : -1;
	} else if (dir_exists(name) && strpbrk(name, "/.")) {
		rc = error_input(err,
		                 "'%s' is neither a run's directory, which holds run.json, nor one "
		                 "folder under its failures",
		                 name);
	}
	strlist_add(&earlier->scenario, text_or(folder, name));
	if (folder)
		rc = saved_exchange_load(&earlier->saved, folder, err);
	free(folder);
	free(above);
	free(manifest);
	return rc;
}

void earlier_run_release(struct earlier_run *earlier)
{
	strlist_release(&earlier->scenario);
	rundir_release(&earlier->run);
	saved_exchange_release(&earlier->saved);
}

int earlier_run_connect(const struct earlier_run *earlier, struct step *step, struct error *err)
{
	if (step_connect(step, err) == 0)
		return 0;
	if (step->server_from && earlier->run.manifest.launcher)
		error_append(err, "; the run started its own server, so start that again or add "
		                  "--server or --compose");
	return -1;
}
