/* Starting a server through docker compose. The user's files are only ever read. */
#include "launch/compose_launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "config/compose_file.h"
#include "config/service.h"
#include "config/service_drift.h"
#include "launch/container_launcher.h"

enum { QUERY_SECONDS = 120, UP_SECONDS = 2 * 60 * 60 /* it may pull an image */ };

struct compose {
	const char *program;
	bool all_profiles;
	char *name;       /* of the service */
	cJSON *config;    /* as the last reread() saw it */
	cJSON *variables; /* the edits of the environment, which compose may put into the file */
	char *folder;     /* private, since an override can hold a key */
	char *override;
	struct strlist already_running; /* names of services */
	bool logs_taken;
	char *drift;
};

static const cJSON *service_in(const struct compose *c, const cJSON *config)
{
	return json_get(json_get(config, "services"), c->name);
}

enum { PLAIN = 0, OVERRIDDEN = 1 << 0, WITH_VARIABLES = 1 << 1 };

static void add_if_given(struct strlist *argv, const char *option, const char *value)
{
	if (value) {
		strlist_add(argv, option);
		strlist_add(argv, value);
	}
}

static void add_each(struct strlist *argv, const char *option, const cJSON *paths)
{
	json_foreach(path, paths)
		add_if_given(argv, option, text_or(cJSON_GetStringValue(path), ""));
}

/* Runs compose with these words, then the service's name if it is given. err may be NULL. */
static int compose(struct launcher *l, unsigned how, const char *words, const char *service,
                   struct buf *out, struct error *err)
{
	const struct compose *c = l->own;
	struct strlist argv = { 0 };
	struct buf errors = { 0 };

	strlist_split(&argv, c->program, ' ');
	add_if_given(&argv, "-p", json_string(l->project, "name"));
	add_if_given(&argv, "--project-directory", json_string(l->project, "folder"));
	add_each(&argv, "-f", json_array(l->project, "files"));
	add_each(&argv, "--env-file", json_array(l->project, "env_files"));
	if (c->all_profiles)
		strlist_split(&argv, "--profile *", ' ');
	add_if_given(&argv, "-f", how & OVERRIDDEN ? c->override : NULL);
	strlist_split(&argv, words, ' ');
	if (service)
		strlist_add(&argv, service);

	bool is_up = text_starts(words, "up"), is_trial = is_up && how & OVERRIDDEN;
	double seconds = is_trial && l->deadline ? l->deadline - clock_seconds()
	                 : is_up                 ? UP_SECONDS
	                                         : QUERY_SECONDS;
	int code = (is_trial ? proc_try : proc_run)(l->loop, &argv, how ? c->variables : NULL,
	                                            seconds, out, &errors);
	const char *said = buf_str(&errors) + errors.len - MIN(errors.len, 600);
	size_t len = strlen(said);

	text_trim(&said, &len);
	if (code && err)
		error_setup(err, "'docker compose %s' failed: %.*s", words, (int)len, said);
	buf_release(&errors);
	strlist_release(&argv);
	return code ? -1 : 0;
}

static cJSON *read_config(struct launcher *l, unsigned how, const char *words, struct error *err)
{
	struct buf out = { 0 };
	cJSON *config = NULL;

	if (compose(l, how, words, NULL, &out, err) == 0 &&
	    !(config = json_parse(buf_str(&out), out.len, JSON_LENIENT, NULL)) && err)
		error_setup(
			err,
			"'docker compose %s' printed no JSON; compose 2.24.4 or later is needed",
			words);
	buf_release(&out);
	return config;
}

static void collect_variables(struct compose *c, const struct strlist *edits)
{
	cJSON_Delete(c->variables);
	c->variables = json_new_object();
	for (size_t i = 0; i < edits->count; i++) {
		const char *text = strchr(edits->items[i], ':') + 1;
		char *name = xstrndup(text, strcspn(text, "="));

		/* A new PATH or HOME is meant for the container, not for docker itself. */
		bool affects_docker = text_is_one_of(name, "PATH HOME") ||
		                      text_starts(name, "DOCKER_") || text_starts(name, "LD_");

		if (!affects_docker && text_starts(edits->items[i], "env:"))
			json_set_string(c->variables, name, text + strlen(name) + 1);
		else if (!affects_docker && text_starts(edits->items[i], "unset-env:"))
			json_set_string(c->variables, name, NULL);
		free(name);
	}
}

static int reread(struct launcher *l, const struct strlist *edits, struct launch_config *launch,
                  struct error *err)
{
	struct compose *c = l->own;

	collect_variables(c, edits);

	cJSON *config = read_config(l, WITH_VARIABLES, "config --format json", err);

	if (!config)
		return -1;
	if (!service_in(c, config)) {
		cJSON_Delete(config);
		return error_setup(err, "with that change there is no service '%s'", c->name);
	}
	cJSON_Delete(c->config);
	c->config = config;
	launch_config_release(launch);
	service_read(launch, service_in(c, config), NULL);
	launch->dialect = l->base.dialect;
	return 0;
}

static int write_override(struct compose *c, const struct launch_config *launch, struct error *err)
{
	struct buf yaml = { 0 };

	if (!c->folder) {
		c->folder = dir_make_temporary(NULL, err);
		if (!c->folder)
			return -1;
		c->override = path_join(c->folder, TRIAL_OVERRIDE);
	}

	char *text = service_override(service_in(c, c->config), launch, true);

	buf_adds(&yaml, text);
	free(text);

	int rc = file_write(c->override, &yaml, err);

	buf_release(&yaml);
	return rc;
}

static int start(struct launcher *l, const struct launch_config *launch,
                 const struct strlist *edits, struct error *err)
{
	struct compose *c = l->own;

	(void)edits;
	c->logs_taken = false;
	if (write_override(c, launch, err) < 0)
		return -1;
	return compose(l, OVERRIDDEN, "up -d --force-recreate", c->name, NULL, err);
}

static void take_logs(struct launcher *l)
{
	struct compose *c = l->own;
	struct buf out = { 0 };

	if (!c->logs_taken)
		compose(l, OVERRIDDEN, "logs --no-color --no-log-prefix --tail 50000", c->name,
		        &out, NULL);
	server_log_add(&l->log, false, buf_str(&out), out.len);
	c->logs_taken = true;
	buf_release(&out);
}

static bool was_killed_for_memory(const struct launcher *l, const char *id)
{
	struct container container;
	bool killed = container_inspect(&container, l->loop, "docker", id, NULL) == 0 &&
	              json_true(json_get(container.inspected, "State"), "OOMKilled");

	container_release(&container);
	return killed;
}

static bool has_ended(struct launcher *l, struct buf *how)
{
	const struct compose *c = l->own;
	struct buf out = { 0 };

	compose(l, OVERRIDDEN, "ps -a --format json", c->name, &out, NULL);

	/* Older versions print an array, and newer ones an object a line. */
	const char *first = buf_str(&out) + strcspn(buf_str(&out), "{");
	cJSON *container = json_parse(first, json_extent(first, strlen(first)), JSON_LENIENT, NULL);
	bool ended = text_is_one_of(json_string(container, "State"), "exited dead restarting");

	if (ended && was_killed_for_memory(l, json_string_or(container, "ID", c->name)))
		buf_adds(how, "was killed because it ran out of memory");
	else if (ended)
		proc_describe_exit(how, (int)(json_integer(container, "ExitCode", 0) % 256));
	if (ended)
		take_logs(l);
	cJSON_Delete(container);
	buf_release(&out);
	return ended;
}

static void stop(struct launcher *l)
{
	take_logs(l);
	compose(l, OVERRIDDEN, "stop", ((const struct compose *)l->own)->name, NULL, NULL);
}

static void list_running(struct launcher *l, struct strlist *names)
{
	struct buf out = { 0 };

	compose(l, PLAIN, "ps --services --status running", NULL, &out, NULL);
	strlist_split(names, buf_str(&out), '\n');
	buf_release(&out);
}

/* The id of the service's running container, to be freed; or NULL. */
static char *running_container(struct launcher *l)
{
	struct buf out = { 0 };

	compose(l, PLAIN, "ps -q --status running", ((const struct compose *)l->own)->name, &out,
	        NULL);

	size_t len = strcspn(buf_str(&out), " \r\n");
	char *id = len ? xstrndup(out.data, len) : NULL;

	buf_release(&out);
	return id;
}

static bool inspect_running(struct launcher *l, struct container *container)
{
	char *id = running_container(l);
	bool found = id && container_inspect(container, l->loop, "docker", id, NULL) == 0;

	free(id);
	return found;
}

static bool finds_running(struct launcher *l)
{
	struct compose *c = l->own;
	char *id = running_container(l);
	bool running = id != NULL;

	list_running(l, &c->already_running);
	free(id);
	return running;
}

/* Which of the other services the killed run brought up is not known, so they all stay. */
static void inherit(struct launcher *l, const struct launch_config *launch)
{
	(void)launch;
	list_running(l, &((struct compose *)l->own)->already_running);
}

static int restore(struct launcher *l, struct error *err)
{
	struct compose *c = l->own;
	struct strlist running = { 0 };

	c->logs_taken = false;
	if (l->found_running)
		return compose(l, PLAIN, "up -d --force-recreate", c->name, NULL, err) == 0
		               ? 0
		               : error_append(err, "; your service is down, so start it again");

	/* A later `compose start` must not bring back a container with the test's changes in it. */
	compose(l, PLAIN, "rm -f", c->name, NULL, NULL);
	list_running(l, &running);
	for (size_t i = 0; i < running.count; i++)
		if (!strlist_has(&c->already_running, running.items[i]) &&
		    json_get(json_get(c->config, "services"), running.items[i]))
			compose(l, PLAIN, "stop", running.items[i], NULL, NULL);
	strlist_release(&running);
	return 0;
}

/* An override of the unedited file, so that it also holds what a variable would change. */
static char *recipe(struct launcher *l, const struct strlist *edits)
{
	struct compose *c = l->own;
	struct launch_config launch;
	struct error ignored;
	cJSON *config = launcher_prepare(l, edits, &launch, &ignored) == 0
	                        ? read_config(l, PLAIN, "config --format json", NULL)
	                        : NULL;
	char *override = service_in(c, config)
	                         ? service_override(service_in(c, config), &launch, false)
	                         : NULL;

	cJSON_Delete(config);
	launch_config_release(&launch);
	return override;
}

static void release(struct launcher *l)
{
	struct compose *c = l->own;

	if (c->folder)
		path_remove(c->folder);
	strlist_release(&c->already_running);
	cJSON_Delete(c->config);
	cJSON_Delete(c->variables);
	free(c->name);
	free(c->drift);
	free(c->folder);
	free(c->override);
	free(c);
}

static int find_program(struct launcher *l, const struct strlist *files, struct error *err)
{
	static const char *const programs[] = { "docker compose", "docker-compose" };
	struct compose *c = l->own;

	for (size_t i = 0; i < files->count; i++)
		if (!file_exists(files->items[i]))
			return error_input(err, "there is no compose file '%s'", files->items[i]);
	for (size_t i = 0; i < ARRAY_LEN(programs); i++) {
		c->program = programs[i];
		if (compose(l, PLAIN, "version", NULL, NULL, NULL) == 0)
			return 0;
	}
	return error_setup(
		err,
		"neither 'docker compose' nor 'docker-compose' runs here; install Docker Compose");
}

static int read_service(struct launcher *l, const char *wanted, struct error *err)
{
	struct compose *c = l->own;

	cJSON_Delete(c->config);
	/* A service with a profile is left out of the configuration unless that is active. */
	c->config = read_config(l, PLAIN, "config --format json", err);

	const cJSON *active = json_get(c->config, "services");

	if (c->config && !(wanted ? json_get(active, wanted) : json_first(active))) {
		c->all_profiles = true;
		cJSON_Delete(c->config);
		c->config = read_config(l, PLAIN, "config --format json", err);
	}

	const cJSON *service =
		c->config ? service_choose(json_get(c->config, "services"), wanted, err) : NULL;

	if (!service) {
		err->kind = ERROR_INPUT;
		return -1;
	}
	xreplace(&c->name, service->string);
	xtake(&l->owner, xasprintf("the service '%s' of the compose project '%s'", c->name,
	                           json_string_or(c->config, "name", "")));

	cJSON *raw = read_config(l, PLAIN, "config --no-interpolate --format json", NULL);

	launch_config_release(&l->base);
	free(l->url);
	service_read(&l->base, service, service_in(c, raw));
	l->url = service_url(service, &l->base);
	cJSON_Delete(raw);
	return 0;
}

static cJSON *project_of_files(const struct strlist *given)
{
	cJSON *project = json_new_object(), *paths = json_set(project, "files", json_new_array());
	struct strlist files = { 0 };

	strlist_extend(&files, given);
	compose_add_implied(&files);
	for (size_t i = 0; i < files.count; i++) {
		char *path = path_absolute(files.items[i]);

		json_push(paths, json_new_string(path));
		free(path);
	}
	strlist_release(&files);
	return project;
}

static void compare_with_container(struct launcher *l, const struct container *container)
{
	struct compose *c = l->own;
	const char *built = json_string_or(json_get(container->inspected, "Config"), "Image", "");
	cJSON *image = container_image(l->loop, "docker",
	                               json_string_or(service_in(c, c->config), "image", built));
	char *what = service_drift(c->config, c->name, container->inspected, image);

	launcher_check_container(l, container);
	if (what)
		c->drift = xasprintf("the running container differs in %s from what its compose "
		                     "files give now, so bringing it up again will change it",
		                     what);
	cJSON_Delete(image);
	free(what);
}

const char *launcher_drift(const struct launcher *l)
{
	return l->kind->start == start ? ((const struct compose *)l->own)->drift : NULL;
}

const char *launcher_compose_service(const struct launcher *l)
{
	return l->kind->start == start ? ((const struct compose *)l->own)->name : NULL;
}

static void move_paths(cJSON *node, const char *from, const char *to)
{
	if (cJSON_IsString(node) && text_starts(node->valuestring, from) &&
	    node->valuestring[strlen(from)] == '/')
		xtake(&node->valuestring, xasprintf("%s%s", to, node->valuestring + strlen(from)));
	json_foreach(child, node)
		move_paths(child, from, to);
}

cJSON *launcher_compose_config(struct launcher *l, const char *root, const struct strlist *edits,
                               struct error *err)
{
	struct compose c = *(struct compose *)l->own;
	struct launcher moved = { .own = &c, .loop = l->loop, .project = json_copy(l->project) };

	c.all_profiles = true;
	c.variables = NULL;
	collect_variables(&c, edits);
	move_paths(moved.project, "", root);

	cJSON *config = read_config(&moved, WITH_VARIABLES, "config --format json", err);

	move_paths(config, root, "");
	cJSON_Delete(moved.project);
	cJSON_Delete(c.variables);
	return config;
}

/* Compose itself does not see a container that was brought up under another project name. */
static bool inspect_renamed(struct launcher *l, struct container *found)
{
	const struct compose *c = l->own;
	const char *file = cJSON_GetStringValue(json_at(l->project, "files.0"));
	const char *colon = l->url ? strrchr(l->url, ':') : NULL;
	int port = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
	struct container_list list = containers_running(l->loop);

	for (size_t i = 0; i < list.count && file && !found->inspected; i++) {
		struct container *one = &list.items[i];

		if (text_equal(one->engine, "docker") && text_equal(one->service, c->name) &&
		    text_starts(one->config_files, file) &&
		    (one->uses_host_network || container_port_behind(one, NULL, port))) {
			*found = *one;
			one->inspected = NULL;
		}
	}
	container_list_release(&list);
	return found->inspected != NULL;
}

int launcher_follow_container(struct launcher *l, struct error *err)
{
	struct container container = { 0 };

	if (!inspect_running(l, &container) && !inspect_renamed(l, &container))
		return 0;

	char *name = xstrdup(((struct compose *)l->own)->name);
	cJSON *project = json_copy(l->project);
	int rc = 0;

	l->mismatch = container_take_project(project, &container);
	if (!l->mismatch) {
		json_merge(l->project, project);
		rc = read_service(l, name, err);
	} else if (container.project) {
		json_set_string(l->project, "name", container.project);
	}
	if (!l->mismatch && rc == 0)
		compare_with_container(l, &container);
	container_release(&container);
	cJSON_Delete(project);
	free(name);
	return rc;
}

struct launcher *launcher_for_service(struct loop *loop, const struct container *container,
                                      struct error *err)
{
	cJSON *project = json_new_object();
	char *obstacle = container_take_project(project, container);
	struct launcher *l = NULL;

	if (obstacle)
		error_setup(err, "%s", obstacle);
	else if (!text_equal(container->engine, "docker") || !container->service ||
	         !json_get(project, "files"))
		error_setup(err, "the container '%s' is not a service of Docker Compose",
		            container->name);
	else
		l = launcher_for_compose(loop, &(struct strlist){ 0 }, container->service, project,
		                         err);
	if (l)
		compare_with_container(l, container);
	cJSON_Delete(project);
	free(obstacle);
	return l;
}

struct launcher *launcher_for_compose(struct loop *loop, const struct strlist *files,
                                      const char *service, const cJSON *project, struct error *err)
{
	static const struct launcher_kind kind = {
		.reread = reread,
		.start = start,
		.has_ended = has_ended,
		.stop = stop,
		.inherit = inherit,
		.finds_running = finds_running,
		.restore = restore,
		.recipe = recipe,
		.release = release,
		.poll_seconds = 2,
	};
	struct launcher *l = launcher_new(&kind, xcalloc(1, sizeof(struct compose)), loop);

	if (find_program(l, files, err) == 0) {
		l->project = project ? json_copy(project) : project_of_files(files);
		if (read_service(l, service, err) == 0)
			return l;
	}
	launcher_finish(l, err);
	return NULL;
}
