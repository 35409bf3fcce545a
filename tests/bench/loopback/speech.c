#include "speech.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

/* '|' ends a token. @ stands for a noun, % for a verb, ~ for an adjective and # for a digit. */
static const char *const sentences[] = {
	" The| ~| @| %| a| @|,| and| then| %| it| in| the| @|.",
	" Wait|,| the| @| only| %| the| ~| @| if| a| @| is| ~|.",
	" So| each| @| %| |#|#| of| them| —| one| for| every| ~| @|.|\n\n",
	" That| is| why| `|@|_|@|()`| never| %| a| ~| @|.",
	" Does| the| @| count| as| \"|~|\"| when| its| @| %| the| @|?",
	" There| are| two| cases|:|\n|-| a| ~| @|,|\n|-| and| a| @| that| %| no| @|.|\n",
	" On| line| |#|#|#|,| a| ~| @| %| the| @|’s| ~| @|.",
	" I| think| the| @| is| ~|,| because| the| @| %| it| before| any| @| can|.",
};

static const char *const nouns[] = {
	"parser", "buffer", "socket", "header", "thread", "caller", "worker", "client",
	"server", "record", "queue",  "lock",   "file",   "table",  "index",  "timer",
	"page",   "cache",  "token",  "test",   "branch", "value",  "list",   "key",
};

static const char *const verbs[] = {
	"reads", "holds", "opens", "sends", "keeps",  "finds",  "drops", "wakes",
	"calls", "tests", "fills", "skips", "checks", "copies", "frees", "sorts",
};

static const char *const adjectives[] = {
	"empty", "stale", "new",   "shared", "last", "slow",
	"open",  "naïve", "small", "whole",  "idle",
};

#define PICK(rng, words) ((words)[rng_below(rng, ARRAY_LEN(words))])

const char *speech_next(struct speech *s)
{
	if (!s->rest || !*s->rest)
		s->rest = PICK(&s->rng, sentences);

	size_t len = strcspn(s->rest, "|");
	char last = s->rest[len - 1], digit[] = { (char)('0' + rng_below(&s->rng, 10)), '\0' };
	const char *word = last == '@'   ? PICK(&s->rng, nouns)
	                   : last == '%' ? PICK(&s->rng, verbs)
	                   : last == '~' ? PICK(&s->rng, adjectives)
	                   : last == '#' ? digit
	                                 : "";

	snprintf(s->token, sizeof(s->token), "%.*s%s", (int)len - (*word != '\0'), s->rest, word);
	s->rest += len + (s->rest[len] == '|');
	return s->token;
}
