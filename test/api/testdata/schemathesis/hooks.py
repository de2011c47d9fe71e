"""Joins Schemathesis to the Go test, which hands it tokens and real ids over two pipes."""

import base64
import hmac
import json
import os
import re
import time
from functools import partial
from typing import Any

import schemathesis
from requests import PreparedRequest
from schemathesis import Case, HookContext, Response
from schemathesis.core.failures import Failure
from schemathesis.core.parameters import ParameterLocation
from schemathesis.openapi.checks import AllowHeaderMismatch, RejectedPositiveData

# Refusals of requests that the document allows, for causes that a schema cannot state.
BEYOND_A_SCHEMA = {
    "a name that the policy or the ledger lacks": r"^There is no |has no fact |must be a run's id|belongs to \w+, and not",
    "a cursor that no page gave": r"^The cursor .* is not from this list|^cursor (must be that of|is not the next of)",
    "a field that depends on the role": r"^(agent|name|key) is missing|is only for the roles? |^A person's delegation",
    "fields that depend on each other": r"^(This names only an age|Say what to erase|A hold covers one|The message is empty)"
    r'|"everything" needs|^Only an approval of the call as it is|^reason names what is to be erased',
    "a time that depends on the clock, or on another": r"^until (must be after|is before)|is earlier than|ahead of the Runtime",
    "a duration's length": r"is more than 100 years|is zero\. Leave it out|both above zero",
    "a number's digits, written out in full": r"at most 100 digits",
    "a length in bytes, where a schema counts characters": r"is longer than \d+ bytes|text of at most \d+ bytes",
    "a boundary, which the policy's own checks read": r"^boundary: ",
    "a site's report, which is signed": r"^A report needs the ledger's key",
}

events = os.fdopen(3, "w", buffering=1)
cues = os.fdopen(4)


@schemathesis.hook
def before_call(context: HookContext, case: Case[Any], kwargs: dict[str, Any]) -> None:
    meta = case.meta
    assert meta is not None
    variable = next(iter(case.path_parameters), None)
    event = {
        "route": case.operation.label,
        "id": str(case.path_parameters[variable]) if variable else "",
        "valid": meta.generation.mode.is_positive,
        "linked": meta.phase.name.value == "stateful",
    }
    print(json.dumps(event), file=events)
    cue = json.loads(cues.readline())

    if cue["token"]:
        kwargs["auth"] = partial(present, cue["token"])
    if cue["id"] and variable and not meta.is_negative_at(ParameterLocation.PATH):
        case.path_parameters[variable] = cue["id"]
    if cue["exact"]:
        case.query.clear()
    # Most cases draw the same key, and would all end at the 422.
    if event["valid"] and "Idempotency-Key" in case.headers:
        case.headers["Idempotency-Key"] = (case.id + case.headers["Idempotency-Key"])[:255]
    if cue["fields"] and isinstance(case.body, dict):
        case.body = cue["fields"] if cue["exact"] else case.body | cue["fields"]
    elif cue["fields"] and cue["exact"]:
        case.body, case.media_type = cue["fields"], "application/json"
    # A wait would be kept, for up to five minutes.
    if event["valid"] and "wait" in case.query:
        case.query["wait"] = "1ms"
    if variable == "sender" and not meta.is_negative_at(ParameterLocation.HEADER):
        kwargs["auth"] = sign


def present(token: str, request: PreparedRequest) -> PreparedRequest:
    """Leaves alone a request that is meant to have no token, or a wrong one."""
    if request.headers.get("Authorization") == "Bearer cue":
        request.headers["Authorization"] = "Bearer " + token
    return request


def sign(request: PreparedRequest) -> PreparedRequest:
    key = base64.b64decode(os.environ["WEBHOOK_SECRET"].removeprefix("whsec_"))
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    assert isinstance(body, bytes)
    name, now = f"msg_{time.time_ns()}", str(int(time.time()))
    signature = base64.b64encode(hmac.digest(key, f"{name}.{now}.".encode() + body, "sha256")).decode()
    request.headers.update({"webhook-id": name, "webhook-timestamp": now, "webhook-signature": "v1," + signature})
    return request


@schemathesis.hook
def after_call(context: HookContext, case: Case[Any], response: Response) -> None:
    print(json.dumps({"route": case.operation.label, "status": response.status_code}), file=events)


@schemathesis.hook
def filter_failure(context: HookContext, failure: Failure, case: Case[Any], response: Response) -> bool:
    if isinstance(failure, RejectedPositiveData) and response.headers.get("content-type") == ["application/problem+json"]:
        return not any(re.search(cause, response.json()["detail"]) for cause in BEYOND_A_SCHEMA.values())
    # DELETE /v1/sites/sync does close a site that is named sync, so Allow is right to list it.
    return not (isinstance(failure, AllowHeaderMismatch) and case.path == "/v1/sites/sync")
