#include "store/saved.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "protocol/assembler.h"
#include "protocol/credentials.h"
#include "protocol/scrub.h"

static const char *const reply_files[] = { "reply.sse", "reply.json", "reply.txt" };

/* "failures/chess-7", or "failures/chess-spec+thinking-7". */
static void name_folder(struct trial *trial, const char *folder)
{
	enum { LABEL_BYTES = 48 };
	struct buf name = { 0 };
	size_t len = 0;

	buf_addf(&name, "%s/%s-", folder, trial->task);
	for (const char *p = trial->config;
	     len < LABEL_BYTES && p[len] && (is_alnum(p[len]) || strchr("+-_.=,", p[len]));)
		buf_addc(&name, p[len++]);
	if (trial->config[len])
		buf_addf(&name, "~%08x", (unsigned)(text_hash(trial->config) >> 32));
	snprintf(trial->saved, sizeof(trial->saved), "%s%s%lld", name.data,
	         *trial->config ? "-" : "", (long long)trial->number);
	buf_release(&name);
}

/* A request without credentials keeps its exact bytes. */
static void hide_credentials(struct buf *request)
{
	cJSON *json = json_parse(buf_str(request), request->len, JSON_LENIENT, NULL);

	if (credentials_hide(json)) {
		json_mark_verbatim(json);
		buf_truncate(request, 0);
		json_write(request, json);
	}
	cJSON_Delete(json);
}

int saved_exchange_store(const struct rundir *dir, const char *folder, struct trial *trial,
                         struct raw_exchange *raw, struct error *err)
{
	name_folder(trial, folder);

	char *path = path_join(dir->path, trial->saved);
	const char *name = reply_files[raw->streamed                                   ? 0
	                               : *text_skip_space(buf_str(&raw->reply)) == '{' ? 1
	                                                                               : 2];

	/* A killed run may have left this folder without recording its trial. */
	path_remove(path);
	hide_credentials(&raw->request);
	scrub_reply(&raw->reply);

	bool saved = store_bytes(path, "request.json", &raw->request, err) == 0 &&
	             store_bytes(path, name, &raw->reply, err) == 0 &&
	             store_json(path, "facts.json", raw->facts, err) == 0;

	if (!saved) {
		path_remove(path);
		trial->saved[0] = '\0';
	}
	raw_exchange_release(raw);
	free(path);
	return saved ? 0 : -1;
}

bool saved_exchange_in(const char *folder)
{
	char *path = path_join(folder, "facts.json");
	bool exists = file_exists(path);

	free(path);
	return exists;
}

static int read_reply(struct reply *reply, const char *folder, struct error *err)
{
	struct assembler assembler = { .reply = reply };
	struct buf bytes = { 0 };
	int rc = -1;

	for (size_t i = 0; i < ARRAY_LEN(reply_files) && rc < 0; i++)
		rc = stored_text(folder, reply_files[i], &bytes, err);
	assembler_feed(&assembler, buf_str(&bytes), bytes.len);
	assembler_finish(&assembler);
	buf_release(&bytes);
	return rc;
}

int saved_exchange_load(struct saved_exchange *saved, const char *folder, struct error *err)
{
	saved->request = stored_json(folder, "request.json", err);
	saved->circumstances = saved->request ? stored_json(folder, "facts.json", err) : NULL;
	if (!saved->circumstances)
		return -1;
	saved->facts = (struct facts){ .reply = &saved->reply, .request = saved->request };
	facts_from_json(&saved->facts, &saved->reply, saved->circumstances);
	protocol_mark(saved->reply.protocol, saved->request);

	/* Reading the reply finds again that it is too large. */
	if (saved->reply.ending == ENDING_TOO_LARGE)
		saved->reply.ending = ENDING_COMPLETE;
	return read_reply(&saved->reply, folder, err);
}

void saved_exchange_release(struct saved_exchange *saved)
{
	cJSON_Delete(saved->request);
	cJSON_Delete(saved->circumstances);
	reply_release(&saved->reply);
}
