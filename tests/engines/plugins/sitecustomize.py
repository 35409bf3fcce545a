"""Lets a server import compiled code that cannot load here. Calling it is still an error."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import torch


class Absent(ModuleType):
    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(f"{self.__name__}.{name}")

    def __call__(self, *args, **kwargs):
        raise RuntimeError(f"{self.__name__} is not installed")


class Finder:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] != "sgl_kernel":
            return None
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec):
        return Absent(spec.name)

    def exec_module(self, module):
        pass


# torchvision will not import without its operators, and a CPU build of PyTorch cannot load them.
if torch.version.cuda is None:
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor a, Tensor b, float c) -> Tensor")
sys.meta_path.append(Finder())
