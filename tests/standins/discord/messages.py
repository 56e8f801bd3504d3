"""A message: what tests read from it, and how it looks on the wire."""

import bisect
import re
import time
from dataclasses import dataclass

from .clock import iso, now, snowflake
from .components import BUTTON, SELECTS, TEXT_DISPLAY, walk

SUPPRESS_EMBEDS, EPHEMERAL, LOADING, SILENT, VOICE = 1 << 2, 1 << 6, 1 << 7, 1 << 12, 1 << 13
HAS_SNAPSHOT, COMPONENTS_V2 = 1 << 14, 1 << 15
HIDDEN = {"content": "", "attachments": [], "embeds": [], "components": []}


def embed_texts(embed):
    texts = [(embed.get("author") or {}).get("name"), embed.get("title"), embed.get("description")]
    for field in embed.get("fields") or []:
        texts += [field.get("name"), field.get("value")]
    return [text for text in [*texts, (embed.get("footer") or {}).get("text")] if text]


@dataclass
class Version:
    """What a message said before an edit, and when (`time.perf_counter()`) that was replaced."""

    content: str
    text: str
    replaced_at: float


class Message:
    def __init__(self, channel, author, *, at=None, webhook=None, interaction=None):
        self.discord, self.channel, self.author = channel.discord, channel, author
        self.id, self.created_at, self.edited_at = snowflake(at), at or now(), None
        self.webhook, self.interaction = webhook, interaction
        self.avatar_url = self.nonce = None
        self.content, self.flags = "", 0
        self.attachments, self.embeds, self.components = [], [], []
        self.reference = None  # the message this replies to
        self.forwarded = None  # a frozen copy of the message this forwards
        self.pinged = set()  # ids of users and roles, and "everyone"; edits add to it
        self.edits = []
        self.reactions = set()  # the bot's emoji
        self.deleted = False
        self.stored_at = None  # time.perf_counter()
        self.log_position = 0 if at else len(self.discord.post_log)

    def __repr__(self):
        marks = [name for name in ("voice", "ephemeral", "loading", "deleted") if getattr(self, name)]
        extras = "".join(f" {each}" for each in (marks, self.attachments, self.buttons) if each)
        return f"<Message by {self.author.name} in {self.channel.name}: {self.text[:400]!r}{extras}>"

    voice = property(lambda self: bool(self.flags & VOICE))
    ephemeral = property(lambda self: bool(self.flags & EPHEMERAL))
    loading = property(lambda self: bool(self.flags & LOADING))

    @property
    def from_app(self):
        return self.author is self.discord.bot or bool(self.webhook and self.webhook.ours)

    @property
    def attachment(self):
        assert len(self.attachments) == 1, f"expected one attachment: {self}"
        return self.attachments[0]

    @property
    def text(self):
        """Content, embeds and text displays, a line each."""
        embeds = [text for embed in self.embeds for text in embed_texts(embed)]
        return "\n".join(filter(None, [self.content, *embeds, *self._displays()]))

    @property
    def buttons(self):
        """The buttons' labels."""
        return [each.get("label") for each in walk(self.components) if each["type"] == BUTTON]

    @property
    def selects(self):
        return [each for each in walk(self.components) if each["type"] in SELECTS]

    @property
    def replies(self):
        """The bot's replies that are still there."""
        return [message for message in self.channel.posts if message.reference is self]

    @property
    def jump_url(self):
        guild = self.channel.guild
        return f"https://discord.com/channels/{guild.id if guild else '@me'}/{self.channel.id}/{self.id}"

    def _displays(self):
        return [each["content"] for each in walk(self.components) if each["type"] == TEXT_DISPLAY]

    def ping(self, allowed):
        """Work out who is notified under an `allowed_mentions` object."""
        text = "\n".join([self.content, *self._displays()])
        parse = allowed.get("parse") or []
        for kind, pattern in (("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>")):
            listed = {int(each) for each in allowed.get(kind) or []}
            self.pinged |= {each for each in map(int, re.findall(pattern, text)) if kind in parse or each in listed}
        if "everyone" in parse and re.search("@(everyone|here)", text):
            self.pinged.add("everyone")
        if self.reference and allowed.get("replied_user"):
            self.pinged.add(self.reference.author.id)

    def store(self):
        channel = self.channel
        self.discord.messages[self.id] = self
        if not self.ephemeral:
            if channel.archived:
                channel.edit(archived=False)
            if channel.is_thread and not (self.webhook or self.interaction or self.author.id in channel.members):
                channel.add_member(self.author)
            bisect.insort(channel.messages, self, key=lambda message: message.id)
            channel.last_message_id = max(self.id, channel.last_message_id or 0)
        self.stored_at = time.perf_counter()
        self._publish("MESSAGE_CREATE", {} if self.nonce is None else {"nonce": self.nonce})
        return self

    def update(self, allowed_mentions, **changes):
        if not self.loading:
            self.edits.append(Version(self.content, self.text, time.perf_counter()))
            self.edited_at = now()
        vars(self).update(changes)
        self.flags &= ~LOADING
        self.ping(allowed_mentions)
        self._publish("MESSAGE_UPDATE", {})

    def remove(self, announce=True):
        self.deleted = True
        if not self.ephemeral:
            self.channel.messages.remove(self)
            if announce:
                self.channel.dispatch("MESSAGE_DELETE", {"id": str(self.id), **self.channel.location()})
        self.discord.changed()

    def _publish(self, event, extra):
        for attachment in self.attachments:
            attachment.message = self
        if self.from_app:
            self.discord.post_log.append(self)
        self.discord.changed()
        if self.ephemeral or (self.from_app and self.discord.drop_echoes):
            return
        guild = self.channel.guild
        extra = extra | self.channel.location()
        if guild and (member := guild.members.get(self.author.id)):
            extra["member"] = member.payload(with_user=False)
        self.channel.dispatch(event, self.payload() | extra, lambda: self.payload(content_intent=False) | extra)

    def _body(self, readable):
        body = {
            "content": self.content,
            "attachments": [attachment.payload() for attachment in self.attachments],
            "embeds": self.embeds,
            "components": self.components,
        }
        return (body if readable else HIDDEN) | {
            "type": 19 if self.reference else 0,
            "flags": self.flags,
            "timestamp": iso(self.created_at),
            "edited_timestamp": iso(self.edited_at),
            "mentions": [self._mention(self.discord.users[each]) for each in self.pinged if each in self.discord.users],
            "mention_roles": [str(each) for each in self.pinged if each in getattr(self.channel.guild, "roles", ())],
        }

    def _mention(self, user):
        member = self.channel.guild and self.channel.guild.members.get(user.id)
        return user.payload() | ({"member": member.payload(with_user=False)} if member else {})

    def _readable_without_intent(self):
        bot, replied = self.discord.bot, self.reference
        by_reply = replied and replied.author is bot and not replied.interaction
        mentioned = bot.id in self.pinged and (by_reply or bot.mention in self.content)
        return self.channel.guild is None or self.author is bot or mentioned

    def _pointer(self):
        return {"message_id": str(self.id), **self.channel.location()}

    def payload(self, content_intent=True, nested=False):
        readable = content_intent or self._readable_without_intent()
        data = self._body(readable) | {
            "id": str(self.id),
            "channel_id": str(self.channel.id),
            "author": self.author.payload(),
            "mention_everyone": "everyone" in self.pinged,
            "pinned": False,
            "tts": False,
        }
        if self.reactions:
            data["reactions"] = [
                {"emoji": {"id": None, "name": emoji}, "count": 1, "me": True} for emoji in sorted(self.reactions)
            ]
        if self.webhook or self.interaction:
            data["webhook_id"] = str((self.webhook or self.discord.bot).id)
            if self.from_app:
                data["application_id"] = str(self.discord.bot.id)
        if self.interaction:
            data["interaction_metadata"] = self.interaction.metadata()
            data["type"] = self.interaction.message_type
        if replied := self.reference:
            data["message_reference"] = {"type": 0, **replied._pointer()}
            if not nested:
                data["referenced_message"] = None if replied.deleted else replied.payload(content_intent, True)
        if self.forwarded:
            data["message_reference"] = {"type": 1, **self.forwarded._pointer()}
            data["message_snapshots"] = [{"message": self.forwarded._body(readable)}]
        return data
