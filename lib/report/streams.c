#include "report/streams.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

/* Not all of them need have started, or have been used to the end. */
void streams_add_servers(struct buf *text, const struct settings *settings)
{
	if (settings->servers > 1)
		buf_addf(text, " on each of up to %lld servers", (long long)settings->servers);
}

void report_streams(struct page *page, int column, const struct settings *settings)
{
	struct buf text = { 0 };

	buf_addf(&text, "%lld trial%s at a time", (long long)settings->concurrency,
	         plural(settings->concurrency));
	streams_add_servers(&text, settings);
	if (settings->slots)
		buf_addf(&text,
		         ", on a server that was restarted with %lld slots in place of its own",
		         (long long)settings->slots);
	page_label(page, column, "streams");
	page_wrap(page, COLOUR_PLAIN, column, text.data);
	buf_release(&text);
}

void report_queue(struct page *page, int column, const struct manifest *manifest)
{
	size_t jobs = 0, evicted = 0;

	for (size_t i = 0; i < manifest->launch_count; i++) {
		jobs += manifest->launches[i].job != NULL;
		evicted += manifest->launches[i].evicted != NULL;
	}
	if (!jobs)
		return;
	page_label(page, column, "queued");
	page_add(page, COLOUR_PLAIN, "%s in all, for %zu Slurm job%s",
	         format_seconds(manifest_queued_seconds(manifest)).s, jobs, plural((int64_t)jobs));
	if (evicted)
		page_add(page, COLOUR_PLAIN, "; %zu cut short, which is no failure", evicted);
	page_add(page, COLOUR_PLAIN, "\n");
}

void report_streams_json(cJSON *json, const struct settings *settings)
{
	json_set_integer(json, "streams", settings->concurrency);
	json_set_number(json, "slots", settings->slots ? (double)settings->slots : NAN);
}
