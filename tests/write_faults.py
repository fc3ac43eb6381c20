"""A server in front of the emulator's Storage Write API, which fails when it is told to."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from google.cloud.bigquery_storage_v1 import types

APPEND = "/google.cloud.bigquery.storage.v1.BigQueryWrite/AppendRows"
CODES = grpc.StatusCode


def refusal(*messages):
    errors = [types.RowError(index=index, message=message) for index, message in enumerate(messages)]
    return types.AppendRowsResponse(error={"code": CODES.INVALID_ARGUMENT.value[0]}, row_errors=errors)


class Faults(list):
    """Append to this list: a status or a response answers the next request, which does not reach the emulator."""

    def __init__(self):
        self.connections = []
        """The requests of each."""


@contextmanager
def failing_writes(bigquery, monkeypatch):
    pending = Faults()
    upstream = grpc.insecure_channel(f"127.0.0.1:{bigquery.grpc_port}")

    def append_rows(requests, context):
        pending.connections.append(seen := [])
        for request in requests:
            seen.append(types.AppendRowsRequest.deserialize(request))
            fault = pending.pop(0) if pending else None
            if fault is CODES.OK:
                return
            if isinstance(fault, CODES):
                context.abort(fault, "injected")
            if fault is None:
                yield from upstream.stream_stream(APPEND)(iter([request]))
            else:
                yield types.AppendRowsResponse.serialize(fault)

    server = grpc.server(ThreadPoolExecutor(16))
    service, method = APPEND.lstrip("/").split("/")
    handlers = {method: grpc.stream_stream_rpc_method_handler(append_rows)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    monkeypatch.setenv("BIGQUERY_STORAGE_EMULATOR_HOST", f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    yield pending
    server.stop(0)
    upstream.close()
