"""What a requester is told when their message did not arrive."""

from bot.messages.parts import Action, Button, Part, Style
from bot.messages.reasons import ENDINGS, Ending
from bot.messages.wording import Wording, channel_mention, phrase

KINDS = {
    "transcript": phrase("transcript"),
    "voice": phrase("voice message"),
    "reply": phrase("reply"),
    "caption": phrase("caption"),
    "view": phrase("private transcript"),
    "receipt": phrase("receipt"),
    "notice": phrase("notice"),
    "log": phrase("log entry"),
}


def undelivered(t: Wording, delivery_id: int, kind: str, channel_id: int, ending: Ending, *, resendable: bool) -> Part:
    what, where = KINDS[kind], channel_mention(channel_id)
    if ending is Ending.UNCONFIRMED:
        content = t(
            "Your {what} in {where} is unconfirmed: Discord did not say whether it arrived. "
            "Look there first, and resend it only if it is missing.",
            what=what,
            where=where,
        )
    else:
        content = t("Your {what} could not be posted in {where}: {why}.", what=what, where=where, why=ENDINGS[ending])
    return Part(content, [Button(t.plain("Resend"), Action.RESEND, (delivery_id,), Style.PRIMARY)] * resendable)


def still_working(t: Wording) -> Part:
    return Part(
        t(
            "This is taking longer than Discord lets me keep you waiting here. "
            "I will send you a direct message when it ends."
        )
    )
