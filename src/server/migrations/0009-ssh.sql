-- Public keys that open their user's environments. Two users may have the same one.
CREATE TABLE ssh_keys (
    id BIGINT PRIMARY KEY,
    user_id BIGINT NOT NULL REFERENCES users ON DELETE CASCADE,
    name TEXT NOT NULL,
    line TEXT NOT NULL, -- "TYPE BASE64", as libssh spells it.
    fingerprint TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    UNIQUE (user_id, fingerprint)
);
