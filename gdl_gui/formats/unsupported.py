"""Files that are pictures in a format that is not read, and files that only accompany a picture."""

import re
from contextlib import suppress
from pathlib import Path

_BIO_FORMATS = "export them as OME-TIFF, with Fiji or Bio-Formats' bfconvert"
_VOLUME = "save their slices as a TIFF stack, with Fiji or SimpleITK"
_RESAVE = "save them as TIFF or PNG"
_GDAL = "convert them to GeoTIFF, with gdal_translate"
# The name, what to do, and the suffixes.
_FORMATS = (
    ("DICOM", "convert them to 16-bit PNG or TIFF, with dcmtk or Fiji", "dcm dicom"),
    ("Zeiss CZI", _BIO_FORMATS, "czi"),
    ("Zeiss ZVI", _BIO_FORMATS, "zvi"),
    ("Nikon ND2", _BIO_FORMATS, "nd2"),
    ("Leica LIF", _BIO_FORMATS, "lif lof lei xlef"),
    ("Olympus microscope", _BIO_FORMATS, "oib oif oir vsi"),
    ("Imaris", _BIO_FORMATS, "ims"),
    ("DeltaVision", _BIO_FORMATS, "dv r3d"),
    ("Gatan DigitalMicrograph", _BIO_FORMATS, "dm3 dm4"),
    ("Image Cytometry Standard", _BIO_FORMATS, "ids"),
    ("Electron microscope", "export them as TIFF, with HyperSpy", "emd emi bcf"),
    ("Scanning probe", "export them as TIFF, with Gwyddion", "gwy sxm ibw"),
    (
        "Whole-slide",
        "export the parts that you need as TIFF, with QuPath",
        "mrxs vms vmu isyntax i2syntax kfb sdpc",
    ),
    ("Zarr", "save the pictures in them as OME-TIFF", "zarr"),
    ("MRC", _VOLUME, "mrc mrcs"),
    ("NIfTI", _VOLUME, "nii nii.gz"),
    ("FreeSurfer", _VOLUME, "mgh mgz"),
    ("MINC", _VOLUME, "mnc"),
    ("Analyze", _VOLUME, ""),
    ("NRRD", _VOLUME, "nrrd nhdr"),
    ("MetaImage", _VOLUME, "mha mhd"),
    ("FITS", "save them as TIFF, with Fiji or Siril", "fits fts"),
    (
        "Camera raw",
        "develop them to TIFF or JPEG, with darktable or RawTherapee",
        "3fr arw cr2 cr3 crw dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f",
    ),
    ("ECW", _GDAL, "ecw"),
    ("MrSID", _GDAL, "sid"),
    ("NITF", _GDAL, "ntf nitf"),
    ("Erdas Imagine", _GDAL, ""),
    ("ENVI", _GDAL, "bil bip bsq"),
    ("ASCII grid", _GDAL, ""),
    ("Krita", _RESAVE, "kra"),
    ("Photoshop", _RESAVE, "psd psb"),
    ("GIMP", _RESAVE, "xcf"),
    ("OpenEXR", "save them as float TIFF", "exr"),
    ("Radiance HDR", "save them as float TIFF", ""),
    ("JPEG XL", _RESAVE, "jxl"),
    ("JPEG XR", _RESAVE, "jxr wdp"),
    ("JPEG-LS", _RESAVE, "jls"),
    ("PAM", _RESAVE, ""),
    ("SGI", _RESAVE, "sgi"),
    ("DPX", _RESAVE, "dpx"),
    ("Targa", _RESAVE, "tga"),
    ("PCX", _RESAVE, "pcx"),
    ("QOI", _RESAVE, "qoi"),
    ("DDS", _RESAVE, "dds"),
)
_ADVICE = {name: advice for name, advice, _ in _FORMATS}
_BY_SUFFIX = {suffix: name for name, _, suffixes in _FORMATS for suffix in suffixes.split()}
# For formats whose files often have no suffix, or one that other things have too.
_SIGNATURES = (
    ("DICOM", 128, b"DICM"),
    ("FITS", 0, b"SIMPLE  ="),
    ("Zeiss CZI", 0, b"ZISRAWFILE"),
    ("Erdas Imagine", 0, b"EHFA_HEADER_TAG"),
    ("Analyze", 0, b"\x5c\x01\0\0"),
    ("ENVI", 0, b"ENVI\n"),
    ("ENVI", 0, b"ENVI\r\n"),
    ("ASCII grid", 0, b"ncols "),
    ("PAM", 0, b"P7\n"),
    ("Radiance HDR", 0, b"#?RADIANCE"),
    ("Photoshop", 0, b"8BPS"),
    ("OpenEXR", 0, b"v/1\x01"),
    ("JPEG XL", 0, b"\0\0\0\x0cJXL "),
)
# These begin like a TIFF or a JPEG, but all that could be read of them is a thumbnail.
_WITH_THUMBNAIL_FIRST = ("Camera raw", "Olympus microscope", "Whole-slide")
# GDAL's overviews and masks, a camera's thumbnails, and the index of a DICOM disc.
_SIDECAR = re.compile(r".+\.(ovr|msk|rrd|aux|aux\.xml|thm)|dicomdir", re.IGNORECASE)


def is_sidecar(name: str) -> bool:
    """Whether a file of this `name` only accompanies a picture, though it may be a TIFF or JPEG itself."""
    return _SIDECAR.fullmatch(name) is not None


def has_only_a_thumbnail(name: str) -> bool:
    return _named_format(name) in _WITH_THUMBNAIL_FIRST


def unsupported_reason(path: Path) -> str | None:
    """Its format and what to do, if `path` is a picture that is not read. All of one format say the same."""
    name = _signed_format(path) or _named_format(path.name)
    return name and f"{name} files are not read; {_ADVICE[name]}."


def _named_format(name: str) -> str | None:
    parts = name.lower().split(".")[1:]
    return _BY_SUFFIX.get(".".join(parts[-2:])) or _BY_SUFFIX.get("".join(parts[-1:]))


def _signed_format(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(132)
        return next((name for name, at, signature in _SIGNATURES if start.startswith(signature, at)), None)
    return None
