"""Modes, switches and styles, who may set them, and the log of it."""

from bot.speech.errors import Failure
from tests.cogs.as_member import SAID
from tests.harness import instance_target
from tests.sounds import convert, silence, video, voice_note
from tests.standins.discord import File


async def test_the_nearest_of_thread_channel_category_and_server_decides(scene, guild, alice):
    category = guild.add_category()
    channel, forum = guild.add_channel(category=category), guild.add_forum(category=category)
    places = [guild.general, channel, channel.add_thread(), forum.add_thread()]
    await scene.start()

    async def transcribed_after(**options):
        await scene.config("transcription", **options)
        notes = [scene.discord.send_voice_note(place, alice, scene.speech) for place in places]
        await scene.bot.idle()
        return [bool(note.replies) for note in notes]

    assert await transcribed_after(mode="on-request") == [False, False, False, False]
    assert await transcribed_after(channel=category, mode="automatic") == [False, True, True, True]
    assert await transcribed_after(channel=channel, mode="off") == [False, False, False, True]
    assert "off in this channel" in (await scene.right_click(alice, places[2].messages[-1])).content
    assert await transcribed_after(channel=places[2], mode="automatic") == [False, False, True, True]
    assert await transcribed_after(channel=channel, mode="inherit") == [False, True, True, True]
    assert await transcribed_after(mode="inherit") == [True, True, True, True]


async def test_voice_notes_audio_files_and_videos_have_their_own_switches(scene, discord, guild, alice):
    files = [File(convert(scene.speech, "mp3"), "talk.mp3"), File(video(scene.speech), "clip.mp4")]
    await scene.start()

    async def transcribed():
        sent = [discord.send(guild.general, alice, attachments=[each]) for each in files]
        return [bool(each.replies) for each in [await scene.note(), *sent]]

    assert await transcribed() == [True, True, False]
    await scene.config("transcription", voice_notes="off", videos="on")
    assert await transcribed() == [False, True, True]
    await scene.config("transcription", channel=guild.general, voice_notes="on", audio_files="off")
    assert await transcribed() == [True, False, True]


async def test_as_speaker_posts_in_their_name_but_never_for_a_forward(scene, discord, guild, alice, bob):
    await scene.start()
    await scene.config("transcription", style="as-speaker")

    note = await scene.note(channel=guild.general.add_thread())
    (post,) = note.channel.posts
    assert post.webhook and post.author.name == "alice" and note.jump_url in post.content
    await scene.press(alice, post, "Correct", {"Transcript": "Put right."})
    assert post.content.startswith("Put right.")

    reply = await discord.wait_for_reply(discord.forward(guild.general, bob, note))
    assert reply.author is discord.bot and "Forwarded" in reply.content
    assert "Only the speaker" in (await scene.press(bob, reply, "Correct")).text
    discord.delete(note)
    await discord.until(lambda: post.deleted)

    bare = guild.add_channel()
    bare.overwrite(guild.me, manage_webhooks=False)
    assert "Manage Webhooks" in (await scene.config("transcription", channel=bare, style="as-speaker")).text
    assert (await scene.note(channel=bare)).replies[0].author is discord.bot


async def test_quiet_stores_the_text_and_shows_it_on_request(scene, discord, bob, hosted):
    await scene.start()
    await scene.config("transcription", style="quiet")
    note = await scene.note()

    assert note.jump_url in await scene.search(bob, "hello")
    assert (await scene.right_click(bob, note)).content == SAID
    assert discord.posts == [] and len(hosted.calls) == 1


async def test_every_voice_note_gets_its_transcript_or_a_reason(scene, discord, guild, alice, bob, hosted, speech):
    await scene.start()
    await scene.command(bob, "personal settings", privacy="built-in-only")

    async def under(audio, member=alice, **fields):
        note = discord.send_voice_note(guild.general, member, audio, **fields)
        await discord.wait_for_reply(note, 30)
        await scene.bot.idle()
        (reply,) = note.replies
        return reply

    assert "No speech" in (await under(voice_note(silence(2)))).content
    assert "damaged" in (await under(b"not audio at all" * 50)).content
    assert "limit of 100 MB" in (await under(speech, size=200_000_000)).content
    assert "limit of 60 minutes" in (await under(speech, duration=7200)).content
    assert "only the built-in engines" in (await under(speech, bob)).content
    discord.fail("create_message", "refuse", code=200000)
    assert "AutoMod" in (await under(speech)).content
    hosted.fail(Failure.MALFORMED)
    failure = await under(speech)
    assert "Not transcribed" in failure.content
    await scene.press(bob, failure, "Retry")
    assert failure.content == SAID


async def test_only_managers_change_settings_even_if_given_the_command(scene, discord, guild, alice, bob):
    managers = guild.add_role(manage_guild=True)
    bob.edit(roles=[managers])
    await scene.start()

    for name, options in {
        "transcription": {"mode": "off"},
        "replies": {"mode": "text"},
        "server": {"retention_days": 1},
        "budget": {"minutes": 1},
        "access": {"ability": "clone", "role": guild.everyone},
        "log": {},
        "glossary": {},
        "blocked-words": {},
    }.items():
        assert "Manage Server" in (await scene.command(alice, f"config {name}", override=True, **options)).text
    form = await discord.command(bob, guild.general, "config glossary")
    bob.edit(roles=[])
    await (await form.submit({"Glossary": "Earshot"})).wait_for("Manage Server")

    assert await scene.bot.pool.fetchval("SELECT preferences FROM servers") == {}
    assert "at least one option" in (await scene.config("server")).text


async def test_taking_the_last_role_away_does_not_let_everyone_in(scene, guild):
    role = guild.add_role()
    await scene.start()

    async def allowed_after(role, allowed):
        return (await scene.config("access", ability="generate", role=role, allowed=allowed)).text

    assert "Everyone may do that now" in await allowed_after(role, False)
    assert (await allowed_after(role, True)).endswith(f": {role.mention}")
    assert (await allowed_after(role, False)).endswith(": managers only")
    assert (await allowed_after(guild.everyone, True)).endswith(": everyone")
    assert (await allowed_after(role, True)).endswith(f": {role.mention}")


async def test_the_log_records_changes_and_who_generated_what_until_it_is_stopped(scene, discord, guild, alice, voices):
    log, closed = guild.add_channel("log"), guild.add_channel()
    closed.overwrite(guild.me, send_messages=False)
    await scene.start(**instance_target(voices, "voice-clone"))
    assert f"in {closed.mention}: Send Messages" in (await scene.config("log", channel=closed)).text

    await scene.config("log", channel=log)
    await scene.config("transcription", channel=guild.general, mode="off")
    await scene.config("server", language=" Deutsch ", personal_keys_only=False)
    await scene.command(alice, "generate voice-message", text="The kettle is on.")
    await discord.wait_for_message(log, text="kettle")
    await scene.config("log")
    await scene.config("server", retention_days=1)

    _, mode, language, generated, stopped = (each.content for each in log.posts)
    assert mode == f"{guild.owner.mention} changed {guild.general.mention}: `mode`: off."
    assert "`language`: German, `personal_keys_only`: no" in language
    assert alice.mention in generated and guild.general.posts[0].jump_url in generated
    assert "`log`: off" in stopped and not any(each.pinged for each in log.posts)
