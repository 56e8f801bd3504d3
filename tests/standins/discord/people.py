"""Users, and their roles and membership in a server."""

from dataclasses import dataclass, field
from datetime import timedelta

from .clock import iso, now, snowflake
from .permissions import changed


@dataclass(eq=False)
class User:
    name: str
    bot: bool = False
    locale: str = "en-US"
    global_name: str | None = None
    installed: bool = False  # has added the app to their own account
    dms_closed: bool = False
    upload_limit: int = 10 << 20
    id: int = field(default_factory=snowflake)

    def __repr__(self):
        return f"<User {self.name}>"

    @property
    def user(self):
        """Lets a user and a member be passed interchangeably."""
        return self

    @property
    def mention(self):
        return f"<@{self.id}>"

    def payload(self):
        return {
            "id": str(self.id),
            "username": self.name,
            "global_name": self.global_name,
            "discriminator": "0",
            "avatar": None,
            "bot": self.bot,
        }


class Role:
    def __init__(self, guild, name, permissions, role_id=None):
        self.guild, self.name, self.permissions = guild, name, permissions
        self.id = role_id or snowflake()
        self.position = len(guild.roles)
        self.mention = f"<@&{self.id}>"
        guild.roles[self.id] = self

    def __repr__(self):
        return f"<Role {self.name}>"

    def set(self, **permissions):
        """`role.set(manage_webhooks=False)`"""
        self.permissions = changed(self.permissions, permissions)
        self.guild.announce("GUILD_ROLE_UPDATE", {"role": self.payload()})

    def delete(self):
        del self.guild.roles[self.id]
        for member in self.guild.members.values():
            member.roles = [role for role in member.roles if role is not self]
        self.guild.announce("GUILD_ROLE_DELETE", {"role_id": str(self.id)})

    def payload(self):
        return {
            "id": str(self.id),
            "name": self.name,
            "permissions": str(self.permissions),
            "position": self.position,
            "color": 0,
            "colors": {"primary_color": 0, "secondary_color": None, "tertiary_color": None},
            "hoist": False,
            "managed": False,
            "mentionable": True,
            "flags": 0,
        }


class Member:
    def __init__(self, guild, user, nick=None, roles=(), joined_at=None):
        self.guild, self.user, self.nick, self.roles = guild, user, nick, list(roles)
        self.id, self.name, self.mention = user.id, user.name, user.mention
        self.joined_at = joined_at or now()
        self.timed_out_until = None
        guild.members[user.id] = self

    def __repr__(self):
        return f"<Member {self.name}>"

    def edit(self, **changes):
        """Change `nick`, `roles` or `timed_out_until`."""
        assert changes.keys() <= {"nick", "roles", "timed_out_until"}, changes
        vars(self).update(changes)
        # The bot hears of its own changes without the members intent.
        intent = None if self.user is self.guild.discord.bot else "members"
        self.guild.announce("GUILD_MEMBER_UPDATE", self.payload(), intent)

    def time_out(self, seconds=600):
        self.edit(timed_out_until=now() + timedelta(seconds=seconds))

    def leave(self):
        del self.guild.members[self.id]
        self.guild.announce("GUILD_MEMBER_REMOVE", {"user": self.user.payload()}, "members")

    def payload(self, with_user=True):
        return {
            **({"user": self.user.payload()} if with_user else {}),
            "nick": self.nick,
            "roles": [str(role.id) for role in self.roles],
            "joined_at": iso(self.joined_at),
            "communication_disabled_until": iso(self.timed_out_until),
            "deaf": False,
            "mute": False,
            "flags": 0,
        }
