-- Saved writable layers. Each is the file layers/ID, and has no size while that is being written.
CREATE TABLE layers (
    id BIGINT PRIMARY KEY,
    size_bytes BIGINT,
    fingerprint TEXT,
    created_ms BIGINT NOT NULL
);

CREATE TABLE environments (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    removed_ms BIGINT,

    -- What its next start asks for, and what that came to when it was last admitted.
    spec TEXT NOT NULL, -- JSON
    image TEXT NOT NULL,
    gpu_milli BIGINT NOT NULL,
    cpu_milli BIGINT NOT NULL,
    memory_bytes BIGINT NOT NULL,

    job_id BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    image_job_id BIGINT REFERENCES jobs ON DELETE SET NULL, -- Whose very image it keeps.

    layer_id BIGINT REFERENCES layers,
    first_job_id BIGINT NOT NULL, -- What an earlier job saves is from before a restore.
    saved_ms BIGINT NOT NULL,
    save_problem TEXT,

    extended_ms BIGINT NOT NULL,
    warning TEXT, -- "idle" or "age"
    stops_ms BIGINT NOT NULL
);
CREATE UNIQUE INDEX environments_by_name ON environments (user_id, name) WHERE removed_ms IS NULL;
CREATE INDEX environments_by_job ON environments (job_id);
CREATE INDEX environments_by_image_job ON environments (image_job_id);

CREATE TABLE environment_snapshots (
    id BIGINT PRIMARY KEY,
    environment_id BIGINT NOT NULL REFERENCES environments ON DELETE CASCADE,
    name TEXT NOT NULL,
    job_id BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE, -- Has its image and its settings.
    layer_id BIGINT REFERENCES layers,
    created_ms BIGINT NOT NULL,
    UNIQUE (environment_id, name)
);
CREATE INDEX environment_snapshots_by_job ON environment_snapshots (job_id);

ALTER TABLE jobs ADD COLUMN environment_id BIGINT;
ALTER TABLE jobs ADD COLUMN layer_id BIGINT;
CREATE INDEX jobs_by_environment ON jobs (environment_id, id) WHERE environment_id IS NOT NULL;
CREATE INDEX jobs_by_layer ON jobs (layer_id) WHERE layer_id IS NOT NULL;
