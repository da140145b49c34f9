"""How a page leaves: the headers that every one carries, redirects and error pages."""

from urllib.parse import urlencode

from starlette.responses import Response

from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit
from shop_gateway.problems import Problem

_SAFETY = [
    (
        b"content-security-policy",
        b"default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]
_HTTPS_ONLY = b"strict-transport-security", b"max-age=31536000"


def redirect(path: str, **query: str) -> Response:
    return Response(None, 303, {"location": f"{path}?{urlencode(query)}" if query else path})


def page(visit: Visit, view: View) -> Response:
    response = Response(view.render(visit), view.status, media_type="text/html")
    if problem := visit.form.problem:
        response.status_code = problem.status
        for name in problem.headers.keys() & {"allow", "retry-after"}:
            response.headers[name] = problem.headers[name]
    return response


def failure(visit: Visit, problem: Problem) -> Response:
    if problem.cause in ("not-signed-in", "account-needed"):
        return redirect("/sign-in", next=visit.here)
    note(visit, problem)
    return page(visit, View("error.html", problem=visit.form.problem))


def note(visit: Visit, problem: Problem) -> None:
    visit.form.problem = problem.for_request(visit.scope)
    if dependency := problem.extra.get("dependency"):
        visit.degraded.add(dependency)


def finish(visit: Visit, response: Response, *, public: bool, secure: bool) -> Response:
    # Even a public page holds this browser's CSRF token, so no shared cache may keep it.
    anonymous = public and not visit.token and response.status_code == 200
    headers = response.raw_headers
    headers.append((b"cache-control", b"private, no-cache" if anonymous else b"no-store"))
    headers += _SAFETY
    headers += visit.set_cookies
    if secure:
        headers.append(_HTTPS_ONLY)
    if visit.degraded:
        headers.append((b"x-degraded", ",".join(sorted(visit.degraded)).encode()))
    return response
