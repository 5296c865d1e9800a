"""Size limits, each far above real use. A large detector gives 4,300 x 4,300 pixels in 37 MB."""

from core.imaging.radiograph import Refusal, RefusalCode

MAX_FILE_BYTES = 512 * 2**20
MAX_PIXELS = 80_000_000
MAX_FRAMES = 1
MIN_SIDE = 128
MAX_FILES = 200_000
MAX_ZIP_ENTRIES = 2_000
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_STUDY_IMAGES = 12


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        cause = f"it holds {size / 2**20:,.0f} MB, and the limit is {MAX_FILE_BYTES // 2**20} MB"
        raise Refusal(RefusalCode.OVER_LIMIT, cause)


def check_dimensions(rows: int, columns: int, frames: int = 1) -> None:
    if frames > MAX_FRAMES:
        raise Refusal(RefusalCode.OVER_LIMIT, f"it has {frames:,} frames, and a radiograph has one")
    if rows * columns > MAX_PIXELS:
        cause = f"it has {columns:,} x {rows:,} pixels, and the limit is {MAX_PIXELS // 10**6} million"
        raise Refusal(RefusalCode.OVER_LIMIT, cause)
