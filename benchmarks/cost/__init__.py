"""What commands would be billed on BigQuery, by a model: see docs/store.md. It needs the emulator."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.cost.miniature import Miniature
from benchmarks.cost.prices import DOLLARS_FOR_A_BYTE, Bill, Model
from eventgate.store.database import Query
from tests.emulators import bigquery_emulator

_CONSUMERS, _QUESTIONS, _SEARCHES = "the same as at 7 days", "at most twice that at 7 days", "at most 16 B a row"
_DAYS_WITH_RESENDS = 10


def _commands(store: Miniature, name: str, day: str, hour: str) -> dict[tuple[str, str], list[str]]:
    store.receive_an_hour(name)
    return {
        ("one day of events", _CONSUMERS): [store.store.database.sql_of(Query(day))],
        ("an hour of changes", _CONSUMERS): [store.store.database.sql_of(Query(hour))],
        ("`status`", _QUESTIONS): store.command("status"),
        ("`health`", _QUESTIONS): store.command("health"),
        ("`rejections`", _QUESTIONS): store.command("rejections"),
        ("`evidence` of an open record", _QUESTIONS): store.command("evidence before-1"),
        ("the console's overview", _QUESTIONS): store.page("/"),
        ("the console's list", _QUESTIONS): store.page("/rejections"),
        ("a run", _SEARCHES): store.run(f"{name}.jsonl"),
        ("a replay", _SEARCHES): store.replay(name),
    }


def _sent(address: str, days: int, folder: Path, *, unsettled: bool) -> tuple[Model, dict, dict]:
    """The SQL for a store that was never settled, and for one that was an hour ago."""
    store, now = Miniature(address, days, folder), datetime.now(UTC)
    day = f"WHERE `at` >= '{now.date() - timedelta(days=2)}' AND `at` < '{now.date() - timedelta(days=1)}'"
    since = f"'{now:%Y-%m-%d %H}:00:00'"
    before = {}
    if unsettled:
        before = _commands(
            store, "before", f"SELECT * FROM {{events}} {day}", f"SELECT * FROM {{events}} WHERE _judged_at >= {since}"
        )
    else:
        store.receive_an_hour("before")
    store.command("settle")
    after = _commands(
        store,
        "after",
        f"SELECT * FROM {{settled_events}} {day}",
        f"SELECT * FROM {{changes}} WHERE _settled_at >= {since}",
    )
    after["`settle`", _SEARCHES] = store.command("settle")
    return Model(days, now, store.reader()), before, after


def _money(bill: Bill) -> str:
    return f"{bill.bytes / 1e9:,.1f} GB, ${bill.bytes * DOLLARS_FOR_A_BYTE:,.3f}"


def measure(folder: Path, scale: float = 1.0) -> Iterator[tuple[str, str, str, bool | None]]:
    """What, measured, target, met."""
    with bigquery_emulator(folder) as emulator:
        os.environ.update(emulator.env, XDG_STATE_HOME=str(folder))
        short, _, at_7 = _sent(f"bq://{emulator.dataset()}", 7, folder, unsettled=False)
        model, unsettled, at_365 = _sent(f"bq://{emulator.dataset()}", 365, folder, unsettled=True)
    week, never, year = (
        {key: priced_by.bill(scripts) for key, scripts in sent.items()}
        for priced_by, sent in ((short, at_7), (model, unsettled), (model, at_365))
    )
    for key, bill in year.items():
        (what, target), each = key, bill.of_all_history / model.stored_rows
        measured = f"{_money(bill)} at 365 days; {_money(week[key])} at 7"
        measured += f"; never settled, {_money(never[key])}" if key in never else ""
        if target == _SEARCHES:
            measured += f"; {each:.1f} B for each stored row, and {len(bill.days_read)} days"
        most = {_CONSUMERS: 1, _QUESTIONS: 2}.get(target)
        yield (
            what,
            measured,
            target,
            bill.bytes <= most * week[key].bytes if most else each <= 16 and len(bill.days_read) <= _DAYS_WITH_RESENDS,
        )
