"""The console's pages, on the store of the desk's benchmark. The console keeps no answers, and each is asked once."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from benchmarks.desk import backlog, timed


def pages(store: Path) -> list[tuple[str, str, str, bool | None]]:
    found = timed("rejections", "--limit", 1, "--store", store).answer
    record = found["records"][0]["recordId"]
    paths = {
        "list": "/rejections",
        "list, page 200": "/rejections?page=200",
        "list by reason and owner": "/rejections?reason=currency&owner=payments-producers",
        "search": "/rejections?search=e1234",
        "one record": f"/record?id={record}",
        "preview of replaying one event": f"/replay?record={record}",
        "preview of discarding one record": f"/discard?record={record}",
        "runs": "/runs",
        "drift": "/drift",
        "audit": "/audit",
    }
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def seconds(url: str) -> float:
        start = perf_counter()
        with browser.open(url) as response:
            response.read()
        return perf_counter() - start

    command = [sys.executable, "-m", "eventgate_ops", "console", "--store", str(store), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            taken = {f"overview, with {found['openRecords']:,} open": seconds(url)}
            taken |= {name: seconds(urljoin(url, path)) for name, path in paths.items()}
            whole = seconds(urljoin(url, "/replay?all=1"))
        finally:
            server.terminate()
    return [
        *((f"console: {name}", f"{time:.2f} s", "1 s", time <= 1) for name, time in taken.items()),
        ("console: preview of replaying them all, which judges each", f"{whole:.1f} s", "", None),
    ]


def measure(folder: Path, scale: float = 1.0) -> list[tuple[str, str, str, bool | None]]:
    """What, measured, target, met."""
    return pages(backlog(folder, scale)[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for line in measure(Path(scratch), float(sys.argv[1]) if sys.argv[1:] else 1.0):
            print(*line, sep=" | ")
