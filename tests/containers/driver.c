/*
 * Works a launcher step by step, and prints a line of JSON for each.
 *
 *	container-driver list PORT
 *	container-driver container|service ENGINE NAME [look|inherit|hold|EDIT]...
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "launch/container_launcher.h"

static void print(cJSON *line)
{
	char *text = json_text(line);

	puts(text);
	fflush(stdout);
	free(text);
	cJSON_Delete(line);
}

static void list(struct loop *loop, int port)
{
	struct container_list list = containers_running(loop);
	cJSON *line = json_new_object(), *all = json_set(line, "containers", json_new_object());

	json_set_bool(line, "has_engine", list.has_engine);
	json_set_string(line, "problem", list.problem);
	for (size_t i = 0; i < list.count; i++) {
		const struct container *c = &list.items[i];
		cJSON *one = json_set(all, c->name, json_new_object());

		json_set_string(one, "engine", c->engine);
		json_set_string(one, "service", c->service);
		json_set_integer(one, "pid", c->pid);
		json_set_integer(one, "port", container_port_behind(c, port));
		json_set_bool(one, "host", c->uses_host_network);
	}
	print(line);
	container_list_release(&list);
}

static struct launcher *open_launcher(struct loop *loop, char **argv, struct error *err)
{
	struct container c;

	if (text_equal(argv[1], "container"))
		return launcher_for_container(loop, argv[2], argv[3], err);
	if (container_inspect(&c, loop, argv[2], argv[3], err) < 0)
		return NULL;

	struct launcher *l = launcher_for_service(loop, &c, err);

	container_release(&c);
	return l;
}

static int take_step(struct launcher *l, const char *step, struct error *err)
{
	struct strlist edits = { 0 };
	int rc = 0;

	if (text_equal(step, "look")) {
		rc = launcher_look(l, err);
	} else if (text_equal(step, "inherit")) {
		launcher_inherit(l, &edits, true);
	} else if (text_equal(step, "hold")) {
		while (loop_sleep(l->loop, 1))
			;
	} else {
		strlist_add(&edits, step);
		rc = launcher_start(l, &edits, "server.log", 0, err) == LAUNCH_READY ? 0 : -1;
	}
	strlist_release(&edits);
	return rc;
}

static void describe(struct launcher *l)
{
	cJSON *line = json_new_object();

	json_set_string(line, "command", l->base.command);
	json_set_string(line, "owner", l->owner);
	json_set_string(line, "url", l->url);
	json_set_string(line, "mismatch", l->mismatch);
	json_set_string(line, "drift", launcher_drift(l));
	print(line);
}

static int drive(struct loop *loop, char **argv, struct error *err)
{
	struct endpoint endpoint = { http_new(loop) };
	struct launcher *l = open_launcher(loop, argv, err);
	int rc = l ? endpoint_set_url(&endpoint, text_or(l->url, ""), err) : -1;

	if (l)
		l->endpoint = &endpoint;
	for (char **step = argv + 4; rc == 0 && *step; step++)
		if ((rc = take_step(l, *step, err)) == 0)
			describe(l);
	rc |= launcher_finish(l, err);
	http_free(endpoint.http);
	endpoint_release(&endpoint);
	return rc;
}

int main(int argc, char **argv)
{
	struct loop *loop = loop_new();
	struct error err = { 0 };
	int rc = 0;

	if (argc == 3)
		list(loop, (int)strtol(argv[2], NULL, 10));
	else if (argc > 3 && (rc = drive(loop, argv, &err)) < 0)
		fprintf(stderr, "%s\n", err.message);
	loop_free(loop);
	return rc < 0;
}
