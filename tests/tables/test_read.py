"""However a table was saved, it reads as the clean file does, or the error names the cause."""

import gzip
import io
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.read import read_table
from jaxga.tables.roles import assign_roles

HEADER = "width,count,town,class\n"
ROWS = [f"{i * 1.25 - 3},{i * 700},{['Köln', 'Paris'][i % 2]},{'abc'[i % 3]}\n" for i in range(12)]
BODY = "".join(ROWS)
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
EXPECTED = pd.read_csv(io.StringIO(CLEAN))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("read") / "table"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def assert_clean(table):
    assert table.frame.to_dict("list") == EXPECTED.to_dict("list")


def halfway(text):
    return HEADER + "".join(ROWS[:6]) + text + "".join(ROWS[6:])


def workbook(hidden=(), merged=(), **sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(saved)
    return saved.getvalue()


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "padded": CLEAN.replace(",", ", "),
    "padded quotes": CLEAN.replace(",Paris", ', "Paris"'),
    "decimal commas": EUROPEAN,
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "thousands points": EUROPEAN.replace(";1400;", ";1.400;"),
    "thousands commas": CLEAN.replace(",1400,", ',"1,400",'),
    "minus sign": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-3.0", "(3.0)"),
    "units": HEADER + "".join(row.replace(",", " cm,$", 1) for row in ROWS),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": EUROPEAN.encode("utf-16"),
    "windows": EUROPEAN.encode("cp1252"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "quoted lines": "".join(f'"{line}"\n' for line in CLEAN.replace("Paris", '""Paris""').split()),
    "lines padded with commas": "".join(
        line + "," * (2 - line.count(",")) + "\n" for line in EUROPEAN.split()
    ),
    "lines padded with semicolons": CLEAN.replace("\n", ";;\n"),
    "title with a comma, padded": "Survey, spring;;;\n" + EUROPEAN,
    "long title": "One, two, three, four, five\n" + CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Survey, spring\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "metadata": "Exported,2024\nBy,Ann\n\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "comments": "# one, two, three, four, five\n" + halfway("# later\n#1,2,Rome,a\n"),
    "commented header": "# " + CLEAN,
    "empty rows": halfway("\n,,,\n  \n") + "\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing delimiter": HEADER + BODY.replace("\n", ",\n"),
    "second table": halfway(",,,\nAutumn,,,\n" + HEADER),
    "units row": HEADER + "cm,n,,\n" + BODY,
    "two header rows": "Size,,Place,Result\n" + CLEAN,
    "total": CLEAN + "Total,46200,,\n",
}


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(read, name):
    assert_clean(read(SAME[name]))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_clean(read_table("-"))


def test_a_late_accent_is_decoded(read):
    text = "size,town\n" + "1,Paris\n" * 100_000 + "2,Köln\n"
    assert read(text.encode("cp1252")).frame["town"].iloc[-1] == "Köln"


def test_a_large_file_whose_types_change_late(read):
    row = "1," + "0.1234567890123456," * 20 + "a\n"
    rows = 35_000_000 // len(row)
    frame = read(row * rows + row.replace("1,", "2.5,", 1), header=False).frame
    assert frame["column1"].loc[[1, rows + 1]].tolist() == [1, 2.5]


def test_index_is_the_line_in_an_editor(read):
    table = read('Title\n\na,b,c\n1,2,x\n\n# note\n3,4,"two\nlines"\n5,6,x\n')
    assert table.frame.index.tolist() == [4, 7, 9]
    assert len(table.notes) == 2


@pytest.mark.parametrize("marker", ["", "?", " ?", "NA", "n/a", "NaN", "null", "-", "None"])
def test_missing_markers(read, marker):
    column = read(CLEAN.replace(",1400,", f",{marker},")).frame["count"]
    assert column.dtype == np.float64
    assert column.index[column.isna()].tolist() == [4]


def test_a_padded_title_does_not_unwrap_a_table(read):
    assert read("Run 1; spring,,\na,tags,class\n" + "1.5,x;y,0\n" * 12).frame.shape == (12, 3)


def test_no_header(read):
    table = read(BODY)
    assert table.frame.columns.tolist() == ["column1", "column2", "column3", "column4"]
    assert len(table.frame) == 12
    assert "--header" in table.notes[0]
    assert len(read(BODY, header=True).frame) == 11
    assert len(read(CLEAN, header=False).frame) == 13


@pytest.mark.parametrize("header", ["400,402,404,kind", "0,1,2,class"])
def test_numbers_as_names(read, header):
    text = header + "\n" + "".join(f"0.{i},1.{i},0.5,{'ab'[i % 2]}\n" for i in range(12))
    assert read(text).frame.columns.tolist() == header.split(",")


def test_names_are_distinct(read):
    assert read("a,a,,a_2\n1,2,3,4\n").frame.columns.tolist() == ["a", "a_3", "unnamed3", "a_2"]


def test_row_names_without_a_heading(read):
    assert read('"a" "b"\n"r1" 1 2\n"r2" 3 4\n"r3" 5 6\n').frame["a"].tolist() == [1, 3, 5]
    assert read("a\tclass\nr1\t1\t2\nr2\t3\t4\n").frame["a"].tolist() == [1, 3]


@pytest.mark.parametrize("delimiter", ",;\t ")
@pytest.mark.parametrize("names", ["width,count,town", "id,town,class", "a,b,c,d,e"])
@pytest.mark.parametrize("header", [None, True])
def test_a_header_of_the_wrong_width(read, delimiter, names, header):
    text = f"{names}\n" + "".join(f"r{i},{i}.5,{i % 3},{i % 2}\n" for i in range(12))
    with pytest.raises(JaxgaError, match=f"Line 1 has {names.count(',') + 1} names .* 4 cells"):
        read(text.replace(",", delimiter), header=header)


@pytest.mark.parametrize("cell", ['he said, "hi"', "a,b,c\nd,e,f,g\nh,i,j,k", 'x, "y",\n\n"z"'])
@pytest.mark.parametrize("delimiter", [",", ", ", " "])
def test_quoted_cells_are_read_as_rfc_4180_says(read, cell, delimiter):
    quoted = '"' + cell.replace('"', '""') + '"'
    text = CLEAN.replace(",", delimiter).replace("a\n", f"{quoted}\n")
    assert read(text).frame["class"].tolist() == [cell, "b", "c"] * 4


def test_numbers_keep_their_text(read):
    text = "zip,dose,code,on,day,class\n" + "01234,1.10,0x1F,TRUE,2024-01-02T03:04,01\n" * 3
    table = read("Title\n" + text + "\nTotal,3,,,,\n")
    assert table.frame[["zip", "dose", "class"]].iloc[0].tolist() == [1234, 1.1, 1]
    assert table.written(list(table.frame)).to_csv(index=False, lineterminator="\n") == text


def test_a_large_file_is_opened_again_for_its_text_unless_it_changed(read, monkeypatch):
    monkeypatch.setattr("jaxga.tables.read._MOST_KEPT", 0)
    table = read("dose,class\n1.10,a\n2.50,b\n".encode("utf-16"))
    assert table.written(["dose"])["dose"].tolist() == ["1.10", "2.50"]
    read(CLEAN)
    assert table.written(["dose"])["dose"].tolist() == [1.1, 2.5]


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [("1.234;1;x\n5.678;2;y\n", 1.234, 1234), ('"1,234",1,x\n"5,678",2,y\n', 1234, 1.234)],
)
def test_an_open_decimal_mark_is_asked_about(read, text, point, comma):
    text = ("a;b;class\n" if ";" in text else "a,b,class\n") + text * 6
    with pytest.raises(JaxgaError, match=r"Row 2, column 'a'.*--decimal"):
        assign_roles(read(text))
    assert assign_roles(read(text), drop=["a"]).dataset.names == ("b",)
    assert read(text, decimal=".").frame["a"].iloc[0] == point
    assert read(text, decimal=",").frame["a"].iloc[0] == comma


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "no rows"),
        (halfway("1,2,Rome\n"), "Line 8 has 3 cells"),
        (halfway("1,2,3,Rome,a\n"), "Line 8 has 5 cells"),
        (halfway('1,2,Rome,"a\n'), "Line 8 opens a quote"),
        ("5,oops,3\n1,2,3\n4,5,6\n7,8,9\n", "--header or --no-header"),
        (gzip.compress(CLEAN.encode())[:40], "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "workbook"),
        (bytes(range(256)) * 4, "not text"),
        ("@relation r\n@attribute a real\n@data\nword\n", "ARFF.*line 4"),
    ],
    ids=range(12),
)
def test_errors(read, content, message):
    with pytest.raises(JaxgaError, match=message) as error:
        read(content)
    assert "\n" not in str(error.value)


def test_missing_file(tmp_path):
    with pytest.raises(JaxgaError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS", "MAX_FILE_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    for content in (CLEAN, EXPECTED.to_parquet()):
        with pytest.raises(JaxgaError, match="limit"):
            read(content)


def test_excel(read):
    rows = [["Survey"], [], EXPECTED.columns.tolist(), *EXPECTED.to_numpy().tolist()]
    content = workbook(About=[["Read me"]], Data=rows, Other=[["a", "b"], [1, 2]])
    table = read(content)
    assert_clean(table)
    assert table.frame.index[0] == 4
    assert read(content, sheet="other").frame.shape == (1, 2)
    with pytest.raises(JaxgaError, match="The sheets are 'About'"):
        read(content, sheet="Results")
    with pytest.raises(JaxgaError, match="--sheet is for Excel"):
        read(CLEAN, sheet="Data")


def test_hidden_sheets_and_notes_are_passed_over_and_errors_name_the_others(read):
    rows = [EXPECTED.columns.tolist(), *EXPECTED.to_numpy().tolist()]
    sheets = {"Old": [["a", "b"]] + [[1, 2]] * 20, "Notes": [["item", "remark"]] * 20, "Data": rows}
    assert_clean(read(workbook(hidden=["Old"], **sheets)))
    with pytest.raises(JaxgaError, match=r"no column 'class'.*sheet 'Old'.*'Notes', 'Data'"):
        assign_roles(read(workbook(**sheets)), target="class")


def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    rows = [["size", "class"], [1, "a"], [2, None], [3, "b"], [4, None]]
    sheet = "".join(
        "<t:table-row>"
        + "".join(
            "<t:covered-table-cell/>"
            if cell is None
            else f'<t:table-cell t:number-rows-spanned="{1 + (cell == "a")}"'
            f' office:value-type="string"><text:p>{cell}</text:p></t:table-cell>'
            for cell in row
        )
        + "</t:table-row>"
        for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<t:table t:name="Data">{sheet}</t:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(ods := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", re.sub(r"\bt:", "table:", content))
    for book in (workbook(merged=["B2:B3"], Data=rows), ods.getvalue()):
        assert read(book).frame["class"].fillna("").tolist() == ["a", "a", "b", ""]


def test_excel_numbers_typed_as_text(read):
    rows = [["a", "b"], ["1,5", "1.234"], [2.125, "12.000"]]
    assert read(workbook(Data=rows)).frame.to_dict("list") == {"a": [1.5, 2.125], "b": [1234, 12e3]}


def test_parquet(read):
    assert_clean(read(EXPECTED.to_parquet()))


def test_arff(read):
    table = read(
        "% made up\n@RELATION r\n@attribute width real\n@attribute count numeric\n"
        "@attribute 'town' string\n@attribute class { a, 'b', c}\n@data\n"
        + BODY.replace("Paris", "'Paris'")
    )
    assert_clean(table)
    assert table.frame.index[0] == 8


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ("", "2024-03-02T00:00:00"),
        ("yyyyMMdd", "20240302"),
        ('"dd/MM/yy HH:mm"', "'02/03/24 00:00'"),
        ("'d MMM yyyy'", "'2 Mar 2024'"),
    ],
)
def test_arff_is_read_as_weka_reads_it(read, declared, cell):
    head = f"@relation r\n@attribute n INTEGER\n@attribute day date {declared}\n@data\n"
    frame = read(f"{head}1.5,{cell}\n2,?\n").frame
    assert frame.to_dict("list") == {"n": [1.5, 2], "day": [pd.Timestamp("2024-03-02"), pd.NaT]}
    with pytest.raises(JaxgaError, match="Row 5, column 'day': 'soon' is not a date"):
        read(f"{head}1,soon\n")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_infinity=False),
            st.integers(-(2**62), 2**62),
            st.sampled_from(["red", "a, b", "x;y", 'say "hi"', "naïve"]),
        ),
        min_size=1,
        max_size=15,
    ),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_round_trip(read, rows, delimiter, decimal, encoding):
    frame = pd.DataFrame(rows, columns=["real", "whole", "text"])
    text = frame.to_csv(index=False, sep=delimiter, decimal=decimal)
    back = read(text.encode(encoding), decimal=decimal).frame
    np.testing.assert_array_equal(back["real"].to_numpy(float), frame["real"])
    assert back[["whole", "text"]].to_dict("list") == frame[["whole", "text"]].to_dict("list")
