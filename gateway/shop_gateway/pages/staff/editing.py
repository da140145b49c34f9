"""A form that changes something which others may be changing too.

Beside each field it carries what the field held when it was opened (`was_NAME`). Only what differs
is saved, and only over that value. After a failure the form keeps what was typed, says beside each
changed field what became of it, and takes the present values for the others.
"""

from collections.abc import Collection, Mapping
from hashlib import sha256
from secrets import token_hex

import orjson

from shop_gateway.pages.forms import Form
from shop_gateway.pages.visit import Visit

SAVED = "This was saved."
NOT_SAVED = "This was not saved."
UNKNOWN = "This may or may not have been saved. Save again to be sure."
CHANGED = "This was not saved, since it has been changed meanwhile. Save again to replace that."
RESET = "Your earlier save may have gone through. This is the present value: change it if need be."


def new_form_id() -> str:
    return token_hex(12)


def key_of(visit: Visit, *meaning: object) -> str:
    """The idempotency key, which is the same when a form is sent again with the same meaning.

    A form that is shown again carries its last key as its id, and another meaning derives the next
    key from that. So going back to an earlier meaning is a new request, and not a repeat.
    """
    form_id = visit.form.value("form_id") or new_form_id()
    ending = _digest([visit.scope["path"], meaning])
    if not form_id.endswith(ending):
        form_id = visit.form.typed["form_id"] = _digest(form_id) + ending
    return f"{visit.customer.customer_id}:{_digest(form_id)}"


def _digest(value: object) -> str:
    return sha256(orjson.dumps(value)).hexdigest()[:32]


def changed_fields(form: Form, names: Collection[str]) -> dict[str, str]:
    """A field whose last save had no answer counts too, even if it is back at its old value."""
    typed = form.typed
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
        if (was := form.typed.get(f"was_{name}")) is not None:
            typed_back = form.value(name).strip() == was
            expected[name] = form.value(f"sent_{name}", was) if typed_back else was
    return expected


def note_failure(
    form: Form, changed: Collection[str], saved: Collection[str], unknown: Collection[str]
) -> None:
    for name in changed:
        if name in saved:
            form.notes[name] = SAVED
            form.typed[f"was_{name}"] = form.value(name).strip()
            form.typed.pop(f"sent_{name}", None)
        elif name in unknown:
            form.errors[name] = UNKNOWN
            form.typed.setdefault(f"sent_{name}", form.value(name).strip())
        else:
            form.errors[name] = UNKNOWN if f"sent_{name}" in form.typed else NOT_SAVED


def refresh(form: Form, now: Mapping[str, str], stale: Collection[str] | None = None) -> set[str]:
    """Fill a form from the present values, and return the fields that now start from those.

    What was typed stays. `stale` names the fields that someone else has changed, where that is not
    simply those which differ.
    """
    typed, changed = form.typed, changed_fields(form, now)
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
            form.errors[name], form.present[name] = CHANGED, value
            typed.pop(f"sent_{name}", None)
        else:
            continue
        typed[f"was_{name}"] = value
        refreshed.add(name)
    return refreshed
