"""Static files, served from memory. A name holds a hash of the content, so it is cached for good.

The files in styles/ make one stylesheet, and those in scripts/ one script.
"""

import hashlib
from pathlib import Path

from starlette.responses import Response

PREFIX = "/static/"
_FOLDER = Path(__file__).parents[1] / "static"
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def _joined(pattern: str) -> bytes:
    return b"\n".join(file.read_bytes() for file in sorted(_FOLDER.glob(pattern)))


def _hashed(name: str, content: bytes) -> str:
    stem, _, extension = name.rpartition(".")
    return f"{PREFIX}{stem}.{hashlib.sha256(content).hexdigest()[:10]}.{extension}"


_CONTENTS = {
    "shop.css": _joined("styles/*.css"),
    "shop.js": _joined("scripts/*.js"),
    **{file.relative_to(_FOLDER).as_posix(): file.read_bytes() for file in _FOLDER.rglob("*.svg")},
}
URLS = {name: _hashed(name, content) for name, content in _CONTENTS.items()}
PICTURES = {
    Path(name).stem: url for name, url in sorted(URLS.items()) if name.startswith("pictures/")
}


def picture(name: str) -> str:
    return PICTURES.get(name) or PICTURES["placeholder"]


def serve(path: str) -> Response | None:
    stem, _, rest = path.removeprefix(PREFIX).partition(".")
    extension = rest.rpartition(".")[2]
    if (name := f"{stem}.{extension}") not in URLS:
        return None
    # During a deploy, a page from one gateway may ask another for a version that it lacks.
    keep = "public, max-age=31536000, immutable" if URLS[name] == path else "no-store"
    headers = {"cache-control": keep, "x-content-type-options": "nosniff"}
    return Response(_CONTENTS[name], 200, headers, _TYPES[extension])
