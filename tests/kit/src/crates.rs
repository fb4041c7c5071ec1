//! A Cargo registry of made-up crates, in the sparse format of the Cargo Book.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::sync::{Arc, RwLock};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::package::archive;
use crate::registry::hex;
use crate::{Request, Response, Server};

/// Declares the crate `name@version`, whose library has `pub fn answer() -> u8 { 42 }`.
pub fn krate(id: &str) -> Crate {
    let (name, version) = id.split_once('@').expect("an id is name@version");
    let entry =
        json!({ "name": name, "vers": version, "deps": [], "features": {}, "yanked": false });
    let manifest = format!(
        "[package]\nname = \"{name}\"\nversion = \"{version}\"\nedition = \"2021\"\n\n[dependencies]\n"
    );
    let files = BTreeMap::from([("Cargo.toml".to_owned(), manifest)]);
    Crate { entry, files }.file("src/lib.rs", "pub fn answer() -> u8 { 42 }")
}

/// One release.
#[derive(Debug, Clone)]
#[must_use]
pub struct Crate {
    entry: Value,
    files: BTreeMap<String, String>,
}

impl Crate {
    /// Adds the dependency `name@requirement`.
    pub fn dep(self, dependency: &str) -> Self {
        self.with_dep(dependency, false)
    }

    /// Adds the dependency `name@requirement`, behind a feature that is off.
    pub fn optional_dep(self, dependency: &str) -> Self {
        self.with_dep(dependency, true)
    }

    fn with_dep(mut self, dependency: &str, is_optional: bool) -> Self {
        let (name, requirement) = dependency.split_once('@').expect("name@requirement");
        self.entry["deps"].as_array_mut().expect("a list").push(json!({
            "name": name, "req": requirement, "features": [], "optional": is_optional,
            "default_features": true, "target": null, "kind": "normal",
        }));
        let manifest = self.files.get_mut("Cargo.toml").expect("it has a manifest");
        writeln!(manifest, "{name} = {{ version = \"{requirement}\", optional = {is_optional} }}")
            .expect("a string takes any text");
        self
    }

    /// Sets a field of its index entry, such as `yanked`, `rust_version` or `pubtime`.
    pub fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.entry[key] = value.into();
        self
    }

    /// Adds or replaces a file.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.to_owned(), text.to_owned());
        self
    }
}

/// A loopback registry that serves index files, with entity tags, and real archives.
pub struct CrateRegistry {
    server: Server,
    state: Arc<RwLock<State>>,
}

#[derive(Default)]
struct State {
    /// The body at each path.
    files: BTreeMap<String, Vec<u8>>,
    token: Option<String>,
    is_down: bool,
}

impl CrateRegistry {
    /// Starts serving `crates`. With a `token`, it answers 401 to any request that lacks that.
    pub fn start(crates: impl IntoIterator<Item = Crate>, token: Option<&str>) -> Self {
        let state =
            Arc::new(RwLock::new(State { token: token.map(str::to_owned), ..State::default() }));
        let shared = Arc::clone(&state);
        let server = Server::start(move |it| shared.read().expect("no holder panics").answer(it));
        let config =
            json!({ "dl": format!("{}/crates", server.url()), "auth-required": token.is_some() });
        let registry = Self { server, state };
        registry.state().files.insert("/config.json".into(), config.to_string().into());
        registry.publish(crates);
        registry
    }

    /// Publishes more releases, whose names must have four letters or more.
    pub fn publish(&self, crates: impl IntoIterator<Item = Crate>) {
        for Crate { mut entry, files } in crates {
            let [name, version] =
                ["name", "vers"].map(|it| entry[it].as_str().expect("text").to_owned());
            let bytes = archive(&format!("{name}-{version}"), files);
            entry["cksum"] = hex(&Sha256::digest(&bytes)).into();
            let files = &mut self.state().files;
            files.entry(index_path(&name)).or_default().extend(format!("{entry}\n").bytes());
            files.insert(format!("/crates/{name}/{version}/download"), bytes);
        }
    }

    /// Yanks the release `name@version`.
    pub fn yank(&self, id: &str) {
        let (name, version) = id.split_once('@').expect("an id is name@version");
        let mut state = self.state();
        let index = state.files.get_mut(&index_path(name)).expect("it is published");
        for line in String::from_utf8(std::mem::take(index)).expect("text").lines() {
            let mut entry: Value = serde_json::from_str(line).expect("JSON");
            if entry["vers"] == version {
                entry["yanked"] = true.into();
            }
            index.extend(format!("{entry}\n").bytes());
        }
    }

    /// Says whether it refuses every request from now on.
    pub fn set_down(&self, is_down: bool) {
        self.state().is_down = is_down;
    }

    /// Its address, as Cargo's settings take it.
    pub fn index(&self) -> String {
        format!("sparse+{}/", self.server.url())
    }

    /// Settings that put it in the place of the default registry.
    pub fn as_mirror(&self) -> String {
        let index = self.index();
        format!(
            "[source.crates-io]\nreplace-with = \"mirror\"\n[source.mirror]\nregistry = \"{index}\"\n"
        )
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    fn state(&self) -> std::sync::RwLockWriteGuard<'_, State> {
        self.state.write().expect("no holder panics")
    }
}

fn index_path(name: &str) -> String {
    format!("/{}/{}/{name}", &name[..2], &name[2..4])
}

impl State {
    fn answer(&self, request: &Request) -> Response {
        if self.is_down {
            return Response::status(403);
        }
        if self.token.is_some() && request.header("authorization") != self.token.as_deref() {
            return Response::status(401);
        }
        let Some(body) = self.files.get(&request.path) else { return Response::status(404) };
        let tag = format!("\"{}\"", hex(&Sha256::digest(body)));
        let is_unchanged = request.header("if-none-match") == Some(&tag);
        if is_unchanged { Response::status(304) } else { Response::ok(body.clone()) }
            .header("etag", &tag)
    }
}
