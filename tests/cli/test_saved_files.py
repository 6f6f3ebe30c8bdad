"""One table, saved in every way that people save it, must give one report."""

import csv
import gzip
import io
import json
import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

rng = random.Random(0)
TABLE = pd.DataFrame(
    {
        "time": [datetime(2026, 3, 12, 23) + timedelta(minutes=2 * n) for n in range(60)],
        "country": rng.choices(["DE", "NA", "Côte d'Ivoire", "007", "7"], k=60),
        "amount": rng.choices([1234.5, 0.25, 12.0, 1234.0], k=60),
        "score": [None, *(round(rng.random(), 3) for _ in range(59))],
        "prediction": rng.choices([0, 1], k=60),
        "label": rng.choices([0, 1], k=60),
    }
)
OPTIONS = "--segment", "country", "--weight", "amount"
CLEAN = TABLE.to_csv(index=False)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
RECORDS = TABLE.assign(time=TABLE.time.astype(str)).to_dict("records")


def saved(table=TABLE, **options):
    return table.to_csv(**{"index": False, **options})


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=25)
    return file.getvalue()


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


SAME = {
    "tabs.tsv": saved(sep="\t"),
    "semicolons.csv": saved(sep=";"),
    "decimal commas.csv": saved(sep=";", decimal=","),
    "quoted decimal commas.csv": saved(decimal=","),
    "thousands.csv": saved(TABLE.assign(amount=TABLE.amount.map("{:,.2f}".format))),
    "german thousands.csv": saved(
        TABLE.assign(amount=TABLE.amount.map(german)), sep=";", decimal=","
    ),
    "percent.csv": saved(TABLE.assign(score=TABLE.score.map("{:.1%}".format, na_action="ignore"))),
    "bom and crlf.csv": "\ufeff" + saved(lineterminator="\r\n"),
    "cr.csv": saved(lineterminator="\r"),
    "all quoted.csv": saved(quoting=csv.QUOTE_ALL),
    "blank rows.csv": "\n" + HEADER + "\n,,,,,\n" + "  \n".join(ROWS) + ",,,,,\n\n",
    "title.csv": "sep=,\nPredictions, with each label\nExported 13 March,,,,,\n\n" + CLEAN,
    "header in another case.csv": saved(TABLE.rename(columns=lambda name: f" {name.title()} ")),
    "pandas index.csv": saved(index=True),
    "spaces after commas.csv": CLEAN.replace(",", ", "),
    "trailing delimiter.csv": HEADER + "".join(row.replace("\n", ",\n") for row in ROWS),
    "delimiter after the header.csv": HEADER.replace("\n", ",\n") + "".join(ROWS),
    "R's row names.tsv": saved(
        TABLE.rename(index=str),
        sep="\t",
        index=True,
        index_label=False,
        quoting=csv.QUOTE_NONNUMERIC,
    ),
    "spaces before quotes.csv": saved(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "joined files.csv": HEADER + "".join(ROWS[:9]) + "\ufeff" + HEADER + "".join(ROWS[9:]),
    "no last newline.csv": CLEAN.rstrip(),
    "R's gaps.csv": saved(na_rep="NA"),
    "spellings.csv": saved(TABLE.assign(label=TABLE.label * 1.0, prediction=TABLE.prediction > 0)),
    "day first.csv": saved(date_format="%d/%m/%Y %H:%M"),
    "month first.csv": saved(date_format="%m/%d/%Y %I:%M %p"),
    "zone.csv": saved(
        TABLE.assign(time=TABLE.time.dt.tz_localize(UTC).dt.tz_convert("Asia/Tokyo"))
    ),
    "epoch.csv": saved(TABLE.assign(time=TABLE.time.astype("datetime64[ms]").astype(int))),
    "rotated.CSV.1.gz": gzip.compress(CLEAN.encode()),
    "nan.jsonl": RECORDS,
    "lines.ndjson.gz": gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
    "array.json": json.dumps(RECORDS, indent=1),
    "pandas.json": TABLE.to_json(orient="records", date_format="iso"),
    "plain.parquet": TABLE.to_parquet(),
    "typed.parquet": TABLE.assign(time=TABLE.time.dt.tz_localize(UTC).dt.tz_convert("Asia/Tokyo"))
    .astype({"country": "category", "label": bool, "score": "float32", "prediction": "int8"})
    .to_parquet(row_group_size=25),
}
NEED_A_SETTING = {
    "cp1252.csv": (CLEAN.encode("cp1252"), "not UTF-8 text", "--encoding", "cp1252"),
    "utf16.csv": (saved(sep="\t").encode("utf-16"), "not UTF-8 text", "--encoding", "utf-16"),
    "short year.csv": (
        saved(date_format="%d/%m/%y %H:%M"),
        "time_format",
        "--time-format",
        "%d/%m/%y %H:%M",
    ),
    "day numbers.csv": (
        saved(TABLE.assign(time=(TABLE.time - datetime(1899, 12, 30)) / timedelta(days=1))),
        '"epoch" or "excel"',
        "--time-format",
        "excel",
    ),
    "export.txt": (CLEAN, "give its --format", "--format", "csv"),
    "other name.csv": (
        CLEAN.replace("label", "labels"),
        'Did you mean "labels"',
        "--label",
        "labels",
    ),
    "yes and no.csv": (
        saved(TABLE.assign(label=TABLE.label.map({1: "Y", 0: "N"}))),
        'the labels are "N", "Y" and the predictions "0", "1"',
        *("--class", "0=n", "--class", "1=y"),
    ),
    "missing labels.csv": (
        CLEAN + "2026-03-13,DE,1,0.5,1,NA\n",
        "a class or a missing value",
        "--class",
        "0",
        "--class",
        "1",
    ),
}


@pytest.fixture
def clean(write, replay):
    report = replay(write("clean.csv", CLEAN), *OPTIONS)
    assert report["windows"]["1h"]["outcomes"] == 30
    assert list(report["windows"]["all"]["segments"]["country"]) == [
        "7",
        "007",
        "Côte d'Ivoire",
        "DE",
        "NA",
    ]
    return report


@pytest.mark.parametrize("name", SAME)
def test_it_gives_the_report_of_the_clean_file(write, replay, clean, name):
    assert replay(write(name, SAME[name]), *OPTIONS) == clean


@pytest.mark.parametrize("name", NEED_A_SETTING)
def test_the_message_names_the_setting_that_resolves_it(write, cli, replay, clean, name):
    content, message, *setting = NEED_A_SETTING[name]
    result = cli("replay", write(name, content), *OPTIONS)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert replay(name, *OPTIONS, *setting)["windows"] == clean["windows"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "time,label,prediction\n3/4/2026,1,1\n", '"%d/%m/%Y" or "%m/%d/%Y"'),
        ("a.csv", 'score,label\n1,1\n"1,234",1\n', "which for thousands"),
        ("a.csv", "score;label\n1.200;1\n1;1\n", "which for thousands"),
        ("a.csv", "label,prediction\nY,1\nY,0\n", "share no class"),
        ("a.csv", "label,prediction\n1,1\nNone,0\n", "a class or a missing value"),
        ("a.csv", "label,prediction\n1,1\n" + "1,0.5\n" * 20, "name it with --score"),
        ("a.csv", "label,prediction,score\n1,1,1\n" + "1,0,720\n" * 20, '--score ""'),
        ("a.csv", "label,prediction,time\n1,1,202603011000\n", '"epoch" or "%Y%m%d%H%M"'),
        ("a.json", TABLE.to_json(date_format="iso"), 'orient="records"'),
        ("a.csv", "Title\ny,yhat\n1,1\n", 'Its columns are "y", "yhat"'),
        ("a.csv", "label,Label,label,prediction\n1,1,1,1\n", "2 columns that could be"),
        ("a.csv", "label,prediction\n", "no usable record"),
        ("a.csv", "", "no usable record"),
        ("a.csv", "label,prediction\n1,0.73\n", "looks like a score"),
        ("a.csv", "label,score\nspam,0.73\n", "--positive"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-30], "cut short"),
        ("a.csv.gz", CLEAN, "is not gzip"),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
        ("a.parquet", TABLE.drop(columns="label").to_parquet(), 'no column "label"'),
        ("a.xlsx", "PK", "Save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_file_that_cannot_be_used_says_why(write, cli, name, content, message):
    result = cli("replay", write(name, content))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_local_times_follow_the_timezone(write, replay, clean):
    local = TABLE.assign(time=TABLE.time + timedelta(hours=9))
    for name, content in {"a.csv": saved(local), "a.parquet": local.to_parquet()}.items():
        both = write(name, content), "clean.csv"
        sources = [{"file": name, "timezone": "Asia/Tokyo"}, {"file": "clean.csv"}]
        config = json.dumps({"models": {"m": {"sources": sources}}})
        assert replay(*both, "--config", write("m.yaml", config))["windows"]["1h"]["outcomes"] == 60


def test_a_time_format_leaves_times_that_need_none_alone(write, replay, clean):
    for name in ("typed.parquet", "plain.parquet", "zone.csv"):
        assert replay(write(name, SAME[name]), *OPTIONS, "--time-format", "%d/%m/%y") == clean


def test_nested_parquet_fields(write, replay):
    rows = [{"out": {"p": p}, "label": 1} for p in (0.9, 0.1)] + [{"out": None, "label": 1}]
    report = replay(write("a.parquet", parquet(pa.Table.from_pylist(rows))), "--score", "out.p")
    assert (report["windows"]["all"]["recall"], report["records"]["rejected"]) == (0.5, 1)


def test_a_column_named_prediction_may_hold_the_scores(write, replay):
    path = write("a.csv", "Actual,Prediction\n1,0.9\n1,0.5\n1,0.2\n0,1\n")
    cells = replay(path, "--label", "Actual", "--score", "Prediction")["windows"]["all"][
        "confusion"
    ]
    assert cells == {"classes": ["0", "1"], "matrix": [[0, 1], [1, 2]]}


def test_where_picks_records_and_set_fills_them_in(write, replay):
    write("log.csv", "model,prediction,label\n1.0,1,1\n2,junk,\nb,0,0\n")
    write("missed.jsonl", [{"guess": 0}])
    config = """
    models:
      m:
        segments: [model]
        sources:
          - {file: log.csv, where: {model: [1, b]}}
          - {file: missed.jsonl, fields: {prediction: guess}, set: {label: 1, model: b}}
    """
    report = replay("--config", write("m.yaml", config))
    assert (report["records"]["read"], report["records"]["rejected"]) == (3, 0)
    recalls = {
        value: row["recall"] for value, row in report["windows"]["all"]["segments"]["model"].items()
    }
    assert recalls == {"1": 1, "b": 0}


@pytest.mark.parametrize("name", ["blank rows.csv", "decimal commas.csv", "typed.parquet"])
def test_reading_a_table_does_not_load_pandas(write, name):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "monitor",
        "replay",
        write(name, SAME[name]),
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert " pandas\n" not in result.stderr


def test_a_row_of_totals_is_not_an_outcome(write, replay):
    report = replay(write("a.csv", "id,label,prediction\n1,1,1\n2,1,1\nTotal,2,2\n\n"))
    assert (report["positive"], report["records"]["rejected"]) == ("1", 1)


def test_a_terminal_that_lacks_a_letter_gets_an_escape(write):
    command = [sys.executable, "-m", "monitor", "replay", write("a.csv", CLEAN), *OPTIONS]
    assert b"C\\xf4te" in subprocess.check_output(
        command, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )


def test_a_word_that_starts_many_rows_is_no_total(write, replay):
    assert (
        replay(write("a.csv", "op,label,prediction\n" + "sum,1,0\n" * 3))["records"]["rejected"]
        == 0
    )


def test_a_decimal_mark_that_was_assumed_cannot_change_later(write, cli, replay):
    write("a.tsv", "label\tprediction\tw\n" + "1\t1\t1.200\n" * 110_000 + "1\t0\t800,50\n")
    assert "--decimal" in cli("replay", "a.tsv", "--weight", "w").stderr
    report = replay("a.tsv", "--weight", "w", "--decimal", ",")
    assert report["windows"]["all"]["weight"] == 1200 * 110_000 + 800.5


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(write, replay):
    report = replay(write("a.tsv", 'text\tlabel\tprediction\n"hi\t1\t1\nb\t1\t0\n5"\t0\t0\n'))
    assert (report["windows"]["all"]["outcomes"], report["records"]["rejected"]) == (2, 1)


def test_percentages_on_a_scale_to_100(write, replay):
    report = replay(write("a.csv", "label,score\n1,70%\n1,45%\n"), "--score-range", 0, 100)
    assert (report["threshold"], report["windows"]["all"]["recall"]) == (50, 0.5)


def test_a_file_with_the_newest_first_gets_a_notice(write, replay):
    assert "sort it oldest first" in replay(write("a.csv", saved(TABLE[::-1])))["notices"][0]


def test_dates_and_32_bit_numbers_are_segment_values(write, replay):
    table = TABLE.assign(day=TABLE.time.dt.date, v=pd.Series([0.1] * 60, dtype="float32"))
    report = replay(write("a.parquet", table.to_parquet()), "--segment", "day", "--where", "v=0.1")
    assert list(report["windows"]["all"]["segments"]["day"]) == ["2026-03-12", "2026-03-13"]


def test_sources_that_ask_different_things_of_one_file_both_read_it(write, replay):
    write("two.csv", "label,a,b\n1,1,0\n")
    sources = [
        {"file": file, "fields": {"prediction": field}}
        for file, field in [("t*.csv", "a"), ("two.csv", "b"), ("*.csv", "b")]
    ]
    report = replay(
        "--config", write("m.yaml", json.dumps({"models": {"m": {"sources": sources}}}))
    )
    assert (report["windows"]["all"]["outcomes"], report["windows"]["all"]["recall"]) == (2, 0.5)
