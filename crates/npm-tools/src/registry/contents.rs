//! Reads text files out of a published tarball, in memory. Nothing is unpacked or run.

use std::collections::BTreeMap;
use std::io::{self, Read as _};

use flate2::read::GzDecoder;
use model::PackageId;
use tokio::task::spawn_blocking;

use super::{MAX_BYTES, Registry, request};
use crate::Error;

const LONGEST_TEXT: u64 = 256 << 10;
const MOST_TEXT: usize = 32 << 20;

impl Registry {
    /// The start of each `wanted` file in the tarball of `package`, by its path in the package.
    pub async fn texts(
        &self,
        package: &PackageId,
        wanted: fn(&str) -> bool,
    ) -> Result<BTreeMap<String, String>, Error> {
        let bad = |problem| Error::BadDownload { package: package.clone(), problem };
        let failed = |source| Error::Registry { package: package.name.clone(), source };
        let dist = self.manifest(package).await?.dist;
        let url = dist.tarball.parse().map_err(|_| bad("has no valid address"))?;
        let answer = self.0.client.send(&request(self.0.sources.of(&package.name), url)).await;
        let tarball = answer.and_then(net::Response::success).map_err(failed)?.into_body();

        if dist.matches(&tarball) == Some(false) {
            return Err(bad("does not match its integrity hash"));
        }
        let read = spawn_blocking(move || {
            let mut texts = BTreeMap::new();
            // A tarball that breaks off, or unpacks beyond the limit, gives what came before.
            let _ = read_texts(&tarball, wanted, &mut texts);
            texts
        });
        Ok(read.await.map_err(io::Error::from)?)
    }
}

fn read_texts(
    tarball: &[u8],
    wanted: fn(&str) -> bool,
    texts: &mut BTreeMap<String, String>,
) -> io::Result<()> {
    let mut total = 0;
    for entry in tar::Archive::new(GzDecoder::new(tarball).take(MAX_BYTES)).entries()? {
        let entry = entry?;
        // The top folder is mostly `package`, and may have any name.
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = name.split_once('/').map_or("", |(_, path)| path);
        if entry.header().entry_type().is_file() && wanted(path) && total < MOST_TEXT {
            let mut bytes = Vec::new();
            total += path.len() + entry.take(LONGEST_TEXT).read_to_end(&mut bytes)?;
            texts.insert(path.to_owned(), String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    Ok(())
}
