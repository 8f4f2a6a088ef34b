-- A repository is a user's, a group's, or with neither the site's. The rows of `images` move here
-- when the server starts.
CREATE TABLE image_repositories (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    group_id BIGINT REFERENCES user_groups ON DELETE CASCADE,
    is_public BIGINT NOT NULL,
    created_ms BIGINT NOT NULL
);

-- With a user or with a group. A level is 1 to pull, 2 to push too, and 3 to own.
CREATE TABLE image_shares (
    repository_id BIGINT NOT NULL REFERENCES image_repositories ON DELETE CASCADE,
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    group_id BIGINT REFERENCES user_groups ON DELETE CASCADE,
    level BIGINT NOT NULL
);
CREATE INDEX image_shares_by_repository ON image_shares (repository_id);

-- Every right but an administrator's. The highest of a user's rows counts.
CREATE VIEW image_rights (repository_id, user_id, level) AS
    SELECT id, user_id, 3 FROM image_repositories
    UNION ALL SELECT r.id, m.user_id, CASE m.role WHEN 'owner' THEN 3 ELSE 2 END
        FROM image_repositories r JOIN group_members m ON m.group_id = r.group_id
    UNION ALL SELECT repository_id, user_id, level FROM image_shares
    UNION ALL SELECT s.repository_id, m.user_id, s.level
        FROM image_shares s JOIN group_members m ON m.group_id = s.group_id
    UNION ALL SELECT r.id, u.id, 1 FROM image_repositories r, users u WHERE r.is_public = 1;

CREATE TABLE image_versions (
    repository_id BIGINT NOT NULL REFERENCES image_repositories ON DELETE CASCADE,
    tag TEXT NOT NULL,
    digest TEXT NOT NULL, -- Of its configuration, by which the engine knows it
    manifest TEXT, -- NULL while only the engine has it, as with the rows of `images`
    archive_sha256 TEXT NOT NULL,
    source TEXT, -- Its name in the registry that it was copied from
    size_bytes BIGINT NOT NULL,
    created_ms BIGINT NOT NULL,
    PRIMARY KEY (repository_id, tag)
);
CREATE INDEX image_versions_by_digest ON image_versions (digest);

-- Every blob of a version: manifests, configurations and layers.
CREATE TABLE image_parts (
    repository_id BIGINT NOT NULL,
    tag TEXT NOT NULL,
    digest TEXT NOT NULL,
    size_bytes BIGINT NOT NULL,
    diff_id TEXT, -- Of the layer that it was seen to hold
    PRIMARY KEY (repository_id, tag, digest),
    FOREIGN KEY (repository_id, tag) REFERENCES image_versions ON DELETE CASCADE
);
CREATE INDEX image_parts_by_digest ON image_parts (digest, repository_id);

-- What a push has brought or counts on, until its manifest comes.
CREATE TABLE image_leases (
    repository_id BIGINT NOT NULL REFERENCES image_repositories ON DELETE CASCADE,
    digest TEXT NOT NULL, -- Or the id of an upload that is not complete
    size_bytes BIGINT NOT NULL, -- 0 if the push did not bring it
    expires_ms BIGINT NOT NULL,
    PRIMARY KEY (repository_id, digest)
);

CREATE VIEW image_holdings (repository_id, digest, size_bytes) AS
    SELECT repository_id, digest, size_bytes FROM image_parts
    UNION ALL SELECT repository_id, digest, size_bytes FROM image_leases;

-- NULL for the site's `image_quota`.
ALTER TABLE users ADD COLUMN image_quota_bytes BIGINT;
ALTER TABLE user_groups ADD COLUMN image_quota_bytes BIGINT;
