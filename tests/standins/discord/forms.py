"""Filling in modals and select menus as a member's client would."""

from . import permissions
from .cdn import Attachment, File
from .channels import Channel
from .components import (
    CHECKBOX,
    FILE_UPLOAD,
    LABEL,
    RADIO_GROUP,
    ROW,
    TEXT_DISPLAY,
    TEXT_INPUT,
    pick_range,
)
from .errors import possible
from .people import Member, Role, User

PICKS = {5: ["users"], 6: ["roles"], 7: ["users", "roles"], 8: ["channels"], FILE_UPLOAD: ["attachments"]}
TABLES = {File: "attachments", Channel: "channels", Role: "roles", User: "users", Member: "users"}


class Resolved:
    """Collects the `resolved` data for the things that a member picked or uploaded."""

    def __init__(self, user, channel):
        self.user, self.channel, self.data = user, channel, {}

    def add(self, thing, wanted, channel_types=None):
        table = TABLES.get(type(thing))
        possible(table in wanted, f"expected {' or '.join(wanted)}, got {thing!r}")
        if table == "attachments":
            thing = Attachment(self.channel, thing, ephemeral=True)
        payload = (thing.user if table == "users" else thing).payload()
        guild = self.channel.guild
        if table == "channels":
            possible(not channel_types or thing.type in channel_types, f"{thing} is not of a type offered here")
            payload["permissions"] = str(permissions.in_channel(thing, self.user))
        elif table == "users" and guild and (member := guild.members.get(thing.id)):
            held = {"permissions": str(permissions.in_channel(self.channel, member))}
            self.data.setdefault("members", {})[str(thing.id)] = member.payload(with_user=False) | held
        self.data.setdefault(table, {})[str(thing.id)] = payload
        return str(thing.id)

    def payload(self):
        return {"resolved": self.data} if self.data else {}


def picked_values(field, picks, resolved, optional=False):
    """Options may be named by value or by label."""
    least, most = pick_range(field)
    fits = least <= len(picks) <= most or (optional and not picks)
    possible(fits, f"{field.get('label') or field['custom_id']} takes {least}-{most} values, not {len(picks)}")
    if field["type"] in PICKS:
        return [resolved.add(pick, PICKS[field["type"]], field.get("channel_types")) for pick in picks]
    values = {option[key]: option["value"] for key in ("label", "value") for option in field["options"]}
    possible(all(pick in values for pick in picks), f"{picks} is not among {list(values)}")
    return [values[pick] for pick in picks]


class Modal:
    """`fields` are the inputs, each with its `label` and `description`; `modal["Label"]` finds one."""

    def __init__(self, data):
        self.title, self.custom_id, self.components = data["title"], data["custom_id"], data["components"]
        self.fields = [self._field(each) for each in self.components if each["type"] != TEXT_DISPLAY]
        self.labels = [field["label"] for field in self.fields]

    def __repr__(self):
        return f"<Modal {self.title!r} {self.labels}>"

    def __getitem__(self, key):
        matches = [field for field in self.fields if key in (field["label"], field["custom_id"])]
        possible(matches, f"{self} has no field {key!r}")
        return matches[0]

    @staticmethod
    def _field(component):
        if component["type"] == ROW:
            return component["components"][0]
        return component["component"] | {key: component.get(key) for key in ("label", "description")}

    @property
    def text_inputs(self):
        return [field for field in self.fields if field["type"] == TEXT_INPUT]

    @property
    def text(self):
        """Everything that the member reads on the form."""
        lines = [self.title, *(each.get("content") for each in self.components)]
        for field in self.fields:
            lines += [field["label"], field.get("description"), field.get("placeholder")]
            lines += [option.get(key) for option in field.get("options", []) for key in ("label", "description")]
        return "\n".join(filter(None, lines))

    def filled(self, values, resolved):
        values = {self[key]["custom_id"]: value for key, value in values.items()}
        submitted = []
        for component in self.components:
            entry = {"type": component["type"], "id": component["id"]}
            if component["type"] != TEXT_DISPLAY:
                field = self._field(component)
                answer = {key: field[key] for key in ("type", "id", "custom_id")}
                answer |= _answer(field, values.get(field["custom_id"]), resolved)
                entry |= {"component": answer} if component["type"] == LABEL else {"components": [answer]}
            submitted.append(entry)
        return submitted


def _answer(field, value, resolved):
    """None leaves a field as the form offered it."""
    kind, optional = field["type"], field.get("required") is False
    if kind == CHECKBOX:
        return {"value": bool(field.get("default") if value is None else value)}
    if kind == TEXT_INPUT:
        text = (field.get("value") or "") if value is None else value
        least, most = field.get("min_length") or 1, field.get("max_length") or 4000
        fits = least <= len(text) <= most or (optional and not text)
        possible(fits, f"{field['label']!r} takes {least}-{most} characters, not {len(text)}")
        possible(field.get("style") == 2 or "\n" not in text, f"{field['label']!r} takes one line")
        return {"value": text}
    if value is None:
        value = [option["value"] for option in field.get("options", []) if option.get("default")]
        discord, guild = resolved.channel.discord, resolved.channel.guild
        tables = {"user": discord.users, "channel": discord.channels, "role": guild and guild.roles}
        value += [tables[each["type"]][int(each["id"])] for each in field.get("default_values") or []]
    picks = picked_values(field, value if isinstance(value, list | tuple) else [value], resolved, optional)
    return {"value": picks[0] if picks else None} if kind == RADIO_GROUP else {"values": picks}
