"""The gateway connection: intents, shards, loading the cogs and registering their commands."""

import hashlib
import json
import logging
from collections.abc import Awaitable, Callable

import discord
from discord import app_commands
from discord.ext import commands
from yarl import URL

from bot.errors import SetupError
from bot.messages.parts import Action
from bot.messages.translator import Translator
from bot.policy.permissions import INVITE
from bot.services import Services
from db import instance

log = logging.getLogger(__name__)

EXTENSIONS = (
    "cogs.interactions",
    "cogs.listening",
    "cogs.catch_up",
    "cogs.lifecycle",
    "cogs.generate",
    "cogs.transcribe",
    "cogs.search",
    "cogs.config",
    "cogs.personal",
    "cogs.persona",
    "cogs.status",
    "cogs.help",
)
_INTENT_IS_OFF = (
    "The Message Content intent is off, so the bot cannot see voice notes in servers. Turn it on at "
    "https://discord.com/developers/applications (Bot > Privileged Gateway Intents), or set "
    "EARSHOT_MESSAGE_CONTENT=false to transcribe only on request and in direct messages."
)

ButtonHandler = Callable[..., Awaitable[None]]


class Earshot(commands.AutoShardedBot):
    def __init__(self, services: Services) -> None:
        settings = services.settings
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # voice messages need no voice connection
        discord.http.Route.BASE = settings.discord_api_url
        if settings.discord_gateway_url:
            discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = URL(settings.discord_gateway_url)
        intents = discord.Intents(
            guilds=True,
            messages=True,
            message_content=settings.message_content,
            auto_moderation_configuration=True,
        )
        super().__init__(
            command_prefix=(),
            help_command=None,
            intents=intents,
            shard_count=settings.shard_count,
            shard_ids=list(settings.shards) or None,  # type: ignore[arg-type]
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            guild_ready_timeout=0.5,
        )
        self.services = services
        self.translator = Translator()
        self.buttons: dict[Action, ButtonHandler] = {}
        self.persona_channels: set[int] = set()  # so that an ordinary message costs no query

    def is_connected(self) -> bool:
        return self.is_ready() and not any(shard.is_closed() for shard in self.shards.values())

    async def sign_in(self) -> None:
        await self.login(self.services.settings.require_token())
        link = discord.utils.oauth_url(self.application_id or 0, permissions=INVITE)
        print(f"Invite the bot to a server: {link}", flush=True)

    async def stay_connected(self) -> None:
        settings = self.services.settings
        if settings.discord_gateway_url and self.shard_count is None:
            self.shard_count = (await self.http.get_bot_gateway())[0]  # or discord.py would take Discord's URL too
        try:
            await self.connect()
        except discord.PrivilegedIntentsRequired:
            raise SetupError(_INTENT_IS_OFF) from None
        except discord.ConnectionClosed as closed:
            raise SetupError(
                f"Discord closed the gateway with code {closed.code}. Check the token and the shard settings."
            ) from None

    async def setup_hook(self) -> None:
        await self.tree.set_translator(self.translator)
        for name in EXTENSIONS:
            await self.load_extension(name)
        await self._register_commands()

    async def on_message(self, message: discord.Message) -> None:
        """There are no text commands to look for."""

    async def on_ready(self) -> None:
        log.info("Ready", extra={"servers": len(self.guilds), "shards": len(self.shards)})

    async def _register_commands(self) -> None:
        payload = [
            await command.get_translated_payload(self.tree, self.translator) for command in self.tree.get_commands()
        ]
        digest = hashlib.sha256(json.dumps([self.application_id, payload], sort_keys=True).encode()).hexdigest()
        unchanged = digest == (await instance.get(self.services.pool)).commands_digest
        # Something else that used this token may have replaced them, which the digest cannot know.
        if unchanged and {each["name"] for each in payload} == {each.name for each in await self.tree.fetch_commands()}:
            return
        try:
            await self.tree.sync()
        except app_commands.CommandSyncFailure:
            log.warning("Discord refused the commands; turn on User Install under Installation in the developer portal")
            for command in self.tree.get_commands():
                command.allowed_installs = app_commands.AppInstallationType(guild=True, user=False)
            await self.tree.sync()
            return
        await instance.set_commands_digest(self.services.pool, digest)
        log.info("Commands registered")
