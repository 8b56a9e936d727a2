"""
Fuzz the file reader: python scripts/fuzz_reader.py [--seed 1] [--cases 5000] [--keep FOLDER]

Each case is one of four checks on a simulated table.

- dressed: saved with titles, notes, spaces and so on, it must give the clean table or a message, never another table.
- damaged: with bytes changed at random, a text, xlsx, SPSS or Stata file must give a table or a message.
- kinds: limits, grades, titres and dates made from one measurement must keep its order, and a code must be seen.
- long: read in blocks, as long files are, a file with odd characters must give what it gives when read at once.

Case N of a seed is always the same. A case that fails, or that kills the process, is left in the folder.
"""

import argparse
import csv
import datetime
import io
import random
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyreadstat

from decidelang.core.errors import DecideError
from decidelang.core.table import Table
from decidelang.core.vector import cell_text
from decidelang.files import delimited
from decidelang.files.reading import read_table
from decidelang.files.writing import table_bytes

Columns = dict[str, list]
SLOW_SECONDS = 5
NAMES = ["id", "age", "xray", "PHQ-9", "D-dimer (µg/l)", "ill", "J1", "J2", "site", "weight, kg", "n", "total", "y"]
TITLES = [["Chest study"], ["Chest study, second wave"], ["Table 1: results"], ["# exported 2024-01-31"], []]
FOOTERS = [["Source: the hospital"], ["* taken at admission"], ["Exported on the last day of the study"], []]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y-%m-%d 00:00:00"]
ODDITIES = ['"', '""', ",", ";", "\t", "\n", "\n\n", " ", "\r", "%", "-", "1,234", "1e999", "NA", "é", "\x1f", "\ufeff"]
ODDITIES += ["00", "9007199254740993", "+"]


def simulated(rng: random.Random, height: int) -> Columns:
    makers = [
        lambda row: float(rng.randint(0, 1)),
        lambda row: float(rng.randint(1, 7)),
        lambda row: float(row + 1),
        lambda row: round(rng.gauss(5, 20), rng.randint(1, 4)),
        lambda row: rng.choice(["yes", "no"]),
        lambda row: rng.choice(["+", "-"]),
        lambda row: f"P{row:03}",
        lambda row: rng.choice(["mild", "None", "very severe", "Zoë's; own", 'so-called "other", rare']),
        lambda row: rng.choice(["Detected", "Not detected"]),
        lambda row: rng.choice(["neg", "trace", "+", "++", "+++"]),
        lambda row: f"1:{40 * 2 ** rng.randint(0, 5)}",
        lambda row: rng.choice(["<5", ">1000", str(rng.randint(5, 1000))]),
        lambda row: datetime.date(2024, 1, 1) + datetime.timedelta(rng.randrange(400)),
        lambda row: "".join(rng.choices("bcdfghklmrst", k=8)).title(),
    ]
    columns = {}
    for name in rng.sample(NAMES, rng.randint(2, 6)):
        make, gaps = rng.choice(makers), rng.choice([0, 0, 0.1, 0.5])
        columns[name] = [None if row and rng.random() < gaps else make(row) for row in range(height)]
    kept = [row for row in range(height) if any(cells[row] is not None for cells in columns.values())]
    return {name: [cells[row] for row in kept] for name, cells in columns.items()}


def dressed(rng: random.Random, columns: Columns) -> str:
    separator, pad, gap = rng.choice(",,;\t|"), rng.choice(["", "", " "]), rng.choice(["", "NA", "n/a"])
    mark = rng.choice(".," if separator != "|" else ".")

    date_form = rng.choice(DATE_FORMS)

    def typed(cell: float | str | datetime.date | None) -> str:
        if isinstance(cell, datetime.date):
            return cell.strftime(date_form)
        return gap if cell is None else cell if isinstance(cell, str) else cell_text(cell).replace(".", mark)

    rows = [list(columns), *([pad + typed(cell) + pad for cell in row] for row in zip(*columns.values()))]
    for extra in rng.choices([[], rows[0]], k=rng.choice([0, 0, 1, 2])):
        rows.insert(rng.randint(1, len(rows)), extra)
    rows = [*rng.sample(TITLES, rng.choice([0, 0, 1, 3])), *rows, *rng.sample(FOOTERS, rng.choice([0, 0, 1, 2]))]
    if rng.random() < 0.5:
        before, after = [""] * rng.choice([0, 0, 1]), rng.choice([0, 0, 2])
        rows = [before + row + [""] * (len(columns) + after - len(row)) for row in rows]
    out = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])).writerows(rows)
    return (f"sep={separator}\n" if rng.random() < 0.1 else "") + out.getvalue()


def as_read(columns: Columns) -> Columns:
    """Dates as ISO text, and a column of limits that happens to have none as numbers."""

    def read(cells: list) -> list:
        texts = [str(cell) if isinstance(cell, datetime.date) else cell for cell in cells]
        are_digits = all(cell is None or (isinstance(cell, str) and cell.isdigit()) for cell in texts)
        return [cell and float(cell) for cell in texts] if are_digits else texts

    return {name: read(cells) for name, cells in columns.items()}


def outcome(path: Path) -> Columns | str:
    """The table in a file, or the message that stops it from being used."""
    try:
        table = read_table(path).table
    except DecideError as error:
        return error.message
    doubts = [vector.doubt[0] for vector in table.columns.values() if vector.doubt]
    return doubts[0] if doubts else {name: vector.cells() for name, vector in table.columns.items()}


def check_dressed(rng: random.Random, stem: Path) -> str:
    columns, path = simulated(rng, rng.choice([8, 30, 200])), stem.with_suffix(".csv")
    path.write_bytes(dressed(rng, columns).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    found = outcome(path)
    assert isinstance(found, str) or found == as_read(columns), "the table is not the one that was saved"
    return "message" if isinstance(found, str) else "table"


def check_kinds(rng: random.Random, stem: Path) -> str:
    height, path = rng.choice([25, 200, 1500]), stem.with_suffix(".csv")
    truth = [round(rng.uniform(1, 30), rng.choice([0, 2])) for _ in range(height)]
    truth[-2:] = 1.0, 30.0
    low, high, code = rng.randint(2, 9), rng.randint(20, 29), rng.choice([999.0, -99.0, 9999.0])
    columns = {
        "id": [f"P{row}" for row in range(height)],
        "limit": [f"<{low}" if x < low else f">{high}" if x > high else x for x in truth],
        "grade": [["neg", "trace", "+", "++"][int(x // 8)] for x in truth],
        "titre": [f"1:{20 * 2 ** int(x // 6)}" for x in truth],
        "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(x)) for x in truth],
        "coded": [code, *truth[1:]],
    }
    path.write_text(dressed(rng, columns), encoding="utf-8")
    try:
        found = read_table(path).table.columns
    except DecideError:
        return "message"
    assert found["coded"].suspects == (code,), "a code for missing was not seen"
    for name in ("limit", "grade", "titre", "day"):
        assert found[name].scale, f"`{name}` has no order"
        ranks = found[name].ranked().values[np.argsort(truth)]
        assert (np.diff(ranks) >= 0).all() and ranks[0] < ranks[-1], f"`{name}` is in another order"
    return "table"


def mutated(rng: random.Random, data: bytes) -> bytes:
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        new, old = rng.choice([(rng.randbytes(1), 1), (rng.choice(ODDITIES).encode(), 0), (b"9", 1), (b"", 20)])
        data = data[:at] + new + data[at + old :]
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data


def check_damaged(rng: random.Random, stem: Path) -> str:
    columns, path = (
        simulated(rng, rng.choice([1, 3, 20])),
        stem.with_suffix(rng.choice([".csv", ".xlsx", ".sav", ".dta"])),
    )
    if path.suffix == ".csv":
        path.write_bytes(mutated(rng, dressed(rng, columns).encode()))
    elif path.suffix == ".xlsx":
        path.write_bytes(table_bytes(Table(as_read(columns)), path.suffix))
        with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as whole, zipfile.ZipFile(path, "w") as broken:
            victim = rng.choice(["sheet1.xml", "sheet1.xml", "sharedStrings.xml", "workbook.xml", "workbook.xml.rels"])
            for part in whole.namelist():
                broken.writestr(part, mutated(rng, whole.read(part)) if part.endswith(victim) else whole.read(part))
    else:
        frame = pd.DataFrame({f"v{place}": cells for place, cells in enumerate(as_read(columns).values())})
        (pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta)(frame, path)
        path.write_bytes(mutated(rng, path.read_bytes()))
    return "message" if isinstance(outcome(path), str) else "table"


def check_long(rng: random.Random, stem: Path) -> str:
    text, path = dressed(rng, simulated(rng, 300)), stem.with_suffix(".csv")
    for _ in range(rng.randint(0, 2)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(ODDITIES) + text[at:]
    path.write_bytes(text.encode())
    at_once = outcome(path)
    with patch.multiple(delimited, BLOCK=1500, FEWEST_LINES=100, LONG=0, VERY_LONG=rng.choice([0, 10**6])):
        assert outcome(path) == at_once, "reading in blocks gives another result"
    return "message" if isinstance(at_once, str) else "table"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--keep", type=Path, help="the folder for failing files (default: a temporary one)")
    arguments = parser.parse_args()
    folder = arguments.keep or Path(tempfile.mkdtemp(prefix="fuzz_reader_"))
    folder.mkdir(parents=True, exist_ok=True)
    print(f"Failing files are kept in {folder}", flush=True)
    tally: Counter[tuple[str, str]] = Counter()
    for case in range(arguments.cases):
        check = (check_dressed, check_damaged, check_long, check_dressed, check_kinds)[case % 5]
        stem, start = folder / f"seed{arguments.seed}_case{case}", time.process_time()
        try:
            result = check(random.Random(stem.name), stem)
            assert time.process_time() - start < SLOW_SECONDS, "too slow"
            for path in folder.glob(f"{stem.name}.*"):
                path.unlink()
        except Exception as error:
            result, place = "FAULT", traceback.extract_tb(error.__traceback__)[-1]
            print(f"{stem.name}: {Path(place.filename).name}:{place.lineno}: {error!r}", flush=True)
        tally[check.__name__.removeprefix("check_"), result] += 1
    for (kind, result), count in sorted(tally.items()):
        print(f"{kind:8} {result:8} {count:7,}")
    return int(any(result == "FAULT" for _, result in tally))


if __name__ == "__main__":
    sys.exit(main())
