/* Secrets that show by their shape, excerpts of scripts, and seals. */
#include "fixture.h"

#include "base/rng.h"
#include "base/seal.h"
#include "base/secret.h"
#include "base/sha256.h"
#include "config/command.h"

static void assert_redacted(void (*redact)(struct buf *), const char *text, const char *expected)
{
	struct buf copy = { 0 };

	buf_adds(&copy, text);
	redact(&copy);
	assert_string_equal(buf_str(&copy), expected ? expected : text);
	buf_release(&copy);
}

TEST(settings_lose_more_than_prompts)
{
	static const struct {
		const char *text, *as_prompt, *as_setting; /* NULL if it stays */
	} rows[] = {
		{ "use hf_Gd5kW0sE7uA2fN9xM4tQ8rV3.", "use " REDACTED ".", "use " REDACTED "." },
		{ "Bearer a1b2c3d4e5f6", "Bearer " REDACTED, "Bearer " REDACTED },
		{ "http://me:hunter@h/", NULL, "http://me:" REDACTED "@h/" },
		{ "https://h/m?sv=1&sig=abc&x=1", NULL, "https://h/m?sv=1&sig=" REDACTED "&x=1" },
		{ "DB_PASS=hunter x", NULL, "DB_PASS=" REDACTED " x" },
		{ "{'api_key': ['one two']}", NULL, "{'api_key': ['" REDACTED "']}" },
		{ "X=q8Zr2LmV0xKp7TnB4wYs9Dc1", NULL, "X=" REDACTED },
		{ "Bearer $API_KEY and Bearer YOUR_KEY" },
		{ "hf_hub_download_v2_timeout_seconds=10" },
		{ "Qwen3NextForCausalLM Qwen/Qwen3-235B-A22B-Instruct-2507-FP8" },
		{ "eos_token=<|im_end|> --max-num-batched-tokens 8192 --api-key-file ./keys" },
		{ "revision=3f786850e387550fdab836ed7e6dc881de23001b" },
		{ "missing key: lm_head.weight" },
	};

	EACH(row, rows)
	{
		assert_redacted(secret_redact, row->text, row->as_prompt);
		assert_redacted(secret_redact_settings, row->text, row->as_setting);
	}
}

TEST(a_word_planted_outside_the_servers_command_never_reaches_the_excerpt)
{
	static const char *const lines[] = {
		"# planted\n",
		"export ANY_NAME=planted\n",
		"ANY_NAME='very planted'\n",
		"curl -H 'X-Any: planted' localhost &\n",
		"cat >f <<EOF\nplanted\nEOF\n",
		"login() { tool planted; }\n",
		"cd /srv # planted\n",
		"if true; then tool --any=planted; fi\n",
		"list=(a # planted\n b)\n",
		"export VLLM_USE_V1=1\n",
	};
	struct rng rng = { 1 };

	for (int round = 0; round < 500; round++) {
		struct buf script = { 0 };
		uint64_t before = rng_below(&rng, 4), count = before + rng_below(&rng, 3);

		for (uint64_t i = 0; i <= count; i++)
			buf_adds(&script, i == before ? "vllm serve m --dtype half\n"
			                              : lines[rng_below(&rng, ARRAY_LEN(lines))]);

		char *excerpt = command_excerpt(script.data);

		if (strstr(excerpt, "planted") || !strstr(excerpt, "vllm serve m --dtype half"))
			fail_msg("%s\ngave\n%s", script.data, excerpt);
		free(excerpt);
		buf_release(&script);
		secret_forget_all();
	}
}

/* From the appendix of Aumasson and Bernstein's paper. */
TEST(siphash_gives_the_published_value)
{
	static const uint64_t key[2] = { 0x0706050403020100, 0x0f0e0d0c0b0a0908 };
	unsigned char message[15];

	for (size_t i = 0; i < sizeof(message); i++)
		message[i] = (unsigned char)i;
	assert_int_equal(siphash(key, message, sizeof(message)), 0xa129ca6149be45e5);
}

TEST(sha256_is_right_on_each_side_of_a_blocks_end)
{
	static const struct {
		size_t len;
		const char *digest;
	} cases[] = {
		{ 0, "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" },
		{ 55, "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318" },
		{ 56, "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a" },
		{ 128, "6836cf13bac400e9105071cd6af47084dfacad4e5e302c94bfed24e013afb73e" },
	};
	char letters[128];

	memset(letters, 'a', sizeof(letters));
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *digest = sha256_text(letters, cases[i].len);

		assert_string_equal(digest, cases[i].digest);
		free(digest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_lose_more_than_prompts),
		cmocka_unit_test(
			a_word_planted_outside_the_servers_command_never_reaches_the_excerpt),
		cmocka_unit_test(siphash_gives_the_published_value),
		cmocka_unit_test(sha256_is_right_on_each_side_of_a_blocks_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
