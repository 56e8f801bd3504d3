from bot.speech.local import text_detector


def test_unpacked_it_answers_as_shipped(tmp_path):
    shipped = text_detector.as_shipped()
    for _ in ("unpacking", "already unpacked"):
        unpacked = text_detector.unpacked(tmp_path)
        for text in ("Where is the station?", "Wo ist der Bahnhof?", "Где вокзал?", "駅はどこですか", ""):
            assert unpacked.rank(text) == shipped.rank(text)


def test_it_works_where_the_model_folder_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EARSHOT_MODEL_DIR", str(tmp_path / "file" / "models"))
    assert text_detector._detector.__wrapped__().rank("Wo ist der Bahnhof, bitte?")[0][0] == "de"
