"""`/transcripts search` and `/transcripts recent`."""

import re

import pytest

from bot.speech.words import index_words
from db import notes, transcripts
from db.transcripts import StoredText
from tests.standins.discord.clock import snowflake


async def store(scene, said, channel=None, member=None):
    """A stored transcript without the wait for a note. Returns its link."""
    channel, user_id, message_id = channel or scene.guild.general, (member or scene.alice).id, snowflake()
    ids = {"guild_id": channel.guild.id, "channel_id": channel.id, "message_id": message_id}
    columns = {"attachment_id": 1, "sender_id": user_id, "details": {}, "asked": False, "state": "done"}
    note = await notes.add(scene.bot.pool, ids | columns)
    parent_id = channel.parent.id if channel.is_thread else None
    paragraphs = [{"start": 0, "text": said}]
    text = StoredText(note.id, None, **ids, parent_id=parent_id, user_id=user_id, paragraphs=paragraphs)
    await transcripts.save(scene.bot.pool, text, index_words(said))
    return f"https://discord.com/channels/{channel.guild.id}/{channel.id}/{message_id}"


def links(text):
    return re.findall(r"https://discord\.com/channels/\S+", text)


@pytest.mark.parametrize("more_channels", [0, 20])
async def test_accents_case_and_unspaced_scripts_do_not_matter(scene, guild, bob, more_channels):
    closed, *_ = (guild.add_channel() for _ in range(1 + more_channels))
    closed.overwrite(bob, view_channel=False)
    await scene.start()
    await store(scene, "Café.", closed)
    french = (await scene.note("Rendez-vous au Café Noël, c'est *ça*.")).jump_url
    german, chinese = await store(scene, "Die Straße ist zu."), await store(scene, "我们明天下午在图书馆见面。")
    japanese = await store(scene, "明日は東京駅でコーヒーを飲みます。")

    for query, expected in {
        "cafe": [french],
        "  NOËL   café ": [french],
        "c’est": [french],
        "STRASSE": [german],
        "图书馆": [chinese],
        "明": [japanese, chinese],
        "東京駅": [japanese],
        "ｺｰﾋｰ": [japanese],
        "cafe strasse": [],
        "caf": [],
        "cafe' & !(noel:* | \\": [french],
    }.items():
        assert links(await scene.search(bob, query)) == expected, query
    assert "\\*ça\\*" in await scene.search(bob, "cafe")
    assert await scene.search(bob, "?!") == "Search for at least one word."


async def test_only_what_the_member_can_read_now_is_shown(scene, discord, guild, alice, bob):
    moderator = guild.add_member("moderator", roles=[guild.add_role(manage_threads=True)])
    closed, no_history, voice = guild.add_channel(), guild.add_channel(), guild.add_voice_channel()
    closed.overwrite(bob, view_channel=False)
    no_history.overwrite(bob, read_message_history=False)
    voice.overwrite(bob, connect=False)
    public, archived = guild.general.add_thread(), guild.add_forum().add_thread()
    archived.edit(archived=True)
    joined = guild.general.add_thread(private=True, members=[bob, guild.me])
    private = guild.general.add_thread(private=True, members=[alice, guild.me])
    elsewhere = discord.add_guild()
    elsewhere.add_member(bob)
    await scene.start()
    hidden = [closed, closed.add_thread(), no_history, voice, private]
    link = {each: await store(scene, "Secret.", each) for each in [public, archived, joined, *hidden]}
    await store(scene, "Secret.", elsewhere.general)

    async def seen_by(member, where=None, **options):
        found = links(await scene.search(member, "secret", where, **options))
        assert found[::-1] == links((await scene.command(member, "transcripts recent", where, **options)).text)
        return {channel for channel in link if link[channel] in found} if set(found) <= {*link.values()} else found

    assert await seen_by(bob) == {public, archived, joined}
    assert await seen_by(moderator) == set(link)
    assert await seen_by(bob, joined, here=True) == {joined}
    assert await seen_by(bob, no_history, here=True) == await seen_by(bob, here=True) == set()
    assert await seen_by(bob, discord.dm(bob)) == set()
    joined.remove_member(bob)
    closed.overwrite(bob, view_channel=None)
    await discord.gateway.synced()
    assert await seen_by(bob) == {public, archived, closed, hidden[1]}


async def test_an_age_restricted_channel_is_searched_only_from_one(scene, guild, bob):
    adult = guild.add_channel()
    adult.payload = lambda plain=adult.payload: plain() | {"nsfw": True}
    await scene.start()
    link = await store(scene, "Secret.", adult)

    assert links(await scene.search(bob, "secret")) == []
    assert links(await scene.search(bob, "secret", adult)) == [link]


async def test_a_match_is_found_behind_any_number_of_hidden_ones(scene, guild, alice, bob, monkeypatch):
    monkeypatch.setattr(transcripts, "RECENT_WINDOW", 30)
    private = guild.general.add_thread(private=True, members=[alice, guild.me])
    await scene.start()
    visible = await store(scene, "Secret.", member=bob)
    for _ in range(120):
        await store(scene, "Secret.", private, bob), await store(scene, "Secret.")
    await scene.command(alice, "personal settings", privacy="opt-out")

    assert links(await scene.search(bob, "secret")) == [visible]
    assert links((await scene.command(bob, "transcripts recent")).text) == [visible]


async def test_the_newest_ten_are_shown_with_the_words_in_view(scene, bob):
    await scene.start()
    stored = [await store(scene, "A needless start. " * 40 + "The needle! " + "The end. " * 40) for _ in range(12)]

    answer = await scene.command(bob, "transcripts search", query="needle")
    await answer.wait_for("the newest 10")
    assert links(answer.text) == stored[:1:-1] and answer.text.count("The needle!") == 10
    assert all(each.ephemeral and not each.pinged for each in answer.responses)

    recent = await scene.command(bob, "transcripts recent")
    await recent.wait_for(stored[-1])
    assert links(recent.text) == stored[2:]


async def test_a_forward_does_not_give_away_its_speaker(scene, discord, guild, alice, bob):
    await scene.start()
    forward = discord.forward(guild.general, bob, await scene.note("Apricot.", discord.dm(alice)))
    await discord.wait_for_reply(forward)

    found = await scene.search(bob, "apricot")
    assert links(found) == [forward.jump_url] and "Forwarded" in found and alice.mention not in found
