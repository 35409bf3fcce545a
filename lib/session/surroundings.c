#include "session/surroundings.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "config/container_copy.h"
#include "launch/gpus.h"
#include "launch/process_launcher.h"
#include "launch/running.h"
#include "session/target.h"
#include "store/environment.h"

/* The engine knows a container's GPUs and limits, which a compose service's launch leaves out. */
static void launch_of_container(struct launch_config *launch, const struct container *c,
                                const cJSON *image)
{
	const char *tag = json_string_or(json_get(c->inspected, "Config"), "Image", "IMAGE");
	struct container_copy copy = container_copy_read(c->inspected, image, tag);
	char *command = xasprintf("docker run %s", copy.text);

	launch_config_init(launch, CONFIG_SHELL, command);
	launch->inherited = json_copy(copy.hidden);
	if (copy.unknown)
		launch->unread = xasprintf("part of the container's setup (%s)", copy.unknown);
	container_copy_release(&copy);
	free(command);
}

static bool is_fully_read(const struct launch_config *launch)
{
	struct strlist gaps = { 0 };

	launch_config_gaps(launch, &gaps);

	bool is = !gaps.count && launch_config_program(launch);

	strlist_release(&gaps);
	return is;
}

/* Files that the running server was not started from say nothing of it. */
static const struct launch_config *given_launch(const struct target *t)
{
	const struct launcher *l = t->launcher;

	return l && l->base.kind != CONFIG_UNSEEN && !(l->mismatch && t->seen.source)
	               ? &l->base
	               : &t->unknown_launch;
}

static void describe_launch(struct environment *e, const struct session *s,
                            const struct running_server *r)
{
	const struct target *t = &s->target;
	/* A router's process and container are not its model's. */
	const struct container *c = t->server.router ? NULL : r->container;
	cJSON *image =
		c ? container_image(s->loop, c->engine, json_string_or(c->inspected, "Image", ""))
		  : NULL;
	struct launch_sighting seen = { NULL, t->seen.env, json_at(image, "Config.Env"),
		                        target_endpoint(t)->url.port };
	struct launch_config launch, process = { 0 };

	if (c)
		launch_of_container(&launch, c, image);
	else
		launch_config_copy(&launch, given_launch(t));
	if (!t->server.dialect->is_generic)
		launch.dialect = t->server.dialect;
	/* A log spells arguments in its own way, so it only stands in for a text with gaps. */
	launch.seen_in = NULL;
	if (t->seen.is_verbatim || !t->launcher || !is_fully_read(&launch))
		observation_apply(&t->seen, &launch);
	if (r->process.pid && t->seen.is_verbatim && !t->server.router) {
		launch_of_process(&process, &r->process);
		seen.program = launch_config_program(&process);
	}
	public_launch_make(&e->launch, &launch, &seen);
	if (e->launch.command && !e->launch.image && r->containers.problem)
		strlist_add(&e->launch.unknown, "whether it runs in a container");

	const char *digest = cJSON_GetStringValue(json_at(image, "RepoDigests.0"));

	e->image_digest = digest && strchr(digest, '@') ? xstrdup(strchr(digest, '@') + 1) : NULL;
	launch_config_release(&process);
	launch_config_release(&launch);
	cJSON_Delete(image);
}

static void describe_machine(struct environment *e)
{
	struct utsname system;

	gpus_of_machine("", &e->machine_gpus);
	e->nvidia_driver = gpus_nvidia_driver("");
	if (uname(&system) == 0)
		e->system = xasprintf("%s %s %s", system.sysname, system.release, system.machine);
}

void surroundings_store(const struct step *step)
{
	const struct session *s = step->session;
	const struct target *t = &s->target;
	const struct launcher *launcher = target_launcher(t);
	struct running_server own = { 0 };
	const struct running_server *running = &t->seen.running;
	struct environment e = { 0 };

	if (!t->is_connected || t->simulated || step->params.resume)
		return;
	/* The observation has not looked for a router, or for a server of no known kind. */
	if (!running->listener.is_local && (t->launcher || t->server.router)) {
		running_server_find(&own, s->loop, &target_endpoint(t)->url);
		running = &own;
	}
	describe_launch(&e, s, running);
	if (launcher && launcher->log.path)
		gpus_in_log(launcher->log.path, &e.logged_gpus);
	/* A local port may be a tunnel's; only the server's own process shows that it runs here. */
	if (running->process.pid)
		describe_machine(&e);
	environment_store(&e, &step->dir, &(struct error){ 0 });
	environment_release(&e);
	running_server_release(&own);
}
