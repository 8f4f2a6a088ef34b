-- Times are milliseconds since the Unix epoch, and flags are 0 or 1.

CREATE TABLE users (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    uid BIGINT NOT NULL UNIQUE,
    gid BIGINT NOT NULL,
    password_hash TEXT,
    disabled BIGINT NOT NULL,
    created_ms BIGINT NOT NULL
);

CREATE TABLE tokens (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT
);
CREATE INDEX tokens_by_user ON tokens (user_id, id);

CREATE TABLE user_groups (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    created_ms BIGINT NOT NULL
);

CREATE TABLE group_members (
    group_id BIGINT NOT NULL REFERENCES user_groups ON DELETE CASCADE,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    role TEXT NOT NULL,
    PRIMARY KEY (group_id, user_id)
);
CREATE INDEX group_members_by_user ON group_members (user_id, group_id);

CREATE TABLE secrets (
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    updated_ms BIGINT NOT NULL,
    PRIMARY KEY (user_id, name)
);

-- Who may use which archive. The file is stored once, however many rows name it.
CREATE TABLE snapshots (
    sha256 TEXT NOT NULL,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    size_bytes BIGINT NOT NULL,
    uploaded_ms BIGINT NOT NULL,
    PRIMARY KEY (sha256, user_id)
);

CREATE TABLE images (
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    archive_sha256 TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    PRIMARY KEY (user_id, name)
);

CREATE TABLE nodes (
    name TEXT PRIMARY KEY,
    inventory TEXT NOT NULL -- JSON
);

CREATE TABLE jobs (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    version BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    retries_left BIGINT NOT NULL,
    cpu_milli BIGINT NOT NULL,
    memory_bytes BIGINT NOT NULL,
    gpu_milli BIGINT NOT NULL,
    time_limit_s BIGINT NOT NULL,
    image TEXT NOT NULL,
    image_digest TEXT,
    snapshot TEXT,
    simulated BIGINT NOT NULL,
    single_user BIGINT NOT NULL,
    exit_code BIGINT,
    cause TEXT,
    reason TEXT,
    submitted_ms BIGINT NOT NULL,
    queued_ms BIGINT NOT NULL,
    started_ms BIGINT NOT NULL,
    kill_at_ms BIGINT NOT NULL,
    finished_ms BIGINT NOT NULL,
    idempotency_key TEXT,
    request_sha256 TEXT,
    spec TEXT NOT NULL -- JSON, as the user gave it
);
CREATE INDEX jobs_by_user ON jobs (user_id, id);
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_snapshot ON jobs (snapshot) WHERE snapshot IS NOT NULL;
CREATE INDEX jobs_by_image ON jobs (image_digest) WHERE image_digest IS NOT NULL;
CREATE UNIQUE INDEX jobs_by_idempotency_key ON jobs (user_id, idempotency_key)
    WHERE idempotency_key IS NOT NULL;

-- Who held what, and when. These rows outlive their job, since they are the record of usage.
CREATE TABLE workers (
    job_id BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    rank BIGINT NOT NULL,
    user_id BIGINT NOT NULL,
    node TEXT NOT NULL,
    gpus TEXT NOT NULL, -- A JSON list of device ids
    cpu_milli BIGINT NOT NULL,
    memory_bytes BIGINT NOT NULL,
    gpu_milli BIGINT NOT NULL,
    placed_ms BIGINT NOT NULL,
    released_ms BIGINT,
    PRIMARY KEY (job_id, attempt, rank)
);

CREATE TABLE job_events (
    job_id BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    number BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    at_ms BIGINT NOT NULL,
    kind TEXT NOT NULL,
    cause TEXT,
    message TEXT NOT NULL,
    PRIMARY KEY (job_id, number)
);

CREATE TABLE job_shares (
    job_id BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    group_id BIGINT NOT NULL REFERENCES user_groups ON DELETE CASCADE,
    access TEXT NOT NULL,
    PRIMARY KEY (job_id, group_id)
);
CREATE INDEX job_shares_by_group ON job_shares (group_id, job_id);

-- Paths under the state folder that are still to be deleted.
CREATE TABLE trash (
    path TEXT PRIMARY KEY
);
