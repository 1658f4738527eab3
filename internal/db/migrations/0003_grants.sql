-- A grant's tokens are derived from its salt and their time of issue, so no token needs a row to be recognised.
-- refresh_hash now only recognises the refresh token that a grant had at the upgrade.
ALTER TABLE oauth_grants ADD COLUMN salt TEXT NOT NULL DEFAULT '';
ALTER TABLE oauth_grants ADD COLUMN rotations TEXT NOT NULL DEFAULT '[]'; -- JSON: the time of each recent day's last rotation
ALTER TABLE oauth_access_tokens DROP COLUMN spent_hash;
ALTER TABLE oauth_access_tokens DROP COLUMN salt;

-- It rises with each change of the owner's address, which ends the approval links that were mailed before.
ALTER TABLE accounts ADD COLUMN email_version BIGINT NOT NULL DEFAULT 0;
