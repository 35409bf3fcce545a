#include "launch/container.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "input/data.h"

#define COMPOSE_LABEL "com.docker.compose."

enum { LIST_SECONDS = 5, COMMAND_SECONDS = 15 * 60, LONGEST_COMPLAINT = 400 };

char *program_find(const char *name, const char *folders)
{
	struct strlist list = { 0 };
	char *path = NULL;

	strlist_split(&list, text_or(folders, ""), ':');
	for (size_t i = 0; i < list.count && !path; i++) {
		path = path_join(list.items[i], name);
		if (access(path, X_OK) < 0 || dir_exists(path))
			xtake(&path, NULL);
	}
	strlist_release(&list);
	return path;
}

static int run(struct loop *loop, const char *engine, const char *words, const struct strlist *more,
               double seconds, struct buf *out, struct error *err)
{
	struct strlist argv = { 0 };
	struct buf errors = { 0 };

	strlist_add(&argv, engine);
	strlist_split(&argv, words, ' ');
	strlist_extend(&argv, more);

	int code = proc_run(loop, &argv, NULL, seconds, out, &errors);
	const char *said = code == EXIT_TIMEOUT ? "it did not answer in time" : buf_str(&errors);
	size_t len = MIN(strlen(said), LONGEST_COMPLAINT);

	text_trim(&said, &len);
	if (code && err)
		error_setup(err, "'%s %s' failed: %.*s", engine, argv.items[1], (int)len, said);
	buf_release(&errors);
	strlist_release(&argv);
	return code ? -1 : 0;
}

int engine_run(struct loop *loop, const char *engine, const char *words, const char *last,
               struct buf *out, struct error *err)
{
	struct strlist more = { 0 };

	strlist_add(&more, last);

	int rc = run(loop, engine, words, &more, COMMAND_SECONDS, out, err);

	strlist_release(&more);
	return rc;
}

/* The first of the objects that an `inspect` prints. */
static cJSON *inspect_one(struct loop *loop, const char *engine, const char *words,
                          const char *name, struct error *err)
{
	struct buf out = { 0 };
	int rc = engine_run(loop, engine, words, name, &out, err);
	cJSON *all = json_parse(buf_str(&out), out.len, JSON_LENIENT, NULL);
	cJSON *first = cJSON_IsObject(json_first(all)) ? json_copy(json_first(all)) : NULL;

	if (!first && rc == 0 && err)
		error_setup(err, "'%s %s' printed no JSON", engine, words);
	cJSON_Delete(all);
	buf_release(&out);
	return first;
}

cJSON *container_image(struct loop *loop, const char *engine, const char *name)
{
	return inspect_one(loop, engine, "image inspect --", name, NULL);
}

const char *container_label(const struct container *c, const char *name)
{
	return json_string(json_at(c->inspected, "Config.Labels"), name);
}

static struct container describe(const char *engine, cJSON *inspected)
{
	const cJSON *state = json_get(inspected, "State");
	struct container c = {
		engine,
		inspected,
		json_string_or(inspected, "Id", ""),
		json_string_or(inspected, "Name", ""),
		(pid_t)json_integer(state, "Pid", 0),
		json_true(state, "Running"),
		text_equal(json_string(json_get(inspected, "HostConfig"), "NetworkMode"), "host"),
		json_true(json_get(inspected, "Config"), "AttachStdout"),
	};

	c.name += *c.name == '/';
	if (!text_equal(container_label(&c, COMPOSE_LABEL "oneoff"), "True")) {
		c.project = container_label(&c, COMPOSE_LABEL "project");
		c.service = container_label(&c, COMPOSE_LABEL "service");
		c.config_files = container_label(&c, COMPOSE_LABEL "project.config_files");
		c.env_files = container_label(&c, COMPOSE_LABEL "project.environment_file");
		c.working_dir = container_label(&c, COMPOSE_LABEL "project.working_dir");
	}
	c.is_attached &= !c.project;
	c.is_trial = container_label(&c, TRIAL_LABEL) || text_ends(c.config_files, TRIAL_OVERRIDE);
	return c;
}

int container_inspect(struct container *c, struct loop *loop, const char *engine, const char *name,
                      struct error *err)
{
	cJSON *inspected = inspect_one(loop, engine, "container inspect --", name, err);

	*c = describe(engine, inspected);
	return inspected ? 0 : -1;
}

void container_release(struct container *c)
{
	cJSON_Delete(c->inspected);
	*c = (struct container){ 0 };
}

/* `docker` may be Podman under another name. */
static bool is_listed(const struct container_list *list, const char *id)
{
	for (size_t i = 0; i < list->count; i++)
		if (text_equal(list->items[i].id, id))
			return true;
	return false;
}

static void list_engine(struct container_list *list, struct loop *loop, const char *engine,
                        const char *words, const struct strlist *filter)
{
	struct buf ids = { 0 }, out = { 0 };
	struct strlist names = { 0 };
	struct error err;
	int rc = run(loop, engine, words, filter, LIST_SECONDS, &ids, &err);

	strlist_split(&names, buf_str(&ids), '\n');
	if (rc == 0 && names.count)
		rc = run(loop, engine, "container inspect", &names, LIST_SECONDS, &out, &err);

	/* If one has gone meanwhile, `inspect` fails but still prints the others. */
	cJSON *all = json_parse(buf_str(&out), out.len, JSON_LENIENT, NULL);

	if (rc < 0 && !all && !list->problem)
		list->problem = xstrdup(err.message);
	json_foreach(one, all)
		if (!is_listed(list, json_string(one, "Id")))
			*PUSH(list->items, list->count) = describe(engine, json_copy(one));
	cJSON_Delete(all);
	strlist_release(&names);
	buf_release(&ids);
	buf_release(&out);
}

/* owner is NULL for the containers of anyone. */
static struct container_list list_all(struct loop *loop, const char *words, const char *owner)
{
	struct container_list list = { 0 };
	struct strlist filter = { 0 };

	if (owner)
		strlist_addf(&filter, "--filter=label=" TRIAL_LABEL "=%s", owner);
	json_foreach(engine, json_get(data_file("containers"), "controlled")) {
		char *path = program_find(engine->valuestring, getenv("PATH"));

		if (path)
			list_engine(&list, loop, engine->valuestring, words, &filter);
		list.has_engine |= path != NULL;
		free(path);
	}
	strlist_release(&filter);
	return list;
}

struct container_list containers_running(struct loop *loop)
{
	return list_all(loop, "ps -q", NULL);
}

void container_list_release(struct container_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		container_release(&list->items[i]);
	free(list->items);
	free(list->problem);
	*list = (struct container_list){ 0 };
}

static int number_in(const char *text)
{
	return (int)strtol(text_or(text, ""), NULL, 10);
}

static bool reaches(const char *host, const char *address)
{
	if (!host || !*address || text_is_one_of(address, "0.0.0.0 ::") ||
	    text_equal(host, address))
		return true;
	if (text_is_one_of(host, "localhost 0.0.0.0 ::"))
		return text_is_one_of(address, "127.0.0.1 ::1");
	/* Any other name stands for one of this machine's addresses. */
	return is_alpha(*host) && !strchr(host, ':');
}

int container_port_behind(const struct container *c, const char *host, int host_port)
{
	json_foreach(port, json_at(c->inspected, "NetworkSettings.Ports"))
		json_foreach(binding, text_ends(port->string, "/tcp") ? port : NULL)
			if (number_in(json_string(binding, "HostPort")) == host_port &&
			    reaches(host, json_string_or(binding, "HostIp", "")))
				return number_in(port->string);
	return 0;
}

char *container_url(const struct container *c, int port)
{
	const cJSON *ports = json_at(c->inspected, "HostConfig.PortBindings");
	const cJSON *binding = cJSON_GetArraySize(ports) == 1 ? json_first(ports->child) : NULL;

	json_foreach(each, ports)
		if (text_ends(each->string, "/tcp") && number_in(each->string) == port)
			binding = json_first(each);

	const char *host = c->uses_host_network ? "" : json_string_or(binding, "HostIp", "");
	int outside = c->uses_host_network ? port : number_in(json_string(binding, "HostPort"));

	if (!*host || text_is_one_of(host, "0.0.0.0 ::"))
		host = "127.0.0.1";
	return outside > 0 ? xasprintf(strchr(host, ':') ? "http://[%s]:%d/v1" : "http://%s:%d/v1",
	                               host, outside)
	                   : NULL;
}

/* Takes the files that one of Compose's labels lists. Returns any that is gone, to be freed. */
static char *take_label(cJSON *project, const char *key, const char *label)
{
	struct strlist paths = { 0 };
	char *missing = NULL;

	strlist_split(&paths, text_or(label, ""), ',');
	for (size_t i = 0; i < paths.count && !missing; i++)
		missing = file_exists(paths.items[i]) ? NULL : xstrdup(paths.items[i]);
	if (paths.count)
		json_set(project, key, json_new_strings(&paths));
	strlist_release(&paths);
	return missing;
}

char *container_take_project(cJSON *project, const struct container *container)
{
	if (container->is_trial)
		return xstrdup("the running container is one that qwendiag changed, and has "
		               "not put back; --resume that run, or bring the service up again");

	char *missing = take_label(project, "files", container->config_files);

	if (!missing)
		missing = take_label(project, "env_files", container->env_files);
	if (container->project)
		json_set_string(project, "name", container->project);
	if (container->working_dir)
		json_set_string(project, "folder", container->working_dir);
	if (missing)
		xtake(&missing,
		      xasprintf("the running container was made from '%s', which is not "
		                "there; bring the service up again from the files that you have",
		                missing));
	return missing;
}

void containers_remove_trials(struct loop *loop, const char *owner)
{
	struct container_list list = list_all(loop, "ps -aq", owner);

	for (size_t i = 0; i < list.count; i++)
		engine_run(loop, list.items[i].engine, "rm -f -v", list.items[i].id, NULL, NULL);
	container_list_release(&list);
}
