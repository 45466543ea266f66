"""The measures, one to a file. To add one, write its file and list it here."""

from watermamba_tools.evaluation.measures.detail import DETAIL
from watermamba_tools.evaluation.measures.flattened import FLATTENED
from watermamba_tools.evaluation.measures.jitter import JITTER
from watermamba_tools.evaluation.measures.keypoints import KEYPOINTS
from watermamba_tools.evaluation.measures.lost import LOST
from watermamba_tools.evaluation.measures.markers import MARKERS
from watermamba_tools.evaluation.measures.matches import MATCHES
from watermamba_tools.evaluation.measures.measure import Measure
from watermamba_tools.evaluation.measures.psnr import PSNR
from watermamba_tools.evaluation.measures.ssim import SSIM
from watermamba_tools.evaluation.measures.stereo import STEREO
from watermamba_tools.evaluation.measures.tracked import TRACKED
from watermamba_tools.evaluation.measures.uciqe import UCIQE
from watermamba_tools.evaluation.measures.uiqm import UIQM

__all__ = ["IN_SEQUENCE", "MEASURES", "OF_ONE_FRAME", "Measure"]

OF_ONE_FRAME = (PSNR, SSIM, UIQM, UCIQE, DETAIL, FLATTENED, MARKERS, KEYPOINTS)
"""These need no other frame, so several frames are scored at once."""
IN_SEQUENCE = (JITTER, MATCHES, TRACKED, LOST, STEREO)
"""These are taken on a camera's frames in order, and never on separate photos."""
MEASURES = OF_ONE_FRAME + IN_SEQUENCE
