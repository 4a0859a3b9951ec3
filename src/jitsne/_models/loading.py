"""Loads a model through sentence-transformers or transformers, without its own code."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .._runtime.extras import needing_extra

Encoder = Callable[[list[Any]], Any]


def revision_of(name: str) -> str | None:
    """What changes with the model's files, if they are here. It asks no server."""
    if (folder := Path(name)).is_dir():
        files = sorted(file for file in folder.glob("*") if file.is_file())
        return repr(
            [
                (file.name, file.stat().st_size, file.stat().st_mtime_ns)
                for file in files
            ]
        )
    with suppress(ImportError, ValueError):  # Loading tells what is wrong.
        from huggingface_hub import try_to_load_from_cache

        if isinstance(path := try_to_load_from_cache(name, "config.json"), str):
            return Path(path).parent.name  # The commit.
    return None


@contextmanager
def _explaining(name: str, kind: str, example: str) -> Iterator[None]:
    """The libraries raise errors of many classes, and of many lines."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        cause = next(filter(None, str(error).splitlines()), type(error).__name__)
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which jitsne never runs"
        raise ValueError(
            f"The model {name!r} can't embed {kind}: {cause.rstrip('.')}. Pass --model "
            f"a folder, or a name on Hugging Face such as {example}."
        ) from error


def _quietly() -> Any:
    """transformers, which otherwise prints a table of each model's unused weights."""
    with needing_extra("models", "--model"):
        import sentence_transformers  # noqa: F401
        import transformers
    transformers.logging.set_verbosity_error()
    if not (sys.stderr and sys.stderr.isatty()):
        transformers.logging.disable_progress_bar()
    return transformers


def text_encoder(name: str) -> Encoder:
    _quietly()
    from sentence_transformers import SentenceTransformer

    about = name, "texts", "sentence-transformers/all-MiniLM-L6-v2"
    with _explaining(*about):
        model = SentenceTransformer(name, trust_remote_code=False)

    def encode(texts: list[str]) -> Any:
        with _explaining(*about):
            return model.encode(texts, show_progress_bar=False)

    return encode


def image_encoder(name: str) -> Encoder:
    transformers = _quietly()
    import torch
    from sentence_transformers.util import get_device_name

    about = name, "images", "facebook/dinov2-small"
    with _explaining(*about):
        processor = transformers.AutoImageProcessor.from_pretrained(
            name, trust_remote_code=False
        )
        model, report = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
        model.to(get_device_name())
    # A classifier's file, such as ViT's, has no pooler, which then gets random weights.
    has_pooler = not any("pooler" in key for key in report["missing_keys"])
    # A model of images and texts, such as CLIP, has a method for the images alone.
    run = getattr(model, "get_image_features", model)

    def encode(images: list[Any]) -> Any:
        with _explaining(*about), torch.inference_mode():
            output = run(
                **processor(images, return_tensors="pt").to(model.device, model.dtype)
            )
            pooled = output.get("pooler_output") if has_pooler else None
            vectors = output.last_hidden_state[:, 0] if pooled is None else pooled
            return vectors.flatten(1).float().cpu().numpy()

    return encode
