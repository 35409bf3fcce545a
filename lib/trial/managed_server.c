#include "trial/managed_server.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"

static cJSON *launches_of(const struct managed_server *h)
{
	return json_array(h->dir->manifest, "launches");
}

/* Until it has its scenarios the directory is no run, and a first launch that fails leaves only its
 * log. */
static void save(const struct managed_server *h)
{
	struct error next_trial_reports_it;

	if (json_get(h->dir->manifest, "scenarios"))
		rundir_save_manifest(h->dir, &next_trial_reports_it);
}

/* A flip may give the model another name. */
static int recognise(struct managed_server *h, bool changed, struct error *err)
{
	char *before = xstrdup(h->model ? h->model : h->server->model);
	struct server_query query = { .model = changed ? NULL : h->model, .favoured = before };
	struct server now = { 0 };
	int rc = server_identify(&now, h->endpoint, &query, err);

	if (rc == 0) {
		server_release(h->server);
		*h->server = now;
	} else {
		server_release(&now);
	}
	free(before);
	return rc;
}

enum launch_result managed_server_restart(struct managed_server *h, double deadline,
                                          struct error *err)
{
	static const char *const outcomes[] = {
		[LAUNCH_READY] = "ready",
		[LAUNCH_FAILED] = "failed",
		[LAUNCH_CUT_OFF] = "cut-off",
		[LAUNCH_HOPELESS] = "cut-off",
	};
	cJSON *record = json_push_to(h->dir->manifest, "launches", json_new_object());

	h->launch = cJSON_GetArraySize(launches_of(h));
	h->starting_since = clock_seconds();

	char *log = xasprintf("logs/launch-%lld.log", (long long)h->launch),
	     *path = path_join(h->dir->path, log);

	json_set_string(record, "config", h->label);
	json_set_string(record, "log", log);
	if (!h->server->dialect && h->launch == 1)
		json_set_bool(record, "first", true);
	save(h);

	enum launch_result result = launcher_start(h->launcher, &h->edits, path, deadline, err);

	if (result == LAUNCH_READY && recognise(h, h->edits.count > 0, err) < 0)
		result = loop_signal(h->launcher->loop) ? LAUNCH_CUT_OFF : LAUNCH_FAILED;
	if (result == LAUNCH_FAILED && h->launcher->log.written)
		error_append(err, "\n  the whole log is %s", path);
	json_set_string(record, "outcome", outcomes[result]);
	json_set_number(record, "seconds",
	                round((clock_seconds() - h->starting_since) * 1000) / 1000);
	if (result == LAUNCH_FAILED)
		json_set_string(record, "error", err->message);
	h->starting_since = 0;
	save(h);
	free(path);
	free(log);
	return result;
}

enum launch_result managed_server_start(struct managed_server *h, const char *label,
                                        const struct strlist *edits, double deadline,
                                        struct error *err)
{
	xreplace(&h->label, label);
	strlist_release(&h->edits);
	strlist_extend(&h->edits, edits);
	return managed_server_restart(h, deadline, err);
}

void managed_server_explain_death(struct managed_server *h, struct buf *how)
{
	enum { LOOKS = 5 };

	/* A process closes its port a moment before it is seen to end. */
	for (int i = 0; i < LOOKS && !launcher_has_ended(h->launcher, how); i++)
		loop_sleep(h->launcher->loop, 0.1);
	if (h->launch)
		json_set_string(json_last(launches_of(h)), "died",
		                how->len ? how->data : "stopped answering");
	save(h);
}

void managed_server_release(struct managed_server *h)
{
	free(h->label);
	strlist_release(&h->edits);
}
