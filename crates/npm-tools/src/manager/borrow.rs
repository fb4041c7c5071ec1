//! Takes locked packages from the user's own package cache, so that they need no download.
//!
//! That cache is only read, and a file counts only if it has the hash that the lockfile gives. pnpm
//! and bun keep packages unpacked, where that hash proves nothing, so theirs are not used.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use model::PackageId;
use npm_graph::{Graph, Node, NodeId};
use sha1::Sha1;
use sha2::{Digest as _, Sha512};
use tokio::task::spawn_blocking;

use super::PackageManager;
use super::invocation::Verb;
use super::session::Session;
use crate::provision::Family;
use crate::{files, survey_project};

/// A larger package is left to the manager.
const MAX_BYTES: usize = 256 << 20;

/// The tarballs that Yarn 1 is given in a mirror, each with its place in lockmend's cache.
#[derive(Default)]
#[must_use]
pub(super) struct Mirrored(Vec<(PathBuf, PathBuf)>);

impl Mirrored {
    /// Puts each beside the files that Yarn has unpacked, as Yarn does only for a download. It
    /// fills a project's own mirror from there.
    pub(super) fn keep(self) -> io::Result<()> {
        for (tarball, place) in self.0 {
            if place.parent().is_some_and(Path::exists)
                && let Some(bytes) = files::read_bounded(&tarball, MAX_BYTES)?
            {
                files::replace(&place, &bytes)?;
            }
        }
        Ok(())
    }
}

impl PackageManager {
    /// Gives the manager of `session` what it would download, where the user has it.
    pub(super) async fn borrow(
        &self,
        session: &mut Session<'_>,
        verb: Verb,
    ) -> io::Result<Mirrored> {
        let family = Family::of(self.format);
        // Whoever knows a private package's hash could otherwise have it put in their copy.
        let is_trusted = !self.host.is_clone && !self.hooks.will_run();
        let is_of_use = match family {
            // It locks without tarballs.
            Family::Npm => verb == Verb::Download,
            // It takes only one mirror.
            Family::YarnClassic => self.place("yarn-offline-mirror").is_none(),
            _ => true,
        };
        let Some(theirs) = self.users_cache().filter(|_| is_trusted && is_of_use) else {
            return Ok(Mirrored::default());
        };
        let (copy, ours, manager) =
            (session.copy.clone(), self.cache.path(), self.format.manager());
        let mirror = session.path("mirror");
        let work = move || {
            // The manager says what is wrong with a lockfile that cannot be read.
            let graph = survey_project(&copy, Some(manager)).map(|it| it.project.graph);
            let graph = &graph.unwrap_or_default();
            match family {
                Family::Npm => npm(graph, &theirs, &ours.join("metadata/_cacache"))?,
                Family::Berry => berry(graph, &theirs, &ours.join("berry/cache"))?,
                _ => return classic(graph, &theirs, &ours.join("classic/v6"), &mirror),
            }
            Ok(Mirrored::default())
        };
        let mirrored = spawn_blocking(work).await??;
        if !mirrored.0.is_empty() {
            session.set_path("YARN_YARN_OFFLINE_MIRROR", &session.path("mirror"));
        }
        Ok(mirrored)
    }

    /// The folder in which the user's manager keeps its archives, if it has one.
    fn users_cache(&self) -> Option<PathBuf> {
        let host = &self.host;
        let xdg = |name, below| Some(Path::new(host.variable(name)?).join(below));
        let (setting, usual, below) = match Family::of(self.format) {
            Family::Npm => ("cache", vec![Some(host.home.join(".npm"))], "_cacache"),
            Family::YarnClassic => {
                let of_root = rustix::process::geteuid().is_root();
                let usual = vec![
                    xdg("XDG_CACHE_HOME", "yarn"),
                    Some(host.home.join(".cache/yarn")),
                    Some(host.home.join("Library/Caches/Yarn")),
                    of_root.then(|| "/usr/local/share/.cache/yarn".into()),
                ];
                ("cache-folder", usual, "v6")
            }
            Family::Berry => {
                let usual =
                    [xdg("XDG_DATA_HOME", "yarn/berry"), Some(host.home.join(".yarn/berry"))];
                ("globalFolder", usual.into(), "cache")
            }
            Family::Pnpm | Family::Bun => return None,
        };
        let chosen = crate::config::users_folder(host, self.format, setting);
        let folders = chosen.into_iter().chain(usual.into_iter().flatten());
        folders.map(|folder| folder.join(below)).find(|folder| folder.is_dir())
    }
}

/// npm files a tarball under its hash, and looks there before it asks a registry.
fn npm(graph: &Graph, theirs: &Path, ours: &Path) -> io::Result<()> {
    for hash in releases(graph).filter_map(|(_, node)| Hash::of_tarball(node)) {
        let Hash { algorithm, hex } = &hash;
        let path = format!("content-v2/{algorithm}/{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]);
        if !ours.join(&path).exists() {
            hash.copy(&theirs.join(&path), &ours.join(&path))?;
        }
    }
    Ok(())
}

/// Berry's lockfile has the hash of the archive that it makes of each package.
fn berry(graph: &Graph, theirs: &Path, ours: &Path) -> io::Result<()> {
    let (offered, held) = (names_in(theirs), names_in(ours));
    for (package, node) in releases(graph) {
        let checksum = node.integrity.as_deref().and_then(|it| it.rsplit('/').next());
        let Some(hash) = checksum.and_then(|hex| Hash::new("sha512", hex)) else { continue };
        let start = format!("{}-npm-{}-", package.name.as_str().replace('/', "-"), package.version);
        let names = offered.range(start.clone()..).take_while(|name| name.starts_with(&start));
        for name in names.filter(|name| !held.contains(*name)) {
            hash.copy(&theirs.join(name), &ours.join(name))?;
        }
    }
    Ok(())
}

/// Yarn 1 keeps each tarball beside its unpacked files, and unpacks those in a `mirror` itself.
fn classic(graph: &Graph, theirs: &Path, ours: &Path, mirror: &Path) -> io::Result<Mirrored> {
    let mut mirrored = Mirrored::default();
    let files: Vec<_> = graph.nodes.iter().filter_map(|(id, node)| in_mirror(id, node)).collect();
    // Yarn also puts its downloads there, and would take one for another of the same name.
    if files.iter().collect::<BTreeSet<_>>().len() < files.len() {
        return Ok(mirrored);
    }
    for (id, node) in &graph.nodes {
        let (NodeId::Registry(package), Some(hash), Some(file)) =
            (id, Hash::of_tarball(node), in_mirror(id, node))
        else {
            continue;
        };
        let Some(folder) = in_cache(package, node).filter(|it| !ours.join(it).exists()) else {
            continue;
        };
        let (path, file) = (folder.join(".yarn-tarball.tgz"), mirror.join(file));
        if hash.copy(&theirs.join(&path), &file)? {
            mirrored.0.push((file, ours.join(path)));
        }
    }
    Ok(mirrored)
}

/// The folder of a release in a cache of Yarn 1's.
fn in_cache(package: &PackageId, node: &Node) -> Option<PathBuf> {
    let name = package.name.as_str();
    let words =
        name.split(|c| !matches!(c, '@' | 'a'..='z' | '0'..='9')).filter(|it| !it.is_empty());
    let version = package.version.to_string();
    let parts = ["npm"].into_iter().chain(words).chain([&*version]).chain(fragment(node));
    let slug =
        parts.chain(node.integrity.as_ref().map(|_| "integrity")).collect::<Vec<_>>().join("-");
    (!slug.contains('/')).then(|| [&slug, "node_modules", name].iter().collect())
}

/// The SHA-1 at the end of an address in `yarn.lock`.
fn fragment(node: &Node) -> Option<&str> {
    Some(node.resolved.as_ref()?.rsplit_once('#')?.1)
}

/// The name under which Yarn 1 looks for a tarball in a mirror.
fn in_mirror(id: &NodeId, node: &Node) -> Option<String> {
    let address = match id {
        NodeId::Foreign { source, .. } if source.starts_with("http") => source,
        _ => node.resolved.as_deref()?,
    };
    let file = address.split(['?', '#']).next()?.rsplit('/').next()?;
    let scope = id.package().and_then(|package| package.name.scope());
    let name = scope.map_or_else(|| file.to_owned(), |scope| format!("{scope}-{file}"));
    (!matches!(file, "" | "." | "..")).then_some(name)
}

fn releases(graph: &Graph) -> impl Iterator<Item = (&PackageId, &Node)> {
    graph.nodes.iter().filter_map(|(id, node)| Some((id.package()?, node)))
}

fn names_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs_err::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

/// What a lockfile says that an archive hashes to.
struct Hash {
    algorithm: &'static str,
    hex: String,
}

impl Hash {
    fn new(algorithm: &'static str, hex: &str) -> Option<Self> {
        let digits = if algorithm == "sha1" { 40 } else { 128 };
        let is_whole = hex.len() == digits && hex.bytes().all(|it| it.is_ascii_hexdigit());
        is_whole.then(|| Self { algorithm, hex: hex.to_owned() })
    }

    /// The strongest one. An old `yarn.lock` has only the one at the end of the address.
    fn of_tarball(node: &Node) -> Option<Self> {
        let Some(integrity) = &node.integrity else {
            return Self::new("sha1", fragment(node)?);
        };
        ["sha512", "sha1"].into_iter().find_map(|algorithm| {
            let mut hashes = integrity.split_whitespace().filter_map(|it| it.split_once('-'));
            let (_, encoded) = hashes.find(|(name, _)| *name == algorithm)?;
            Self::new(algorithm, &hex(&STANDARD.decode(encoded).ok()?))
        })
    }

    /// Copies `source` if it can be read and has this hash, and says whether it did.
    fn copy(&self, source: &Path, target: &Path) -> io::Result<bool> {
        let Ok(Some(bytes)) = files::read_bounded(source, MAX_BYTES) else { return Ok(false) };
        let found = match self.algorithm {
            "sha1" => hex(&Sha1::digest(&bytes)),
            _ => hex(&Sha512::digest(&bytes)),
        };
        if found == self.hex { files::replace(target, &bytes).map(|()| true) } else { Ok(false) }
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        write!(text, "{byte:02x}").expect("writing to memory succeeds");
        text
    })
}
