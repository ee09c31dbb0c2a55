"""The one channel in which the mark is measured.

A quantised value holds only in the mix that it was set in, so that mix is the one that players and encoders
make of surround sound (ITU-R BS.775).
"""

from dataclasses import replace

import numpy as np

from dyetrace.audio.common.waveform import Waveform

FRONT, CENTRE, SURROUND, BACK = 1.0, 2**0.5, 0.5**0.5, 1.0
EFFECTS = 0.03  # the LFE channel; a downmix drops it, but it may be the only one that is not silent
WEIGHTS = {
    3: (FRONT, FRONT, CENTRE),
    4: (FRONT, FRONT, SURROUND, SURROUND),
    5: (FRONT, FRONT, CENTRE, SURROUND, SURROUND),
    6: (FRONT, FRONT, CENTRE, EFFECTS, SURROUND, SURROUND),
    7: (FRONT, FRONT, CENTRE, EFFECTS, BACK, SURROUND, SURROUND),
    8: (FRONT, FRONT, CENTRE, EFFECTS, SURROUND, SURROUND, SURROUND, SURROUND),
}


def downmixed(sound: Waveform) -> Waveform:
    return replace(sound, mix=sound.mix * np.asarray(WEIGHTS.get(len(sound.mix), FRONT), np.float32))
