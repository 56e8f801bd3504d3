-- Columns that end in _encrypted are found by that name when the master key is rotated.

CREATE TABLE instance (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    tag text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 12),
    created_at timestamptz NOT NULL DEFAULT now(),
    bot_id bigint,
    commands_digest text,
    paused_until timestamptz NOT NULL DEFAULT now()
);
INSERT INTO instance DEFAULT VALUES;

-- One row for everything unfinished. A job only points here, so a lost or doubled job harms nothing.
CREATE TABLE work (
    kind text NOT NULL,
    row_id bigint NOT NULL,
    lane text NOT NULL,
    priority integer NOT NULL,
    guild_id bigint,
    user_id bigint,
    due_at timestamptz,
    claim uuid,
    claim_job bigint,
    crashes integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (kind, row_id)
);
CREATE INDEX ON work (user_id);
CREATE INDEX ON work (guild_id);
CREATE INDEX ON work (claim) WHERE claim IS NOT NULL;

CREATE INDEX ON pgqueuer (payload);

-- Workers are woken for a new job, and for a freed slot that a job waits for. PgQueuer's own trigger wakes them
-- all for every statement, even one that changes nothing.
CREATE FUNCTION lane_has_jobs(lane text) RETURNS boolean LANGUAGE sql
    RETURN EXISTS (SELECT FROM pgqueuer WHERE entrypoint = lane AND status = 'queued' AND execute_after <= now());
DROP TRIGGER tg_pgqueuer_changed ON pgqueuer;
CREATE TRIGGER tg_pgqueuer_changed AFTER INSERT ON pgqueuer FOR EACH ROW EXECUTE FUNCTION fn_pgqueuer_changed();
CREATE TRIGGER tg_pgqueuer_freed AFTER DELETE ON pgqueuer FOR EACH ROW
    WHEN (OLD.status = 'picked' AND lane_has_jobs(OLD.entrypoint)) EXECUTE FUNCTION fn_pgqueuer_changed();

-- Preferences

CREATE TABLE servers (
    guild_id bigint PRIMARY KEY,
    preferences jsonb NOT NULL DEFAULT '{}',
    automod jsonb NOT NULL DEFAULT '[]',
    left_at timestamptz
);

CREATE TABLE channels (
    channel_id bigint PRIMARY KEY,
    guild_id bigint NOT NULL,  -- for a direct message, the member
    preferences jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON channels (guild_id);

CREATE TABLE members (
    user_id bigint PRIMARY KEY,
    preferences jsonb NOT NULL DEFAULT '{}'
);

-- Every message of a server (0: direct messages) up to seen_until has been looked at.
CREATE TABLE cursors (
    guild_id bigint PRIMARY KEY,
    seen_until timestamptz NOT NULL
);

CREATE TABLE entitlements (
    id bigint PRIMARY KEY,
    owner_id bigint NOT NULL,
    sku_id bigint NOT NULL,
    starts_at timestamptz,
    ends_at timestamptz
);
CREATE INDEX ON entitlements (owner_id);

-- Providers. An owner_id is a server's or a member's: Discord never gives both the same id.

CREATE TABLE connections (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_id bigint NOT NULL,
    provider text NOT NULL,
    url text,
    key_encrypted bytea NOT NULL,
    added_by bigint,
    UNIQUE NULLS NOT DISTINCT (owner_id, provider, url)
);

CREATE TABLE slots (
    owner_id bigint NOT NULL,
    slot text NOT NULL,
    connection_id bigint NOT NULL REFERENCES connections ON DELETE CASCADE,
    model text NOT NULL,
    PRIMARY KEY (owner_id, slot)
);
CREATE INDEX ON slots (connection_id);

-- A target has a row only while it is failing.
CREATE TABLE target_health (
    target text PRIMARY KEY,
    failures integer NOT NULL,
    last_failure text NOT NULL,
    rest_until timestamptz,
    told text[] NOT NULL DEFAULT '{}',
    failed_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE attempts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    subject text NOT NULL,
    slot text NOT NULL,
    scope text NOT NULL,
    provider text NOT NULL,
    model text NOT NULL,
    owner_id bigint,
    guild_id bigint,
    user_id bigint,
    outcome text NOT NULL DEFAULT 'started',
    seconds double precision NOT NULL,
    characters integer NOT NULL,
    tokens integer,
    cost_usd double precision,
    elapsed double precision,
    detail_encrypted bytea,
    started_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON attempts (subject) WHERE outcome IN ('started', 'interrupted');
CREATE INDEX ON attempts (guild_id, started_at) WHERE outcome <> 'ok';
CREATE INDEX ON attempts (started_at);
CREATE INDEX ON attempts (user_id);

-- account_id is a server, or the member outside one. user_id 0 is the account's total.
CREATE TABLE budget_use (
    account_id bigint NOT NULL,
    scope text NOT NULL,
    month date NOT NULL,
    user_id bigint NOT NULL,
    seconds double precision NOT NULL,
    characters bigint NOT NULL,
    told text[] NOT NULL DEFAULT '{}',  -- the limits whose end the admin has heard of
    PRIMARY KEY (account_id, scope, month, user_id)
);

CREATE TABLE usage_days (
    guild_id bigint NOT NULL,
    day date NOT NULL,
    scope text NOT NULL,
    calls integer NOT NULL,
    priced_calls integer NOT NULL,
    seconds double precision NOT NULL,
    characters bigint NOT NULL,
    cost_usd double precision NOT NULL,
    PRIMARY KEY (guild_id, day, scope)
);

-- Voices

CREATE TABLE samples (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_id bigint NOT NULL,
    name text,  -- NULL: a one-off upload
    supplier_id bigint NOT NULL,
    wav bytea NOT NULL,
    duration double precision NOT NULL,
    transcript text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON samples (owner_id);
CREATE INDEX ON samples (supplier_id);

-- Outlives its sample, as the record of who agreed to what.
CREATE TABLE consents (
    sample_id bigint PRIMARY KEY,
    owner_id bigint NOT NULL,
    user_id bigint NOT NULL,
    audio_sha256 text NOT NULL,
    given_at timestamptz NOT NULL DEFAULT now(),
    withdrawn_at timestamptz
);

CREATE TABLE personas (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_id bigint NOT NULL,
    name text NOT NULL,
    name_key text NOT NULL,
    description text,
    sample_id bigint REFERENCES samples ON DELETE SET NULL,
    stock_voice text,
    first_source text NOT NULL DEFAULT 'design',
    prompt text,
    UNIQUE (owner_id, name_key)
);

CREATE TABLE sprites (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    persona_id bigint NOT NULL REFERENCES personas ON DELETE CASCADE,
    name text NOT NULL,  -- '': the persona's own avatar
    png bytea NOT NULL,
    UNIQUE (persona_id, name)
);

CREATE TABLE appearances (
    channel_id bigint NOT NULL,
    persona_id bigint NOT NULL REFERENCES personas ON DELETE CASCADE,
    sprite text NOT NULL,
    PRIMARY KEY (channel_id, persona_id)
);

-- No foreign keys, and its own copy of the key: the row must outlive both to delete the voice.
CREATE TABLE stored_voices (
    label text PRIMARY KEY,
    persona_id bigint,  -- NULL: a one-off
    description text,
    credential text NOT NULL,
    provider text NOT NULL,
    key_encrypted bytea NOT NULL,
    remote_id text,
    expires_at timestamptz,
    claim uuid,
    doomed_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON stored_voices (persona_id, md5(description), credential) WHERE doomed_at IS NULL;

-- The work itself

-- Holds no text once finished, and stays as the marker that keeps a note from being posted again.
CREATE TABLE notes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id bigint NOT NULL,
    attachment_id bigint NOT NULL,
    guild_id bigint,
    channel_id bigint NOT NULL,
    sender_id bigint NOT NULL,
    speaker_id bigint,  -- NULL: a forward whose speaker is unknown
    details jsonb NOT NULL,
    url text,
    asked boolean NOT NULL,
    language text,  -- asked for outright
    state text NOT NULL DEFAULT 'waiting'
        CHECK (state IN ('waiting', 'done', 'silent', 'offered', 'declined', 'failed', 'skipped', 'erased')),
    run integer NOT NULL DEFAULT 1,  -- grows with each redo and correction, which outdates jobs and forms
    reason jsonb,
    progress jsonb,
    shown_waiting boolean NOT NULL DEFAULT false,
    queued_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz,
    UNIQUE (message_id, attachment_id)
);
CREATE INDEX ON notes (queued_at) WHERE state = 'waiting';
CREATE INDEX ON notes (queued_at) WHERE url IS NOT NULL;
CREATE INDEX ON notes (channel_id);
CREATE INDEX ON notes (guild_id, queued_at);
CREATE INDEX ON notes (((details -> 'place' ->> 'parent_id')::bigint))
    WHERE details -> 'place' ->> 'parent_id' IS NOT NULL;
CREATE INDEX ON notes (sender_id);
CREATE INDEX ON notes (speaker_id) WHERE speaker_id <> sender_id;

CREATE TABLE turns (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id bigint NOT NULL UNIQUE,
    guild_id bigint,
    channel_id bigint NOT NULL,
    user_id bigint NOT NULL,
    step integer NOT NULL DEFAULT 0,
    details jsonb,  -- NULL once finished
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE voice_failures (
    channel_id bigint PRIMARY KEY,
    failures integer NOT NULL,
    off_until timestamptz
);

CREATE TABLE generations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL UNIQUE,
    guild_id bigint,
    channel_id bigint NOT NULL,
    user_id bigint NOT NULL,
    turn_id bigint REFERENCES turns ON DELETE SET NULL,
    sample_id bigint,
    state text NOT NULL DEFAULT 'waiting'
        CHECK (state IN ('waiting', 'preview', 'posting', 'sent', 'failed', 'discarded')),
    take integer NOT NULL DEFAULT 1,
    request jsonb,  -- NULL once nothing more can come of it
    result jsonb,
    preview bytea,
    token_encrypted bytea,
    token_expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON generations (user_id);
CREATE INDEX ON generations (guild_id);
CREATE INDEX ON generations (channel_id);
CREATE INDEX ON generations (turn_id) WHERE turn_id IS NOT NULL;
CREATE INDEX ON generations (created_at) WHERE request IS NOT NULL;
CREATE INDEX ON generations (token_expires_at) WHERE token_encrypted IS NOT NULL;

CREATE TABLE cooldowns (
    guild_id bigint NOT NULL,
    user_id bigint NOT NULL,
    until timestamptz NOT NULL,
    PRIMARY KEY (guild_id, user_id)
);

CREATE TABLE transcripts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    note_id bigint UNIQUE REFERENCES notes ON DELETE CASCADE,
    generation_id bigint UNIQUE REFERENCES generations ON DELETE CASCADE,
    guild_id bigint,
    channel_id bigint NOT NULL,
    parent_id bigint,
    message_id bigint NOT NULL,
    user_id bigint NOT NULL,
    forwarded boolean NOT NULL DEFAULT false,
    paragraphs jsonb NOT NULL,
    tidied text,
    language text,
    uncertain boolean NOT NULL DEFAULT false,
    edited boolean NOT NULL DEFAULT false,
    words tsvector NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON transcripts USING gin (words);
CREATE INDEX ON transcripts (guild_id, message_id);
CREATE INDEX ON transcripts (channel_id, message_id);
CREATE INDEX ON transcripts (guild_id, created_at);
CREATE INDEX ON transcripts (user_id);

-- The ledger. A delivery is what Discord should show; each of its posts is one message.

CREATE TABLE deliveries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL UNIQUE,
    kind text NOT NULL,
    guild_id bigint,
    channel_id bigint,
    parent_id bigint,
    user_id bigint,
    locale text NOT NULL,
    route text NOT NULL CHECK (route IN ('bot', 'webhook', 'original', 'followup', 'dm')),
    identity jsonb,
    reply_to bigint,
    token_encrypted bytea,
    token_expires_at timestamptz,
    note_id bigint REFERENCES notes ON DELETE SET NULL,
    generation_id bigint REFERENCES generations ON DELETE SET NULL,
    interim boolean NOT NULL,  -- shows "queued" or progress; the real content is still to come
    state text NOT NULL DEFAULT 'owed' CHECK (state IN ('owed', 'settled', 'unconfirmed', 'failed', 'abandoned')),
    reason text,
    version integer NOT NULL DEFAULT 1,
    plain boolean NOT NULL DEFAULT false,
    unlinked boolean NOT NULL DEFAULT false,
    setbacks integer NOT NULL DEFAULT 0,
    owed_since timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz
);
CREATE INDEX ON deliveries (note_id) WHERE note_id IS NOT NULL;
CREATE INDEX ON deliveries (generation_id) WHERE generation_id IS NOT NULL;
CREATE INDEX ON deliveries (guild_id, owed_since);
CREATE INDEX ON deliveries (channel_id);
CREATE INDEX ON deliveries (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX ON deliveries (user_id);
CREATE INDEX ON deliveries (owed_since) WHERE state IN ('owed', 'unconfirmed', 'failed');
CREATE INDEX ON deliveries (token_expires_at) WHERE token_encrypted IS NOT NULL;
CREATE INDEX ON deliveries (ended_at) WHERE note_id IS NULL AND generation_id IS NULL;

CREATE TABLE posts (
    delivery_id bigint NOT NULL REFERENCES deliveries ON DELETE CASCADE,
    position integer NOT NULL,
    body jsonb,  -- NULL once Discord shows it
    file bytea,
    withdrawn boolean NOT NULL DEFAULT false,
    revision integer NOT NULL DEFAULT 1,
    nonce text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 24),
    attempts integer NOT NULL DEFAULT 0,
    route text,
    webhook_id bigint,
    message_id bigint,
    -- Set from before an attempt until it is known whether a message came of it.
    sending_since timestamptz,
    sending_revision integer,
    attempt_ends_at timestamptz,
    fingerprints text[] NOT NULL DEFAULT '{}',
    echo_id bigint,
    empty_scans integer NOT NULL DEFAULT 0,
    PRIMARY KEY (delivery_id, position)
);
ALTER TABLE posts ALTER file SET STORAGE EXTERNAL;
CREATE INDEX ON posts (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX ON posts (delivery_id) WHERE sending_since IS NOT NULL;
CREATE INDEX ON posts (delivery_id) WHERE body IS NOT NULL;

CREATE TABLE webhooks (
    channel_id bigint PRIMARY KEY,
    guild_id bigint,
    webhook_id bigint,
    token_encrypted bytea,
    sprite_id bigint,  -- whose picture the webhook wears; -1: unknown
    claim uuid
);
