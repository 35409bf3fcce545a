#include "base/term.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"

enum { WIDEST = 100, NARROWEST = 20 };

bool term_is_live(FILE *stream)
{
	return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

struct page page_for(FILE *stream)
{
	const char *no_colour = getenv("NO_COLOR");
	struct page page = { stream, term_is_live(stream) && !(no_colour && *no_colour), WIDEST };
	struct winsize size;

	if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col >= NARROWEST)
		page.width = MIN(size.ws_col - 1, WIDEST);
	return page;
}

static void add_coloured(struct page *page, enum colour colour, const char *text,
                         void (*quote)(struct buf *, const char *))
{
	static const char *const codes[] = { "", "1", "2", "31", "32", "33" };
	bool coloured = page->colour && colour != COLOUR_PLAIN;

	if (coloured)
		buf_addf(&page->text, "\033[%sm", codes[colour]);
	quote(&page->text, text);
	if (coloured)
		buf_adds(&page->text, "\033[m");
}

void page_add(struct page *page, enum colour colour, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	add_coloured(page, colour, buf_str(&text), quote_lines);
	buf_release(&text);
}

void page_add_line(struct page *page, enum colour colour, const char *text)
{
	add_coloured(page, colour, text, quote_line);
}

static int column_of(const struct page *page)
{
	const char *text = buf_str(&page->text),
		   *newline = text_find_last(text, page->text.len, "\n");
	int column = 0;

	for (const char *p = newline ? newline + 1 : text; *p; p++) {
		if (*p == '\033')
			p += strcspn(p, "m");
		else
			column += (*p & 0xC0) != 0x80;
	}
	return column;
}

void page_pad(struct page *page, int column)
{
	buf_addf(&page->text, "%*s", MAX(column - column_of(page), 1), "");
}

void page_label(struct page *page, int column, const char *name)
{
	page_add(page, COLOUR_BOLD, "%s", name);
	page_pad(page, column);
}

void page_wrap(struct page *page, enum colour colour, int indent, const char *text)
{
	struct strlist words = { 0 };
	struct buf whole = { 0 };

	buf_adds(&whole, text);
	secret_redact(&whole);
	strlist_split(&words, whole.data, ' ');
	for (size_t i = 0; i < words.count; i++) {
		int column = column_of(page),
		    width = (int)utf8_count(words.items[i], strlen(words.items[i]));
		bool wraps = i && column + 1 + width > page->width;

		if (wraps)
			buf_addc(&page->text, '\n');
		if (wraps ? indent > 0 : i || column < indent)
			page_pad(page, indent);
		page_add_line(page, colour, words.items[i]);
	}
	buf_addc(&page->text, '\n');
	strlist_release(&words);
	buf_release(&whole);
}

void page_flush(struct page *page)
{
	secret_redact(&page->text);
	fwrite(buf_str(&page->text), 1, page->text.len, page->stream);
	fflush(page->stream);
	buf_release(&page->text);
}

void print_json(FILE *stream, cJSON *json)
{
	struct buf line = { 0 };

	secret_redact_json(json);
	json_write(&line, json);
	fprintf(stream, "%s\n", line.data);
	buf_release(&line);
	cJSON_Delete(json);
}

void print_message(const char *format, ...)
{
	struct page page = { .stream = stderr };
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vaddf(&text, format, args);
	va_end(args);
	buf_adds(&page.text, "qwendiag: ");
	/* Only a log's indented tail may start a line, or foreign text could forge a message. */
	for (char *line = text.data, *next; line; line = next) {
		next = strstr(line, "\n  ");
		if (next)
			*next++ = '\0';
		page_add_line(&page, COLOUR_PLAIN, line);
		buf_adds(&page.text, next ? "\n" : "");
	}
	buf_addc(&page.text, '\n');
	page_flush(&page);
	buf_release(&text);
}
