#!/usr/bin/env python3
"""Put launch commands through a server's own argument parser and checks, without starting it.

usage: validate.py vllm|sglang COMMANDS RESULTS

COMMANDS is a JSON object of argument lists. RESULTS gets the same keys, each with the server's
"error", or with some of the "settings" at which it arrived.
"""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace


def vllm_checker():
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    parser, serve = FlexibleArgumentParser(), ServeSubcommand()
    serve.subparser_init(parser.add_subparsers(dest="subparser"))

    def check(words):
        args = parser.parse_args(["serve", *words])
        serve.validate(args)
        args.model = args.model_tag or args.model
        if args.tool_call_parser:
            ToolParserManager.get_tool_parser(args.tool_call_parser)
        if args.reasoning_parser:
            ReasoningParserManager.get_reasoning_parser(args.reasoning_parser)
        config = AsyncEngineArgs.from_cli_args(args).create_engine_config()
        drafts = config.speculative_config
        return {
            "spec": drafts and [drafts.method, drafts.num_speculative_tokens],
            "kv-cache": config.cache_config.cache_dtype,
            "prefix-cache": config.cache_config.enable_prefix_caching,
            "chunked-prefill": [
                config.scheduler_config.enable_chunked_prefill,
                config.scheduler_config.max_num_batched_tokens,
            ],
            # As parsed, since a CPU never schedules so. None leaves it to vLLM.
            "async-scheduling": args.async_scheduling,
            "cuda-graphs": config.model_config.enforce_eager,
            "custom-all-reduce": args.disable_custom_all_reduce,
            "context-size": config.model_config.max_model_len,
            "parallel": config.scheduler_config.max_num_seqs,
            "attention": config.attention_config.backend,
            "dtype": config.model_config.dtype,
            "tool-parser": args.tool_call_parser,
            "reasoning-parser": args.reasoning_parser,
            "template": args.chat_template,
            "memory": config.cache_config.gpu_memory_utilization,
            "moe-backend": config.kernel_config.moe_backend,
            "model": config.model_config.model,
            "sampling": config.model_config.get_diff_sampling_param(),
        }

    return check


def sglang_checker():
    from sglang.srt.server_args import prepare_server_args

    def check(words):
        args = prepare_server_args(words)
        if hasattr(args, "resolve_once"):  # since 1.0
            args.resolve_once()
        args.check_server_args()
        if hasattr(args, "resolved_dict"):
            args = SimpleNamespace(**args.resolved_dict())
        return {
            "spec": [args.speculative_algorithm, args.speculative_num_draft_tokens],
            "kv-cache": args.kv_cache_dtype,
            "prefix-cache": args.disable_radix_cache,
            "chunked-prefill": args.chunked_prefill_size,
            "cuda-graphs": args.disable_decode_cuda_graph,
            "async-scheduling": args.disable_overlap_schedule,
            "custom-all-reduce": args.disable_custom_all_reduce,
            "context-size": args.context_length,
            "parallel": args.max_running_requests,
            "attention": args.attention_backend,
            "dtype": args.dtype,
            "tool-parser": args.tool_call_parser,
            "reasoning-parser": args.reasoning_parser,
            "template": args.chat_template,
            "ctx-checkpoints": args.mamba_radix_cache_strategy,
            "memory": args.mem_fraction_static,
            "moe-backend": args.moe_runner_backend,
            "model": args.model_path,
        }

    return check


def outcome(check, words):
    try:
        return {"settings": check(words)}
    except SystemExit:
        return {"error": "the argument parser refuses it"}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def in_child(check, words):
    """The checks set variables and caches, which must not carry over to the next command."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        with open(writer, "w") as pipe:
            json.dump(outcome(check, words), pipe, default=str)
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        result = json.load(pipe)
    os.waitpid(child, 0)
    return result


def main(server, commands, results):
    check = {"vllm": vllm_checker, "sglang": sglang_checker}[server]()
    commands = json.loads(Path(commands).read_text())
    # Once here, so that the children find loaded what the checks import.
    outcome(check, next(iter(commands.values())))
    outcomes = {name: in_child(check, words) for name, words in commands.items()}
    Path(results).write_text(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
