"""The stand-in itself: its settings, its world and its listening socket."""

import base64
import functools
import secrets
from datetime import timedelta

from aiohttp import web

from . import cdn, rest, routing
from . import schema as openapi
from .actions import MemberActions
from .channels import DM, GROUP_DM, Channel
from .clock import now
from .faults import CHAOS, Fault, Hook
from .gateway import Gateway
from .guilds import Entitlement, Guild
from .people import User
from .ratelimits import RateLimits
from .waiting import Waiting


class FakeDiscord(MemberActions, Waiting):
    def __init__(self, schema=None, *, shards=1, message_content=True):
        self.validators = openapi.load(str(schema)) if schema else None

        # Switches that a test may change at any time.
        self.shards = shards
        self.message_content = message_content  # this and the next two are set in the developer portal
        self.members_intent = False
        self.user_installable = True
        self.drop_echoes = False  # no gateway events for the bot's own posts and edits
        self.webhook_voice = self.followup_voice = "keep"  # or "drop" or "refuse" the voice flag
        self.nonce_window = 120.0
        self.interaction_deadline = 3.0
        self.upload_limit = 10 << 20  # in DMs; each guild has its own

        self.users, self.guilds, self.channels, self.webhooks = {}, {}, {}, {}
        self.messages, self.attachments, self.interactions, self.nonces = {}, {}, {}, {}
        self.entitlements, self.commands, self.command_puts = [], [], 0
        self.violations, self.requests, self.post_log = [], [], []
        self.faults, self.hooks = [], []
        self.gateway, self.rate_limits = Gateway(self), RateLimits(self)
        self.bot, self.operator = self.add_user("Earshot", bot=True), self.add_user("operator")
        encoded_id = base64.b64encode(str(self.bot.id).encode()).decode().rstrip("=")
        self.token = f"{encoded_id}.{secrets.token_hex(3)}.{secrets.token_hex(19)}"
        self._dms, self._waiters = {}, set()

    async def __aenter__(self):
        app = web.Application(client_max_size=1 << 30)
        app.router.add_route("*", "/api/v10/{path:.*}", functools.partial(rest.serve, self))
        app.router.add_get("/gateway{slash:/?}", self.gateway.serve)
        app.router.add_get(r"/cdn/attachments/{channel}/{id:\d+}/{name}", functools.partial(cdn.serve, self))
        app.router.add_route("*", "/{path:.*}", self._unknown)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        origin = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.api_url, self.cdn_url = f"http://{origin}/api/v10", f"http://{origin}/cdn"
        self.gateway_url = f"ws://{origin}/gateway"
        return self

    async def __aexit__(self, *exc_info):
        for interaction in self.interactions.values():
            interaction.deadline.cancel()
        for fault in self.faults:
            fault.release(store=False)
        self.gateway.shut()
        await self._runner.cleanup()

    async def _unknown(self, request):
        self.violate(f"unknown route {request.method} {request.path}")
        return web.Response(status=404)

    def violate(self, problem):
        self.violations.append(problem)

    @property
    def env(self):
        return {
            "DISCORD_TOKEN": self.token,
            "EARSHOT_DISCORD_API_URL": self.api_url,
            "EARSHOT_DISCORD_GATEWAY_URL": self.gateway_url,
        }

    @property
    def application_flags(self):
        return self.message_content << 19 | self.members_intent << 15

    @property
    def posts(self):
        """Every public message of the bot's that is still there, oldest first."""
        return [each for each in self.messages.values() if each.from_app and not (each.deleted or each.ephemeral)]

    def requests_to(self, match):
        return list(filter(routing.matcher(match), self.requests))

    def add_user(self, name="user", **fields):
        """See `User` for the fields: `bot`, `locale`, `installed`, `dms_closed` and so on."""
        user = User(name, **fields)
        self.users[user.id] = user
        return user

    def add_guild(self, name="guild", *, joined=True, joined_at=None, **fields):
        """By default the bot joins now if it has ever logged in, and otherwise joined a month ago."""
        guild = Guild(self, name, **fields)
        if joined:
            guild.add_bot(joined_at or now() - timedelta(days=0 if self.gateway.identifies else 30))
        return guild

    def dm(self, user, other=None):
        """A user's DM with the bot, or with another user."""
        people = [user.user, other.user if other else self.bot]
        key = frozenset(people)
        if key not in self._dms:
            self._dms[key] = Channel(self, DM, f"DM of {user.name}", recipients=people)
        return self._dms[key]

    def group_dm(self, *users):
        return Channel(self, GROUP_DM, "group", recipients=[each.user for each in users])

    def add_entitlement(self, sku_id, owner, ends_at=None):
        """`owner` is a guild or a user."""
        return Entitlement(self, sku_id, getattr(owner, "user", owner), ends_at)

    def expire_links(self):
        for attachment in self.attachments.values():
            attachment.expire()

    def fail(self, match, kind, times=1, **details):
        """Fail the next matching requests. Details are `status`, `code` and `retry_after`."""
        self.faults.append(Fault(self, match, [kind], times, **details))
        return self.faults[-1]

    def fail_randomly(self, rate, *, seed=0, match="post", kinds=CHAOS, code=0, **details):
        """Fail a share of requests, each in one of the given ways, until the fault is cancelled."""
        self.faults.append(Fault(self, match, kinds, None, rate=rate, seed=seed, code=code, **details))
        return self.faults[-1]

    def on_request(self, match, callback, *, times=1, after=False):
        """Call (and await) `callback(request)` on arrival, or with `after`, between storing and answering."""
        self.hooks.append(Hook(match, times, callback, after))
        return self.hooks[-1]
