"""The ways the stand-in says no: to the bot over HTTP, and to a test that asks for the impossible."""

CODES = {
    10003: (404, "Unknown Channel"),
    10004: (404, "Unknown Guild"),
    10007: (404, "Unknown Member"),
    10008: (404, "Unknown Message"),
    10013: (404, "Unknown User"),
    10015: (404, "Unknown Webhook"),
    10062: (404, "Unknown interaction"),
    30007: (400, "Maximum number of webhooks reached (15)"),
    30058: (400, "Maximum number of webhooks per guild reached (1000)"),
    40005: (413, "Request entity too large"),
    40060: (400, "Interaction has already been acknowledged."),
    40094: (400, "This interaction has hit the maximum number of follow up messages"),
    50001: (403, "Missing Access"),
    50005: (403, "Cannot edit a message authored by another user"),
    50006: (400, "Cannot send an empty message"),
    50007: (403, "Cannot send messages to this user"),
    50008: (400, "Cannot send messages in a non-text channel"),
    50013: (403, "Missing Permissions"),
    50024: (400, "Cannot execute action on this channel type"),
    50027: (401, "Invalid Webhook Token"),
    50035: (400, "Invalid Form Body"),
    50083: (400, "Thread is archived"),
    50109: (400, "The request body contains invalid JSON."),
    50159: (400, "Voice messages do not support additional content."),
    50160: (400, "Voice messages must have a single audio attachment."),
    50161: (400, "Voice messages must have supporting metadata."),
    50162: (400, "Voice messages cannot be edited."),
    50173: (400, "You cannot send voice messages in this channel."),
    160002: (400, "Cannot reply without permission to read message history"),
    160005: (403, "Thread is locked"),
    200000: (400, "Message was blocked by automatic moderation"),
    220001: (400, "Webhooks posted to forum channels must have a thread_name or thread_id"),
    220003: (400, "Webhooks can only create threads in forum channels"),
}

# Refusals that no state of the world excuses: the request itself was wrong.
MALFORMED = {40060, 40094, 50005, 50006, 50024, 50035, 50109, 50159, 50160, 50161, 50162, 220001, 220003}


class Refusal(Exception):
    """An error answer in Discord's shape."""

    def __init__(self, code, detail="", *, status=None, field="body", malformed=None):
        usual_status, self.message = CODES.get(code, (400, f"{status or 400}: Error"))
        self.code, self.detail, self.field = code, detail, field
        self.status = status or usual_status
        self.malformed = code in MALFORMED if malformed is None else malformed
        super().__init__(f"{code} {self.message} {detail}".strip())

    def payload(self):
        body = {"code": self.code, "message": self.message}
        if self.code == 50035:
            body["errors"] = {self.field: {"_errors": [{"code": "INVALID", "message": self.detail}]}}
        return body


class NotPossible(AssertionError):
    """Discord's own client would not let a member do this."""


def require(condition, problem):
    if not condition:
        raise Refusal(50035, problem)


def require_text(value, what, most, least=0):
    """Check a string's length. It may be missing when `least` is 0."""
    if value is None and not least:
        return
    require(isinstance(value, str), f"{what} must be a string")
    require(least <= len(value) <= most, f"{what} must be {least}-{most} characters, not {len(value)}")


def require_count(items, what, most, least=0):
    items = [] if items is None else items
    require(isinstance(items, list), f"{what} must be a list")
    require(least <= len(items) <= most, f"{what} must number {least}-{most}, not {len(items)}")
    return items


def require_unique(values, what):
    values = list(values)
    require(len(set(values)) == len(values), f"{what} must be unique: {values}")


def possible(condition, problem):
    if not condition:
        raise NotPossible(problem)
