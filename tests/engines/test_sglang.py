"""qwendiag on SGLang."""

import cases
import harness
import truths
from harness import Sglang, since

MODEL = "sglang serve --model-path @Qwen3.5-small --device cpu"
# The usual prefix cache for such a model needs a GPU.
SERVE = f"{MODEL} --disable-radix-cache"


class Plain(cases.Truths, cases.Routes, cases.Commands, harness.ServedCase):
    ENGINE = Sglang
    TRUTHS = truths.TAGGED
    INLINES_REASONING = ("messages",)
    REPLAYS = since("sglang", (1, 0), "under either name", "as `reasoning_content`;")


class InJson(cases.Truths, harness.ServedCase):
    ENGINE = Sglang
    TRUTHS = truths.IN_JSON
    ARGS = ("--reasoning-parser", "qwen3", "--tool-call-parser", "qwen")


class Restarts(cases.Restarts, harness.TestCase):
    ENGINE = Sglang
    LOSSY = ("--kv-cache-dtype", "fp8_e4m3")
    INNOCENT = "prefix-cache"
    DEATH = "stream-cut"


class Flags(cases.Flags, harness.TestCase):
    ENGINE = Sglang
    LAUNCHES = {
        f"{SERVE} --context-length 4096 --tp 2": (
            "async-scheduling custom-all-reduce context-size parallel"
        ),
        SERVE: (
            "spec=NEXTN spec=NGRAM kv-cache=fp8 kv-cache=bf16 chunked-prefill "
            "chunked-prefill=512 cuda-graphs attention dtype tool-parser reasoning-parser "
            "template=@own.jinja ctx-checkpoints=no_buffer memory moe-backend=triton "
            "model=@Qwen3.5-other"
        ),
        f"{SERVE} --speculative-algorithm NEXTN --speculative-num-steps 3 "
        "--speculative-eagle-topk 1 --speculative-num-draft-tokens 4 --kv-cache-dtype fp8_e4m3 "
        "--disable-decode-cuda-graph --disable-prefill-cuda-graph "
        "--attention-backend triton --tool-call-parser qwen "
        "--reasoning-parser qwen3 --chat-template @own.jinja --mem-fraction-static 0.9": (
            "spec spec=2 kv-cache cuda-graphs=on attention tool-parser reasoning-parser template "
            "memory"
        ),
        f"{SERVE} --speculative-algorithm NEXTN": "spec spec=1",
        f"{MODEL} --mamba-radix-cache-strategy no_buffer --disable-overlap-schedule": (
            "prefix-cache=launch"
        ),
        f"{SERVE} --config @config.yaml": "kv-cache reasoning-parser",
    }
