"""One interaction, from its dispatch to the bot's last follow-up."""

import asyncio
import secrets
import time

from . import permissions
from .channels import DM
from .clock import snowflake
from .errors import possible
from .forms import Resolved

COMMAND, COMPONENT, AUTOCOMPLETE, MODAL_SUBMIT = 2, 3, 4, 5
IN_GUILD, IN_BOT_DM, IN_OTHER_DM = 0, 1, 2
TOKEN_LIFETIME = 15 * 60


def context_of(channel):
    if channel.guild:
        return IN_GUILD
    return IN_BOT_DM if channel.type == DM and channel.discord.bot in channel.recipients else IN_OTHER_DM


def installations(user, channel):
    """The installs through which this user can reach the app here."""
    owners = {"1": str(user.id)} if user.installed else {}
    if channel.guild and channel.guild.me:
        owners["0"] = str(channel.guild.id)
    elif context_of(channel) == IN_BOT_DM:
        owners["0"] = "0"
    return owners


class Interaction:
    def __init__(self, type, user, channel, data, owners, source=None):
        self.discord, self.type, self.user, self.channel = channel.discord, type, user, channel
        self.data, self.owners = data, owners
        self.source = source  # the message whose component started this
        self.id, self.token = snowflake(), secrets.token_urlsafe(96)
        self.upload_limit = max(user.upload_limit, channel.upload_limit)
        self.forced_ephemeral = "0" not in owners and not channel.allows(user, "use_external_apps")
        self.message_type = {1: 20, 2: 23, 3: 23}.get(data.get("type"), 0)
        self.callback_type = self.callback_request = self.original = self.modal = self.choices = None
        self.responses = []  # every message written or edited through this interaction, placeholders aside
        self.followups = []
        self.log_position = len(self.discord.post_log)
        self.sent_at = self.acknowledged_at = self.deadline = None
        self._expired = False

    def __repr__(self):
        name = self.data.get("name") or self.data.get("custom_id")
        return f"<Interaction {name!r} callback={self.callback_type} {self.modal or self.responses}>"

    @property
    def expired(self):
        return self._expired or time.perf_counter() - self.sent_at > TOKEN_LIFETIME

    def expire(self):
        """End the token's 15 minutes now."""
        self._expired = True

    @property
    def text(self):
        """What all the responses say now."""
        return "\n".join(message.text for message in self.responses if not message.deleted)

    async def acknowledged(self):
        """Wait for the callback, or for the deadline to pass."""
        patience = self.discord.interaction_deadline + 10
        await self.discord.until(lambda: self.callback_type or self._expired, patience, what=self)
        return self

    async def answer(self, timeout=10):
        """The first response that is not a placeholder."""
        await self.acknowledged()
        assert self.callback_type, f"{self} was not acknowledged in time{self.discord.report()}"
        assert not self.modal, f"the answer was a form: {self.modal}"
        return (await self.discord.until(lambda: self.responses, timeout, what=self))[0]

    async def wait_for(self, match, timeout=10):
        """The response that satisfies a predicate, or holds (or held) some text in any letter case."""

        def matches(message):
            if callable(match):
                return match(message)
            # What the clicked message said at the click is no response, so it is skipped.
            earlier = [each.text for each in message.edits if each.replaced_at > self.sent_at]
            texts = [*earlier[message is self.source :], message.text]
            return any(match.casefold() in text.casefold() for text in texts)

        return await self.discord.until(
            lambda: next(filter(matches, self.responses), None),
            timeout,
            what=lambda: f"{match!r} from {self}",
        )

    async def submit(self, values=None, *, wait=True):
        """Submit the modal. Keys are labels or custom ids; fields left out keep their defaults."""
        possible(self.modal, f"{self} did not open a form")
        resolved = Resolved(self.user, self.channel)
        data = {"custom_id": self.modal.custom_id, "components": self.modal.filled(values or {}, resolved)}
        submission = Interaction(
            MODAL_SUBMIT, self.user, self.channel, data | resolved.payload(), self.owners, self.source
        )
        return await submission.send(wait)

    async def send(self, wait):
        discord, guild = self.discord, self.channel.guild
        route = guild if guild and guild.me else None
        listeners = [(each, each.connection) for each in discord.gateway.live if each.serves(route)]
        possible(listeners, "the bot is not connected")
        discord.interactions[self.token] = self
        self.sent_at = time.perf_counter()
        discord.gateway.dispatch("INTERACTION_CREATE", self.payload(), route)
        self.deadline = asyncio.get_running_loop().call_later(discord.interaction_deadline, self._miss, listeners)
        return await self.acknowledged() if wait else self

    def _miss(self, listeners):
        self._expired = True
        sabotaged = any(each.fault and self.token in each.path for each in self.discord.requests)
        if not sabotaged and all(session.connection is connection for session, connection in listeners):
            self.discord.violate(f"{self} was not acknowledged within {self.discord.interaction_deadline} s")
        self.discord.changed()

    def acknowledge(self, callback_type, request):
        self.callback_type, self.callback_request = callback_type, request
        self.acknowledged_at = time.perf_counter()
        self.deadline.cancel()

    def record(self, message):
        if message not in self.responses:
            self.responses.append(message)
        return message

    def metadata(self):
        return {
            "id": str(self.id),
            "type": self.type,
            "user": self.user.payload(),
            "authorizing_integration_owners": self.owners,
        }

    def payload(self):
        discord, channel, guild = self.discord, self.channel, self.channel.guild
        entitled = [each for each in discord.entitlements if each.owner in (self.user, guild)]
        joined = guild and guild.me
        payload = {
            "id": str(self.id),
            "application_id": str(discord.bot.id),
            "type": self.type,
            "token": self.token,
            "version": 1,
            "data": self.data,
            "channel": channel.payload(),
            "locale": self.user.locale,
            "context": context_of(channel),
            "authorizing_integration_owners": self.owners,
            "attachment_size_limit": self.upload_limit,
            "app_permissions": str(permissions.in_channel(channel, discord.bot) if joined else permissions.APP_IN_DM),
            "entitlements": [each.payload() for each in entitled if not each.deleted and not each.ended],
            **channel.location(),
            **({"message": self.source.payload()} if self.source else {}),
        }
        if guild is None:
            return payload | {"user": self.user.payload()}
        held = {"permissions": str(permissions.in_channel(channel, self.user))}
        return payload | {
            "guild": {"id": str(guild.id), "locale": guild.locale, "features": []},
            "guild_locale": guild.locale,
            "member": guild.members[self.user.id].payload() | held,
        }
