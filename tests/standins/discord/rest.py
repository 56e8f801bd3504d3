"""What every REST request goes through: parsing, the token, rate limits, hooks, faults and its route."""

import inspect
import json
import re
import traceback

from aiohttp import web

from . import routes_directory, routes_interactions, routes_messages, routes_webhooks, schema  # noqa: F401
from .cdn import File
from .errors import Refusal, require
from .routing import Request, resolve


async def serve(discord, http):
    path = "/" + http.match_info["path"]
    route, params = resolve(http.method, path, discord.bot.id)
    request = Request(http.method, path, route, params, dict(http.query), http.headers)
    discord.requests.append(request)
    try:
        response = await _answer(discord, http, request)
    except Refusal as refusal:
        response = _refuse(discord, request, refusal)
    except ConnectionError:  # the sender died while uploading
        response = None
    except Exception:
        discord.violate(f"{request} broke the stand-in or a hook:\n{traceback.format_exc()}")
        response = _reply(400, {"code": 0, "message": "400: Bad Request"})
    discord.changed()
    if response is None:
        if http.transport:
            http.transport.abort()
        return web.Response(status=502)
    request.status = response.status
    return response


def _reply(status, body, headers=None):
    # discord.py takes a 429 without Via for a ban, and a type with a charset for plain text.
    headers = {"Via": "1.1 google", **(headers or {})}
    if body is None:
        return web.Response(status=204, headers=headers)
    return web.Response(status=status, body=json.dumps(body).encode(), content_type="application/json", headers=headers)


def _refuse(discord, request, refusal, headers=None):
    request.status, request.code = refusal.status, refusal.code
    if refusal.malformed:
        discord.violate(f"{request}: {refusal}")
    return _reply(refusal.status, refusal.payload(), headers)


def _server_error(status):
    return web.Response(status=status, text="<html><body>Server error</body></html>", content_type="text/html")


async def _answer(discord, http, request):
    await _admit(discord, http, request)
    if limited := discord.rate_limits.check(request):
        return _reply(429, *limited)
    await _run_hooks(discord, request, after=False)

    fault = next((each for each in discord.faults if each.claims(request)), None)
    kind = request.fault = fault and fault.pick()
    discord.changed()
    if kind == "refuse":
        code = 50013 if fault.code is None else fault.code
        raise Refusal(code, status=fault.status, malformed=False)
    if kind in ("rate_limit", "global_rate_limit"):
        return _reply(429, *discord.rate_limits.block(request, fault.retry_after, kind == "global_rate_limit"))
    if kind == "error":
        return _server_error(fault.status or 500)
    if kind == "hang":
        await fault.released.wait()
    if kind == "drop" or (kind == "hang" and not fault.stores):
        return None

    headers = discord.rate_limits.spend(request)
    try:
        result = request.route.handler(discord, request, **request.params)
    except Refusal as refusal:
        return _refuse(discord, request, refusal, headers)
    response = _reply(200, {} if kind == "no_id" else result, headers)
    await _run_hooks(discord, request, after=True)
    if kind == "store_then_hang":
        await fault.released.wait()
    if kind == "store_then_502":
        return _server_error(502)
    return None if kind == "store_then_drop" else response


async def _admit(discord, http, request):
    if request.route is None:
        raise Refusal(0, "unknown route", status=404, malformed=True)
    if not request.route.has_own_token and http.headers.get("Authorization") != f"Bot {discord.token}":
        raise Refusal(0, "no bot token", status=401, malformed="Authorization" not in http.headers)
    # discord.py itself leaves the header out on webhook and interaction routes.
    if not request.route.has_own_token and not http.headers.get("User-Agent", "").startswith("DiscordBot ("):
        discord.violate(f"{request.name}: the User-Agent must read 'DiscordBot (url, version)'")
    if http.can_read_body:
        await _read_body(http, request)
        if discord.validators:
            schema.check(discord.validators, request)


async def _read_body(http, request):
    if http.content_type == "multipart/form-data":
        text = "{}"
        async for part in await http.multipart():
            data = bytes(await part.read())
            if part.name == "payload_json":
                text = data
                continue
            index = re.fullmatch(r"files\[(\d+)\]", part.name or "")
            require(index and part.filename, f"part {part.name!r} must be files[n], with a file name")
            request.files[index[1]] = File(data, part.filename, part.headers.get("Content-Type"))
    else:
        require(http.content_type == "application/json", f"a body cannot be {http.content_type}")
        text = await http.read()
    try:
        request.json = json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity
    except ValueError:
        raise Refusal(50109) from None


async def _run_hooks(discord, request, after):
    for hook in list(discord.hooks):
        if hook.after == after and hook.claims(request) and inspect.isawaitable(result := hook.callback(request)):
            await result
