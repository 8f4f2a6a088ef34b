-- The one level is 1, to see and call it.
ALTER TABLE services ADD COLUMN public_level BIGINT NOT NULL DEFAULT 0;

-- With a user or with a group.
CREATE TABLE service_shares (
    service_id BIGINT NOT NULL REFERENCES services ON DELETE CASCADE,
    user_id BIGINT REFERENCES users ON DELETE CASCADE,
    group_id BIGINT REFERENCES user_groups ON DELETE CASCADE,
    level BIGINT NOT NULL
);
CREATE INDEX service_shares_by_service ON service_shares (service_id);

-- Those whom a service is shared with.
CREATE VIEW service_guests (service_id, user_id) AS
    SELECT service_id, user_id FROM service_shares
    UNION ALL SELECT s.service_id, m.user_id
        FROM service_shares s JOIN group_members m ON m.group_id = s.group_id
    UNION ALL SELECT s.id, u.id FROM services s, users u WHERE s.public_level > 0;

-- The guest who made it, and who may be gone; 0 if it is the owner's.
ALTER TABLE service_tokens ADD COLUMN guest_id BIGINT NOT NULL DEFAULT 0;

-- It outlasts the version, so that another of the same name cannot be taken for it. 0 is none.
ALTER TABLE service_revisions ADD COLUMN model_version_id BIGINT NOT NULL DEFAULT 0;
UPDATE service_revisions SET model_version_id = coalesce((
    SELECT max(v.id) FROM model_versions v JOIN artifacts a ON a.id = v.model_id
    WHERE v.created_ms <= service_revisions.created_ms AND service_revisions.settings <> replace(
        service_revisions.settings, '"model":"' || a.name || ':' || CAST(v.number AS TEXT) || '"', '')
), 0);
