-- Pools, named sizes and maintenance windows.
CREATE TABLE rules (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    body TEXT NOT NULL, -- JSON
    PRIMARY KEY (kind, name)
);
INSERT INTO rules (kind, name, body) VALUES ('pools', 'default', '{"name":"default"}');

CREATE TABLE quotas (
    name TEXT PRIMARY KEY, -- Made of the next three, of which one or two are NULL
    group_name TEXT REFERENCES user_groups (name) ON DELETE CASCADE,
    user_name TEXT REFERENCES users (name) ON DELETE CASCADE,
    pool TEXT,
    body TEXT NOT NULL -- JSON
);

ALTER TABLE users ADD COLUMN urgent BIGINT NOT NULL DEFAULT 0;

ALTER TABLE user_groups ADD COLUMN parent TEXT;
ALTER TABLE user_groups ADD COLUMN weight_milli BIGINT NOT NULL DEFAULT 1000;

ALTER TABLE nodes ADD COLUMN state TEXT NOT NULL DEFAULT 'ready';
ALTER TABLE nodes ADD COLUMN labels TEXT NOT NULL DEFAULT '{}'; -- JSON
ALTER TABLE nodes ADD COLUMN data TEXT NOT NULL DEFAULT '[]'; -- JSON

ALTER TABLE jobs ADD COLUMN pool TEXT NOT NULL DEFAULT 'default';
ALTER TABLE jobs ADD COLUMN group_name TEXT;
ALTER TABLE jobs ADD COLUMN priority TEXT NOT NULL DEFAULT 'normal';
ALTER TABLE jobs ADD COLUMN preemptible BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN worker_count BIGINT NOT NULL DEFAULT 1;
ALTER TABLE jobs ADD COLUMN gpu_memory_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN disk_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN gpu_model TEXT;
ALTER TABLE jobs ADD COLUMN labels TEXT;
ALTER TABLE jobs ADD COLUMN near TEXT;
ALTER TABLE jobs ADD COLUMN heavy_reader BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN begin_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN hold BIGINT NOT NULL DEFAULT 0; -- 1 by its user, 2 by an administrator
ALTER TABLE jobs ADD COLUMN awaited_job BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN pinned_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN reserved_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN placed_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN warned BIGINT NOT NULL DEFAULT 0;
-- A JSON list of {node, gpus} by rank, so that a job of any size is read as one row.
ALTER TABLE jobs ADD COLUMN placement TEXT;
UPDATE jobs SET placement = '[{"node":"' || w.node || '","gpus":' || w.gpus || '}]',
    placed_ms = w.placed_ms
    FROM workers w WHERE w.job_id = jobs.id AND w.attempt = jobs.attempt;

-- Those that are not yet met. They can outlive the job that is awaited.
CREATE TABLE job_dependencies (
    job_id BIGINT NOT NULL REFERENCES jobs ON DELETE CASCADE,
    awaited_id BIGINT NOT NULL,
    kind TEXT NOT NULL,
    PRIMARY KEY (job_id, awaited_id, kind)
);
CREATE INDEX job_dependencies_by_awaited ON job_dependencies (awaited_id, job_id);

ALTER TABLE workers ADD COLUMN user_name TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN pool TEXT NOT NULL DEFAULT 'default';
ALTER TABLE workers ADD COLUMN group_name TEXT;
ALTER TABLE workers ADD COLUMN priority TEXT NOT NULL DEFAULT 'normal';
ALTER TABLE workers ADD COLUMN preemptible BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN worker_count BIGINT NOT NULL DEFAULT 1;
ALTER TABLE workers ADD COLUMN gpu_memory_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN disk_bytes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN gpu_model TEXT;
ALTER TABLE workers ADD COLUMN labels TEXT;
ALTER TABLE workers ADD COLUMN time_limit_s BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN queued_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN cause TEXT;
UPDATE workers SET
    user_name = coalesce((SELECT name FROM users WHERE id = workers.user_id), 'user-' || user_id),
    time_limit_s = coalesce((SELECT time_limit_s FROM jobs WHERE id = workers.job_id), 0),
    queued_ms = coalesce((SELECT queued_ms FROM jobs
                          WHERE id = workers.job_id AND attempt = workers.attempt), placed_ms);
CREATE INDEX workers_by_release ON workers (released_ms);
