import asyncio

import aiohttp
import pytest

from tests.standins.discord import FakeDiscord, File
from tests.standins.discord.plain_client import call

METADATA = {"id": 0, "filename": "voice.ogg", "duration_secs": 1.5, "waveform": "AAEC"}
VOICE = {"flags": 8192, "attachments": [METADATA]}
OGG = [("audio/ogg", b"OggS")]


async def post(channel, body, files=()):
    return await call(channel.discord, "POST", f"/channels/{channel.id}/messages", body, files)


def row(*custom_ids):
    buttons = [{"type": 2, "style": 1, "label": "Go", "custom_id": each} for each in custom_ids]
    return {"components": [{"type": 1, "components": buttons}]}


async def test_a_voice_message_is_kept_and_cannot_be_edited(discord, guild):
    _, sent = await post(guild.general, VOICE, OGG)
    audio = (await discord.wait_for_message(guild.general, voice=True)).attachment
    assert (audio.data, audio.waveform, audio.duration) == (b"OggS", b"\0\1\2", 1.5)
    assert discord.violations == []
    path = f"/channels/{guild.general.id}/messages/{sent['id']}"
    assert (await call(discord, "PATCH", path, {"content": "x"}))[1]["code"] == 50162


@pytest.mark.parametrize(
    ("body", "files", "code"),
    [
        (VOICE | {"content": "caption"}, OGG, 50159),
        (VOICE, OGG * 2, 50160),
        (VOICE, [("application/octet-stream", b"OggS")], 50160),
        (VOICE, [("audio/ogg; codecs=opus", b"OggS")], 50161),
        ({"flags": 8192}, OGG, 50161),
        ({"content": "x" * 2001}, (), 50035),
        ({"content": " "}, (), 50006),
        ({"content": "x", "nonce": "n" * 26}, (), 50035),
        ({"content": "x", "flags": 64}, (), 50035),
        ({"embeds": [{"description": "x" * 4000}] * 2}, (), 50035),
        (row("c" * 101), (), 50035),
        (row("same", "same"), (), 50035),
        ({"flags": 1 << 15, "content": "x", **row("a")}, (), 50035),
    ],
)
async def test_malformed_posts_are_violations_without_the_schema(body, files, code):
    async with FakeDiscord() as discord:
        status, error = await post(discord.add_guild().general, body, files)
    assert (status, error["code"], len(discord.violations), discord.posts) == (400, code, 1, [])


async def test_the_schema_catches_what_the_limits_do_not(shared):
    async with FakeDiscord(schema=shared / "discord-openapi.json") as discord:
        status, _ = await post(discord.add_guild().general, {"content": "x", "tts": "yes"})
    assert status == 400
    assert "tts" in discord.violations[0]


async def test_the_world_refuses_without_blaming_the_bot(discord, guild, alice):
    async def code(channel, body=VOICE, files=OGG):
        return (await post(channel, body, files))[1].get("code")

    channel, thread = guild.general, guild.general.add_thread()
    note = discord.send(channel, alice, "hi")
    assert await code(channel.add_thread(private=True)) == 50001
    channel.overwrite(guild.everyone, send_voice_messages=False, read_message_history=False)
    assert await code(channel) == await code(thread) == 50013
    assert await code(channel, {"content": "x", "message_reference": {"message_id": note.id}}, ()) == 160002
    assert await call(discord, "GET", f"/channels/{channel.id}/messages") == (200, [])
    channel.overwrite(guild.bot_role, send_voice_messages=True)
    thread.edit(archived=True)
    assert await code(thread) is None
    assert not thread.archived
    thread.edit(locked=True)
    assert await code(thread) == 160005
    guild.upload_limit = 3
    assert await code(channel) == 40005
    channel.delete()
    assert await code(thread) == 10003
    assert discord.violations == []


@pytest.mark.parametrize("kind", ["store_then_502", "store_then_drop", "no_id", "error", "drop", "refuse"])
async def test_a_nonce_makes_a_repeat_safe(discord, guild, kind):
    body = {"content": "once", "nonce": "n", "enforce_nonce": True}
    discord.fail("post", kind)
    try:
        _, answer = await post(guild.general, body)
    except aiohttp.ClientError:
        answer = None
    assert "id" not in (answer or {})
    assert len(discord.posts) == (kind in ("store_then_502", "store_then_drop", "no_id"))
    await post(guild.general, body)
    (message,) = discord.posts
    discord.delete(message)
    assert (await post(guild.general, body))[1]["code"] == 10008
    discord.nonce_window = 0
    assert (await post(guild.general, body))[0] == 200


@pytest.mark.parametrize(("kind", "stored"), [("hang", 0), ("store_then_hang", 1)])
async def test_a_request_hangs_until_released(discord, guild, kind, stored):
    fault = discord.fail("POST /messages$", kind)
    posting = asyncio.create_task(post(guild.general, {"content": "x"}))
    await fault.reached()
    assert (len(discord.posts), posting.done()) == (stored, False)
    fault.release()
    assert ((await posting)[0], len(discord.posts)) == (200, 1)


async def test_random_faults_repeat_with_their_seed_and_hooks_run_first(discord, guild):
    async def outcomes():
        fault = discord.fail_randomly(0.5, seed=3, kinds=["refuse", "error"])
        statuses = [(await post(guild.general, {"content": "x"}))[0] for _ in range(12)]
        fault.cancel()
        return statuses

    first = await outcomes()
    assert set(first) == {200, 400, 500}
    assert first == await outcomes()
    discord.on_request("create_message", lambda request: guild.general.overwrite(guild.me, send_messages=False))
    assert (await post(guild.general, {"content": "x"}))[0] == 403


async def test_ignoring_a_spent_bucket_or_using_an_unknown_route_is_a_violation(discord, guild):
    discord.rate_limits.enforce(limit=1, per=60)
    discord.rate_limits.grace = 0
    channels = [guild.general, guild.add_channel(), guild.general]
    assert [(await post(channel, {"content": "x"}))[0] for channel in channels] == [200, 200, 429]
    assert (await call(discord, "GET", "/nowhere"))[0] == 404
    assert len(discord.violations) == 2


async def test_pings_follow_allowed_mentions(discord, guild, alice):
    note = discord.send(guild.general, guild.owner, "hi")
    body = {"content": f"{alice.mention} @everyone", "message_reference": {"message_id": str(note.id)}}
    await post(guild.general, body)
    await post(guild.general, body | {"allowed_mentions": {"parse": []}})
    assert [each.pinged for each in note.replies] == [{alice.id, guild.owner.id, "everyone"}, set()]


async def test_history_pages_newest_first(discord, guild, alice):
    ids = [discord.send(guild.general, alice, str(number)).id for number in range(9)]

    async def page(query):
        _, messages = await call(discord, "GET", f"/channels/{guild.general.id}/messages?limit=3&{query}")
        return "".join(message["content"] for message in messages)

    queries = ["", f"after={ids[1]}", f"after={ids[7]}", f"before={ids[2]}", f"around={ids[4]}"]
    assert [await page(query) for query in queries] == ["876", "432", "8", "10", "543"]


async def test_webhooks_speak_as_a_persona_in_forum_posts(discord, guild):
    forum = guild.add_forum()
    thread = forum.add_thread()
    _, hook = await call(discord, "POST", f"/channels/{forum.id}/webhooks", {"name": "Personas"})
    path = f"/webhooks/{hook['id']}/{hook['token']}?wait=true"
    in_thread = f"{path}&thread_id={thread.id}"
    await call(discord, "POST", in_thread, VOICE | {"username": "Ada"}, OGG)
    discord.webhook_voice = "drop"
    await call(discord, "POST", in_thread, VOICE, OGG)
    assert [(each.author.name, each.voice) for each in thread.posts] == [("Ada", True), ("Personas", False)]
    assert discord.violations == []
    assert (await call(discord, "POST", path, {"content": "x"}))[1]["code"] == 220001
    assert (await call(discord, "POST", in_thread, {"content": "x", "username": "DisCord"}))[0] == 400
    forum.webhooks[0].delete()
    assert (await call(discord, "POST", in_thread, {"content": "x"}))[1]["code"] == 10015


async def test_the_cdn_serves_ranges_and_expires_links(discord, guild, alice):
    audio = discord.send(guild.general, alice, attachments=[File(b"0123456789")]).attachment
    stale = audio.url
    audio.expire()
    async with aiohttp.ClientSession() as session:
        assert (await session.get(stale)).status == 404
        response = await session.get(audio.url, headers={"Range": "bytes=-3"})
        assert (response.status, await response.read(), audio.bytes_served) == (206, b"789", 3)
        audio.endless = True
        async with session.get(audio.url) as response:
            assert (await response.content.readexactly(1 << 20)).startswith(b"0123")
    assert audio.downloads == 2


async def test_a_failed_wait_says_what_happened_instead(discord, guild):
    await post(guild.general, {"content": "something else"})
    with pytest.raises(AssertionError, match=r"(?s)hello.*something else"):
        await discord.wait_for_message(guild.general, 0, text="hello")
