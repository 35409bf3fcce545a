/* Code that waits on the loop side by side, and the placeholders that tell its servers apart. */
#include "fixture.h"

#include <signal.h>

#include "base/loop.h"
#include "base/proc.h"
#include "base/rng.h"
#include "config/placeholder.h"

struct waiter {
	struct loop *loop;
	const bool *until;
	bool is_done, was_stopped, has_lingered;
};

static void wait_for_other(void *arg)
{
	struct waiter *w = arg;

	while (!*w->until && loop_turn(w->loop))
		continue;
	w->was_stopped = loop_signal(w->loop);
	w->has_lingered = loop_linger(w->loop, 0.01);
	w->is_done = true;
}

static void collect(struct loop *loop, struct job *job)
{
	while (!job_collect(job))
		loop_linger(loop, 0.001);
}

TEST(an_interrupt_is_for_one_job_and_a_signal_for_all)
{
	struct loop *loop = loop_new();
	bool never = false;
	struct waiter first = { loop, &never }, second = { loop, &first.is_done }, third = first;
	struct job *jobs[] = { job_start(loop, wait_for_other, &first),
		               job_start(loop, wait_for_other, &second),
		               job_start(loop, wait_for_other, &third) };

	loop_sleep(loop, 0.02);
	job_interrupt(jobs[0], true);
	collect(loop, jobs[0]);
	collect(loop, jobs[1]);
	assert_true(first.was_stopped && first.has_lingered);
	assert_false(second.was_stopped || third.is_done || loop_signal(loop));
	raise(SIGTERM);
	collect(loop, jobs[2]);
	assert_true(third.was_stopped && third.has_lingered);
	assert_int_equal(loop_signal(loop), SIGTERM);
	loop_free(loop);
}

TEST(a_version_becomes_a_tag)
{
	static const char *const cases[][3] = {
		{ "vllm/vllm-openai:latest", "v1", "vllm/vllm-openai:v1" },
		{ "host:5000/vllm", "v1", "host:5000/vllm:v1" },
		{ "host:5000/vllm:old@sha256:ab", "v1", "host:5000/vllm:v1" },
		{ "vllm:old", "sha256:ab", "vllm@sha256:ab" },
		{ "vllm:old", "other/image:v1", "other/image:v1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char *image = version_as_image(cases[i][0], cases[i][1]);

		assert_string_equal(image, cases[i][2]);
		free(image);
	}
}

TEST(a_folder_with_a_space_stays_one_word_inside_quotes_or_out)
{
	char *text = xstrdup("# don't\n{build}/a \"{build}/b\" '{build}/c'");

	placeholder_fill_quoted(&text, "{build}", "/my runs");
	assert_string_equal(text, "# don't\n'/my runs'/a \"\"'/my runs'\"/b\" '''/my runs''/c'");
	free(text);
}

TEST(filling_changes_exactly_the_placeholders)
{
	static const char *const pieces[][2] = {
		{ " {port}", " 80" },   { "${port}", "${port}" }, { "%{port}", "%{port}" },
		{ "{{port}}", "{80}" }, { "{por ", "{por " },     { "{slot}", "{slot}" },
	};
	struct rng rng = { 1 };

	for (int round = 0; round < 1000; round++) {
		struct buf text = { 0 }, filled = { 0 };

		for (uint64_t n = 1 + rng_below(&rng, 5); n; n--) {
			uint64_t i = rng_below(&rng, ARRAY_LEN(pieces));

			buf_adds(&text, pieces[i][0]);
			buf_adds(&filled, pieces[i][1]);
		}
		assert_int_equal(placeholder_is_in(text.data, "{port}"),
		                 !text_equal(text.data, filled.data));
		placeholder_fill(&text.data, "{port}", "80");
		assert_string_equal(text.data, filled.data);
		buf_release(&text);
		buf_release(&filled);
	}
}

TEST(a_signal_for_a_child_that_has_only_just_begun_is_not_ours)
{
	struct loop *loop = loop_new();
	struct strlist argv = { 0 };

	strlist_split(&argv, "sleep 60", ' ');
	for (int i = 0; i < 20; i++)
		proc_stop(proc_start(loop, &(struct proc_spec){ &argv }, &(struct error){ 0 }), 5);
	assert_true(loop_sleep(loop, 0.01));
	strlist_release(&argv);
	loop_free(loop);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_interrupt_is_for_one_job_and_a_signal_for_all),
		cmocka_unit_test(a_version_becomes_a_tag),
		cmocka_unit_test(a_folder_with_a_space_stays_one_word_inside_quotes_or_out),
		cmocka_unit_test(filling_changes_exactly_the_placeholders),
		cmocka_unit_test(a_signal_for_a_child_that_has_only_just_begun_is_not_ours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
