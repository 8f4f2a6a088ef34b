-- Browsers' sessions, and the one-time codes that begin them.
CREATE TABLE sessions (
    id BIGINT PRIMARY KEY,
    kind TEXT NOT NULL, -- session or code
    hash TEXT NOT NULL UNIQUE,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    token_id BIGINT REFERENCES tokens ON DELETE CASCADE, -- That it was made from, if any
    expires_ms BIGINT NOT NULL, -- Moves on with use,
    ends_ms BIGINT NOT NULL -- but never past this
);
CREATE INDEX sessions_by_user ON sessions (user_id, kind, id);
CREATE INDEX sessions_by_token ON sessions (token_id) WHERE token_id IS NOT NULL;
