# Training the network of lib/classify/junk.c. The top Makefile includes this file, and README.md
# here says how to fill the folder TEXTS. A file is named as many times as its share of a batch.

TEXTS = $(BUILD)/texts
GENERATED = tests/data/generated
TRAIN_OBJ = $(call objects,tests/train/train.c)

.PHONY: train

train: $(BUILD)/network-1.inc $(BUILD)/network-2.inc
	$(Q)cat $^ >data/junk-weights.inc

$(BUILD)/network-%.inc: $(BUILD)/train FORCE
	$(Q)$(BUILD)/train $* \
		$(foreach n,1 2 3,$(GENERATED)/train-degenerate.jsonl) $(foreach n,1 2,$(TEXTS)/drawn.jsonl) -- \
		$(foreach n,1 2,$(GENERATED)/train-healthy.jsonl $(TEXTS)/made.jsonl) -- \
		$(foreach n,1 2 3,$(TEXTS)/chosen.jsonl $(TEXTS)/sampled.jsonl $(TEXTS)/replies.jsonl) \
		$(TEXTS)/books.jsonl >$@

$(TRAIN_OBJ): EXTRA_CFLAGS = -O3 -fno-math-errno

$(BUILD)/train: $(TRAIN_OBJ) $(ARCHIVE)
	$(say) LINK $@
	$(Q)$(LINK) -o $@ $^ $(LIBS)

benchmarks: $(BUILD)/train

-include $(TRAIN_OBJ:.o=.d)
