//! Replies kept in a file by the digest of their request, so that a run can go without a model.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vocab::{Digest, plain_line};

use crate::files::{folder_of, write_whole};
use crate::{Error, Reply};

const FORMAT: u32 = 1;

/// A cassette's file. It holds replies and no prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cassette(PathBuf);

#[derive(Deserialize)]
struct Label {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Tape {
    format: u32,
    replies: BTreeMap<Digest, Track>,
}

#[derive(Serialize, Deserialize)]
struct Track {
    origin: Origin,
    #[serde(flatten)]
    reply: Reply,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Origin {
    /// A model gave this reply to this request.
    Recorded,
    /// It was written for a test.
    Authored,
}

impl Cassette {
    /// The cassette at `path`, which need not exist until it is played.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// The digest of its replies, however the file is laid out.
    pub fn content_digest(&self) -> Result<Digest, Error> {
        Ok(Digest::of(&self.read()?.to_bytes()))
    }

    /// The reply to `request`. A miss is an error.
    pub fn play(&self, request: Digest) -> Result<Reply, Error> {
        let track = self.read()?.replies.remove(&request);
        let miss = || Error::CassetteMiss { path: self.0.clone(), request };
        track.map(|track| track.reply).ok_or_else(miss)
    }

    /// Refuses a file that is there and is no cassette, which recording would have to replace.
    pub fn check_recordable(&self) -> Result<(), Error> {
        self.read_or_blank().map(drop)
    }

    /// Keeps `reply` in place of any earlier one to `request`. Several runs may record at once.
    pub fn record(&self, request: Digest, reply: &Reply) -> Result<(), Error> {
        let folder = folder_of(&self.0);
        fs_err::create_dir_all(folder)?;
        // The file is replaced whole, so a lock on it would not outlast a write.
        let turn = fs_err::File::open(folder)?;
        turn.lock()?;
        let mut tape = self.read_or_blank()?;
        tape.replies.insert(request, Track { origin: Origin::Recorded, reply: reply.clone() });
        Ok(write_whole(&self.0, &tape.to_bytes())?)
    }

    fn read_or_blank(&self) -> Result<Tape, Error> {
        match self.read() {
            Err(Error::Io(error)) if error.kind() == ErrorKind::NotFound => {
                Ok(Tape { format: FORMAT, replies: BTreeMap::new() })
            }
            other => other,
        }
    }

    fn read(&self) -> Result<Tape, Error> {
        let bad = |problem: String| Error::BadCassette { path: self.0.clone(), problem };
        let unreadable = |error: serde_json::Error| bad(plain_line(&error.to_string()));
        let bytes = fs_err::read(&self.0)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match serde_json::from_slice(json).map_err(unreadable)? {
            Label { format: FORMAT } => serde_json::from_slice(json).map_err(unreadable),
            Label { format } => Err(bad(format!("it has format {format}, and not {FORMAT}"))),
        }
    }
}

impl Tape {
    fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_string_pretty(self).expect("digests serialise as text");
        (json + "\n").into_bytes()
    }
}
