#include "protocol/whole_join.h"

#include "protocol/protocol.h"

static void edit_text(cJSON *whole, const struct reply *reply, enum text_kind kind,
                      const char *lead, const struct text_calls *found)
{
	const struct buf *own = reply_text(reply, kind);
	size_t kept = found && found->kind == kind ? found->start : own->len;
	struct buf text = { 0 };

	if (kept == own->len && !*lead)
		return;
	buf_adds(&text, lead);
	if (kept)
		buf_separate(&text, "\n\n");
	buf_add(&text, own->data, kept);
	reply_protocol(reply)->join->set_text(whole, kind, buf_str(&text));
	reply_protocol(reply)->strip_tokens(whole);
	buf_release(&text);
}

bool whole_join(struct buf *body, const struct reply *reply, const char *lead, struct usage earlier,
                const struct text_calls *found)
{
	const struct protocol *protocol = reply_protocol(reply);
	cJSON *whole = json_parse(buf_str(body), body->len, JSON_LENIENT, NULL);
	enum frame_kind kind = protocol->frame_kind(whole);
	struct usage usage = usage_with(earlier, reply);

	if ((kind != FRAME_WHOLE && kind != FRAME_LAST) || !reply->has_choice) {
		cJSON_Delete(whole);
		return false;
	}

	cJSON *original = json_copy(whole);

	edit_text(whole, reply, KIND_THINKING, "", found);
	edit_text(whole, reply, KIND_ANSWER, lead, found);
	for (size_t i = 0; found && i < found->count; i++)
		protocol->join->add_call(whole, &found->calls[i], (int64_t)i);
	if (found && protocol->join->finish_with_calls)
		protocol->join->finish_with_calls(whole);
	protocol->join->set_usage(whole, &usage);
	if (!json_equal(whole, original)) {
		buf_truncate(body, 0);
		json_write(body, whole);
	}
	cJSON_Delete(original);
	cJSON_Delete(whole);
	return true;
}
