#include "doctor/doctor.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/compose_file.h"
#include "doctor/launch_rules.h"
#include "doctor/log_rules.h"
#include "doctor/probes.h"
#include "input/text_file.h"
#include "server/live.h"
#include "session/launch_spec.h"
#include "session/project.h"
#include "session/target.h"

enum { MOST_SUSPECTS = 8 };

struct doctor {
	struct session *session;
	struct doctor_result *result;
	cJSON *project; /* read only if the parameters name nothing to check */
	struct launch_config launch;
	const char *unread_variables; /* see launch_check() */
	cJSON *live;                  /* NULL unless a server was asked */
};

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

static void note_launch(struct doctor *d, const struct strlist *files, const char *caveat)
{
	char *names = strlist_join(files, ", ");

	strlist_addf(&d->result->findings.checked, "%s · %s%s", d->launch.dialect->title,
	             *names ? names : text_or(d->result->launcher->script, "the launch command"),
	             caveat);
	free(names);
}

/* Opening a launcher starts nothing. Compose reads its own files best, if it is installed. */
static int open_launch(struct doctor *d, const struct launch_spec *spec, struct error *err)
{
	struct session *s = d->session;
	struct loop *loop = s->loop ? s->loop : loop_new();
	struct launcher *launcher = launch_spec_open(spec, false, loop, err);
	struct strlist files = { 0 };
	int rc = launcher ? 0 : -1;

	strlist_extend(&files, &spec->compose);
	compose_add_implied(&files);
	s->early_signal = loop_signal(loop);
	if (s->early_signal) {
		rc = -1;
	} else if (launcher) {
		launch_config_copy(&d->launch, &launcher->base);
		d->result->lacks_url = !launcher->url;
	} else if (files.count && err->kind == ERROR_SETUP) {
		*err = (struct error){ 0 };
		rc = compose_file_read(&d->launch, &files, spec->service, err);
		if (draws_on_other_files(&files))
			d->unread_variables = "what env_file, extends or include bring in: only "
					      "Docker Compose reads those";
	}
	if (rc == 0)
		note_launch(d, &files,
		            launcher ? ""
		                     : " · read without Docker, so without env_file, extends or "
		                       "include");
	launcher_finish(launcher, err);
	strlist_release(&files);
	if (!s->loop)
		loop_free(loop);
	return rc;
}

static int read_launch(struct doctor *d, bool has_logs, struct error *err)
{
	const struct session_params *params = d->session->params;
	struct launch_spec **spec = &d->result->launcher;

	if (!launch_is_given(&params->launch) && !has_logs && !params->url && !params->demo) {
		d->project = project_load(err);
		if (!d->project)
			return -1;
	}
	if (launch_spec_read(spec, &params->launch, d->project, NULL, false, err) < 0)
		return -1;
	if (*spec)
		return open_launch(d, *spec, err);
	launch_config_init(&d->launch, CONFIG_UNSEEN, NULL);
	return 0;
}

static bool wants_live_server(const struct doctor *d)
{
	const struct session *s = d->session;

	return s->target.is_connected || s->params->url || s->params->demo ||
	       json_get(d->project, "url") || !d->result->findings.checked.count;
}

static int reach_server(struct doctor *d, struct error *err)
{
	struct step *step = step_new(d->session, "doctor", &(struct step_params)STEP_PARAMS_INIT);
	struct target *t = &d->session->target;
	struct server_record *server = &d->result->server;

	if (target_locate(step, err) < 0 || (!t->is_connected && target_identify(step, 0, err) < 0))
		return -1;
	if (!t->server.dialect->is_generic)
		d->launch.dialect = t->server.dialect;
	d->live = live_settings(&t->server, &t->endpoint);
	d->result->lacks_url = false;
	target_describe(t, server);
	/* A bisect finds a server's only model by itself, so it needs only the user's choice. */
	xreplace(&server->model, t->model);

	const char *version = t->simulated ? NULL : t->server.version;

	strlist_addf(&d->result->findings.checked, "%s%s%s%s · %s · %s",
	             t->simulated ? "simulation of " : "", t->server.dialect->title,
	             version ? " " : "", version ? version : "", t->server.model, server->url);
	return 0;
}

static void note_absent_sources(struct doctor *d, bool has_logs, bool unreachable)
{
	struct doctor_findings *findings = &d->result->findings;

	if (d->launch.kind == CONFIG_UNSEEN)
		unchecked(findings, "the launch command: give --server or --compose");
	if (!has_logs)
		unchecked(findings, "the server's log: give --log");
	if (!d->live)
		unchecked(findings, "the running server: %s",
		          unreachable ? "it could not be reached" : "give --url");
}

static void add_suspect(struct strlist *per_request, struct strlist *per_launch, const char *word,
                        const struct flag_context *context)
{
	const char *equals = strchr(word, '=');
	struct flag flag = { xstrndup(word, strcspn(word, "=")),
		             xstrdup(equals ? equals + 1 : NULL) };
	const struct flag_info *info = flag_info(flag.name);
	/* From a log alone, nothing is known that would rule a flag out. */
	bool blind = context->launch->kind == CONFIG_UNSEEN && !context->live;

	if (info && !blind)
		flag_resolve(&flag, context);

	bool restarts = blind ? info && !info->per_request : edits_need_restart(&flag.edits);
	struct strlist *list = restarts ? per_launch : per_request;

	if (info && !flag.untested && !strlist_has(list, word) &&
	    per_request->count + per_launch->count < MOST_SUSPECTS)
		strlist_add(list, word);
	flag_release(&flag);
}

void doctor_choose_suspects(struct doctor_result *result, const struct flag_context *context)
{
	struct strlist words = { 0 };

	for (size_t i = 0; i < result->findings.count; i++)
		strlist_split(&words, text_or(result->findings.items[i].rule.flags, ""), ' ');
	for (size_t i = 0; i < words.count; i++)
		add_suspect(&result->suspects, &result->out_of_reach, words.items[i], context);
	strlist_release(&words);
	if (!result->launcher && !result->server.simulated)
		return;
	strlist_extend(&result->suspects, &result->out_of_reach);
	strlist_release(&result->out_of_reach);
}

/* A server that is down makes its command and its log more interesting, so those still count. */
static int examine(struct doctor *d, bool has_logs, struct error *err)
{
	struct doctor_findings *findings = &d->result->findings;
	struct target *t = &d->session->target;
	int rc = wants_live_server(d) ? reach_server(d, err) : 0;

	if (rc < 0 && (!findings->checked.count || err->kind != ERROR_SETUP))
		return -1;

	static const char usual_request[] = "{\"stream\": true}";
	cJSON *request = json_parse(usual_request, sizeof(usual_request) - 1, JSON_STRICT, NULL);
	struct server unasked = { d->launch.dialect };
	struct flag_context context = {
		&d->launch, d->live ? &t->server : &unasked, d->live,
		request,    .has_later_turn = true,          .offers_tools = true
	};

	note_absent_sources(d, has_logs, rc < 0);
	launch_check(&context, d->unread_variables, findings);
	if (d->live)
		rc = probes_run(&t->endpoint, &t->server, findings, err);
	d->result->unfinished = rc < 0;
	doctor_findings_sort(findings);
	doctor_choose_suspects(d->result, &context);
	cJSON_Delete(request);
	return 0;
}

int doctor_run(struct session *s, const struct strlist *logs, struct doctor_result *result,
               struct error *err)
{
	struct doctor d = { s, result };
	int rc = read_launch(&d, logs->count > 0, err);

	for (size_t i = 0; i < logs->count && rc == 0; i++)
		rc = log_check(logs->items[i], &result->findings, err) < 0 ? -1 : 0;
	if (rc == 0)
		rc = examine(&d, logs->count > 0, err);
	launch_config_release(&d.launch);
	cJSON_Delete(d.live);
	cJSON_Delete(d.project);
	/* An interrupted check has no result, since it could pass for a whole one. */
	return session_signal(s) ? error_setup(err, "the check was interrupted") : rc;
}

void doctor_result_release(struct doctor_result *result)
{
	doctor_findings_release(&result->findings);
	strlist_release(&result->suspects);
	strlist_release(&result->out_of_reach);
	record_release(map_server, &result->server);
	launch_spec_free(result->launcher);
}
