import datetime
import random

import numpy as np
import pytest

from rushlight.data.errors import DataError
from rushlight.data.numbers import is_number, parse_numbers
from rushlight.data.options import TableOptions
from rushlight.data.table import Table


def column(cells, **options):
    return Table.of({"x": cells}, options=TableOptions(**options))


def days(*dates):
    return [(datetime.datetime.fromisoformat(x) - datetime.datetime(1970, 1, 1)) / datetime.timedelta(1) for x in dates]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "-2e3", "+.5", "5."], [1234.5, -2000, 0.5, 5]),
        (["1.234,5", "1.000", ",5"], [1234.5, 1000, 0.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1'234", "1 234 567", "1,00,000.5"], [1234, 1234567, 100000.5]),
        (["$5", "-$5", "$-5", "($5)", "5-", "5 €", "12.5%"], [5, -5, -5, -5, -5, 5, 0.125]),
        (["12 kg", "1.5kg", "-"], [12, 1.5, np.nan]),
        (["12 kg", "500 g"], [np.nan, np.nan]),
        (["500 g", "12 kg"], [np.nan, np.nan]),
        (["50k", "45000"], [np.nan, 45000]),
        (["\uff11\uff12\uff0e\uff15", "1e999", "nan", "0x10"], [12.5, np.nan, np.nan, np.nan]),
        (["1.5", "2,5"], [1.5, 2.5]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    np.testing.assert_array_equal(column(cells).numbers("x"), values)


def test_whatever_passes_for_a_number_can_be_parsed():
    rng = random.Random(0)
    cells = ["".join(rng.choices("0112,. -+e$%()'", k=rng.randint(1, 6))).strip() for _ in range(20_000)]
    either = np.fmax(parse_numbers(cells, "."), parse_numbers(cells, ","))
    assert (~np.isnan(either)).tolist() == list(map(is_number, cells))


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_an_ambiguous_number_is_settled_by_other_columns_or_asked_about(read, cell, point, comma):
    content = f"a;b\n5;2\n{cell};6\n"
    with pytest.raises(DataError, match=f"line 3: column 'a' has '{cell}'.*--decimal"):
        read(content).numbers("a")
    assert [read(content, decimal=mark).numbers("a")[1] for mark in ".,"] == [point, comma]
    assert [read(content.replace("6", f"6{mark}5")).numbers("a")[1] for mark in ".,"] == [point, comma]


def test_between_commas_a_comma_groups_thousands_with_a_note(read):
    table = read('a,b\n"45,000",1\n')
    assert table.numbers("a")[0] == 45000
    assert "--decimal" in table.notes[0]


@pytest.mark.parametrize(
    "codes",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %b %Y",
        "%Y%m%d",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M:%S", " %I:%M:%S %p"])
def test_what_strftime_writes_comes_back(codes, clock):
    rng, clock = random.Random(0), clock * (codes != "%Y%m%d")
    step = datetime.timedelta(seconds=1) if clock else datetime.timedelta(days=1)
    moments = [datetime.datetime(2019, 1, 1) + step * rng.randrange(datetime.timedelta(900) // step) for _ in range(50)]
    found = column([moment.strftime(codes + clock) for moment in moments]).dates("x")
    np.testing.assert_allclose(found, days(*map(str, moments)), rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("cells", "options", "dates"),
    [
        (["01/02/20", "25/03/20"], {}, ["2020-02-01", "2020-03-25"]),
        (["01/02/20", "03/25/20"], {}, ["2020-01-02", "2020-03-25"]),
        (["01/02/20", "99/03/25"], {}, ["2001-02-20", "1999-03-25"]),
        (["01.02.2020"], {}, ["2020-02-01"]),
        (["01/02/20"], {"date_format": "ymd"}, ["2001-02-20"]),
        (["01/02/20", "2021-01-05"], {"date_format": "%m/%d/%y"}, ["2020-01-02", "2021-01-05"]),
        (["2020 day 033"], {"date_format": "%Y day %j"}, ["2020-02-02"]),
        (["2020-02-01T01:00:00+02:30", "2020-02-01T01:00Z"], {}, ["2020-01-31 22:30", "2020-02-01 01:00"]),
        (
            ["Feb 2020", "2020-03", "1st March 2020", "43862"],
            {},
            ["2020-02-01", "2020-03-01", "2020-03-01", "2020-02-01"],
        ),
    ],
)
def test_a_date_is_settled_by_the_other_rows_or_by_an_option(cells, options, dates):
    np.testing.assert_allclose(column(cells, **options).dates("x"), days(*dates), rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (
            ["01/02/20", "03/04/20"],
            {},
            "row 1: .*'01/02/20', which may have the day first or the month first.*--date-format",
        ),
        (["24/01/15", "24/03/28", "24/05/02"], {}, "day first or the year first"),
        (["13/01/2020", "14/01/2020", "01/15/2020"], {}, "row 3: .*other rows have the day first"),
        (["01/02/20"], {"date_format": "%Q"}, "cannot be used"),
    ],
)
def test_a_date_in_doubt_is_asked_about(cells, options, message):
    with pytest.raises(DataError, match=message):
        column(cells, **options).dates("x")


def test_a_day_that_does_not_exist_is_no_date():
    assert np.isnan(column(["2021-02-29", "2020-02-29", "2020-13-01", "soon"]).dates("x")).tolist() == [1, 0, 1, 1]


def test_rows_that_are_left_out_still_settle_the_rest():
    assert column(["01/02/20", "25/03/20"]).take(slice(1)).dates("x").tolist() == days("2020-02-01")
