-- Where a browser finds one app of one environment, or of one job.
CREATE TABLE app_origins (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    environment_id BIGINT REFERENCES environments ON DELETE CASCADE,
    job_id BIGINT REFERENCES jobs ON DELETE CASCADE,
    rank BIGINT NOT NULL,
    app TEXT NOT NULL, -- A name, or a port's number.
    console TEXT NOT NULL -- The console's origin, as whoever last opened the app saw it.
);
CREATE INDEX app_origins_by_environment ON app_origins (environment_id);
CREATE INDEX app_origins_by_job ON app_origins (job_id);

-- The server's ports that have ever been lent to an origin.
CREATE TABLE app_ports (
    port BIGINT PRIMARY KEY,
    origin_id BIGINT UNIQUE REFERENCES app_origins ON DELETE SET NULL,
    user_id BIGINT NOT NULL,
    opened_ms BIGINT NOT NULL,
    inherited BIGINT NOT NULL -- Whether another origin has had it.
);

ALTER TABLE jobs ADD COLUMN viewed_job_id BIGINT;
CREATE INDEX jobs_by_viewed_job ON jobs (viewed_job_id, id) WHERE viewed_job_id IS NOT NULL;
