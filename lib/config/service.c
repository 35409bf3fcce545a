#include "config/service.h"

#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "input/script.h"

/* Compose writes a dollar sign as two, in what it prints as in what it reads. */
static void convert_dollars(cJSON *node, const char *from, const char *to)
{
	if (cJSON_IsString(node)) {
		struct buf text = { 0 };

		buf_adds(&text, node->valuestring);
		buf_replace(&text, from, to);
		xtake(&node->valuestring, buf_detach(&text));
	}
	json_foreach(child, node)
		convert_dollars(child, from, to);
}

cJSON *service_unescaped(const cJSON *service)
{
	cJSON *plain = json_copy(service);

	convert_dollars(plain, "$$", "$");
	return plain;
}

static void add_words(struct strlist *words, const cJSON *list)
{
	if (cJSON_IsString(list))
		script_words(list->valuestring, words);
	else
		json_strings(list, words);
}

static void entrypoint_of(const cJSON *service, struct strlist *words)
{
	if (json_present(json_get(service, "entrypoint")))
		add_words(words, json_get(service, "entrypoint"));
	else
		strlist_add(words, UNSEEN_PROGRAM);
}

static char *command_of(const cJSON *service)
{
	struct strlist words = { 0 };
	struct buf command = { 0 };

	entrypoint_of(service, &words);
	add_words(&words, json_get(service, "command"));
	for (size_t i = 0; i < words.count; i++)
		quote_argument(&command, words.items[i]);
	strlist_release(&words);
	return buf_detach(&command);
}

static char *template_of(const cJSON *uninterpolated)
{
	cJSON *plain = service_unescaped(uninterpolated);
	struct strlist words = { 0 };

	add_words(&words, json_get(plain, "entrypoint"));
	add_words(&words, json_get(plain, "command"));

	char *text = strlist_join(&words, "\n");

	strlist_release(&words);
	cJSON_Delete(plain);
	return text;
}

void service_read(struct launch_config *launch, const cJSON *service, const cJSON *uninterpolated)
{
	cJSON *plain = service_unescaped(service);
	char *command = command_of(plain);

	launch_config_init(launch, CONFIG_COMPOSE, command);
	launch->image = xstrdup(json_string(plain, "image"));
	launch->template = uninterpolated ? template_of(uninterpolated) : NULL;
	json_merge(launch->env, json_get(plain, "environment"));
	json_foreach(variable, launch->env)
		if (secret_is_named(variable->string) &&
		    !text_mentions(variable->string, "file|path|dir"))
			secret_add(cJSON_GetStringValue(variable));
	json_foreach(volume, json_array(plain, "volumes"))
		json_push(launch->volumes, json_copy(volume));
	launch_config_guess_dialect(launch);
	free(command);
	cJSON_Delete(plain);
}

static bool serves_a_model(const cJSON *service)
{
	struct launch_config launch;

	service_read(&launch, service, NULL);

	bool serves = !launch.dialect->is_generic;

	launch_config_release(&launch);
	return serves;
}

const cJSON *service_choose(const cJSON *services, const char *wanted, struct error *err)
{
	struct strlist names = { 0 };
	struct buf hint = { 0 };
	const cJSON *chosen = wanted ? json_get(services, wanted) : NULL;
	int candidates = 0;

	json_foreach(service, cJSON_IsObject(services) ? services : NULL) {
		strlist_add(&names, service->string);
		if (!wanted && (cJSON_GetArraySize(services) == 1 || serves_a_model(service)))
			chosen = candidates++ ? NULL : service;
	}

	char *list = strlist_join(&names, ", ");

	if (!chosen && wanted)
		text_suggest(&hint, wanted, &names);
	if (!chosen)
		error_input(err, "%s; choose with --service from: %s%s",
		            wanted ? "there is no such service"
		                   : "it is not clear which service is the model server",
		            list, buf_str(&hint));
	free(list);
	buf_release(&hint);
	strlist_release(&names);
	return chosen;
}

char *service_url(const cJSON *service, const struct launch_config *launch)
{
	const cJSON *ports = json_array(service, "ports");
	const cJSON *mapping = cJSON_GetArraySize(ports) == 1 ? json_first(ports) : NULL;
	int inside = launch_config_port(launch);

	if (text_equal(json_string(service, "network_mode"), "host"))
		return launch_config_url(launch);
	json_foreach(port, ports)
		if (json_integer(port, "target", 0) == inside)
			mapping = port;

	const char *host = json_string_or(mapping, "host_ip", "0.0.0.0"),
		   *text = json_string(mapping, "published");
	long published =
		text ? strtol(text, NULL, 10) : (long)json_integer(mapping, "published", 0);

	if (text_is_one_of(host, "0.0.0.0 ::"))
		host = "127.0.0.1";
	return published <= 0
	               ? NULL
	               : xasprintf(strchr(host, ':') ? "http://[%s]:%ld/v1" : "http://%s:%ld/v1",
	                           host, published);
}

/* JSON is YAML, and leaves no doubt about types. Frees the value. */
static void add_value(struct buf *yaml, const char *lead, cJSON *value)
{
	convert_dollars(value, "$", "$$");
	buf_adds(yaml, lead);
	json_write(yaml, value);
	buf_addc(yaml, '\n');
	cJSON_Delete(value);
}

static void add_list(struct buf *yaml, const char *key, cJSON *list)
{
	buf_addf(yaml, "    %s%s\n", key, list->child ? "" : " []");
	json_foreach(item, list)
		add_value(yaml, "      - ", json_copy(item));
	cJSON_Delete(list);
}

static void override_command(struct buf *yaml, const cJSON *plain,
                             const struct launch_config *launch)
{
	struct strlist before = { 0 }, words = { 0 };

	entrypoint_of(plain, &before);
	script_words(launch->command, &words);

	/* Docker joins the two lists, so where one ends matters only for the look of it. */
	size_t split = MIN(before.count, words.count);
	bool same = split == before.count;

	for (size_t i = 0; i < split; i++)
		same &= text_equal(before.items[i], words.items[i]);
	if (!same)
		add_list(yaml,
		         "entrypoint:", json_new_strings(&(struct strlist){ words.items, split }));
	add_list(yaml, "command:",
	         json_new_strings(&(struct strlist){ words.items + split, words.count - split }));
	strlist_release(&before);
	strlist_release(&words);
}

static bool unsets_any(const struct launch_config *base, const struct launch_config *launch)
{
	json_foreach(variable, launch->env)
		if (cJSON_IsNull(variable) && json_string(base->env, variable->string))
			return true;
	return false;
}

static void override_environment(struct buf *yaml, const struct launch_config *base,
                                 const struct launch_config *launch)
{
	/* One variable cannot be reset in a list or an env_file, so the others are spelled out. */
	bool whole = unsets_any(base, launch);
	struct buf lines = { 0 };

	json_foreach(variable, launch->env) {
		if (cJSON_IsNull(variable) ||
		    (!whole && json_equal(variable, json_get(base->env, variable->string))))
			continue;
		buf_adds(&lines, "      ");
		json_write_string(&lines, variable->string);
		add_value(&lines, ": ", json_copy(variable));
	}
	if (whole)
		buf_addf(yaml, "    env_file: !reset []\n    environment: !override%s\n%s",
		         lines.len ? "" : " {}", buf_str(&lines));
	else if (lines.len)
		buf_addf(yaml, "    environment:\n%s", lines.data);
	buf_release(&lines);
}

char *service_override(const cJSON *service, const struct launch_config *launch, bool measuring)
{
	cJSON *plain = service_unescaped(service);
	struct buf yaml = { 0 };
	struct launch_config base;

	service_read(&base, service, NULL);
	buf_adds(&yaml, "services:\n  ");
	json_write_string(&yaml, service->string);
	buf_adds(&yaml, ":\n");
	if (measuring)
		buf_adds(&yaml, "    restart: \"no\"\n");
	if (measuring && json_at(service, "deploy.restart_policy"))
		buf_adds(&yaml, "    deploy: {restart_policy: !override {condition: none}}\n");
	if (launch->image && !text_equal(base.image, launch->image)) {
		add_value(&yaml, "    image: ", json_new_string(launch->image));
		/* Compose would otherwise be free to build the old image under the new name. */
		if (json_get(service, "build"))
			buf_adds(&yaml, "    build: !reset null\n");
	}
	if (!text_equal(base.command, launch->command))
		override_command(&yaml, plain, launch);
	override_environment(&yaml, &base, launch);
	/* Without the tag, compose would add these to the old ones. */
	if (!json_equal(base.volumes, launch->volumes))
		add_list(&yaml, "volumes: !override", json_copy(launch->volumes));
	launch_config_release(&base);
	cJSON_Delete(plain);
	return buf_detach(&yaml);
}
