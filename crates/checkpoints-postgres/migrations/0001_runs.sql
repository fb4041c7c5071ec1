-- A released migration never changes: the database holds its checksum.

CREATE TABLE runs (
    id          text COLLATE "C" PRIMARY KEY,
    case_digest text,
    anchor      text NOT NULL,
    format      bigint NOT NULL,
    run         text NOT NULL,
    body        text NOT NULL,
    genesis     text NOT NULL
);

CREATE INDEX runs_by_case ON runs (case_digest, id);

CREATE TABLE checkpoints (
    run         text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    sequence    bigint,
    prior_head  text NOT NULL,
    transition  text NOT NULL,
    prior_state text NOT NULL,
    next_state  text NOT NULL,
    payload     text NOT NULL,
    outcome     text NOT NULL,
    evidence    text NOT NULL,
    attachments text NOT NULL,
    head        text NOT NULL,
    PRIMARY KEY (run, sequence)
);

CREATE TABLE blobs (
    run     text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    digest  text COLLATE "C",
    content bytea NOT NULL,
    PRIMARY KEY (run, digest)
);

CREATE TABLE memos (
    run   text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    name  text COLLATE "C",
    value bytea NOT NULL,
    seal  text NOT NULL,
    PRIMARY KEY (run, name)
);
