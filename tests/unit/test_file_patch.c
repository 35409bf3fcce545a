/* The bytes of a patch: its diff, and writing it and taking it back. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diff.h"
#include "base/file.h"
#include "base/rng.h"
#include "base/secret.h"
#include "fixture.h"
#include "patch/file_patch.h"

static struct file_patch patch;
static struct error err;
static char *folder, *home;

static int enter_folder(void **state)
{
	(void)state;
	home = getcwd(NULL, 0);
	folder = dir_make_temporary(NULL, &err);
	return chdir(folder);
}

static int leave_folder(void **state)
{
	int rc = chdir(home);

	(void)state;
	file_patch_release(&patch);
	secret_forget_all();
	path_remove(folder);
	free(folder);
	free(home);
	return rc;
}

static void put(const char *path, const char *text)
{
	assert_int_equal(file_write(path, &(struct buf){ (char *)text, strlen(text) }, &err), 0);
}

static void assert_file(const char *path, const char *expected)
{
	char bytes[256] = "";
	FILE *file = fopen(path, "rb");

	assert_non_null(file);
	assert_int_equal(fread(bytes, 1, sizeof(bytes) - 1, file), strlen(expected));
	fclose(file);
	assert_string_equal(bytes, expected);
}

static void add(const char *path, const char *before, const char *text)
{
	if (before)
		put(path, before);
	assert_int_equal(file_patch_add(&patch, path, text, &err), 0);
}

static void assert_count(size_t files)
{
	struct strlist names = { 0 };

	dir_list(".", &names);
	assert_int_equal(names.count, files);
	strlist_release(&names);
}

/* As strict as `git apply`: every number and every line of context must be right. */
static char *applied(const struct strlist *old, const char *hunks)
{
	struct strlist lines = diff_lines(hunks, true);
	struct buf out = { 0 };
	size_t i = 0, j = 0, old_end = 0, new_end = 0;

	for (size_t k = 0; k < lines.count; k++) {
		char *line = lines.items[k], *p = line;

		if (k + 1 < lines.count && *lines.items[k + 1] == '\\')
			line[strlen(line) - 1] = '\0';
		if (*line == '@') {
			size_t start = strtoul(p + 4, &p, 10), count = strtoul(p + 1, &p, 10);

			assert_true(i == old_end && j == new_end && start - !!count >= i);
			for (; i < start - !!count; j++)
				buf_adds(&out, old->items[i++]);
			old_end = i + count;
			start = strtoul(p + 2, &p, 10);
			count = strtoul(p + 1, &p, 10);
			assert_int_equal(j, start - !!count);
			new_end = j + count;
		}
		if (is_among(*line, " -"))
			assert_string_equal(line + 1, old->items[i++]);
		if (is_among(*line, " +"))
			buf_adds(&out, line + 1);
		j += is_among(*line, " +");
	}
	assert_true(i == old_end && j == new_end);
	while (i < old->count)
		buf_adds(&out, old->items[i++]);
	strlist_release(&lines);
	return buf_detach(&out);
}

TEST(any_diff_leads_to_the_new_text)
{
	static const char *const pieces[] = { "a\n", "b\n", "c\r\n", "\n", "-- x\n", "@@\n", "d" };
	struct rng rng = { 1 };

	for (int round = 0; round < 3000; round++) {
		struct buf before = { 0 }, after = { 0 }, hunks = { 0 };

		for (uint64_t left = rng_below(&rng, 40); left; left--) {
			const char *piece = pieces[rng_below(&rng, ARRAY_LEN(pieces))];
			uint64_t fate = rng_below(&rng, 12);

			buf_adds(&before, fate == 0 ? "" : piece);
			buf_adds(&after, fate == 1 ? "" : piece);
		}

		struct strlist old = diff_lines(buf_str(&before), true);
		struct strlist new = diff_lines(buf_str(&after), true);

		diff_add_hunks(&hunks, &old, &new, rng_below(&rng, 4));
		assert_text(applied(&old, buf_str(&hunks)), buf_str(&after));
		strlist_release(&old);
		strlist_release(&new);
		buf_release(&before);
		buf_release(&after);
		buf_release(&hunks);
	}
}

TEST(a_file_keeps_its_form)
{
	static const struct {
		const char *before, *text, *after;
	} rows[] = {
		{ "a\r\nb\nc\r\n", "a\nb\nx\n", "a\r\nb\nx\r\n" },
		{ UTF8_BOM "a\nb\n", "b\n", UTF8_BOM "b\n" },
		{ "a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc" },
		{ "a\nb", "a\n", "a\n" },
		{ "", "a\n", "a\n" },
	};

	EACH(row, rows)
	{
		add("f", row->before, row->text);
		assert_string_equal(buf_str(&patch.files->after), row->after);
		file_patch_release(&patch);
	}
	add("f", "same\r\n", "same\n");
	assert_int_equal(patch.count, 0);
}

TEST(a_diff_stops_short_of_secrets_and_only_of_those)
{
	static const struct {
		const char *line;
		bool is_secret;
	} rows[] = {
		{ "- HF_TOKEN=${HF_TOKEN:-}", false },
		{ "API_KEY: \"${API_KEY:?set it}\"", false },
		{ "image: x:nightly-0f3c9a41d27be6580c1d4e7fa2b8936d5c07e1ab", false },
		{ "- API_KEY=${API_KEY:-opensesame}", true },
		{ "DB_PASSWORD: opensesame", true },
	};

	EACH(row, rows)
	{
		char *before = xasprintf("%s\nx\nold\n", row->line);
		char *after = xasprintf("%s\nx\nnew\n", row->line);
		bool applies;

		add("f", before, after);

		char *diff = file_patch_diff(&patch, &applies);

		assert_true(applies);
		assert_holds(diff, " x\n-old\n+new\n");
		assert_int_equal(strstr(diff, row->line) == NULL, row->is_secret);
		file_patch_release(&patch);
		secret_forget_all();
		free(diff);
		free(before);
		free(after);
	}
}

TEST(a_secret_in_a_changed_line_is_hidden)
{
	bool applies;

	add("f", "x ${KEY_PASSWORD:-opensesame} 1\n", "x ${KEY_PASSWORD:-opensesame} 2\n");

	char *diff = file_patch_diff(&patch, &applies);

	assert_false(applies);
	assert_null(strstr(diff, "opensesame"));
	free(diff);
}

TEST(writing_keeps_permissions_links_and_earlier_backups)
{
	struct stat st;

	put("real", "old\n");
	put("real.before-qwendiag", "older\n");
	assert_int_equal(chmod("real", 0750) | symlink("real", "link") | link("real", "twin"), 0);
	add("link", NULL, "new\n");
	add("fresh", NULL, "x\n");
	assert_text(file_patch_diff(&patch, &(bool){ 0 }),
	            "--- a/real\n+++ b/real\n@@ -1,1 +1,1 @@\n-old\n+new\n"
	            "--- /dev/null\n+++ b/fresh\n@@ -0,0 +1,1 @@\n+x\n");
	assert_int_equal(file_patch_apply(&patch, &err), 0);
	assert_file("twin", "new\n");
	assert_file("fresh", "x\n");
	assert_file("real.before-qwendiag", "older\n");
	assert_file("real.before-qwendiag-2", "old\n");
	assert_false(file_is_plain("link"));
	assert_true(stat("real", &st) == 0 && (st.st_mode & 0777) == 0750);
	assert_true(stat(patch.files->backup, &st) == 0 && (st.st_mode & 0777) == 0750);

	char *command = file_patch_undo_command(&patch);

	assert_holds(command, "/real.before-qwendiag-2 /");
	assert_holds(command, "/real && rm /");
	free(command);
	assert_int_equal(file_patch_undo(&patch, &err), 0);
	assert_file("link", "old\n");
	assert_count(4);
}

TEST(nothing_is_written_if_a_file_has_changed)
{
	add("a", "1\n", "2\n");
	add("b", "1\n", "2\n");
	put("b", "mine\n");
	assert_int_equal(file_patch_apply(&patch, &err), -1);
	assert_holds(err.message, "/b' has changed");
	assert_file("a", "1\n");
	assert_count(2);
}

TEST(a_write_that_fails_takes_back_the_others)
{
	add("a", "1\n", "2\n");
	add("fresh", NULL, "2\n");
	add("a/impossible", NULL, "2\n");
	assert_int_equal(file_patch_apply(&patch, &err), -1);
	assert_file("a", "1\n");
	assert_count(1);
}

TEST(undoing_spares_what_the_user_has_edited_since)
{
	add("a", "1\n", "2\n");
	add("b", "1\n", "2\n");
	add("fresh", NULL, "2\n");
	assert_int_equal(file_patch_apply(&patch, &err), 0);
	put("a", "mine\n");
	put("fresh", "mine\n");
	assert_int_equal(file_patch_undo(&patch, &err), -1);
	assert_file("a", "mine\n");
	assert_file("a.before-qwendiag", "1\n");
	assert_file("b", "1\n");
	assert_file("fresh", "mine\n");
}

TEST(what_is_no_text_file_is_refused)
{
	assert_int_equal(symlink("nowhere", "link"), 0);
	assert_int_equal(file_write("wide", &(struct buf){ "a\0\n\0", 4 }, &err), 0);
	put("mac", "a\rb\r");
	assert_int_equal(file_patch_add(&patch, "mac", "x\n", &err), -1);
	assert_int_equal(file_patch_add(&patch, "link", "x\n", &err), -1);
	assert_int_equal(file_patch_add(&patch, "wide", "x\n", &err), -1);
	assert_int_equal(file_patch_add(&patch, ".", "x\n", &err), -1);
	assert_int_equal(patch.count, 0);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_diff_leads_to_the_new_text),
		IN_FOLDER(a_file_keeps_its_form),
		IN_FOLDER(a_diff_stops_short_of_secrets_and_only_of_those),
		IN_FOLDER(a_secret_in_a_changed_line_is_hidden),
		IN_FOLDER(writing_keeps_permissions_links_and_earlier_backups),
		IN_FOLDER(nothing_is_written_if_a_file_has_changed),
		IN_FOLDER(a_write_that_fails_takes_back_the_others),
		IN_FOLDER(undoing_spares_what_the_user_has_edited_since),
		IN_FOLDER(what_is_no_text_file_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
