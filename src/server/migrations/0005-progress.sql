-- JSON: the job's own numbers when its last attempt ended, so that a listing opens no files.
ALTER TABLE jobs ADD COLUMN progress TEXT;
