"""Past a limit, an input is refused within a cap on memory and processor time. Below it, it is read."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import pyarrow as pa
import pytest
from doors import write
from pyarrow import feather, parquet

from kbstore import InputError
from kbstore.readers import limits, read

openpyxl = pytest.importorskip("openpyxl")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from kbstore.cli.main import main
main()
"""


def workbook(change):
    book, plain, packed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["a", "y"])
    book.active.append([1, 2])
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new:
        parts = {name: old.read(name) for name in old.namelist()}
        for name, content in (parts | change(parts["xl/worksheets/sheet1.xml"])).items():
            new.writestr(name, content)
    return packed.getvalue()


def sheet(old, new):
    return lambda xml: {"xl/worksheets/sheet1.xml": xml.replace(old, new)}


def repeated_text(xml):
    rows = b'<row><c t="s"><v>0</v></c></row>' * 100_000
    texts = b"<sst><si><t>" + b"x" * 30_000 + b"</t></si></sst>"
    return {**sheet(b"</sheetData>", rows + b"</sheetData>")(xml), "xl/sharedStrings.xml": texts}


def aliases():
    lines = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["l0: &l0 [x]", *lines, "nlu: *l11"])


def constant_feather():
    file, table = io.BytesIO(), pa.table({"a": pa.nulls(100_000_000), "y": pa.nulls(100_000_000)})
    feather.write_feather(table, file, chunksize=100_000_000)
    return file.getvalue()


def constant_parquet():
    file, table = io.BytesIO(), pa.table({"a": pa.nulls(50_000_000), "y": pa.nulls(50_000_000)})
    parquet.write_table(pa.concat_tables([table] * 2), file, compression="zstd", row_group_size=50_000_000)
    return file.getvalue()


def wide_arff():
    attributes = "".join(f"@attribute a{n} numeric\n" for n in range(20_000))
    return f"@relation r\n{attributes}@attribute y {{a}}\n@data\n" + "{}\n" * 100_000


TOO_MUCH = {
    "cell.csv": (lambda: "a,y\n" + "x" * 1_000_001 + ",p\n", "1,000,000 characters"),
    "quoted.csv": (lambda: 'a,y\n"' + "x\n" * 600_000, "1,000,000 characters"),
    "cell.jsonl": (lambda: json.dumps({"a": "x" * 1_000_001, "y": "p"}), "1,000,000 characters"),
    "line.csv": (lambda: "x" * 20_000_000, "16,000,000 characters"),
    "columns.csv": (lambda: ",".join(map(str, range(100_001))) + "\n", "100,000 columns"),
    "classes.csv": (lambda: "a,y\n" + "".join(f"x,k{n}\n" for n in range(50_001)), "50,000 classes"),
    "keys.jsonl": (lambda: "".join(f'{{"k{n}": 1, "y": 1}}\n' for n in range(30_000)), "cells"),
    "index.svm": (lambda: "1 1000000000000:1\n", "20,000,000 features"),
    "diagonal.svm": (lambda: "".join(f"1 {n}:0.5\n" for n in range(1, 30_000)), "cells"),
    "index.arff": (lambda: "@relation r\n@attribute y {a}\n@data\n{1000000000000 a}\n", "from 0 to 0"),
    "wide.arff": (wide_arff, "cells"),
    "deep.json": (lambda: "[" * 200_000, "levels of nesting"),
    "deep.yml": (lambda: "[" * 200_000, "nesting"),
    "aliases.yml": (aliases, "aliases"),
    "bomb.csv.gz": (lambda: gzip.compress(b"a,y\n" * 2_500_000) * 1000, "unpacks"),
    "bomb.xlsx": (lambda: workbook(sheet(b"<sheetData>", b"<sheetData>" + b" " * 140_000_000)), "unpacks"),
    "corner.xlsx": (lambda: workbook(sheet(b'r="B2"', b'r="XFD1048576"')), "unpacks"),
    "repeated.xlsx": (lambda: workbook(repeated_text), "unpacks"),
    "bomb.feather": (constant_feather, "unpacks"),
    "bomb.parquet": (constant_parquet, "unpacks"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_under_a_cap(name, tmp_path):
    make, message = TOO_MUCH[name]
    command = [sys.executable, "-c", CAPPED, "train", "m", write(name, make())]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert done.returncode == 1, done.stderr
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert message in done.stderr
    assert not (tmp_path / "kb.fs").exists()


def test_the_longest_cell_and_a_wide_table_are_read():
    assert len(read(write("t.csv", 'a,y\n"' + "x" * 1_000_000 + '",p\n')).record(0)["a"]) == 1_000_000
    names = [f"g{n}" for n in range(20_000)]
    table = read(write("t.csv", ",".join([*names, "class"]) + "\n" + "1," * 20_000 + "p\n"))
    assert (table.rows, len(table.columns)) == (1, 20_001)


def test_only_nominal_values_count_as_features(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FEATURES", 20)
    assert read([{"a": n + 0.5, "y": "p"} for n in range(30)]).rows == 30
    with pytest.raises(InputError, match="20 nominal values"):
        read([{"a": f"v{n}", "y": "p"} for n in range(30)])
