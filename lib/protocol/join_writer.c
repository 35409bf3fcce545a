#include "protocol/join_writer.h"

#include <stdlib.h>

#include "base/text.h"
#include "http/sse.h"

/* A frame is about one of the latest parts, so a server cannot make the search long. */
enum { PARTS_SEARCHED = 2 * REPLY_MAX_CALLS };

void join_writer_begin(struct join_writer *w)
{
	w->attempt++;
	w->first_part = w->joined.part_count;
	for (enum channel c = 0; c < CHANNELS; c++) {
		w->windows[channel_kind(c)] = (struct window){ .to = SIZE_MAX };
		w->offsets[c] = 0;
		w->needs_break[c] = w->wrote[channel_kind(c)];
	}
}

void join_writer_release(struct join_writer *w)
{
	for (size_t i = 0; i < w->joined.part_count; i++) {
		struct joined_part *part = &w->joined.parts[i];

		cJSON_Delete(part->item);
		cJSON_Delete(part->opener);
		cJSON_Delete(part->piece);
		cJSON_Delete(part->closing);
		buf_release(&part->text);
		free(part->id);
		free(part->server_id);
	}
	free(w->joined.parts);
	cJSON_Delete(w->joined.identity);
}

static void keep_copy(cJSON **place, const cJSON *node)
{
	cJSON_Delete(*place);
	*place = json_copy(node);
}

/* Frames */

static void note(struct join_writer *w, struct joined_part *part, const struct frame_view *view,
                 const cJSON *frame)
{
	if (view->names_reply && !w->joined.identity)
		w->joined.identity = json_copy(frame);
	w->joined.frames += w->joined.identity != NULL;
	if (!part)
		return;
	if (view->item)
		keep_copy(&part->item, view->item);
	if (view->role == FRAME_OPENS_TEXT)
		keep_copy(&part->opener, frame);
	part->is_open &= view->role != FRAME_CLOSES;
}

static void write_frame(struct join_writer *w, struct joined_part *part, cJSON *frame,
                        struct buf *out)
{
	const struct join_rules *rules = w->protocol->join;
	const char *type = json_string_or(frame, "type", "");

	rules->fit(&w->joined, part, frame);
	if (w->attempt > 1)
		rules->set_usage(frame, &w->joined.usage);

	struct frame_view view = rules->view(frame);

	note(w, part, &view, frame);
	if (rules->names_events)
		buf_addf(out, "event: %.*s\n", (int)strcspn(type, "\r\n"), type);
	buf_adds(out, w->protocol->streams_lines ? "" : "data: ");
	json_write(out, frame);
	buf_adds(out, w->protocol->streams_lines ? "\n" : "\n\n");
}

/* Parts */

static void close_part(struct join_writer *w, struct joined_part *part, struct buf *out)
{
	const struct join_rules *rules = w->protocol->join;

	if (!part->is_open)
		return;
	if (rules->view(json_last(part->closing)).role != FRAME_CLOSES) {
		cJSON_Delete(part->closing);
		part->closing = rules->closing_frames(part);
		part->is_edited = true;
	}
	json_foreach(frame, part->closing)
		write_frame(w, part, frame, out);
}

static void close_first(struct join_writer *w, size_t count, struct buf *out)
{
	for (; w->closed_count < count; w->closed_count++)
		close_part(w, &w->joined.parts[w->closed_count], out);
}

void join_writer_close_parts(struct join_writer *w, struct buf *out)
{
	close_first(w, w->joined.part_count, out);
}

static struct joined_part *find_part(const struct join_writer *w, const struct frame_view *view)
{
	size_t count = MIN(w->joined.part_count - w->first_part, (size_t)PARTS_SEARCHED);
	struct joined_part *by_index = NULL;

	for (size_t i = 1; i <= count; i++) {
		struct joined_part *part = &w->joined.parts[w->joined.part_count - i];

		if (text_equal(part->server_id, view->id))
			return part;
		if (!by_index && view->index >= 0 && part->server_index == view->index &&
		    (!view->item || view->kind == part->kind))
			by_index = part;
	}
	return by_index || view->item || !count ? by_index
	                                        : &w->joined.parts[w->joined.part_count - 1];
}

/* A server may give the parts of every reply the same ids. */
static char *unused_id(const struct join_writer *w, const char *id)
{
	for (size_t i = 0; i < MIN(w->first_part, (size_t)PARTS_SEARCHED); i++)
		if (text_equal(w->joined.parts[i].id, id))
			return xasprintf("%s_%d", id, w->attempt);
	return id ? xstrdup(id) : NULL;
}

static struct joined_part *add_part(struct join_writer *w, const struct frame_view *view,
                                    bool is_left_out)
{
	char *id = unused_id(w, view->id);
	struct joined_part *part = PUSH(w->joined.parts, w->joined.part_count);

	*part = (struct joined_part){ view->kind, w->next_index, id, .is_open = !is_left_out,
		                      .is_left_out = is_left_out };
	w->next_index += !is_left_out;
	return part;
}

/*
 * An attempt that starts as the last one ended goes on in the same part, so that the response has
 * the shape of a sound one. Clients and templates expect one thought before an answer.
 */
static struct joined_part *continued_part(struct join_writer *w, enum text_kind kind)
{
	size_t last = w->joined.part_count;

	while (last > w->closed_count && w->joined.parts[last - 1].is_left_out)
		last--;

	struct joined_part *part = last ? &w->joined.parts[last - 1] : NULL;

	if (!part || last > w->first_part || !part->is_open || part->kind != kind ||
	    kind >= TEXT_KINDS)
		return NULL;
	w->first_part = last - 1;
	part->is_continued = part->is_edited = true;
	return part;
}

static struct joined_part *open_part(struct join_writer *w, const struct frame_view *view,
                                     struct buf *out)
{
	bool is_left_out = view->kind < TEXT_KINDS && w->windows[view->kind].is_spent &&
	                   view->role == FRAME_OPENS;
	struct joined_part *part = is_left_out ? NULL : continued_part(w, view->kind);

	if (part) {
		cJSON_Delete(part->closing);
		part->closing = NULL;
	} else {
		part = add_part(w, view, is_left_out);
	}
	if (!is_left_out)
		close_first(w, w->first_part, out);
	xreplace(&part->server_id, view->id);
	part->server_index = view->index;
	return part;
}

/* Some gateways send a part only when it is finished. */
static struct joined_part *part_for(struct join_writer *w, const struct frame_view *view,
                                    struct buf *out)
{
	struct joined_part *part = view->role > FRAME_OPENS ? find_part(w, view) : NULL;

	return !part && (view->role == FRAME_OPENS || view->item) ? open_part(w, view, out) : part;
}

void join_writer_defer(struct join_writer *w, cJSON *frame)
{
	struct frame_view view = w->protocol->join->view(frame);
	struct joined_part *part = find_part(w, &view);

	if (!part && view.item)
		part = add_part(w, &view, false);
	if (!part)
		return;
	if (!part->closing)
		part->closing = json_new_array();
	json_push(part->closing, json_copy(frame));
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

static void note_text(struct join_writer *w, struct joined_part *part, enum channel channel,
                      const char *text, cJSON *frame)
{
	w->wrote[channel_kind(channel)] |= !text_is_blank(text, strlen(text));
	if (part && !part->piece)
		part->piece = json_copy(frame);
	if (part && w->protocol->join->view(part->piece).text[channel])
		buf_adds(&part->text, text);
}

/* False if the frame had text, and has none left. */
static bool take_text(struct join_writer *w, struct joined_part *part,
                      const struct frame_view *view, cJSON *frame)
{
	bool is_edited = false, has_text = false;

	for (enum channel c = 0; c < CHANNELS; c++) {
		if (!view->text[c])
			continue;
		is_edited |= edit_text(w, c, view->text[c]);
		has_text |= *view->text[c]->valuestring != '\0';
		note_text(w, part, c, view->text[c]->valuestring, frame);
	}
	if (is_edited)
		w->protocol->strip_tokens(frame);
	if (is_edited && part)
		part->is_edited = true;
	return has_text || !is_edited;
}

static bool is_wanted(const struct join_writer *w, const struct joined_part *part,
                      enum frame_role role)
{
	if (role == FRAME_IS_PREAMBLE)
		return !w->joined.identity || w->attempt == 1;
	if (part && part->is_continued &&
	    (role == FRAME_OPENS || (role == FRAME_OPENS_TEXT && part->opener)))
		return false;
	return !part || !part->is_left_out;
}

void join_writer_send(struct join_writer *w, cJSON *frame, const char *raw, size_t len,
                      struct buf *out)
{
	struct frame_view view = w->protocol->join->view(frame);

	if (view.role == FRAME_IS_FOREIGN) {
		buf_add(out, raw, len);
		return;
	}

	struct joined_part *part = part_for(w, &view, out);
	/* A frame that is about no part may bring more than its text. */
	bool says_something = take_text(w, part, &view, frame) || !part;

	if (!w->rewrites) {
		note(w, part, &view, frame);
		buf_add(out, raw, len);
	} else if (says_something && is_wanted(w, part, view.role)) {
		write_frame(w, part, frame, out);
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
