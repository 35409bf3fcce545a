#include "prompt.h"

#include <stdlib.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

#include "base/term.h"
#include "base/text.h"

/* select(), since poll() does not work on a terminal under macOS. */
static bool has_input(void)
{
	fd_set readable;

	FD_ZERO(&readable);
	FD_SET(STDIN_FILENO, &readable);
	return select(STDIN_FILENO + 1, &readable, NULL, NULL, &(struct timeval){ 0 }) > 0;
}

/* Shows the page and reads a line. False at the end of input, or on a stop signal. */
static bool ask(struct loop *loop, struct page *page, char *first_letter)
{
	char line[256] = "";

	/* What was typed before the question is no answer to it. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	page_flush(page);
	while (!has_input())
		if (!loop_sleep(loop, 0.05))
			return false;

	bool answered = read(STDIN_FILENO, line, sizeof(line) - 1) > 0;

	*first_letter = to_lower(*text_skip_space(line));
	return answered;
}

static bool confirm(struct loop *loop, const char *question)
{
	struct page page = page_for(stderr);
	char answer = 'n';

	page_add(&page, COLOUR_BOLD, "%s [y/N] ", question);
	return ask(loop, &page, &answer) && answer == 'y';
}

static int start_by_hand(struct launcher *l, const struct launch_config *launch,
                         const struct strlist *edits, struct error *err)
{
	struct page page = page_for(stderr);
	char answer = 'n';

	(void)launch;
	page_add(&page, COLOUR_BOLD, "\nRestart the server as you first had it%s\n",
	         edits_need_restart(edits) ? ", but:" : ".");
	for (size_t i = 0; i < edits->count; i++) {
		char *change = edits_describe(&(struct strlist){ &edits->items[i], 1 });

		if (edit_needs_restart(edits->items[i]))
			page_add(&page, COLOUR_PLAIN, "    %s\n", change);
		free(change);
	}
	page_add(&page, COLOUR_PLAIN,
	         "Press Enter once the old server has gone, or type n if the new one will not "
	         "start.\n");
	if (!ask(l->loop, &page, &answer))
		return error_input(err, "no answer came from the terminal");
	return answer == 'n' ? error_setup(err, "the server would not start, as you said") : 0;
}

static int remind(struct launcher *l, struct error *err)
{
	(void)l;
	(void)err;
	print_message(
		"your server may still be running with a change that was only for the search");
	return 0;
}

/* Prints each change, and waits for the user to restart the server with it. */
static struct launcher *launcher_by_hand(struct loop *loop, const struct launch_config *known)
{
	static const struct launcher_kind kind = { .start = start_by_hand, .restore = remind };
	struct launcher *l = launcher_new(&kind, NULL, loop);

	launch_config_copy(&l->base, known);
	l->running = true;
	return l;
}

const struct terminal *prompt_terminal(void)
{
	static const struct terminal terminal = { confirm, launcher_by_hand };

	return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) ? &terminal : NULL;
}
