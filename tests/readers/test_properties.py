"""What is written reads back, and any other bytes give a table or a KBError."""

import contextlib
import csv
import gzip
import io
import json
import random
import zipfile

import pyarrow as pa
import pytest
import yaml
from doors import columns, write
from pyarrow import feather, parquet

from kbstore import KBError
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.columns.schema import Schema
from kbstore.readers import delimited, read, sources, stream

openpyxl = pytest.importorskip("openpyxl")

ANYTHING = "ab ,;\t|\"'\n\\%{}:#.?-é日🎉\u2028"


def cell(rng, letters=ANYTHING):
    return "w" + "".join(rng.choices(letters, k=rng.randrange(5))) + rng.choice("xyz")


def table_of(rng, letters=ANYTHING, names=("one", "two", "class")):
    rows = rng.randrange(1, 40)
    return {name: [cell(rng, letters) for _ in range(rows)] for name in names}


def rows_of(table):
    return list(zip(*table.values(), strict=True))


def as_csv(rng):
    table, text = table_of(rng, rng.choice([ANYTHING, ANYTHING.replace("\n", ""), "ab "])), io.StringIO()
    style = {"delimiter": rng.choice(",;\t|"), "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    csv.writer(text, **style).writerows([table, *rows_of(table)])
    return "t.csv", text.getvalue(), table


def as_json(rng):
    table = table_of(rng)
    records = [dict(zip(table, row, strict=True)) for row in rows_of(table)]
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    return "t.json", rng.choice([lines, json.dumps(records, indent=rng.choice([None, 1]))]), table


def as_arff(rng):
    def quoted(text):
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"

    table = table_of(rng)
    lines = ["@relation r", *(f"@attribute {n} {{{','.join(map(quoted, table[n]))}}}" for n in table), "@data"]
    firsts = rows_of(table)[0]
    for row in rows_of(table):
        sparse = ",".join(f"{at} {quoted(value)}" for at, value in enumerate(row) if value != firsts[at])
        lines.append(rng.choice([",".join(map(quoted, row)), f"{{{sparse}}}"]))
    return "t.arff", "\n".join(lines), table


def as_c45(rng):
    def listed(values):
        return ",".join("".join("\\" * (mark in ",:|.\\?") + mark for mark in value) for value in values) + "."

    table = table_of(rng, "ab,:|.\\?é'\"")
    write(
        "t.names", f"{listed(['unused', *table['class']])}\none: {listed(table['one'])}\ntwo: {listed(table['two'])}\n"
    )
    return "t.data", "\n".join(map(listed, rows_of(table))), table


def as_columns(rng):
    table = table_of(rng, "ab,\"'?", ("c1", "c2", "c3"))
    return "t.columns", "\n".join(rng.choice([" ", "\t", "  "]).join(row) for row in rows_of(table)), table


def as_libsvm(rng):
    rows = [["0.5", "-2", "1e-3"], *([rng.choice(["0", "1", "2.5"]) for _ in range(3)] for _ in range(20))]
    lines = [" ".join(["+1", *(f"{at}:{v}" for at, v in enumerate(row, 1) if v != "0")]) for row in rows]
    table = {str(at): list(cells) for at, cells in enumerate(zip(*rows, strict=True), 1)}
    return "t.svm", "\n".join(lines), {**table, "class": ["+1"] * len(rows)}


def as_fasttext(rng):
    table = table_of(rng, "ab,\"'é", ("text", "class"))
    return "t.fasttext", "\n".join(f"__label__{label} {text}" for text, label in rows_of(table)), table


def as_rasa(rng):
    table = table_of(rng, "ab ,:#'\"-é日", ("text", "class"))
    items = [{"intent": label, "examples": rng.choice([f"- {text}\n", [text]])} for text, label in rows_of(table)]
    return "t.yml", yaml.safe_dump({"nlu": items}), table


def as_xlsx(rng):
    table, book, file = table_of(rng), openpyxl.Workbook(), io.BytesIO()
    for row in [list(table), *rows_of(table)]:
        book.active.append(row)
    book.save(file)
    return "t.xlsx", file.getvalue(), table


def as_parquet(rng):
    table, file = table_of(rng), io.BytesIO()
    parquet.write_table(pa.table(table), file, row_group_size=7, compression="none")
    return "t.parquet", file.getvalue(), table


def as_feather(rng):
    table, file = table_of(rng), io.BytesIO()
    feather.write_feather(pa.table(table), file, chunksize=7, compression="uncompressed")
    return "t.feather", file.getvalue(), table


WRITERS = [as_csv, as_json, as_arff, as_c45, as_columns, as_libsvm, as_fasttext, as_rasa]
WRITERS += [as_xlsx, as_parquet, as_feather]


def encoded(content):
    return content if isinstance(content, bytes) else content.encode()


def format_of(name):
    return "columns" if name == "t.columns" else None


@pytest.mark.parametrize("writer", WRITERS)
def test_what_is_written_reads_back_wherever_the_blocks_end(writer, monkeypatch):
    rng = random.Random(1)
    for _ in range(8 if writer is as_xlsx else 60):
        name, content, table = writer(rng)
        monkeypatch.setattr(sources, "CHUNK_SIZE", rng.choice([7, 100, 1 << 20]))
        monkeypatch.setattr(delimited, "SMALL_BLOCK", rng.choice([0, 1 << 20]))
        assert columns(read(write(name, encoded(content)), input_format=format_of(name))) == table


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randrange(1, 5)):
        at = rng.randrange(len(data) + 1)
        some = rng.choice([b"", rng.randbytes(1), rng.choice(ANYTHING + "0[]*&@").encode(), data[at // 2 : at][:30]])
        data[at : at + rng.choice([0, 1, 1, 9, len(data)])] = some
    return bytes(data)


def damaged_inside(rng, workbook):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as old, zipfile.ZipFile(file, "w") as new:
        victim = rng.choice([name for name in old.namelist() if name.startswith("xl/")])
        for name in old.namelist():
            new.writestr(name, damaged(rng, old.read(name)) if name == victim else old.read(name))
    return file.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
def test_damaged_bytes_give_a_table_or_an_error(writer):
    rng = random.Random(2)
    schemas = [
        Schema.of_kinds({"text": "text"}, "class"),
        Schema.of_kinds({"one": "numeric", "two": "nominal"}, "class"),
    ]
    schemas.append(Schema.of_kinds({"c1": "nominal", "c2": "numeric"}, "c3"))
    for _ in range(6):
        name, content, _ = writer(rng)
        for _ in range(50):
            data = damaged(rng, encoded(content))
            if name == "t.xlsx" and rng.random() < 0.7:
                data = damaged_inside(rng, content)
            elif name == "t.data" and rng.random() < 0.3:
                write("t.names", damaged(rng, b"a, b.\none: continuous.\ntwo: x, y.\n"))
            elif rng.random() < 0.1:
                data = damaged(rng, gzip.compress(data, mtime=0))
            path, header = write(rng.choice([name, name, "unnamed"]), data), rng.choice([None, None, True, False])
            with contextlib.suppress(KBError):
                table = read(path, header=header)
                assert {len(cells) for cells in table.columns.values()} <= {table.rows}
                infer(table, Roles())
            with contextlib.suppress(KBError):
                for table in stream(path, schema := rng.choice(schemas), header=header):
                    schema.align(table)


@pytest.mark.slow
def test_arrow_and_the_csv_module_agree_on_any_text(monkeypatch):
    def outcome(small_block):
        monkeypatch.setattr(delimited, "SMALL_BLOCK", small_block)
        try:
            table = read("t.csv")
        except KBError as error:
            return str(error)
        return columns(table), [table.place(row) for row in range(table.rows)]

    rng, tables = random.Random(3), 0
    for _ in range(600):
        pieces = ["a", "b", " ", '"', '""', '"a,b"', "\n", "\ufeff", ",", ""]
        cells = ["".join(rng.choices(pieces, [9, 9, 4, 1, 2, 3, 0.3, 1, 0.3, 3], k=2)) for _ in range(6)]
        write("t.csv", "text,class\n{},{}\n{},{}\n{},{}\n".format(*cells).encode())
        result = outcome(0)
        assert result == outcome(1 << 20), cells
        tables += not isinstance(result, str)
    assert tables > 200
