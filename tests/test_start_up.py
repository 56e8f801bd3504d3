"""What a self-hoster sees on starting the bot, and when something is wrong."""

import re

import discord as dpy
import pytest

from tests.harness import free_port, hosted_only

OFF = {"builtin_engines": False}


async def refusal(spawn_bot, **settings):
    bot = await spawn_bot(wait=False, **OFF | settings)
    assert await bot.ended() == 1
    assert "Traceback" not in bot.output and '"trace"' not in bot.output
    return bot.output.splitlines()[-1]


async def test_it_prints_an_invite_with_the_permissions_it_needs(spawn_bot, discord):
    bot = await spawn_bot(**OFF)

    client_id, bits = re.search(r"authorize\?client_id=(\d+)\S*permissions=(\d+)", bot.output).groups()
    assert int(client_id) == discord.bot.id
    assert {name for name, granted in dpy.Permissions(int(bits)) if granted} == {
        "read_messages",
        "send_messages",
        "send_messages_in_threads",
        "read_message_history",
        "attach_files",
        "send_voice_messages",
        "manage_webhooks",
    }


async def test_commands_are_registered_only_when_they_differ(start_bot, discord):
    for _ in range(2):
        await (await start_bot(**OFF)).stop()
    assert discord.command_puts == 1

    discord.commands.pop()
    await start_bot(**OFF)
    assert discord.command_puts == 2


async def test_it_starts_when_user_installs_are_off_in_the_portal(start_bot, discord, guild, alice):
    discord.user_installable = False
    await start_bot(**OFF)
    discord.violations.clear()  # the refused first registration is how it finds out

    await (await discord.command(alice, guild.general, "help")).wait_for("Earshot")


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"discord_token": None}, "DISCORD_TOKEN="),
        ({"discord_token": "MTIz.wrong.token"}, "Reset Token"),
        ({"discord_token": "two words\nand a line"}, "Reset Token"),
        ({"database_url": f"postgresql://earshot:secret@127.0.0.1:{free_port()}/earshot"}, "PostgreSQL is running"),
        ({"shards": "3", "shard_count": 2}, "EARSHOT_SHARD_COUNT"),
    ],
    ids=["no token", "wrong token", "not a token", "no database", "shards"],
)
async def test_a_wrong_setting_gets_one_plain_message_with_the_remedy(spawn_bot, settings, remedy):
    assert remedy in await refusal(spawn_bot, **settings)


async def test_a_message_content_intent_that_is_off_is_named(spawn_bot, discord):
    discord.message_content = False

    assert "Privileged Gateway Intents" in await refusal(spawn_bot)


async def test_shards_are_split_over_processes(spawn_bot, discord, speech, hosted):
    discord.shards = 2
    guilds = [discord.add_guild(shard=shard) for shard in (0, 1)]
    for shard in (0, 1):
        await spawn_bot(**hosted_only(hosted), shard_count=2, shards=shard, wait=False)
    await discord.wait_connected(120)

    notes = [discord.send_voice_note(guild.general, guild.owner, speech) for guild in guilds]

    for note in notes:
        await discord.wait_for_reply(note, 30, text=hosted.transcript)
    assert len(hosted.calls) == 2


async def test_a_gateway_without_a_worker_needs_no_models(spawn_bot, discord, tmp_path):
    await spawn_bot(worker=False, model_dir=tmp_path / "models")

    assert discord.gateway.connected and not (tmp_path / "models").exists()
