"""The table of routes, and the record kept of each request."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .errors import Refusal, require

ROUTES = []
# The routes that make a message, which the matcher "post" stands for.
POSTS = {"create_message", "execute_webhook", "followup"}


@dataclass
class Route:
    method: str
    template: str
    handler: Callable
    pattern: re.Pattern

    @property
    def has_own_token(self):
        return "_token}" in self.template


def route(method, template):
    """Register `handler(discord, request, **path_parameters)`. Its name is the route's name."""

    def group(match):
        return f"(?P<{match[1]}>" + (r"\d+)" if match[1].endswith("_id") else "[^/]+)")

    def register(handler):
        ROUTES.append(Route(method, template, handler, re.compile(re.sub(r"\{(\w+)\}", group, template))))
        return handler

    return register


def resolve(method, path, application_id):
    """The route and its parameters. An interaction's webhook differs from others only by its id."""
    for candidate in ROUTES:
        if candidate.method == method and (match := candidate.pattern.fullmatch(path)):
            params = {key: int(value) if key.endswith("_id") else value for key, value in match.groupdict().items()}
            if params.pop("application_id", application_id) == application_id != params.get("webhook_id"):
                return candidate, params
    return None, {}


@dataclass(eq=False)
class Request:
    method: str
    path: str
    route: Route | None
    params: dict
    query: dict
    headers: dict
    json: dict | list = field(default_factory=dict)
    files: dict = field(default_factory=dict)  # File objects by the n of files[n]
    at: float = field(default_factory=time.perf_counter)
    status: int | None = None
    code: int | None = None
    fault: str | None = None

    def __repr__(self):
        outcome = " ".join(str(each) for each in (self.status, self.code, self.fault) if each)
        return f"<{self.method} {self.route.template if self.route else self.path} {outcome or 'pending'}>"

    @property
    def name(self):
        return self.route and self.route.handler.__name__

    def flag(self, name):
        return self.query.get(name, "").lower() in ("1", "true")

    def number(self, name, default=None):
        if name not in self.query:
            return default
        require(self.query[name].isdigit(), f"{name} must be a whole number")
        return int(self.query[name])

    def limit(self, default, most=100):
        limit = self.number("limit", default)
        require(1 <= limit <= most, f"limit must be 1-{most}")
        return limit


def matcher(match):
    """A predicate on requests, from a route's name, "post", a method, "METHOD path-regex" or a predicate."""
    if callable(match):
        return match
    if match == "post":
        return lambda request: request.name in POSTS
    method, _, path = match.partition(" ")
    if method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        return lambda request: request.method == method and bool(re.search(path, request.path))
    names = sorted(each.handler.__name__ for each in ROUTES)
    assert match in names, f"no route is called {match!r}; there are {names}"
    return lambda request: request.name == match


def found(thing, code):
    if not thing:
        raise Refusal(code)
    return thing
