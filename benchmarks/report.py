"""What the benchmark commands share: their flags, tables and saved pictures."""

import argparse
from pathlib import Path

from .data import MNIST_HELP


def command_line(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--mnist", help=MNIST_HELP)
    parser.add_argument("--pictures", type=Path, help="a folder to write pictures to")
    return parser


def print_row(*cells) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def save(figure, folder: Path, name: str) -> None:
    """As a PNG of 256 colours, which is a third of the size."""
    from matplotlib import pyplot
    from PIL import Image

    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.png"
    figure.savefig(path, dpi=100)
    pyplot.close(figure)
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path)
