"""Every place where a leak may show one master. The index is not needed for this."""

from collections.abc import Iterator

import numpy as np

from dyetrace.core.arrays import Floats
from dyetrace.image.align import templates
from dyetrace.image.common.canvas import Canvas
from dyetrace.image.common.geometry import to_shares
from dyetrace.image.common.keypoints import NEAREST_RATIO, Keypoints
from dyetrace.image.common.planes import floats
from dyetrace.image.common.views import Views
from dyetrace.image.identify.landmarks import Matches
from dyetrace.image.identify.verification import clear, verified_matches

MASTER_KEYPOINTS, LEAK_KEYPOINTS = 1500, 12_000  # the best are matched
AMPLE_KEYPOINTS = 300  # firm ones
SCALE_STEPS = 64  # down to a ninth of the leak's side


def places(canvas: Canvas, leak: Views) -> Iterator[Floats]:
    """Unchecked homographies from the canvas to the leak, from keypoints and then from template matching.

    A master with ample keypoints, of which none match, is taken to be absent.
    """
    found = (
        clear(verified_matches(_matches(canvas, leak.fine[:LEAK_KEYPOINTS]))) if len(canvas.keypoints) else []
    )
    yield from (match.homography @ to_shares(canvas.size) for match in found)
    if found or len(canvas.keypoints.firm()) < AMPLE_KEYPOINTS:
        yield from templates.occurrences(canvas.luma, leak.grey, SCALE_STEPS)


def _matches(canvas: Canvas, leak: Keypoints) -> Matches:
    """Each keypoint of the leak with its nearest in the master or its mirror image, by Lowe's ratio test.

    Matching in this direction lets one keypoint of the master match once in every copy.
    """
    own = canvas.keypoints[:MASTER_KEYPOINTS]
    master = own + own.mirrored()
    likeness = leak.descriptors @ master.descriptors.T
    nearest = likeness.argmax(axis=1)
    best = likeness[np.arange(len(leak)), nearest]
    likeness[np.arange(len(leak)), nearest] = 0
    distinct = 1 - best < NEAREST_RATIO**2 * (1 - likeness.max(axis=1))
    leak, nearest = leak[distinct], nearest[distinct]
    sides = np.diag(canvas.size) @ np.linalg.inv(master.frames[nearest]) @ leak.frames
    sides[nearest >= len(own), 0] *= -1
    places = (own.points[nearest % len(own)] + 0.5) / canvas.size
    return Matches(
        np.zeros(len(leak), int), floats(places), floats(leak.points), floats(sides), np.ones(len(leak))
    )
