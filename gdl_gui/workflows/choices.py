"""Names that the window and the command line offer before the numeric packages have loaded."""

MEASURES = {
    "geodesic": "The affine-invariant distance.",
    "logdet": "Re-ranks the nearest by the LogDet divergence.",
    "jensen-bregman": "Re-ranks the nearest by the symmetric LogDet divergence.",
    "log-euclidean": "Re-ranks the nearest by the distance between matrix logarithms.",
    "frobenius": "Re-ranks the nearest by the plain distance between matrices.",
    "pyramid-match": "Re-ranks the nearest by how well their SIFT features match.",
}
REGION_MODES = ("all", "annotations", "whole")
EXPORTS = {
    "csv": "Table of boxes (CSV)",
    "counts": "Counts for each picture (CSV)",
    "coco": "COCO",
    "yolo": "YOLO",
    "voc": "Pascal VOC",
    "labelme": "labelme",
    "geojson": "GeoJSON for QuPath",
    "crops": "Folder of crops",
    "html": "HTML report",
    "npz": "Matrices, codes and dictionary (NumPy)",
}
# Every other format is a folder.
FILE_SUFFIXES = {"csv": ".csv", "counts": ".csv", "coco": ".json", "html": ".html", "npz": ".npz"}
MATRIX_SUFFIXES = (".npy", ".npz", ".mat")
# The search that the sample opens with.
SAMPLE_QUERY = ("galaxies-2.jpg", (301, 150, 36, 32))
