//! The model that compares failures by meaning: where it comes from, and its digest.

#[cfg(feature = "embeddings")]
mod minilm;

use std::path::{Path, PathBuf};

use net::Request;
use serde::{Deserialize, Serialize};
use url::Url;
use vocab::Digest;

#[cfg(feature = "embeddings")]
use self::minilm::embedder;
use crate::Error;

const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
const ON_THE_HUB: &str = "sentence-transformers/all-MiniLM-L6-v2/resolve/main";
/// Of the hub's three files. A download that differs is refused.
const HUB_DIGEST: &str = "blake3:2e3a23df8f9bf42a38489db38680f7e4800920ca75a21ca3953e0ff2db3e4a01";
const LARGEST_FILE: u64 = 128 << 20;

/// Turns text into vectors of length one, which lie close together when the texts mean the same.
pub trait Embed: Send + Sync {
    /// Names the model. Only vectors of one model can be compared.
    fn digest(&self) -> Digest;

    /// The vector of `text`. This may keep a core busy for a while.
    fn embed(&self, text: &str) -> Result<Vec<f32>, Error>;
}

/// Where all-MiniLM-L6-v2 is. Only a build with the feature `embeddings` can run it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EmbeddingModel {
    /// On the model hub at this address, from which it is downloaded once.
    Hub(Url),
    /// In this folder.
    Folder(PathBuf),
}

impl EmbeddingModel {
    /// The digest of its files. It downloads nothing, and fails in a build that cannot run them.
    pub fn content_digest(&self) -> Result<Digest, Error> {
        match self {
            _ if cfg!(not(feature = "embeddings")) => Err(Error::NoEmbeddings),
            Self::Hub(_) => Ok(hub_digest()),
            Self::Folder(folder) => Ok(Weights::read(folder)?.digest),
        }
    }

    /// Loads the model, downloading it into `cache` if need be.
    pub async fn load(&self, cache: &Path, http: &net::Client) -> Result<Box<dyn Embed>, Error> {
        let weights = match self {
            Self::Hub(hub) => from_hub(hub, &cache.join(hub_digest().to_hex()), http).await?,
            Self::Folder(folder) => Weights::read(folder)?,
        };
        embedder(weights)
    }
}

#[cfg(not(feature = "embeddings"))]
fn embedder(_: Weights) -> Result<Box<dyn Embed>, Error> {
    Err(Error::NoEmbeddings)
}

/// The bytes of each of [`FILES`].
struct Weights {
    files: [Vec<u8>; 3],
    digest: Digest,
}

impl Weights {
    fn new(files: [Vec<u8>; 3]) -> Self {
        let digests = files.each_ref().map(|file| *Digest::of(file).as_bytes());
        Self { files, digest: Digest::of(digests.as_flattened()) }
    }

    fn read(folder: &Path) -> Result<Self, Error> {
        let [config, tokenizer, tensors] = FILES.map(|name| fs_err::read(folder.join(name)));
        Ok(Self::new([config?, tokenizer?, tensors?]))
    }
}

fn hub_digest() -> Digest {
    HUB_DIGEST.parse().expect("a constant digest")
}

async fn from_hub(hub: &Url, folder: &Path, http: &net::Client) -> Result<Weights, Error> {
    if let Some(cached) = Weights::read(folder).ok().filter(|it| it.digest == hub_digest()) {
        return Ok(cached);
    }
    let mut files = <[Vec<u8>; 3]>::default();
    for (name, file) in FILES.into_iter().zip(&mut files) {
        let mut address = hub.clone();
        address.set_path(&format!("{}/{ON_THE_HUB}/{name}", hub.path().trim_end_matches('/')));
        *file = http.send(&Request::get(address).limit(LARGEST_FILE)).await?.success()?.into_body();
    }
    let weights = Weights::new(files);
    if weights.digest != hub_digest() {
        let problem = format!("the hub's files are {}, and not {HUB_DIGEST}", weights.digest);
        return Err(Error::Embedding(problem));
    }
    for (name, file) in FILES.into_iter().zip(&weights.files) {
        crate::files::write_whole(&folder.join(name), file)?;
    }
    Ok(weights)
}
