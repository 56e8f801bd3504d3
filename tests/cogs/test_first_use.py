"""With only a bot token: a note becomes text, and text becomes a voice message."""

from tests.sounds import duration, spoken


async def test_a_voice_note_is_answered_with_its_words(start_bot, discord, guild, alice):
    bot = await start_bot()
    note = discord.send_voice_note(guild.general, alice, spoken("The meeting starts at nine in the small room."))

    reply = await discord.wait_for_reply(note, 60, text="in the small room")
    await bot.idle()

    assert discord.posts == [reply]
    assert not reply.pinged


async def test_generate_posts_a_voice_message_with_a_caption_and_a_private_receipt(start_bot, discord, guild, alice):
    bot = await start_bot()

    interaction = await discord.command(alice, guild.general, "generate voice-message", text="Good **morning**, all.")
    receipt = await interaction.wait_for("Posted", 60)
    await bot.idle()

    voice, caption = discord.posts
    assert voice.voice and not voice.content
    assert abs(voice.attachment.duration - duration(voice.attachment.data)) < 0.02
    assert caption.content.startswith("Good morning, all.") and alice.mention in caption.content
    assert not caption.pinged
    assert receipt.ephemeral and voice.jump_url in receipt.content
