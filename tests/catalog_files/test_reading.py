"""Files as spreadsheets and people save them give the right products, or the row and the cause."""

import io
import zipfile

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from shop_gateway.facade.staff import ProductChange
from shop_ops.catalog_files.columns import OPTIONAL
from shop_ops.catalog_files.reading import read
from shop_ops.catalog_files.writing import atomic_file, write
from shop_ops.errors import ShopError

HEADER = "sku,name,category,price,stock\n"
CLEAN = HEADER + "HILSA,ইলিশ,Fish,1250.50,12\nCAFE,Café,Drinks,55,0\n"
PRODUCTS = {
    "HILSA": {"name": "ইলিশ", "category": "Fish", "price_minor": 1250_50, "available": 12},
    "CAFE": {"name": "Café", "category": "Drinks", "price_minor": 55_00, "available": 0},
}


@pytest.fixture
def products_in(tmp_path):
    def products(content):
        path = tmp_path / "products.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with read(path) as found:
            return dict(found)

    return products


@pytest.fixture
def mistakes_in(products_in):
    def mistakes(content):
        with pytest.raises(ShopError) as refusal:
            products_in(content)
        return [line.strip() for line in str(refusal.value).splitlines()[1:]]

    return mistakes


SAME_FILE = {
    "clean": CLEAN,
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Price list, March\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "commas after the rows only": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",\n"),
    "padding": CLEAN.replace(",", "\xa0, "),
    "two files joined": CLEAN.replace("CAFE", "\ufeff" + HEADER + "CAFE"),
    "other headings": CLEAN.replace(HEADER, 'SKU,Product Name, CATEGORY,"Price\n(taka)",Qty\n'),
    "Bengali headings": CLEAN.replace(HEADER, "কোড,নাম,বিভাগ,দাম (৳),মজুদ\n"),
    "other order, and a column of notes": (
        "stock,price,notes,name,sku,category\n12,1250.5,,ইলিশ,HILSA,Fish\n0,55,new,Café,CAFE,Drinks"
    ),
}


@pytest.mark.parametrize("content", SAME_FILE.values(), ids=SAME_FILE)
def test_the_way_a_file_was_saved_makes_no_difference(products_in, content):
    assert products_in(content) == PRODUCTS


@pytest.mark.parametrize(
    ("written", "paisa"),
    [
        ("1,250.50", 1250_50),
        ("1,250", 1250_00),
        ("1,25,000", 125_000_00),
        ("1.250,50", 1250_50),
        ("1\u202f250,5", 1250_50),
        ("12,50", 12_50),
        ("৳ 120", 120_00),
        ("Tk. 120/-", 120_00),
        ("120 BDT", 120_00),
        ("১,২৫০.৫০ টাকা", 1250_50),
        ("19.99", 19_99),
        ("0.500", 50),
        (".5", 50),
        ("55.550000000000004", 55_55),
    ],
)
def test_a_price_is_read_as_it_was_meant(products_in, written, paisa):
    assert products_in(f'{HEADER}A,a,c,"{written}",1')["A"]["price_minor"] == paisa


@pytest.mark.parametrize(("written", "units"), [("12.0", 12), ("১২", 12), ("1,000", 1000)])
def test_a_count_is_read_as_it_was_meant(products_in, written, units):
    assert products_in(f'{HEADER}A,a,c,1,"{written}"')["A"]["available"] == units


@pytest.mark.parametrize(
    ("row", "mistake"),
    [
        ("A,a,c,1.250,1", "row 4, price: '1.250' could mean 1250 or 1.25"),
        ("A,a,c,1250.555,1", "row 4, price: '1250.555' has more than two decimals"),
        ("A,a,c,$12,1", "row 4, price: '$12' is not a price in taka"),
        ('A,a,c,"1,2,3",1', "row 4, price: '1,2,3' is not a price in taka"),
        ("A,a,c,1.23E+05,1", "row 4, price: '1.23E+05' may have lost digits"),
        ("A,a,c,0,1", "row 4, price: '0' must be from 0.01 to 10,000,000 taka"),
        ("A,a,c,-5,1", "row 4, price: '-5' must be from 0.01"),
        ("A,a,c,,1", "row 4, price: the cell is empty"),
        ("A,a,c,1,1.5", "row 4, stock: '1.5' is not a whole number"),
        ("A,a,c,1,-1", "row 4, stock: '-1' must be a whole number from 0 to"),
        ("A,a,c,1", "row 4, stock: the cell is empty"),
        ("A B,a,c,1,1", "row 4, sku: 'A B' must be 1 to 64 of"),
        ("HILSA,a,c,1,1", "row 4, sku: 'HILSA' is also in row 2"),
        (f"A,{'a' * 201},c,1,1", f"row 4, name: '{'a' * 39}…' should have at most 200 characters"),
        ("A,\x1b[2Ja,c,1,1", r"row 4, name: '\x1b[2Ja' must not contain control characters"),
        ("A,????,c,1,1", "row 4, name: '????' has question marks in place of letters"),
        ("A,CafÃ©,c,1,1", "row 4, name: 'CafÃ©' was garbled"),
        ("A,#REF!,c,1,1", "row 4, name: '#REF!' is a spreadsheet's error"),
        ("A,a,c,1,250,10", "row 4: cell 6 has no heading"),
        ('A,"a,c,1,1\nB,b,c,1,1', "row 4: a quoted cell is not closed"),
        ('A,"a,c,1,1\nB,Pipe 12",c,1,1', "row 4: a quote in name is not closed"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_mistake_is_named_with_its_row_and_cause(mistakes_in, row, mistake):
    (found,) = mistakes_in(CLEAN + row)
    assert found.startswith(mistake)


@pytest.mark.parametrize("row", ["A,a,c,1,250,10", "A,a,c,1,250,10,", "A,a,c,5,1,000,"])
def test_an_unquoted_thousands_comma_does_not_slip_into_an_empty_column(mistakes_in, row):
    (found,) = mistakes_in(f"sku,name,category,price,stock,description\n{row}")
    assert found.startswith("row 2: cell 6 seems to be the rest of a number")


def test_a_comma_that_could_mean_either_is_refused(mistakes_in):
    (found,) = mistakes_in("sku;name;category;price;stock\nA;a;c;1,250;1")
    assert "could mean 1250 or 1.25" in found
    assert mistakes_in(f'{HEADER}A,a,c,"1,250",1\nB,b,c,"12,50",1') == [
        "row 3, price: '12,50' uses the comma differently from '1,250' above."
    ]


@pytest.mark.parametrize(
    ("header", "mistake"),
    [
        ("", "there is no header"),
        ("sku,name,category,price", "no column for stock"),
        ("sku,name,category,Price ($),stock", "no column for price"),
        ("sku,name,category,price_minor,stock", "no column for price"),
        ("sku,name,category,price,stock,Qty", "'stock' and 'Qty' both name the stock"),
    ],
)
def test_a_header_that_will_not_do_is_explained(mistakes_in, header, mistake):
    (found,) = mistakes_in(header)
    assert mistake in found


def test_a_legacy_encoding_is_refused_and_not_guessed(mistakes_in):
    assert mistakes_in(f"{HEADER}A,Café,c,1,1".encode("cp1252")) == [
        "row 2, name: 'Caf\ufffd' is not UTF-8: save the original as CSV UTF-8."
    ]


def test_a_workbook_is_told_apart_from_csv(mistakes_in):
    with zipfile.ZipFile(workbook := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    (found,) = mistakes_in(workbook.getvalue())
    assert "Save it as CSV" in found


def test_twenty_mistakes_are_listed_and_the_rest_are_counted(mistakes_in):
    found = mistakes_in(HEADER + "".join(f"A{n},a,c,free,1\n" for n in range(50)))
    assert (len(found), found[-1]) == (21, "and 30 more.")


AWKWARD = ["'", '"', "=", "-", "@", "?", ",", ";", " ", "\n", "0", "1", ".", "a", "য়", "#N/A"]
TEXTS = st.lists(st.sampled_from([*AWKWARD, "\u200b", "\ufeff", "\ufffd"])).map("".join)


@given(
    sku=st.from_regex(r"[01AE][01E.-]{0,14}", fullmatch=True),
    text=TEXTS.filter(str.strip),
    price=st.integers(1, 10_000_000_00),
)
@example(sku="007", text="10", price=1_25)
@example(sku="7", text="a\n,,,,,,,,,,", price=1250_00)
def test_whatever_the_shop_holds_comes_back_from_an_export(tmp_path_factory, sku, text, price):
    texts = dict.fromkeys(("name", "category", *OPTIONAL), text) | {"picture": "mango"}
    held = ProductChange(**texts, price_minor=price, available=1000).model_dump()
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    with atomic_file(path) as file:
        write([{"sku": sku, **held}], file)
    with read(path) as found:
        assert dict(found) == {sku: held}
