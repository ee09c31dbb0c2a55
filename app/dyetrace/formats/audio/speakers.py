"""Giving each channel to its own loudspeaker, in a codec that has only certain layouts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import av
import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.formats.audio import decode
from dyetrace.formats.audio.decode import Recording

SPEAKERS = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR"  # by the bits of a WAV's mask
# For each number of channels, the layout that a codec means by it. FLAC and PCM can state any other.
USUAL_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
LAYOUTS = {
    "mp3": USUAL_LAYOUTS[:2],
    "vorbis": USUAL_LAYOUTS,
    "opus": USUAL_LAYOUTS,
    "aac": ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1", "7.1"),
    "alac": ("mono", "stereo", "3.0", "4.0", "5.0", "5.1", "6.1(back)", "7.1(wide)"),
}
UNNAMED = ("aac", "6.1")  # it holds seven channels, but decoders cannot tell their speakers
# For AAC of unknown speakers, since LFE keeps only the bass.
WITHOUT_LFE = {6: "6.0", 7: "7.0", 8: "octagonal"}
LFE_CHANNEL = 3  # in each usual layout that has one
HIGHEST_LFE_HZ = 250
LEAST_SHARE_ABOVE_BASS = 0.01  # of a channel's energy
# A layout with one pair of surround speakers may call them either side or back.
SAME_SURROUND = {"SL": "BL", "SR": "BR", "BL": "SL", "BR": "SR"}
# The speakers that share the sound of one that is missing. A mix without LFE leaves it out (ITU-R BS.775).
STAND_INS = (
    {"FC": "FL FR", "BC": "BL BR", "LFE": "", "TC": "FC", "TFC": "FC", "TBC": "BC"}
    | {"BL": "FL", "SL": "BL", "FLC": "FL", "TFL": "FL", "TBL": "BL"}
    | {"BR": "FR", "SR": "BR", "FRC": "FR", "TFR": "FR", "TBR": "BR"}
)
STAND_IN_GAIN = 0.5**0.5


def mask(source: Recording) -> int:
    """The speakers that a file must state, as bits. It is 0 for mono, for stereo, and if none are known."""
    speakers = _speakers(source.layout)
    if source.channels == 1 or speakers == ["FL", "FR"]:
        return 0
    return sum(1 << SPEAKERS.split().index(name) for name in speakers)


def arranged(blocks: Iterable[Floats], source: Recording, codec: str) -> tuple[Iterator[Floats], Recording]:
    """The blocks in a layout that the codec has, and the source as it would be with that layout.

    The smallest layout with all of the source's speakers is taken, and its other channels are silent. If
    there is none, the sound is mixed down. Channels that name no speakers, such as stems, stay as they are.
    """
    layouts, speakers = LAYOUTS.get(codec, ()), _speakers(source.layout)
    is_unnamed = codec in ("aac", "opus") and source.channels > 2 and not speakers
    if is_unnamed and (codec == source.codec or _has_stem_in_place_of_lfe(source)):
        unnamed = WITHOUT_LFE.get(source.channels, layouts[source.channels - 1])
        return iter(blocks), replace(
            source, layout=unnamed if codec == "aac" else f"{source.channels} channels"
        )
    if layouts and source.channels <= len(layouts) and (source.channels <= 2 or not speakers):
        return iter(blocks), replace(source, layout=layouts[source.channels - 1])
    if codec == source.codec == "aac" or not (layouts or speakers):
        return iter(blocks), source
    if layouts:
        speakers = speakers or _speakers(USUAL_LAYOUTS[source.channels - 1])
        layout = max(
            (layout for layout in layouts[1:] if (codec, layout) != UNNAMED),
            key=lambda layout: sum(_gains(name, speakers, layout).max() == 1 for name in speakers),
        )
    else:
        layout = "+".join(sorted(speakers, key=SPEAKERS.split().index))
    matrix = np.stack([_gains(name, speakers, layout) for name in speakers], axis=1)
    matrix /= max(1, matrix.sum(axis=1).max())  # so that a mix cannot clip
    result = replace(source, channels=len(matrix), layout=layout)
    if np.array_equal(matrix, np.eye(source.channels)):
        return iter(blocks), result
    return (matrix @ block for block in blocks), result


def _has_stem_in_place_of_lfe(source: Recording) -> bool:
    if source.channels not in WITHOUT_LFE:
        return False
    above = whole = 0.0
    for block in decode.blocks(source):
        power = np.abs(np.fft.rfft(block[LFE_CHANNEL] * np.hanning(block.shape[1]))) ** 2
        above += power[np.fft.rfftfreq(block.shape[1], 1 / source.rate) > HIGHEST_LFE_HZ].sum()
        whole += power.sum()
    return above > LEAST_SHARE_ABOVE_BASS * whole


def _speakers(layout: str) -> list[str]:
    names = [channel.name for channel in av.AudioLayout(layout).channels]
    return names if len(set(names) & set(SPEAKERS.split())) == len(names) else []


def _gains(speaker: str, among: Sequence[str], layout: str) -> Floats:
    """How much of one speaker's sound goes to each channel of the layout."""
    outputs, twin = _speakers(layout), SAME_SURROUND.get(speaker)
    gains = np.zeros(len(outputs), np.float32)
    if speaker in outputs:
        gains[outputs.index(speaker)] = 1
    elif twin and twin in outputs:
        gains[outputs.index(twin)] = STAND_IN_GAIN if twin in among else 1
    else:
        for other in STAND_INS[speaker].split():
            gains += np.minimum(_gains(other, among, layout), STAND_IN_GAIN)
    return gains
