"""URLs as people type them, brought to one form."""

import re

from yarl import URL

from bot.speech.errors import Failure, SpeechError
from bot.speech.providers.guard import literal_address
from bot.speech.providers.provider import Provider

HOSTED_PATHS = {"api.groq.com": "/openai/v1", "openrouter.ai": "/api/v1"}
_VERSION = re.compile(r"/v\d+[a-z0-9]*(/|$)")
_SOCKET_SCHEMES = {"http": "ws", "https": "wss"}


def canonical_url(provider: Provider, typed: str | None) -> str | None:
    text = (typed or "").strip().strip("<>\"'`").strip()
    if not text:
        if provider.url == "required":
            raise SpeechError(Failure.INPUT, f"{provider.label} needs the URL of the server.")
        return None
    url = _parse(provider, text)
    if provider.base and url.origin() == URL(provider.base).origin():
        return None
    if provider.url == "fixed":
        raise SpeechError(Failure.INPUT, f"{provider.label} has a fixed address, so leave the URL out.")
    path = re.sub("/+", "/", url.raw_path).rstrip("/")
    path = re.sub(r"(?i)(/v1)+(?=/|$)", "/v1", path)
    base = _without_route(provider, path)
    if not provider.versioned:
        path = base.removesuffix("/v1")
    elif url.host in HOSTED_PATHS:
        path = HOSTED_PATHS[url.host]
    elif _VERSION.search(base):
        path = base
    elif base == path:  # a whole route with no version in it stays as typed
        path += "/v1"
    return f"{url.origin()}{path}"


def base_url(provider: Provider, canonical: str) -> str:
    url = URL(canonical)
    return f"{url.origin()}{_without_route(provider, url.raw_path.rstrip('/'))}"


def _without_route(provider: Provider, path: str) -> str:
    return next((path[: -len(route)] for route in provider.routes if path.lower().endswith(route)), path)


def _parse(provider: Provider, text: str) -> URL:
    try:
        url = URL(text if "://" in text else f"http://{text.removeprefix('//')}")
    except ValueError:
        url = URL()
    if url.user is not None or url.password is not None or url.query_string:
        raise SpeechError(
            Failure.INPUT, "Leave passwords, keys and anything after ? out of the URL. The key goes in the form."
        )
    host = url.raw_host or ""
    if len(text) > 500 or re.search(r"[\s\\]", text) or not re.fullmatch(r"[\w.:%-]+", host):
        raise SpeechError(Failure.INPUT, "That is not a URL. One looks like https://speech.example.com/v1.")
    if "://" not in text and (url.explicit_port == 443 or (url.explicit_port is None and _is_domain(host))):
        url = url.with_scheme("https")
    if "http" not in provider.schemes:
        url = url.with_scheme(_SOCKET_SCHEMES.get(url.scheme, url.scheme))
    if url.scheme not in provider.schemes:
        starts = " or ".join(f"{scheme}://" for scheme in provider.schemes)
        raise SpeechError(Failure.INPUT, f"The URL of {provider.label} starts with {starts}.")
    return url.with_port(None) if url.is_default_port() else url


def _is_domain(host: str) -> bool:
    return "." in host and literal_address(host) is None and not host.endswith((".local", ".internal", ".lan"))
