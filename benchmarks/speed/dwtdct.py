"""Times invisible-watermark's dwtDct from file to file, after its imports. Runs in its own environment.

python dwtdct.py SOURCE TARGET    marks
python dwtdct.py SOURCE           detects
"""

import sys
import time

import cv2
from imwatermark import WatermarkDecoder, WatermarkEncoder

cv2.setNumThreads(1)
started = time.process_time()
picture = cv2.imread(sys.argv[1])
if sys.argv[2:]:
    encoder = WatermarkEncoder()
    encoder.set_watermark("bytes", b"dyetrace")
    cv2.imwrite(sys.argv[2], encoder.encode(picture, "dwtDct"))
else:
    WatermarkDecoder("bytes", 64).decode(picture, "dwtDct")
print(time.process_time() - started)
