#include "launch/job_output.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define PORT_IS_FREE "qwendiag: the port is free"
#define PORT_IS_TAKEN "qwendiag: the port is taken"

enum { COPY_SECONDS = 1 };

char *job_output_port_check(int port)
{
	return xasprintf("bash -c 'true </dev/tcp/127.0.0.1/%d || true </dev/tcp/$HOSTNAME/%d' "
	                 "2>/dev/null && echo '" PORT_IS_TAKEN "' && exit 1; "
	                 "echo '" PORT_IS_FREE "';",
	                 port, port);
}

char *job_output_path(const char *job_name)
{
	char *name = xasprintf(".%s.out", path_base(job_name)), *path = path_absolute(name);

	free(name);
	return path;
}

static void take_line(struct job_output *o, const char *line, size_t len)
{
	if (text_starts(line, PORT_IS_FREE)) {
		o->port_was_free = true;
		return;
	}
	o->port_was_taken |= text_starts(line, PORT_IS_TAKEN);
	o->could_not_bind |= text_mentions(line, "address already in use|couldn't bind");
	o->was_ended_by_slurm |= strstr(line, "*** JOB ") && strstr(line, " CANCELLED AT ");
	server_log_add(o->log, false, line, len);
}

/* NFS shows what another machine has written only to a new open(). */
static void copy(struct job_output *o, bool to_the_end)
{
	FILE *file = o->path ? fopen(o->path, "r") : NULL;
	char *line = NULL;
	size_t size = 0;
	ssize_t len;

	if (!file)
		return;
	fseek(file, o->copied, SEEK_SET);
	while ((len = getline(&line, &size, file)) > 0 && (to_the_end || line[len - 1] == '\n')) {
		take_line(o, line, (size_t)len);
		o->copied += len;
	}
	free(line);
	fclose(file);
}

void job_output_copy(struct job_output *o)
{
	copy(o, false);
}

static void keep_copying(void *arg)
{
	struct job_output *o = arg;

	job_output_copy(o);
	timer_start(o->timer, COPY_SECONDS);
}

int job_output_open(struct job_output *o, const char *job_name, struct server_log *log,
                    struct loop *loop, struct error *err)
{
	*o = (struct job_output){ job_output_path(job_name), log,
		                  timer_new(loop, keep_copying, o) };
	timer_start(o->timer, COPY_SECONDS);
	if (file_create_private(o->path, &(struct buf){ 0 }, err) == 0)
		return 0;
	err->kind = ERROR_INPUT;
	return error_append(err, "; work in a folder that you and the nodes can write to");
}

void job_output_close(struct job_output *o)
{
	if (!o->path)
		return;
	copy(o, true);
	unlink(o->path);
	timer_free(o->timer);
	free(o->path);
	*o = (struct job_output){ 0 };
}
