"""The formats, which the window and the commands offer before the numeric packages have loaded."""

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
