#include "launch/server_log.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "config/logged_args.h"

enum {
	LOG_MAX_BYTES = 256 << 20,
	LINE_MAX_BYTES = 1 << 20,
	TAIL_LINES = 8,
	TAIL_LINE_BYTES = 160,
};

void server_log_open(struct server_log *log, const char *path)
{
	struct error ignored;

	server_log_close(log);
	if (!path)
		return;

	char *folder = path_dir(path);

	dir_create(folder, &ignored);
	free(folder);
	log->path = xstrdup(path);
	log->file = fopen(path, "a");
}

static void remember(struct server_log *log, const struct buf *line)
{
	struct buf *tail = &log->tail;
	size_t len = MIN(strcspn(line->data, "\r\n"), TAIL_LINE_BYTES);

	if (text_is_blank(line->data, len))
		return;
	buf_addf(tail, "\n    %.*s", (int)utf8_floor(line->data, len), line->data);
	if (text_line_at(tail->data, tail->len) > TAIL_LINES + 1) {
		size_t first = 1 + strcspn(tail->data + 1, "\n");

		memmove(tail->data, tail->data + first, tail->len - first);
		buf_truncate(tail, tail->len - first);
	}
}

static void end_line(struct server_log *log, struct buf *line)
{
	if (!line->len)
		return;
	secret_redact_settings(line);
	log->out_of_memory |= text_mentions(line->data, "out of memory|OutOfMemoryError");
	if (logged_args_dialect(line->data))
		xreplace(&log->arguments, line->data);
	remember(log, line);
	if (log->file && log->written < LOG_MAX_BYTES)
		log->written += fwrite(line->data, 1, line->len, log->file);
	buf_truncate(line, 0);
}

void server_log_add(void *arg, bool is_stderr, const char *bytes, size_t len)
{
	struct server_log *log = arg;
	struct buf *line = &log->partial[is_stderr];

	/* Whole lines, so that no secret is cut in two. */
	for (size_t i = 0; i < len; i++) {
		buf_addc(line, bytes[i]);
		if (bytes[i] == '\n' || bytes[i] == '\r' || line->len > LINE_MAX_BYTES)
			end_line(log, line);
	}
	if (log->file)
		fflush(log->file);
}

static void end_lines(struct server_log *log)
{
	end_line(log, &log->partial[0]);
	end_line(log, &log->partial[1]);
}

void server_log_tail(struct server_log *log, struct buf *out)
{
	end_lines(log);
	buf_adds(out, buf_str(&log->tail));
}

void server_log_close(struct server_log *log)
{
	end_lines(log);
	if (log->file)
		fclose(log->file);
	free(log->path);
	free(log->arguments);
	buf_release(&log->partial[0]);
	buf_release(&log->partial[1]);
	buf_release(&log->tail);
	*log = (struct server_log){ 0 };
}

int reason_length(const char *message)
{
	size_t line = strcspn(message, "\n");
	const char *tail = text_find(message, line, LOG_TAIL_FOLLOWS);

	return (int)(tail ? (size_t)(tail - message) : line);
}
