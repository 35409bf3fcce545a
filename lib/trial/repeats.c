#include "trial/repeats.h"

#include "base/text.h"

enum {
	TELLING_BYTES = 64, /* sampling seldom gives this much twice, word for word */

	/* A cold cache or another slot changes a reply or two, even on a deterministic server. */
	FEWEST_CHANGES = 4,
	CHANGE_EVERY = 4,
};

bool repeats_can_compare(const struct reply *reply)
{
	return reply->has_choice && !reply->error &&
	       (reply->ending == ENDING_COMPLETE || reply->ending == ENDING_CUT_SHORT);
}

bool repeats_is_long(const struct reply *reply)
{
	return reply->text_bytes >= TELLING_BYTES;
}

/* Of the text alone: ids are random whatever the sampler does. */
static uint64_t hash_of(const struct reply *reply)
{
	struct buf text = { 0 };

	buf_addf(&text, "%s\n%s", buf_str(&reply->reasoning), buf_str(&reply->content));
	for (const struct call *call = reply->calls; call < reply->calls + reply->call_count;
	     call++)
		buf_addf(&text, "\n%s\n%s", buf_str(&call->name), buf_str(&call->arguments));
	/* Where a reply was cut short depends on how the bytes arrived. */
	if (reply->ending == ENDING_CUT_SHORT)
		buf_truncate(&text, MIN(text.len, (size_t)TELLING_BYTES));

	uint64_t hash = text_hash(text.data);

	buf_release(&text);
	return hash;
}

/* Replies under different configurations may differ, or not, for any reason. */
static bool follows_same_config(const struct repeats *r, const char *config)
{
	return r->replies && r->config == text_hash(config);
}

static void remember(struct repeats *r, const char *config, uint64_t hash)
{
	r->has_changed |= follows_same_config(r, config) && hash != r->last;
	if (!r->replies++)
		r->first = hash;
	r->last = hash;
	r->config = text_hash(config);
}

enum repeat repeats_note_sampled(struct repeats *r, const char *config, const struct reply *reply,
                                 bool failed)
{
	uint64_t hash = hash_of(reply);
	bool is_long = repeats_is_long(reply);
	enum repeat repeat = REPEAT_NONE;

	/* A server that has gone bad repeats its garbage, however it samples. */
	r->has_passed |= !failed;
	if (hash == r->last && follows_same_config(r, config) &&
	    (failed ? !r->has_passed : is_long))
		repeat = REPEAT_PREVIOUS;
	else if (hash == r->first && is_long && r->replies > FEWEST_CHANGES && !r->has_repeated)
		repeat = REPEAT_FIRST;
	r->has_repeated |= hash == r->last || hash == r->first;
	remember(r, config, hash);
	return repeat;
}

void repeats_note_copy(struct repeats *r, const char *config, const struct reply *reply)
{
	uint64_t hash = hash_of(reply);

	if (follows_same_config(r, config)) {
		r->expected++;
		r->unequal += hash != r->last;
	}
	r->differ |= r->unequal >= FEWEST_CHANGES && r->unequal * CHANGE_EVERY >= r->expected;
	remember(r, config, hash);
}
