"""Static files. A file's URL holds a hash of its content, so browsers may cache it for good.

They are served from memory, which takes the gateway 0.12 ms of CPU for a picture. Starlette's
StaticFiles reads each one in a thread and takes 1.5 ms, and a first visit loads dozens.
"""

import hashlib
import re
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response

PREFIX = "/static/"
_FOLDER = Path(__file__).parents[1] / "static"
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HASH = re.compile(r"\.[0-9a-f]{10}(?=\.)")


def _url(name: str, content: bytes) -> str:
    stem, _, extension = name.rpartition(".")
    return f"{PREFIX}{stem}.{hashlib.sha256(content).hexdigest()[:10]}.{extension}"


_CONTENTS = {
    file.relative_to(_FOLDER).as_posix(): file.read_bytes()
    for extension in _TYPES
    for file in _FOLDER.rglob(f"*.{extension}")
}
URLS = {name: _url(name, content) for name, content in _CONTENTS.items()}
PICTURES = {
    Path(name).stem: url for name, url in sorted(URLS.items()) if name.startswith("pictures/")
}


def picture(name: str) -> str:
    return PICTURES.get(name) or PICTURES["placeholder"]


def serve(path: str) -> Response:
    if (name := _HASH.sub("", path.removeprefix(PREFIX))) not in URLS:
        raise HTTPException(404, "There is no such page")
    # During a deploy, a page from one gateway may ask another for a version that it lacks.
    keep = "public, max-age=31536000, immutable" if URLS[name] == path else "no-store"
    headers = {"cache-control": keep, "x-content-type-options": "nosniff"}
    return Response(_CONTENTS[name], 200, headers, _TYPES[name.rpartition(".")[2]])
