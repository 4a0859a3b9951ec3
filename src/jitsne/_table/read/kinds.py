"""Which reader a file needs, by its name."""

from collections.abc import Callable
from pathlib import Path

from ..cells import natural_key
from ..column import Table
from ..options import Options
from .cell_ranger import matrix_in
from .decoding import OPENERS
from .fcs import read_fcs
from .h5ad import read_anndata
from .json_lines import read_json
from .parquet import ARROW, PARQUET, files_in, read_parquet
from .text import read_text
from .weka import read_arff
from .workbook import read_workbook

Reader = Callable[[Path, Options], Table]

_READERS: dict[str, Reader] = {
    suffix: reader
    for suffixes, reader in {
        (*PARQUET, *ARROW): read_parquet,
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"): read_workbook,
        (".jsonl", ".ndjson", ".json"): read_json,
        (".arff",): read_arff,
        (".h5ad", ".h5", ".hdf5", ".mtx"): read_anndata,
        (".fcs", ".lmd"): read_fcs,
    }.items()
    for suffix in suffixes
}
_AS_CSV, _AS_ARRAY = "Export its table as CSV", "Save its matrix with numpy.save"
# The formats that people have and we don't read: their endings, name and remedy.
_UNREAD = {
    suffix: (name, remedy)
    for suffixes, name, remedy in (
        (
            ".rds .rda .rdata .qs .h5seurat",
            "R's data",
            "Write its table with write.csv",
        ),
        (".mat", "MATLAB's data", "Write its table with writetable"),
        (".sav .zsav .por", "SPSS's data", _AS_CSV),
        (".dta", "Stata's data", _AS_CSV),
        (".sas7bdat .xpt", "SAS's data", _AS_CSV),
        (".npz", "a NumPy archive", _AS_ARRAY),
        (".pkl .pickle .joblib", "a pickle", _AS_ARRAY),
        (".pt .pth .safetensors .gguf .onnx", "a model's tensors", _AS_ARRAY),
        (".loom", "a Loom file", "Convert it to .h5ad"),
        (".h5mu", "a MuData file", "Write one of its modalities as .h5ad"),
        (".zarr", "a Zarr store", "Write it as .h5ad or .npy"),
        (".nc .nc4", "a NetCDF file", _AS_CSV),
        (".sqlite .sqlite3 .db .duckdb .mdb .accdb", "a database", _AS_CSV),
        (".orc", "an ORC file", "Write it as Parquet"),
        (".avro", "an Avro file", "Write it as Parquet"),
        (".wsp .jo", "a FlowJo workspace", "Pass its FCS files"),
        (".numbers", "an Apple Numbers document", _AS_CSV),
        (".xml .html .htm", "XML or HTML", _AS_CSV),
        (".pdf .doc .docx .pptx", "a document", _AS_CSV),
        (".tar .tgz .7z .rar", "an archive", "Unpack it"),
        (".png .jpg .jpeg .gif .webp .tif .tiff", "an image", "Pass a table"),
    )
    for suffix in suffixes.split()
}
# A folder of such files stands for them, if it has only one kind.
_IN_FOLDERS = (
    ".fcs",
    ".lmd",
    ".csv",
    ".tsv",
    ".jsonl",
    ".arff",
    ".xlsx",
    ".h5ad",
    ".h5",
)


def _suffix(path: Path) -> str:
    is_packed = path.suffix.lower() in OPENERS
    return Path(path.stem if is_packed else path.name).suffix.lower()


def expanded(path: Path) -> list[Path]:
    """The path, or the files of a folder that is not one data set."""
    if (
        not path.is_dir()
        or _suffix(path) in _UNREAD
        or matrix_in(path)
        or files_in(path)
    ):
        return [path]
    files = [
        file
        for file in [*path.iterdir(), *path.glob("data/*")]
        if _suffix(file) in _IN_FOLDERS and not file.name.startswith((".", "~"))
    ]
    kinds = {_suffix(file) for file in files}
    # A sample sheet often lies beside a cytometer's files.
    if len(kinds := kinds & {".fcs"} or kinds) != 1:
        raise ValueError(
            f"The folder {path} has no Parquet file, no matrix of Cell Ranger's, and "
            "no tables of one kind. Name the files to map. For images, pass --model "
            "facebook/dinov2-small."
        )
    files = [file for file in files if _suffix(file) in kinds]
    return sorted(files, key=lambda file: natural_key(str(file)))


def reader_of(path: Path) -> Reader:
    suffix = _suffix(path)
    if suffix in _UNREAD:
        name, remedy = _UNREAD[suffix]
        raise ValueError(
            f"{path} is {name} ({suffix}), which jitsne doesn't read. {remedy}."
        )
    if path.is_dir():
        return read_anndata if matrix_in(path) else read_parquet
    reader = _READERS.get(suffix, read_text)
    is_text = reader in (read_text, read_json, read_arff) or suffix == ".mtx"
    if path.suffix.lower() in OPENERS and not is_text:
        raise ValueError(f"Only text can be read compressed. Unpack {path}.")
    return reader
