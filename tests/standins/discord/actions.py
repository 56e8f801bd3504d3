"""What members do. Posting and deleting happen at once; interactions are awaited."""

import copy
import dataclasses

from . import commands, permissions
from .cdn import Attachment, File
from .channels import CATEGORY, FORUM, Webhook
from .components import BUTTON, walk
from .errors import possible
from .forms import Resolved, picked_values
from .interactions import AUTOCOMPLETE, COMMAND, COMPONENT, Interaction, context_of, installations
from .messages import HAS_SNAPSHOT, VOICE, Message
from .people import User
from .posting import BOT_MENTIONS

WAVEFORM = bytes(range(0, 250, 10))


def _ogg_seconds(data):
    """The length that the last Ogg page states, at Opus's 48 kHz."""
    page = data.rfind(b"OggS")
    return int.from_bytes(data[page + 6 : page + 14], "little") / 48000 if page >= 0 else 1.0


def _begin_message(channel, author, at):
    possible(not channel.deleted and channel.type not in (CATEGORY, FORUM), f"nobody can post in {channel}")
    if isinstance(author, Webhook):
        return Message(channel, User(author.name, bot=True, id=author.id), at=at, webhook=author)
    possible(channel.allows(author, permissions.send_permission(channel)), f"{author} cannot post in {channel}")
    return Message(channel, author.user, at=at)


class MemberActions:
    def send(
        self,
        channel,
        author,
        content="",
        attachments=(),
        *,
        reply_to=None,
        ping=True,
        mentions=(),
        flags=0,
        at=None,
    ):
        """Post as a member, another bot or a webhook. `ping` is a reply's; `at` backdates the message."""
        message = _begin_message(channel, author, at)
        message.content = " ".join(filter(None, [*(each.mention for each in mentions), content]))
        message.attachments = [Attachment(channel, file) for file in attachments]
        message.reference, message.flags = reply_to, flags
        message.ping(BOT_MENTIONS | {"replied_user": ping})
        return message.store()

    def send_voice_note(
        self, channel, author, data, *, content_type="audio/ogg", filename="voice-message.ogg",
        duration=None, waveform=WAVEFORM, size=None, **message_fields,
    ):  # fmt: skip
        duration = _ogg_seconds(data) if duration is None else duration
        note = File(data, filename, content_type, size, duration, waveform)
        return self.send(channel, author, attachments=[note], flags=VOICE, **message_fields)

    def forward(self, channel, author, original):
        message = _begin_message(channel, author, None)
        snapshot = message.forwarded = copy.copy(original.forwarded or original)
        names = [field.name for field in dataclasses.fields(File)]
        files = [File(*(getattr(each, name) for name in names)) for each in snapshot.attachments]
        snapshot.attachments = [Attachment(channel, file) for file in files]
        for attachment in snapshot.attachments:
            attachment.message = message
        message.flags = HAS_SNAPSHOT
        return message.store()

    def edit(self, message, content):
        possible(not message.voice, "a voice message cannot be edited")
        message.update({"parse": BOT_MENTIONS["parse"]}, content=content)

    def delete(self, message):
        message.remove()

    def bulk_delete(self, messages):
        (channel,) = {message.channel for message in messages}
        ids = [str(message.id) for message in messages]
        for message in list(messages):
            message.remove(announce=False)
        channel.dispatch("MESSAGE_DELETE_BULK", {"ids": ids, **channel.location()})

    async def command(self, user, channel, name, /, *, override=False, wait=True, **options):
        """Run a slash command, and return once the bot has acknowledged it.

        `override` skips the client's permission checks, as an admin's override or a stale client would.
        """
        return await self._slash(COMMAND, user, channel, name, options, None, override).send(wait)

    async def autocomplete(self, user, channel, name, focused, typed="", /, *, override=False, **options):
        """The choices, as dicts of `name` and `value`, offered while `focused` holds `typed`."""
        interaction = self._slash(AUTOCOMPLETE, user, channel, name, options | {focused: typed}, focused, override)
        await interaction.send(wait=True)
        assert interaction.choices is not None, f"autocomplete went unanswered{self.report()}"
        return interaction.choices

    async def context_menu(self, user, message, name, *, override=False, wait=True):
        """Right-click a message and pick an app command."""
        command = commands.registered(self, name, commands.MESSAGE_MENU)
        data = {"target_id": str(message.id), "resolved": {"messages": {str(message.id): message.payload()}}}
        return await self._invoke(COMMAND, user.user, message.channel, command, data, override).send(wait)

    async def click(self, user, message, label, *, wait=True):
        """Press the button with this label or custom id."""
        buttons = [each for each in walk(message.components) if each["type"] == BUTTON]
        matches = [each for each in buttons if label in (each.get("label"), each.get("custom_id"))]
        possible(matches, f"there is no button {label!r} on {message}")
        return await self._use(user.user, message, matches[0], {}).send(wait)

    async def select(self, user, message, *picks, menu=None, wait=True):
        """Pick options by label or value, or users, roles or channels. `menu` is a placeholder or an id."""
        menus = [each for each in message.selects if menu in (None, each.get("placeholder"), each["custom_id"])]
        names = [each.get("placeholder") or each["custom_id"] for each in message.selects]
        possible(len(menus) == 1, f"menu={menu!r} must name one of {names}")
        resolved = Resolved(user.user, message.channel)
        data = {"values": picked_values(menus[0], picks, resolved)}
        return await self._use(user.user, message, menus[0], data | resolved.payload()).send(wait)

    def _slash(self, kind, user, channel, name, options, focused, override):
        root, *path = name.removeprefix("/").split()
        command, resolved = commands.registered(self, root, commands.SLASH), Resolved(user.user, channel)
        data = {"options": commands.invocation(command, path, options, resolved, focused)}
        return self._invoke(kind, user.user, channel, command, data | resolved.payload(), override)

    def _invoke(self, kind, user, channel, command, data, override):
        name = command["name"]
        owners = installations(user, channel)
        owners = {key: owner for key, owner in owners.items() if int(key) in command["integration_types"]}
        possible(owners, f"{name} is not installed for {user} in {channel}")
        contexts = command.get("contexts") or ([0] if command.get("dm_permission") is False else [0, 1, 2])
        possible(context_of(channel) in contexts, f"{name} is not offered in {channel}")
        possible(channel.allows(user) and not channel.deleted, f"{user} cannot see {channel}")
        if channel.guild and not override:
            needed = int(command["default_member_permissions"] or 0) | permissions.bits("use_application_commands")
            if command["default_member_permissions"] == "0":
                needed = permissions.bits("administrator")
            allowed = permissions.in_channel(channel, user) & needed == needed
            possible(allowed, f"{user} lacks the permissions for {name}; pass override=True to run it anyway")
        data = data | {key: command[key] for key in ("id", "name", "type")}
        return Interaction(kind, user, channel, data, owners)

    def _use(self, user, message, component, data):
        origin = message.interaction
        visible = origin.user is user if message.ephemeral else message.channel.allows(user)
        possible(visible and not message.deleted, f"{user} cannot see {message}")
        possible(component.get("custom_id") and not component.get("disabled"), f"{component} cannot be used")
        data = data | {
            "component_type": component["type"],
            "id": component["id"],
            "custom_id": component["custom_id"],
        }
        owners = origin.owners if origin else installations(user, message.channel)
        return Interaction(COMPONENT, user, message.channel, data, owners, message)
