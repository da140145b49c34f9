"""Optimistic concurrency and idempotency keys for staff's forms.

Beside each field, a form carries the value that it was opened with (`was_NAME`). Only a changed
field is saved, and only over that value. `sent_NAME` is the value of a save that got no answer.
After a failure the form keeps what was typed, says beside each changed field what became of it,
and shows the current values in the others.
"""

from collections.abc import Collection, Mapping
from hashlib import sha256
from secrets import token_hex

import orjson

from shop_chassis.i18n import N_
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import Message
from shop_gateway.pages.request import PageRequest

SAVED = Message(N_("This was saved."))
NOT_SAVED = Message(N_("This was not saved."))
UNKNOWN = Message(N_("This may or may not have been saved. Save again to be sure."))
CHANGED = Message(
    N_("This was not saved, since it has been changed meanwhile. Save again to replace that.")
)
RESET = Message(
    N_("Your earlier save may have gone through. This is the present value: change it if need be.")
)


def new_form_id() -> str:
    return token_hex(12)


def idempotency_key(request: PageRequest, *content: object) -> str:
    """The key stays the same when a form is resent with the same content.

    A form that is shown again carries its last key as its id, and other content derives the next
    key from that. So going back to earlier content is a new request, and not a retry.
    """
    form_id = request.form.value("form_id") or new_form_id()
    ending = _digest([request.scope["path"], content])
    if not form_id.endswith(ending):
        form_id = request.form.data["form_id"] = _digest(form_id) + ending
    return f"{request.customer.customer_id}:{_digest(form_id)}"


def _digest(value: object) -> str:
    return sha256(orjson.dumps(value)).hexdigest()[:32]


def changed_fields(form: Form, names: Collection[str]) -> dict[str, str]:
    """A field whose last save had no answer counts too, even if it is back at its old value."""
    typed = form.data
    return {
        name: typed[name]
        for name in names
        if name in typed
        and (typed[name].strip() != typed.get(f"was_{name}") or f"sent_{name}" in typed)
    }


def expected_values(form: Form, names: Collection[str]) -> dict[str, str]:
    """What a save may replace. Typing the old value back replaces what was sent before."""
    expected = {}
    for name in names:
        if (was := form.data.get(f"was_{name}")) is not None:
            typed_back = form.value(name).strip() == was
            expected[name] = form.value(f"sent_{name}", was) if typed_back else was
    return expected


def note_failure(
    form: Form, changed: Collection[str], saved: Collection[str], unknown: Collection[str]
) -> None:
    for name in changed:
        if name in saved:
            form.notes[name] = SAVED
            form.data[f"was_{name}"] = form.value(name).strip()
            form.data.pop(f"sent_{name}", None)
        elif name in unknown:
            form.errors[name] = UNKNOWN
            form.data.setdefault(f"sent_{name}", form.value(name).strip())
        else:
            form.errors[name] = UNKNOWN if f"sent_{name}" in form.data else NOT_SAVED


def refresh(form: Form, now: Mapping[str, str], stale: Collection[str] | None = None) -> set[str]:
    """Fill a form from the current values, and return the fields that now start from those.

    What was typed stays. `stale` names the fields that someone else has changed, where that is not
    simply those which differ.
    """
    typed, changed = form.data, changed_fields(form, now)
    if stale is None:
        stale = [name for name in now if now[name] != typed.get(f"was_{name}")]
    conflict = form.problem is not None and form.problem.cause == "edit-conflict"
    if conflict or "form_id" not in typed:
        typed["form_id"] = new_form_id()
    refreshed = set()
    for name, value in now.items():
        if name not in changed:
            typed[name] = value
        elif conflict and name in stale:
            form.errors[name], form.current[name] = CHANGED, value
            typed.pop(f"sent_{name}", None)
        else:
            continue
        typed[f"was_{name}"] = value
        refreshed.add(name)
    return refreshed
