//! Reads text files out of a published tarball, in memory. Nothing is unpacked or run.

use std::collections::BTreeMap;
use std::io::{self, Read as _};

use flate2::read::GzDecoder;
use model::PackageId;
use npm_source::{Functions, is_script};
use tokio::task::spawn_blocking;

use super::{MAX_BYTES, Registry, request};
use crate::manager::LARGEST_SOURCE;
use crate::{Error, files, parsing};

const LONGEST_TEXT: u64 = 256 << 10;
const MOST_TEXT: usize = 32 << 20;

impl Registry {
    /// The start of each `wanted` file in the tarball of `package`, by its path in the package.
    pub async fn texts(
        &self,
        package: &PackageId,
        wanted: fn(&str) -> bool,
    ) -> Result<BTreeMap<String, String>, Error> {
        let tarball = self.tarball(package).await?;
        let read = spawn_blocking(move || {
            let (mut texts, mut total) = (BTreeMap::new(), 0);
            // A tarball that breaks off, or unpacks beyond the limit, gives what came before.
            let _ = read_texts(&tarball, wanted, LONGEST_TEXT, |path, text| {
                if total < MOST_TEXT {
                    total += path.len() + text.len();
                    texts.insert(path.to_owned(), text);
                }
            });
            texts
        });
        Ok(read.await.map_err(io::Error::from)?)
    }

    /// The functions in the tarball of `package`.
    pub async fn functions(&self, package: &PackageId) -> Result<Functions, Error> {
        // Each holds a whole tarball in memory, and then keeps a processor busy.
        let _turn = self.0.readers.acquire().await.map_err(io::Error::other)?;
        let tarball = self.tarball(package).await?;
        let read = parsing(move || {
            let mut functions = Functions::default();
            read_texts(&tarball, is_script, LARGEST_SOURCE as u64, |path, text| {
                functions.add(path, &text);
            })?;
            Ok(functions)
        });
        Ok(read.await?)
    }

    async fn tarball(&self, package: &PackageId) -> Result<Vec<u8>, Error> {
        let bad = |problem| Error::BadDownload { package: package.clone(), problem };
        let failed = |source| Error::Registry { package: package.name.clone(), source };
        let dist = self.manifest(package).await?.dist;
        let url = dist.tarball.parse().map_err(|_| bad("has no valid address"))?;
        let answer = self.0.client.send(&request(self.0.sources.of(&package.name), url)).await;
        let tarball = answer.and_then(net::Response::success).map_err(failed)?.into_body();

        if dist.matches(&tarball) == Some(false) {
            return Err(bad("does not match its integrity hash"));
        }
        Ok(tarball)
    }
}

/// Hands `take` the path and the first `longest` bytes of each `wanted` file.
fn read_texts(
    tarball: &[u8],
    wanted: fn(&str) -> bool,
    longest: u64,
    mut take: impl FnMut(&str, String),
) -> io::Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(tarball).take(MAX_BYTES)).entries()? {
        let entry = entry?;
        // The top folder is mostly `package`, and may have any name.
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = name.split_once('/').map_or("", |(_, path)| path);
        if entry.header().entry_type().is_file() && wanted(path) {
            let mut bytes = Vec::new();
            entry.take(longest).read_to_end(&mut bytes)?;
            take(path, files::text(&bytes));
        }
    }
    Ok(())
}
