#include "doctor/log_lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

enum {
	LINE_MAX_BYTES = 8192, /* a server says what happened at the start; the rest is skipped */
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
	bool has_text, is_compressed;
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
		/* A progress bar's returns part messages, but editors and grep count no line. */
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

/* UTF-16 without a byte order mark needs no decoding, since NULs are dropped. */
static void scan_file(struct scan *s, FILE *file)
{
	struct stat info;
	/* A log that was truncated under its writer starts with any number of NULs. */
	bool is_finite = fstat(fileno(file), &info) == 0 && !S_ISCHR(info.st_mode);
	int a = getc(file), b = a == EOF ? EOF : getc(file);
	bool little_endian = a == 0xFF && b == 0xFE, big_endian = a == 0xFE && b == 0xFF;

	if (a == 0x1F && b == 0x8B) {
		s->is_compressed = true;
	} else if (little_endian || big_endian) {
		while ((a = getc_unlocked(file)) != EOF && (b = getc_unlocked(file)) != EOF)
			scan_character(s, little_endian ? b << 8 | a : a << 8 | b);
	} else {
		if (a != EOF)
			scan_character(s, a);
		for (; b != EOF && (is_finite || s->nul_run < NUL_RUN_MAX); b = getc_unlocked(file))
			scan_character(s, b);
	}
	end_line(s);
}

int log_read_lines(const char *path, log_line_handler *on_line, void *arg, struct error *err)
{
	bool piped = text_equal(path, "-");
	FILE *file = piped ? stdin : fopen(path, "rb");
	struct scan scan = { on_line, arg, .number = 1 };
	int rc = 0;

	if (file)
		scan_file(&scan, file);
	if (!file || ferror(file))
		rc = error_input(err, "cannot read '%s': %s", path, strerror(errno));
	else if (scan.is_compressed)
		rc = error_input(
			err, "the log in %s is compressed; pipe it through gunzip -c, with --log -",
			piped ? "standard input" : path);
	else if (!scan.has_text)
		rc = error_input(
			err,
			"the log in %s is empty; servers often log to standard error, so add 2>&1",
			piped ? "standard input" : path);
	if (file && !piped)
		fclose(file);
	return rc;
}
