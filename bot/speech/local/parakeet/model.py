"""The facts about Parakeet that the bot, the builder and the engine share."""

REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"
FOLDER = "parakeet-tdt-0.6b-v3-int8-3"  # the last number goes up whenever the graphs change
LANGUAGES = frozenset("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905

RESIDENT_MB = 680
PIECE_MB = 50  # for each piece in hand
PREPARATION_DISK_MB = 3300

MELS = 128
FRAME_SECONDS = 0.08
MAX_FRAMES = 384
BLANK = 8192  # the last token; the scores after it are for skipping 0 to 4 frames
PREDICTOR_WIDTH = 640
