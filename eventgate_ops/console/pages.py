"""The pages that show the store. A GET never writes."""

from datetime import timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug import Response

from eventgate.contract.reasons import catalogue
from eventgate.support.errors import RunFailed
from eventgate_ops.console import filters
from eventgate_ops.console.chart import chart_of
from eventgate_ops.console.filters import PAGE_SIZE
from eventgate_ops.console.settings import current
from eventgate_ops.inspection import pending, traffic
from eventgate_ops.inspection.evidence import evidence
from eventgate_ops.inspection.health import health_from
from eventgate_ops.inspection.record_search import MOST_FOUND, UnknownRecord, look_up
from eventgate_ops.inspection.status import status_and_pending
from eventgate_ops.render.masking import Masking
from eventgate_ops.runs.queue import RunQueue
from eventgate_ops.runs.summary import summaries
from eventgate_ops.schema.held_drift import held_drift

blueprint = Blueprint("pages", __name__)

_PERIODS = {"1h": timedelta(hours=1), "24h": timedelta(days=1), "7d": timedelta(days=7), "all": None}


@blueprint.get("/")
def overview() -> str:
    store, scope = current().store, current().scope
    period = next((name for name in _PERIODS if name == request.args.get("period")), "all")
    with store.reading():
        status, open_ = status_and_pending(store, scope, exact=current().exact)
        arrived = traffic.over_time(store, scope, _PERIODS[period])
        health = health_from(store, status, open_, RunQueue(store).runs().values(), store.existing().contract)
    return render_template(
        "overview.html",
        settled_at=status["settledAt"],
        status=status,
        pending=open_,
        chart=chart_of(arrived),
        last_window_end=arrived.last_window_end,
        periods=_PERIODS,
        period=period,
        problems=health["problems"],
    )


@blueprint.get("/rejections")
def rejections() -> tuple[str, int]:
    store, asked, page, mistakes = current().store, filters.requested(), filters.page_number(), filters.mistakes()
    with store.reading():
        contract = store.existing().contract
        settled = current().settled()
        selection = filters.in_force(asked, settled)
        found = pending.summary(store, selection, contract=contract, settled=settled)
        offset = (page - 1) * PAGE_SIZE
        rows = (
            pending.page(store, selection, limit=PAGE_SIZE, offset=offset, settled=settled)
            if found["openRecords"] > offset and not mistakes
            else []
        )
    known = catalogue(contract).values()
    html = render_template(
        "rejections.html",
        settled_at=found["settledAt"],
        pending=found,
        rows=rows,
        mistakes=mistakes,
        selection=selection,
        chosen=filters.arguments(asked) | ({"partly": ["1"]} if request.args.get("partly") == "1" else {}),
        whole_id=(selection.records, selection.events) != (asked.records, asked.events),
        reasons=sorted({*(one.code for one in known), *(one["reason"] for one in found["groups"]), *asked.reasons}),
        owners=sorted(
            filter(None, {*(one.owner for one in known), *(one["owner"] for one in found["owners"]), *asked.owners})
        ),
        page=page,
        more=found["openRecords"] > offset + PAGE_SIZE,
    )
    return html, 400 if mistakes else 200


@blueprint.route("/record", methods=["GET", "POST"])
def record() -> str | Response:
    """A POST shows the payload unmasked, which is audited. A GET also takes an event id, or a part of an id."""
    store, viewer = current().store, current().actor if request.method == "POST" else None
    try:
        found = evidence(store, request.args.get("id", ""), viewer=viewer, exact=current().exact, excerpt_length=200)
    except UnknownRecord:
        if viewer is not None:
            raise
        return _looked_up(filters.id_in("id"))
    return render_template(
        "record.html",
        settled_at=found["settledAt"],
        record=found,
        group=[found, *found["peers"]],
        unmasked=viewer is not None,
    )


def _looked_up(text: str) -> str | Response:
    store = current().store
    found = look_up(store, text)
    if len({one.event_id or (one.record_id,) for one in found}) == 1:
        return redirect(url_for("pages.record", id=found[0].record_id))
    masking = Masking.of(store.existing())
    return render_template("found.html", text=text, found=found, masking=masking, more=len(found) == MOST_FOUND)


@blueprint.get("/runs")
def runs() -> str:
    store, page = current().store, filters.page_number()
    queue, counted, paused, outage = RunQueue(store), [], False, None
    try:
        with store.reading():
            found, paused = summaries(queue.runs().values()), queue.paused()
            counted = store.traffic.by_run(current().scope, limit=PAGE_SIZE + 1, offset=(page - 1) * PAGE_SIZE)
    except RunFailed as error:
        found, outage = summaries(queue.runs(journal_only=True).values()), str(error)
    return render_template(
        "runs.html",
        unfinished=[run for run in found if run["state"] not in ("succeeded", "launched", "cancelled")],
        known={run["runId"]: run for run in found},
        counted=counted[:PAGE_SIZE],
        paused=paused,
        outage=outage,
        page=page,
        more=len(counted) > PAGE_SIZE,
    )


@blueprint.get("/drift")
def drift() -> str:
    return render_template("drift.html", drift=held_drift(current().store, scope=current().scope))


@blueprint.get("/audit")
def audit() -> str:
    page = filters.page_number()
    chosen = {name: text for name in ("actor", "reference") if (text := request.args.get(name, "").strip())}
    entries = current().store.audit.entries(
        actor=chosen.get("actor"),
        reference=chosen.get("reference"),
        limit=PAGE_SIZE + 1,
        offset=(page - 1) * PAGE_SIZE,
    )
    more = len(entries) > PAGE_SIZE
    return render_template("audit.html", entries=entries[:PAGE_SIZE], chosen=chosen, page=page, more=more)
