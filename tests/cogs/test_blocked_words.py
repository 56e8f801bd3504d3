"""AutoMod's keyword rules and a server's own list, on transcripts."""

from bot.policy.word_filter import MASK


async def rules_read(scene, number):
    query = "SELECT jsonb_array_length(automod) = $1 FROM servers"
    await scene.discord.until(lambda: scene.bot.pool.fetchval(query, number))


async def test_automod_rules_are_followed_while_the_bot_may_read_them(scene, guild, bob):
    trusted, exempt = guild.add_role(), guild.add_channel()
    bob.edit(roles=[trusted])
    guild.bot_role.set(manage_guild=True)
    guild.add_automod_rule(["turnip*"], allow=["turnipseed"], exempt_roles=[trusted], exempt_channels=[exempt])
    guild.add_automod_rule(["and"], block=False), guild.add_automod_rule(["or"], enabled=False)
    await scene.start()
    said = "Turnips and turnipseed or 555-0100."

    async def posted(**where):
        return (await scene.note(said, **where)).replies[0].content

    await rules_read(scene, 1)
    assert await posted() == f"{MASK} and turnipseed or 555-0100."
    assert await scene.tables_holding("turnips ") == set()
    assert await posted(member=bob) == await posted(channel=exempt.add_thread()) == said

    guild.add_automod_rule(regex=[r"\d{3}-\d{4}"])
    await rules_read(scene, 2)
    assert await posted(member=bob) == f"Turnips and turnipseed or {MASK}."

    guild.bot_role.set(manage_guild=False)
    await rules_read(scene, 0)
    guild.me.edit(roles=[guild.add_role(manage_guild=True)])
    await rules_read(scene, 2)
    await scene.bot.stop()
    guild.me.edit(roles=[])
    await scene.start()
    await rules_read(scene, 0)


async def test_the_servers_own_list_covers_posts_corrections_and_later_shares(scene, discord, guild, alice):
    quiet = guild.add_channel()
    await scene.start()
    await scene.config("transcription", channel=quiet, style="quiet")
    earlier = await scene.note("A swede.", quiet)

    assert (await scene.block(" Swede ,\n\n*nip; SWEDE\nred  cabbage")).text.endswith(": 3")
    (post,) = (await scene.note("Parsnip, red cabbage, swedes and a swede.")).replies
    assert post.content == f"{MASK}, {MASK}, swedes and a {MASK}."
    assert "blocks" in (await scene.press(alice, post, "Correct", {"Transcript": "A sw\u200bede."})).text
    await scene.press(alice, await scene.right_click(alice, earlier), "Share")
    assert earlier.replies[0].content == f"A {MASK}."

    refusal = (await scene.block("fine\n" + "x" * 61)).original
    assert "60 characters" in refusal.content and refusal.attachment.data.startswith(b"fine\n")
    form = await discord.command(guild.owner, guild.general, "config blocked-words")
    assert form.modal["Blocked words"]["value"].casefold() == "swede\n*nip\nred cabbage"
