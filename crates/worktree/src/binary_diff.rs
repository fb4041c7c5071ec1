//! Git's format for a change to a binary file.

use std::fmt::{self, Formatter, Write as _};
use std::io::Read;

use flate2::Compression;
use flate2::read::ZlibEncoder;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::ObjectId;

const BYTES_PER_LINE: usize = 52;
const LINE_LENGTHS: &[u8; BYTES_PER_LINE] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BASE_85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The hash that a repository names its objects by. Git checks both sides of a binary diff by it.
#[derive(Clone, Copy)]
pub(crate) enum ObjectFormat {
    Sha1,
    Sha256,
}

impl ObjectFormat {
    pub(crate) fn of(commit: Option<&ObjectId>) -> Self {
        if commit.is_some_and(|id| id.as_str().len() == 64) { Self::Sha256 } else { Self::Sha1 }
    }

    fn blob_id(self, bytes: Option<&[u8]>) -> impl fmt::Display {
        let hash = match self {
            Self::Sha1 => blob_hash::<Sha1>(bytes),
            Self::Sha256 => blob_hash::<Sha256>(bytes),
        };
        fmt::from_fn(move |f| hash.iter().try_for_each(|byte| write!(f, "{byte:02x}")))
    }
}

/// All zeros stand for a missing file.
fn blob_hash<D: Digest>(bytes: Option<&[u8]>) -> Vec<u8> {
    let Some(bytes) = bytes else { return vec![0; <D as Digest>::output_size()] };
    D::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize().to_vec()
}

pub(crate) fn write(
    f: &mut Formatter<'_>,
    format: ObjectFormat,
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> fmt::Result {
    writeln!(f, "index {}..{}\nGIT binary patch", format.blob_id(old), format.blob_id(new))?;
    // The second literal is for `git apply --reverse`.
    [new, old].into_iter().try_for_each(|bytes| write_literal(f, bytes.unwrap_or_default()))
}

fn write_literal(f: &mut Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    writeln!(f, "literal {}", bytes.len())?;
    // Compressed bytes can depend on the processor, and these files are mostly archives already.
    let mut stream = Vec::new();
    ZlibEncoder::new(bytes, Compression::none())
        .read_to_end(&mut stream)
        .map_err(|_| fmt::Error)?;
    for line in stream.chunks(BYTES_PER_LINE) {
        f.write_char(LINE_LENGTHS[line.len() - 1].into())?;
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let value = u32::from_be_bytes(padded);
            for place in (0..5).rev() {
                f.write_char(BASE_85[(value / 85_u32.pow(place) % 85) as usize].into())?;
            }
        }
        f.write_char('\n')?;
    }
    f.write_char('\n')
}
