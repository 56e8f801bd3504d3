"""Discord's permission arithmetic. Names are those of `discord.Permissions`."""

from discord import Permissions

from .clock import now
from .errors import Refusal


def bits(*names):
    total = 0
    for name in names:
        total |= Permissions.VALID_FLAGS[name]
    return total


def changed(value, switches):
    """Apply `name=True` and `name=False` switches to a bit set."""
    for name, on in switches.items():
        value = value | bits(name) if on else value & ~bits(name)
    return value


ALL = Permissions.all().value
VIEW = bits("view_channel")
READ_ONLY = bits("view_channel", "read_message_history")
NEEDS_SEND = bits("attach_files", "embed_links", "mention_everyone", "send_tts_messages", "send_voice_messages")
EVERYONE = READ_ONLY | bits(
    "add_reactions",
    "attach_files",
    "connect",
    "embed_links",
    "send_messages",
    "send_messages_in_threads",
    "send_voice_messages",
    "use_application_commands",
    "use_external_apps",
)
# What an interaction outside a server reports. It omits Send Voice Messages, as Discord's list does.
APP_IN_DM = bits("attach_files", "embed_links", "mention_everyone", "use_external_emojis")


def send_permission(channel):
    return "send_messages_in_threads" if channel.is_thread else "send_messages"


def in_guild(member):
    value = member.guild.everyone.permissions
    for role in member.roles:
        value |= role.permissions
    if member.id == member.guild.owner.id or value & bits("administrator"):
        return ALL
    return value


def in_channel(channel, user):
    if channel.guild is None:
        return EVERYONE if any(user.id == each.id for each in channel.recipients) else 0
    member = channel.guild.members.get(user.id)
    if member is None:
        return 0
    value = in_guild(member)
    if value == ALL:
        return ALL
    overwrites = (channel.parent if channel.is_thread else channel).overwrites
    for tier in ([channel.guild.everyone], member.roles, [member]):
        allow = deny = 0
        for target in tier:
            _, allowed, denied = overwrites.get(target.id, (0, 0, 0))
            allow, deny = allow | allowed, deny | denied
        value = value & ~deny | allow
    shut_out = channel.is_private_thread and user.id not in channel.members
    if not value & VIEW or (shut_out and not value & bits("manage_threads")):
        return 0
    if member.timed_out_until and member.timed_out_until > now():
        value &= READ_ONLY
    if not value & bits(send_permission(channel)):
        value &= ~NEEDS_SEND
    return value


def demand(channel, *names):
    """Refuse the bot's request unless it holds these permissions in the channel."""
    held = in_channel(channel, channel.discord.bot)
    if not held & VIEW:
        raise Refusal(50001)
    if missing := [name for name in names if not held & bits(name)]:
        raise Refusal(50013, ", ".join(missing))
