#include "config/compose_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "config/command.h"
#include "config/service.h"
#include "input/doc.h"
#include "input/dotenv.h"
#include "input/script.h"
#include "input/text_file.h"

#define UNREAD_KEY "x-qwendiag-unread"

enum { DEEPEST_DEFAULT = 16, ENV_MAX_BYTES = 1 << 20 };

/* Where variables come from, besides the environment. */
struct scope {
	const cJSON *dotenv;
	bool is_whole; /* so one that is not found is empty, rather than unknown */
};

static void substitute(struct buf *out, const char *text, struct scope scope, int depth);

static void add_variables(cJSON *variables, const char *text, struct scope scope)
{
	for (struct dotenv_entry entry = { 0 }; dotenv_next(text, &entry);) {
		struct buf value = { 0 };

		substitute(&value, buf_str(&entry.value), scope, 0);
		json_set_string(variables, buf_str(&entry.name), buf_str(&value));
		buf_release(&value);
	}
}

void compose_read_variables(cJSON *variables, const char *text)
{
	add_variables(variables, text, (struct scope){ variables, true });
}

/*
 * Adds the variables of a file, with "$$" for a dollar sign. Their values may use those in known.
 * False if it cannot be read.
 */
static bool read_variables(cJSON *variables, const char *path, const cJSON *known)
{
	struct buf text = { 0 };
	struct error ignored;
	bool is_read =
		file_exists(path) && file_read_within(path, ENV_MAX_BYTES, &text, &ignored) == 0;

	add_variables(variables, buf_str(&text), (struct scope){ known });
	buf_release(&text);
	return is_read;
}

static void read_dotenv(cJSON *variables, const char *folder)
{
	char *path = path_join(folder, ".env");

	read_variables(variables, path, variables);
	free(path);
}

static void add_found(struct strlist *paths, const char *folder, const char *names, char separator)
{
	struct strlist list = { 0 };

	strlist_split(&list, names, separator);
	for (size_t i = 0; i < list.count; i++) {
		char *path = *list.items[i] == '/' ? xstrdup(list.items[i])
		                                   : path_join(folder, list.items[i]);

		if (file_exists(path))
			strlist_add(paths, path);
		free(path);
	}
	strlist_release(&list);
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Of each kind Compose takes the first that is there, whatever the other is called. */
static void add_default_files(struct strlist *paths, const char *folder)
{
	static const char *const kinds[] = {
		"compose.yaml compose.yml docker-compose.yml docker-compose.yaml",
		("compose.override.yml compose.override.yaml docker-compose.override.yml "
		 "docker-compose.override.yaml"),
	};

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		struct strlist found = { 0 };

		add_found(&found, folder, kinds[i], ' ');
		if (found.count)
			strlist_add(paths, found.items[0]);
		strlist_release(&found);
	}
}

void compose_default_files(struct strlist *files)
{
	add_default_files(files, ".");
}

void compose_add_implied(struct strlist *files)
{
	if (files->count != 1)
		return;

	char *folder = path_dir(files->items[0]);
	cJSON *dotenv = json_new_object();
	struct strlist implied = { 0 };
	const char *listed = getenv("COMPOSE_FILE");

	read_dotenv(dotenv, folder);
	listed = listed ? listed : json_string(dotenv, "COMPOSE_FILE");
	if (listed)
		add_found(&implied, folder, listed, ':');
	else
		add_default_files(&implied, folder);
	for (size_t i = 1; i < implied.count && is_same_file(implied.items[0], files->items[0]);
	     i++)
		strlist_add(files, implied.items[i]);
	strlist_release(&implied);
	cJSON_Delete(dotenv);
	free(folder);
}

static const char *closing_brace(const char *p)
{
	for (int depth = 1; *p; p++) {
		depth += (*p == '{') - (*p == '}');
		if (!depth)
			break;
	}
	return p;
}

/* Adds the value of the $NAME or ${NAME...} whose dollar sign precedes p. Returns its end. */
static const char *add_variable(struct buf *out, const char *p, struct scope scope, int depth)
{
	bool braced = *p == '{';
	const char *start = p + braced, *sign = start;

	while (is_alnum(*sign) || *sign == '_')
		sign++;

	char *name = xstrndup(start, (size_t)(sign - start));
	const char *value = getenv(name), *end = braced ? closing_brace(sign) : sign;

	value = value ? value : json_string(scope.dotenv, name);

	bool set = value && (*value || !braced || *sign != ':');

	sign += braced && *sign == ':';
	if (sign < end && *sign == (set ? '+' : '-') && depth < DEEPEST_DEFAULT) {
		char *other = xstrndup(sign + 1, (size_t)(end - sign) - 1);

		substitute(out, other, scope, depth + 1);
		free(other);
	} else if (set && out->len + strlen(value) <= COMMAND_MAX_BYTES) {
		buf_adds(out, value);
	} else if (set || (!value && !scope.is_whole && (sign == end || *sign == '?'))) {
		/* It may be set where the server is started, so it stays in sight as unknown. */
		buf_addf(out, "$${%s}", name);
	}
	free(name);
	return end + (braced && *end);
}

static bool starts_variable(const char *p)
{
	return *p == '$' && (p[1] == '{' || p[1] == '_' || is_alpha(p[1]));
}

/* "$$" stays, as it does in what compose prints. */
static void substitute(struct buf *out, const char *text, struct scope scope, int depth)
{
	for (const char *p = text; *p;) {
		size_t plain = text_starts(p, "$$") ? 2 : 1;

		if (starts_variable(p)) {
			p = add_variable(out, p + 1, scope, depth);
		} else {
			buf_add(out, p, plain);
			p += plain;
		}
	}
}

const char *compose_read_piece(struct buf *out, const char *p, const cJSON *variables)
{
	struct buf value = { 0 };

	if (!starts_variable(p)) {
		buf_addc(out, *p);
		return p + (text_starts(p, "$$") ? 2 : 1);
	}
	p = add_variable(&value, p + 1, (struct scope){ variables, true }, 0);
	buf_replace(&value, "$$", "$");
	buf_adds(out, buf_str(&value));
	buf_release(&value);
	return p;
}

static char *text_of(const cJSON *scalar, const cJSON *dotenv)
{
	char *written = scalar->valuestring ? xstrdup(scalar->valuestring) : json_text(scalar);
	struct buf text = { 0 };

	substitute(&text, written, (struct scope){ dotenv }, 0);
	free(written);
	return buf_detach(&text);
}

/* A copy in which each scalar is text, with its variables put in. */
static cJSON *interpolated(const cJSON *node, const cJSON *dotenv)
{
	if (cJSON_IsNull(node))
		return json_new_string(NULL);
	if (cJSON_IsArray(node) || cJSON_IsObject(node)) {
		cJSON *copy = cJSON_IsArray(node) ? json_new_array() : json_new_object();

		json_foreach(child, node) {
			if (cJSON_IsArray(node))
				json_push(copy, interpolated(child, dotenv));
			else
				json_set(copy, child->string, interpolated(child, dotenv));
		}
		return copy;
	}

	char *text = text_of(node, dotenv);
	cJSON *copy = json_new_string(text);

	free(text);
	return copy;
}

static void map_environment(cJSON *service)
{
	struct strlist list = { 0 };

	if (!json_array(service, "environment"))
		return;
	json_strings(json_array(service, "environment"), &list);

	cJSON *map = json_set(service, "environment", json_new_object());

	for (size_t i = 0; i < list.count; i++) {
		char *equals = strchr(list.items[i], '=');

		if (equals)
			*equals = '\0';
		json_set_string(map, list.items[i], equals ? equals + 1 : NULL);
	}
	strlist_release(&list);
}

static cJSON *long_volume(const cJSON *volume, const char *folder)
{
	if (!cJSON_IsString(volume))
		return json_copy(volume);

	struct strlist parts = { 0 };
	cJSON *spelled = json_new_object();

	strlist_split(&parts, volume->valuestring, ':');
	if (parts.count > 1) {
		const char *given = parts.items[0];
		char *source = *given == '.' ? path_join(folder, given) : xstrdup(given);

		json_set_string(spelled, "type", strchr("./~$", *given) ? "bind" : "volume");
		json_set_string(spelled, "source", source);
		json_set_string(spelled, "target", parts.items[1]);
		free(source);
	}
	strlist_release(&parts);
	return spelled;
}

/* A later file adds to the volumes, the environment and its files, and replaces the rest. */
static void merge_services(cJSON *into, cJSON *from, const char *folder)
{
	json_foreach(service, from) {
		if (!cJSON_IsObject(service))
			continue;

		const cJSON *earlier = json_get(into, service->string);
		cJSON *volumes = json_new_array(), *files = json_new_array();

		json_foreach(volume, json_array(earlier, "volumes"))
			json_push(volumes, json_copy(volume));
		json_foreach(volume, json_array(service, "volumes"))
			json_push(volumes, long_volume(volume, folder));
		json_set(service, "volumes", volumes);

		if (json_string(service, "env_file"))
			json_wrap(json_get(service, "env_file"), NULL);
		json_foreach(file, json_array(earlier, "env_file"))
			json_push(files, json_copy(file));
		json_foreach(file, json_array(service, "env_file"))
			json_push(files, json_copy(file));
		json_set(service, "env_file", files);
		map_environment(service);
	}
	json_merge(into, from);
}

/* What the service sets itself outranks its files, and a later file an earlier one. */
static void add_env_files(cJSON *service, const cJSON *dotenv, const char *folder)
{
	cJSON *variables = json_new_object();

	json_foreach(file, json_array(service, "env_file")) {
		const char *given = json_string_or(file, "path", text_or(file->valuestring, ""));
		char *path = *given == '/' ? xstrdup(given) : path_join(folder, given);

		if (!read_variables(variables, path, dotenv) &&
		    !text_equal(json_string(file, "required"), "false"))
			compose_note_unread(service,
			                    "the variables in '%.200s', which could not be read",
			                    given);
		free(path);
	}
	json_foreach(variable, json_get(service, "environment")) {
		const char *name = variable->string;

		/* A name alone passes on the variable that Compose has. */
		if (name && cJSON_IsNull(variable))
			json_set_string(variables, name,
			                text_or(getenv(name), json_string(dotenv, name)));
		else if (name)
			json_set(variables, name, json_copy(variable));
	}
	json_set(service, "environment", variables);
}

/* The services of a project, as its files are added. */
struct project {
	char *folder;
	cJSON *dotenv, *services;
};

static struct project project_for(const char *first_file)
{
	struct project project = { path_dir(first_file), json_new_object(), json_new_object() };

	read_dotenv(project.dotenv, project.folder);
	return project;
}

static int add_services(struct project *project, const char *path, const char *text,
                        struct error *err)
{
	cJSON *documents =
		doc_parse_yaml(&(struct doc){ path, err, DOC_FOR_COMPOSE }, text, strlen(text));

	if (!documents)
		return -1;
	json_foreach(document, documents) {
		const cJSON *given = json_get(document, "services");
		cJSON *services =
			cJSON_IsObject(given) ? interpolated(given, project->dotenv) : NULL;

		if (services)
			merge_services(project->services, services, project->folder);
		cJSON_Delete(services);
	}
	cJSON_Delete(documents);
	return 0;
}

/* Gives its services, or NULL if rc is negative or there are none. Frees the rest. */
static cJSON *project_finish(struct project *project, int rc, const char *path, struct error *err)
{
	/* One file of several may have only volumes or networks. */
	if (rc == 0 && !project->services->child)
		rc = error_input(err, "%s has no 'services'; give a compose file",
		                 path_shown(path));
	json_foreach(service, project->services) {
		if (!cJSON_IsObject(service))
			continue;
		add_env_files(service, project->dotenv, project->folder);
		if (json_get(service, "extends"))
			compose_note_unread(
				service, "what extends brings in: only Docker Compose reads that");
	}
	free(project->folder);
	cJSON_Delete(project->dotenv);
	if (rc == 0)
		return project->services;
	cJSON_Delete(project->services);
	return NULL;
}

cJSON *compose_file_services(const struct strlist *files, struct error *err)
{
	struct project project = project_for(files->items[0]);
	int rc = 0;

	for (size_t i = 0; i < files->count && rc == 0; i++) {
		struct buf text = { 0 };

		rc = doc_read(&(struct doc){ files->items[i], err, DOC_FOR_COMPOSE }, &text);
		if (rc == 0)
			rc = add_services(&project, files->items[i], buf_str(&text), err);
		buf_release(&text);
	}
	return project_finish(&project, rc, files->items[0], err);
}

cJSON *compose_text_services(const char *path, const char *text, struct error *err)
{
	struct project project = project_for(path);

	return project_finish(&project, add_services(&project, path, text, err), path, err);
}

void compose_note_unread(cJSON *service, const char *format, ...)
{
	struct buf all = { 0 };
	va_list args;

	buf_adds(&all, json_string_or(service, UNREAD_KEY, ""));
	buf_separate(&all, "; ");
	va_start(args, format);
	buf_vaddf(&all, format, args);
	va_end(args);
	json_set_string(service, UNREAD_KEY, all.data);
	buf_release(&all);
}

void compose_model_servers(const cJSON *services, struct strlist *names)
{
	json_foreach(service, services) {
		struct launch_config launch;

		service_read(&launch, service, NULL);
		if (!launch.dialect->is_generic)
			strlist_add(names, service->string);
		launch_config_release(&launch);
	}
}

int compose_service_read(struct launch_config *launch, const cJSON *services, const char *wanted,
                         struct error *err)
{
	const cJSON *service = service_choose(services, wanted, err);

	if (!service)
		return -1;
	service_read(launch, service, NULL);
	xreplace(&launch->unread, json_string(service, UNREAD_KEY));
	command_note_environment(launch->command, NULL, launch->env);
	return 0;
}

int compose_file_read(struct launch_config *launch, const struct strlist *files, const char *wanted,
                      struct error *err)
{
	cJSON *services = compose_file_services(files, err);
	int rc = services ? compose_service_read(launch, services, wanted, err) : -1;

	cJSON_Delete(services);
	return rc;
}
