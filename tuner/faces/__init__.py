"""Face recognition as scikit-learn steps. Images are grey arrays (n, height, width) in [0, 1]."""

from tuner.faces.copies import ImageCopies
from tuner.faces.eigenfaces import BlockPCA, Eigenfaces, NearestFace
from tuner.faces.pixels import CommonRegion, Flatten, HistogramEqualizer, Images, MirrorSymmetry
from tuner.faces.texture import GridHistograms, LocalBinaryPatterns, Texture

__all__ = [
    "BlockPCA", "CommonRegion", "Eigenfaces", "Flatten", "GridHistograms", "HistogramEqualizer",
    "ImageCopies", "Images", "LocalBinaryPatterns", "MirrorSymmetry", "NearestFace", "Texture",
]  # fmt: skip
