/* Whatever a log holds, its stalls are sound and in order, and its last can be sent or is refused.
 */
#include "fuzz.h"

#include <stdlib.h>

#include "agent/log.h"
#include "base/text.h"
#include "protocol/translate.h"
#include "scenario/scenario.h"

static void check_replay(const struct agent_log *log)
{
	struct error err = { 0 };
	char *account = NULL;
	enum mode mode;
	cJSON *request = agent_log_replay(log, &mode, &account, &err);

	if (!request) {
		require_refusal(&err);
		return;
	}
	REQUIRE(log->stall_count && account);
	REQUIRE(json_first(request_view(request).history));
	for (const struct protocol *const *p = protocols; *p; p++) {
		cJSON *translated = request_translate(request, *p, NULL);

		REQUIRE(!request_has_inferred_tools(request) ||
		        request_has_inferred_tools(translated));
		cJSON_Delete(translated);
	}
	free(account);
	cJSON_Delete(request);
}

void fuzz_agent_log(const struct buf *input)
{
	struct agent_log log = { 0 };
	struct error err = { 0 };

	if (agent_log_read(&log, "log", input, NULL, &err) > 0) {
		int lines = text_line_at(input->data, input->len);

		for (size_t i = 0; i < log.stall_count; i++) {
			const struct stall *stall = &log.stalls[i];

			require_sound_finding(&stall->finding);
			REQUIRE(stall->finding.mode != MODE_OK && stall->prompt_tokens >= 0);
			REQUIRE(stall->line >= 1 && stall->line <= lines && stall->turn >= 1);
			REQUIRE(!i || stall->turn >= stall[-1].turn);
		}
		check_replay(&log);
		fuzz_write("log", input->data, input->len);

		struct scenario *scenario = scenario_load("log", &err);

		if (scenario)
			REQUIRE(scenario->is_request && scenario->warning);
		else
			require_refusal(&err);
		scenario_free(scenario);
	}
	agent_log_release(&log);
}
