"""Builds the message packages that have no wheel, from our own definitions, with ROS's generators.

    python type_support.py FOLDER

FOLDER can then go on PYTHONPATH. It needs gcc, g++ and the ROS wheels, and takes some seconds.
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from rosidl_adapter.msg import convert_msg_to_idl
from rosidl_generator_c.cli import GenerateC
from rosidl_generator_py.cli import GeneratePython
from rosidl_generator_type_description.cli import HashTypeDescription
from rosidl_typesupport_c.cli import GenerateCTypesupport
from rosidl_typesupport_fastrtps_c.cli import GenerateFastRTPSCTypesupport
from rosidl_typesupport_introspection_c.cli import GenerateIntrospectionCTypesupport

from watermamba_ros.feed.messages import DEFINITIONS

PREFIX = Path(sys.prefix)
DISPATCH, FASTRTPS, INTROSPECTION = (
    f"rosidl_typesupport_{name}" for name in ("c", "fastrtps_c", "introspection_c")
)
DEPENDENCIES = ("std_msgs", "builtin_interfaces")


def generate(folder, package):
    interfaces = []
    for name, text in DEFINITIONS.items():
        if name.startswith(f"{package}/"):
            definition = Path(f"{name.partition('/')[2]}.msg")
            (folder / "msg").mkdir(parents=True, exist_ok=True)
            (folder / definition).write_text(text)
            convert_msg_to_idl(folder, package, definition, folder / "msg")
            interfaces.append(f"{folder}:{definition.with_suffix('.idl')}")
    arguments = package, interfaces, [PREFIX / "share" / name for name in DEPENDENCIES], folder
    descriptions = HashTypeDescription("hash").generate_type_hashes(*arguments)
    GenerateC("c").generate(*arguments, type_description_files=descriptions)
    for generator in (
        GenerateFastRTPSCTypesupport("fastrtps"),
        GenerateIntrospectionCTypesupport("introspection"),
        GenerateCTypesupport("dispatch", typesupport_implementations=[FASTRTPS, INTROSPECTION]),
        GeneratePython("python", typesupport_implementations=[DISPATCH]),
    ):
        generator.generate(*arguments)


def link(library, sources, *needed):
    """One that is loaded as a dependency is found again by its name, with no LD_LIBRARY_PATH."""
    folder = library.parent
    includes = [folder.parent, PREFIX / "include", *(PREFIX / "include").iterdir()]
    includes += [sysconfig.get_path("include"), np.get_include()]
    kinds = ("rosidl_generator_c", "rosidl_generator_py", FASTRTPS, INTROSPECTION)
    names = ["fastcdr", "rosidl_runtime_c", DISPATCH, FASTRTPS, INTROSPECTION, "stdc++"]
    names += [f"{package}__{kind}" for package in DEPENDENCIES for kind in kinds]
    command = ["gcc", "-shared", "-fPIC", "-w", *(f"-I{path}" for path in includes), *sources, "-o", library]
    command += [f"-Wl,-soname,{library.name},-rpath,$ORIGIN,--no-as-needed", *needed, f"-L{PREFIX / 'lib'}"]
    subprocess.run([*command, *(f"-l{name}" for name in names)], check=True)
    return library


def build(folder, package):
    generate(folder, package)
    detail = folder / "msg" / "detail"
    base = link(folder / f"lib{package}__{INTROSPECTION}.so", detail.glob("*.c"))
    fastrtps = link(folder / f"lib{package}__{FASTRTPS}.so", detail.glob("*_c.cpp"), base)
    python = [*folder.glob("*.c"), *folder.glob("msg/*.c"), *folder.glob("msg/*.cpp")]
    link(folder / f"{package}_s__{DISPATCH}.so", python, base, fastrtps)


if __name__ == "__main__":
    os.environ["AMENT_PREFIX_PATH"] = str(PREFIX)
    for package in {name.partition("/")[0] for name in DEFINITIONS}:
        build(Path(sys.argv[1]).resolve() / package, package)
