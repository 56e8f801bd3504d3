"""Rate-limit headers, buckets, and the check that the bot heeds them."""

import time

GLOBAL = "global"


class RateLimits:
    def __init__(self, discord):
        self.discord = discord
        self.rules = {}
        # A request that comes this soon after a warning may have been on its way already.
        # Set it to math.inf when several processes post to one channel: they cannot hear each other's.
        self.grace = 0.25
        self._windows, self._blocked, self._warned = {}, {}, {}

    def enforce(self, limit=5, per=5.0, routes=("create_message", "edit_message", "execute_webhook")):
        """Allow `limit` requests every `per` seconds on each of these routes, per channel or webhook."""
        self.rules |= dict.fromkeys(routes, (limit, per))

    def _bucket(self, request):
        return request.name, next(iter(request.params.values()), None)

    def _warn(self, key, request, until):
        # discord.py and a sender beside it share the limits, but only one of them hears each warning.
        listener = key, request.headers.get("User-Agent")
        if self._warned.get(listener, (0, 0))[1] < until - 0.001:
            self._warned[listener] = time.perf_counter(), until

    def block(self, request, seconds, is_global):
        key = GLOBAL if is_global else self._bucket(request)
        self._blocked[key] = time.perf_counter() + seconds
        return self._too_many(key, request)

    def check(self, request):
        """The body and headers of a 429, if this request has earned one."""
        keys = [self._bucket(request)] + ([] if request.route.has_own_token else [GLOBAL])
        for key in keys:
            # Timers may fire a little early.
            if self._blocked.get(key, 0) - time.perf_counter() > 0.005:
                since, until = self._warned.get((key, request.headers.get("User-Agent")), (0, 0))
                if since + self.grace < request.at < until:
                    self.discord.violate(
                        f"{request.name} was sent {until - request.at:.2f} s before its rate limit ended"
                    )
                return self._too_many(key, request)
        return None

    def _too_many(self, key, request):
        until = self._blocked[key]
        self._warn(key, request, until)
        wait = round(max(until - time.perf_counter(), 0) + 0.001, 3)
        headers = {
            "Retry-After": str(int(wait) + 1),
            "X-RateLimit-Scope": "global" if key == GLOBAL else "user",
        }
        if key == GLOBAL:
            headers["X-RateLimit-Global"] = "true"
        else:
            headers |= self._headers(request, self.rules.get(request.name, (5,))[0], 0, wait)
        return {
            "message": "You are being rate limited.",
            "retry_after": wait,
            "global": key == GLOBAL,
        }, headers

    def spend(self, request):
        """Count the request against its bucket, and give the headers for its answer."""
        if request.name not in self.rules:
            return self._headers(request, 1000, 999, 1.0)
        (limit, per), key, moment = self.rules[request.name], self._bucket(request), time.perf_counter()
        ends, used = self._windows.get(key, (0, 0))
        if moment >= ends or used >= limit:
            ends, used = moment + per, 0
        self._windows[key] = ends, used + 1
        if used + 1 == limit:
            self._blocked[key] = ends
            self._warn(key, request, ends)
        return self._headers(request, limit, limit - used - 1, ends - moment)

    def _headers(self, request, limit, remaining, reset_after):
        return {
            "X-RateLimit-Bucket": request.name,
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(remaining),
            "X-RateLimit-Reset": f"{time.time() + reset_after:.3f}",
            "X-RateLimit-Reset-After": f"{reset_after:.3f}",
        }
