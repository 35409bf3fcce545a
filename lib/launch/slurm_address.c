/* Where a job's server can be reached from this machine. */
#include <stdlib.h>

#include "config/placeholder.h"
#include "config/reading.h"
#include "launch/slurm_launcher.h"

static bool read_url(const struct launch_config *launch, struct url *url)
{
	char *text = launch_config_url(launch);
	bool is_read = text && url_parse(url, text, &(struct error){ 0 }) == 0;

	free(text);
	return is_read;
}

int slurm_server_port(const struct launch_config *launch)
{
	struct url url = { 0 };
	int port = read_url(launch, &url) ? url.port : 0;

	url_release(&url);
	return port;
}

static const char *host_option(const struct launch_config *launch)
{
	return text_or(dialect_setting(launch->dialect, "address"), "--host");
}

/* Only if that is certain: an image or a file that cannot be read may set the address. */
static bool listens_on_loopback(const struct launch_config *launch)
{
	const struct reading *reading = launch_reading(launch);
	char *host = launch_config_get(launch, host_option(launch));
	bool is_default = !host && reading->starts->is_direct && !reading->unread.count &&
	                  !launch_config_doubts(launch, host_option(launch));
	const char *address =
		is_default ? data_text(dialect_get(launch->dialect, "launch.host")) : host;
	bool does = !reading->starts->in_container && address &&
	            (text_mentions(address, "127.0.0.1|localhost") || text_equal(address, "::1"));

	free(host);
	return does;
}

static int refuse_loopback(const struct launch_config *launch, const char *where, struct error *err)
{
	const char *option = host_option(launch);

	return error_input(
		err,
		"the server would listen only on 127.0.0.1 of %s, out of this machine's "
		"reach; give it %s%c0.0.0.0 in the script, or give the --url of a tunnel",
		where, option, *option == '-' ? ' ' : '=');
}

int slurm_check_reach(struct launcher *l, struct error *err)
{
	const struct launch_config *launch = &((struct slurm_server *)l->own)->launch;
	struct slurm_node any;

	if (placeholder_is_in(l->given_url, "{port}") && !slurm_server_port(launch) &&
	    !placeholder_is_in(l->base.command, "{port}"))
		return error_input(err, "cannot tell what {port} is in --url; write {port} for the "
		                        "port in the script too");
	if (!l->given_url && !l->job.nodes && listens_on_loopback(launch) &&
	    slurm_describe(l->loop, &l->job, NULL, &any) && !any.is_here)
		return refuse_loopback(launch, "its node", err);
	return 0;
}

static char *fill_given_url(const struct launcher *l, const struct slurm_server *s)
{
	char *url = xstrdup(l->given_url), *port = xasprintf("%d", slurm_server_port(&s->launch));

	placeholder_fill(&url, "{node}", s->status.host);
	if (!placeholder_is_in(l->base.command, "{port}"))
		placeholder_fill(&url, "{port}", port);
	xtake(&url, launcher_fill(l, NULL, url));
	free(port);
	return url;
}

/* A node's name is only Slurm's, and need not be one that resolves. */
static char *url_on_node(const struct launcher *l, const struct slurm_server *s, struct error *err)
{
	struct slurm_node node;
	struct url own = { 0 };
	bool is_known = slurm_describe(l->loop, &l->job, s->status.host, &node);
	const char *host = is_known ? node.address : s->status.host;
	bool is_local = listens_on_loopback(&s->launch), is_ipv6 = strchr(host, ':');
	char *url = launch_config_url(&s->launch);

	if (!read_url(&s->launch, &own)) {
		error_input(err, "cannot tell on which port the server listens; add --url");
		xreplace(&url, NULL);
	} else if (is_local && is_known && !node.is_here) {
		refuse_loopback(&s->launch, s->status.host, err);
		xreplace(&url, NULL);
	} else if (url_is_loopback(url) && !(is_local && node.is_here)) {
		xtake(&url, xasprintf("%s://%s%s%s:%d%s", own.scheme, is_ipv6 ? "[" : "", host,
		                      is_ipv6 ? "]" : "", own.port, own.path));
	}
	url_release(&own);
	return url;
}

int slurm_find_server(struct launcher *l, struct error *err)
{
	const struct slurm_server *s = l->own;
	char *text = l->given_url ? fill_given_url(l, s) : url_on_node(l, s, err);
	struct url url = { 0 };
	int rc = text ? url_parse(&url, text, err) : -1;

	url_release(rc == 0 ? &l->endpoint->url : &url);
	if (rc == 0)
		l->endpoint->url = url;
	free(text);
	return rc;
}
