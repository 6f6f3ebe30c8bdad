import csv
import gzip
import io
import random
import tracemalloc

import pytest

from monitor.ingest.formats.lines import BLOCK, LONGEST_LINE
from tests.ingest.reading import cut_up, read


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_csv_module_writes_is_read_back_wherever_reads_end(seed):
    rng, file = random.Random(seed), io.StringIO()
    writer = csv.writer(
        file,
        delimiter=",;\t|"[seed % 4],
        lineterminator=["\n", "\r\n"][seed % 2],
        quoting=[csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 3 == 0],
    )
    writer.writerow(["text", "label", "more", "prediction"])
    clutter = ["", "plain", "a,b;c|d\te", 'say "hi"', "two\nlines", '"\n"', '\n",', "é", '"']
    want, lacking = [], []
    for _ in range(80):
        label = rng.choice(["a", 'b,"c', "007", ""])
        if label:
            want.append(label + "p")
        else:
            lacking.append(file.getvalue().count("\n") + 1)
        writer.writerow([rng.choice(clutter), label, rng.choice(clutter), "p"])
    pairs, rejections, _ = read(cut_up(file.getvalue().encode(), seed), "f.csv")
    assert pairs == want
    assert [rejection.line for rejection in rejections] == lacking


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"z,z", "the header has 3 fields, and this row 2"),
        (b"z,z,z,\xe9", "and this row 4"),
        (b'z,z,"cut short', "a quote opens a field"),
        (b",z,x", "no label"),
        (b"caf\xe9,z,x", "is not UTF-8 text. Name its encoding"),
    ],
)
def test_a_bad_row_costs_no_neighbour(line, message, seed):
    data = b'label,prediction,text\na,b,5" pipe\n\n' + line + b'\na,b,x\na,b,"y"\na,b,\xff'
    pairs, (rejection,), _ = read(cut_up(data, seed), "f.csv")
    assert pairs == ["ab"] * 4
    assert rejection.line == 4
    assert message in rejection.message


def test_a_quote_that_never_closes_does_not_hold_back_a_long_file():
    chunks = [b'label,prediction\nz,"z\n', *[b"a,b\n" * 600] * 3]
    pairs, (rejection,), _ = read(chunks, "f.csv")
    assert (len(pairs), rejection.line) == (1800, 2)


def test_a_gzip_bomb_is_refused_in_bounded_memory():
    data = gzip.compress(b"label,prediction\n" + b"x" * 100 * BLOCK + b"\na,b\n", 1)
    read([b"label,prediction\na,b\n"], "f.csv")
    tracemalloc.start()
    pairs, rejections, _ = read([data], "f.csv.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (pairs, [(r.line, r.reason) for r in rejections]) == (["ab"], [(2, "too_long")])
    assert peak < LONGEST_LINE + 8 * BLOCK


def test_one_odd_first_row_does_not_set_the_width_for_good():
    assert read([b"label,prediction\na,b,\n", b"a,b\n", b"a,b\n"], "f.csv")[:2] == (["ab"] * 3, [])


def test_a_ragged_row_with_a_very_long_field_is_only_rejected():
    text = b"x" * 200_000
    chunks = [b"label,prediction,text\nz,z," + text + b",extra\n", b"a,b," + text + b"\n"]
    pairs, (rejection,), _ = read(chunks, "f.csv")
    assert (pairs, rejection.line, rejection.reason) == (["ab"], 2, "malformed")
