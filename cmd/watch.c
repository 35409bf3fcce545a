/* qwendiag watch: stand between an agent and its server, and keep what goes wrong. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "publish.h"
#include "report/next_command.h"
#include "session.h"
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
	struct session session;
	int64_t count, failed, disk_left;
	bool has_warned_of_cap, has_warned_of_disk;
	struct strlist warnings; /* about traffic that could not be read */
	const char *url;         /* the base URL for clients */
};

/* The agent's work matters more than our notes, so trouble with the disk is said once and borne. */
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

static void keep(struct watch *w, struct trial *trial, struct raw_exchange *raw_exchange)
{
	const struct rundir *dir = &w->session.dir;
	int64_t size = (int64_t)(raw_exchange->request.len + raw_exchange->reply.len) +
	               SAVED_OVERHEAD_BYTES;
	struct error err;

	if (raw_exchange->facts && size > w->disk_left)
		warn_once(
			&w->has_warned_of_cap,
			"--max-disk has no room for this failure, so it is counted but not saved");
	else if (raw_exchange->facts &&
	         saved_exchange_store(dir, "failures", trial, raw_exchange, &err) < 0)
		warn_once(&w->has_warned_of_disk, err.message);
	w->disk_left -= trial->saved[0] ? size : 0;
	if (rundir_append(dir, trial, &err) < 0)
		warn_once(&w->has_warned_of_disk, err.message);
}

static void announce(const struct watch *w, const struct trial *trial)
{
	const struct session *s = &w->session;
	struct page page = page_for(stderr);

	page_add(&page, COLOUR_RED, "%s", modes[trial->finding.mode].name);
	page_add(&page, COLOUR_PLAIN, " · request %lld · context %s", (long long)trial->number,
	         format_count(trial->prompt_tokens).s);
	if (trial->nudges && trial->delivered != MODE_OK && trial->delivered != trial->finding.mode)
		page_add(&page, COLOUR_YELLOW, " · %s after %lld nudge%s",
		         modes[trial->delivered].name, (long long)trial->nudges,
		         plural(trial->nudges));
	else if (trial->nudges)
		page_add(&page, trial->delivered == MODE_OK ? COLOUR_GREEN : COLOUR_YELLOW,
		         " · %s %lld nudge%s",
		         trial->delivered == MODE_OK ? "rescued by" : "not rescued by",
		         (long long)trial->nudges, plural(trial->nudges));
	page_add(&page, COLOUR_PLAIN, " · ");
	if (trial->saved[0]) {
		struct buf line = next_command_begin(s->options->program, "run");

		next_command_add_saved(&line, &s->dir, trial);
		next_command_add_server(&line, &s->dir);
		page_add(&page, COLOUR_DIM, "repeat it: ");
		page_add_line(&page, COLOUR_PLAIN, line.data);
		buf_release(&line);
	} else {
		page_add_line(&page, COLOUR_PLAIN, trial->finding.evidence);
	}
	page_add(&page, COLOUR_PLAIN, "\n");
	page_flush(&page);
}

static void on_judged(void *arg, struct trial *trial, struct raw_exchange *raw_exchange)
{
	struct watch *w = arg;
	bool quiet = w->session.options->quiet;

	if (trial->finding.mode == MODE_SETUP_ERROR) {
		if (!quiet)
			print_message("a request was not served, and is not counted: %s",
			              trial->finding.evidence);
		if (!quiet && text_starts(trial->finding.evidence, "HTTP 404"))
			print_message("check the client's model, and that its base URL is %s",
			              w->url);
		return;
	}
	if (w->count == TRIALS_MAX)
		return;
	trial->number = ++w->count;
	snprintf(trial->task, sizeof(trial->task), TASK_NAME);
	keep(w, trial, raw_exchange);
	if (!(MODE_BIT(trial->finding.mode) & MODES_FAILING))
		return;
	w->failed++;
	if (!quiet)
		announce(w, trial);
}

/* Clients bring their own keys and models, so a server that answers at all will do. */
static int find_upstream(struct session *s, struct error *err)
{
	struct target *t = &s->target;
	struct server_query query = { .model = s->options->model,
		                      .wait_seconds = MAX(s->options->wait, 0),
		                      .touch_nothing = true };

	if (target_locate(t, s->options, &s->plan, NULL, err) < 0)
		return -1;
	if (query.wait_seconds && !s->options->quiet)
		print_message("waiting up to %s for the server",
		              format_seconds(query.wait_seconds).s);
	if (server_identify(&t->server, &t->endpoint, &query, err) == 0)
		return 0;
	if (s->options->model && t->server.dialect)
		return -1;
	if (!t->server.dialect)
		t->server.dialect = &dialects[DIALECT_GENERIC];
	return server_is_up(&t->server, &t->endpoint) ? 0 : -1;
}

static int open_dir(struct session *s, struct error *err)
{
	cJSON *entry = json_new_object();

	/* What passes through is someone's own work. */
	umask(077);
	json_set_string(entry, "name", TASK_NAME);
	json_set_bool(entry, "recorded", true);
	if (rundir_create(&s->dir, s->options->out, s->command, err) < 0) {
		cJSON_Delete(entry);
		return -1;
	}
	chmod(s->dir.path, 0700);
	json_set(s->dir.manifest, "server", target_describe(&s->target));
	json_set(s->dir.manifest, "settings", settings_to_json(&s->settings));
	json_push(json_set(s->dir.manifest, "scenarios", json_new_array()), entry);
	return rundir_save_manifest(&s->dir, err);
}

static void print_banner(const struct session *s, const char *url, const char *listen)
{
	char *upstream = url_show(&s->target.endpoint.url);

	/* With --json, standard output holds the one object and nothing else. */
	fprintf(s->options->json ? stderr : stdout, "%s\n", url);
	fflush(stdout);
	print_message("point your agent at that base URL; it leads to %s. Ctrl-C ends the watch",
	              s->target.simulated ? "the built-in simulation" : upstream);
	if (!text_starts(listen, "127.") && !text_starts(listen, "localhost:") &&
	    !text_starts(listen, "[::1]:"))
		print_message(
			"warning: other machines can reach this port, and through it your server%s",
			s->target.endpoint.headers.count ? ", with your key" : "");
	free(upstream);
}

/* The summary has only what the disk took, so the status does not go by it alone. */
static int status_of(const struct watch *w, const struct totals *stored)
{
	int64_t lost = w->count - stored->trials;

	if (lost > 0)
		print_message("the summary lacks %s request%s that could not be recorded, of which "
		              "%s failed",
		              format_count(lost).s, plural(lost),
		              format_count(w->failed - stored->failed).s);
	return w->failed ? EXIT_FAILURES : lost > 0 ? EXIT_UNTESTABLE : EXIT_OK;
}

static int report(struct watch *w, struct error *err)
{
	struct session *s = &w->session;
	struct run_set run_set;

	session_record_stop(s, STOP_DONE, err);

	int status = run_set_of_live_run(&run_set, &s->dir, s->options->program, err);

	if (status == 0)
		status = publish(&run_set, s->options, err) < 0
		                 ? -1
		                 : status_of(w, &run_set.runs->summary.totals);
	run_set_release(&run_set);
	return status;
}

/* A port alone is on loopback. To be freed. */
static char *listen_address(const char *given)
{
	const char *port = given + (given[0] == ':');

	return port[strspn(port, "0123456789")] ? xstrdup(given) : xasprintf("127.0.0.1:%s", port);
}

static int serve(struct watch *w, struct error *err)
{
	struct session *s = &w->session;
	const struct options *o = s->options;
	char *listen = listen_address(o->listen ? o->listen : "0");
	struct proxy_config config = {
		listen,
		&s->target.endpoint,
		&s->target.server,
		(int)s->settings.nudges,
		o->timeout > 0 ? o->timeout : DEFAULT_HANG_SECONDS,
		on_judged,
		on_warning,
		w,
	};
	struct proxy *proxy = proxy_start(s->target.loop, &config, err);
	int rc = proxy ? open_dir(s, err) : -1;

	s->runner.started_at = clock_seconds();
	w->url = proxy ? proxy_url(proxy) : NULL;
	if (rc == 0)
		print_banner(s, w->url, listen);
	while (rc == 0 && loop_turn(s->target.loop))
		;
	proxy_stop(proxy);
	free(listen);
	return rc < 0 ? -1 : report(w, err);
}

int cmd_watch(const struct options *o, struct error *err)
{
	struct watch w = { { o, "watch" },
		           .disk_left = o->max_disk >= 0 ? o->max_disk : DEFAULT_MAX_DISK };
	struct session *s = &w.session;

	if (o->arguments.count)
		return error_input(err, "watch takes no '%s'; name the server with --url",
		                   o->arguments.items[0]);
	s->settings = (struct settings){
		1, 1, json_new_object(), -1, .fail_on = MODES_FAILING, .nudges = MAX(o->nudges, 0)
	};
	s->target.never_launch = true;

	int status = find_upstream(s, err) < 0 ? -1 : serve(&w, err);

	/* A signal is how a watch ends, so the status is the result's. */
	session_end(s, status);
	strlist_release(&w.warnings);
	return status;
}
