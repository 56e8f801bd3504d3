"""Summarising, translating and tidying transcripts."""

from bot.conversation import text_tools
from bot.speech.errors import Failure
from db import preferences
from tests.speaking import choose, click, connect, heard_by, posts_after

RAW = "So um I think uh we should meet on on Friday at nine"


async def test_summary_and_translation_are_private_and_respect_the_speaker(bot, discord, guild, alice, chat, speech):
    bob = guild.add_member("bob", locale="de")
    [transcript] = await posts_after(bot, discord.send_voice_note(guild.general, alice, speech))

    for label in ("Summarise", "Translate"):
        [answer] = (await click(bot, bob, transcript, label)).responses
        assert answer.ephemeral and answer.content.startswith(chat.answer)
        task = chat.calls[-1].json["messages"][0]["content"]
        assert label in task and "German" in task and heard_by(chat) == ['Transcript: "Hello from the stand-in."']
    chat.fail(Failure.QUOTA)
    assert "quota" in (await click(bot, bob, transcript, "Summarise")).text

    await connect(bot, bob, chat)
    await preferences.change_member(bot.pool, bob.id, {"fallback": False})
    assert "No chat service that may be sent" in (await click(bot, bob, transcript, "Summarise")).text
    await preferences.change_member(bot.pool, alice.id, {"privacy": "built-in-only"})
    assert "does not allow" in (await click(bot, guild.owner, transcript, "Translate")).text
    assert len(chat.calls) == 3 and discord.posts == [transcript]


async def test_tidying_is_for_display_and_gives_way_to_the_raw_text(
    bot, discord, guild, alice, chat, hosted, speech, monkeypatch
):
    async def shown():
        [transcript] = await posts_after(bot, discord.send_voice_note(guild.general, alice, speech))
        return transcript.content.partition("\n")[0]

    hosted.transcript, chat.answer = RAW, "I think we should meet on Friday at nine."
    assert await shown() == RAW and not chat.calls
    await choose(bot, guild, tidy=True)
    assert await shown() == chat.answer
    assert await bot.pool.fetchval("SELECT paragraphs -> 0 ->> 'text' FROM transcripts WHERE tidied IS NOT NULL") == RAW

    for unfaithful in ("", "Friday.", "Sure, Friday at nine works for me! I think we should meet then."):
        chat.answers = [unfaithful]
        assert await shown() == RAW
    chat.fail(Failure.QUOTA)
    assert await shown() == RAW
    monkeypatch.setattr(text_tools, "_TIDY_SECONDS", 0.1)
    chat.hang()
    assert await shown() == RAW
