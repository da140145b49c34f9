"""Responses for pages: redirects, error pages, and the headers that they all carry."""

from urllib.parse import urlencode

from starlette.responses import Response

from shop_gateway.pages.cookies import Cookies
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.views import View
from shop_gateway.problems import Problem

_SECURITY_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
    (b"referrer-policy", b"same-origin"),
]
_HSTS = b"strict-transport-security", b"max-age=31536000"


def redirect(path: str, **query: str) -> Response:
    return Response(None, 303, {"location": f"{path}?{urlencode(query)}" if query else path})


def page(request: PageRequest, view: View) -> Response:
    response = Response(view.render(request), view.status, media_type="text/html")
    if problem := request.form.problem:
        response.status_code = problem.status
        for name in problem.headers.keys() & {"allow", "retry-after"}:
            response.headers[name] = problem.headers[name]
    return response


def failure(request: PageRequest, problem: Problem) -> Response:
    if problem.cause in ("not-signed-in", "account-needed"):
        return redirect("/sign-in", next=request.here)
    note_problem(request, problem)
    return page(request, View("error.html", problem=request.form.problem))


def note_problem(request: PageRequest, problem: Problem) -> None:
    request.form.problem = problem.for_request(request.scope)
    if dependency := problem.extra.get("dependency"):
        request.degraded.add(dependency)


def finish(request: PageRequest, response: Response, cookies: Cookies, *, public: bool) -> Response:
    # Even a public page holds this browser's CSRF token, so no shared cache may keep it.
    anonymous = public and not request.token and response.status_code == 200
    headers = response.raw_headers
    headers.append((b"cache-control", b"private, no-cache" if anonymous else b"no-store"))
    headers += _SECURITY_HEADERS
    if request.csrf_is_new:
        cookies.set_csrf(response, request.csrf)
    for name, value in request.new_cookies.items():
        cookies.set(response, name, value)
    if cookies.secure:
        headers.append(_HSTS)
    if request.degraded:
        headers.append((b"x-degraded", ",".join(sorted(request.degraded)).encode()))
    return response
