"""Turning discord.py's objects into the plain values that the services take."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeAlias

import discord

from bot.delivery.ledger import Token
from bot.generation.checks import Rights
from bot.messages.wording import Refusal, Wording
from bot.place import Person, Place
from bot.policy.permissions import Standing, overwritten
from bot.policy.profile import Profile
from bot.transcription.note import Attachment, Incoming

if TYPE_CHECKING:
    from bot.client import Earshot

Interaction: TypeAlias = discord.Interaction["Earshot"]

_TOKEN_LIFE = timedelta(minutes=15)


def wording(interaction: Interaction) -> Wording:
    return interaction.client.translator.wording(interaction.locale)


def _lineage(channel: Any) -> dict[str, Any]:
    if isinstance(channel, discord.Thread):
        return {"parent_id": channel.parent_id, "category_id": channel.parent and channel.parent.category_id}
    return {"category_id": getattr(channel, "category_id", None)}


def permissions_in(channel: Any, member: discord.Member) -> discord.Permissions:
    """discord.py drops Attach Files in a thread whose parent forbids Send Messages, which Discord does not."""
    if not isinstance(channel, discord.Thread) or channel.parent is None:
        granted: discord.Permissions = channel.permissions_for(member)
        return granted
    pairs = {target.id: overwrite.pair() for target, overwrite in channel.parent.overwrites.items()}
    overwrites = [(target_id, allowed.value, denied.value) for target_id, (allowed, denied) in pairs.items()]
    return overwritten(
        member.guild_permissions, overwrites, member.guild.id, {role.id for role in member.roles}, member.id
    )


def place_of_channel(channel: Any) -> Place:
    guild: discord.Guild | None = getattr(channel, "guild", None)
    if guild is None:
        return Place(channel_id=channel.id)
    granted = permissions_in(channel, guild.me)
    return Place(
        channel_id=channel.id,
        guild_id=guild.id,
        upload_limit=guild.filesize_limit if granted.attach_files else 0,
        may_post=granted.send_messages_in_threads if isinstance(channel, discord.Thread) else granted.send_messages,
        locale=guild.preferred_locale.value,
        **_lineage(channel),
    )


def place_of(interaction: Interaction) -> Place:
    guild = interaction.client.get_guild(interaction.guild_id or 0)
    joined = (
        bool(guild or interaction.is_guild_integration())
        if interaction.guild_id
        else not interaction.context.private_channel
    )
    limit = interaction.filesize_limit
    if guild:  # the interaction's own limit may be the member's higher one, which the bot does not have
        limit = guild.filesize_limit if interaction.app_permissions.attach_files else 0
    elif joined:
        limit = min(limit, discord.utils.DEFAULT_FILE_SIZE_LIMIT_BYTES)
    return Place(
        channel_id=interaction.channel_id or 0,
        guild_id=interaction.guild_id,
        joined=joined,
        upload_limit=limit,
        locale=(guild.preferred_locale if guild else interaction.locale).value,
        **_lineage(interaction.channel),
    )


def person_of(user: discord.User | discord.Member, locale: str = "en") -> Person:
    roles = tuple(role.id for role in user.roles if role) if isinstance(user, discord.Member) else ()
    return Person(id=user.id, name=user.display_name, avatar_url=user.display_avatar.url, role_ids=roles, locale=locale)


def asker_of(interaction: Interaction) -> Person:
    return person_of(interaction.user, interaction.locale.value)


def rights_of(interaction: Interaction) -> Rights:
    user, channel, granted = interaction.user, interaction.channel, interaction.permissions
    return Rights(
        Standing(granted, asker_of(interaction).role_ids, isinstance(user, discord.Member) and user.is_timed_out()),
        interaction.app_permissions if place_of(interaction).server_id else None,
        closed_thread=isinstance(channel, discord.Thread) and channel.locked,
    )


def token_of(interaction: Interaction) -> Token:
    encrypted = interaction.client.services.storage.secrets.encrypt(f"{interaction.application_id}/{interaction.token}")
    return Token(encrypted, discord.utils.utcnow() + _TOKEN_LIFE - timedelta(seconds=5))


async def profile_of(interaction: Interaction) -> Profile:
    return await interaction.client.services.profile(place_of(interaction), interaction.user.id)


def is_manager(interaction: Interaction) -> bool:
    return interaction.permissions.manage_guild or interaction.permissions.administrator


def is_moderator(interaction: Interaction) -> bool:
    return is_manager(interaction) or interaction.permissions.manage_messages


def managed_server(interaction: Interaction) -> int:
    """Checked on every command, button and form, since admins can hand a command to anyone and roles change."""
    server_id = place_of(interaction).server_id
    if server_id is None or not is_manager(interaction):
        raise Refusal("That needs the Manage Server permission, in a server that I have joined.")
    return server_id


def incoming_of(message: discord.Message, place: Place) -> Incoming:
    """A forward's attachments are in its snapshot."""
    snapshot = message.message_snapshots[0] if message.message_snapshots else None
    holder, reference = snapshot or message, message.reference
    attachments = tuple(
        Attachment(
            each.id,
            each.url,
            each.filename,
            each.size,
            each.content_type,
            each.duration,
            is_voice=holder.flags.voice or each.is_voice_message(),
            has_picture=bool(each.width and each.height),
        )
        for each in holder.attachments
    )
    origin = (reference.channel_id, reference.message_id) if snapshot and reference and reference.message_id else None
    return Incoming(place, message.id, person_of(message.author), attachments, snapshot is not None, origin)


def has_attachments(message: discord.Message) -> bool:
    return bool(message.attachments or any(snapshot.attachments for snapshot in message.message_snapshots))
