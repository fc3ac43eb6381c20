"""From a contract's `secret` to its text. No message here holds that text."""

import functools
import os
from typing import Any

from eventgate.support import locations
from eventgate.support.errors import InvalidInput, RunFailed

MIN_CHARACTERS = 32
EMULATOR = "SECRET_MANAGER_EMULATOR_HOST"


def secret_text(reference: str) -> bytes:
    """Without the white space around it: an editor or `echo` adds a line break that a variable does not have."""
    kind, _, name = reference.partition(":")
    try:
        data = _from_environment(name) if kind == "env" else _from_file(name) if kind == "file" else _managed(name[2:])
        text = data.decode("utf-8-sig").strip()
    except UnicodeError:
        raise InvalidInput(f"the secret {reference} is not text; save it as UTF-8") from None
    if len(text) < MIN_CHARACTERS:
        raise InvalidInput(
            f"the secret {reference} has fewer than {MIN_CHARACTERS} characters; make one with `openssl rand -hex 32`"
        )
    return text.encode()


def _from_environment(name: str) -> bytes:
    if not os.environ.get(name):
        raise InvalidInput(f"this needs the contract's secret; set the environment variable {name}")
    return os.environ[name].encode()


def _from_file(location: str) -> bytes:
    try:
        return _from_bucket(location) if locations.is_remote(location) else locations.read_bytes(location)
    except OSError as error:
        raise InvalidInput(f"this needs the contract's secret, and cannot read {location}: {error.strerror}") from error


_from_bucket = functools.cache(locations.read_bytes)


@functools.cache
def _managed(version: str) -> bytes:
    """A numbered version never changes."""
    from google.api_core import exceptions
    from google.auth.exceptions import GoogleAuthError

    try:
        return _client().access_secret_version(name=version).payload.data
    except (exceptions.NotFound, exceptions.PermissionDenied, exceptions.FailedPrecondition) as error:
        raise InvalidInput(f"this needs the contract's secret, and cannot read {version}: {error.message}") from error
    except (exceptions.GoogleAPIError, GoogleAuthError) as error:
        raise RunFailed(f"reading the secret {version} failed: {error}") from error


def _client() -> Any:
    import grpc
    from google.cloud.secretmanager import SecretManagerServiceClient as Client

    if emulator := os.environ.get(EMULATOR):
        return Client(transport=Client.get_transport_class("grpc")(channel=grpc.insecure_channel(emulator)))
    return Client()
