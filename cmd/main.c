/*
 * qwendiag: reproduce and name the failures of an LLM server.
 *
 * Each file of cmd/ maps a command's options to a driver in lib/, hands its result to a renderer in
 * lib/report, and picks the exit status. docs/architecture.md has a map of lib/.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/secret.h"
#include "base/text.h"
#include "commands.h"
#include "prompt.h"
#include "report/report.h"

const struct command commands[] = {
	{ "fix",
	  cmd_fix,
	  "[SCENARIO...]",
	  "find out why the server fails, and mend the file that starts it",
	  { fix_options, bisect_options, server_options, launch_options, fleet_options,
	    trial_options, store_options, json_options } },
	{ "run",
	  cmd_run,
	  "[SCENARIO...]",
	  "play scenarios against a server, and count how they fail",
	  { run_options, nudge_options, server_options, launch_options, fleet_options,
	    trial_options, store_options, export_options, json_options } },
	{ "bisect",
	  cmd_bisect,
	  "[SCENARIO...]",
	  "find the settings, or the version, that remove the failures",
	  { bisect_options, version_options, server_options, launch_options, fleet_options,
	    trial_options, store_options, json_options } },
	{ "watch",
	  cmd_watch,
	  "[--url URL]",
	  "stand between an agent and its server, and save what fails",
	  { watch_options, nudge_options, server_options, json_options } },
	{ "shrink",
	  cmd_shrink,
	  "SCENARIO -o FILE",
	  "cut a failing conversation down to a small one that still fails",
	  { shrink_options, server_options, launch_options, trial_options, json_options } },
	{ "why",
	  cmd_why,
	  "RUN|SCENARIO",
	  "replay a failure with raw tokens, and name the layer at fault",
	  { why_options, server_options, launch_options, trial_options, json_options } },
	{ "doctor",
	  cmd_doctor,
	  "[FILE...]",
	  "check a launch command, a log or a live server for known trouble",
	  { doctor_options, server_options, json_options } },
	{ "classify",
	  cmd_classify,
	  "[FILE...]",
	  "name the failure in saved or pasted replies, or in an agent's log",
	  { classify_options, json_options } },
	{ "report",
	  cmd_report,
	  "RUN...",
	  "render or compare stored runs",
	  { export_options, json_options } },
	{ "list", cmd_list, "scenarios|flags|modes", "print a built-in table", { json_options } },
	{ "explain",
	  cmd_explain,
	  "MODE",
	  "say what a failure mode means, and what to try",
	  { json_options } },
	{ "sim",
	  cmd_sim,
	  "[SCENARIO...]",
	  "serve a simulated model with chosen faults",
	  { sim_options } },
	{ "completion", cmd_completion, "bash|zsh", "print the script for a shell's Tab key" },
	{ NULL },
};

const struct command *command_named(const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (text_equal(command->name, name))
			return command;
	return NULL;
}

int print_preview(const struct options *o, const struct preview *preview)
{
	struct page page = page_for(stdout);

	if (o->publish.json)
		print_json(stdout, report_preview_json(preview));
	else
		report_preview_text(&page, preview);
	page_flush(&page);
	return EXIT_OK;
}

int finish_session(struct session *session, int status)
{
	int signal = session_signal(session);

	if (session_end(session) < 0 && status == EXIT_OK)
		status = EXIT_UNTESTABLE;
	return signal ? EXIT_SIGNAL_BASE + signal : status;
}

static void print_usage(FILE *stream)
{
	struct page page = page_for(stream);

	page_add(&page, COLOUR_PLAIN,
	         "usage: qwendiag COMMAND [OPTION...]\n\n"
	         "Reproduce and name the failures of an OpenAI-compatible LLM server.\n\n");
	for (const struct command *command = commands; command->name; command++) {
		page_add(&page, COLOUR_BOLD, "  %-12s", command->name);
		page_add(&page, COLOUR_PLAIN, "%s\n", command->summary);
	}
	page_add(&page, COLOUR_PLAIN,
	         "\nTo begin:   qwendiag fix\n"
	         "No server:  qwendiag fix --demo\n"
	         "More:       qwendiag COMMAND --help, qwendiag --version, man qwendiag\n");
	page_flush(&page);
}

static void print_help(const struct command *command)
{
	struct page page = page_for(stdout);

	page_add(&page, COLOUR_PLAIN, "usage: qwendiag %s %s%s\n\n%c%s.\n", command->name,
	         command->arguments, *command->options ? " [OPTION...]" : "",
	         command->summary[0] - 'a' + 'A', command->summary + 1);
	options_help(&page, command->options);
	page_flush(&page);
}

static int unknown_command(const char *name, struct error *err)
{
	struct strlist names = { 0 }, scenarios = { 0 };
	struct buf hint = { 0 };

	for (const struct command *command = commands; command->name; command++)
		strlist_add(&names, command->name);
	scenario_bundled_names(&scenarios);
	if (strlist_has(&scenarios, name) || file_exists(name))
		buf_addf(&hint, "; did you mean 'run %s'?", name);
	else if (!text_suggest(&hint, name, &names))
		buf_adds(&hint, "; see 'qwendiag --help'");
	error_input(err, "unknown command '%.*s'%s", (int)strcspn(name, "="), name, hint.data);
	strlist_release(&names);
	strlist_release(&scenarios);
	buf_release(&hint);
	return -1;
}

static int dispatch(char **argv, struct error *err)
{
	bool help = text_is_one_of(argv[1], HELP_WORDS);
	const char *name = argv[help ? 2 : 1];

	if (!name) {
		print_usage(help ? stdout : stderr);
		return help ? EXIT_OK : EXIT_BAD_INPUT;
	}
	if (text_is_one_of(name, "version -V --version")) {
		puts("qwendiag " QWENDIAG_VERSION);
		return EXIT_OK;
	}
	if (text_equal(name, "__complete") && !help && argv[2])
		return complete_line(argv[2]);

	const struct command *command = command_named(name);

	if (!command)
		return unknown_command(name, err);

	char *program = strchr(argv[0], '/') ? path_absolute(argv[0]) : xstrdup(argv[0]);
	struct options o = { .help = help,
		             .session.terminal = prompt_terminal(),
		             .publish.program = program };
	int status = help ? EXIT_OK : options_parse(&o, command->options, argv + 2, err);

	if (status == EXIT_OK && o.help)
		print_help(command);
	else if (status == EXIT_OK)
		status = command->run(&o, err);
	options_release(&o, command->options);
	free(program);
	return status;
}

/* Each trial in flight holds a socket, and macOS starts a program with room for 256. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= (rlim_t)8 * CONCURRENCY_MAX)
		return;
	limit.rlim_cur = MIN(limit.rlim_max, (rlim_t)8 * CONCURRENCY_MAX);
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	struct error err = { 0 };

	if (argc < 1)
		return EXIT_BAD_INPUT;
	/* A closed pipe or a file size limit is an error to report, with the run left whole. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	raise_file_limit();
	secret_add(getenv("QWENDIAG_API_KEY"));
	secret_add(getenv("OPENAI_API_KEY"));

	int status = dispatch(argv, &err);

	if (status >= 0 && status < EXIT_SIGNAL_BASE && (fflush(stdout) != 0 || ferror(stdout)))
		status = error_setup(&err, "cannot write the whole result to standard output");
	if (status < 0) {
		print_message("%s", err.message);
		if (err.kind == ERROR_BUDGET)
			return EXIT_INCONCLUSIVE;
		return err.kind == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_UNTESTABLE;
	}
	return status;
}
