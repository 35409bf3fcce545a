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

void report_streams_json(cJSON *json, const struct settings *settings)
{
	json_set_integer(json, "streams", settings->concurrency);
	json_set_number(json, "slots", settings->slots ? (double)settings->slots : NAN);
}
