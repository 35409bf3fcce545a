/* The examples of the data behind the classifier: markup, servers' errors and the modes' texts. */
#include <stdlib.h>

#include "base/text.h"
#include "fixture.h"
#include "flags/flag.h"
#include "input/data.h"
#include "input/doc.h"
#include "protocol/markup.h"

#define NEEDED (DOC_TEXT | DOC_REQUIRED)

static void assert_keys(const char *path, const cJSON *entry, const struct doc_key *keys)
{
	struct error err = { 0 };
	cJSON *copy = json_copy(entry);

	if (doc_check(&(struct doc){ path, &err }, copy, keys, "an entry") < 0)
		fail_msg("%s", err.message);
	cJSON_Delete(copy);
}

static void assert_all_text(const cJSON *list)
{
	assert_non_null(json_first(list));
	json_foreach(item, list)
		assert_true(cJSON_IsString(item) && *item->valuestring);
}

/* Frees the body. */
static const char *mode_of_body(cJSON *body)
{
	cJSON *request = yaml("{messages: [], tools: [{function: {name: read}}]}");
	struct reply reply = { .done = true };

	reply_absorb(&reply, body);

	const char *mode = mode_of(&reply, request);

	reply_release(&reply);
	cJSON_Delete(request);
	cJSON_Delete(body);
	return mode;
}

static const char *mode_of_answer(const char *text)
{
	cJSON *body = yaml("{choices: [{finish_reason: stop, message: {}}]}");

	json_set_string(json_at(body, "choices.0.message"), "content", text);
	return mode_of_body(body);
}

static const char *mode_of_error(const char *message)
{
	cJSON *body = json_new_object();

	json_set_string(body, "error", message);
	return mode_of_body(body);
}

static void assert_answer_is(const char *mode, char *text)
{
	if (!text_equal(mode_of_answer(text), mode))
		fail_msg("%s, not %s: %s", mode_of_answer(text), mode, text);
	free(text);
}

TEST(each_list_holds_text)
{
	json_foreach(list, data_file("markup"))
		if (!text_is_one_of(list->string, "thinking calls grammars"))
			assert_all_text(list);
}

TEST(each_kind_of_thinking_is_told_from_the_answer)
{
	static const struct doc_key keys[] = {
		{ "source", NEEDED }, { "open", NEEDED }, { "close", NEEDED }, { NULL }
	};

	json_foreach(tags, markup_list("thinking")) {
		const char *open = json_string(tags, "open"), *close = json_string(tags, "close");

		assert_keys("data/markup.yaml", tags, keys);
		assert_answer_is("stop-in-thinking", xasprintf("%sSix times", open));
		assert_answer_is("ok", xasprintf("%sSix times seven.%s42.", open, close));
	}
}

TEST(each_tag_leaks_unless_it_is_quoted)
{
	json_foreach(tag, markup_list("leaks")) {
		assert_answer_is("markup-leak", xasprintf("It is 42.%sDone.", tag->valuestring));
		assert_answer_is("ok", xasprintf("It ends in `%s` here.", tag->valuestring));
	}
}

TEST(each_call_format_is_told_from_its_look_alike)
{
	static const struct doc_key keys[] = {
		{ "source", NEEDED },    { "mark", NEEDED },
		{ "then", DOC_TEXT },    { "name_first", DOC_BOOL },
		{ "is_word", DOC_BOOL }, { "matches", NEEDED },
		{ "passes", NEEDED },    { NULL },
	};

	json_foreach(format, markup_list("calls")) {
		assert_keys("data/markup.yaml", format, keys);
		assert_holds(json_string(format, "matches"), json_string(format, "mark"));
		assert_answer_is("call-in-answer", xstrdup(json_string(format, "matches")));
		assert_answer_is("ok", xstrdup(json_string(format, "passes")));
	}
}

TEST(each_language_tells_announcements_from_their_look_alikes)
{
	static const struct doc_key keys[] = {
		{ "intents", DOC_LIST | DOC_REQUIRED },
		{ "actions", DOC_LIST | DOC_REQUIRED },
		{ "fillers", DOC_LIST },
		{ "idioms", DOC_LIST },
		{ "leads", DOC_LIST },
		{ "at_once", DOC_LIST },
		{ "conditions", DOC_LIST | DOC_REQUIRED },
		{ "handovers", DOC_LIST | DOC_REQUIRED },
		{ "matches", DOC_LIST | DOC_REQUIRED },
		{ "passes", DOC_LIST | DOC_REQUIRED },
		{ NULL },
	};

	json_foreach(language, data_file("announcements")) {
		assert_keys("data/announcements.yaml", language, keys);
		json_foreach(list, language)
			assert_all_text(list);
		json_foreach(answer, json_get(language, "matches"))
			assert_answer_is("stop-mid-task", xstrdup(answer->valuestring));
		json_foreach(answer, json_get(language, "passes"))
			assert_answer_is("ok", xstrdup(answer->valuestring));
	}
}

TEST(each_kind_of_error_gets_its_mode)
{
	static const struct doc_key keys[] = {
		{ "mode", NEEDED },
		{ "matches", NEEDED },
		{ "passes", NEEDED },
		{ "phrases", DOC_LIST | DOC_REQUIRED },
		{ NULL },
	};

	json_foreach(kind, data_file("server-errors")) {
		const char *mode = json_string(kind, "mode");

		assert_keys("data/server-errors.yaml", kind, keys);
		assert_all_text(json_get(kind, "phrases"));
		assert_string_equal(mode_of_error(json_string(kind, "matches")), mode);
		assert_string_not_equal(mode_of_error(json_string(kind, "passes")), mode);
	}
}

TEST(each_mode_is_described_and_suspects_known_flags)
{
	static const struct doc_key keys[] = {
		{ "meaning", NEEDED },  { "evidence", NEEDED }, { "not_this", DOC_TEXT },
		{ "advice", DOC_TEXT }, { "flags", DOC_LIST },  { NULL },
	};

	assert_int_equal(cJSON_GetArraySize(data_file("modes")), MODE_COUNT);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		const cJSON *entry = json_get(data_file("modes"), modes[mode].name);

		if (!entry)
			fail_msg("data/modes.yaml lacks '%s'", modes[mode].name);
		assert_keys("data/modes.yaml", entry, keys);
		json_foreach(flag, json_get(entry, "flags"))
			if (!flag_info(flag->valuestring))
				fail_msg("data/modes.yaml:%d: no such flag '%s'", json_line(flag),
				         flag->valuestring);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_list_holds_text),
		cmocka_unit_test(each_kind_of_thinking_is_told_from_the_answer),
		cmocka_unit_test(each_tag_leaks_unless_it_is_quoted),
		cmocka_unit_test(each_call_format_is_told_from_its_look_alike),
		cmocka_unit_test(each_language_tells_announcements_from_their_look_alikes),
		cmocka_unit_test(each_kind_of_error_gets_its_mode),
		cmocka_unit_test(each_mode_is_described_and_suspects_known_flags),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
