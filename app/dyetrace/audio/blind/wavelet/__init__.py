"""The `wavelet` mark: quantised wavelet energies, in frames that kernel fuzzy c-means chooses."""

from dyetrace.audio.blind.wavelet.scheme import Wavelet

__all__ = ["Wavelet"]
