#include "config/kubernetes.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/compose_file.h"
#include "input/data.h"
#include "input/doc.h"
#include "input/script.h"

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct manifests {
	cJSON *config_maps; /* the data of each, by its name */
	cJSON *services;
};

/* YAML's numbers and booleans keep their spelling. */
static const char *scalar(const cJSON *node)
{
	return json_present(node) ? node->valuestring : NULL;
}

/* Containers */

/* Adds text with each dollar sign doubled, as a compose service has it. */
static void add_escaped(struct buf *out, const char *text)
{
	for (; *text; text++)
		buf_add(out, *text == '$' ? "$$" : text, *text == '$' ? 2 : 1);
}

static cJSON *new_text(struct buf *text)
{
	cJSON *node = json_new_string(buf_str(text));

	buf_release(text);
	return node;
}

/* Kubernetes replaces $(NAME) if it knows the name, and reads "$$" as compose does. */
static cJSON *expanded(const char *text, const cJSON *env, bool env_is_whole)
{
	struct buf out = { 0 };

	while (*text) {
		size_t len = text_starts(text, "$(") ? strcspn(text + 2, "$)") : 0;
		char *name = len && text[2 + len] == ')' ? xstrndup(text + 2, len) : NULL;
		const char *value = name ? json_string(env, name) : NULL;

		if (value && out.len + strlen(value) <= COMMAND_MAX_BYTES) {
			buf_adds(&out, value);
			text += len + 3;
		} else if (name && !env_is_whole && strspn(name, NAME_CHARACTERS) == len) {
			buf_addf(&out, "$${%s}", name);
			text += len + 3;
		} else {
			add_escaped(&out, (char[]){ *text, '\0' });
			text += text_starts(text, "$$") ? 2 : 1;
		}
		free(name);
	}
	return new_text(&out);
}

/* A NULL value is one that the file does not hold. */
static void set_variable(cJSON *env, const char *name, const char *value)
{
	struct buf text = { 0 };

	if (value)
		add_escaped(&text, value);
	else
		buf_addf(&text, "$${%s}", name);
	json_set(env, name, new_text(&text));
}

/* Says whether all that it names is in the file. */
static bool add_env_from(const struct manifests *m, const cJSON *source, cJSON *service)
{
	const char *map = scalar(json_at(source, "configMapRef.name"));
	const cJSON *data = map ? json_get(m->config_maps, map) : NULL;

	if (!cJSON_IsObject(data)) {
		compose_note_unread(
			service, "the variables of the %s '%.200s'", map ? "ConfigMap" : "Secret",
			text_or(map, text_or(scalar(json_at(source, "secretRef.name")), "")));
		return false;
	}
	json_foreach(entry, data) {
		char *name = xasprintf("%s%s", json_string_or(source, "prefix", ""), entry->string);

		set_variable(json_get(service, "environment"), name, text_or(scalar(entry), ""));
		free(name);
	}
	return true;
}

static void add_variable(const struct manifests *m, const cJSON *variable, cJSON *env,
                         bool env_is_whole)
{
	const char *name = json_string(variable, "name");
	const cJSON *from = json_get(variable, "valueFrom"),
		    *ref = json_get(from, "configMapKeyRef");
	const cJSON *data = json_get(m->config_maps, json_string_or(ref, "name", ""));

	if (name && json_present(from))
		set_variable(env, name, scalar(json_get(data, json_string_or(ref, "key", ""))));
	else if (name)
		json_set(env, name,
		         expanded(text_or(scalar(json_get(variable, "value")), ""), env,
		                  env_is_whole));
}

static cJSON *service_of(const struct manifests *m, const cJSON *container)
{
	cJSON *service = json_new_object(),
	      *env = json_set(service, "environment", json_new_object());
	bool is_whole = true;

	json_set_string(service, "image", json_string(container, "image"));
	json_foreach(source, json_array(container, "envFrom"))
		is_whole &= add_env_from(m, source, service);
	json_foreach(variable, json_array(container, "env"))
		add_variable(m, variable, env, is_whole);
	json_foreach(word, json_array(container, "command"))
		json_push_to(service, "entrypoint",
		             expanded(text_or(scalar(word), ""), env, is_whole));
	json_foreach(word, json_array(container, "args"))
		json_push_to(service, "command",
		             expanded(text_or(scalar(word), ""), env, is_whole));
	json_foreach(mount, json_array(container, "volumeMounts")) {
		cJSON *volume = json_push_to(service, "volumes", json_new_object());

		/* What is mounted is in the cluster, so the source is a path that holds no file. */
		json_set_string(volume, "type", "bind");
		json_set_string(volume, "source", "/dev/null/volume");
		json_set_string(volume, "target", json_string(mount, "mountPath"));
	}
	return service;
}

/* A workload may hold several pods, whose containers have the same name. */
static void add_service(struct manifests *m, const char *name, cJSON *service)
{
	char *unique = json_get(m->services, name)
	                       ? xasprintf("%s#%d", name, cJSON_GetArraySize(m->services) + 1)
	                       : xstrdup(name);

	json_set(m->services, unique, service);
	free(unique);
}

/* Manifests */

static void find_config_maps(struct manifests *m, const cJSON *objects)
{
	json_foreach(object, objects) {
		const char *name = scalar(json_at(object, "metadata.name"));

		if (name && text_equal(json_string(object, "kind"), "ConfigMap") &&
		    json_get(object, "data"))
			json_set(m->config_maps, name, json_copy(json_get(object, "data")));
		find_config_maps(m, json_array(object, "items"));
	}
}

/* Each kind of workload keeps its pod at another depth. */
static void find_containers(struct manifests *m, const cJSON *node, const char *workload)
{
	const cJSON *containers = json_array(node, "containers");

	if (json_get(node, "kind"))
		workload = text_or(scalar(json_at(node, "metadata.name")), workload);
	json_foreach(container, containers) {
		char *name = containers->child->next
		                     ? xasprintf("%s/%s", workload,
		                                 json_string_or(container, "name", ""))
		                     : xstrdup(workload);

		add_service(m, name, service_of(m, container));
		free(name);
	}
	json_foreach(child, containers ? NULL : node)
		find_containers(m, child, workload);
}

static void read_manifests(struct manifests *m, const cJSON *documents)
{
	find_config_maps(m, documents);
	find_containers(m, documents, "pod");
}

/* Helm values */

static void add_chart_words(struct strlist *words, const cJSON *rule, const cJSON *model)
{
	const cJSON *value = json_at(model, json_string(rule, "key"));
	const char *option = json_string(rule, "option"), *outer = json_string(rule, "false_in");

	if (option && *text_or(scalar(value), "")) {
		strlist_add(words, option);
		strlist_addf(words, "%s%s", json_string_or(rule, "before", ""), scalar(value));
	}
	json_foreach(word, json_true(rule, "words") ? value : NULL)
		strlist_add(words, text_or(scalar(word), ""));
	/* To a template, any text but an empty one is true. */
	if (doc_truth(value) != 0 && *text_or(scalar(value), ""))
		json_strings(json_get(rule, "if_true"), words);
	else if (value || (outer && json_first(json_get(model, outer))))
		json_strings(json_get(rule, "if_false"), words);
}

static cJSON *chart_container(const cJSON *engine, const cJSON *model)
{
	cJSON *container = json_new_object();
	struct strlist words = { 0 };
	char *image = xasprintf("%s:%s", json_string_or(model, "repository", ""),
	                        text_or(scalar(json_get(model, "tag")), ""));

	strlist_split(&words, "vllm serve", ' ');
	strlist_add(&words, json_string_or(model, "modelURL", "${modelURL}"));
	strlist_split(&words, "--host 0.0.0.0 --port", ' ');
	strlist_add(&words, text_or(scalar(json_get(engine, "containerPort")), "8000"));
	json_foreach(rule, data_file("production-stack"))
		add_chart_words(&words, rule, model);
	json_set_string(container, "image", image);
	json_set(container, "command", json_new_strings(&words));
	if (json_first(json_get(engine, "configs")))
		json_set_path(json_push_to(container, "envFrom", json_new_object()),
		              "configMapRef.name", json_new_string("configs"));
	if (json_get(model, "envFromSecret"))
		json_set(json_push_to(container, "envFrom", json_new_object()), "secretRef",
		         json_copy(json_get(model, "envFromSecret")));
	json_foreach(variable, json_array(model, "env"))
		json_push_to(container, "env", json_copy(variable));
	json_foreach(mount, json_array(model, "extraVolumeMounts"))
		json_push_to(container, "volumeMounts", json_copy(mount));
	strlist_release(&words);
	free(image);
	return container;
}

/* Releases of the chart differ, and the values do not say which one they are for. */
static void note_chart_gaps(cJSON *service, const cJSON *model)
{
	const cJSON *config = json_get(model, "vllmConfig");

	if (json_first(config) && !json_get(config, "enablePrefixCaching"))
		compose_note_unread(service,
		                    "whether your release of the chart turns prefix caching off "
		                    "when enablePrefixCaching is left out");
	if (json_get(model, "raySpec"))
		compose_note_unread(service, "what the chart does differently for a raySpec");
	json_foreach(entry, cJSON_IsObject(config) ? config : NULL) {
		char *key = xasprintf("vllmConfig.%s", entry->string);
		bool is_known = false;

		json_foreach(rule, data_file("production-stack"))
			is_known |= text_equal(json_string(rule, "key"), key);
		if (!is_known)
			compose_note_unread(service, "what the chart makes of %.200s", key);
		free(key);
	}
}

/* The values may be those of a subchart, or stand in a release's manifest. */
static void read_values(struct manifests *m, const cJSON *node)
{
	const cJSON *engine = json_get(node, "servingEngineSpec");

	if (json_get(engine, "configs"))
		json_set(m->config_maps, "configs", json_copy(json_get(engine, "configs")));
	json_foreach(model, json_array(engine, "modelSpec")) {
		if (doc_truth(json_get(model, "enabled")) == 0)
			continue;

		cJSON *container = chart_container(engine, model),
		      *service = service_of(m, container);

		note_chart_gaps(service, model);
		add_service(m, json_string_or(model, "name", "model"), service);
		cJSON_Delete(container);
	}
	json_foreach(child, engine ? NULL : node)
		read_values(m, child);
}

static cJSON *services_by(void (*read)(struct manifests *, const cJSON *), const char *lack,
                          const struct doc *doc, const char *text)
{
	cJSON *documents = doc_parse_yaml(doc, text, strlen(text));
	struct manifests m = { json_new_object(), json_new_object() };

	read(&m, documents);
	if (documents && !m.services->child)
		error_input(doc->err, "%s has no %s", path_shown(doc->path), lack);
	cJSON_Delete(documents);
	cJSON_Delete(m.config_maps);
	if (m.services->child)
		return m.services;
	cJSON_Delete(m.services);
	return NULL;
}

cJSON *kubernetes_services(const char *path, const char *text, struct error *err)
{
	return services_by(read_manifests,
	                   "containers; give the manifest of the server's Deployment or Pod",
	                   &(struct doc){ path, err, DOC_FOR_COMPOSE }, text);
}

cJSON *helm_services(const char *path, const char *text, struct error *err)
{
	return services_by(
		read_values,
		"enabled model under servingEngineSpec.modelSpec; give the values that name one",
		&(struct doc){ path, err, DOC_FOR_COMPOSE }, text);
}
