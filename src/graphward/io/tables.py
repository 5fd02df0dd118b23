"""Tables as people save them (CSV with any separator, xlsx, Parquet), read as text and edited in place."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from graphward.core.errors import InputError
from graphward.io import limits
from graphward.io.bundle import Bundle, suffix

SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".smi", ".smiles", ".xlsx", ".xlsm", ".parquet", ".pq")
DATA = -1
"""The rating of a row that is surely data, so that the header lies above it."""
_SEPARATORS = ",;\t|"
_SAMPLE = 60
_MOST_CELLS = 50_000_000

Row = list[str]
Cells = Mapping[int, Mapping[int, Any]]
"""New values by row, then by column."""


class _Text:
    """Delimited text. Each row remembers its lines, so that untouched rows are copied byte for byte."""

    def __init__(self, bundle: Bundle, name: str) -> None:
        self.mark = "\ufeff" if bundle.read(name).startswith(b"\xef\xbb\xbf") else ""
        text = bundle.text(name)
        if "\0" in text:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8 CSV.")
        limits.check_graphs(text.count("\n") - _SAMPLE)
        self.lines = io.StringIO(text, newline="").readlines()
        self.separator = max(_SEPARATORS, key=self._fit)
        if self._fit(self.separator) < (0.5, 0) and suffix(name) in (".smi", ".smiles", ".txt"):
            self.separator = " "
        self.rows: list[Row] = []
        self.ends = [0]
        # A last line of our own ends up inside any quote that is never closed.
        reader = self._reader([*self.lines, "\n", "end\n"], self.separator)
        try:
            for row in reader:
                self.rows.append(row)
                self.ends.append(reader.line_num)
        except csv.Error as error:
            raise InputError(f"{name}, line {self.ends[-1] + 1}: {error}. Is a quote left open?") from None
        if self.rows[-1] != ["end"]:
            raise InputError(f"{name}, line {self.ends[-2] + 1}: a quote is never closed. Is the file cut off?")
        del self.rows[-2:]

    @staticmethod
    def _reader(lines: Sequence[str], separator: str) -> Any:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    def _fit(self, separator: str) -> tuple[float, int]:
        """The share of the first rows that this separator splits alike, and into how many cells."""
        sample = [line[:100_000] for line in islice(filter(str.strip, self.lines), _SAMPLE)]
        widths = Counter(len(next(self._reader([line], separator))) for line in sample)
        return max(((n / len(sample), width) for width, n in widths.items() if width > 1), default=(0, 0))

    def rewritten(self, cells: Cells, dropped: Collection[int]) -> bytes:
        output = io.StringIO(newline="")
        output.write(self.mark)
        for number, row in enumerate(self.rows):
            text = "".join(self.lines[self.ends[number] : self.ends[number + 1]])
            if number in cells:
                new = {**dict(enumerate(row)), **cells[number]}
                ending = text[len(text.rstrip("\r\n")) :] or "\n"
                writer = csv.writer(output, delimiter=self.separator, lineterminator=ending)
                writer.writerow(new.get(column, "") for column in range(max(new) + 1))
            elif number not in dropped:
                output.write(text)
        return output.getvalue().encode()


class _Workbook:
    """The first sheet of an xlsx file that `fits`, or else its first sheet with content."""

    def __init__(self, bundle: Bundle, name: str, fits: Callable[[list[Row]], bool]) -> None:
        import openpyxl

        self.data, self.name = bundle.read(name), name
        sheets: dict[str, list[Row]] = {}
        try:
            with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
                limits.check_bytes(sum(entry.file_size for entry in archive.infolist()), name)
            book = openpyxl.load_workbook(io.BytesIO(self.data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()
                    sheets[sheet.title] = list(self._rows(sheet))
        except InputError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
            raise InputError(f"{name} is not a readable xlsx file. Save it again, or as CSV.") from error
        filled = [title for title, rows in sheets.items() if any(map(any, rows))]
        fitting = [title for title in filled if fits(sheets[title])]
        if len(fitting) > 1:
            raise InputError(f"{name} has data on several sheets ({', '.join(fitting)}). Save one by itself.")
        self.title = next(iter(fitting or filled), "")
        self.rows = sheets.get(self.title, [])

    def _rows(self, sheet: Any) -> Iterator[Row]:
        cells = 0
        for row in sheet.iter_rows(values_only=True):
            cells += len(row) + 1
            _check_cells(cells, self.name)
            yield [_as_text(value) for value in row]

    def rewritten(self, cells: Cells, dropped: Collection[int]) -> bytes:
        import openpyxl

        # Formulas become their values: saving would drop the stored results, and moved rows would break them.
        book = openpyxl.load_workbook(io.BytesIO(self.data), data_only=True)
        sheet = book[self.title]
        for number, row in cells.items():
            for column, value in row.items():
                cell = sheet.cell(number + 1, column + 1)
                is_text = isinstance(cell.value, str) and not isinstance(value, str)
                cell.value = str(value) if is_text else {"True": True, "False": False}.get(value, value)
                cell.data_type = "s" if isinstance(cell.value, str) else cell.data_type
        width, gone = sheet.max_column, 0
        for number in range(len(self.rows)):
            gone += number in dropped
            if gone and number not in dropped:
                sheet.move_range(openpyxl.worksheet.cell_range.CellRange(None, 1, number + 1, width, number + 1), -gone)
        if gone:
            sheet.delete_rows(len(self.rows) - gone + 1, gone)
        output = io.BytesIO()
        book.save(output)
        return output.getvalue()


class _Parquet:
    def __init__(self, bundle: Bundle, name: str) -> None:
        import polars

        data = bundle.read(name)
        try:
            scan = polars.scan_parquet(io.BytesIO(data))
            count = scan.select(polars.len()).collect().item()
            limits.check_graphs(count)
            _check_cells(count * len(scan.collect_schema()), name)
            self.frame = scan.collect()
        except (polars.exceptions.PolarsError, polars.exceptions.PanicException) as error:
            raise InputError(f"{name} is not a readable Parquet file. Is it cut off?") from error
        limits.check_bytes(int(self.frame.estimated_size()), name)
        self.rows = [self.frame.columns, *([*map(_as_text, row)] for row in self.frame.iter_rows())]

    def rewritten(self, cells: Cells, dropped: Collection[int]) -> bytes:
        import polars

        frame = self.frame
        for column in {column for row in cells.values() for column in row}:
            series = frame.to_series(column)
            values = series.to_list()
            typed = {_as_text(value): value for value in values}
            for number, row in cells.items():
                if column in row:
                    values[number - 1] = typed.get(str(row[column]), row[column])
            frame = frame.with_columns(polars.Series(series.name, values, series.dtype))
        output = io.BytesIO()
        keep = polars.Series([number not in dropped for number in range(1, len(self.rows))], dtype=polars.Boolean)
        frame.filter(keep).write_parquet(output)
        return output.getvalue()


@dataclass
class Table:
    """The rows below the header, without the empty ones."""

    header: Row
    rows: list[Row]
    _places: list[int]
    _source: _Text | _Workbook | _Parquet

    @property
    def fields(self) -> dict[str, list[str]]:
        return {name: [row[i] if i < len(row) else "" for row in self.rows] for i, name in enumerate(self.header)}

    def rewritten(self, cells: Mapping[int, Mapping[str, Any]], dropped: Collection[int]) -> bytes:
        """The file with new values in some cells, by row and column name, and without some rows."""
        new = {
            self._places[number]: {self.header.index(name): value for name, value in row.items()}
            for number, row in cells.items()
        }
        return self._source.rewritten(new, {self._places[number] for number in dropped})


def read_table(bundle: Bundle, name: str, rate: Callable[[Row], int]) -> Table:
    """`rate` says how much a row looks like the header (0 for not at all), or that it is `DATA`."""
    source: _Text | _Workbook | _Parquet
    if suffix(name) in (".xlsx", ".xlsm"):
        source = _Workbook(bundle, name, lambda rows: _fits([row for row in rows if any(row)][:_SAMPLE], rate))
    else:
        source = _Parquet(bundle, name) if suffix(name) in (".parquet", ".pq") else _Text(bundle, name)
    stripped = ([cell.strip() for cell in row] for row in source.rows)
    filled = {place: row for place, row in enumerate(stripped) if any(row)}
    places, rows = list(filled), list(filled.values())
    if not rows:
        raise InputError(f"{name} is empty.")
    at = 0 if isinstance(source, _Parquet) else _find_header(rows[:_SAMPLE], rate)
    header = [""] * max(map(len, rows)) if at < 0 else rows[at]
    for column, title in enumerate(header):
        is_repeat = title in header[:column]
        header[column] = f"column {column + 1}" if not title else f"{title} ({column + 1})" if is_repeat else title
    return Table(header, rows[at + 1 :], places[at + 1 :], source)


def _fits(rows: list[Row], rate: Callable[[Row], int]) -> bool:
    ratings = [rate(row) for row in rows]
    return max(ratings) > 0 and DATA in ratings


def _find_header(rows: list[Row], rate: Callable[[Row], int]) -> int:
    """The position of the header among the first rows, or -1. Titles above it fill fewer cells."""
    widths = [sum(map(bool, row)) for row in rows]
    needed = min(2, sorted(widths)[len(widths) // 2])
    ranks = []
    for position, row in enumerate(rows):
        rating = rate(row)
        if rating == DATA and widths[position] >= needed:
            break
        ranks.append((widths[position] >= needed, rating, widths[position], -position))
    is_wide, _, _, position = max(ranks, default=(False, 0, 0, 0))
    return -position if is_wide else -1


def _as_text(value: Any) -> str:
    return "" if value is None else str(value)


def _check_cells(count: int, name: str) -> None:
    if count > _MOST_CELLS:
        raise InputError(f"{name} has more than the limit of {_MOST_CELLS:,} cells. Leave out unused columns.")
