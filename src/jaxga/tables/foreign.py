"""Formats that jaxga does not read, so that an error can name them."""

import re

from jaxga.errors import JaxgaError

_LIBSVM_CELL = rb"[ \t]+(?:\d+|qid):[-+.\deE]+"
_LIBSVM_LINE = rb"[-+.,\d]+(?:%b)*+[ \t]*(?:#[^\n]*)?\r?\n" % _LIBSVM_CELL
_FORMATS = {
    "an SPSS file": (rb"\$FL[23]@\(#\)", "pandas.read_spss"),
    "a SAS file": (rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "pandas.read_sas"),
    "a Stata file": (rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01\x00", "pandas.read_stata"),
    "an R data file": (rb"RD[XA][23]\n|X\n\x00\x00\x00[\x02\x03]", "R"),
    "a LIBSVM file": (
        rb"(?:#[^\n]*\n)*+(?=[^:]{0,200}:)(?:%b){3}" % _LIBSVM_LINE,
        "sklearn.datasets.load_svmlight_file",
    ),
}
"""How each format begins, and what opens it."""


def refuse_foreign_format(data: bytes, name: str) -> None:
    for kind, (start, opener) in _FORMATS.items():
        if re.match(start, data):
            raise JaxgaError(
                f"Cannot read {name}: it is {kind}. Open it with {opener}, and save it as CSV or"
                " Parquet."
            )
