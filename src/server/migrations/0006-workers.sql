-- What became of each worker. All are NULL until it is known.
ALTER TABLE workers ADD COLUMN state TEXT; -- running, succeeded, failed or stopped
ALTER TABLE workers ADD COLUMN exit_code BIGINT;
ALTER TABLE workers ADD COLUMN addresses TEXT; -- A JSON list

-- Holds all that a listing filters by, so that searching and counting read no specs.
CREATE INDEX jobs_for_listing ON jobs (id, user_id, state, pool, name);
