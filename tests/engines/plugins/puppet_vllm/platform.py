"""vLLM's own CPU platform, for a wheel that was built without its CPU kernels."""

from importlib.util import find_spec

import torch
from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import CpuArchEnum

from . import kernels, standalone


class PlainPlatform(CpuPlatform):
    @classmethod
    def import_kernels(cls):
        for kernel in (*kernels.KERNELS, *standalone.KERNELS):
            setattr(torch.ops._C, kernel.__name__, kernel)

    @classmethod
    def get_cpu_architecture(cls):
        """On x86, vLLM would ask for oneDNN and for a Triton that compiles for the CPU."""
        return CpuArchEnum.OTHER

    @classmethod
    def check_and_update_config(cls, vllm_config):
        from vllm.config import CompilationMode

        vllm_config.kernel_config.enable_jit_warmup = False
        executor = vllm_config.parallel_config.distributed_executor_backend
        vllm_config.compilation_config.mode = CompilationMode.NONE
        vllm_config.compilation_config.custom_ops = ["none"]
        super().check_and_update_config(vllm_config)
        # As on one GPU, the worker stays in the engine's process.
        vllm_config.parallel_config.distributed_executor_backend = executor

    @classmethod
    def get_attn_backend_cls(cls, *args, **kwargs):
        from . import attention

        attention.install()
        if find_spec("vllm.utils.cpu_triton_utils"):
            from vllm.utils import cpu_triton_utils

            # Its wrapper hands the operator a copy of any tensor of floats, and drops the result.
            cpu_triton_utils.expand_kernel.func = kernels.expand
        return super().get_attn_backend_cls(*args, **kwargs)
