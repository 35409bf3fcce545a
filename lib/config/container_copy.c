#include "config/container_copy.h"

#include <stdlib.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/command.h"
#include "config/docker_run.h"
#include "input/data.h"
#include "input/script.h"

#define NEXT_LINE " \\\n  "

struct reading {
	const cJSON *container, *image, *table;
	struct buf text;
	struct container_copy copy;
};

static const char *string_of(const cJSON *node)
{
	return text_or(cJSON_GetStringValue(node), "");
}

static const char *string_at(const cJSON *node, const char *path)
{
	return string_of(json_at(node, path));
}

static bool is_blank(const cJSON *node)
{
	if (cJSON_IsNumber(node))
		return node->valuedouble == 0;
	if (cJSON_IsString(node))
		return !*node->valuestring;
	return !cJSON_IsTrue(node) && !json_first(node);
}

static bool starts_with_any(const char *text, const cJSON *prefixes)
{
	json_foreach(prefix, prefixes)
		if (text_starts(text, prefix->valuestring))
			return true;
	return false;
}

static void give_up(struct reading *r, const char *setting)
{
	if (!r->copy.unknown)
		r->copy.unknown = xstrdup(setting);
}

/* Frees the value, which is NULL for a switch. */
static void add_option(struct reading *r, const char *option, char *value)
{
	buf_addf(&r->text, NEXT_LINE "%s", option);
	if (value)
		quote_argument(&r->text, value);
	free(value);
}

static void add_scalar(struct buf *out, const cJSON *node)
{
	if (cJSON_IsNumber(node))
		buf_addf(out, "%.0f", node->valuedouble);
	else
		buf_adds(out, string_of(node));
}

static char *fill_form(const char *form, const cJSON *node)
{
	struct buf out = { 0 };

	for (const char *open; (open = strchr(form, '{')); form = strchr(open, '}') + 1) {
		bool is_optional = open[1] == ':';
		const char *start = open + 1 + is_optional;
		char *key = xstrndup(start, strcspn(start, "}"));
		const cJSON *member = *key ? json_get(node, key) : node;

		buf_add(&out, form, (size_t)(open - form));
		if (!is_optional || !is_blank(member)) {
			buf_adds(&out, is_optional ? ":" : "");
			add_scalar(&out, member);
		}
		free(key);
	}
	buf_adds(&out, form);
	return buf_detach(&out);
}

static void read_hostname(struct reading *r, const cJSON *name)
{
	const char *network = string_at(r->container, "HostConfig.NetworkMode");
	bool is_inherited = text_equal(network, "host") || text_starts(network, "container:") ||
	                    text_equal(string_at(r->container, "HostConfig.UTSMode"), "host");

	if (!is_inherited && !text_starts(string_at(r->container, "Id"), string_of(name)))
		add_option(r, "--hostname", fill_form("{}", name));
}

/* A value that must not be shown reaches the engine through its environment. */
static void read_variable(struct reading *r, const char *entry)
{
	char *name = xstrndup(entry, strcspn(entry, "="));
	const char *value = entry[strlen(name)] ? entry + strlen(name) + 1 : NULL;
	bool is_secret = value && *value && secret_is_likely(name, value);

	if (value && !is_secret && variable_is_public(name, value)) {
		add_option(r, "-e", xstrdup(entry));
	} else {
		if ((value && !assignment_name(entry)) ||
		    starts_with_any(name, json_get(r->table, "client_variables")))
			give_up(r, name);
		json_set_string(r->copy.hidden, name, value);
		add_option(r, "-e", xstrdup(name));
	}
	free(name);
}

static void read_variables(struct reading *r, const cJSON *list)
{
	struct strlist entries = { 0 }, given = { 0 };

	json_strings(list, &entries);
	json_strings(json_at(r->image, "Config.Env"), &given);
	/* Podman adds these itself. */
	strlist_add(&given, "container=podman");
	strlist_addf(&given, "HOSTNAME=%s", string_at(r->container, "Config.Hostname"));
	for (size_t i = 0; i < entries.count; i++)
		if (!strlist_has(&given, entries.items[i]))
			read_variable(r, entries.items[i]);
	strlist_release(&entries);
	strlist_release(&given);
}

static void read_health_test(struct reading *r, const cJSON *test)
{
	const char *kind = string_at(test, "0");
	struct buf command = { 0 };

	if (text_equal(kind, "NONE")) {
		add_option(r, "--no-healthcheck", NULL);
		return;
	}
	json_foreach(word, test)
		if (word != test->child)
			(text_equal(kind, "CMD") ? quote_argument : buf_adds)(&command,
			                                                      string_of(word));
	add_option(r, "--health-cmd", buf_detach(&command));
}

static void read_networks(struct reading *r, const cJSON *mode)
{
	const cJSON *all = json_at(r->container, "NetworkSettings.Networks");
	const char *name = string_of(mode);
	/* Under Podman the mode is "bridge" whatever the network is called. */
	const cJSON *first = json_get(all, name) ? json_get(all, name) : json_first(all);
	bool is_bridged = text_is_one_of(name, "default bridge");

	name = is_bridged && first ? text_or(first->string, "") : name;
	if (!text_is_one_of(name, "default bridge podman"))
		add_option(r, "--network", xstrdup(name));
	else if (cJSON_GetArraySize(all) > 1)
		give_up(r, "a network beside the default one");
	json_foreach(alias, json_array(first, "Aliases"))
		if (!text_starts(string_at(r->container, "Id"), string_of(alias)))
			add_option(r, "--network-alias", fill_form("{}", alias));
	if (*string_at(first, "IPAMConfig.IPv4Address"))
		add_option(r, "--ip", xstrdup(string_at(first, "IPAMConfig.IPv4Address")));
	if (*string_at(first, "IPAMConfig.IPv6Address"))
		add_option(r, "--ip6", xstrdup(string_at(first, "IPAMConfig.IPv6Address")));
	json_foreach(other, all)
		if (other != first)
			add_option(r, "--network", xstrdup(text_or(other->string, "")));
}

static void read_ports(struct reading *r, const cJSON *ports)
{
	json_foreach(port, cJSON_IsObject(ports) ? ports : NULL) {
		int len = (int)strlen(port->string) - (text_ends(port->string, "/tcp") ? 4 : 0);

		json_foreach(binding, port) {
			const char *host = string_at(binding, "HostIp"),
				   *outside = string_at(binding, "HostPort");

			/* The engine would choose another port at the next start. */
			if (!*outside || text_equal(outside, "0") || strchr(outside, '-'))
				give_up(r, "a port that the engine chose");
			add_option(r, "-p",
			           xasprintf(strchr(host, ':') ? "[%s]:%s:%.*s"
			                     : *host           ? "%s:%s:%.*s"
			                                       : "%s%s:%.*s",
			                     host, outside, len, port->string));
		}
	}
}

/* The value of --gpus is a line of CSV. */
static void add_gpu_field(struct buf *out, const char *key, const cJSON *list, const char *implied)
{
	struct buf values = { 0 };

	json_foreach(item, list) {
		if (!text_equal(cJSON_GetStringValue(item), implied)) {
			buf_separate(&values, ",");
			add_scalar(&values, item);
		}
	}
	if (values.len) {
		buf_separate(out, ",");
		buf_addf(out, strchr(values.data, ',') ? "\"%s=%s\"" : "%s=%s", key, values.data);
	}
	buf_release(&values);
}

static void read_gpus(struct reading *r, const cJSON *requests)
{
	json_foreach(request, requests) {
		const char *driver = string_at(request, "Driver");
		const cJSON *ids = json_array(request, "DeviceIDs");
		int64_t count = json_integer(request, "Count", 0);
		struct buf value = { 0 };

		if (!is_blank(json_get(request, "Options")) || json_at(request, "Capabilities.1"))
			give_up(r, "HostConfig.DeviceRequests");
		if (text_equal(driver, "cdi")) {
			json_foreach(id, ids)
				add_option(r, "--device", fill_form("{}", id));
			continue;
		}
		if (count < 0)
			buf_adds(&value, "all");
		else if (is_blank(ids))
			buf_addf(&value, "%lld", (long long)count);
		add_gpu_field(&value, "device", ids, NULL);
		add_gpu_field(&value, "capabilities", json_at(request, "Capabilities.0"), "gpu");
		if (*driver)
			buf_addf(&value, ",driver=%s", driver);
		add_option(r, "--gpus", buf_detach(&value));
	}
}

static void read_cpus(struct reading *r, const cJSON *billionths)
{
	add_option(r, "--cpus", xasprintf("%.9g", billionths->valuedouble / 1e9));
}

static void read_as_created(struct reading *r, const cJSON *command)
{
	struct strlist words = { 0 };
	size_t verb = 0;

	json_strings(command, &words);
	while (verb < words.count && !text_is_one_of(words.items[verb], "run create"))
		verb++;
	if (verb == words.count)
		give_up(r, "Config.CreateCommand");
	for (struct run_option option = { 0 }; docker_run_next(&words, verb + 1, &option);)
		if (data_has(json_at(r->table, "as_created.options"), option.name))
			add_option(r, option.name, xstrdup(option.value));
	strlist_release(&words);
}

static const struct {
	const char *name;
	void (*read)(struct reading *r, const cJSON *field);
} readers[] = {
	{ "hostname", read_hostname },
	{ "variables", read_variables },
	{ "health_test", read_health_test },
	{ "networks", read_networks },
	{ "ports", read_ports },
	{ "gpus", read_gpus },
	{ "cpus", read_cpus },
	{ "as_created", read_as_created },
};

static void add_value(struct reading *r, const char *option, const cJSON *row, const cJSON *node)
{
	char *value = fill_form(json_string_or(row, "form", "{}"), node);

	if (*value && !data_has(json_get(row, "usual"), value))
		add_option(r, option, value);
	else
		free(value);
}

static void add_pair(struct reading *r, const char *option, const cJSON *row, const cJSON *pair)
{
	const char *value = string_of(pair);

	if (!starts_with_any(pair->string, json_get(row, "except")))
		add_option(r, option,
		           xasprintf("%s%s%s", pair->string,
		                     *value ? json_string_or(row, "joiner", "=") : "", value));
}

static void apply_row(struct reading *r, const cJSON *row, const cJSON *field, const cJSON *given)
{
	const char *option = json_string_or(row, "option", cJSON_GetStringValue(row));

	for (size_t i = 0; i < ARRAY_LEN(readers); i++)
		if (text_equal(readers[i].name, json_string(row, "reader")))
			readers[i].read(r, field);
	if (!text_starts(option, "-"))
		return;
	if (cJSON_IsTrue(field) != data_has(json_get(r->table, "switches"), option)) {
		give_up(r, field->string);
	} else if (cJSON_IsTrue(field)) {
		add_option(r, option, NULL);
	} else if (cJSON_IsArray(field)) {
		json_foreach(item, field)
			add_value(r, option, row, item);
	} else if (cJSON_IsObject(field) && !json_get(row, "form")) {
		json_foreach(pair, field)
			if (!json_equal(pair, json_get(given, pair->string)))
				add_pair(r, option, row, pair);
	} else {
		add_value(r, option, row, field);
	}
}

/* given is the same field of the image. */
static void read_field(struct reading *r, const char *path, const cJSON *field, const cJSON *given)
{
	const cJSON *row = json_get(json_get(r->table, "fields"), path);

	if (is_blank(field) || json_equal(field, given) ||
	    (json_at(r->container, "Config.CreateCommand") &&
	     data_has(json_at(r->table, "as_created.fields"), path)))
		return;

	char *json = json_text(field);

	if (row ? data_mentions(json_get(row, "refuse"), json) : !cJSON_IsObject(field))
		give_up(r, path);
	else if (row)
		apply_row(r, row, field, given);
	json_foreach(member, !row && cJSON_IsObject(field) ? field : NULL) {
		char *longer = xasprintf("%s.%s", path, member->string);

		read_field(r, longer, member, json_get(given, member->string));
		free(longer);
	}
	free(json);
}

/* An anonymous volume has a name too, so a copy sees what the container has put there. */
static char *volume_of(struct reading *r, const cJSON *mount)
{
	const char *type = string_at(mount, "Type"), *target = string_at(mount, "Destination");
	const char *source = string_at(mount, text_equal(type, "volume") ? "Name" : "Source");
	const char *propagation = string_at(mount, "Propagation");
	struct buf modes = { 0 };

	if (!text_is_one_of(type, "bind volume") || strchr(source, ':') || strchr(target, ':'))
		give_up(r, "Mounts");
	if (!json_true(mount, "RW"))
		buf_adds(&modes, ",ro");
	if (strpbrk(string_at(mount, "Mode"), "zZ"))
		buf_addf(&modes, ",%c", *strpbrk(string_at(mount, "Mode"), "zZ"));
	if (*propagation && !text_equal(propagation, "rprivate"))
		buf_addf(&modes, ",%s", propagation);
	if (modes.len)
		*modes.data = ':';

	char *volume = xasprintf("%s:%s%s", source, target, buf_str(&modes));

	buf_release(&modes);
	return volume;
}

/* Docker lists them in another order each time. */
static void read_mounts(struct reading *r)
{
	struct strlist volumes = { 0 };

	json_foreach(mount, json_array(r->container, "Mounts")) {
		const char *target = string_at(mount, "Destination");

		if (!text_equal(string_at(mount, "Type"), "tmpfs"))
			strlist_take(&volumes, volume_of(r, mount));
		else if (!json_get(json_at(r->container, "HostConfig.Tmpfs"), target))
			add_option(r, "--tmpfs", xstrdup(target));
	}
	strlist_sort(&volumes);
	for (size_t i = 0; i < volumes.count; i++)
		add_option(r, "-v", xstrdup(volumes.items[i]));
	strlist_release(&volumes);
}

void container_command(const cJSON *container, struct strlist *words)
{
	const cJSON *entrypoint = json_at(container, "Config.Entrypoint");

	/* Podman 4 joins its words with spaces. */
	if (cJSON_IsString(entrypoint))
		strlist_split(words, entrypoint->valuestring, ' ');
	else
		json_strings(entrypoint, words);
	json_strings(json_at(container, "Config.Cmd"), words);
}

/*
 * The command is spelled out even if it is the image's, which any added argument would replace. So
 * is the entrypoint of an image whose name does not tell what it runs.
 */
static void read_command(struct reading *r, const char *image_name)
{
	const cJSON *entrypoint = json_at(r->container, "Config.Entrypoint");
	struct strlist words = { 0 }, usual = { 0 };

	container_command(r->container, &words);
	json_strings(json_at(r->image, "Config.Entrypoint"), &usual);

	bool keeps = usual.count <= words.count && is_blank(entrypoint) == !usual.count;

	for (size_t i = 0; keeps && i < usual.count; i++)
		keeps = text_equal(usual.items[i], words.items[i]);
	if (!keeps && strchr(string_of(entrypoint), ' '))
		give_up(r, "Config.Entrypoint");
	keeps &= !usual.count || image_dialect(image_name);
	keeps &= words.count > usual.count || is_blank(json_at(r->image, "Config.Cmd"));
	if (!keeps && words.count)
		add_option(r, "--entrypoint", xstrdup(words.items[0]));
	buf_adds(&r->text, NEXT_LINE);
	quote_shell(&r->text, image_name);
	for (size_t i = keeps ? usual.count : 1; i < words.count; i++)
		quote_argument(&r->text, words.items[i]);
	strlist_release(&words);
	strlist_release(&usual);
}

struct container_copy container_copy_read(const cJSON *container, const cJSON *image,
                                          const char *image_name)
{
	struct reading r = { container, image, data_file("containers") };

	r.copy.hidden = json_new_object();
	if (*string_at(container, "Pod"))
		give_up(&r, "Pod");
	read_field(&r, "HostConfig", json_get(container, "HostConfig"), NULL);
	read_field(&r, "Config", json_get(container, "Config"), json_get(image, "Config"));
	read_mounts(&r);
	read_command(&r, image_name);
	r.copy.text = buf_detach(&r.text);
	return r.copy;
}

void container_copy_release(struct container_copy *copy)
{
	free(copy->text);
	cJSON_Delete(copy->hidden);
	free(copy->unknown);
	*copy = (struct container_copy){ 0 };
}
