#include "config/service_drift.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/container_copy.h"
#include "config/service.h"

/* Where Docker Desktop keeps a bind mount's source, under a name of its own. */
#define DESKTOP_MOUNTS "/run/desktop/"

/* As Docker merges them: an entrypoint of the service's own drops the image's command. */
static bool same_command(const cJSON *service, const cJSON *container, const cJSON *image)
{
	const cJSON *entrypoint = json_array(service, "entrypoint"),
		    *command = json_array(service, "command");
	struct strlist wanted = { 0 }, running = { 0 };

	if (!json_first(entrypoint) && !json_first(command))
		command = json_at(image, "Config.Cmd");
	json_strings(entrypoint ? entrypoint : json_at(image, "Config.Entrypoint"), &wanted);
	json_strings(command, &wanted);
	container_command(container, &running);

	bool same = wanted.count == running.count;

	for (size_t i = 0; same && i < wanted.count; i++)
		same = text_equal(wanted.items[i], running.items[i]);
	strlist_release(&wanted);
	strlist_release(&running);
	return same;
}

static cJSON *variables_of(const cJSON *inspected)
{
	cJSON *variables = json_new_object();

	json_foreach(entry, json_at(inspected, "Config.Env")) {
		const char *text = text_or(cJSON_GetStringValue(entry), "");
		char *name = xstrndup(text, strcspn(text, "="));

		if (text[strlen(name)])
			json_set_string(variables, name, text + strlen(name) + 1);
		free(name);
	}
	return variables;
}

/* Compose adds the proxies of ~/.docker/config.json to every container. */
static char *changed_variable(const cJSON *service, const cJSON *container, const cJSON *image)
{
	cJSON *wanted = variables_of(image), *running = variables_of(container);
	const char *name = NULL;

	if (cJSON_IsObject(json_get(service, "environment")))
		json_patch(wanted, json_get(service, "environment"));
	json_foreach(variable, wanted)
		if (!name && !json_equal(variable, json_get(running, variable->string)))
			name = variable->string;
	json_foreach(variable, running)
		if (!name && !json_get(wanted, variable->string) &&
		    !text_mentions(variable->string, "_proxy"))
			name = variable->string;

	char *what = name ? xasprintf("its variable %s", name) : NULL;

	cJSON_Delete(wanted);
	cJSON_Delete(running);
	return what;
}

static bool same_path(const char *a, const char *b)
{
	size_t len = strlen(a) - text_ends(a, "/");

	return len == strlen(b) - text_ends(b, "/") && strncmp(a, b, len) == 0;
}

static bool is_mounted_as(const cJSON *config, const cJSON *volume, const cJSON *mount)
{
	const char *source = json_string(volume, "source"),
		   *actual = json_string_or(mount, "Source", "");

	if (!same_path(json_string_or(volume, "target", ""),
	               json_string_or(mount, "Destination", "")) ||
	    json_true(volume, "read_only") == json_true(mount, "RW"))
		return false;
	if (text_equal(json_string(volume, "type"), "bind") && source)
		return text_starts(actual, DESKTOP_MOUNTS) ||
		       same_path(source, actual + (text_starts(actual, "/host_mnt/") ? 9 : 0));
	return !source ||
	       text_equal(json_string(json_get(json_get(config, "volumes"), source), "name"),
	                  json_string(mount, "Name"));
}

static bool same_mounts(const cJSON *config, const cJSON *service, const cJSON *container)
{
	bool has_other_binds = json_get(service, "secrets") || json_get(service, "configs") ||
	                       json_get(service, "volumes_from");
	int found = 0;

	json_foreach(mount, json_array(container, "Mounts")) {
		int before = found;

		json_foreach(volume, json_array(service, "volumes"))
			found += is_mounted_as(config, volume, mount);
		if (found == before && !has_other_binds &&
		    text_equal(json_string(mount, "Type"), "bind"))
			return false;
	}
	return found == cJSON_GetArraySize(json_array(service, "volumes"));
}

static bool same_ports(const cJSON *service, const cJSON *container)
{
	const cJSON *bindings = json_at(container, "HostConfig.PortBindings");
	int found = 0, all = 0;

	json_foreach(port, bindings)
		all += cJSON_GetArraySize(port);
	json_foreach(port, json_array(service, "ports")) {
		char *key = xasprintf("%d/%s", (int)json_integer(port, "target", 0),
		                      json_string_or(port, "protocol", "tcp"));

		json_foreach(binding, json_get(bindings, key))
			found += text_equal(json_string_or(port, "published", ""),
			                    json_string_or(binding, "HostPort", "")) &&
			         text_equal(json_string_or(port, "host_ip", ""),
			                    json_string_or(binding, "HostIp", ""));
		free(key);
	}
	return text_equal(json_string(service, "network_mode"), "host") ||
	       (found == all && all == cJSON_GetArraySize(json_array(service, "ports")));
}

char *service_drift(const cJSON *config, const char *name, const cJSON *container,
                    const cJSON *image)
{
	cJSON *service = service_unescaped(json_get(json_get(config, "services"), name));
	char *what = text_equal(json_string(image, "Id"), json_string(container, "Image"))
	                     ? changed_variable(service, container, image)
	                     : xstrdup("its image");

	if (!what)
		what = xstrdup(!same_command(service, container, image)   ? "its command"
		               : !same_mounts(config, service, container) ? "its mounts"
		               : !same_ports(service, container)          ? "its ports"
		                                                          : NULL);
	cJSON_Delete(service);
	return what;
}
