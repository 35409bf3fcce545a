#include "base/arena.h"

#include <stdlib.h>

#include "base/alloc.h"

struct arena_block {
	struct arena_block *older;
	_Alignas(ARENA_ALIGN) char bytes[];
};

void arena_init(struct arena *a)
{
	a->next = a->first;
	a->left = sizeof(a->first);
	a->blocks = NULL;
}

void arena_grow(struct arena *a, size_t size)
{
	a->left = MAX(size, (size_t)ARENA_BLOCK_BYTES);

	struct arena_block *block = xmalloc(sizeof(*block) + a->left);

	block->older = a->blocks;
	a->blocks = block;
	a->next = block->bytes;
}

void arena_release(struct arena *a)
{
	while (a->blocks) {
		struct arena_block *block = a->blocks;

		a->blocks = block->older;
		free(block);
	}
	arena_init(a);
}
