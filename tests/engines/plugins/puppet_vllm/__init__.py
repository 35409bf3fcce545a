"""vLLM's entry points: a platform that needs no compiled kernels, and the puppet model."""


def platform():
    return "puppet_vllm.platform.PlainPlatform"


def register_model():
    from vllm import ModelRegistry

    ModelRegistry.register_model("PuppetForCausalLM", "puppet_vllm.model:PuppetForCausalLM")
