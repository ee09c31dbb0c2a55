"""How close a marked file is to its master, by measures that nobody here designed."""

from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from skimage.metrics import peak_signal_noise_ratio, structural_similarity
from ssimulacra2 import compute_ssimulacra2
from zimtohrli import mos_from_signals

from benchmarks.gauntlet.image_attacks import flattened

ZIMTOHRLI_RATE = 48_000


def audio_quality(master: Path, marked: Path) -> dict[str, float]:
    """SNR, and Zimtohrli's opinion score (5 is identical) for the worse channel of the first 30 s."""
    (before, rate), (after, _) = (sf.read(path, always_2d=True) for path in (master, marked))
    snr = 10 * np.log10(np.sum(before**2) / np.sum((after - before) ** 2))
    heard = [
        soxr.resample(x[: 30 * rate], rate, ZIMTOHRLI_RATE).astype(np.float32).T for x in (before, after)
    ]
    score = min(mos_from_signals(a.copy(), b.copy()) for a, b in zip(*heard, strict=True))
    return {"snr_db": float(snr), "zimtohrli": float(score)}


def image_quality(master: Path, marked: Path) -> dict[str, float]:
    """PSNR over RGB, SSIM, and SSIMULACRA 2 (100 is identical, 90 is visually lossless)."""
    before, after = (np.asarray(flattened(path)) for path in (master, marked))
    return {
        "psnr_db": float(peak_signal_noise_ratio(before, after)),
        "ssim": float(structural_similarity(before, after, channel_axis=2)),
        "ssimulacra2": float(compute_ssimulacra2(str(master), str(marked))),
    }
