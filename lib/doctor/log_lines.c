#include "doctor/log_lines.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "input/text_file.h"

#define GZIP_MAGIC "\x1F\x8B"

enum {
	LINE_MAX_BYTES = 32768, /* SGLang's arguments fit; the rest of a line is skipped */
	NUL_RUN_MAX = 1 << 20,
	ESCAPE = 0x1B,
	NO_BREAK_LEAD = 0xC2, /* in UTF-8 */
	NO_BREAK_SPACE = 0xA0,
};

struct scan {
	log_line_handler *on_line;
	void *arg;
	char line[LINE_MAX_BYTES + 1];
	size_t len;
	int64_t number, nul_run;
	bool has_bytes, has_text, is_compressed, is_device;
	enum { IN_TEXT, AFTER_ESCAPE, IN_SEQUENCE } colour;
};

static void end_line(struct scan *s)
{
	if (!s->len)
		return;
	s->line[s->len] = '\0';
	s->len = 0;
	s->has_text = true;
	s->on_line(s->arg, s->line, s->number);
}

/* Every phrase is ASCII, so other characters only need to keep their place. */
static void scan_character(struct scan *s, int c)
{
	if (c == '\n' || c == '\r') {
		/* A progress bar's carriage return ends a message, but counts as no line. */
		end_line(s);
		s->number += c == '\n';
		s->colour = IN_TEXT;
	} else if (c == ESCAPE) {
		s->colour = AFTER_ESCAPE;
	} else if (s->colour == AFTER_ESCAPE) {
		s->colour = c == '[' ? IN_SEQUENCE : IN_TEXT;
	} else if (s->colour == IN_SEQUENCE) {
		s->colour = c < '@' ? IN_SEQUENCE : IN_TEXT;
	} else if (c && c != NO_BREAK_LEAD && s->len < LINE_MAX_BYTES) {
		s->line[s->len++] = (char)(c < 0x80 ? c : c == NO_BREAK_SPACE ? ' ' : '?');
	}
	s->nul_run = c ? 0 : s->nul_run + 1;
}

static bool scan_piece(void *arg, const char *piece, size_t len)
{
	struct scan *s = arg;

	s->is_compressed = !s->has_bytes && text_starts(piece, GZIP_MAGIC);
	s->has_bytes = true;
	for (size_t i = 0; i < len && !s->is_compressed; i++)
		scan_character(s, (unsigned char)piece[i]);
	/* A log that was truncated under its writer starts with any number of NULs. */
	return !s->is_compressed && (!s->is_device || s->nul_run < NUL_RUN_MAX);
}

int log_read_lines(const char *path, const struct buf *text, log_line_handler *on_line, void *arg,
                   struct error *err)
{
	bool piped = text_equal(path, "-");
	struct scan scan = { on_line, arg, .number = 1 };
	struct stat info;
	int rc = 0;

	scan.is_device =
		(piped ? fstat(STDIN_FILENO, &info) : stat(path, &info)) || S_ISCHR(info.st_mode);

	int cause = text ? 0 : file_read_pieces(path, scan_piece, &scan);

	if (text)
		scan_piece(&scan, buf_str(text), text->len);
	end_line(&scan);
	if (cause)
		rc = error_input(err, "cannot read '%s': %s", path, strerror(cause));
	else if (scan.is_compressed)
		rc = error_input(
			err, "the log in %s is compressed; pipe it through gunzip -c, with --log -",
			piped ? "standard input" : path);
	else if (!scan.has_text)
		rc = error_input(
			err,
			"the log in %s is empty; servers often log to standard error, so add 2>&1",
			piped ? "standard input" : path);
	return rc;
}
