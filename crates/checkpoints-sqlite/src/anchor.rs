//! The anchor file.
//!
//! An anchor has a fixed length, well within one disk sector. So it is overwritten in place and
//! needs no sync: a crash leaves the old one or the new one, and a lock keeps readers from seeing
//! half of each.

use std::io::{self, Write as _};
use std::path::Path;

use checkpoints::StoreError;
use fs_err::File;
use ledger::Anchor;

use crate::files::{Lock, file_len};

pub(crate) fn create(path: &Path, anchor: &Anchor) -> io::Result<()> {
    let file = File::create(path)?;
    write(&file, anchor)?;
    file.sync_data()
}

pub(crate) fn replace(path: &Path, anchor: &Anchor) -> io::Result<()> {
    write(Lock::exclusive(File::options().write(true).open(path)?)?.file(), anchor)
}

pub(crate) fn read(path: &Path) -> Result<Anchor, StoreError> {
    let damaged = |how| StoreError::Damaged(format!("{} {how}", path.display()));
    file_len(path)?.ok_or_else(|| damaged("is missing"))?;
    let _lock = Lock::shared(File::open(path)?)?;
    String::from_utf8_lossy(&fs_err::read(path)?).parse().map_err(|_| damaged("is not an anchor"))
}

fn write(mut file: &File, anchor: &Anchor) -> io::Result<()> {
    file.write_all(format!("{anchor}\n").as_bytes())
}
