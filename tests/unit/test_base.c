/* Word lists, units, quoting, shell words, URLs, secrets, patterns and intervals. */
#include "fixture.h"

#include <math.h>

#include "base/pattern.h"
#include "base/quote.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/units.h"
#include "http/url.h"
#include "input/quantity.h"
#include "input/shell.h"
#include "stats/interval.h"

#define REFUSED (-1)

static void assert_near(double value, double expected)
{
	if (!(fabs(value - expected) <= 0.00005))
		fail_msg("%g is not %g", value, expected);
}

TEST(one_of_some_words)
{
	static const char words[] = "nonull null a aa last";

	assert_true(text_is_one_of("nonull", words));
	assert_true(text_is_one_of("null", words));
	assert_true(text_is_one_of("aa", words));
	assert_true(text_is_one_of("last", words));
	assert_false(text_is_one_of("no", words));
	assert_false(text_is_one_of("ull", words));
	assert_false(text_is_one_of("null a", words));
	assert_false(text_is_one_of("", words));
	assert_false(text_is_one_of(NULL, words));
	assert_false(text_is_one_of("a", NULL));
}

TEST(reading_units)
{
	static const struct {
		const char *text;
		double seconds, count, rate;
	} rows[] = {
		{ "90", 90, 90, REFUSED },
		{ "0.05", 0.05, REFUSED, 0.05 },
		{ "250ms", 0.25, REFUSED, REFUSED },
		{ "1h30m", 5400, REFUSED, REFUSED },
		{ "2 hours", 7200, REFUSED, REFUSED },
		{ "8k", REFUSED, 8000, REFUSED },
		{ "1.5Mtok", REFUSED, 1500000, REFUSED },
		{ "5 %", REFUSED, REFUSED, 0.05 },
		{ "101%", REFUSED, REFUSED, REFUSED },
		{ "1h30", REFUSED, REFUSED, REFUSED },
		{ "", REFUSED, REFUSED, REFUSED },
		{ "-1", REFUSED, REFUSED, REFUSED },
		{ "nan", REFUSED, REFUSED, REFUSED },
		{ "1.2.3", REFUSED, REFUSED, REFUSED },
		{ "99999999999999999999", REFUSED, REFUSED, REFUSED },
	};

	EACH(row, rows)
	{
		double value;
		int64_t count;

		assert_near(parse_seconds(row->text, &value) ? value : REFUSED, row->seconds);
		assert_near(parse_count(row->text, &count) ? (double)count : REFUSED, row->count);
		assert_near(parse_rate(row->text, &value) ? value : REFUSED, row->rate);
	}
}

TEST(writing_units)
{
	const struct {
		struct figure got;
		const char *expected;
	} rows[] = {
		{ format_count(-123456), "-123,456" }, { format_count(999), "999" },
		{ format_size(32000), "32k" },         { format_size(32768), "32768" },
		{ format_seconds(0.42), "0.4 s" },     { format_seconds(7800), "2 h 10 min" },
		{ format_percent(1 / 3.0), "33%" },    { format_percent(0.05), "5%" },
		{ format_percent(0.0004), "0.04%" },   { format_percent(0.999), "99.9%" },
		{ format_percent(0), "0%" },           { format_percent(1), "100%" },
	};

	EACH(row, rows)
	assert_string_equal(row->got.s, row->expected);
}

TEST(control_characters_become_visible)
{
	struct buf out = { 0 };

	quote_line(&out, "a\033[2J\n\xC2\x9B\xFF" JSON_NUL "日");
	assert_text(buf_detach(&out), "a␛[2J⏎��␀日");
	quote_lines(&out, "a\n\tb\r");
	assert_text(buf_detach(&out), "a\n\tb␍");
}

TEST(shell_words)
{
	static const char *const rows[][2] = {
		{ "a\\ b c", "a b" },
		{ "'it'\\''s' x", "it's" },
		{ "\"\\\"$x\\n\"", "\"$x\\n" },
		{ "$'a\\n\\'\\x41\\u00e9'", "a\n'Aé" },
		{ "a\\\nb", "ab" },
		{ "''", "" },
		{ "'$(x);*'", "$(x);*" },
	};
	struct buf word = { 0 }, quoted = { 0 };

	EACH(row, rows)
	{
		assert_non_null(shell_word((*row)[0], &word));
		assert_text(buf_detach(&word), (*row)[1]);
		quote_shell(&quoted, (*row)[1]);
		assert_string_equal(shell_word(quoted.data, &word), "");
		assert_text(buf_detach(&word), (*row)[1]);
		buf_release(&quoted);
	}
	assert_null(shell_word("'open", &word));
	assert_null(shell_word("\"open\\", &word));
	buf_release(&word);
}

TEST(url_forms)
{
	static const char *const rows[][2] = {
		{ "localhost:8000", "http://localhost:8000/v1" },
		{ " http://box/v1/ ", "http://box/v1" },
		{ "https://box/api/v1/chat/completions", "https://box/api/v1" },
		{ "http://[::1]:80/v1/models?a=b", "http://[::1]:80/v1?a=b" },
		{ "http://me:pw@box", "http://box/v1" },
	};
	static const char *const bad[] = { "", "8000", "ftp://box", "http://box:99999", "a b" };
	struct error err;
	struct url url;

	EACH(row, rows)
	{
		assert_int_equal(url_parse(&url, (*row)[0], &err), 0);
		assert_text(url_show(&url), (*row)[1]);
		url_release(&url);
	}
	EACH(text, bad)
	assert_int_equal(url_parse(&url, *text, &err), -1);
	assert_true(url_is_loopback("http://127.0.0.2:1/v1"));
	assert_false(url_is_loopback("http://127.example.com/v1"));
}

TEST(secrets)
{
	struct buf text = { 0 };
	struct error err;
	struct url url;

	secret_add("EMPTY");
	secret_add("sk-a/bcd");
	secret_add("sk-a/bcd-longer");
	assert_int_equal(url_parse(&url, "http://me:p%40ssword@box?api_key=q1w2e3", &err), 0);
	buf_adds(&text, "EMPTY sk-a/bcd-longer sk-a\\/bcd p@ssword q1w2e3");
	secret_redact(&text);
	assert_text(buf_detach(&text), "EMPTY " REDACTED " " REDACTED " " REDACTED " " REDACTED);
	assert_true(secret_is_named("HF_TOKEN"));
	assert_false(secret_is_named("max_tokens"));
	url_release(&url);
}

static bool matches(const char *source, const char *text)
{
	struct error err;
	struct pattern *pattern = pattern_new(source, &err);
	bool result = pattern_matches(pattern, text, strlen(text));

	pattern_free(pattern);
	return result;
}

TEST(patterns)
{
	struct buf text = { 0 };

	assert_true(matches("^\\w+$", "\xFF\n日本\n!"));
	assert_false(matches("a.b", "a\nb"));

	/* The second branch would match, but only after the first has used up the steps. */
	add_times(&text, "a", 60);
	buf_addc(&text, '!');
	assert_false(matches("^(?:(a|aa)+$|a+!)", text.data));
	assert_true(matches("^(?:(a|aa)+$|a+!)", "aaaa!"));
	buf_release(&text);
}

TEST(wilson_intervals)
{
	static const struct {
		int failed, trials;
		double low, high;
	} rows[] = {
		{ 0, 3, 0, 0.5615 },        { 0, 30, 0, 0.1135 }, { 1, 30, 0.0059, 0.1667 },
		{ 10, 30, 0.1923, 0.5122 }, { 0, 72, 0, 0.0507 }, { 3, 200, 0.0051, 0.0432 },
		{ 30, 30, 0.8865, 1 },      { 0, 0, 0, 1 },
	};

	EACH(row, rows)
	{
		assert_near(wilson_interval(row->failed, row->trials).low, row->low);
		assert_near(wilson_interval(row->failed, row->trials).high, row->high);
	}
	assert_true(clean_bound(59) < 0.05 && clean_bound(58) > 0.05);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_of_some_words),
		cmocka_unit_test(reading_units),
		cmocka_unit_test(writing_units),
		cmocka_unit_test(control_characters_become_visible),
		cmocka_unit_test(shell_words),
		cmocka_unit_test(url_forms),
		cmocka_unit_test(secrets),
		cmocka_unit_test(patterns),
		cmocka_unit_test(wilson_intervals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
