import hashlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from dyetrace.audio.carrier import cells
from dyetrace.audio.carrier.embedding import embed
from dyetrace.audio.synthetic import RATE
from dyetrace.errors import UnusableInputError
from dyetrace.interfaces.embedding import EmbeddingParameters


@pytest.mark.parametrize("block_samples", [997, 50_000])
def test_block_size_does_not_change_the_marks(studio, samples, block_samples):
    whole = samples[: 4 * RATE].T.astype(np.float32)
    pieces = np.split(whole, range(block_samples, whole.shape[1], block_samples), axis=1)
    at_once, in_blocks = (
        np.concatenate(list(embed(blocks, RATE, studio.parameters, studio.codeword)), axis=1)
        for blocks in ([whole], pieces)
    )
    assert at_once.shape == whole.shape
    np.testing.assert_array_equal(in_blocks, at_once)


def test_every_round_holds_each_position_once(studio):
    positions, signs = cells.layout(studio.parameters, 0, 30)
    for start in (0, 1024, 2048):
        assert sorted(positions.ravel()[start : start + 1024]) == list(range(1024))
    np.testing.assert_array_equal(cells.layout(studio.parameters, 11, 5), (positions[11:16], signs[11:16]))


def test_the_layout_follows_its_specification():
    drawn = hashlib.shake_128(b"\x03keyaudio/1/order/0").digest(8 * 1024)
    order = sorted(range(1024), key=lambda index: drawn[8 * index : 8 * index + 8][::-1])
    positions, _ = cells.layout(EmbeddingParameters(b"key", np.full(1024, 0.5)), 0, 2)
    assert positions.tolist() == [order[:118], order[118:236]]


def test_the_mark_is_at_least_27_db_below_the_master(studio, song, samples):
    mark = studio.marked(song) - samples
    assert 27 < 10 * np.log10(np.sum(samples**2) / np.sum(mark**2)) < 40


def test_digital_silence_stays_zero(studio, samples):
    gapped = samples[: 4 * RATE].copy()
    gapped[RATE : 2 * RATE] = 0
    assert not studio.marked(studio.save("master", gapped))[RATE : 2 * RATE].any()


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16"])
@pytest.mark.parametrize("drive", [1, 4], ids=["normalised", "clipped"])
def test_a_master_at_full_scale_gains_no_clipping_and_keeps_its_loudness(studio, samples, subtype, drive):
    loud = samples[: 4 * RATE] / np.abs(samples[: 4 * RATE]).max()
    master = studio.save("master", np.clip(drive * loud, -1, 1), subtype=subtype)
    before, after = soundfile.read(master)[0], studio.marked(master)
    assert not np.any((np.abs(after) > 0.99) & (np.abs(before) <= 0.99))
    assert np.abs(after - before).max() < 0.3
    assert abs(20 * np.log10(after.std() / before.std())) < 0.1
    assert studio.clarity(master, after) > 50


def test_floats_beyond_full_scale_are_neither_clipped_nor_turned_down(studio, samples):
    before = 4 * samples[: 4 * RATE]
    after = studio.marked(studio.save("master", before, subtype="FLOAT"))
    assert after.max() == pytest.approx(before.max(), rel=0.1)
    assert np.sum((after - before) ** 2) < 0.002 * np.sum(before**2)


@pytest.mark.parametrize("gains", [(1, 0), (1, -1)], ids=["hard-panned", "out-of-phase"])
def test_the_stereo_image_is_kept_and_read(studio, samples, gains):
    master = studio.save("master", samples[: 4 * RATE, :1] * gains)
    copy = studio.marked(master)
    np.testing.assert_allclose(copy[:, 1], gains[1] * copy[:, 0], atol=1e-4)
    assert studio.clarity(master, copy) > 50


def test_a_copy_without_strength_is_refused(studio, jingle):
    with pytest.raises(UnusableInputError, match="strength"):
        replace(studio, parameters=replace(studio.parameters, strength=0)).render(jingle)
