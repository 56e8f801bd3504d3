"""`earshot doctor --channel`: posts real voice messages, to see which routes keep the voice flag."""

import base64
from collections.abc import Callable
from uuid import uuid4

import aiohttp

from bot.audio.voice_message import VoiceMessage
from bot.delivery.requests import VOICE_MESSAGE
from bot.delivery.rest import Answer, Rest, Route, Upload, Verdict
from bot.messages.parts import File, Part
from bot.settings import Settings
from db.access import Json

Report = Callable[[str, bool, str], bool]
_THREADS = (10, 11, 12)


def _refusal(answer: Answer) -> str:
    if answer.status == 401:
        return "Discord refused the token"
    return f"refused with status {answer.status}, code {answer.code}" if answer.status else "Discord did not answer"


def _finding(answer: Answer) -> tuple[bool, str]:
    if answer.verdict is not Verdict.OK:
        return False, _refusal(answer)
    kept = bool(answer.body.get("flags", 0) & VOICE_MESSAGE and answer.body["attachments"][0].get("waveform"))
    return (
        kept,
        "kept the voice flag and waveform" if kept else "posted as a plain file: the voice flag was dropped",
    )


class _Trials:
    """Each is one attempt outside the ledger, whose retries and step-downs would hide what is being asked."""

    def __init__(self, rest: Rest, channel: Json, message: VoiceMessage, report: Report) -> None:
        self._rest = rest
        self._channel = channel
        self._report = report
        file = File(
            "voice-message.ogg",
            "audio/ogg",
            message.ogg,
            message.duration,
            base64.b64encode(message.waveform).decode(),
        )
        self._upload = Upload(file.name, file.content_type, file.data)
        self._payload = {"flags": VOICE_MESSAGE, "attachments": Part(file=file).body()["attachments"]}

    async def _post(self, route: Route, more: Json, query: dict[str, str] | None = None) -> Answer:
        return await self._rest.call(route, self._payload | more, upload=self._upload, query=query)

    async def as_bot(self) -> bool:
        route = Route("POST", "/channels/{}/messages", self._channel["id"])
        nonce = {"nonce": uuid4().hex[:24], "enforce_nonce": True}
        first = await self._post(route, nonce)
        passed = self._report("bot", *_finding(first))
        if first.verdict is not Verdict.OK:
            return False
        again = await self._post(route, nonce)
        same = again.verdict is Verdict.OK and again.body["id"] == first.body["id"]
        self._report(
            "nonce",
            same,
            "a repeated upload made no second message" if same else "a repeat was not recognised",
        )
        reply = await self._post(route, {"message_reference": {"message_id": first.body["id"]}})
        self._report("as a reply", *_finding(reply))
        return passed

    async def by_webhook(self) -> None:
        in_thread = self._channel["type"] in _THREADS
        home = self._channel["parent_id"] if in_thread else self._channel["id"]
        created = await self._rest.call(Route("POST", "/channels/{}/webhooks", home), {"name": "Earshot test"})
        if created.verdict is not Verdict.OK:
            self._report("webhook", False, f"none could be made ({_refusal(created)}); personas need Manage Webhooks")
            return
        address = f"{created.body['id']}/{created.body['token']}"
        query = {"wait": "true"} | ({"thread_id": self._channel["id"]} if in_thread else {})
        try:
            self._report("webhook", *_finding(await self._post(Route("POST", "/webhooks/{}", address), {}, query)))
        finally:
            await self._rest.call(Route("DELETE", "/webhooks/{}", address))


async def report_routes(settings: Settings, channel_id: int, message: VoiceMessage, report: Report) -> bool:
    """Only the bot's own route decides the result, since the others have it to fall back on."""

    async def no_one_to_tell(_: float) -> None:
        pass

    async with aiohttp.ClientSession() as session:
        rest = Rest(session, settings.discord_api_url, settings.require_token(), no_one_to_tell)
        channel = await rest.call(Route("GET", "/channels/{}", channel_id))
        if channel.verdict is not Verdict.OK:
            return report("channel", False, f"{_refusal(channel)}. Check the id, and that the bot can see it.")
        trials = _Trials(rest, channel.body, message, report)
        passed = await trials.as_bot()
        await trials.by_webhook()
    print("A follow-up needs a person: run /generate where only your account has Earshot, and read the receipt.")
    return passed
