/* What libFuzzer calls. $FUZZ_TARGET names the target. */
#include "fuzz.h"

#include <stdlib.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len)
{
	const struct fuzz_target *target = fuzz_targets;

	while (target->name && !text_equal(target->name, getenv("FUZZ_TARGET")))
		target++;
	if (!target->name)
		fuzz_fail("set FUZZ_TARGET to the name of a target in tests/fuzz/fuzz.c");
	fuzz_run(target, bytes, len);
	return 0;
}
