-- SQLite reads all of a user's artifact_rights again for each row of a listing.
CREATE INDEX artifacts_by_user ON artifacts (user_id);
CREATE INDEX artifacts_public ON artifacts (id) WHERE public_level > 0;
CREATE INDEX artifact_shares_by_user ON artifact_shares (user_id);
CREATE INDEX artifact_shares_by_group ON artifact_shares (group_id);

CREATE INDEX label_projects_by_source ON label_projects (source);
CREATE INDEX app_origins_by_service ON app_origins (service_id) WHERE service_id IS NOT NULL;

-- outbox_by_lane has taken its place.
DROP INDEX outbox_by_try;
