"""Database time of search, recent and the usage view over 1,000,000 transcripts. The target is 100 ms each.

    nice python -m benchmarks.search [TRANSCRIPTS]

Half of the transcripts are in one server with 200 channels, and the rest in servers of 100 each. A transcript has
10-50 words, drawn from 200,000 by Zipf's law; one in ten is Chinese. The database is the embedded one, as it comes.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from bot.administration.usage import usage_view
from bot.messages.wording import Wording
from bot.place import Place
from bot.policy.profile import Profile
from bot.search import newest_readable
from bot.settings import Settings
from bot.speech.words import query_words
from bot.storage import open_storage
from db.pool import Connection
from db.transcripts import Reach

TARGET_MS = 100
REPEATS = 11  # PostgreSQL may change to a generic plan after five
BIG, SMALL = 1, 7
CHANNELS = list(range(1001, 1201))  # the big server's, busiest first
DORMANT = 1999  # had a tenth of its messages in the first fifth of the time, and none since
_UNFLUSHED = 2000  # added last, so that the index has the pending entries of a live one

# floor(n ^ random()) takes the value k about 1/k of the time.
_SENTENCES = """
CREATE TEMP TABLE sentences AS
SELECT number, array_to_string(words, ' ') AS text, array_to_tsvector(words) AS words FROM (
    SELECT number, array_agg('word' || floor(200000 ^ random())) AS words
    FROM generate_series(0, 179999) number, generate_series(1, 10) GROUP BY number) spaced
UNION ALL
SELECT number, array_to_string(signs, ''), array_to_tsvector(
    signs || ARRAY(SELECT signs[i] || signs[i + 1] FROM generate_series(1, 13) i)) FROM (
    SELECT number, array_agg(chr(19967 + floor(4000 ^ random())::int)) AS signs
    FROM generate_series(180000, 199999) number, generate_series(1, 14) GROUP BY number) unspaced;
CREATE UNIQUE INDEX ON sentences (number);
ANALYZE sentences"""

_TRANSCRIPTS = f"""
INSERT INTO transcripts (note_id, guild_id, channel_id, parent_id, message_id, user_id, paragraphs, words, created_at)
SELECT n, guild_id, CASE WHEN in_thread THEN 5000000 + home * 10 + n % 7 ELSE home END,
    CASE WHEN in_thread THEN home END, n::bigint << 22, user_id,
    jsonb_build_array(jsonb_build_object('start', 0, 'text', said.text)),
    said.words || array_to_tsvector(ARRAY['@' || home, '@' || guild_id]), now() - ($3 - n) * interval '29 days' / $3
FROM (
    SELECT *, CASE WHEN guild_id <> {BIG} THEN 10000 + guild_id * 3 + n % 3
        WHEN n < $3 / 5 AND random() < 0.1 THEN {DORMANT} ELSE 1000 + floor(201 ^ random())::int END AS home
    FROM (
        SELECT n, CASE WHEN n % 2 = 0 THEN {BIG} ELSE 2 + floor(random() * $3 / 200)::int END AS guild_id,
            random() < 0.1 AS in_thread, 9000000 + floor(50000 ^ random())::int AS user_id,
            CASE WHEN random() < 0.1 THEN 20000 ELSE 180000 END AS among, 1 + floor(random() * 5)::int AS length
        FROM generate_series($1::int, $2::int) n OFFSET 0) drawn OFFSET 0
) placed, LATERAL (
    SELECT string_agg(text, '. ') AS text, joined(words) AS words FROM sentences WHERE number = ANY(ARRAY(
        SELECT (among = 20000)::int * 180000 + floor(random() * among)::int FROM generate_series(1, length)))
) said"""

_USAGE = """
INSERT INTO attempts (
    subject, slot, scope, provider, model, guild_id, user_id, outcome, seconds, characters, started_at)
SELECT 'note:' || id, 'transcription', 'server', 'openai', 'whisper-1', guild_id, user_id, 'ok', 12, 0, created_at
FROM transcripts;
INSERT INTO usage_days SELECT guild_id, started_at::date, scope, count(*), count(*), sum(seconds), 0, count(*) * 0.001
FROM attempts GROUP BY 1, 2, 3;
INSERT INTO budget_use (account_id, scope, month, user_id, seconds, characters)
SELECT guild_id, 'server', date_trunc('month', now() AT TIME ZONE 'UTC'), coalesce(user_id, 0), sum(seconds), 0
FROM attempts GROUP BY guild_id, ROLLUP (user_id)"""


@dataclass(frozen=True)
class Timing:
    median_ms: float
    worst_ms: float
    results: int  # texts found, or lines of the usage view


async def _fill(db: Connection, count: int) -> None:
    """Indexes are built afterwards, which is quicker, and transcripts get no notes, which no query here reads."""
    indexes = await db.fetch(
        """SELECT indexname, indexdef FROM pg_indexes WHERE tablename IN ('transcripts', 'attempts')
        AND indexname NOT IN (SELECT conname FROM pg_constraint)"""
    )
    await db.execute(
        f"""SET maintenance_work_mem = '512MB'; SET work_mem = '256MB'; SET temp_buffers = '256MB';
        SELECT setseed(0); DROP INDEX {", ".join(each[0] for each in indexes)};
        ALTER TABLE transcripts DROP CONSTRAINT transcripts_note_id_fkey;
        CREATE AGGREGATE joined (tsvector) (SFUNC = tsvector_concat, STYPE = tsvector); {_SENTENCES}"""
    )
    await db.execute(_TRANSCRIPTS, 1, count - _UNFLUSHED, count)
    await db.execute(";".join([_USAGE, *(each[1] for each in indexes)]))
    await db.execute("VACUUM ANALYZE")
    await db.execute(_TRANSCRIPTS, count - _UNFLUSHED + 1, count, count)
    await db.execute("RESET ALL")
    await db.execute("CHECKPOINT")


async def _timed(db: Connection, action: Callable[[], Awaitable[int]]) -> Timing:
    """The time from sending each of the action's queries to having its rows, summed."""
    totals = []
    for _ in range(REPEATS):
        queries: list = []
        with db.query_logger(queries.append):
            results = await action()
            await asyncio.sleep(0)  # the logger is called soon, not at once
        totals.append(1000 * sum(each.elapsed for each in queries))
    return Timing(statistics.median(totals), max(totals), results)


def _actions(db: Connection, settings: Settings) -> dict[str, Callable[[], Awaitable[int]]]:
    async def is_open(thread_id: int) -> bool:
        return True

    def find(reach: Reach, query: str = "") -> Callable[[], Awaitable[int]]:
        async def action() -> int:
            return len(await newest_readable(db, reach, query_words(query), is_open))

        return action

    async def usage() -> int:
        view = await usage_view(db, settings, Profile(Place(channel_id=1, guild_id=BIG), 0), Wording())
        return len(view.content.splitlines())

    everywhere, quiet = Reach(BIG, [*CHANNELS, DORMANT]), Reach(BIG, CHANNELS[-3:])
    small = Reach(SMALL, [10000 + SMALL * 3 + number for number in range(3)])
    thread = Reach(BIG, CHANNELS[:1], 5000000 + CHANNELS[0] * 10)
    return {
        "search, commonest word": find(everywhere, "word1"),
        "search, middling word": find(everywhere, "word450"),
        "search, less common word": find(everywhere, "word900"),
        "search, rare word": find(everywhere, "word30011"),
        "search, absent word": find(everywhere, "nowhere"),
        "search, common and rare word": find(everywhere, "word1 word30011"),
        "search, five common words": find(everywhere, "word3 word4 word5 word6 word7"),
        "search, common Chinese word": find(everywhere, "一丁"),
        "search, Chinese phrase": find(everywhere, "一丁丂七"),
        "search, member of 3 quiet channels": find(quiet, "word1"),
        "search, member of 50 quiet channels": find(Reach(BIG, CHANNELS[-50:]), "word50"),
        "search, member of half the channels": find(Reach(BIG, CHANNELS[1::2]), "word200"),
        "search, member of a dormant channel": find(Reach(BIG, [DORMANT]), "word1"),
        "search, in a thread": find(thread, "word450"),
        "search, small server": find(small, "word2 word9"),
        "recent": find(everywhere),
        "recent, member of 3 quiet channels": find(quiet),
        "recent, member of a dormant channel": find(Reach(BIG, [DORMANT])),
        "recent, in a thread": find(thread),
        "usage view": usage,
    }


async def measure(count: int = 1_000_000) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(_env_file=None, data_dir=Path(folder), database_url=None, secret_key=None)
        async with open_storage(settings) as storage, storage.pool.acquire() as db:
            await _fill(db, count)
            return {name: await _timed(db, action) for name, action in _actions(db, settings).items()}


def main() -> None:
    began = time.monotonic()
    timings = asyncio.run(measure(*map(int, sys.argv[1:])))
    print(f"{'':40}{'median':>10}{'worst':>10}{'results':>9}")
    for name, each in timings.items():
        missed = "  over the target" * (each.median_ms > TARGET_MS)
        print(f"{name:40}{each.median_ms:7.1f} ms{each.worst_ms:7.1f} ms{each.results:9}{missed}")
    print(f"Took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
