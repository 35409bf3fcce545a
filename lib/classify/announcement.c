#include "classify/announcement.h"

#include <strings.h>

#include "base/text.h"
#include "classify/prose.h"
#include "input/data.h"

enum { HANDOVER_REACH = 240 }; /* in bytes before the sentence */

/* A sentence and the text shortly before it, with plain apostrophes. */
struct last_words {
	struct buf before, sentence;
	bool has_colon;
};

/* The length of the listed phrase that starts at s, without splitting a word of ASCII; or 0. */
static size_t listed_at(const char *text, const char *s, const cJSON *language, const char *list)
{
	if (s > text && is_alnum(s[-1]) && is_alnum(*s))
		return 0;
	json_foreach(item, json_get(language, list)) {
		const char *phrase = item->valuestring;
		size_t len = to_lower(*phrase) == to_lower(*s) ? strlen(phrase) : 0;

		if (len && strncasecmp(s, phrase, len) == 0 &&
		    !(is_alnum(s[len - 1]) && is_alnum(s[len])))
			return len;
	}
	return 0;
}

static bool has_listed(const struct buf *text, const cJSON *language, const char *list)
{
	for (size_t i = 0; i < text->len; i++)
		if (listed_at(text->data, text->data + i, language, list))
			return true;
	return false;
}

/* "Now let me" speaks of the speaker; "this will let me" and a quoted phrase do not. */
static bool is_own_clause(struct span before, const char *s)
{
	static const char links[] = "so|now|first|next|then|but|finally|okay|ok|actually|instead";

	if (span_ends(before, "'") || span_ends(before, "`") || span_ends(before, "“") ||
	    span_ends(before, "‘") || span_ends(before, "「"))
		return false;
	before = span_trim(before);

	size_t start = before.len;

	while (start && is_alnum(before.text[start - 1]))
		start--;
	return !prose_phrase_at(s, "let") || start == before.len ||
	       prose_phrase_at(before.text + start, links);
}

static bool intends_action(const struct buf *sentence, const char *s, const cJSON *language)
{
	const char *text = sentence->data;
	size_t len = listed_at(text, s, language, "intents");

	/* "Let me check: 6 * 7 = 42." does on the spot what it announces. */
	if (!len || strstr(s, ": ") || (strstr(s, "：") && !text_ends(s, "：")))
		return false;
	if (!json_get(language, "fillers"))
		return has_listed(sentence, language, "actions");
	do
		s = text_skip_space(s + len);
	while ((len = listed_at(text, s, language, "fillers")));
	return listed_at(text, s, language, "actions") && !listed_at(text, s, language, "idioms");
}

static bool awaits_user(const struct last_words *w, const cJSON *language)
{
	if (has_listed(&w->sentence, language, "handovers"))
		return true;
	if (w->has_colon)
		return false;
	if (has_listed(&w->before, language, "handovers"))
		return true;
	/* A model may ask itself a question and go on with "let me". A promise waits for the
	 * answer. */
	return !has_listed(&w->sentence, language, "at_once") &&
	       (has_listed(&w->sentence, language, "conditions") ||
	        text_mentions(w->before.data, "? |?\n|?*|？"));
}

static enum announcement announced_in(const struct last_words *w, const cJSON *language)
{
	const char *text = w->sentence.data;
	enum announcement most = ANNOUNCES_NOTHING;

	for (const char *s = text; *s && *s != '"' && most != ANNOUNCES_ACTION; s++) {
		bool acts = intends_action(&w->sentence, s, language);

		if ((acts || (w->has_colon && listed_at(text, s, language, "leads"))) &&
		    is_own_clause((struct span){ text, (size_t)(s - text) }, s))
			most = acts ? ANNOUNCES_ACTION : ANNOUNCES_MORE;
	}
	return most && !awaits_user(w, language) ? most : ANNOUNCES_NOTHING;
}

/* The last step of a plan is not what comes next. */
static bool is_list_item(struct span text, struct span sentence)
{
	const char *line = sentence.text;

	while (line > text.text && line[-1] != '\n')
		line--;
	line = text_skip_space(line);

	size_t digits = strspn(line, "0123456789");

	return is_among(line[digits], digits ? ".)" : "-*+") && line[digits + 1] == ' ';
}

static void add_words(struct buf *out, const char *start, const char *end)
{
	/* These ask a tool something, and set no condition. */
	static const char *const enquiries[] = { "see if",      "check if",     "verify if",
		                                 "test if",     "determine if", "find out if",
		                                 "see when",    "check when",   "find out when",
		                                 "happens when" };

	buf_add(out, start, (size_t)(end - start));
	buf_replace(out, "’", "'");
	for (size_t i = 0; i < ARRAY_LEN(enquiries); i++)
		buf_replace(out, enquiries[i], "check");
}

enum announcement announcement_find(struct span text, struct span *sentence)
{
	*sentence = prose_last_sentence(text);

	const char *start = sentence->text, *end = start + sentence->len;
	struct last_words w = { .has_colon =
		                        span_ends(*sentence, ":") || span_ends(*sentence, "：") };
	enum announcement found = ANNOUNCES_NOTHING;

	if (!sentence->len || sentence->len > SENTENCE_MAX || is_among(*start, "\">|") ||
	    (!w.has_colon && is_list_item(text, *sentence)))
		return found;
	add_words(&w.before, start - MIN(start - text.text, HANDOVER_REACH), start);
	add_words(&w.sentence, start, end);
	if (w.has_colon || !text_mentions(w.sentence.data, "?|？"))
		json_foreach(language, data_file("announcements"))
			found = found ? found : announced_in(&w, language);
	buf_release(&w.before);
	buf_release(&w.sentence);
	return found && prose_is_code(text, end - 1) == span_ends(*sentence, "`")
	               ? found
	               : ANNOUNCES_NOTHING;
}

bool announcement_hands_over(struct span text)
{
	struct buf words = { 0 };
	struct span sentence;
	bool hands_over = false;

	add_words(&words, text.text + text.len - MIN(text.len, HANDOVER_REACH),
	          text.text + text.len);
	json_foreach(language, data_file("announcements"))
		hands_over |= has_listed(&words, language, "handovers");
	/* A model may ask itself a question, and then act. */
	hands_over |= text_mentions(words.data, "?|？") && !announcement_find(text, &sentence);
	buf_release(&words);
	return hands_over;
}
