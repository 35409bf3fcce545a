/*
 * What input costs the program in $QWENDIAG, under a cap of 512 MiB on its address space.
 * Fails if cost is not linear, if input within a limit is not taken, or if input past
 * one is not refused within a second. An argument picks the rows whose name holds it.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "input/text_file.h"

#define REFUSAL_SECONDS 1.0

/* Ten times the input may cost this many times as much; a square law would cost 100. */
#define MOST_GROWTH 20.0

/* Less than this is mostly the noise of starting up. */
#define LEAST_SECONDS 0.02

enum { CAP_BYTES = 512 << 20, CPU_SECONDS = 60, MIB = 1 << 20, REPEATS = 3 };

#define RUN "run FILE -n 1 -q --url URL --out OUT"
#define DRY_RUN "run FILE --dry-run --url URL"
#define SHRINK "shrink FILE --dry-run --url URL -o OUT"
#define WITH_REQUEST "classify reply.json --request FILE"
#define CLASSIFY "classify FILE"
#define CONFIG "run smoke --dry-run --url URL"
#define LOG "doctor --log FILE"

/* 64 bytes, and about 13 tokens. */
#define WORDS "The quick check of segment seven passed, and so the queue moved."
#define MESSAGE "{\"role\":\"user\",\"content\":\"" WORDS " @\"}"
#define REQUEST "{\"messages\":[" MESSAGE "]"
#define REPLY "{\"choices\":[{\"message\":{\"content\":\"Done.\"},\"finish_reason\":\"stop\"}]"
#define CHUNK "data: {\"choices\":[{\"delta\":{\"content\":\" @\"}}]}\n\n"
#define STOP "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n"
#define TURN "turns: [user: Hi]\n"
#define LOG_LINE "INFO 12-25 10:15:00 [loggers.py:@] Avg generation throughput: 41.5 tokens/s\n"

/* A file is its head, then a piece many times with each '@' counting up, then its tail. */
struct shape {
	const char *head, *piece, *tail;
};

static const struct shape one_message = { "{\"messages\":[{\"role\":\"user\",\"content\":\"", WORDS,
	                                  "\"}]}" };
static const struct shape messages = { "{\"messages\":[", MESSAGE ",\n", MESSAGE "]}" };
static const struct shape pasted = { "$ curl URL \\\n -d '{\"messages\":[", MESSAGE ",\n",
	                             MESSAGE "]}'" };
static const struct shape numbers = { REQUEST ",\"x\":[", "0,", "0]}" };
static const struct shape members = { REQUEST ",\"logit_bias\":{", "\"@\":\"a\",", "\"x\":0}}" };
static const struct shape history = { TURN "history:\n", "- {role: user, content: '" WORDS " @'}\n",
	                              "" };
static const struct shape long_line = { TURN "system: ", WORDS, "\n" };
static const struct shape fields = { TURN "request:\n  x:\n", "    k@: 1\n", "" };
static const struct shape aliases = { TURN "x-all:\n", "- &a@ {k: 1}\n- {<<: *a@}\n", "" };
static const struct shape yaml_values = { TURN "request:\n  x:\n", "  - a\n", "" };
static const struct shape files = { TURN "workspace:\n", "  f@: " WORDS "\n", "" };
static const struct shape regexes = { "turns:\n- user: Hi\n  expect:\n    answer:\n",
	                              "    - '.|a@'\n", "" };
static const struct shape large_regexes = { "turns:\n- user: Hi\n  expect:\n    answer:\n",
	                                    "    - '.|(?:a@){500}'\n", "" };
static const struct shape backtracking = {
	"workspace: {a: ", "a", "!}\nturns:\n- user: Hi\n  expect: {files: {a: '(a|aa)+$'}}"
};
static const struct shape flow = { TURN "request:\n  x: ", "[", "" };
static const struct shape json_nesting = { REQUEST ",\"x\":", "[", "" };
static const struct shape bomb = { TURN "x-0: &a [a, a]\n",
	                           "x-b@: &a [*a, *a, *a, *a, *a, *a, *a, *a, *a]\n", "" };
static const struct shape text_bomb = { TURN "x-0: &a '" WORDS WORDS WORDS WORDS "'\nx-1:\n",
	                                "- *a\n", "" };
static const struct shape config = { "request:\n  logit_bias:\n", "    @: -100\n", "" };
static const struct shape replies = { "", REPLY "}\n", "" };
static const struct shape stream = { "", CHUNK, STOP };
static const struct shape logged_stream = { "", "api-1 | " CHUNK, "api-1 | " STOP };
static const struct shape one_line_stream = {
	"", "data: {\"choices\":[{\"delta\":{\"content\":\" @\"}}]} ", STOP
};
static const struct shape long_reply = {
	"{\"choices\":[{\"finish_reason\":\"stop\",\"message\":{\"content\":\"", WORDS " @ ",
	"\"}}]}"
};
static const struct shape reply_values = { REPLY ",\"x\":{", "\"a\":\"b\",", "\"x\":0}}" };
static const struct shape log_lines = { "", LOG_LINE, REPLY "}\n" };
static const struct shape log_line = { "", WORDS, REPLY "}\n" };
static const struct shape cut_lines = { "",
	                                "DEBUG body={\"id\": @, \"prompt\": [{\"text\": \"cut he\n",
	                                REPLY "}\n" };
static const struct shape statuses = {
	"", "HTTP Request: POST /v1/chat/completions \"HTTP/1.1 500 Oops\"\n" LOG_LINE, ""
};
static const struct shape braces = { "", "{\"a\":", "" };
static const struct shape script = { "", "export K@=1\n", "vllm serve m\n" };
static const struct shape baseline = {
	"{\"baseline\":true,\"letters\":{\".\":\"ok\"},\"scenarios\":[{\"outcomes\":\"", ".",
	"\"}]}"
};

struct row {
	const char *name, *command;
	const struct shape *shape; /* NULL if the command needs no file */
	size_t count;
	const char *refusal; /* a part of the message, if one is expected */
};

/* Each is measured at its count, which is a large case in real use, and at ten times that. */
static const struct row growing[] = {
	{ "run, one message", RUN, &one_message, 8000 },
	{ "run, many messages", RUN, &messages, 6000 },
	{ "shrink --dry-run, one message", SHRINK, &one_message, 8000 },
	{ "shrink --dry-run, many messages", SHRINK, &messages, 6000 },
	{ "classify --request, one message", WITH_REQUEST, &one_message, 8000 },
	{ "classify --request, many messages", WITH_REQUEST, &messages, 6000 },
	{ "run, logit_bias", RUN, &members, 30000 },
	{ "curl command", RUN, &pasted, 6000 },
	{ "YAML history", RUN, &history, 6000 },
	{ "YAML request fields", RUN, &fields, 1000 },
	{ "YAML anchors and merges", RUN, &aliases, 1000 },
	{ "YAML workspace", RUN, &files, 1000 },
	{ "YAML regexes", RUN, &regexes, 1000 },
	{ "YAML regex that backtracks", RUN, &backtracking, 20000 },
	{ "qwendiag.yaml", CONFIG, &config, 1000 },
	{ "baseline", "run smoke --dry-run --url URL --baseline FILE", &baseline, 100000,
	  "other scenarios" },
	{ "launch script", "doctor --server @FILE", &script, 100 },
	{ "classify, JSON Lines", CLASSIFY, &replies, 10000 },
	{ "classify, a stream", CLASSIFY, &stream, 30000 },
	{ "classify, a stream in a log", CLASSIFY, &logged_stream, 30000 },
	{ "classify, a stream on one line", CLASSIFY, &one_line_stream, 30000 },
	{ "classify, a long reply", CLASSIFY, &long_reply, 5000 },
	{ "classify, a log", CLASSIFY, &log_lines, 100000 },
	{ "classify, a log with cut JSON", CLASSIFY, &cut_lines, 50000 },
	{ "classify, a log of errors", CLASSIFY, &statuses, 5000 },
	{ "doctor --log", LOG, &log_lines, 100000 },
};

static const struct row within[] = {
	{ "run, one message of 32 MiB", RUN, &one_message, MIB / 2 - 1 },
	{ "run --dry-run, the same", DRY_RUN " --json", &one_message, MIB / 2 - 1 },
	{ "shrink --dry-run, the same", SHRINK, &one_message, MIB / 2 - 1 },
	{ "classify --request, the same", WITH_REQUEST, &one_message, MIB / 2 - 1 },
	{ "run, 166,000 messages", RUN, &messages, 166000 },
	{ "shrink --dry-run, the same", SHRINK, &messages, 166000 },
	{ "curl command, the same", RUN, &pasted, 166000 },
	{ "run, 500,000 members", RUN, &members, 499990 },
	{ "shrink --dry-run, the same", SHRINK, &members, 499990 },
	{ "YAML line of 32 MiB", RUN, &long_line, MIB / 2 - 1 },
	{ "YAML, 500,000 values", RUN, &yaml_values, 499990 },
	{ "YAML, aliases for 32 MiB", RUN, &text_bomb, 131000 },
	{ "--context 9M", "run smoke -n 1 -q --url URL --out OUT --context 9M" },
	{ "--context 50M in all",
	  "run smoke -n 1 -q --url URL --out OUT --context 9.1M,9.2M,9.3M,9.4M,9M,4M" },
	{ "classify, 128 MiB of log", CLASSIFY, &log_lines, 1620000 },
	{ "classify, a line of 128 MiB", CLASSIFY, &log_line, 2 * MIB - 2 },
	{ "classify, a reply of 32 MiB", CLASSIFY, &long_reply, 465000 },
	{ "classify, a reply of 2 million values", CLASSIFY, &reply_values, 1999990 },
	{ "doctor --log, a line of 256 MiB", LOG, &log_line, 4 * MIB },
};

static const struct row past[] = {
	{ "request over 32 MiB", RUN, &one_message, MIB / 2, "over 32 MiB" },
	{ "request of 500,001 values", RUN, &numbers, 500001, "500,000 values" },
	{ "request of 2 million members", RUN, &members, 1999990, "values" },
	{ "request of 15 million values", RUN, &numbers, 15000000, "values" },
	{ "JSON nesting", RUN, &json_nesting, 30 * MIB, "deeper than" },
	{ "YAML nesting", RUN, &flow, 30 * MIB, "deeper than" },
	{ "YAML values", RUN, &yaml_values, 5000000, "500,000 values" },
	{ "YAML keys", RUN, &fields, 10001, "10,000 keys" },
	{ "YAML anchors", RUN, &aliases, 10001, "10,000 anchors" },
	{ "alias bomb of values", RUN, &bomb, 30, "aliases expanded" },
	{ "alias bomb of text", RUN, &text_bomb, 400000, "aliases expanded" },
	{ "regexes", RUN, &regexes, 10001, "10,000 regexes" },
	{ "large regexes", RUN, &large_regexes, 10000, "regexes pass" },
	{ "--context 11M", "run smoke --url URL --context 11M", NULL, 0, "to 10M" },
	{ "--context 81M in all", "run --all --url URL --context 9M", NULL, 0, "over 50M" },
	{ "run /dev/zero", "run /dev/zero --url URL", NULL, 0, "over 32 MiB" },
	{ "classify /dev/zero", "classify /dev/zero", NULL, 0, "over 128 MiB" },
	{ "--server @/dev/zero", "doctor --server @/dev/zero", NULL, 0, "MiB" },
	{ "--baseline /dev/zero", "run smoke --url URL --baseline /dev/zero", NULL, 0,
	  "over 32 MiB" },
	{ "launch script", "doctor --server @FILE", &script, 1500000, "64 KiB" },
	{ "classify, a file over 128 MiB", CLASSIFY, &log_line, 2 * MIB, "over 128 MiB" },
	{ "classify, a reply over 32 MiB", CLASSIFY, &long_reply, 1700000, "over 32 MiB" },
	{ "classify, a reply of 3 million values", CLASSIFY, &reply_values, 3000000, "values" },
	{ "classify, open braces", CLASSIFY, &braces, 25000000, "deeper than" },
};

struct cost {
	double seconds, mib; /* of CPU, and resident at the peak */
	size_t bytes;
	bool as_expected;
};

static char *program, url[200];
static const char *only = "";

static void die(const char *what)
{
	perror(what);
	exit(2);
}

static size_t write_shape(const char *path, const struct shape *shape, size_t count)
{
	FILE *file = fopen(path, "w");

	if (!file)
		die(path);
	fputs(shape->head, file);
	for (size_t i = 0; i < count; i++)
		for (const char *p = shape->piece; *p; p++)
			if ((*p == '@' ? fprintf(file, "%zu", i) : putc_unlocked(*p, file)) < 0)
				die(path);
	fputs(shape->tail, file);

	size_t size = (size_t)ftell(file);

	if (fclose(file) != 0)
		die(path);
	return size;
}

static pid_t start(const char *command, int out, int errors, bool capped)
{
	struct strlist argv = { 0 };
	struct buf line = { 0 };
	pid_t pid = fork();

	if (pid < 0)
		die("fork");
	if (pid)
		return pid;
	buf_adds(&line, command);
	buf_replace(&line, "URL", url);
	strlist_add(&argv, program);
	strlist_split(&argv, line.data, ' ');
	strlist_take(&argv, NULL);
	dup2(out, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	if (capped) {
		setrlimit(RLIMIT_AS, &(struct rlimit){ CAP_BYTES, CAP_BYTES });
		setrlimit(RLIMIT_CPU, &(struct rlimit){ CPU_SECONDS, CPU_SECONDS });
	}
	execv(program, argv.items);
	_exit(127);
}

static double seconds_of(struct timeval t)
{
	return (double)t.tv_sec + (double)t.tv_usec / 1e6;
}

static struct cost run_once(const struct row *row)
{
	int out = open("/dev/null", O_WRONLY), status;
	int errors = open("errors", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct rusage usage;
	struct buf said = { 0 };
	struct error err;

	if (wait4(start(row->command, out, errors, true), &status, 0, &usage) < 0)
		die("wait4");
	close(out);
	close(errors);
	path_remove("OUT");
	file_read_text("errors", &said, &err);

	int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	struct cost cost = {
		seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
#ifdef __APPLE__
		(double)usage.ru_maxrss / MIB,
#else
		(double)usage.ru_maxrss / 1024,
#endif
		.as_expected = row->refusal ? code == 2 && strstr(buf_str(&said), row->refusal)
		                            : code <= 1,
	};

	if (!cost.as_expected)
		printf("%s: exit status %d: %.200s\n", row->name, code, buf_str(&said));
	buf_release(&said);
	return cost;
}

/* The fastest of some runs, since other work on the machine can only add time. */
static struct cost measure(const struct row *row, size_t count, int repeats)
{
	const char *path = text_equal(row->command, CONFIG) ? "qwendiag.yaml" : "FILE";
	size_t bytes = row->shape ? write_shape(path, row->shape, count) : 0;
	struct cost best = run_once(row);

	while (--repeats && best.as_expected) {
		struct cost next = run_once(row);

		if (next.seconds < best.seconds || !next.as_expected)
			best = next;
	}
	unlink(path);
	best.bytes = bytes;
	return best;
}

static void print_cost(struct cost cost)
{
	printf("  %8.2f %7.3f %7.0f", (double)cost.bytes / MIB, cost.seconds, cost.mib);
}

static int verdict(bool good)
{
	puts(good ? "" : "  FAILED");
	fflush(stdout);
	return !good;
}

static int check_growth(const struct row *row)
{
	struct cost usual = measure(row, row->count, REPEATS);
	struct cost large = measure(row, 10 * row->count, REPEATS);
	double growth = large.seconds / MAX(usual.seconds, LEAST_SECONDS);

	printf("%-38s", row->name);
	print_cost(usual);
	print_cost(large);
	printf("  %5.1fx %5.1fx", large.seconds / usual.seconds, large.mib / usual.mib);
	return verdict(usual.as_expected && large.as_expected && growth <= MOST_GROWTH &&
	               large.mib / usual.mib <= MOST_GROWTH);
}

static int check_limit(const struct row *row)
{
	struct cost cost = measure(row, row->count, row->refusal ? REPEATS : 1);

	printf("%-38s", row->name);
	print_cost(cost);
	return verdict(cost.as_expected && (!row->refusal || cost.seconds <= REFUSAL_SECONDS));
}

static int check_rows(const char *title, const struct row *rows, size_t count,
                      int (*check)(const struct row *))
{
	static const char columns[] = "  file MiB   CPU s RSS MiB";
	int failures = 0;

	printf("\n%-38s%s", title, columns);
	printf("%s%s\n", rows == growing ? columns : "", rows == growing ? "     CPU    RSS" : "");
	fflush(stdout);
	for (size_t i = 0; i < count; i++)
		if (strstr(rows[i].name, only) || strstr(title, only))
			failures += check(&rows[i]);
	return failures;
}

/* The server is a process of its own, so that its work is not counted. */
static pid_t start_server(void)
{
	int ends[2];

	if (pipe(ends) < 0)
		die("pipe");

	pid_t pid = start("sim --context 10M", ends[1], STDERR_FILENO, false);

	close(ends[1]);
	if (read(ends[0], url, sizeof(url) - 1) <= 0)
		die("qwendiag sim");
	url[strcspn(url, "\n")] = '\0';
	return pid;
}

int main(int argc, char **argv)
{
	char folder[] = "/tmp/qwendiag-bench-XXXXXX";

	program = path_absolute(getenv("QWENDIAG") ? getenv("QWENDIAG") : "build/qwendiag");
	only = argc > 1 ? argv[1] : "";
	if (!mkdtemp(folder) || chdir(folder) < 0)
		die(folder);
	write_shape("reply.json", &replies, 1);

	pid_t server = start_server();
	int failures =
		check_rows("Usual, and ten times that", growing, ARRAY_LEN(growing), check_growth);

	failures += check_rows("Just within a limit", within, ARRAY_LEN(within), check_limit);
	failures += check_rows("Past a limit", past, ARRAY_LEN(past), check_limit);
	kill(server, SIGTERM);
	waitpid(server, NULL, 0);
	path_remove(folder);
	free(program);
	return failures > 0;
}
