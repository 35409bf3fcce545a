/* A file as someone saved or pasted it, read for its replies and as a server's log. */
#include "fuzz.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "classify/bare_text.h"
#include "doctor/log_rules.h"
#include "input/literal.h"
#include "input/text_file.h"
#include "protocol/reply_reader.h"

#define PATH "pasted.txt"

static void check_replies(const struct buf *text)
{
	struct reply_reader reader = { .text = buf_str(text), .len = text->len };
	int lines = text_line_at(reader.text, reader.len), previous = 1;
	size_t count = 0;

	for (struct reply reply = { 0 }; reply_reader_next(&reader, &reply);
	     reply = (struct reply){ 0 }) {
		struct finding finding;

		REQUIRE(++count <= text->len);
		REQUIRE(reader.line >= previous && reader.line <= lines);
		previous = reader.line;
		classify(&(struct facts){ &reply, reader.request }, &finding);
		require_sound_finding(&finding);
		reply_release(&reply);
	}
	REQUIRE(reader.broken_line <= lines && (!reader.broken_line || reader.broken_why));
	reply_reader_release(&reader);
}

static void check_literal(const struct buf *text)
{
	struct literal printed = literal_parse(buf_str(text));

	REQUIRE(printed.len <= text->len && !printed.value != !printed.mistake.cause);
	if (printed.value)
		require_json_round_trip(printed.value);
	cJSON_Delete(printed.value);
}

static void check_bare_text(const struct buf *text)
{
	struct reply reply = { 0 };
	struct finding finding;

	bare_text_reply(&reply, buf_str(text), strlen(buf_str(text)));
	classify(&(struct facts){ &reply }, &finding);
	REQUIRE(!bare_text_plainly_fails(&reply) || finding.mode != MODE_OK);
	reply_release(&reply);
}

static void check_log(void)
{
	struct doctor_findings findings = { 0 };
	struct error err = { 0 };

	struct logged_start start = { 0 };
	struct launch_config launch;
	int rc = log_check(PATH, NULL, &start, &findings, &err);

	if (logged_start_launch(&start, &launch))
		launch_config_release(&launch);
	logged_start_release(&start);
	if (rc < 0)
		require_refusal(&err);
	for (size_t i = 0; i < findings.count; i++) {
		char *message = findings.items[i].message;

		require_printable("a finding", &(struct buf){ message, strlen(message) });
		REQUIRE(strstr(message, PATH ":"));
	}
	doctor_findings_release(&findings);
}

void fuzz_paste(const struct buf *input)
{
	struct buf text = { 0 };
	struct error err = { 0 };

	fuzz_write(PATH, input->data, input->len);
	if (file_read_text(PATH, &text, &err) < 0)
		require_refusal(&err);
	else
		check_replies(&text);
	check_literal(&text);
	check_bare_text(&text);
	check_log();
	buf_release(&text);
}
