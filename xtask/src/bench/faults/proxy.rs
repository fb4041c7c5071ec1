//! A loopback registry that serves what npm's own does, but for one release.

use std::collections::BTreeSet;
use std::io::Read as _;
use std::process::Command;
use std::sync::{Arc, RwLock};

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha512};
use testkit::{Request, Response, Server};

use super::planting::Fault;
use crate::bench::lab::npm_registry;

pub(super) struct Proxy {
    server: Server,
    state: Arc<RwLock<State>>,
}

struct State {
    /// The real registry's address, with no last slash.
    upstream: String,
    /// The packages whose packuments differ from one fault to the next.
    changing: BTreeSet<String>,
    /// A package, a version and the tarball that stands for it.
    faulty: Option<(String, String, Vec<u8>)>,
}

impl Proxy {
    /// No manager may cache the packuments of the `changing` packages.
    pub(super) fn start(changing: BTreeSet<String>) -> Result<Self> {
        let upstream = npm_registry()?.trim_end_matches('/').to_owned();
        let state = Arc::new(RwLock::new(State { upstream, changing, faulty: None }));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            let answer = shared.read().ok().and_then(|state| state.answer(request).ok());
            answer.unwrap_or_else(|| Response::status(502))
        });
        Ok(Self { server, state })
    }

    pub(super) fn url(&self) -> String {
        format!("{}/", self.server.url())
    }

    /// From now on, the fault's release has it.
    pub(super) fn serve(&self, Fault { package, version, files, .. }: &Fault) -> Result<()> {
        let mut state = self.state.write().map_err(|_| anyhow!("the proxy panicked"))?;
        let packument: Value =
            serde_json::from_slice(&get(&format!("{}/{package}", state.upstream))?)?;
        let address = packument["versions"][version]["dist"]["tarball"].as_str();
        let original = get(address.context("the release has no tarball")?)?;
        let mut packed = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for entry in tar::Archive::new(GzDecoder::new(&*original)).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            let (path, mut header) = (entry.path()?.into_owned(), entry.header().clone());
            let inner: std::path::PathBuf = path.components().skip(1).collect();
            let changed = files.get(&inner).map(|it| it.clone().map(String::into_bytes));
            if let Some(bytes) = changed.unwrap_or(Some(bytes)) {
                header.set_size(bytes.len() as u64);
                packed.append_data(&mut header, path, &*bytes)?;
            }
        }
        state.faulty = Some((package.clone(), version.clone(), packed.into_inner()?.finish()?));
        Ok(())
    }
}

impl State {
    fn answer(&self, request: &Request) -> Result<Response> {
        let path = request.path[1..].replace("%2f", "/").replace("%2F", "/");
        let (name, file) = path.split_once("/-/").unwrap_or((&path, ""));
        let faulty = self.faulty.as_ref().filter(|(package, ..)| package == name);
        let address = format!("{}{}", self.upstream, request.path);
        if !file.is_empty() {
            return Ok(
                match faulty.filter(|(_, version, _)| file.ends_with(&format!("-{version}.tgz"))) {
                    Some((.., tarball)) => {
                        Response::ok(tarball.clone()).header("cache-control", "no-store")
                    }
                    None => Response::ok(get(&address)?),
                },
            );
        }
        let mut packument: Value = serde_json::from_slice(&get(&address)?)?;
        let own = format!("http://{}/{name}/-/", request.header("host").context("no host")?);
        for (version, manifest) in packument["versions"].as_object_mut().into_iter().flatten() {
            let address = manifest["dist"]["tarball"].as_str().unwrap_or_default();
            let address = format!("{own}{}", address.rsplit('/').next().unwrap_or_default());
            if let Some((.., tarball)) = faulty.filter(|(_, faulty, _)| faulty == version) {
                let hash = BASE64_STANDARD.encode(Sha512::digest(tarball));
                manifest["dist"] = json!({ "integrity": format!("sha512-{hash}") });
            }
            manifest["dist"]["tarball"] = address.into();
        }
        let rule = if self.changing.contains(name) { "no-store" } else { "max-age=86400" };
        Ok(Response::json(&packument).header("cache-control", rule))
    }
}

fn get(address: &str) -> Result<Vec<u8>> {
    let flags = ["--silent", "--fail", "--location", "--compressed", "--retry", "3"];
    let output =
        Command::new("curl").args(flags).arg(address).output().context("cannot run curl")?;
    ensure!(output.status.success(), "the registry did not answer");
    Ok(output.stdout)
}
