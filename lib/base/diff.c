#include "base/diff.h"

#include <stdlib.h>

#include "base/text.h"

enum { MOST_CELLS = 1 << 24 }; /* beyond this, all between the common ends counts as changed */

struct strlist diff_lines(const char *text, bool with_ends)
{
	struct strlist lines = { 0 };

	while (*text) {
		size_t len = strcspn(text, "\n"), whole = len + (text[len] != '\0');

		len -= len && text[len - 1] == '\r';
		strlist_take(&lines, xstrndup(text, with_ends ? whole : len));
		text += whole;
	}
	return lines;
}

static void add_steps(struct buf *steps, char step, size_t count)
{
	while (count--)
		buf_addc(steps, step);
}

static void add_middle(struct buf *steps, char *const *old, size_t rows, char *const *new,
                       size_t columns)
{
	size_t width = columns + 1, i = 0, j = 0;
	/* For each i and j, the length of the longest common subsequence of old[i..] and new[j..].
	 */
	uint16_t *common =
		rows * columns <= MOST_CELLS ? xcalloc((rows + 1) * width, sizeof(*common)) : NULL;

	for (size_t row = rows; common && row-- > 0;) {
		for (size_t column = columns; column-- > 0;) {
			uint16_t *cell = &common[row * width + column];

			*cell = text_equal(old[row], new[column]) ? cell[width + 1] + 1
			                                          : MAX(cell[width], cell[1]);
		}
	}
	while (common && i < rows && j < columns) {
		const uint16_t *cell = &common[i * width + j];
		char step = (char)(text_equal(old[i], new[j]) ? ' '
		                   : cell[width] >= cell[1]   ? '-'
		                                              : '+');

		buf_addc(steps, step);
		i += step != '+';
		j += step != '-';
	}
	add_steps(steps, '-', rows - i);
	add_steps(steps, '+', columns - j);
	free(common);
}

char *diff_steps(const struct strlist *old, const struct strlist *new)
{
	size_t shorter = MIN(old->count, new->count), head = 0, tail = 0;
	struct buf steps = { 0 };

	while (head < shorter && text_equal(old->items[head], new->items[head]))
		head++;
	while (head + tail < shorter &&
	       text_equal(old->items[old->count - 1 - tail], new->items[new->count - 1 - tail]))
		tail++;
	add_steps(&steps, ' ', head);
	add_middle(&steps, old->items + head, old->count - head - tail, new->items + head,
	           new->count - head - tail);
	add_steps(&steps, ' ', tail);
	return buf_detach(&steps);
}

/* The lines of old, for '+', or of new, for '-', that these steps pass. */
static size_t lines_in(const char *from, const char *to, char other_side)
{
	size_t count = 0;

	for (; from < to; from++)
		count += *from != other_side;
	return count;
}

void diff_add_hunks(struct buf *out, const struct strlist *old, const struct strlist *new,
                    size_t context)
{
	char *steps = diff_steps(old, new);

	for (const char *end = steps; end[strspn(end, " ")];) {
		size_t kept = strspn(end, " ");
		const char *start = end + kept - MIN(kept, context);

		/* Changes whose contexts would touch share a hunk. */
		do {
			end += kept + strspn(end + kept, "+-");
			kept = strspn(end, " ");
		} while (end[kept] && kept <= 2 * context);
		end += MIN(kept, context);

		size_t i = lines_in(steps, start, '+'), old_count = lines_in(start, end, '+');
		size_t j = lines_in(steps, start, '-'), new_count = lines_in(start, end, '-');

		buf_addf(out, "@@ -%zu,%zu +%zu,%zu @@\n", i + (old_count > 0), old_count,
		         j + (new_count > 0), new_count);
		for (const char *step = start; step < end; step++) {
			const char *line = *step == '+' ? new->items[j] : old->items[i];

			buf_addf(out, "%c%s%s", *step, line,
			         text_ends(line, "\n") ? "" : "\n\\ No newline at end of file\n");
			i += *step != '+';
			j += *step != '-';
		}
	}
	free(steps);
}
