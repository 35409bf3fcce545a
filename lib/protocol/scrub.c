#include "protocol/scrub.h"

#include <stdlib.h>
#include <string.h>

#include "base/secret.h"
#include "base/text.h"
#include "protocol/protocol.h"

enum { MOST_CHANNELS = 1024 };

/* The strings at one place in each frame, such as delta.content, joined. */
struct channel {
	char *path;
	struct buf text;
	size_t rewritten;
};

struct scrubber {
	struct channel *channels;
	size_t count;
	bool rewriting;
};

static void visit_string(struct scrubber *s, const char *path, char *text)
{
	struct channel *channel = s->channels;

	while (channel < s->channels + s->count && !text_equal(channel->path, path))
		channel++;
	if (channel == s->channels + s->count) {
		if (s->count == MOST_CHANNELS)
			return;
		channel = PUSH(s->channels, s->count);
		channel->path = xstrdup(path);
	}
	if (!s->rewriting) {
		buf_adds(&channel->text, text);
		return;
	}
	memcpy(text, channel->text.data + channel->rewritten, strlen(text));
	channel->rewritten += strlen(text);
}

static void visit(struct scrubber *s, cJSON *node, struct buf *path)
{
	size_t len = path->len;

	/* Interleaved calls are told apart by their index. */
	buf_addf(path, "/%s%lld", node->string ? node->string : "",
	         (long long)json_integer(node, "index", 0));
	if (cJSON_IsString(node))
		visit_string(s, path->data, node->valuestring);
	json_foreach(child, node)
		visit(s, child, path);
	buf_truncate(path, len);
}

static void visit_frame(struct scrubber *s, cJSON *frame)
{
	struct buf path = { 0 };
	const struct protocol *protocol = protocol_of_frame(frame);

	json_foreach(item, (protocol ? protocol : protocol_default())->strip_tokens(frame))
		visit(s, item, &path);
	buf_release(&path);
}

/* out is NULL on the first pass. */
static void visit_frames(struct scrubber *s, const struct buf *raw, struct buf *out)
{
	const char *end = raw->data + raw->len;

	for (const char *p = raw->data; p < end;) {
		const char *after = p + (p == raw->data ? json_extent(p, raw->len) : 0);
		const char *newline = memchr(after, '\n', (size_t)(end - after));
		const char *stop = newline ? newline : end,
			   *json = p + (text_starts(p, "data:") ? strlen("data:") : 0);
		cJSON *frame = json_parse(json, (size_t)(stop - json), JSON_LENIENT, NULL);

		if (frame)
			visit_frame(s, frame);
		if (out && frame) {
			buf_adds(out, json > p ? "data: " : "");
			json_write(out, frame);
		} else if (out) {
			buf_add(out, p, (size_t)(stop - p));
		}
		if (out && newline)
			buf_addc(out, '\n');
		cJSON_Delete(frame);
		p = stop + (newline != NULL);
	}
}

void scrub_reply(struct buf *raw)
{
	struct scrubber s = { 0 };
	struct buf out = { 0 };

	if (!raw->len)
		return;
	visit_frames(&s, raw, NULL);
	for (size_t i = 0; i < s.count; i++)
		s.rewriting |= secret_mask(&s.channels[i].text);
	if (s.rewriting) {
		visit_frames(&s, raw, &out);
		buf_release(raw);
		*raw = out;
	}
	for (size_t i = 0; i < s.count; i++) {
		free(s.channels[i].path);
		buf_release(&s.channels[i].text);
	}
	free(s.channels);
}
