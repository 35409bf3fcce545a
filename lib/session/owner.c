/* From a server's port to what started it, where nobody has said how it starts. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/term.h"
#include "base/text.h"
#include "config/compose_file.h"
#include "config/router.h"
#include "launch/container_launcher.h"
#include "launch/process_launcher.h"
#include "launch/running.h"
#include "launch/systemd.h"
#include "session/launch_spec.h"
#include "session/target.h"

#define GIVE_COMMAND                                                                               \
	"stop it and give --server 'COMMAND', or put start and stop hooks in qwendiag.yaml"

enum { RETURN_SECONDS = 30 * 60 };

static struct launch_spec *new_spec(void)
{
	struct launch_spec *spec = xmalloc(sizeof(*spec));
	char *folder = getcwd(NULL, 0);

	*spec = (struct launch_spec){ .folder = folder ? folder : xstrdup("."), .put_back_at = -1 };
	return spec;
}

/* A service that its files would not bring back as it is, is only stopped, like a plain container.
 */
static struct launcher *for_container(struct session *s, const struct container *c,
                                      struct launch_spec *spec, struct error *err)
{
	struct launcher *l = c->service ? launcher_for_service(s->loop, c, err) : NULL;

	if (l && !launcher_drift(l)) {
		json_strings(json_array(l->project, "files"), &spec->compose);
		spec->service = xstrdup(c->service);
		return l;
	}
	if (c->service && !c->is_trial && !s->params->quiet && !s->params->never_launch)
		print_message("%s; so changes are tried on copies of the container",
		              l ? "the running service is not what its compose files give now"
		                : err->message);
	launcher_finish(l, err);
	spec->engine = xstrdup(c->engine);
	spec->container = xstrdup(c->name);
	return launcher_for_container(s->loop, c->engine, c->name, err);
}

static void explain_absence(const struct running_server *r, const struct url *url,
                            struct error *err)
{
	struct process listener = { 0 };

	if (process_read(&listener, r->listener.pid) && !process_is(&listener, "forwarders"))
		error_setup(err,
		            "port %d belongs to '%s' (process %ld), which is no model server that "
		            "qwendiag knows; give the server's own --url, or " GIVE_COMMAND,
		            url->port, listener.name, (long)listener.pid);
	else if (r->containers.problem)
		error_setup(
			err,
			"it may be in a container, but %s; get access to that, or " GIVE_COMMAND,
			r->containers.problem);
	else
		error_setup(
			err,
			"the process on port %d cannot be seen from here; give --systemd UNIT or "
			"--compose FILE, or " GIVE_COMMAND,
			url->port);
	process_release(&listener);
}

static struct launcher *open_owner(struct session *s, const struct running_server *r,
                                   struct launch_spec *spec, struct error *err)
{
	spec->systemd = running_server_unit(r, s->loop);
	if (spec->systemd)
		return launcher_for_systemd(s->loop, spec->systemd, !s->params->never_launch, err);
	if (r->container)
		return for_container(s, r->container, spec, err);
	if (!r->process.pid) {
		explain_absence(r, &s->target.endpoint.url, err);
		return NULL;
	}

	struct launcher *l = launcher_for_process(s->loop, &r->process);

	if (l->mismatch)
		xtake(&l->mismatch, xasprintf("the server is process %ld, but %s; " GIVE_COMMAND,
		                              (long)r->process.pid, l->mismatch));
	return l;
}

/* An image and an entrypoint of the user's own may say nothing of the server that they start. */
static void learn_dialect(struct launcher *l, const struct process *server)
{
	struct launch_config seen = { 0 };

	if (server->pid && l->base.dialect->is_generic) {
		launch_of_process(&seen, server);
		l->base.dialect = seen.dialect;
	}
	if (l->base.dialect->is_generic && !l->mismatch)
		l->mismatch = xasprintf(
			"the port belongs to %s, which runs no model server that qwendiag "
			"knows; give the server's own --url, or --compose FILE with --service",
			l->owner);
	launch_config_release(&seen);
}

static bool is_there(const struct running_server *r)
{
	return r->listener.exists || r->container;
}

/* A server that a run has just put back may open its port only once it has loaded. */
static void await_return(struct step *step, struct running_server *r)
{
	struct session *s = step->session;
	const struct launch_spec *stored = step->dir.manifest.launcher;
	double seconds = s->params->wait >= 0 ? s->params->wait : RETURN_SECONDS;
	double deadline = clock_seconds() + seconds;

	if (!stored || step->dir.is_foreign || step->starts_nothing || s->params->dry_run ||
	    !r->listener.is_local || is_there(r) ||
	    !(stored->in_use || (double)(time(NULL) - stored->put_back_at) < seconds))
		return;
	if (!s->params->quiet)
		print_message(
			"waiting for your server, which was started again when the run stopped");
	while (!is_there(r) && clock_seconds() < deadline && loop_sleep(s->loop, 0.5)) {
		running_server_release(r);
		running_server_find(r, s->loop, &s->target.endpoint.url);
	}
}

void owner_find(struct step *step)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	struct launch_spec *spec = new_spec();
	struct running_server r;
	struct error err = { 0 };

	running_server_find(&r, s->loop, &t->endpoint.url);
	await_return(step, &r);

	struct launcher *l = r.listener.is_local ? open_owner(s, &r, spec, &err) : NULL;

	if (l)
		learn_dialect(l, &r.process);
	if (l && !l->mismatch) {
		spec->is_found = true;
		t->spec = spec;
		launch_spec_note_secrets(spec, &l->base);
		target_set_launcher(s, l);
	} else {
		t->no_owner = xstrdup(l ? l->mismatch : r.listener.is_local ? err.message : NULL);
		launcher_finish(l, &err);
		launch_spec_free(spec);
	}
	running_server_release(&r);
}

void owner_confirm(struct session *s)
{
	struct target *t = &s->target;
	const struct launch_config *launch = launcher_outer(t->launcher);
	bool is_guessed = !launch_config_program(launch) && !launch_config_image(launch);

	if (is_guessed && launch->dialect != t->server.dialect && !t->server.router) {
		t->no_owner =
			xasprintf("the port belongs to %s, which is no model server that qwendiag "
		                  "knows; " GIVE_COMMAND,
		                  t->launcher->owner);
		launcher_finish(t->launcher, &(struct error){ 0 });
		launch_spec_free(t->spec);
		t->launcher = NULL;
		t->spec = NULL;
	} else if (!s->params->quiet && !s->params->never_launch) {
		print_message("found %s: it is %s", t->server.dialect->title, t->launcher->owner);
	}
}

char *owner_compose_file(void)
{
	struct strlist files = { 0 }, names = { 0 };

	/* A stored run may be a stranger's, and so may a file that lies in it. */
	if (!file_exists("run.json") && !file_exists("facts.json"))
		compose_default_files(&files);

	cJSON *services = files.count ? compose_file_services(&files, &(struct error){ 0 }) : NULL;

	compose_model_servers(services, &names);

	char *file = names.count && files.count ? xstrdup(path_base(files.items[0])) : NULL;

	cJSON_Delete(services);
	strlist_release(&names);
	strlist_release(&files);
	return file;
}

static bool may_start(const struct session *s, struct launcher *l, const char *file)
{
	const struct terminal *terminal = s->params->terminal;
	char *question =
		xasprintf("No server is running, but ./%s holds one. May qwendiag start it? "
	                  "It will be stopped at the end.",
	                  file);
	bool may = s->params->yes || s->params->dry_run || l->kind->finds_running(l) ||
	           (terminal && terminal->confirm(s->loop, question));

	free(question);
	return may;
}

/* With a URL, the service must be the one that would answer there. */
static bool is_at(const struct launcher *l, const struct url *wanted)
{
	struct url url = { 0 };
	bool is = l->url && url_parse(&url, l->url, &(struct error){ 0 }) == 0 &&
	          (!wanted->host || url.port == wanted->port);

	url_release(&url);
	return is;
}

int owner_offer_compose(struct step *step, struct error *err)
{
	struct session *s = step->session;
	struct target *t = &s->target;
	char *file = owner_compose_file();
	struct launch_spec *spec = new_spec();
	struct launcher *l = NULL;
	struct error why = { 0 };

	if (file) {
		strlist_add(&spec->compose, file);
		l = launch_spec_open(spec, true, s->loop, &why);
	}

	bool fits = l && is_at(l, &t->endpoint.url), is_taken = fits && may_start(s, l, file);

	if (is_taken) {
		if (!s->params->quiet)
			print_message("found %s, in ./%s", l->owner, file);
		spec->gives_url = !t->endpoint.url.host;
		t->spec = spec;
		target_set_launcher(s, l);
	} else {
		if (fits)
			error_append(err, "; to start the server in ./%s, add --yes", file);
		else if (file && !l)
			error_append(err, "; ./%s holds a model server, but %s", file, why.message);
		launcher_finish(l, &why);
		launch_spec_free(spec);
	}
	free(file);
	return is_taken ? 0 : -1;
}
