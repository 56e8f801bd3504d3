"""Servers, with their AutoMod rules and entitlements."""

from . import channels, permissions
from .channels import Channel
from .clock import id_text, iso, now, snowflake
from .people import Member, Role

UPLOAD_LIMITS = (10 << 20, 10 << 20, 50 << 20, 100 << 20)


class Guild:
    """Starts with an `owner`, a text channel `general`, and the roles `everyone` and `bot_role`."""

    def __init__(self, discord, name, *, shard=None, boost_tier=0, locale="en-US"):
        self.discord, self.name, self.boost_tier, self.locale = discord, name, boost_tier, locale
        self.id = snowflake()
        if shard is not None:
            self.id -= ((self.id >> 22) - shard) % discord.shards << 22
        self.upload_limit = UPLOAD_LIMITS[boost_tier]
        self.roles, self.members, self.channels, self.automod_rules = {}, {}, {}, []
        self.everyone = Role(self, "@everyone", permissions.EVERYONE, self.id)
        self.bot_role = Role(self, discord.bot.name, permissions.bits("manage_webhooks"))
        self.owner = Member(self, discord.add_user("owner"))
        self.general = Channel(discord, channels.TEXT, "general", self)
        discord.guilds[self.id] = self

    def __repr__(self):
        return f"<Guild {self.name}>"

    @property
    def me(self):
        """The bot's member, or None where it has not joined."""
        return self.members.get(self.discord.bot.id)

    def add_bot(self, joined_at=None):
        Member(self, self.discord.bot, roles=[self.bot_role], joined_at=joined_at)
        self.discord.gateway.dispatch("GUILD_CREATE", self.full_payload(), self, "guilds")

    def remove_bot(self):
        del self.members[self.discord.bot.id]
        self.discord.gateway.dispatch("GUILD_DELETE", {"id": str(self.id)}, self, "guilds")

    def outage(self):
        """Report the server unavailable and then back. The first event looks much like a removal."""
        for event, data in (
            ("GUILD_DELETE", {"id": str(self.id), "unavailable": True}),
            ("GUILD_CREATE", self.full_payload() | {"unavailable": False}),
        ):
            self.discord.gateway.dispatch(event, data, self, "guilds")

    def add_member(self, user="member", *, nick=None, roles=(), **user_fields):
        """Add an existing user, or a new one by name."""
        user = self.discord.add_user(user, **user_fields) if isinstance(user, str) else user.user
        member = Member(self, user, nick, roles)
        self.announce("GUILD_MEMBER_ADD", member.payload(), "members")
        return member

    def add_role(self, name="role", **granted):
        """`guild.add_role("Admins", manage_guild=True)`"""
        role = Role(self, name, permissions.changed(0, granted))
        self.announce("GUILD_ROLE_CREATE", {"role": role.payload()})
        return role

    def add_channel(self, name="channel", *, category=None, type=channels.TEXT):
        channel = Channel(self.discord, type, name, self, category)
        channel.announce("CREATE")
        return channel

    def add_category(self, name="category"):
        return self.add_channel(name, type=channels.CATEGORY)

    def add_voice_channel(self, name="voice", *, category=None):
        return self.add_channel(name, category=category, type=channels.VOICE)

    def add_forum(self, name="forum", *, category=None):
        return self.add_channel(name, category=category, type=channels.FORUM)

    def add_automod_rule(self, keywords=(), **fields):
        rule = AutoModRule(self, keywords, **fields)
        self.automod_rules.append(rule)
        rule.announce("CREATE")
        return rule

    def announce(self, event, data, intent="guilds"):
        if self.me:
            self.discord.gateway.dispatch(event, data | {"guild_id": str(self.id)}, self, intent)

    def active_threads(self):
        threads = [each for each in self.channels.values() if each.is_thread and not each.archived]
        return [thread.payload() for thread in threads if thread.allows(self.discord.bot)]

    def channel_payloads(self):
        return [channel.payload() for channel in self.channels.values() if not channel.is_thread]

    def payload(self):
        return {
            "id": str(self.id),
            "name": self.name,
            "icon": None,
            "owner_id": str(self.owner.id),
            "preferred_locale": self.locale,
            "premium_tier": self.boost_tier,
            "roles": [role.payload() for role in self.roles.values()],
            "features": [],
            "emojis": [],
            "stickers": [],
        }

    def full_payload(self):
        # Without the presences intent, the bot is the only member that Discord lists.
        return self.payload() | {
            "joined_at": iso(self.me.joined_at),
            "large": False,
            "member_count": len(self.members),
            "members": [self.me.payload()],
            "channels": self.channel_payloads(),
            "threads": self.active_threads(),
        }


class AutoModRule:
    """A keyword rule. It is there to be read: use a fault with code 200000 to have a post blocked."""

    def __init__(
        self,
        guild,
        keywords,
        *,
        regex=(),
        allow=(),
        exempt_roles=(),
        exempt_channels=(),
        enabled=True,
        block=True,
    ):
        self.guild, self.id = guild, snowflake()
        self.keywords, self.regex, self.allow = keywords, regex, allow
        self.exempt_roles, self.exempt_channels = exempt_roles, exempt_channels
        self.enabled, self.block = enabled, block

    def edit(self, **changes):
        assert changes.keys() <= vars(self).keys(), changes
        vars(self).update(changes)
        self.announce("UPDATE")

    def delete(self):
        self.guild.automod_rules.remove(self)
        self.announce("DELETE")

    @staticmethod
    def readable_in(guild):
        return bool(guild.me and permissions.in_guild(guild.me) & permissions.bits("manage_guild"))

    def announce(self, change):
        if self.readable_in(self.guild):
            event = f"AUTO_MODERATION_RULE_{change}"
            self.guild.announce(event, self.payload(), "auto_moderation_configuration")

    def payload(self):
        alert = {"type": 2, "metadata": {"channel_id": str(self.guild.general.id)}}
        return {
            "id": str(self.id),
            "guild_id": str(self.guild.id),
            "name": "Keywords",
            "creator_id": str(self.guild.owner.id),
            "event_type": 1,
            "trigger_type": 1,
            "trigger_metadata": {
                "keyword_filter": list(self.keywords),
                "regex_patterns": list(self.regex),
                "allow_list": list(self.allow),
            },
            "actions": [{"type": 1, "metadata": {}} if self.block else alert],
            "enabled": self.enabled,
            "exempt_roles": [str(role.id) for role in self.exempt_roles],
            "exempt_channels": [str(channel.id) for channel in self.exempt_channels],
        }


class Entitlement:
    def __init__(self, discord, sku_id, owner, ends_at):
        self.discord, self.sku_id, self.owner, self.ends_at = discord, sku_id, owner, ends_at
        self.id, self.starts_at, self.deleted = snowflake(), now(), False
        discord.entitlements.append(self)
        discord.gateway.dispatch("ENTITLEMENT_CREATE", self.payload())

    @property
    def ended(self):
        return self.ends_at is not None and self.ends_at <= now()

    def end(self, at=None):
        self.ends_at = at or now()
        self.discord.gateway.dispatch("ENTITLEMENT_UPDATE", self.payload())

    def delete(self):
        """A refund."""
        self.deleted = True
        self.discord.gateway.dispatch("ENTITLEMENT_DELETE", self.payload())

    def payload(self):
        return {
            "id": str(self.id),
            "sku_id": str(self.sku_id),
            "application_id": str(self.discord.bot.id),
            "guild_id" if isinstance(self.owner, Guild) else "user_id": id_text(self.owner),
            "type": 8,
            "deleted": self.deleted,
            "starts_at": iso(self.starts_at),
            "ends_at": iso(self.ends_at),
        }
