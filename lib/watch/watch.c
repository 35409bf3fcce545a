#include "watch/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/term.h"
#include "base/text.h"
#include "base/units.h"
#include "session/target.h"
#include "store/saved.h"
#include "watch/proxy.h"

#define TASK_NAME "traffic"

enum {
	DEFAULT_MAX_DISK = 1000 * 1000 * 1000,
	DEFAULT_HANG_SECONDS = 10 * 60,
	MOST_WARNINGS = 16,
	SAVED_OVERHEAD_BYTES = 4 * 4096, /* a block for the folder and for each of its files */
};

struct watch {
	struct step *step;
	const struct watch_params *params;
	int64_t count, failed, disk_left;
	bool has_warned_of_cap, has_warned_of_disk, has_told_of_recovery;
	struct strlist warnings; /* about traffic that could not be read */
	const char *url;         /* the base URL for clients */
};

/* The agent's work matters more than the record of it, so a disk error is only a warning. */
static void warn_once(bool *has_warned, const char *message)
{
	if (!*has_warned)
		print_message("warning: %s; traffic still passes", message);
	*has_warned = true;
}

static void on_warning(void *arg, const char *message)
{
	struct watch *w = arg;

	if (w->warnings.count == MOST_WARNINGS || strlist_has(&w->warnings, message))
		return;
	strlist_add(&w->warnings, message);
	print_message("warning: %s", message);
}

static void store_trial(struct watch *w, struct trial *trial, struct raw_exchange *raw)
{
	const struct rundir *dir = &w->step->dir;
	int64_t size = (int64_t)(raw->request.len + raw->reply.len) + SAVED_OVERHEAD_BYTES;
	struct error err;

	if (raw->facts && size > w->disk_left)
		warn_once(
			&w->has_warned_of_cap,
			"--max-disk has no room for this failure, so it is counted but not saved");
	else if (raw->facts && saved_exchange_store(dir, "failures", trial, raw, &err) < 0)
		warn_once(&w->has_warned_of_disk, err.message);
	w->disk_left -= trial->saved[0] ? size : 0;
	if (rundir_append(dir, trial, &err) < 0)
		warn_once(&w->has_warned_of_disk, err.message);
}

static void on_judged(void *arg, struct trial *trial, struct raw_exchange *raw)
{
	struct watch *w = arg;
	bool quiet = w->step->session->params->quiet;

	if (trial->finding.mode == MODE_SETUP_ERROR) {
		if (!quiet)
			print_message("a request was not served, and is not counted: %s",
			              trial->finding.evidence);
		if (!quiet && text_starts(trial->finding.evidence, "HTTP 404"))
			print_message("check the client's model, and that its base URL is %s%s",
			              w->url,
			              text_ends(w->url, "/v1")
			                      ? ", or that without /v1 for Messages and Ollama"
			                      : "");
		return;
	}
	if (w->count == TRIALS_MAX)
		return;
	trial->number = ++w->count;
	snprintf(trial->task, sizeof(trial->task), TASK_NAME);
	store_trial(w, trial, raw);
	if (!(MODE_BIT(trial->finding.mode) & MODES_FAILING))
		return;
	w->failed++;
	if (w->params->failed)
		w->params->failed(w->params->arg, &w->step->dir, trial);
	if (!quiet && !w->params->recovers_calls && !w->has_told_of_recovery &&
	    mode_has(trial->finding.mode, TRAIT_CALL_AS_TEXT)) {
		print_message(
			"with --recover-calls, your agent would get such a call if it is whole");
		w->has_told_of_recovery = true;
	}
}

/* Clients bring their own keys and models, so a server that answers at all will do. */
static int find_upstream(struct step *step, struct error *err)
{
	const struct session_params *params = step->session->params;
	struct target *t = &step->session->target;
	struct server_query query = { .model = params->model,
		                      .wait_seconds = MAX(params->wait, 0),
		                      .touch_nothing = true };

	step->ignores_project_launcher = true;
	if (target_locate(step, err) < 0)
		return -1;
	if (query.wait_seconds && !params->quiet)
		print_message("waiting up to %s for the server",
		              format_seconds(query.wait_seconds).s);
	if (server_identify(&t->server, &t->endpoint, &query, err) == 0)
		return 0;
	if (params->model && t->server.dialect)
		return -1;
	if (!t->server.dialect)
		t->server.dialect = dialect_generic();
	return server_is_up(&t->server, &t->endpoint) ? 0 : -1;
}

/* The traffic is the user's own work, so nobody else may read the directory. */
static int open_private_dir(struct step *step, struct error *err)
{
	struct manifest *manifest = &step->dir.manifest;

	umask(077);
	*PUSH(manifest->tasks, manifest->task_count) =
		(struct task_record){ xstrdup(TASK_NAME), .is_recorded = true };
	if (step_create_dir(step, err) < 0)
		return -1;
	chmod(step->dir.path, 0700);
	return step_open_dir(step, err);
}

static void tell_address(const struct target *t, const char *listen, const char *url)
{
	char *upstream = url_show(&t->endpoint.url);

	print_message("point your agent at that base URL; it leads to %s. Ctrl-C ends the watch",
	              t->simulated ? "the built-in simulation" : upstream);
	if (text_ends(url, "/v1"))
		print_message("clients of Messages and of Ollama want it without /v1: set "
		              "ANTHROPIC_BASE_URL or OLLAMA_HOST to %.*s",
		              (int)(strlen(url) - strlen("/v1")), url);
	if (!text_starts(listen, "127.") && !text_starts(listen, "localhost:") &&
	    !text_starts(listen, "[::1]:"))
		print_message(
			"warning: other machines can reach this port, and through it your server%s",
			t->endpoint.headers.count ? ", with your key" : "");
	free(upstream);
}

/* A port alone is on loopback. To be freed. */
static char *listen_address(const char *given)
{
	const char *port = given + (given[0] == ':');

	return port[strspn(port, "0123456789")] ? xstrdup(given) : xasprintf("127.0.0.1:%s", port);
}

static int serve(struct watch *w, struct error *err)
{
	struct step *step = w->step;
	struct session *s = step->session;
	char *listen = listen_address(text_or(w->params->listen, "0"));
	struct proxy_config config = {
		listen,
		&s->target.endpoint,
		&s->target.server,
		(int)step->settings.nudges,
		step->params.timeout > 0 ? step->params.timeout : DEFAULT_HANG_SECONDS,
		on_judged,
		on_warning,
		w,
		w->params->recovers_calls,
	};
	struct proxy *proxy = proxy_start(s->loop, &config, err);
	int rc = proxy ? open_private_dir(step, err) : -1;

	step->runner.started_at = clock_seconds();
	if (rc == 0) {
		w->url = proxy_url(proxy);
		w->params->listening(w->params->arg, w->url);
		tell_address(&s->target, listen, w->url);
		while (loop_turn(s->loop))
			;
	}
	proxy_stop(proxy);
	free(listen);
	return rc < 0 ? -1 : step_record_stop(step, STOP_DONE, err);
}

int watch_run(struct session *s, const struct step_params *step_params,
              const struct watch_params *params, struct watch_result *result, struct error *err)
{
	struct step *step = step_new(s, "watch", step_params);
	struct watch w = { step, params,
		           .disk_left =
		                   params->max_disk >= 0 ? params->max_disk : DEFAULT_MAX_DISK };

	step->settings = (struct settings){ .trials = 1,
		                            .concurrency = 1,
		                            .seed = -1,
		                            .fail_on = MODES_FAILING,
		                            .nudges = MAX(step_params->nudges, 0),
		                            .recovers_calls = params->recovers_calls };

	int rc = find_upstream(step, err) < 0 ? -1 : serve(&w, err);

	*result = (struct watch_result){ w.count, w.failed, &step->dir };
	strlist_release(&w.warnings);
	return rc;
}
