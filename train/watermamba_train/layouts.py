"""Finding a data set's pairs on disk."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from watermamba_train.errors import TrainingError

# The folders of inputs and of references, in any letter case: our own, UIEB, LSUI and EUVP.
LAYOUTS = (("raw", "reference"), ("raw-890", "reference-890"), ("input", "GT"), ("trainA", "trainB"))
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".ppm")


@dataclass(frozen=True)
class Pair:
    raw: Path
    reference: Path


def pair_name(file_name: str) -> str:
    """What two files of a pair, and a line of a name list, have in common."""
    name = file_name.replace("\\", "/").casefold()
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


def find_pairs(root: Path, unpaired: bool = False) -> tuple[dict[str, Pair], dict[str, str]]:
    """The pairs under `root` by name, and what is wrong with each name that makes no pair.

    With `unpaired`, only clear pictures are wanted, and each makes a pair with itself.
    """
    if not root.is_dir():
        raise TrainingError(f"{root} is not a folder.")
    pairs, problems = {}, {}
    clear = (couple_in(root) or (root, root))[1] if unpaired else root
    for prefix, folders in ({"": (clear, clear)} if unpaired else _parts(root)).items():
        raws, references = (images_in(folder, prefix) for folder in folders)
        for name in sorted(raws.keys() | references.keys()):
            raw, reference = raws[name], references[name]
            if not reference:
                problems[name] = f"{raw[0]} has no reference in {folders[1]}"
            elif not raw:
                problems[name] = f"{reference[0]} has no input in {folders[0]}"
            elif len(raw) > 1 or len(reference) > 1:
                twins = raw if len(raw) > 1 else reference
                problems[name] = f"{' and '.join(map(str, twins))} have the same name"
            else:
                pairs[name] = Pair(raw[0], reference[0])
    if not pairs and not problems:
        raise TrainingError(f"{root} holds no images ({', '.join(SUFFIXES)}).")
    return pairs, problems


def _parts(root: Path) -> dict[str, tuple[Path, Path]]:
    """Each couple of folders, by the prefix of its pairs' names. Only EUVP has more than one."""
    inside = _folders(root)
    if couple := couple_in(root):
        return {"": couple}
    if "train" in inside:
        return _parts(inside["train"])
    # EUVP's Unpaired folder also holds trainA and trainB, so only Paired is searched.
    paired = root if root.resolve().name.casefold() == "paired" else inside.get("paired")
    subsets = _folders(paired) if paired else {}
    if parts := {f"{name}/": couple for name, path in subsets.items() if (couple := couple_in(path))}:
        return parts
    expected = ", ".join(f"{raw} and {reference}" for raw, reference in LAYOUTS)
    raise TrainingError(
        f"{root} must hold one of these couples of folders: {expected}. "
        "For a folder of clear pictures with no pairs, use --config open."
    )


def _folders(parent: Path) -> dict[str, Path]:
    return {path.name.casefold(): path for path in sorted(parent.iterdir()) if path.is_dir()}


def couple_in(parent: Path) -> tuple[Path, Path] | None:
    inside = _folders(parent)
    found = [
        (inside[a.lower()], inside[b.lower()]) for a, b in LAYOUTS if {a.lower(), b.lower()} <= {*inside}
    ]
    if len(found) > 1:
        raise TrainingError(f"{parent} holds both {found[0][0].name} and {found[1][0].name}: keep one.")
    return found[0] if found else None


def images_in(folder: Path, prefix: str) -> defaultdict[str, list[Path]]:
    if (folder / folder.name).is_dir():  # An archive that was unpacked into a folder of its own name.
        folder /= folder.name
    images = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if path.suffix.lower() in SUFFIXES and not any(part.startswith(".") for part in relative.parts):
            images[prefix + pair_name(relative.as_posix())].append(path)
    return images
