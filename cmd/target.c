#include "target.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "config.h"
#include "demo.h"
#include "launch_spec.h"
#include "server/discover.h"
#include "trial/manifest.h"

/* A resumed run remembers that its server was found by port, and so is due no secret. */
static int add_header(struct target *t, const char *header, struct error *err)
{
	if (t->endpoint.discovered && header_is_secret(header))
		return 0;
	return endpoint_add_header(&t->endpoint, header, err);
}

/* Unless the command line has given one of that name. */
static int add_default_header(struct target *t, const char *header, struct error *err)
{
	char *name = xstrndup(header, MIN(strcspn(header, ":") + 1, strlen(header)));
	int rc = 0;

	if (endpoint_has_header(&t->endpoint, name))
		rc = 0;
	else if (text_ends(header, REDACTED))
		rc = error_input(
			err,
			"the run's secret header was not stored; give it again with -H '%s ...'",
			name);
	else
		rc = add_header(t, header, err);
	free(name);
	return rc;
}

/* qwendiag.yaml has them as a mapping, and run.json as a list. */
static int add_default_headers(struct target *t, const cJSON *headers, struct error *err)
{
	int rc = 0;

	json_foreach(header, headers) {
		if (rc < 0 || !cJSON_IsString(header))
			break;

		char *line = header->string
		                     ? xasprintf("%s: %s", header->string, header->valuestring)
		                     : xstrdup(header->valuestring);

		rc = add_default_header(t, line, err);
		free(line);
	}
	return rc;
}

static bool same_server(const char *a, const char *b)
{
	struct url first = { 0 }, second = { 0 };
	struct error ignored;
	bool same = url_parse(&first, a, &ignored) == 0 && url_parse(&second, b, &ignored) == 0 &&
	            url_same_origin(&first, &second);

	url_release(&first);
	url_release(&second);
	return same;
}

static int discover(struct target *t, const struct options *o, const struct plan *plan,
                    struct error *err)
{
	if (server_discover(&t->endpoint, MAX(o->wait, 0), err) == 0)
		return 0;
	for (size_t i = 0; i < plan->scenario_count; i++)
		if (plan->scenarios[i]->pasted_url)
			return error_append(err, "; the pasted command used --url %s",
			                    plan->scenarios[i]->pasted_url);
	return -1;
}

static int set_access(struct target *t, const struct options *o, const char *stored_ca_file,
                      const cJSON *config, struct error *err)
{
	const char *ca_file = o->ca_file       ? o->ca_file
	                      : stored_ca_file ? stored_ca_file
	                                       : json_string(config, "ca_file");

	for (size_t i = 0; i < o->headers.count; i++)
		if (add_header(t, o->headers.items[i], err) < 0)
			return -1;
	if (add_default_headers(t, json_get(config, "headers"), err) < 0)
		return -1;
	if (ca_file && !file_exists(ca_file))
		return error_input(err,
		                   "cannot find the CA file '%s'; give a PEM file of certificates",
		                   ca_file);
	t->endpoint.ca_file = ca_file ? path_absolute(ca_file) : NULL;
	return 0;
}

static bool gives_credentials(const struct options *o)
{
	struct buf fields = { 0 };

	for (size_t i = 0; i < o->set.count; i++)
		buf_addf(&fields, "%s\n", o->set.items[i]);

	bool gives = secret_mask(&fields) || o->headers.count;

	buf_release(&fields);
	return gives;
}

/* A watch passes on its clients' keys. Version 0.1.0 did not record it, and must still resume. */
static bool had_key(const struct rundir *run, bool is_resumed)
{
	const cJSON *server = json_get(run->manifest, "server");

	return json_true(server, "sent_key") || (is_resumed && !json_get(server, "sent_key")) ||
	       text_equal(json_string(run->manifest, "command"), "watch");
}

/* A stored URL gets the key only if the user names it too, or their own run sent one there. */
static int guard_keys(struct target *t, const struct options *o, const struct rundir *run,
                      const char *url, struct error *err)
{
	const char *base = getenv("OPENAI_BASE_URL");

	t->endpoint.from_file = (run->is_foreign || !had_key(run, !t->uses_server_of)) &&
	                        !(base && same_server(url, base));
	if (t->endpoint.from_file && run->is_foreign && gives_credentials(o))
		return error_input(err,
		                   FOREIGN_RUN ", so it does not choose where your headers and "
		                               "keys go; name the server with --url");
	return 0;
}

/* To a gateway, a header can say where the request is to go on to, key and all. */
static int add_stored_headers(struct target *t, const struct rundir *run, struct error *err)
{
	const cJSON *headers = json_at(run->manifest, "server.headers");

	if (!run->is_foreign || t->endpoint.from_file)
		return add_default_headers(t, headers, err);
	json_foreach(header, headers) {
		const char *text = cJSON_IsString(header) ? header->valuestring : "";
		char *name = xasprintf("%.*s:", (int)strcspn(text, ":"), text);

		if (!endpoint_has_header(&t->endpoint, name))
			print_message(
				"warning: the header '%s' of a run that was made elsewhere is "
				"not sent; give it with -H",
				name);
		free(name);
	}
	return 0;
}

/* A server that we start with a key is owed that key. */
static int add_launched_key(struct target *t, struct error *err)
{
	char *keys = launch_config_get(&t->launcher->base, "--api-key");
	char *header =
		keys && *keys && !endpoint_has_header(&t->endpoint, "authorization:")
			? xasprintf("Authorization: Bearer %.*s", (int)strcspn(keys, ","), keys)
			: NULL;
	int rc = header ? endpoint_add_header(&t->endpoint, header, err) : 0;

	free(header);
	free(keys);
	return rc;
}

static int locate_launched(struct target *t, const char *url, struct error *err)
{
	t->launcher = launch_spec_open(t->spec, true, t->loop, err);
	if (!t->launcher)
		return -1;
	if (!url && !t->launcher->url)
		return error_input(err,
		                   "cannot tell on which port the server will listen; add --url%s",
		                   file_exists(json_string_or(t->spec, "command", ""))
		                           ? ", or write --server @FILE so that the script is read"
		                           : "");
	if (!json_get(t->spec, "gives_url"))
		json_set_bool(t->spec, "gives_url", !url);
	return endpoint_set_url(&t->endpoint, url ? url : t->launcher->url, err) < 0
	               ? -1
	               : add_launched_key(t, err);
}

static int locate_running(struct target *t, const struct options *o, const struct plan *plan,
                          const char *url, struct error *err)
{
	const char *from_environment = getenv("OPENAI_BASE_URL");

	if (!url && !(from_environment && *from_environment))
		return discover(t, o, plan, err);
	if (endpoint_set_url(&t->endpoint, url ? url : from_environment, err) == 0)
		return 0;
	if (url && url == json_string(t->config, "url"))
		return error_prefix(err, CONFIG_FILE ":%d: ", doc_line(json_get(t->config, "url")));
	return url ? -1 : error_prefix(err, "OPENAI_BASE_URL: ");
}

/* A foreign run's server is started, and so found, as a new run's would be. */
static const char *stored_url(const struct target *t, const struct options *o,
                              const struct rundir *run)
{
	if (!run || o->url || (run->is_foreign && !t->uses_server_of && launch_spec_stored(run)))
		return NULL;
	return json_string(json_get(run->manifest, "server"), "url");
}

static int locate(struct target *t, const struct options *o, const struct plan *plan,
                  const struct rundir *resumed, struct error *err)
{
	const struct rundir *run = resumed ? resumed : t->uses_server_of;
	const cJSON *stored = run ? json_get(run->manifest, "server") : NULL;
	const char *configured = json_string(t->config, "url"), *recalled = stored_url(t, o, run);
	const char *url = o->url                          ? o->url
	                  : recalled                      ? recalled
	                  : o->server || o->compose.count ? NULL
	                                                  : configured;
	/* What the file says about one server, its headers above all, is not for another. */
	const cJSON *config =
		!configured || url == configured || (url && same_server(url, configured))
			? t->config
			: NULL;
	/* Hooks need a --url; a command in the file must not be run because of one. */
	bool file_starts_it = configured || !o->url || json_get(config, "start");

	t->model = xstrdup(o->model ? o->model
	                            : json_string_or(resumed ? stored : NULL, "model",
	                                             json_string(config, "model")));
	t->endpoint.discovered = recalled && json_true(stored, "discovered");
	if ((recalled && guard_keys(t, o, run, url, err) < 0) ||
	    set_access(t, o, run && !run->is_foreign ? json_string(stored, "ca_file") : NULL,
	               config, err) < 0 ||
	    (run && add_stored_headers(t, run, err) < 0) ||
	    launch_spec_read(&t->spec, o, file_starts_it && !t->never_launch ? config : NULL,
	                     resumed, err) < 0)
		return -1;
	if (recalled && strstr(recalled, REDACTED))
		return error_input(
			err,
			"the secret in the run's URL was not stored; give it again with --url");
	return t->spec ? locate_launched(t, url, err) : locate_running(t, o, plan, url, err);
}

int target_locate(struct target *t, const struct options *o, const struct plan *plan,
                  const struct rundir *resumed, struct error *err)
{
	const struct rundir *run = resumed ? resumed : t->uses_server_of;

	t->simulated =
		o->demo || (run && json_true(json_get(run->manifest, "server"), "simulated"));
	t->loop = loop_new();
	t->http = http_new(t->loop);
	t->endpoint.http = t->http;
	/* Ours is not for a stranger's server, and one that came along with the run is not ours. */
	t->config = t->simulated || (stored_url(t, o, run) && run->is_foreign) ? json_new_object()
	                                                                       : config_load(err);
	if (!t->simulated)
		return t->config ? locate(t, o, plan, resumed, err) : -1;
	t->launcher = demo_start(t->loop, o, plan, err);
	t->endpoint.discovered = true;
	return t->launcher ? endpoint_set_url(&t->endpoint, t->launcher->url, err) : -1;
}

int target_identify(struct target *t, const struct options *o, const struct plan *plan,
                    struct error *err)
{
	struct server_query query = { t->model, NULL,
		                      o->dry_run     ? 0
		                      : o->wait >= 0 ? o->wait
		                                     : t->wait_seconds,
		                      o->dry_run };

	for (size_t i = 0; i < plan->scenario_count && !query.favoured; i++)
		query.favoured = json_string(plan->scenarios[i]->doc, "model");
	if (query.wait_seconds && o->wait > 0 && !o->quiet)
		print_message("waiting up to %s for the server",
		              format_seconds(query.wait_seconds).s);
	return server_identify(&t->server, &t->endpoint, &query, err);
}

cJSON *target_describe(const struct target *t)
{
	cJSON *json = manifest_describe_server(&t->server, &t->endpoint, t->simulated);

	json_set_bool(json, "sent_key", endpoint_has_header(&t->endpoint, "authorization:"));
	return json;
}

void target_release(struct target *t)
{
	server_release(&t->server);
	endpoint_release(&t->endpoint);
	http_free(t->http);
	loop_free(t->loop);
	cJSON_Delete(t->config);
	cJSON_Delete(t->spec);
	free(t->model);
}
