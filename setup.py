"""Read by pip and by colcon. The requirements are ranges, so that a vehicle keeps its vendor's builds."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "watermamba_ros"
ROOTS = {"watermamba": "model", "watermamba_train": "train", "watermamba_tools": "tools"}
package_dir = {
    package: Path(root, *package.split(".")).as_posix()
    for top, root in ROOTS.items()
    for package in find_packages(root, include=[top, f"{top}.*"])
} | {"watermamba_train.recipes": "config"}

TORCH = ["onnx>=1.16", "torch>=2.4.1"]
VIDEO = ["av>=17.1,<19"]  # 19 no longer takes the option that reads tags which are not UTF-8.
RECORDINGS = [
    *VIDEO,
    "filelock>=3.12",
    "imagecodecs>=2023.9.18",
    "jinja2>=3",
    "lz4>=4",
    "mcap>=1.2.1",
    "opencv-python-headless>=4.7",  # For the markers that `evaluate` looks for.
    "pillow>=11.3",
    "pyyaml>=6",
    "rich>=13",
    "rosbags>=0.11.9",
    "tifffile>=2023.7.10",
    "typer>=0.16",
    "zstandard>=0.22",
]


def files(folder: str, pattern: str = "*.*") -> list[str]:
    return sorted(path.as_posix() for path in Path(folder).glob(pattern))


setup(
    name=NAME,
    version="0.2.0",
    description="Real-time underwater image enhancement for ROS 2, with a visual state-space network",
    license="MIT",
    python_requires=">=3.10",
    # Not in package_dir, where `colcon build --symlink-install` refuses a name that maps to itself.
    packages=[*package_dir, *find_packages(include=[NAME, f"{NAME}.*"])],
    package_dir=package_dir,
    package_data={
        "watermamba": ["pretrained/*"],
        "watermamba_tools.evaluation": ["*.html"],
        "watermamba_train.recipes": ["train_*.yaml"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"lib/{NAME}", ["resource/enhance_node"]),  # Where `ros2 run` and launch look, under pip too.
        (f"share/{NAME}/launch", files("launch")),
        (f"share/{NAME}/config", files("config")),
    ],
    install_requires=[
        "numba>=0.59",
        "numpy>=1.22.4",
        "onnxruntime>=1.18",
        # Before 1.27 it crashes on an Arm board with a core switched off. Python 3.10 has no 1.27, so there
        # the onnx package's evaluator stands by.
        "onnxruntime>=1.27; platform_machine == 'aarch64' and python_version >= '3.11'",
        "onnx>=1.23; platform_machine == 'aarch64' and python_version < '3.11'",
        "opencv-python-headless>=4.5.4.60",
        "protobuf>=4.22",
        "safetensors>=0.4",
    ],
    extras_require={
        "video": VIDEO,
        "recordings": RECORDINGS,
        "torch": TORCH,
        "tools": [*RECORDINGS, *TORCH, "pydantic>=2"],
        "tensorboard": ["tensorboard"],
        "triton": [*TORCH, "triton"],  # No range: each PyTorch works only with the Triton of its own time.
        "tensorrt": [*TORCH, "tensorrt>=10.3"],
        "mamba-ssm": [*TORCH, "mamba-ssm"],
    },
    entry_points={
        "console_scripts": [
            "enhance_node = watermamba_ros.main:main",
            "watermamba = watermamba_tools.__main__:main",
        ]
    },
)
