"""Starts the `watermamba` command, and says what to install if a library that it needs is missing."""

import sys

from watermamba.errors import NEEDS_TORCH


def main() -> None:
    try:
        from watermamba_tools import cli

        cli.main()
    except ModuleNotFoundError as error:
        if error.name == "torch":
            sys.exit(f"error: {NEEDS_TORCH}")
        sys.exit(
            f"error: the Python module {error.name} is not installed. In WaterMamba's folder, "
            "pip install '.[tools]' brings what the commands need, and '.[recordings]' is enough "
            "for enhance, evaluate and doctor"
        )


if __name__ == "__main__":
    main()
