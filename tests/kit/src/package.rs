//! Made-up packages, for a registry to serve or a project to be.

use std::collections::BTreeMap;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

/// Declares `name@version`, published long ago.
///
/// Its default `index.js` exports `{ name, version, deps }`, where `deps` holds what each
/// dependency exports, so that a project's test can see what was installed.
pub fn package(id: &str) -> Package {
    let (name, version) = split(id);
    Package {
        manifest: json!({ "name": name, "version": version }),
        files: BTreeMap::from([("index.js".to_owned(), INDEX.to_owned())]),
        published: "2020-01-01T00:00:00.000Z".to_owned(),
    }
}

const INDEX: &str = "const { name, version, dependencies = {} } = require('./package.json');
Object.assign(exports, { name, version, deps: {} });
for (const dep of Object.keys(dependencies)) exports.deps[dep] = require(dep);
";

/// Splits `name@spec` at the first `@` that starts no scope, so `x@npm:y@^1` is an alias.
fn split(text: &str) -> (&str, &str) {
    let at = text[1..].find('@').unwrap_or_else(|| panic!("`{text}` is not `name@spec`")) + 1;
    (&text[..at], &text[at + 1..])
}

/// One release: a manifest and files. Dependencies are written `name@spec`.
#[derive(Debug, Clone)]
#[must_use]
pub struct Package {
    pub(crate) manifest: Value,
    files: BTreeMap<String, String>,
    pub(crate) published: String,
}

impl Package {
    /// Adds to `dependencies`.
    pub fn dep(self, dependency: &str) -> Self {
        self.entry("dependencies", split(dependency))
    }

    /// Adds to `devDependencies`.
    pub fn dev(self, dependency: &str) -> Self {
        self.entry("devDependencies", split(dependency))
    }

    /// Adds to `optionalDependencies`.
    pub fn optional(self, dependency: &str) -> Self {
        self.entry("optionalDependencies", split(dependency))
    }

    /// Adds to `peerDependencies`.
    pub fn peer(self, dependency: &str) -> Self {
        self.entry("peerDependencies", split(dependency))
    }

    /// Adds a peer that may be absent.
    pub fn optional_peer(mut self, dependency: &str) -> Self {
        self.manifest["peerDependenciesMeta"][split(dependency).0] = json!({ "optional": true });
        self.peer(dependency)
    }

    /// Depends on exactly `inner`, and ships it inside the tarball. Yarn needs it published too.
    pub fn bundle(mut self, inner: &Self) -> Self {
        let mut names = self.manifest["bundleDependencies"].as_array().cloned().unwrap_or_default();
        names.push(inner.name().into());
        for (path, text) in inner.contents() {
            self.files.insert(format!("node_modules/{}/{path}", inner.name()), text);
        }
        self.field("bundleDependencies", names)
            .entry("dependencies", (inner.name(), inner.version()))
    }

    /// Limits it to one `os` and `cpu`, in Node's words.
    pub fn platform(self, os: &str, cpu: &str) -> Self {
        self.field("os", [os]).field("cpu", [cpu])
    }

    /// Sets `engines.node`.
    pub fn node(self, range: &str) -> Self {
        self.entry("engines", ("node", range))
    }

    /// Deprecates it.
    pub fn deprecated(self, message: &str) -> Self {
        self.field("deprecated", message)
    }

    /// Sets when it was published, in RFC 3339.
    pub fn published(mut self, time: &str) -> Self {
        time.clone_into(&mut self.published);
        self
    }

    /// Adds to `scripts`.
    pub fn script(self, name: &str, command: &str) -> Self {
        self.entry("scripts", (name, command))
    }

    /// Adds a command that runs this JavaScript.
    pub fn bin(self, name: &str, source: &str) -> Self {
        let path = format!("bin/{name}.js");
        self.file(&path, &format!("#!/usr/bin/env node\n{source}\n")).entry("bin", (name, &path))
    }

    /// Adds or replaces a file.
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.to_owned(), text.to_owned());
        self
    }

    /// Sets any field of the manifest.
    pub fn field(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.manifest[key] = value.into();
        self
    }

    fn entry(mut self, section: &str, (key, value): (&str, &str)) -> Self {
        self.manifest[section][key] = value.into();
        self
    }

    pub(crate) fn name(&self) -> &str {
        self.manifest["name"].as_str().expect("a package has a name")
    }

    pub(crate) fn version(&self) -> &str {
        self.manifest["version"].as_str().expect("a package has a version")
    }

    /// Every file, `package.json` included.
    pub(crate) fn contents(&self) -> BTreeMap<String, String> {
        let mut files = self.files.clone();
        files.entry("package.json".to_owned()).or_insert_with(|| format!("{:#}\n", self.manifest));
        files
    }

    /// The same bytes for the same package, so that integrity hashes are stable.
    pub(crate) fn tarball(&self) -> Vec<u8> {
        archive("package", self.contents())
    }
}

/// A gzipped tar of `files`, each below `folder`.
pub(crate) fn archive(folder: &str, files: impl IntoIterator<Item = (String, String)>) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(text.len() as u64);
        header.set_mode(if text.starts_with("#!") { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        archive
            .append_data(&mut header, format!("{folder}/{path}"), text.as_bytes())
            .expect("the path fits a tar header");
    }
    archive.into_inner().and_then(GzEncoder::finish).expect("writing to memory succeeds")
}
