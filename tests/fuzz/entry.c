/* What libFuzzer calls. $FUZZ_TARGET names the target. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t len);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t len, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t len, size_t room);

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

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t len, size_t room, unsigned seed)
{
	struct rng rng = { seed };
	struct buf text = { 0 };

	buf_add(&text, bytes, len);
	if (rng_below(&rng, 2) && mutate_value(&text, &rng) && text.len <= room)
		memcpy(bytes, text.data, len = text.len);
	else
		len = LLVMFuzzerMutate(bytes, len, room);
	buf_release(&text);
	return len;
}
