//! Adds and removes overrides, in each manager's own notation and place.

use model::PackageId;
use npm_graph::{Edge, Format, NewOverride, NodeId, Spec};

use super::Refusal;
use super::diff::{LockDiff, is_peer, reachable, target};
use super::document::{Fields, Mapping, Value};
use super::manifests::{MANIFEST, Manifests, PNPM_WORKSPACE};
use super::ranges::Raised;

/// A file, and the path of a mapping of overrides in it.
type Place = (&'static str, &'static [&'static str]);

const OVERRIDES: Place = (MANIFEST, &["overrides"]);
const RESOLUTIONS: Place = (MANIFEST, &["resolutions"]);
const PNPM_MANIFEST: Place = (MANIFEST, &["pnpm", "overrides"]);
const PNPM_SETTINGS: Place = (PNPM_WORKSPACE, &["overrides"]);

/// The first `bun.lock` that can hold a nested override.
const BUN_NESTING: u32 = 3;

/// One override that was written or removed.
pub(super) struct Written {
    /// Its keys, from the mapping of overrides down.
    keys: Vec<String>,
    /// Its spec, or `None` if it was removed.
    spec: Option<String>,
}

impl Written {
    /// Repeats it in a lockfile that keeps a copy of the overrides. Where that copy differs from
    /// the manifest, the manager resolves the name again, to its newest release.
    pub(super) fn record_in(&self, lock: &mut Mapping) {
        let path = joined(&["overrides"], &self.keys);
        match &self.spec {
            Some(spec) => lock.put_at(&path, spec.as_str()),
            None => lock.remove_at(&path),
        }
    }
}

/// Removes the pruned overrides and adds the new ones, for a manager of this `major` version.
pub(super) fn write(
    manifests: &mut Manifests,
    diff: LockDiff<'_>,
    raised: &[Raised<'_>],
    major: u64,
) -> Result<Vec<Written>, Refusal> {
    let places = places(diff.before.format, major);
    let mut written = Vec::new();
    for pruned in diff.pruned {
        let ((file, base), keys) = locate(manifests, places, &pruned.selector)?;
        manifests.remove(file, &joined(base, &keys))?;
        written.push(Written { keys, spec: None });
    }
    // An override that repeats a raised range stays as it is, but the lockfile spells it out.
    for rule in diff.before.overrides.iter().filter(|rule| !diff.pruned.contains(rule)) {
        let is_referent = |it: &&Raised<'_>| {
            it.edit.workspace.is_empty() && Some(it.edit.name.as_str()) == rule.reference()
        };
        if let Some(raised) = raised.iter().find(is_referent) {
            let (_, keys) = locate(manifests, places, &rule.selector)?;
            written.push(Written { keys, spec: Some(raised.spec.clone()) });
        }
    }
    for added in &diff.blueprint.overrides {
        let (file, base) = place_in_use(manifests, places)?;
        let scope = Scope { diff, added };
        let keys = scope
            .keys(base)
            .map_err(|reason| Refusal::Unscopable { added: Box::new(added.clone()), reason })?;
        let path = joined(base, &keys);
        // npm moves a package's own override under `.` once it has overrides of its dependencies.
        let above = &path[..path.len() - 1];
        if let Some(Value::String(own)) = manifests.read(file)?.at(above) {
            manifests.set(file, &[above, &["."]].concat(), own)?;
        }
        let spec = spec_of(added, scope.edge().and_then(target)).to_string();
        manifests.set(file, &path, &spec)?;
        written.push(Written { keys, spec: Some(spec) });
    }
    Ok(written)
}

/// Sets one of pnpm's overrides, where its version `major` will find it.
pub(super) fn set_for_pnpm(
    manifests: &mut Manifests,
    (format, major): (Format, u64),
    selector: &str,
    spec: &str,
) -> Result<(), Refusal> {
    let (file, base) = place_in_use(manifests, places(format, major))?;
    manifests.set(file, &[base, &[selector]].concat(), spec)
}

/// The new range, as an alias if the parent knows `real` by another name.
pub(super) fn spec_of(added: &NewOverride, real: Option<&PackageId>) -> Spec {
    match real {
        Some(real) if real.name != added.name => {
            Spec::Alias(real.name.clone(), added.range.clone())
        }
        _ => Spec::Range(added.range.clone()),
    }
}

fn joined<'a>(base: &[&'a str], keys: &'a [String]) -> Vec<&'a str> {
    base.iter().copied().chain(keys.iter().map(String::as_str)).collect()
}

/// Where the manager looks for overrides. One that is in use hides those after it.
fn places(format: Format, major: u64) -> &'static [Place] {
    match (format, major) {
        (Format::Npm(_), _) => &[OVERRIDES],
        (Format::Bun(_), _) => &[OVERRIDES, RESOLUTIONS],
        (Format::YarnClassic | Format::YarnBerry(_), _) => &[RESOLUTIONS],
        (Format::Pnpm(..), ..=9) => &[PNPM_MANIFEST, RESOLUTIONS],
        (Format::Pnpm(..), 10) => &[PNPM_MANIFEST, RESOLUTIONS, PNPM_SETTINGS],
        (Format::Pnpm(..), _) => &[PNPM_SETTINGS],
    }
}

fn place_in_use(manifests: &Manifests, places: &[Place]) -> Result<Place, Refusal> {
    for &(file, base) in places {
        if manifests.read(file)?.at(base).and_then(Value::as_mapping).is_some_and(|m| !m.is_empty())
        {
            return Ok((file, base));
        }
    }
    Ok(places[0])
}

/// Where the project's override `selector` is written, and its keys there.
fn locate(
    manifests: &Manifests,
    places: &[Place],
    selector: &str,
) -> Result<(Place, Vec<String>), Refusal> {
    for &(file, base) in places {
        let holder = manifests.read(file)?;
        let overrides = holder.at(base).and_then(Value::as_mapping);
        if let Some(keys) = overrides.and_then(|overrides| find(overrides, selector)) {
            return Ok(((file, base), keys));
        }
    }
    Err(Refusal::Uneditable { file: places[0].0.to_owned(), field: selector.to_owned() })
}

/// The nested keys that spell `selector`. A key may itself hold a `>`.
fn find(overrides: &Mapping, selector: &str) -> Option<Vec<String>> {
    overrides.iter().find_map(|(key, value)| {
        let key = key.as_str()?;
        let below = match (selector.strip_prefix(key)?, value.as_mapping()) {
            ("", None) => Vec::new(),
            ("", Some(nested)) => find(nested, ".")?,
            (rest, nested) => find(nested?, rest.strip_prefix('>')?)?,
        };
        Some([vec![key.to_owned()], below].concat())
    })
}

/// A new override, and the other copies that it must not reach.
#[derive(Clone, Copy)]
struct Scope<'a> {
    diff: LockDiff<'a>,
    added: &'a NewOverride,
}

impl<'a> Scope<'a> {
    /// The shortest selector that reaches no other copy, or why there is none.
    fn keys(self, base: &[&str]) -> Result<Vec<String>, &'static str> {
        let NewOverride { parent, name, .. } = self.added;
        let has_namesake = self
            .bystanders()
            .any(|(from, _)| from.package().is_some_and(|other| other.name == parent.name));
        let selector = if has_namesake { parent.to_string() } else { parent.name.to_string() };
        match self.diff.before.format {
            Format::Pnpm(..) => Ok(vec![format!("{selector}>{name}")]),
            Format::YarnBerry(_) if has_namesake => {
                Ok(vec![format!("{}@npm:{}/{name}", parent.name, parent.version)])
            }
            Format::YarnBerry(_) => Ok(vec![format!("{selector}/{name}")]),
            Format::YarnClassic if has_namesake => {
                Err("Yarn 1 cannot tell the versions of a parent apart")
            }
            Format::YarnClassic if self.shares_request() => {
                Err("another package asks for the same range, and Yarn 1 locks a range only once")
            }
            Format::YarnClassic => Ok(vec![format!("**/{selector}/{name}")]),
            Format::Bun(BUN_NESTING..) if base == OVERRIDES.1 => {
                Ok(vec![selector, name.to_string()])
            }
            Format::Bun(_) if self.suits_every_copy() => Ok(vec![name.to_string()]),
            Format::Bun(_) => Err("this bun.lock can only override every copy, and others differ"),
            Format::Npm(_) if has_namesake => Ok(vec![self.npm_parent(), self.npm_child()?]),
            Format::Npm(_) => Ok(vec![selector, self.npm_child()?]),
        }
    }

    fn parent(self) -> NodeId {
        NodeId::Registry(self.added.parent.clone())
    }

    fn edge(self) -> Option<&'a Edge> {
        self.diff.edges_of(&self.parent()).iter().find(|edge| edge.name == self.added.name)
    }

    /// The dependencies of the same name that are not given the same override.
    fn others(self) -> impl Iterator<Item = (&'a NodeId, &'a Edge)> {
        self.diff.edges().filter(move |(from, edge)| {
            edge.name == self.added.name
                && (self.diff.new_override(from, &edge.name))
                    .is_none_or(|other| other.range != self.added.range)
        })
    }

    /// Those of them that the override would move.
    fn bystanders(self) -> impl Iterator<Item = (&'a NodeId, &'a Edge)> {
        self.others().filter(move |(_, edge)| {
            let locked = edge.target.as_ref().map(NodeId::package);
            locked.is_some_and(|to| to.is_none_or(|to| !self.added.range.admits(&to.version)))
        })
    }

    /// Whether the override, with no parent, would move no other copy and overrule no range that
    /// the project itself wrote.
    fn suits_every_copy(self) -> bool {
        let is_projects = |(from, edge): (&NodeId, &Edge)| {
            matches!(from, NodeId::Workspace(_))
                || self.diff.new_override(from, &edge.name).is_some()
        };
        self.bystanders().next().is_none() && !self.others().any(is_projects)
    }

    fn shares_request(self) -> bool {
        let request = self.edge().map(|edge| &edge.spec);
        self.bystanders().any(|(_, edge)| !is_peer(edge) && Some(&edge.spec) == request)
    }

    /// npm refuses a key for a direct dependency that differs from the manifest's own range.
    fn npm_parent(self) -> String {
        let parent = &self.added.parent;
        let root = self.diff.edges_of(&NodeId::Workspace("".into()));
        let direct = root.iter().find(|edge| target(edge) == Some(parent));
        match direct.and_then(|edge| edge.spec.as_ref()) {
            Some(Spec::Range(range)) => format!("{}@{range}", parent.name),
            _ => parent.to_string(),
        }
    }

    /// npm applies a nested override at every depth below the parent, unless its key has a range.
    fn npm_child(self) -> Result<String, &'static str> {
        let (name, parent) = (&self.added.name, self.parent());
        let below = reachable(self.diff.graph(), [&parent]);
        let mut deeper = self.bystanders().filter(|(from, _)| below.contains(from)).peekable();
        if deeper.peek().is_none() {
            return Ok(name.to_string());
        }
        match self.edge().and_then(|edge| edge.spec.as_ref()) {
            Some(Spec::Range(declared))
                if deeper
                    .all(|(_, e)| target(e).is_some_and(|to| !declared.admits(&to.version))) =>
            {
                Ok(format!("{name}@{declared}"))
            }
            _ => Err("npm would also apply it to another copy further below that parent"),
        }
    }
}
