import pytest

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource  # noqa: E402

from watermamba.picture import paint_kernel  # noqa: E402
from watermamba.scan import gpu_kernels  # noqa: E402

INTEGERS = [*gpu_kernels.SIZES, "height", "width", "cells", "detail_cells", "rows", "columns"]
FLOATS = ["strength", "scale", "of_red", "of_green", "of_blue", "guarded", "within", "over_time", "memory"]
TYPES = dict.fromkeys(INTEGERS, "i32") | dict.fromkeys(FLOATS, "fp32")
TYPES |= {"order": "*i32", "source": "*u8", "target": "*u8", "masked": "*u8"}
KERNELS = {
    "summarise": (gpu_kernels.summarise, {"N": 4, "ADJOINT": False}),
    "summarise-adjoint": (gpu_kernels.summarise, {"N": 4, "ADJOINT": True}),
    "carry": (gpu_kernels.carry, {"N": 4, "ADJOINT": False, "SEGMENTS": 16, "COLUMNS": 32}),
    "replay": (gpu_kernels.replay, {"N": 4}),
    "differentiate": (gpu_kernels.differentiate, {"N": 16}),
    "paint": (paint_kernel.paint, {"CHANNELS": 3, "PEAK": 255, "BLOCK": 128}),
    "lighten": (paint_kernel.lighten, {"CHANNELS": 3, "PEAK": 255, "BLOCK": 128}),
    "clean": (paint_kernel.clean, {"BLOCK": 128}),
}


@pytest.mark.parametrize("capability", [87, 90])
@pytest.mark.parametrize("name", KERNELS)
def test_compiles_for_orin_and_hopper(name, capability):
    kernel, constants = KERNELS[name]
    signature = {
        arg: "constexpr" if arg in constants else TYPES.get(arg, "*fp32") for arg in kernel.arg_names
    }
    compiled = triton.compile(
        ASTSource(kernel, signature, constants), target=GPUTarget("cuda", capability, 32)
    )
    assert f".target sm_{capability}" in compiled.asm["ptx"]
    assert compiled.asm["cubin"].startswith(b"\x7fELF")
