"""The test does the polling, so nothing sleeps."""

import gzip
import os
from pathlib import Path

import pandas as pd
import pytest

from monitor import InputError
from monitor.config.schema import Model, Source
from monitor.ingest.sources import open_sources


def records(*labels):
    return [{"label": label, "prediction": "é"} for label in labels]


@pytest.fixture
def follow():
    opened = []

    def follow(*files):
        sources = open_sources(Model(sources=[Source(file=Path(file)) for file in files]))
        opened.extend(sources)

        def news():
            labels = []
            while batches := [rows for source in sources for rows in source.poll()]:
                for rows in batches:
                    column = rows.names[rows.layout.role("label")]
                    labels += [int(column.values[place]) for place in column.index]
                    labels += [f"line {rejection.line}" for rejection in rows.rejected]
            return labels

        news.notices = sources[0].notices
        return news

    yield follow
    for source in opened:
        source.close()


def test_a_file_is_read_from_its_start_and_then_as_it_grows(write, follow):
    news = follow(write("p.jsonl", records(1, 2)))
    assert (news(), news()) == ([1, 2], [])
    write("p.jsonl", records(3), "a")
    assert news() == [3]


def test_a_line_written_in_pieces_counts_once_when_it_is_whole(write, follow):
    news = follow(write("p.jsonl", ""))
    line = '{"x": {}, "label": 1, "prediction": "é"}'.encode()
    for byte in line[:-1]:
        write("p.jsonl", bytes([byte]), "a")
        assert news() == []
    write("p.jsonl", "}", "a")
    assert news() == [1]
    write("p.jsonl", "\nbroken\n", "a")
    assert news() == ["line 2"]


def test_after_rotation_both_the_old_file_and_the_new_are_read(write, follow):
    news = follow(path := write("p.jsonl", records(1)))
    path.rename("p.jsonl.1")
    assert news() == [1]
    assert "No such file" in news.notices()[0]
    write("p.jsonl", records(3))
    write("p.jsonl.1", records(2), "a")
    assert (news(), news.notices()) == ([2, 3], [])


def test_a_rotated_file_that_still_matches_is_not_read_again(write, follow):
    path = write("p.jsonl", records(1))
    news = follow("p.jsonl*")
    assert news() == [1]
    path.rename("p.jsonl.1")
    write("p.jsonl", records(2))
    assert news() == [2]


def test_truncation_is_noticed_even_when_the_file_has_grown_back(write, follow):
    news = follow(write("p.jsonl", records(1, 2)))
    assert news() == [1, 2]
    write("p.jsonl", records(3, 4, 5))
    assert news() == [3, 4, 5]


def test_a_deleted_file_is_read_to_its_end_and_let_go(write, follow):
    news = follow(path := write("p.jsonl", records(1)))
    path.unlink()
    assert news() == [1]
    write("p.jsonl", records(2))
    assert news() == [2]


def test_a_pattern_waits_for_files_and_reads_the_oldest_first(write, follow):
    news = follow("logs/*.jsonl")
    assert news.notices() == ["No file matches logs/*.jsonl yet."]
    write("logs/a.jsonl", records(2))
    os.utime(write("logs/b.jsonl", records(1)), (0, 0))
    assert news() == [1, 2]


def test_a_file_that_two_sources_match_counts_once(write, follow):
    assert follow(write("p.jsonl", records(1)), "*.jsonl")() == [1]


def test_brackets_in_an_existing_name_are_no_pattern(write, follow):
    assert follow(write("run[1]/p[2].jsonl", records(1)))() == [1]
    assert follow("run[1]/*.jsonl")() == [1]


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.jsonl", "No such file"), (".", "Is a directory")]
)
def test_a_file_that_cannot_be_read_is_an_error_at_the_start(write, follow, name, cause):
    with pytest.raises(InputError, match=cause):
        follow(name)


def test_a_csv_file_is_followed_from_before_its_header(write, follow):
    news = follow(write("p.csv", "Export\n"))
    assert news() == []
    assert 'no column "label"' in news.notices()[0]
    write("p.csv", "prediction;label\n0;1\n0;2", "a")
    assert (news(), news.notices()) == ([1], [])
    write("p.csv", "3\n", "a")
    assert news() == [23]


def test_a_gzip_file_is_read_as_it_is_written(write, follow):
    data = gzip.compress(b"label,prediction\n1,0\n") + gzip.compress(b"2,0\n")
    news = follow(write("p.csv.gz", data[:15]))
    assert news() == []
    write("p.csv.gz", data[15:], "a")
    assert news() == [1, 2]


def test_a_parquet_file_is_read_once_when_it_is_complete(write, follow):
    data = pd.DataFrame(records(1, 2)).to_parquet()
    news = follow(write("p.parquet", data[:-20]))
    assert news() == []
    write("p.parquet", data[-20:], "a")
    assert (news(), news(), news.notices()) == ([1, 2], [], [])
