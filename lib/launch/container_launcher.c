#include "launch/container_launcher.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/container_copy.h"
#include "input/data.h"
#include "launch/shell_server.h"

/* What the replacement of a container that was made with --rm is called while both exist. */
#define SPARE_SUFFIX "-qwendiag-spare"

#define GIVE_COMMAND "stop it yourself, and give its command with --server"

enum { CREATE_SECONDS = 120, REMOVAL_SECONDS = 120 };

struct original {
	char *engine, *name, *spare;
	struct container_copy copy;
	pid_t pid; /* when it was found */
	bool needs_spare, has_spare;
	bool is_stopped; /* and is there under its name, ready to be started */
	struct error failure;
	struct shell_server trial;
};

static char *command_of(const struct original *o, const char *verb, const char *name)
{
	struct buf text = { 0 };

	buf_addf(&text, "%s %s --name", o->engine, verb);
	quote_argument(&text, name);
	buf_adds(&text, o->copy.text);
	return buf_detach(&text);
}

static bool exists(const struct launcher *l, const char *name)
{
	const struct original *o = l->own;

	return engine_run(l->loop, o->engine, "container inspect", name, NULL, NULL) == 0;
}

static pid_t running_pid(const struct launcher *l)
{
	const struct original *o = l->own;
	struct container c;
	pid_t pid = container_inspect(&c, l->loop, o->engine, o->name, NULL) == 0 ? c.pid : 0;

	container_release(&c);
	return pid;
}

/* The spare also holds on to the anonymous volumes, which would go with the original. */
static int create_spare(struct launcher *l, struct error *err)
{
	struct original *o = l->own;
	char *command = command_of(o, "create", o->spare);
	struct strlist argv = shell_argv(command, NULL);
	struct buf errors = { 0 };

	/* A killed run may have left one, for a container that the user has replaced since. */
	engine_run(l->loop, o->engine, "rm", o->spare, NULL, NULL);

	int code = proc_run(l->loop, &argv, o->copy.hidden, CREATE_SECONDS, NULL, &errors);

	o->has_spare = !code;
	if (code)
		error_setup(
			err,
			"%s was made with --rm, and no replacement for it can be created (%.*s), "
			"so it was left alone: " GIVE_COMMAND,
			l->owner, (int)strcspn(buf_str(&errors), "\n"), buf_str(&errors));
	buf_release(&errors);
	strlist_release(&argv);
	free(command);
	return code ? -1 : 0;
}

/* The engine frees the name some time after `stop` has returned. */
static int rename_spare(struct launcher *l, struct error *err)
{
	const struct original *o = l->own;
	char *words = xasprintf("rename %s", o->spare);
	double deadline = clock_seconds() + REMOVAL_SECONDS;

	while (exists(l, o->name) && clock_seconds() < deadline)
		loop_linger(l->loop, 0.1);

	int rc = engine_run(l->loop, o->engine, words, o->name, NULL, err);

	free(words);
	return rc;
}

/* `stop` fails for one that has died and removed itself. */
static int stop_original(struct launcher *l, struct error *err)
{
	struct original *o = l->own;

	if (o->needs_spare && create_spare(l, err) < 0)
		return -1;
	if (engine_run(l->loop, o->engine, "stop", o->name, NULL, err) < 0 && running_pid(l))
		return -1;
	return o->has_spare ? rename_spare(l, err) : 0;
}

static void take_log(struct launcher *l)
{
	const struct original *o = l->own;
	struct strlist argv = shell_argv("exec \"$0\" logs --tail 50000 \"$1\" 2>&1", o->engine);
	struct buf out = { 0 };

	strlist_add(&argv, o->name);
	if (proc_run(l->loop, &argv, NULL, CREATE_SECONDS, &out, NULL) == 0)
		server_log_add(&l->log, false, buf_str(&out), out.len);
	buf_release(&out);
	strlist_release(&argv);
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct original *o = l->own;

	(void)edits;
	o->is_stopped = true;
	return shell_server_start(&o->trial, l, launch, err);
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	struct original *o = l->own;
	struct container c;

	if (o->is_stopped)
		return shell_server_has_ended(&o->trial, how);
	if (container_inspect(&c, l->loop, o->engine, o->name, NULL) < 0) {
		/* An engine that still lists containers has removed this one. */
		bool is_gone = engine_run(l->loop, o->engine, "ps", "-q", NULL, NULL) == 0;

		buf_adds(how, is_gone ? "ended, and its container is gone" : "");
		return is_gone;
	}

	const cJSON *state = json_get(c.inspected, "State");
	bool ended = c.pid != o->pid;

	if (ended && c.pid)
		buf_adds(how, "ended, and its engine started it again");
	else if (ended && json_true(state, "OOMKilled"))
		buf_adds(how, "was killed because it ran out of memory");
	else if (ended)
		proc_describe_exit(how, (int)(json_integer(state, "ExitCode", 0) % 256));
	container_release(&c);
	return ended;
}

static bool finds_running(struct launcher *l)
{
	return running_pid(l) > 0;
}

static void inherit(struct launcher *l, const struct launch_config *launch)
{
	(void)launch;
	containers_remove_trials(l->loop, ((struct original *)l->own)->name);
}

static int restore(struct launcher *l, struct error *err)
{
	struct original *o = l->own;

	if (!l->found_running)
		return 0;
	if (o->is_stopped)
		launcher_port_clears(l);
	if (engine_run(l->loop, o->engine, "start", o->name, NULL, err) == 0)
		return 0;
	return error_append(err, "; your server is down, so run '%s start %s'", o->engine,
	                    o->has_spare && !o->is_stopped ? o->spare : o->name);
}

static char *recipe(struct launcher *l, const struct strlist *edits)
{
	struct launch_config launch;
	char *text = launcher_prepare(l, edits, &launch, &(struct error){ 0 }) < 0
	                     ? NULL
	                     : xasprintf("# Remove the old container first, and export what is "
	                                 "passed as -e NAME.\n%s",
	                                 launch.command);

	launch_config_release(&launch);
	return text;
}

static void release(struct launcher *l)
{
	struct original *o = l->own;

	container_copy_release(&o->copy);
	free(o->engine);
	free(o->name);
	free(o->spare);
	free(o);
}

static void stop(struct launcher *l)
{
	struct original *o = l->own;

	shell_server_stop(&o->trial, l->loop);
	if (o->is_stopped)
		return;
	take_log(l);
	o->is_stopped = stop_original(l, &o->failure) == 0;
	if (o->is_stopped)
		o->failure.kind = 0;
}

static int check_stopped(struct launcher *l, struct error *err)
{
	const struct original *o = l->own;

	return o->failure.kind ? error_input(err, "%s", o->failure.message) : 0;
}

static void find_mismatch(struct launcher *l, const struct container *c)
{
	const struct original *o = l->own;

	if (c->is_trial)
		l->mismatch = xasprintf("%s is one that qwendiag made for a trial; --resume that "
		                        "run, or remove it and start your own",
		                        l->owner);
	else if (o->copy.unknown)
		l->mismatch =
			xasprintf("%s has a setting that qwendiag cannot copy (%s); " GIVE_COMMAND,
		                  l->owner, o->copy.unknown);
	else
		launcher_check_container(l, c);
}

static cJSON *environment_with(const cJSON *hidden)
{
	cJSON *env = proc_own_environment();

	json_patch(env, hidden);
	json_foreach(variable, hidden)
		if (cJSON_IsString(variable) &&
		    secret_is_likely(variable->string, variable->valuestring) &&
		    !text_mentions(variable->string, "file|path|dir"))
			secret_add(variable->valuestring);
	return env;
}

/* A pull may have given the tag to a newer image since the container was made. */
static void read_container(struct launcher *l, const struct container *c)
{
	struct original *o = l->own;
	const char *id = json_string_or(c->inspected, "Image", ""),
		   *tag = json_string_or(json_get(c->inspected, "Config"), "Image", id);
	cJSON *image = container_image(l->loop, c->engine, id),
	      *tagged = container_image(l->loop, c->engine, tag);
	const char *digest = text_or(cJSON_GetStringValue(json_at(image, "RepoDigests.0")), id);
	bool is_same = text_equal(json_string(image, "Id"), json_string(tagged, "Id"));

	o->copy = container_copy_read(c->inspected, image, is_same ? tag : digest);
	if (!image && !o->copy.unknown)
		o->copy.unknown = xstrdup("its image, which is gone");

	char *command = command_of(o, "run -d", o->name);

	launch_config_init(&l->base, CONFIG_SHELL, command);
	l->base.inherited = environment_with(o->copy.hidden);
	free(command);
	cJSON_Delete(image);
	cJSON_Delete(tagged);
}

static int find_container(struct container *c, struct loop *loop, const char *engine,
                          const char *name, struct error *err)
{
	char *spare = xasprintf("%s" SPARE_SUFFIX, name);
	int rc = container_inspect(c, loop, engine, name, err);

	if (rc < 0)
		rc = container_inspect(c, loop, engine, spare, NULL);
	free(spare);
	return rc;
}

struct launcher *launcher_for_container(struct loop *loop, const char *engine, const char *name,
                                        struct error *err)
{
	static const struct launcher_kind kind = {
		.start = start,
		.has_ended = has_ended,
		.stop = stop,
		.check_stopped = check_stopped,
		.inherit = inherit,
		.finds_running = finds_running,
		.restore = restore,
		.recipe = recipe,
		.release = release,
	};
	struct container c;

	if (!data_has(json_get(data_file("containers"), "controlled"), engine)) {
		error_input(err, "'%s' is not a container engine; use docker or podman", engine);
		return NULL;
	}
	if (find_container(&c, loop, engine, name, err) < 0)
		return NULL;

	struct original *o = xcalloc(1, sizeof(*o));
	struct launcher *l = launcher_new(&kind, o, loop);
	size_t suffix = text_ends(c.name, SPARE_SUFFIX) ? strlen(SPARE_SUFFIX) : 0;

	o->engine = xstrdup(engine);
	o->trial.owner = o->name = xstrndup(c.name, strlen(c.name) - suffix);
	o->spare = xasprintf("%s" SPARE_SUFFIX, o->name);
	o->pid = c.pid;
	o->has_spare = suffix > 0;
	/* One that is not running is a replacement already. */
	o->needs_spare =
		c.is_running && json_true(json_get(c.inspected, "HostConfig"), "AutoRemove");
	l->owner = xasprintf("the container '%s'", o->name);
	if (o->needs_spare)
		l->caution = xstrdup("it was made with --rm, so a restart loses what it has "
		                     "written outside its volumes");
	read_container(l, &c);
	l->url = container_url(&c, launch_config_port(&l->base));
	find_mismatch(l, &c);
	container_release(&c);
	return l;
}
