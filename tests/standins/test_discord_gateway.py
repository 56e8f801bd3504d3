import discord as dpy
import pytest

from tests.standins.discord.plain_client import PlainClient, logged_in, pointed_at


async def test_discord_py_hears_a_voice_note_and_replies(discord, guild, alice, client):
    thread = guild.add_forum().add_thread()
    note = discord.send_voice_note(thread, alice, b"audio", duration=2.0)
    heard = await client.wait_for("message", timeout=10)
    assert heard.flags.voice and heard.attachments[0].is_voice_message()
    assert isinstance(heard.channel, dpy.Thread) and heard.author.name == "alice"
    assert await heard.attachments[0].read() == b"audio"

    discord.fail("post", "rate_limit", retry_after=0.05)
    sent = await heard.reply(embed=dpy.Embed(title="Heard"), mention_author=False)
    await sent.edit(content="Edited")
    await heard.add_reaction("👂")
    reply = await discord.wait_for_reply(note)
    assert (reply.text, reply.edits[0].text, note.reactions) == ("Edited\nHeard", "Heard", {"👂"})
    assert (await heard.channel.fetch_message(note.id)).reactions[0].me
    assert client.events("MESSAGE_CREATE")[-1]["nonce"] == reply.nonce

    discord.forward(discord.dm(alice), alice, note)
    forward = await client.wait_for("message", check=lambda message: message.guild is None, timeout=10)
    assert await forward.message_snapshots[0].attachments[0].read() == b"audio"


async def test_changes_to_the_world_reach_the_cache(discord, guild, alice, client):
    voice, other = guild.add_voice_channel(category=guild.add_category()), discord.add_guild()
    secret = guild.general.add_thread(private=True, members=[alice, guild.me])
    guild.bot_role.set(manage_guild=True)
    voice.overwrite(guild.me, send_messages=False)
    guild.add_automod_rule(["bad*"])
    discord.add_entitlement(7, guild)
    discord.bulk_delete([discord.send(guild.general, alice, "x") for _ in range(2)])
    other.remove_bot()
    await discord.gateway.synced()

    (cached,) = client.guilds
    for channel in (voice, guild.general):
        held = cached.get_channel(channel.id).permissions_for(cached.me)
        assert held.send_messages == channel.allows(guild.me, "send_messages") == (channel is not voice)
    assert (await cached.fetch_automod_rules())[0].trigger.keyword_filter == ["bad*"]
    assert [each.sku_id async for each in client.entitlements(guild=cached)] == [7]
    assert (await cached.get_thread(secret.id).fetch_member(alice.id)).id == alice.id
    assert (await cached.fetch_member(alice.id)).name == "alice"
    assert (await client.fetch_guild(guild.id)).owner_id == guild.owner.id
    for event in ("MESSAGE_DELETE_BULK", "ENTITLEMENT_CREATE", "AUTO_MODERATION_RULE_CREATE", "GUILD_DELETE"):
        assert len(client.events(event)) == 1

    webhook = await cached.get_channel(guild.general.id).create_webhook(name="Personas")
    await (await webhook.send("x", username="Ada", wait=True)).edit(content="y")
    assert [(each.author.name, each.text) for each in discord.posts] == [("Ada", "y")]


async def test_an_outage_is_not_a_removal(discord, guild, client):
    guild.outage()
    assert (await client.wait_for("guild_unavailable", timeout=10)).id == guild.id
    await discord.gateway.synced()
    assert not client.get_guild(guild.id).unavailable


async def test_echoes_can_be_dropped(discord, guild, client):
    discord.drop_echoes = True
    await client.get_channel(guild.general.id).send("quiet")
    await discord.gateway.synced()
    assert (len(discord.posts), client.events("MESSAGE_CREATE")) == (1, [])


async def test_a_wrong_token_and_a_disabled_intent_are_refused(discord):
    discord.message_content = False
    for token, error in (("wrong", dpy.LoginFailure), (discord.token, dpy.PrivilegedIntentsRequired)):
        with pointed_at(discord), pytest.raises(error):
            async with PlainClient() as client:
                await client.start(token)


async def test_content_is_hidden_without_the_intent(discord, guild, alice):
    discord.message_content = False
    async with logged_in(discord, message_content=False) as client:
        hidden = discord.send(guild.general, alice, "hidden")
        discord.send(guild.general, alice, "mention", mentions=[guild.me])
        discord.send(discord.dm(alice), alice, "dm")
        await discord.until(lambda: len(client.cached_messages) == 3)
        assert [each.content for each in client.cached_messages] == ["", f"{guild.me.mention} mention", "dm"]
        assert (await client.get_channel(guild.general.id).fetch_message(hidden.id)).content == ""


@pytest.mark.parametrize(("resumable", "expected"), [(True, ["missed", "later"]), (False, ["later"])])
async def test_only_a_resume_replays_missed_events(discord, guild, alice, client, resumable, expected):
    discord.gateway.disconnect(resumable=resumable, hold=True)
    discord.send(guild.general, alice, "missed")
    discord.gateway.release()
    await discord.wait_connected()
    discord.send(guild.general, alice, "later")
    await discord.gateway.synced()
    assert [event["content"] for event in client.events("MESSAGE_CREATE")] == expected
    assert (discord.gateway.resumes, discord.gateway.identifies) == ((1, 1) if resumable else (0, 2))


async def test_each_shard_gets_its_own_guilds(discord):
    discord.shards = 3
    guilds = [discord.add_guild(shard=shard) for shard in range(3)]
    async with logged_in(discord) as client:
        assert [client.get_guild(guild.id).shard_id for guild in guilds] == [0, 1, 2]
        await discord.wait_connected()
        assert len(client.events("GUILD_CREATE")) == 3
