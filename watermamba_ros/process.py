"""What the node's process and whatever starts it agree on."""

import os
from contextlib import suppress
from pathlib import Path

from watermamba.errors import WaterMambaError

PACKAGE = "watermamba_ros"
NAME = "watermamba"
READY_FILE = "WATERMAMBA_READY_FILE"  # The variable that names a file to create once the model is ready.
EXIT_FAULT = 1  # A restart may cure it.
EXIT_SETUP = 2  # A restart will not: a parameter, the weights or the back end is wrong.


class SettingError(WaterMambaError):
    """A parameter or a launch argument has a value that cannot be used."""


def announce_ready() -> None:
    """Tells whatever started this process, if it asked, that the model is ready. Later calls do nothing."""
    if path := os.environ.pop(READY_FILE, None):
        with suppress(OSError):  # A full disk is no reason to stop enhancing.
            Path(path).touch()


def shipped(name: str) -> Path:
    """A file of config/, in the checkout or the installation that this module belongs to.

    ROS's index is not asked, because it knows only the installations that have been sourced.
    """
    folders = Path(__file__).resolve().parents
    checkout = folders[1] / "config" / name
    installed = (prefix / "share" / PACKAGE / "config" / name for prefix in folders)
    return next((path for path in (checkout, *installed) if path.exists()), checkout)
