#include "launch/running.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "config/docker_run.h"
#include "config/router.h"
#include "launch/process_launcher.h"
#include "launch/systemd.h"

enum { MOST_GENERATIONS = 3 }; /* between a server and a worker that listens for it */

/* *port, unless that is NULL, is the one that its arguments or variables name, or else 0. */
static bool is_server(const struct process *p, int *port)
{
	struct launch_config launch;

	if (!p->argv.count || process_is(p, "tunnels") || process_is(p, "forwarders") ||
	    process_is(p, "wrappers"))
		return false;
	launch_of_process(&launch, p);

	bool is = !launch.dialect->is_generic || launch_starts_router(&launch);

	if (port)
		*port = launch_config_has(&launch, "--port") ? launch_config_port(&launch) : 0;
	launch_config_release(&launch);
	return is;
}

static void find_above(struct process *p, pid_t pid)
{
	for (int i = 0; i <= MOST_GENERATIONS && process_read(p, pid); i++) {
		if (is_server(p, NULL))
			return;
		/* A worker renames itself. Any other listener is a program of its own. */
		pid = strstr(p->name, "::") || text_starts(p->name, "python") ? p->parent : 0;
		pid = process_descends_from(getpid(), pid) ? 0 : pid;
	}
	process_release(p);
}

/*
 * For a listener that is out of sight: the one eldest server among a container's processes, or else
 * among a user's, that does not name another port.
 */
static void find_among(struct process *p, pid_t container, uid_t user, int wanted_port)
{
	size_t count;
	struct process *all = process_list(&count);
	pid_t found = 0;
	bool is_ambiguous = false;

	for (size_t i = 0; i < count; i++) {
		int port;

		if (!(container ? process_descends_from(all[i].pid, container)
		                : all[i].user == user) ||
		    process_descends_from(all[i].pid, found) || !is_server(&all[i], &port) ||
		    (port && port != wanted_port))
			continue;
		is_ambiguous |= found && !process_descends_from(found, all[i].pid);
		found = all[i].pid;
	}
	process_read(p, is_ambiguous ? 0 : found);
	process_list_free(all, count);
}

static bool is_plain(pid_t listener)
{
	struct process p = { 0 };
	bool is = process_read(&p, listener) && !process_is(&p, "forwarders") &&
	          process_shares_files(listener);

	process_release(&p);
	return is;
}

static void find_container(struct running_server *r, const struct url *url)
{
	for (size_t i = 0; i < r->containers.count && !r->container; i++) {
		const struct container *c = &r->containers.items[i];

		if (r->process.pid ? process_descends_from(r->process.pid, c->pid)
		                   : container_port_behind(c, url->host, url->port))
			r->container = c;
	}
}

void running_server_find(struct running_server *r, struct loop *loop, const struct url *url)
{
	*r = (struct running_server){ process_on_port(url->host, url->port) };
	if (!r->listener.is_local)
		return;
	find_above(&r->process, r->listener.pid);
	if (is_plain(r->listener.pid))
		return;
	r->containers = containers_running(loop);
	find_container(r, url);
	if (r->container && !r->process.pid && r->container->pid > 1) {
		find_among(&r->process, r->container->pid, 0,
		           container_port_behind(r->container, url->host, url->port));
	} else if (!r->container && r->listener.exists && !r->listener.pid) {
		find_among(&r->process, 0, r->listener.user, url->port);
		find_container(r, url);
	}
}

void running_server_release(struct running_server *r)
{
	process_release(&r->process);
	container_list_release(&r->containers);
}

/* A unit that runs tmux, cron or sshd holds many processes that it would not start again. */
static char *unit_that_runs(struct loop *loop, const struct process *p)
{
	pid_t main_pid = 0;
	char *unit = systemd_unit_of(loop, p->pid, &main_pid);
	struct process above = { 0 };
	bool runs = unit && (p->pid == main_pid || (!main_pid && p->user != geteuid()));

	for (pid_t pid = p->parent;
	     unit && !runs && process_read(&above, pid) && process_is(&above, "wrappers") &&
	     !process_descends_from(getpid(), pid);
	     pid = above.parent)
		runs = pid == main_pid;
	process_release(&above);
	if (!runs)
		xreplace(&unit, NULL);
	return unit;
}

static bool runs_container(const struct process *p, const struct container *c)
{
	char *line = strlist_join(&p->argv, " ");
	const char *image = cJSON_GetStringValue(json_at(c->inspected, "Config.Image"));
	bool runs = docker_run_start(&p->argv, 0) &&
	            (strstr(line, "--name") ? strstr(line, c->name) != NULL
	                                    : image && strlist_has(&p->argv, image));

	free(line);
	return runs;
}

char *running_server_unit(const struct running_server *r, struct loop *loop)
{
	if (!r->container)
		return r->process.pid ? unit_that_runs(loop, &r->process) : NULL;

	size_t count = 0;
	struct process *all = r->container->is_attached ? process_list(&count) : NULL;
	char *unit = NULL;

	for (size_t i = 0; i < count && !unit; i++)
		if (runs_container(&all[i], r->container))
			unit = unit_that_runs(loop, &all[i]);
	process_list_free(all, count);
	return unit;
}
