"""What is deleted in Discord goes from the database, and so does what has had its time."""

from tests.harness import instance_target


async def test_deleting_notes_singly_or_in_bulk_deletes_their_transcripts(scene, discord):
    await scene.start()
    single, *bulk, kept = [await scene.note(said) for said in ("Apricot.", "Banana.", "Cherry.", "Damson.")]

    discord.delete(single)
    discord.bulk_delete(bulk)
    await discord.until(lambda: len(discord.posts) == 1)
    await scene.bot.idle()

    assert discord.posts == kept.replies
    for word in ("apricot", "banana", "cherry"):
        assert await scene.tables_holding(word) == set()
    assert await scene.tables_holding("damson") == {"transcripts"}
    assert await scene.tables_holding("OggS") == set()


async def test_a_note_deleted_while_it_is_transcribed_leaves_nothing(scene, discord, guild, alice, hosted, speech):
    await scene.start()
    hosted.hang()
    note = discord.send_voice_note(guild.general, alice, speech)
    await discord.until(lambda: hosted.calls)

    discord.delete(note)
    await discord.until(lambda: scene.bot.pool.fetchval("SELECT state = 'erased' FROM notes"))
    hosted.release()
    await scene.bot.idle()

    assert discord.posts == [] and await scene.tables_holding("stand-in") == set()


async def test_a_deleted_channel_takes_its_threads_and_its_settings(scene, discord, guild):
    channel, other_thread = guild.add_channel(), guild.general.add_thread()
    thread, quiet_thread = channel.add_thread(), channel.add_thread()
    await scene.start()
    await scene.config("transcription", channel=quiet_thread, style="quiet")
    await scene.config("log", channel=channel)
    for place in (channel, thread, quiet_thread, other_thread):
        await scene.note("Apricot.", place)
    kept = await scene.note("Damson.")
    await scene.bot.pool.execute("DELETE FROM transcripts WHERE channel_id = $1", quiet_thread.id)

    channel.delete()
    other_thread.delete()

    async def all_gone():
        return not any([await scene.tables_holding(each.id) for each in (channel, thread, quiet_thread, other_thread)])

    await discord.until(all_gone)
    assert await scene.tables_holding("apricot") == set()
    assert kept.jump_url in await scene.search(guild.owner, "damson")


async def test_recent_deletions_are_found_after_downtime(scene, discord, guild, alice):
    channel, closed = guild.add_channel(), guild.add_channel()
    await scene.start()
    oldest, direct = await scene.note("Apricot."), await scene.note("Banana.", discord.dm(alice))
    await scene.note("Cherry.", channel)
    kept = [await scene.note("Damson.", place) for place in (guild.general, closed)]
    await scene.bot.stop()

    discord.delete(oldest), discord.delete(direct), channel.delete()
    closed.overwrite(guild.me, read_message_history=False)
    await scene.start()

    await discord.until(lambda: discord.posts == [each.replies[0] for each in kept])
    assert (
        await scene.bot.pool.fetchval("SELECT array_agg(paragraphs -> 0 ->> 'text') FROM transcripts")
        == ["Damson."] * 2
    )


async def test_a_transcript_deleted_by_hand_can_be_shared_again(scene, discord, bob):
    await scene.start()
    note = await scene.note()

    discord.delete(note.replies[0])
    await discord.until(lambda: scene.bot.pool.fetchval("SELECT count(*) = 0 FROM posts"))
    await scene.press(bob, await scene.right_click(bob, note), "Share")

    assert len(note.replies) == 1


async def test_deleting_a_generated_message_deletes_its_caption_and_script(scene, discord, alice, voices):
    await scene.start(**instance_target(voices, "voice-clone"))
    await scene.command(alice, "generate voice-message", text="The kettle is on.")
    spoken = await discord.wait_for_message(voice=True)
    await scene.bot.idle()

    discord.delete(spoken)
    await discord.until(lambda: discord.posts == [])

    assert await scene.tables_holding("kettle") == set()


async def test_text_goes_after_the_retention_but_the_post_stays_and_still_follows_its_note(scene, discord, alice):
    await scene.start()
    await scene.config("server", retention_days=2)
    old, direct = await scene.note("Apricot."), await scene.note("Banana.", discord.dm(alice))
    await scene.bot.pool.execute("UPDATE transcripts SET created_at = now() - interval '3 days'")
    await scene.note("Cherry.")

    await scene.housekeep()
    assert [bool(await scene.tables_holding(word)) for word in ("apricot", "banana", "cherry")] == [False, True, True]
    assert "kept for 2 days" in await scene.search(alice, "apricot")
    await scene.bot.pool.execute("UPDATE transcripts SET created_at = now() - interval '31 days'")
    await scene.housekeep()
    assert await scene.tables_holding("banana") == set() and direct.replies

    (post,) = old.replies
    discord.delete(old)
    await discord.until(lambda: post.deleted)


async def test_with_no_retention_no_text_is_left_once_it_is_posted(scene, alice):
    await scene.start()
    await scene.config("server", retention_days=0)

    assert (await scene.note("Apricot.")).replies[0].content == "Apricot."
    assert await scene.tables_holding("apricot") == set()
    assert "No text is kept" in await scene.search(alice, "apricot")
    assert "transcribed anew" in (await scene.config("transcription", style="quiet")).text


async def test_a_servers_data_goes_a_week_after_the_bot_is_removed(scene, discord, guild, alice, hosted):
    returning, left_unseen, staying = (discord.add_guild() for _ in range(3))
    await scene.start()
    form = await discord.command(
        guild.owner, guild.general, "config provider add", provider="openai-compatible", url=hosted.url
    )
    await (await form.submit({form.modal.labels[0]: hosted.key})).answer()
    await scene.config("transcription", channel=guild.general, style="as-speaker")
    for server in (guild, returning, left_unseen, staying):
        await scene.note(channel=server.general, member=server.owner)

    async def have_left(number):
        await discord.until(lambda: scene.bot.pool.fetchval("SELECT count(left_at) = $1 FROM servers", number))

    async def days_later(days):
        await scene.bot.pool.execute("UPDATE servers SET left_at = left_at - make_interval(days => $1)", days)
        await scene.housekeep()

    guild.remove_bot(), returning.remove_bot(), staying.outage()
    await have_left(2)
    await scene.bot.stop()
    left_unseen.remove_bot()
    await scene.start()
    await have_left(3)
    await days_later(6)
    assert {"transcripts", "connections"} <= await scene.tables_holding(guild.id)

    returning.add_bot()
    await have_left(2)
    await days_later(2)
    assert await scene.tables_holding(guild.id) == await scene.tables_holding(left_unseen.id) == set()
    assert "transcripts" in await scene.tables_holding(returning.id) & await scene.tables_holding(staying.id)
