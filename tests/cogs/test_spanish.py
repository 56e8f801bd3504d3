"""A Spanish client gets Spanish commands and answers, and a Spanish server Spanish posts."""

import pytest

from tests.harness import instance_target
from tests.sounds import silence, voice_note


@pytest.mark.parametrize("locale", ["es-ES", "es-419"])
async def test_a_member_and_an_admin_in_spanish(scene, discord, guild, alice, bob, hosted, voices, locale):
    guild.locale = alice.user.locale = guild.owner.user.locale = locale
    await scene.start(**instance_target(voices, "voice-clone"))
    names = {each["name"]: each["name_localizations"][locale] for each in discord.commands}
    assert (names["help"], names["Transcribe"]) == ("ayuda", "Transcribir")
    assert "`/generar mensaje-de-voz` dice tu texto" in (await scene.command(alice, "help")).text

    note = await scene.note("Mañana en la estación.")
    (post,) = note.replies
    await scene.press(alice, post, "Corregir", {"Transcripción": "Mañana en el andén."})
    assert post.content == "Mañana en el andén.\n-# Editada"
    assert note.jump_url in await scene.search(alice, "manana ANDEN")
    await scene.press(alice, post, "Otro idioma", {"Idioma": "Aleman"})
    assert hosted.calls[-1].form["language"] == "de"
    silent = discord.send_voice_note(guild.general, alice, voice_note(silence(1)))
    await discord.wait_for_reply(silent, text="No se oyó ninguna voz.")

    panel = await scene.command(alice, "personal settings", languages="inglés, chino", privacy="opt-out")
    assert "Idiomas: inglés, chino" in panel.text
    assert "Idiomas: cualquiera" in (await scene.command(alice, "personal settings", languages="Cualquiera")).text
    assert "Sin transcribir. Quien habla ha pedido" in (await scene.note()).replies[0].content
    assert (await scene.right_click(bob, note)).content == "The speaker has opted out of transcription."

    saved = await scene.config("transcription", mode="on-request", videos="on")
    assert saved.text == "Guardado para el servidor: `modo`: a-petición, `videos`: activado"
    assert "Publicado" in (await scene.command(alice, "generate voice-message", text="Buenos días.")).text
    assert f"A petición de {alice.mention}" in discord.posts[-1].content


async def test_a_language_without_a_catalogue_gets_english(scene, alice):
    alice.user.locale = "ja"
    await scene.start()

    assert "writes down voice notes" in (await scene.command(alice, "help")).text
