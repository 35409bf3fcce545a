#include "report/repro.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/quote.h"
#include "base/text.h"
#include "input/data.h"
#include "report/next_command.h"

enum { REPEATS_MIN = 5, REQUEST_SECONDS = 600 };

#define MISS_CHANCE 0.05
#define REPLIES "qwendiag-replies"

/* Reads a stream or a whole reply. Text stays JSON-escaped and ASCII, so no terminal acts on it. */
static const char ending_start[] =
	"  LC_ALL=C awk -v n=\"$1\" '\n"
	"    function get(key,  s) {\n"
	"      if (!match($0, \"\\\"\" key \"\\\": ?\\\"([^\\\"\\\\\\\\]|\\\\\\\\.)*\")) return "
	"\"\"\n"
	"      s = substr($0, RSTART, RLENGTH); sub(/^[^:]*: ?\"/, \"\", s); return s\n"
	"    }\n"
	"    /^HTTP [0-9]+$/ { status = $0 }\n"
	"    /^curl: / { text = text \" \" $0 }\n"
	"    { ";
static const char ending_end[] =
	"      thinking += length(t); answer += length(a); call += length(c)\n"
	"      text = text t a c get(\"message\"); if (f) finish = f\n"
	"      if (length(text) > 70) text = substr(text, length(text) - 69) }\n"
	"    END { line = sprintf(\"%s: %s finish_reason=%s thinking=%d answer=%d call=%d | %s\",\n"
	"            n, status, finish ? finish : \"none\", thinking, answer, call, text)\n"
	"          gsub(/[^ -~]/, \"?\", line); print line }' \"" REPLIES "/$1\"\n";

int64_t repro_repeats(double rate)
{
	if (!(rate > 0))
		return REPRO_REPEATS_MAX;

	double repeats = rate < 1 ? ceil(log(MISS_CHANCE) / log1p(-rate)) : 1;

	return (int64_t)fmin(fmax(repeats, REPEATS_MIN), REPRO_REPEATS_MAX);
}

/* Escapes what could not be shown as it is, so that the text copied from a page means the same. */
static void add_visible_json(struct buf *out, const char *json)
{
	struct buf shown = { 0 };

	for (size_t left = strlen(json), size; left; json += size, left -= size) {
		char character[5] = "";
		uint32_t code;

		size = utf8_decode(json, left, &code);
		memcpy(character, json, size);
		buf_truncate(&shown, 0);
		quote_lines(&shown, character);
		if (text_equal(shown.data, character))
			buf_adds(out, character);
		else
			buf_addf(out, "\\u%04x", (unsigned)code);
	}
	buf_release(&shown);
}

void repro_save_request(struct buf *out, const char *path, const cJSON *request)
{
	struct buf json = { 0 };

	json_write_pretty(&json, request);
	buf_adds(out, "cat > ");
	quote_shell(out, path);

	/* No line of JSON is a bare word in capitals, as its strings hold no line breaks. */
	buf_adds(out, " <<'END_OF_REQUEST'\n");
	add_visible_json(out, buf_str(&json));
	buf_addf(out, "%sEND_OF_REQUEST\n", text_ends(json.data, "\n") ? "" : "\n");
	buf_release(&json);
}

static void add_option(struct buf *out, const char *option, const char *value)
{
	buf_adds(out, " \\\n   ");
	next_command_add(out, option, value);
}

static void add_headers(struct buf *out, const struct strlist *headers)
{
	bool has_key = false;

	add_option(out, "-H", "Content-Type: application/json");
	for (size_t i = 0; i < headers->count; i++) {
		const char *header = headers->items[i];

		/* Given "@FILE", curl would send that file. */
		if (!*header || *header == '@')
			continue;
		has_key |= text_find_nocase(header, "authorization:") == header;
		add_option(out, "-H", header);
	}

	/* curl leaves out a header with no value. */
	if (!has_key)
		buf_adds(out, " \\\n    -H \"Authorization:${API_KEY:+ Bearer $API_KEY}\"");
}

static void add_reader(struct buf *out, const struct protocol *api)
{
	struct strlist lines = { 0 };

	strlist_split(&lines, json_string(data_file("repro"), api->name), '\n');
	for (size_t i = 0; i < lines.count; i++)
		buf_addf(out, "%s%s\n", i ? "      " : "", lines.items[i]);
	strlist_release(&lines);
}

static void add_send(struct buf *out, const struct repro *repro)
{
	const struct protocol *api = repro->api ? repro->api : protocol_default();
	char *base = xstrndup(repro->base_url, strcspn(repro->base_url, "?"));
	int kept =
		(int)(strlen(base) - (api->at_root && text_ends(base, "/v1") ? strlen("/v1") : 0));
	char *url = xasprintf("%.*s%s%s", kept, base, api->route, repro->base_url + strlen(base));
	char *body = xasprintf("@%s", repro->request_path);

	buf_addf(out, "send() {\n  curl -gsS --max-time %d -w '\\nHTTP %%{http_code}\\n'",
	         REQUEST_SECONDS);
	add_option(out, "--url", url);
	if (repro->ca_file)
		add_option(out, "--cacert", repro->ca_file);
	add_headers(out, repro->headers);
	if (api->header)
		add_option(out, "-H", api->header);
	add_option(out, "--data-binary", body);
	buf_addf(out, " > \"" REPLIES "/$1\" 2>&1\n%s", ending_start);
	add_reader(out, api);
	buf_addf(out, "%s}\n", ending_end);
	free(base);
	free(body);
	free(url);
}

void repro_curl(struct buf *out, const struct repro *repro)
{
	long long repeats = repro->repeats, workers = MAX(repro->concurrency, 1);

	add_send(out, repro);
	buf_adds(out, "mkdir -p " REPLIES "\n");
	if (workers == 1) {
		buf_addf(out, "i=1; while [ $i -le %lld ]; do send $i; i=$((i + 1)); done\n",
		         repeats);
		return;
	}

	/* Background jobs ignore Ctrl-C, hence the trap. */
	buf_addf(out,
	         "(\n"
	         "  workers=; trap 'kill $workers' INT\n"
	         "  w=1; while [ $w -le %lld ]; do\n"
	         "    (i=$w; while [ $i -le %lld ]; do send $i; i=$((i + %lld)); done) &\n"
	         "    workers=\"$workers $!\"; w=$((w + 1))\n"
	         "  done\n"
	         "  wait\n"
	         ")\n",
	         workers, repeats, workers);
}
