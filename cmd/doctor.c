/* qwendiag doctor: check a launch command, a log or a live server for known trouble. */
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "commands.h"
#include "config.h"
#include "config/compose_file.h"
#include "doctor/launch_rules.h"
#include "doctor/log_rules.h"
#include "doctor/probes.h"
#include "input/text_file.h"
#include "launch_spec.h"
#include "report/doctor_report.h"
#include "server/live.h"
#include "target.h"

struct visit {
	const struct options *options;
	cJSON *config;   /* read only if the options name nothing to check */
	cJSON *manifest; /* what the bisect command is built from */
	struct launch_config launch;
	bool lacks_url;
	const char *unread_variables; /* see launch_check() */
	struct target target;
	cJSON *live; /* NULL unless a server was asked */
	struct doctor_findings findings;
	int signal; /* the stop signal that came, or 0 */
};

static void note_setup(struct visit *v, const cJSON *spec, const struct strlist *files,
                       const char *caveat)
{
	char *names = strlist_join(files, ", ");

	strlist_take(
		&v->findings.checked,
		xasprintf("%s · %s%s", v->launch.dialect->title,
	                  *names ? names : json_string_or(spec, "script", "the launch command"),
	                  caveat));
	free(names);
}

static bool draws_on_other_files(const struct strlist *compose_files)
{
	bool draws = false;

	for (size_t i = 0; i < compose_files->count && !draws; i++) {
		struct buf text = { 0 };
		struct error ignored;

		draws = file_read_text(compose_files->items[i], &text, &ignored) < 0 ||
		        text_mentions(buf_str(&text), "env_file|extends:|include:");
		buf_release(&text);
	}
	return draws;
}

/* Opening a launcher starts nothing. Compose reads its own files best, if it is installed. */
static int open_setup(struct visit *v, const cJSON *spec, struct error *err)
{
	struct loop *loop = loop_new();
	struct launcher *launcher = launch_spec_open(spec, false, loop, err);
	struct strlist files = { 0 };
	int rc = launcher ? 0 : -1;

	json_strings(json_array(spec, "compose"), &files);
	compose_add_implied(&files);
	v->signal = loop_signal(loop);
	if (v->signal) {
		rc = -1;
	} else if (launcher) {
		launch_config_copy(&v->launch, &launcher->base);
		v->lacks_url = !launcher->url;
	} else if (files.count && err->kind == ERROR_SETUP) {
		*err = (struct error){ 0 };
		rc = compose_file_read(&v->launch, &files, json_string(spec, "service"), err);
		if (draws_on_other_files(&files))
			v->unread_variables = "what env_file, extends or include bring in: only "
					      "Docker Compose reads those";
	}
	if (rc == 0)
		note_setup(v, spec, &files,
		           launcher ? ""
		                    : " · read without Docker, so without env_file, extends or "
		                      "include");
	launcher_finish(launcher, err);
	strlist_release(&files);
	loop_free(loop);
	return rc;
}

static int read_setup(struct visit *v, struct error *err)
{
	const struct options *o = v->options;
	cJSON *spec = NULL;

	if (!o->server && !o->compose.count && !o->logs.count && !o->url && !o->demo) {
		v->config = config_load(err);
		if (!v->config)
			return -1;
	}

	int rc = launch_spec_read(&spec, o, v->config, NULL, err);

	if (!spec) {
		launch_config_init(&v->launch, CONFIG_UNSEEN, NULL);
		return rc;
	}
	json_set(v->manifest, "launcher", spec);
	return rc < 0 ? -1 : open_setup(v, spec, err);
}

static int read_logs(struct visit *v, struct error *err)
{
	for (size_t i = 0; i < v->options->logs.count; i++)
		if (log_check(v->options->logs.items[i], &v->findings, err) < 0)
			return -1;
	return 0;
}

static bool wants_live_server(const struct visit *v)
{
	return v->options->url || v->options->demo || json_get(v->config, "url") ||
	       !v->findings.checked.count;
}

static int reach_server(struct visit *v, struct error *err)
{
	static const struct plan no_plan;
	struct target *t = &v->target;
	struct options running = *v->options;

	/* The launch has been read already. The demo is left to refuse one. */
	if (!running.demo) {
		running.server = running.service = NULL;
		running.compose = (struct strlist){ 0 };
	}
	t->never_launch = true;
	if (target_locate(t, &running, &no_plan, NULL, err) < 0 ||
	    target_identify(t, &running, &no_plan, err) < 0)
		return -1;
	if (t->server.dialect->id != DIALECT_GENERIC)
		v->launch.dialect = t->server.dialect;
	v->live = live_settings(&t->server, &t->endpoint);
	v->lacks_url = false;
	/* A bisect finds the server's only model by itself, so only the user's choice is passed on.
	 */
	json_set_string(json_set(v->manifest, "server", target_describe(t)), "model", t->model);

	char *url = url_show(&t->endpoint.url);
	const char *version = t->simulated ? NULL : t->server.version;

	strlist_take(&v->findings.checked,
	             xasprintf("%s%s%s%s · %s · %s", t->simulated ? "simulation of " : "",
	                       t->server.dialect->title, version ? " " : "", version ? version : "",
	                       t->server.model, url));
	free(url);
	return 0;
}

static void print_report(const struct visit *v, const struct flag_context *at, bool unfinished)
{
	struct doctor_report report = { v->options->program, &v->findings, at,
		                        v->manifest,         v->lacks_url, unfinished };
	struct page page = page_for(stdout);

	if (v->options->json) {
		print_json(stdout, doctor_report_json(&report));
	} else {
		doctor_report_text(&page, &report);
		page_flush(&page);
	}
}

/* Half a check must not pass for a whole one, so a stop signal leaves no report. */
static bool was_stopped(struct visit *v)
{
	if (!v->signal && v->target.loop)
		v->signal = loop_signal(v->target.loop);
	return v->signal != 0;
}

static void note_absent_sources(struct visit *v, bool unreachable)
{
	if (v->launch.kind == CONFIG_UNSEEN)
		unchecked(&v->findings, "the launch command: give --server or --compose");
	if (!v->options->logs.count)
		unchecked(&v->findings, "the server's log: give --log");
	if (!v->live)
		unchecked(&v->findings, "the running server: %s",
		          unreachable ? "it could not be reached" : "give --url");
}

/* A server that is down makes its command and its log more interesting, so those are still shown.
 */
static int examine(struct visit *v, struct error *err)
{
	int rc = wants_live_server(v) ? reach_server(v, err) : 0;

	if (rc < 0 && (!v->findings.checked.count || err->kind != ERROR_SETUP))
		return -1;

	static const char usual_request[] = "{\"stream\": true}";
	cJSON *request = json_parse(usual_request, sizeof(usual_request) - 1, JSON_STRICT, NULL);
	struct server unasked = { v->launch.dialect };
	struct flag_context at = { &v->launch,
		                   v->live ? &v->target.server : &unasked,
		                   v->live,
		                   request,
		                   .has_later_turn = true,
		                   .offers_tools = true };

	note_absent_sources(v, rc < 0);
	launch_check(&at, v->unread_variables, &v->findings);
	if (v->live)
		rc = probes_run(&v->target.endpoint, at.server, &v->findings, err);
	doctor_findings_sort(&v->findings);
	if (!was_stopped(v))
		print_report(v, &at, rc < 0);
	cJSON_Delete(request);
	if (rc < 0)
		return -1;
	return doctor_findings_count(&v->findings, SEVERITY_NOTE) < v->findings.count
	               ? EXIT_FAILURES
	               : EXIT_OK;
}

int cmd_doctor(const struct options *o, struct error *err)
{
	struct visit v = { o, .manifest = json_new_object() };
	int status = -1;

	if (o->arguments.count)
		error_input(err, "doctor takes its input by option: --compose FILE, --log FILE, "
		                 "--server 'COMMAND' or --url URL");
	else if (read_setup(&v, err) == 0 && read_logs(&v, err) == 0)
		status = examine(&v, err);
	if (was_stopped(&v))
		status = EXIT_SIGNAL_BASE + v.signal;
	launcher_finish(v.target.launcher, err);
	if (v.target.loop)
		target_release(&v.target);
	doctor_findings_release(&v.findings);
	launch_config_release(&v.launch);
	cJSON_Delete(v.live);
	cJSON_Delete(v.manifest);
	cJSON_Delete(v.config);
	return status;
}
