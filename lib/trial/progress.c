#include "trial/progress.h"

#include <stdlib.h>

#include "base/term.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
#define REDRAW_SECONDS 0.2

enum { PLAIN_LINE_SECONDS = 5, HEARTBEAT_SECONDS = 60 };

struct progress {
	void (*describe)(void *arg, struct buf *line);
	void *arg;
	struct timer *timer;
	const char *prefix;
	bool live;
	double shown_at;
};

static void show(void *arg)
{
	struct progress *p = arg;
	struct page page = page_for(stderr);
	struct buf line = { 0 };

	buf_adds(&line, p->prefix);
	p->describe(p->arg, &line);
	/* A line that wraps cannot be erased. */
	while (p->live && utf8_count(buf_str(&line), line.len) > (size_t)page.width)
		buf_truncate(&line, utf8_floor(line.data, line.len - 1));
	buf_adds(&page.text, p->live ? ERASE_LINE : "");
	page_add_line(&page, COLOUR_PLAIN, buf_str(&line));
	buf_adds(&page.text, p->live || !line.len ? "" : "\n");
	page_flush(&page);
	buf_release(&line);
	p->shown_at = clock_seconds();
	timer_start(p->timer, p->live ? REDRAW_SECONDS : HEARTBEAT_SECONDS);
}

struct progress *progress_new(struct loop *loop, const char *prefix,
                              void (*describe)(void *arg, struct buf *line), void *arg)
{
	struct progress *p = xmalloc(sizeof(*p));

	*p = (struct progress){ describe, arg, timer_new(loop, show, p), prefix,
		                term_is_live(stderr) };
	timer_start(p->timer, p->live ? 0 : HEARTBEAT_SECONDS);
	return p;
}

void progress_free(struct progress *p)
{
	if (!p)
		return;
	if (p->live)
		fputs(ERASE_LINE, stderr);
	timer_free(p->timer);
	free(p);
}

void progress_note(struct progress *p, const char *format, ...)
{
	struct page page = page_for(stderr);
	struct buf text = { 0 };
	va_list args;

	if (!p)
		return;
	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	buf_adds(&page.text, p->live ? ERASE_LINE : "");
	page_add_line(&page, COLOUR_DIM, buf_str(&text));
	buf_addc(&page.text, '\n');
	page_flush(&page);
	buf_release(&text);
}

void progress_tick(struct progress *p)
{
	if (p && !p->live && (!p->shown_at || clock_seconds() - p->shown_at >= PLAIN_LINE_SECONDS))
		show(p);
}
