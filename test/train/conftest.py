import cv2
import numpy as np
import pytest

from watermamba_train.loop import Job

TINY = (
    "network.size=16",
    "network.patch=4",
    "network.widths=[8, 8]",
    "image_size=24",
    "loss.size=16",
    "batch=4",
    "steps=12",
    "validations=3",
    "validation_share=0.25",
    "water.share=0",
)


@pytest.fixture
def write_pairs():
    """Writes smooth random references, and inputs with a colour cast."""

    def write(raw, reference, names=("a.png", "b.png", "c.png"), size=(32, 24)):
        for folder in (raw, reference):
            folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        for name in names:
            clean = cv2.resize(rng.integers(0, 256, (4, 4, 3), np.uint8), size)
            cv2.imwrite(str(reference / name), clean)
            cv2.imwrite(str(raw / name), (clean * (0.8, 0.7, 0.4) + (40, 30, 0)).astype(np.uint8))

    return write


@pytest.fixture
def pairs(tmp_path, write_pairs):
    root = tmp_path / "dive"
    write_pairs(root / "raw", root / "reference", [f"{number}.png" for number in range(8)])
    return root


@pytest.fixture
def job(pairs, tmp_path):
    """Makes a job that trains a tiny network on `pairs`."""

    def make(*overrides, out="run", **options):
        base = TINY[3:] if "init" in options else TINY
        return Job(pairs, tmp_path / out, overrides=(*base, *overrides), device="cpu", **options)

    return make
