CREATE TABLE header (
    format  INTEGER NOT NULL,
    run     TEXT NOT NULL,
    body    TEXT NOT NULL,
    genesis TEXT NOT NULL
) STRICT;

CREATE TABLE checkpoints (
    prior_head  TEXT NOT NULL,
    run         TEXT NOT NULL,
    transition  TEXT NOT NULL,
    sequence    INTEGER PRIMARY KEY,
    prior_state TEXT NOT NULL,
    next_state  TEXT NOT NULL,
    payload     TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    evidence    TEXT NOT NULL,
    attachments TEXT NOT NULL,
    head        TEXT NOT NULL
) STRICT;

CREATE TABLE evidence (
    digest  TEXT PRIMARY KEY,
    content BLOB NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE memos (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL,
    seal  TEXT NOT NULL
) STRICT;
