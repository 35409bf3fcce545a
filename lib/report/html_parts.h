/* What the files of the HTML report share. Private to them; html.c has the order of the page. */
#ifndef REPORT_HTML_PARTS_H
#define REPORT_HTML_PARTS_H

#include "report/run_set.h"

/* html_markup.c. Foreign text enters the page only through these. */

/* Redacts and quotes the text, and cuts it if it is absurdly long. NULL adds nothing. */
void html_text(struct buf *out, const char *text);

/* The text as one element. tag is trusted, and may have attributes: "p class=note". */
void html_element(struct buf *out, const char *tag, const char *text);

/* The same for a text that is then freed. */
void html_element_take(struct buf *out, const char *tag, char *text);

/* Says that so many things of a kind are not shown, unless that is none. */
void html_left_out(struct buf *out, size_t count, const char *noun);

/* html_plots.c. Plots are boxes with real text, which wraps on a phone where SVG would shrink. */

struct rate {
	int64_t failed, trials;
	struct interval bounds;
	double limit; /* a gate's, drawn if above 0 */
};

struct rate rate_of_counts(int64_t failed, int64_t trials);
struct rate rate_of_row(const struct summary *s, const struct row *row);

/* The end of an axis that has room for this rate as well. Start with 0. */
double plot_widen(double axis, struct rate rate);

/* A line stays open for notes, up to plot_line_end(). */
void plot_begin(struct buf *out, double axis);
void plot_line_begin(struct buf *out, double axis, const char *label, struct rate rate);
void plot_line_end(struct buf *out);
void plot_end(struct buf *out, const char *caption);

/* How often each mode but ok occurred. */
void plot_modes(struct buf *out, const int64_t counts[MODE_COUNT]);

/* A row as a line with its modes, left open. */
void plot_row_begin(struct buf *out, double axis, const char *label, const struct summary *s,
                    const struct row *row);

/* Trials in order, from a byte each as in a row's outcomes; binned if they are many. */
void plot_strip(struct buf *out, const char *label, const struct summary *s,
                const struct buf *outcomes);
void plot_strip_key(struct buf *out);

/* Sections. `share` is the number of runs on the page, which divide its room among them. */

void html_depth(struct buf *out, const struct summary *s, size_t share);
void html_transcripts(struct buf *out, const struct summary *s, size_t share);
void html_bisect(struct buf *out, const struct bisect_view *view, size_t share);

/* html_exchange.c: a transcript's texts, with the evidence marked. */
void html_exchange(struct buf *out, const cJSON *request, const struct reply *reply,
                   const struct finding *finding);

/* All that a trial's record has of them. */
void html_tail(struct buf *out, const struct finding *finding);

#endif
