import numpy as np
import pytest

from dyetrace.audio.common import fourier


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize("shape", [(720,), (2, 3, 1408)])
def test_real_transforms_agree_with_numpy_and_undo_each_other(shape):
    spectra = fourier.rfft(samples := noise(*shape))
    np.testing.assert_allclose(spectra, np.fft.rfft(samples), atol=1e-3)
    np.testing.assert_allclose(fourier.powers(spectra, 9), np.abs(spectra[..., :9]) ** 2, rtol=1e-4)
    np.testing.assert_allclose(fourier.irfft(spectra), samples, atol=1e-4)


@pytest.mark.parametrize("shape", [(4096,), (2, 600)])
def test_the_complex_transform_agrees_with_numpy(shape):
    values = noise(*shape, 2).view(np.complex64)[..., 0]
    np.testing.assert_allclose(fourier.fft(values), np.fft.fft(values), atol=1e-3)
