#include "classify/degeneration.h"

#include <string.h>

#include "classify/tail.h"

enum mode degeneration_find(const char *text, size_t len, enum text_end end,
                            struct degeneration *out)
{
	if (garbage_find(text, len, end, out))
		return MODE_GARBAGE;
	if (loop_find(text, len, end, out))
		return MODE_LOOP;
	if (salad_find(text, len, end, out))
		return MODE_WORD_SALAD;
	return end == TEXT_STREAMING ? MODE_OK : junk_find(text, len, out);
}

/*
 * The text is judged at fixed offsets, so that the size of the pieces cannot
 * matter. The more evidence a detector needs, the less often it has to look.
 */
enum { BYTE_STEP = 16, RUN_STEP = 64, CYCLE_STEP = 512, FULL_STEP = 4096 };

/* Between full steps, a cycle must show in so many bytes. Longer ones are in no hurry. */
enum { CYCLE_SPAN = 8192 };

static bool degenerated(const char *text, size_t len)
{
	struct degeneration found;

	/* Between steps, look only for a run of one byte, as of '!'. */
	if (len % RUN_STEP &&
	    memcmp(text + len - BYTE_STEP, text + len - BYTE_STEP / 2, BYTE_STEP / 2) != 0)
		return false;
	if (len % CYCLE_STEP)
		return garbage_find_run(text, len, TEXT_STREAMING, &found);
	if (garbage_find(text, len, TEXT_STREAMING, &found) ||
	    salad_find(text, len, TEXT_STREAMING, &found))
		return true;

	size_t start = tail_start(text, len, CYCLE_SPAN);

	if (len % FULL_STEP && !loop_find_cycle(text + start, len - start, TEXT_STREAMING, &found))
		return false;
	return loop_find(text, len, TEXT_STREAMING, &found);
}

size_t degeneration_monitor_feed(struct degeneration_monitor *monitor, const char *text, size_t len)
{
	while (!monitor->degenerated && monitor->checked + BYTE_STEP <= len) {
		monitor->checked += BYTE_STEP;
		monitor->degenerated = degenerated(text, monitor->checked);
	}
	return monitor->degenerated ? monitor->checked : 0;
}
