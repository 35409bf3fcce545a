/* The probe of the chat template: the checks of data/template-probes.yaml. */
#include <stdlib.h>

#include "base/text.h"
#include "doctor/probe.h"
#include "server/render.h"

/* Well under what a mark adds to a prompt, or the syntax of a list; well over a separator. */
enum { NOTABLE_TOKENS = 6, NOTABLE_BYTES = 20 };

enum means { RENDERING, COUNTING };
enum verdict { UNTOLD, SOUND, LOST, PRINTED, REFUSED };

/* The keys of a check that hold its findings. */
static const char *const faults[] = {
	[LOST] = "lost", [PRINTED] = "printed", [REFUSED] = "refused"
};

/* What became of one conversation. */
struct prompt {
	int64_t size; /* in bytes or tokens; 0 if it is not known */
	bool has_mark, is_refused;
	bool has_sign; /* of a printed object */
};

struct examination {
	struct probes *p;
	enum means means;
	cJSON *counts;        /* of the conversations without a mark, by name */
	struct answer last;   /* to the latest request that was counted */
	struct strlist sound; /* the subjects of those checks */
};

static const cJSON *knowledge(const char *key)
{
	return json_get(data_file("template-probes"), key);
}

static const char *mark_of(const cJSON *check)
{
	return json_string_or(check, "mark", knowledge("mark")->valuestring);
}

/* The check's place gets its mark, and any other place the filler. check may be NULL. */
static cJSON *new_conversation(const struct probes *p, const char *name, const cJSON *check)
{
	char *source = json_text(json_get(knowledge("conversations"), name));
	const char *rest = source;
	struct buf text = { 0 };

	for (const char *place; (place = strchr(rest, '$'));) {
		size_t len = strspn(place + 1, "abcdefghijklmnopqrstuvwxyz");
		char *word = xstrndup(place + 1, len);

		buf_addf(&text, "%.*s%s", (int)(place - rest), rest,
		         text_equal(word, json_string(check, "place"))
		                 ? mark_of(check)
		                 : knowledge("filler")->valuestring);
		rest = place + 1 + len;
		free(word);
	}
	buf_adds(&text, rest);

	cJSON *request = probe_request(p, "", 1);
	cJSON *fields = json_parse(text.data, text.len, JSON_STRICT, NULL);

	json_merge(request, fields);
	cJSON_Delete(fields);
	buf_release(&text);
	free(source);
	return request;
}

static struct prompt render(const struct probes *p, cJSON *request, const cJSON *check)
{
	bool may_ask = !p->failed && probe_has_time(p, 0);
	char *text = may_ask ? server_render(p->server, p->pool.endpoint, request) : NULL;
	size_t len = 0;

	cJSON_Delete(request);
	if (!text)
		return (struct prompt){ 0 };
	/* A template that writes JSON may escape a slash. */
	for (const char *c = text; *c; c++)
		if (*c != '\\')
			text[len++] = *c;

	text[len] = '\0';

	struct prompt prompt = {
		.size = (int64_t)len,
		.has_mark = strstr(text, mark_of(check)) != NULL,
		.has_sign = data_mentions(json_get(check, "signs"), text),
	};

	free(text);
	return prompt;
}

static struct prompt count(struct examination *x, cJSON *request)
{
	const struct answer *a = &x->last;

	x->last = probe_send(x->p, ASK_TEMPLATE, request);
	return (struct prompt){
		.size = a->usage.prompt,
		.is_refused = (a->status == 400 || a->status == 422 || a->status == 500) &&
		              a->mode != MODE_CONTEXT_OVERFLOW &&
		              a->mode != MODE_SERVER_PARSE_ERROR,
	};
}

static struct prompt measure(struct examination *x, enum means means, const char *name,
                             const cJSON *check)
{
	int64_t known = means == COUNTING && !check ? json_integer(x->counts, name, 0) : 0;

	if (known)
		return (struct prompt){ known };

	cJSON *request = new_conversation(x->p, name, check);

	if (means == RENDERING)
		return render(x->p, request, check);

	struct prompt prompt = count(x, request);

	if (!check)
		json_set_integer(x->counts, name, prompt.size);
	return prompt;
}

/* *size is that of the marked prompt. */
static enum verdict judge(struct examination *x, enum means means, const cJSON *check,
                          int64_t *size)
{
	const char *name = json_string(check, "conversation"), *twin = json_string(check, "twin");
	struct prompt marked = measure(x, means, name, check);

	*size = marked.size;
	if (!marked.size)
		return marked.is_refused ? REFUSED : UNTOLD;
	if (marked.has_mark && marked.has_sign)
		return PRINTED;
	if (means == RENDERING && (!marked.has_mark || !twin))
		return marked.has_mark ? SOUND : LOST;

	struct prompt bare = measure(x, means, name, NULL);

	if (!bare.size)
		return UNTOLD;
	if (means == COUNTING && marked.size - bare.size < NOTABLE_TOKENS)
		return marked.size == bare.size ? LOST : UNTOLD;
	if (!twin)
		return SOUND;

	struct prompt plain = measure(x, means, twin, NULL);

	if (!plain.size)
		return UNTOLD;
	return bare.size - plain.size < (means == COUNTING ? NOTABLE_TOKENS : NOTABLE_BYTES)
	               ? SOUND
	               : PRINTED;
}

/* A fault must come twice with the same count, as some servers leave out what they had cached. */
static enum verdict judge_by_counts(struct examination *x, const cJSON *check)
{
	int64_t size, size_again;
	enum verdict verdict = judge(x, COUNTING, check, &size);

	if (verdict == SOUND || verdict == UNTOLD)
		return verdict;
	if (verdict == PRINTED && judge(x, COUNTING, knowledge("decoy"), &size_again) == SOUND)
		return UNTOLD;
	return judge(x, COUNTING, check, &size_again) == verdict && size_again == size ? verdict
	                                                                               : UNTOLD;
}

static enum verdict examine(struct examination *x, const cJSON *check)
{
	if (data_mentions(json_get(check, "refusals"), json_string(x->p->live, "template"))) {
		x->last = (struct answer){ .summary = "going by the text of its template" };
		return REFUSED;
	}

	int64_t size;
	enum verdict verdict = x->means == RENDERING ? judge(x, RENDERING, check, &size) : UNTOLD;

	/* Only a real request shows that a conversation is refused, and in which words. */
	if (verdict == UNTOLD)
		return judge_by_counts(x, check);
	if (verdict == LOST && dialect_has(x->p->route, "render.may_differ"))
		return judge_by_counts(x, check);
	return verdict;
}

/* A means is of use only if it finds the mark in a user's message, which no template drops. */
static bool choose_means(struct examination *x)
{
	const cJSON *control = knowledge("control");
	int64_t size, size_again;

	x->means = RENDERING;
	if (x->p->route->api == protocol_default() && judge(x, RENDERING, control, &size) == SOUND)
		return true;
	x->means = COUNTING;
	return judge(x, COUNTING, control, &size) == SOUND &&
	       judge(x, COUNTING, control, &size_again) == SOUND && size_again == size;
}

static void report(const struct examination *x, const cJSON *fault, enum verdict verdict)
{
	struct rule rule = rule_read(fault);
	struct buf found = { 0 };

	rule.basis = BASIS_FACT;
	rule.flags = rule.severity == SEVERITY_NOTE ? NULL : "template";
	buf_adds(&found, json_string(fault, "found"));
	if (verdict == REFUSED)
		buf_addf(&found, " (%s)", x->last.summary);
	else if (x->means == COUNTING)
		buf_adds(&found, ", going by the prompt's token counts");
	doctor_findings_add(x->p->findings, &rule, "%s. %s", buf_str(&found),
	                    json_string(fault, "meaning"));
	buf_release(&found);
}

static void run_check(struct examination *x, const cJSON *check)
{
	struct probes *p = x->p;
	const char *subject = json_string(check, "subject"), *needs = json_string(check, "needs");

	if (data_has(json_get(check, "not_on"), p->route->api->name))
		return;
	if (needs && !strlist_has(&x->sound, needs)) {
		unchecked(p->findings, "the template's handling of what depends on %s", needs);
		return;
	}

	enum verdict verdict = examine(x, check);
	const cJSON *fault = faults[verdict] ? json_get(check, faults[verdict]) : NULL;

	if (p->failed)
		return;
	if (verdict == SOUND)
		strlist_add(&x->sound, subject);
	else if (fault)
		report(x, fault, verdict);
	else
		unchecked(p->findings, "the template's handling of %s: %s", subject,
		          x->last.usage.prompt ? "the token counts are unclear" : x->last.summary);
	p->lacks_tools |= verdict == LOST && json_true(check, "decides_tools");
}

bool probe_template(struct probes *p)
{
	struct examination x = { p, .counts = json_new_object() };
	bool has_means = choose_means(&x);

	json_foreach(check, has_means ? knowledge("checks") : NULL)
		run_check(&x, check);

	char *kept = strlist_join(&x.sound, "; ");

	if (!has_means)
		probe_say(p, TEMPLATE, "Could not tell what the chat template keeps (%s).",
		          x.last.whole ? "the server shows no prompt, and its token counts do not "
		                         "follow one"
		                       : x.last.summary);
	else if (*kept)
		probe_say(p, TEMPLATE, "Going by %s, these reach the model: %s.",
		          x.means == RENDERING ? "the prompts that the server rendered"
		                               : "token counts",
		          kept);
	free(kept);
	strlist_release(&x.sound);
	cJSON_Delete(x.counts);
	return has_means;
}
