//! An npm registry of made-up packages.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, RwLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha1::Sha1;
use sha2::{Digest, Sha512};

use crate::{Package, Request, Response, Server};

/// A loopback registry that serves packuments, with entity tags, and real tarballs.
///
/// The `latest` tag is on the highest release that is no prerelease.
pub struct Registry {
    server: Server,
    state: Arc<RwLock<State>>,
}

#[derive(Default)]
struct State {
    packuments: BTreeMap<String, Value>,
    tarballs: BTreeMap<String, Vec<u8>>,
    token: Option<String>,
    interceptor: Option<Box<Interceptor>>,
}

type Interceptor = dyn Fn(&Request, Response) -> Response + Send + Sync;

impl Registry {
    /// Starts serving `packages`.
    pub fn start(packages: impl IntoIterator<Item = Package>) -> Self {
        let state = Arc::new(RwLock::new(State::default()));
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            let state = shared.read().expect("no holder panics");
            let usual = state.answer(request);
            match &state.interceptor {
                Some(interceptor) => interceptor(request, usual),
                None => usual,
            }
        });
        let registry = Self { server, state };
        registry.publish(packages);
        registry
    }

    /// Answers 401 from now on, unless a request bears this token.
    #[must_use]
    pub fn demanding(self, token: &str) -> Self {
        self.state.write().expect("no holder panics").token = Some(token.to_owned());
        self
    }

    /// From now on, sends what `interceptor` makes of the usual answer.
    pub fn intercept(
        &self,
        interceptor: impl Fn(&Request, Response) -> Response + Send + Sync + 'static,
    ) {
        self.state.write().expect("no holder panics").interceptor = Some(Box::new(interceptor));
    }

    /// Publishes more releases.
    pub fn publish(&self, packages: impl IntoIterator<Item = Package>) {
        let mut state = self.state.write().expect("no holder panics");
        for package in packages {
            state.publish(&package, &self.url());
        }
    }

    /// Points a tag of the package `name` at `version`.
    pub fn tag(&self, name: &str, tag: &str, version: &str) {
        let mut state = self.state.write().expect("no holder panics");
        let packument = state.packuments.get_mut(name).expect("the package is published");
        packument["dist-tags"][tag] = version.into();
    }

    /// Answers 404 for the package `name` and its tarballs, as a mirror that never had it does.
    pub fn forget(&self, name: &str) {
        let mut state = self.state.write().expect("no holder panics");
        state.packuments.remove(name);
        state.tarballs.retain(|path, _| !path.starts_with(&format!("{name}/-/")));
    }

    /// `http://127.0.0.1:PORT/`.
    pub fn url(&self) -> String {
        format!("{}/", self.server.url())
    }

    /// The `.npmrc` line that gives this registry its token, or nothing if it demands none.
    pub fn npmrc_auth(&self) -> String {
        let line = |token| format!("{}:_authToken={token}\n", self.url().replace("http:", ""));
        self.token().map(line).unwrap_or_default()
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    pub(crate) fn token(&self) -> Option<String> {
        self.state.read().expect("no holder panics").token.clone()
    }
}

impl State {
    fn publish(&mut self, package: &Package, url: &str) {
        let (name, version) = (package.name(), package.version());
        let bare = name.rsplit('/').next().unwrap_or(name);
        let path = format!("{name}/-/{bare}-{version}.tgz");
        let tarball = package.tarball();

        let mut manifest = package.manifest.clone();
        manifest["dist"] = json!({
            "tarball": format!("{url}{path}"),
            "integrity": format!("sha512-{}", STANDARD.encode(Sha512::digest(&tarball))),
            "shasum": hex(&Sha1::digest(&tarball)),
        });
        let packument = self.packuments.entry(name.to_owned()).or_insert(json!({ "name": name }));
        packument["versions"][version] = manifest;
        packument["time"][version] = package.published.as_str().into();
        for (key, keep) in [("created", Ord::min as fn(_, _) -> _), ("modified", Ord::max)] {
            let known = packument["time"][key].as_str().unwrap_or(&package.published).to_owned();
            packument["time"][key] = Value::String(keep(known, package.published.clone()));
        }
        if packument["dist-tags"]["latest"].as_str().is_none_or(|old| rank(old) < rank(version)) {
            packument["dist-tags"]["latest"] = version.into();
        }
        self.tarballs.insert(path, tarball);
    }

    fn answer(&self, request: &Request) -> Response {
        let expected = self.token.as_ref().map(|token| format!("Bearer {token}"));
        if expected.is_some() && request.header("authorization") != expected.as_deref() {
            return Response::status(401).body(r#"{"error":"authentication required"}"#);
        }
        let path = request.path[1..].replace("%2f", "/").replace("%2F", "/").replace("%40", "@");
        if let Some(tarball) = self.tarballs.get(&path) {
            return Response::ok(tarball.clone());
        }
        let Some(packument) = self.packuments.get(&path) else {
            return Response::status(404).body(r#"{"error":"Not found"}"#);
        };
        let tag = format!("\"{}\"", hex(&Sha1::digest(packument.to_string())));
        let unchanged = request.header("if-none-match") == Some(&tag);
        if unchanged { Response::status(304) } else { Response::json(packument) }
            .header("etag", &tag)
    }
}

/// Orders versions for the `latest` tag.
fn rank(version: &str) -> (bool, Vec<u64>) {
    (!version.contains('-'), version.split(['.', '-']).map_while(|n| n.parse().ok()).collect())
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        write!(text, "{byte:02x}").expect("writing to memory succeeds");
        text
    })
}
