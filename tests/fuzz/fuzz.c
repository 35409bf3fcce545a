#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "store/trial.h"

const struct fuzz_target fuzz_targets[] = {
	{ "sse", fuzz_sse },
	{ "reply", fuzz_reply },
	{ "recovery", fuzz_recovery },
	{ "join", fuzz_join },
	{ "request", fuzz_request },
	{ "translate", fuzz_translate },
	{ "paste", fuzz_paste },
	{ "scenario", fuzz_scenario },
	{ "command", fuzz_command },
	{ "rundir", fuzz_rundir },
	{ "syntax", fuzz_syntax },
	{ "launch_file", fuzz_launch_file },
	{ "logged_args", fuzz_logged_args },
	{ "unit", fuzz_unit },
	{ "router", fuzz_router },
	{ "container", fuzz_container },
	{ "agent_log", fuzz_agent_log },
	{ NULL },
};

void (*fuzz_on_failure)(const struct buf *input);

static struct buf current_input;
static char *scratch;
static int home; /* the folder to go back to, where libFuzzer has its files */
static bool scratch_is_used;

static void remove_scratch(void)
{
	path_remove(scratch);
}

static void enter_scratch(void)
{
	if (!scratch) {
		const char *temporary = getenv("TMPDIR");

		scratch = path_join(temporary ? temporary : "/tmp", "qwendiag-fuzz-XXXXXX");
		home = open(".", O_RDONLY | O_CLOEXEC);
		REQUIRE(home >= 0 && mkdtemp(scratch) && atexit(remove_scratch) == 0);
	}
	REQUIRE(chdir(scratch) == 0);
}

static void leave_scratch(void)
{
	struct strlist names = { 0 };

	if (scratch_is_used)
		dir_list(".", &names);
	for (size_t i = 0; i < names.count; i++)
		path_remove(names.items[i]);
	scratch_is_used = false;
	strlist_release(&names);
	REQUIRE(fchdir(home) == 0);
}

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t len)
{
	current_input = (struct buf){ xcalloc(len + 1, 1), len, len + 1 };
	memcpy(current_input.data, len ? bytes : "", len);
	enter_scratch();
	target->run(&current_input);
	leave_scratch();
	buf_release(&current_input);
	secret_forget_all();
}

void fuzz_write(const char *name, const char *bytes, size_t len)
{
	char *folder = path_dir(name);
	struct error err;
	/* An input may use one name for a file and for a folder; the first stands. */
	int fd = dir_create(folder, &err) < 0 ? -1 : open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	scratch_is_used = true;
	REQUIRE(fd < 0 || (file_write_fd(fd, bytes, len) == 0 && close(fd) == 0));
	free(folder);
}

void fuzz_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	if (fuzz_on_failure)
		fuzz_on_failure(&current_input);
	if (scratch)
		remove_scratch();
	abort();
}

void require_same_text(const char *what, const char *a, const char *b)
{
	if ((a || b) && !text_equal(a, b))
		fuzz_fail("%s differs:\n  %.2000s\n  %.2000s", what, a ? a : "(null)",
		          b ? b : "(null)");
}

void require_same_json(const char *what, const cJSON *a, const cJSON *b)
{
	char *first = a ? json_text(a) : NULL, *second = b ? json_text(b) : NULL;

	require_same_text(what, first, second);
	free(first);
	free(second);
}

void require_printable(const char *what, const struct buf *text)
{
	for (size_t i = 0, size; i < text->len; i += size) {
		uint32_t c;

		size = utf8_decode(text->data + i, text->len - i, &c);
		if ((c < ' ' && c != '\n' && c != '\t') || (c >= 0x7F && c < 0xA0) ||
		    (c == UTF8_INVALID && size == 1))
			fuzz_fail("%s has the byte %#x after: %.*s", what,
			          (unsigned char)text->data[i], (int)MIN(i, 200),
			          text->data + i - MIN(i, 200));
	}
}

void require_json_round_trip(const cJSON *node)
{
	struct buf text = { 0 };
	struct json_error problem;

	json_write_pretty(&text, node);
	require_printable("JSON", &text);

	cJSON *again = json_parse(text.data, text.len, JSON_STRICT, &problem);

	if (!again)
		fuzz_fail("JSON that was written is refused, as %s: %.2000s", problem.why,
		          text.data);
	require_same_json("JSON that was written and read", node, again);
	cJSON_Delete(again);
	buf_release(&text);
}

void require_refusal(const struct error *err)
{
	REQUIRE(err->kind == ERROR_INPUT);
	REQUIRE(!text_is_blank(err->message, strlen(err->message)));
}

void require_sound_finding(const struct finding *finding)
{
	struct trial trial = { "task", .number = 1, .finding = *finding }, stored;
	cJSON *record = trial_to_json(&trial);

	REQUIRE(finding->mode < MODE_COUNT && !(finding->also & MODE_BIT(finding->mode)));
	REQUIRE((finding->mode == MODE_OK) == !*finding->evidence);
	require_json_round_trip(record);
	REQUIRE(trial_from_json(&stored, record));
	REQUIRE(stored.finding.mode == finding->mode && stored.finding.where == finding->where &&
	        stored.finding.also == finding->also);
	cJSON_Delete(record);
}

struct rng fuzz_rng(const struct buf *input)
{
	return (struct rng){ text_hash(input->data) + input->len };
}

char *fuzz_piece(struct span *rest, size_t most, struct rng *rng, size_t *len)
{
	size_t wanted = 1 + rng_below(rng, most);

	*len = MIN(wanted, rest->len);

	char *piece = memcpy(xmalloc(*len), rest->text, *len);

	rest->text += *len;
	rest->len -= *len;
	return piece;
}
