"""The diamond of ../diamond as a PyTorch operator. load() never device-links; rdcwrap does.

    PYTORCH_NVCC=rdcwrap CXX=rdcwrap-c++ python3 run.py
"""
from pathlib import Path

import torch  # type: ignore
from torch.utils.cpp_extension import load  # type: ignore


def main() -> int:
    here = Path(__file__).resolve().parent
    kernels = sorted((here.parent / "diamond").glob("*.cu"))
    load(
        name="example",
        sources=[str(path) for path in (here / "extension.cpp", *kernels)],
        extra_cuda_cflags=["-rdc=true"],
        is_python_module=False,
    )
    value = torch.ops.example.diamond()
    print(f"diamond: {value} ({'right' if value == 42 else 'WRONG'})")
    return int(value != 42)


if __name__ == "__main__":
    raise SystemExit(main())
