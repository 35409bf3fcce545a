#include "launch/launcher.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "config/placeholder.h"

enum {
	READY_SECONDS = 30 * 60, /* a 27B model that must first be compiled takes ten minutes */
	PORT_FREE_SECONDS = 120,
	PROBE_SECONDS = 5,
};

static const struct strlist no_edits;

struct launcher *launcher_new(const struct launcher_kind *kind, void *own, struct loop *loop)
{
	struct launcher *l = xmalloc(sizeof(*l));

	*l = (struct launcher){
		.kind = kind, .own = own, .loop = loop, .ready_seconds = READY_SECONDS
	};
	return l;
}

static struct http_result probe(const struct launcher *l, char *url)
{
	struct http_result result;

	cJSON_Delete(endpoint_fetch(l->endpoint, url, NULL, PROBE_SECONDS, &result));
	return result;
}

static struct http_result probe_models(const struct launcher *l)
{
	return probe(l, url_api(&l->endpoint->url, "/models"));
}

static bool says_ready(struct http_result result)
{
	return result.outcome == HTTP_DONE && (result.status < 500 || result.status == 501);
}

/* SGLang lists its model while it is still warming up. */
static bool is_ready(const struct launcher *l)
{
	struct http_result models = probe_models(l);

	return models.outcome == HTTP_BAD_TLS ||
	       (says_ready(models) && says_ready(probe(l, url_root(&l->endpoint->url, "/health"))));
}

/* A tunnel or an ingress stays when the server behind it has gone. */
static bool is_vacant(const struct launcher *l)
{
	if (launcher_queues(l))
		return true;

	struct http_result result = probe_models(l);

	return l->kind->finds_running ? !says_ready(result) : result.outcome == HTTP_UNREACHABLE;
}

static void fill_number(char **text, const char *name, int number)
{
	char digits[16];

	snprintf(digits, sizeof(digits), "%d", number);
	placeholder_fill(text, name, digits);
}

char *launcher_fill(const struct launcher *l, const char *version, const char *text)
{
	char *filled = xstrdup(text);

	if (l->port) {
		fill_number(&filled, "{slot}", l->slot);
		fill_number(&filled, "{port}", l->port);
	}
	if (version)
		placeholder_fill(&filled, "{version}", version);
	if (version && l->builds) {
		char *build = path_join(l->builds, version);

		placeholder_fill_quoted(&filled, "{build}", build);
		free(build);
	}
	return filled;
}

/* The configuration as it is run, and not as the user has written it. */
static int prepare_to_run(struct launcher *l, const struct strlist *edits,
                          struct launch_config *launch, struct error *err)
{
	if (launcher_prepare(l, edits, launch, err) < 0)
		return -1;
	/* A command that does not name the build is one to be run within it. */
	if (l->builds && launch->version && !placeholder_is_in(l->base.command, "{build}") &&
	    !placeholder_is_in(l->base.command, "{version}"))
		xtake(&launch->folder, path_join(l->builds, launch->version));
	xtake(&launch->command, launcher_fill(l, launch->version, launch->command));
	return 0;
}

void launcher_place(struct launcher *l, int slot, int port)
{
	struct launch_config launch;

	l->slot = slot;
	l->port = port;
	if (!placeholder_varies_by_slot(l->base.command))
		return;
	if (prepare_to_run(l, &no_edits, &launch, &(struct error){ 0 }) == 0 &&
	    launch.kind == CONFIG_SHELL)
		xtake(&l->url, launch_config_url(&launch));
	launch_config_release(&launch);
}

bool launcher_outlives(const struct launcher *l)
{
	return launcher_queues(l) ||
	       (l->kind->finds_running && l->kind->stop && !l->kind->restores_after_kill);
}

int launcher_look(struct launcher *l, struct error *err)
{
	l->running = l->found_running = l->kind->finds_running && l->kind->finds_running(l);
	if (l->running || is_vacant(l))
		return 0;
	return error_setup(
		err,
		"something already listens on %s:%d; stop it, choose another port, or test it "
		"as it is with --url alone",
		l->endpoint->url.host, l->endpoint->url.port);
}

void launcher_inherit(struct launcher *l, const struct strlist *edits, bool found_running)
{
	struct launch_config launch = { 0 };
	struct error ignored;

	l->touched = l->running = true;
	l->found_running = found_running;
	if (l->kind->inherit && prepare_to_run(l, edits, &launch, &ignored) == 0)
		l->kind->inherit(l, &launch);
	launch_config_release(&launch);
}

int launcher_prepare(struct launcher *l, const struct strlist *edits, struct launch_config *launch,
                     struct error *err)
{
	launch_config_copy(launch, &l->base);
	if (l->kind->reread && l->kind->reread(l, edits, launch, err) < 0)
		return -1;
	return edits_apply(edits, launch, err);
}

char *launcher_recipe(struct launcher *l, const struct strlist *edits)
{
	if (l->kind->recipe)
		return l->kind->recipe(l, edits);

	struct launch_config launch;
	struct error ignored;
	bool known =
		launcher_prepare(l, edits, &launch, &ignored) == 0 && launch.kind != CONFIG_UNSEEN;
	char *command = known ? xstrdup(launch.command) : NULL;

	launch_config_release(&launch);
	return command;
}

static int record(const struct launcher *l, const struct strlist *edits, struct error *err)
{
	return l->record ? l->record(l->record_arg, l, edits, err) : 0;
}

int launcher_record_job(const struct launcher *l, struct error *err)
{
	return record(l, l->edits, err);
}

void launcher_tell(const struct launcher *l, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	if (l->tell)
		l->tell(l->record_arg, l, text.data);
	buf_release(&text);
}

void launcher_stop(struct launcher *l)
{
	/* Another server's job may be at it already, to make room for its own. */
	while (l->stopping)
		loop_linger(l->loop, 0.05);
	if (l->running && l->kind->stop) {
		l->stopping = true;
		l->kind->stop(l);
		l->stopping = false;
		l->stopped_at = clock_seconds();
	}
	l->running = l->loading = false;
}

static bool stays_stopped(struct launcher *l, struct error *err)
{
	return !l->kind->check_stopped || l->kind->check_stopped(l, err) == 0;
}

static int await_vacancy(struct launcher *l, struct error *err)
{
	double deadline = clock_seconds() + PORT_FREE_SECONDS;

	while (stays_stopped(l, err) && l->kind->stop && !is_vacant(l) && loop_sleep(l->loop, 0.05))
		if (clock_seconds() > deadline)
			return error_setup(
				err,
				"%s:%d still answers 2 minutes after the server was stopped; make "
				"sure that it stays in the foreground, or that 'stop' ends it",
				l->endpoint->url.host, l->endpoint->url.port);
	return stays_stopped(l, err) ? 0 : -1;
}

bool launcher_has_ended(struct launcher *l, struct buf *how)
{
	if (!l->running || !l->kind->has_ended || !l->kind->has_ended(l, how))
		return false;
	if (l->log.out_of_memory)
		buf_adds(how, ", and its log says that memory ran out");
	return true;
}

bool launcher_was_evicted(struct launcher *l, struct buf *how)
{
	return l->running && l->kind->was_evicted && l->kind->was_evicted(l, how);
}

bool launcher_is_overdue(const struct launcher *l)
{
	return l->deadline && clock_seconds() >= l->deadline;
}

static enum launch_result await_ready(struct launcher *l, struct buf *how)
{
	double started = clock_seconds(), looked = started;

	while (!is_ready(l)) {
		double now = clock_seconds();

		if (now - looked >= l->kind->poll_seconds) {
			looked = now;
			if (launcher_has_ended(l, how))
				return LAUNCH_FAILED;
		}
		if (now - started > l->ready_seconds) {
			buf_addf(how, "did not answer on %s:%d within %s (see --wait and --url)",
			         l->endpoint->url.host, l->endpoint->url.port,
			         format_seconds(l->ready_seconds).s);
			return LAUNCH_FAILED;
		}
		if (launcher_is_overdue(l) ||
		    !loop_sleep(l->loop, fmin(0.02 + (now - started) / 20, 1)))
			return LAUNCH_CUT_OFF;
	}
	l->loading = false;
	if (l->kind->catch_up)
		l->kind->catch_up(l);
	return LAUNCH_READY;
}

void launcher_give_up(struct launcher *l, const char *more_log, struct error *err)
{
	struct buf tail = { 0 };

	launcher_stop(l);
	server_log_add(&l->log, false, more_log, strlen(more_log));
	server_log_tail(&l->log, &tail);
	error_append(err, tail.len ? LOG_TAIL_FOLLOWS "%s" : "; it logged nothing%s",
	             buf_str(&tail));
	buf_release(&tail);
}

static enum launch_result see_it_start(struct launcher *l, struct error *err)
{
	struct buf how = { 0 };
	struct buf eviction = { 0 };
	enum launch_result turn = launcher_queues(l) ? l->kind->await_turn(l, err) : LAUNCH_READY;
	enum launch_result result = turn == LAUNCH_READY ? await_ready(l, &how) : turn;

	if (!stays_stopped(l, err)) {
		result = LAUNCH_HOPELESS;
	} else if (result == LAUNCH_FAILED && launcher_was_evicted(l, &eviction)) {
		error_setup(err, "%s", eviction.data);
		result = LAUNCH_EVICTED;
	} else if (result == LAUNCH_FAILED) {
		if (!how.len && !launcher_has_ended(l, &how))
			buf_adds(&how, "ended at once");
		error_setup(err, "the server %s", how.data);
		launcher_give_up(l, "", err);
	}
	/* It would keep its place in the queue, or a machine, for nothing. */
	if (turn != LAUNCH_READY || result == LAUNCH_EVICTED)
		launcher_stop(l);
	buf_release(&eviction);
	buf_release(&how);
	return result;
}

static enum launch_result start(struct launcher *l, const struct launch_config *launch,
                                const struct strlist *edits, struct error *err)
{
	if (record(l, edits, err) < 0)
		return LAUNCH_HOPELESS;
	l->running = l->loading = true;
	if (l->kind->start(l, launch, edits, err) < 0)
		return err->kind == ERROR_INPUT ? LAUNCH_HOPELESS
		       : launcher_is_overdue(l) ? LAUNCH_CUT_OFF
		                                : LAUNCH_FAILED;
	return see_it_start(l, err);
}

static int clear_the_way(struct launcher *l, const char *log_path, struct error *err)
{
	bool is_users = !l->touched && l->running;

	if (is_users && (record(l, &no_edits, err) < 0 ||
	                 (l->kind->prepare_to_stop && l->kind->prepare_to_stop(l, err) < 0)))
		return -1;
	l->touched = true;
	launcher_stop(l);
	server_log_open(&l->log, log_path);
	return await_vacancy(l, err);
}

enum launch_result launcher_start(struct launcher *l, const struct strlist *edits,
                                  const char *log_path, double deadline, struct error *err)
{
	enum launch_result result = LAUNCH_FAILED;
	struct launch_config launch;

	l->deadline = deadline;
	l->edits = edits;
	l->queued_seconds = 0;
	if (prepare_to_run(l, edits, &launch, err) == 0) {
		if (clear_the_way(l, log_path, err) < 0)
			result = LAUNCH_HOPELESS;
		else if (!loop_signal(l->loop))
			result = start(l, &launch, edits, err);
	}
	l->edits = NULL;
	launch_config_release(&launch);
	err->kind = result == LAUNCH_READY ? err->kind : ERROR_SETUP;
	return loop_signal(l->loop) ? LAUNCH_CUT_OFF : result;
}

static int start_for_good(struct launcher *l, const struct strlist *edits, struct error *err)
{
	struct launch_config launch = { 0 };
	int rc = !l->kind->hand_over ? l->kind->restore(l, err)
	         : launcher_prepare(l, edits, &launch, err) < 0
	                 ? -1
	                 : l->kind->hand_over(l, &launch, err);

	launch_config_release(&launch);
	return rc;
}

int launcher_hand_over(struct launcher *l, const struct strlist *edits, const char *log_path,
                       struct error *err)
{
	struct strlist outer = { 0 };

	launcher_outer_edits(l, edits, &outer);

	int rc = clear_the_way(l, log_path, err);

	if (rc == 0) {
		launcher_end_routing(l);
		l->deadline = 0;
		l->running = l->loading = l->is_handed_over = true;
		rc = start_for_good(l, &outer, err);
	}
	strlist_release(&outer);

	enum launch_result result = rc == 0 ? see_it_start(l, err) : LAUNCH_FAILED;

	if (result == LAUNCH_CUT_OFF)
		error_setup(err, "the start was interrupted");
	return result == LAUNCH_READY ? 0 : -1;
}

static bool skip_body(void *arg, int status, const char *bytes, size_t len)
{
	(void)arg;
	(void)status;
	(void)bytes;
	(void)len;
	return false;
}

static void keep_result(void *kept, const struct http_result *result)
{
	*(struct http_result *)kept = *result;
}

bool launcher_answers(const struct launcher *l)
{
	const struct endpoint *e = l->endpoint;
	char *url = url_api(&e->url, "/models");
	struct http_request request = { url, &e->headers, e->ca_file, NULL, PROBE_SECONDS };
	struct http_result result = { .status = -1 };

	http_start(e->http, &request, (struct http_receiver){ skip_body, keep_result, &result });
	while (result.status < 0)
		loop_linger(l->loop, 0.005);
	free(url);
	return says_ready(result);
}

bool launcher_port_clears(struct launcher *l)
{
	while (launcher_answers(l))
		if (clock_seconds() > l->stopped_at + PORT_FREE_SECONDS ||
		    !loop_linger(l->loop, 0.1))
			return false;
	return true;
}

int launcher_finish(struct launcher *l, struct error *err)
{
	int rc = 0;

	if (!l)
		return 0;
	if (l->touched)
		launcher_stop(l);
	launcher_end_routing(l);
	if (l->touched) {
		struct error ignored;

		if (l->found_running)
			record(l, &no_edits, &ignored);
		rc = l->kind->restore ? l->kind->restore(l, err) : 0;
	}
	if (l->kind->release)
		l->kind->release(l);
	server_log_close(&l->log);
	launch_config_release(&l->base);
	cJSON_Delete(l->project);
	free(l->mismatch);
	free(l->owner);
	free(l->builds);
	free(l->caution);
	free(l->given_url);
	slurm_job_release(&l->job);
	free(l->url);
	free(l);
	return rc;
}
