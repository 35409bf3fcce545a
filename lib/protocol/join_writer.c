#include "protocol/join_writer.h"

#include <stdlib.h>

#include "base/text.h"
#include "http/sse.h"

/* A frame is about one of the latest parts, so a server cannot make the search long. */
enum { PARTS_SEARCHED = 2 * REPLY_MAX_CALLS };

struct tracked_part {
	struct joined_part part;
	char *server_id; /* in the latest attempt that has it; may be NULL */
	int64_t server_index;
	cJSON *closing; /* the server's frames, deferred; may be NULL */
	bool is_open, is_continued, is_left_out;
};

void join_writer_begin(struct join_writer *w)
{
	w->attempt++;
	w->first_part = w->tracked_count;
	for (enum channel c = 0; c < CHANNELS; c++) {
		w->windows[channel_kind(c)] = (struct window){ .to = SIZE_MAX };
		w->offsets[c] = 0;
		w->needs_break[c] = w->wrote[channel_kind(c)];
	}
}

void join_writer_release(struct join_writer *w)
{
	for (size_t i = 0; i < w->tracked_count; i++) {
		struct tracked_part *t = w->tracked[i];

		cJSON_Delete(t->part.item);
		cJSON_Delete(t->part.opener);
		cJSON_Delete(t->part.piece);
		cJSON_Delete(t->closing);
		buf_release(&t->part.text);
		free(t->part.id);
		free(t->server_id);
		free(t);
	}
	free(w->tracked);
	free(w->joined.parts);
	cJSON_Delete(w->joined.identity);
}

static void keep_copy(cJSON **place, const cJSON *node)
{
	cJSON_Delete(*place);
	*place = json_copy(node);
}

/* Frames */

static void note(struct join_writer *w, struct tracked_part *t, const struct frame_view *view,
                 const cJSON *frame)
{
	if (view->names_reply && !w->joined.identity)
		w->joined.identity = json_copy(frame);
	w->joined.frames += w->joined.identity != NULL;
	if (!t)
		return;
	if (view->item)
		keep_copy(&t->part.item, view->item);
	if (view->role == FRAME_OPENS_TEXT)
		keep_copy(&t->part.opener, frame);
	t->is_open &= view->role != FRAME_CLOSES;
}

static void write_frame(struct join_writer *w, struct tracked_part *t, cJSON *frame,
                        struct buf *out)
{
	const struct join_rules *rules = w->protocol->join;
	const char *type = json_string_or(frame, "type", "");

	rules->fit(&w->joined, t ? &t->part : NULL, frame);
	if (w->attempt > 1)
		rules->set_usage(frame, &w->joined.usage);

	struct frame_view view = rules->view(frame);

	note(w, t, &view, frame);
	if (rules->names_events)
		buf_addf(out, "event: %.*s\n", (int)strcspn(type, "\r\n"), type);
	buf_adds(out, w->protocol->streams_lines ? "" : "data: ");
	json_write(out, frame);
	buf_adds(out, w->protocol->streams_lines ? "\n" : "\n\n");
}

/* Parts */

static void close_part(struct join_writer *w, struct tracked_part *t, struct buf *out)
{
	const struct join_rules *rules = w->protocol->join;

	if (!t->is_open)
		return;
	if (rules->view(json_last(t->closing)).role != FRAME_CLOSES) {
		cJSON_Delete(t->closing);
		t->closing = rules->closing_frames(&t->part);
		t->part.is_edited = true;
	}
	json_foreach(frame, t->closing)
		write_frame(w, t, frame, out);
}

static void close_first(struct join_writer *w, size_t count, struct buf *out)
{
	for (; w->closed_count < count; w->closed_count++)
		close_part(w, w->tracked[w->closed_count], out);
}

void join_writer_close_parts(struct join_writer *w, struct buf *out)
{
	close_first(w, w->tracked_count, out);
}

static struct tracked_part *find_part(const struct join_writer *w, const struct frame_view *view)
{
	size_t count = MIN(w->tracked_count - w->first_part, (size_t)PARTS_SEARCHED);
	struct tracked_part *by_index = NULL;

	for (size_t i = 1; i <= count; i++) {
		struct tracked_part *t = w->tracked[w->tracked_count - i];

		if (text_equal(t->server_id, view->id))
			return t;
		if (!by_index && view->index >= 0 && t->server_index == view->index &&
		    (!view->item || view->kind == t->part.kind))
			by_index = t;
	}
	return by_index || view->item || !count ? by_index : w->tracked[w->tracked_count - 1];
}

/* A server may give the parts of every reply the same ids. */
static char *unused_id(const struct join_writer *w, const char *id)
{
	for (size_t i = 0; i < MIN(w->first_part, (size_t)PARTS_SEARCHED); i++)
		if (text_equal(w->tracked[i]->part.id, id))
			return xasprintf("%s_%d", id, w->attempt);
	return id ? xstrdup(id) : NULL;
}

static struct tracked_part *add_part(struct join_writer *w, const struct frame_view *view,
                                     bool is_left_out)
{
	struct tracked_part *t = xcalloc(1, sizeof(*t));

	t->part = (struct joined_part){ view->kind, (int64_t)w->joined.part_count,
		                        unused_id(w, view->id) };
	t->is_left_out = is_left_out;
	t->is_open = !is_left_out;
	*PUSH(w->tracked, w->tracked_count) = t;
	if (!is_left_out)
		*PUSH(w->joined.parts, w->joined.part_count) = &t->part;
	return t;
}

/*
 * An attempt that starts as the last one ended goes on in the same part, so that the response has
 * the shape of a sound one. Clients and templates expect one thought before an answer.
 */
static struct tracked_part *continued_part(struct join_writer *w, enum text_kind kind)
{
	size_t last = w->tracked_count;

	while (last > w->closed_count && w->tracked[last - 1]->is_left_out)
		last--;

	struct tracked_part *t = last ? w->tracked[last - 1] : NULL;

	if (!t || last > w->first_part || !t->is_open || t->part.kind != kind || kind >= TEXT_KINDS)
		return NULL;
	w->first_part = last - 1;
	t->is_continued = t->part.is_edited = true;
	return t;
}

static struct tracked_part *open_part(struct join_writer *w, const struct frame_view *view,
                                      struct buf *out)
{
	bool is_left_out = view->kind < TEXT_KINDS && w->windows[view->kind].is_spent &&
	                   view->role == FRAME_OPENS;
	struct tracked_part *t = is_left_out ? NULL : continued_part(w, view->kind);

	if (t) {
		cJSON_Delete(t->closing);
		t->closing = NULL;
	} else {
		t = add_part(w, view, is_left_out);
	}
	if (!is_left_out)
		close_first(w, w->first_part, out);
	xreplace(&t->server_id, view->id);
	t->server_index = view->index;
	return t;
}

/* Some gateways send a part only when it is finished. */
static struct tracked_part *part_for(struct join_writer *w, const struct frame_view *view,
                                     struct buf *out)
{
	struct tracked_part *t = view->role > FRAME_OPENS ? find_part(w, view) : NULL;

	return !t && (view->role == FRAME_OPENS || view->item) ? open_part(w, view, out) : t;
}

void join_writer_defer(struct join_writer *w, cJSON *frame)
{
	struct frame_view view = w->protocol->join->view(frame);
	struct tracked_part *t = find_part(w, &view);

	if (!t && view.item)
		t = add_part(w, &view, false);
	if (!t)
		return;
	if (!t->closing)
		t->closing = json_new_array();
	json_push(t->closing, json_copy(frame));
}

/* Text */

/* Cuts a piece to its window, and starts a new attempt's text on a paragraph of its own. */
static bool edit_text(struct join_writer *w, enum channel channel, cJSON *node)
{
	const struct window *window = &w->windows[channel_kind(channel)];
	const char *text = node->valuestring;
	size_t len = strlen(text), at = w->offsets[channel];
	size_t to = utf8_floor(text, MIN(len, window->to - MIN(at, window->to)));
	size_t from = utf8_floor(text, MIN(to, window->from - MIN(at, window->from)));
	bool breaks = from < to && w->needs_break[channel] && !window->from;

	w->offsets[channel] += len;
	w->needs_break[channel] &= from == to;
	if (to - from == len && !breaks)
		return false;

	char *edited = xasprintf("%s%.*s", breaks ? "\n\n" : "", (int)(to - from), text + from);

	xreplace(&node->valuestring, edited);
	free(edited);
	return true;
}

static void note_text(struct join_writer *w, struct tracked_part *t, enum channel channel,
                      const char *text, cJSON *frame)
{
	w->wrote[channel_kind(channel)] |= !text_is_blank(text, strlen(text));
	if (t && !t->part.piece)
		t->part.piece = json_copy(frame);
	if (t && w->protocol->join->view(t->part.piece).text[channel])
		buf_adds(&t->part.text, text);
}

/* False if the frame had text, and has none left. */
static bool take_text(struct join_writer *w, struct tracked_part *t, const struct frame_view *view,
                      cJSON *frame)
{
	bool is_edited = false, has_text = false;

	for (enum channel c = 0; c < CHANNELS; c++) {
		if (!view->text[c])
			continue;
		is_edited |= edit_text(w, c, view->text[c]);
		has_text |= *view->text[c]->valuestring != '\0';
		note_text(w, t, c, view->text[c]->valuestring, frame);
	}
	if (is_edited)
		w->protocol->strip_tokens(frame);
	if (is_edited && t)
		t->part.is_edited = true;
	return has_text || !is_edited;
}

static bool is_wanted(const struct join_writer *w, const struct tracked_part *t,
                      enum frame_role role)
{
	if (role == FRAME_IS_PREAMBLE)
		return !w->joined.identity || w->attempt == 1;
	if (t && t->is_continued &&
	    (role == FRAME_OPENS || (role == FRAME_OPENS_TEXT && t->part.opener)))
		return false;
	return !t || !t->is_left_out;
}

void join_writer_send(struct join_writer *w, cJSON *frame, const char *raw, size_t len,
                      struct buf *out)
{
	struct frame_view view = w->protocol->join->view(frame);

	if (view.role == FRAME_IS_FOREIGN) {
		buf_add(out, raw, len);
		return;
	}

	struct tracked_part *t = part_for(w, &view, out);
	/* A frame that is about no part may bring more than its text. */
	bool says_something = take_text(w, t, &view, frame) || !t;

	if (!w->rewrites) {
		note(w, t, &view, frame);
		buf_add(out, raw, len);
	} else if (says_something && is_wanted(w, t, view.role)) {
		write_frame(w, t, frame, out);
	}
}

void join_writer_send_all(struct join_writer *w, cJSON *frames, struct buf *out)
{
	json_foreach(frame, frames) {
		const char *raw = text_or(cJSON_GetStringValue(frame), "");

		join_writer_send(w, frame, raw, strlen(raw), out);
	}
	cJSON_Delete(frames);
}
