"""Channels, threads and DMs, and the webhooks that belong to them."""

import secrets

from . import permissions
from .clock import id_text, iso, now, snowflake
from .people import Role

TEXT, DM, VOICE, GROUP_DM, CATEGORY, PUBLIC_THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 3, 4, 11, 12, 15


class Channel:
    def __init__(self, discord, type, name, guild=None, parent=None, recipients=()):
        self.discord, self.type, self.name, self.guild, self.parent = discord, type, name, guild, parent
        self.id = snowflake()
        self.mention = f"<#{self.id}>"
        self.recipients = list(recipients)
        self.is_thread = type in (PUBLIC_THREAD, PRIVATE_THREAD)
        self.is_private_thread = type == PRIVATE_THREAD
        self.overwrites = dict(parent.overwrites) if parent and not self.is_thread else {}
        self.members = {}  # of a thread
        self.archived = self.locked = self.deleted = False
        self.refuses_voice = False  # answer voice messages with 50173
        self.created_at = now()
        self.messages = []  # oldest first, without deleted and ephemeral ones
        self.last_message_id = None  # as on Discord, it may name a deleted message
        self.typing_count = 0
        discord.channels[self.id] = self
        if guild:
            guild.channels[self.id] = self

    def __repr__(self):
        return f"<Channel {self.name}>"

    @property
    def posts(self):
        """What the bot has here now, whether it posted as itself, by webhook or by interaction."""
        return [message for message in self.messages if message.from_app]

    @property
    def webhooks(self):
        return [hook for hook in self.discord.webhooks.values() if hook.channel is self]

    @property
    def upload_limit(self):
        return (self.guild or self.discord).upload_limit

    def allows(self, user, *names):
        wanted = permissions.bits("view_channel", *names)
        return permissions.in_channel(self, user) & wanted == wanted

    def overwrite(self, target, **switches):
        """`channel.overwrite(guild.me, attach_files=False)`. True allows, False denies, None inherits."""
        assert self.guild and not self.is_thread, "only a server's channels have overwrites"
        _, allow, deny = self.overwrites.get(target.id, (0, 0, 0))
        self.overwrites[target.id] = (
            0 if isinstance(target, Role) else 1,
            permissions.changed(allow, {name: value is True for name, value in switches.items()}),
            permissions.changed(deny, {name: value is False for name, value in switches.items()}),
        )
        self.announce("UPDATE")

    def edit(self, **changes):
        """Change `name`, `parent`, `archived` or `locked`."""
        assert changes.keys() <= {"name", "parent", "archived", "locked"}, changes
        vars(self).update(changes)
        self.announce("UPDATE")

    def add_thread(self, name="thread", *, private=False, members=()):
        """Start a thread, or a post when this is a forum."""
        thread = Channel(self.discord, PRIVATE_THREAD if private else PUBLIC_THREAD, name, self.guild, self)
        thread.members = {member.id: member.user for member in members}
        if self.type == FORUM:
            self.last_message_id = thread.id
        thread.announce("CREATE", newly_created=True)
        return thread

    def add_member(self, member):
        self.members[member.id] = member.user
        if member.id == self.discord.bot.id:
            self.announce("CREATE")

    def remove_member(self, member):
        del self.members[member.id]

    def add_webhook(self, name="Someone else's hook"):
        """A webhook that is not the bot's."""
        return Webhook(self, name, ours=False)

    def delete(self):
        # A deleted channel's messages and threads go without events of their own.
        self.announce("DELETE")
        children = [each for each in self.guild.channels.values() if each.parent is self]
        for gone in [self, *(child for child in children if child.is_thread)]:
            gone.deleted = True
            del self.discord.channels[gone.id], self.guild.channels[gone.id]
            for message in gone.messages:
                message.deleted = True
            gone.messages = []
            for hook in gone.webhooks:
                del self.discord.webhooks[hook.id]
        for child in children:
            if not child.is_thread:
                child.edit(parent=None)

    def announce(self, change, **extra):
        if not self.is_thread:
            self.guild.announce(f"CHANNEL_{change}", self.payload())
        elif self.allows(self.discord.bot):
            self.guild.announce(f"THREAD_{change}", self.payload() | extra)

    def dispatch(self, event, data, without_content=None):
        """Send a message event, if the bot can see this channel."""
        if self.allows(self.discord.bot):
            intent = "guild_messages" if self.guild else "dm_messages"
            self.discord.gateway.dispatch(event, data, self.guild, intent, without_content)

    def location(self):
        return {"channel_id": str(self.id)} | ({"guild_id": str(self.guild.id)} if self.guild else {})

    def thread_member_payload(self, user_id):
        return {
            "id": str(self.id),
            "user_id": str(user_id),
            "join_timestamp": iso(self.created_at),
            "flags": 0,
        }

    def payload(self):
        last = self.last_message_id
        data = {"id": str(self.id), "type": self.type, "last_message_id": last and str(last), "flags": 0}
        if self.guild is None:
            people = [user.payload() for user in self.recipients if user is not self.discord.bot]
            group = {"name": self.name, "icon": None, "owner_id": people[0]["id"]}
            return data | {"recipients": people} | (group if self.type == GROUP_DM else {})
        data |= {"guild_id": str(self.guild.id), "name": self.name, "parent_id": id_text(self.parent)}
        if self.is_thread:
            return data | self._thread_fields()
        overwrites = [
            {"id": str(target), "type": kind, "allow": str(allow), "deny": str(deny)}
            for target, (kind, allow, deny) in self.overwrites.items()
        ]
        data |= {"position": 0, "nsfw": False, "permission_overwrites": overwrites}
        return data | ({"bitrate": 64000, "user_limit": 0} if self.type == VOICE else {})

    def _thread_fields(self):
        bot_id = self.discord.bot.id
        return {
            "owner_id": str(self.guild.owner.id),
            "message_count": len(self.messages),
            "member_count": len(self.members),
            "thread_metadata": {
                "archived": self.archived,
                "locked": self.locked,
                "auto_archive_duration": 1440,
                "archive_timestamp": iso(self.created_at),
            },
            **({"member": self.thread_member_payload(bot_id)} if bot_id in self.members else {}),
        }


class Webhook:
    def __init__(self, channel, name, ours=True):
        self.channel, self.name, self.ours = channel, name, ours
        self.id, self.token = snowflake(), secrets.token_urlsafe(51)
        self.avatar = None
        channel.discord.webhooks[self.id] = self
        self.announce()

    def __repr__(self):
        return f"<Webhook {self.name}>"

    def delete(self):
        del self.channel.discord.webhooks[self.id]
        self.announce()

    def announce(self):
        self.channel.guild.announce("WEBHOOKS_UPDATE", self.channel.location(), "webhooks")

    def payload(self):
        bot = self.channel.discord.bot
        return {
            "id": str(self.id),
            "type": 1,
            "name": self.name,
            "avatar": self.avatar and "0" * 32,
            "token": self.token,
            "application_id": str(bot.id) if self.ours else None,
            "user": (bot if self.ours else self.channel.guild.owner.user).payload(),
            **self.channel.location(),
        }
