#!/usr/bin/env python3
"""Install a server into this Python, without the packages that only a GPU or other media need.

usage: install.py vllm|sglang VERSION
"""

import re
import subprocess
import sys
from importlib import metadata

UNUSED = re.compile(
    r"av\b|cuda|datasets|decord|fastsafetensors|flash|humming|instanttensor|kernels|modelscope|"
    r"nvidia|nvtx|outlines=|py-spy|pynv|quack|sgl-|sglang-kernel|tilelang|timm|tml-|tokenspeed|"
    r"torch_memory|torchaudio|torchcodec",
    re.IGNORECASE,
)
# SGLang imports this, and counts on getting it through one of those.
UNDECLARED = ["dill"]


def pip_install(*arguments):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*command, *arguments], check=True)


def main(name, version):
    pip_install("--only-binary", ":all:", "--no-deps", f"{name}=={version}")
    needed = [r for r in metadata.requires(name) if "extra ==" not in r and not UNUSED.match(r)]
    pip_install("--no-warn-conflicts", *needed, *UNDECLARED)


if __name__ == "__main__":
    main(*sys.argv[1:])
