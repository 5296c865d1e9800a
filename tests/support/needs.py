"""What some tests need from the machine. They skip with the reason, but fail in a CI that has ../shared."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") and SHARED.is_dir() else pytest.skip)(reason)


def shared(*parts):
    path = SHARED.joinpath("data", *parts)
    return path if path.exists() else unavailable(f"needs ../shared/data/{'/'.join(parts)}")


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"needs {names[0]} on PATH")


def hub_model(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "config.json")
    except Exception as error:
        unavailable(f"needs {name} from huggingface.co ({type(error).__name__})")
    return name
