//! A confinement resolved against the disk: the real paths that a step sees.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::{Confinement, Network};

/// The kernel's own limit on links in one path.
const MAX_LINKS: usize = 40;

/// What a step may do beneath a path. Of two rules for one path, the later variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
    Hidden,
}

/// The file system as one step sees it. Whatever no rule covers is hidden.
#[derive(Debug)]
pub(crate) struct View {
    /// Paths without links, parents first. Each rule differs from the one that encloses it.
    pub(crate) rules: BTreeMap<PathBuf, Access>,
    /// The links that lead to granted paths, with their targets.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only mounts lose links"))]
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
    pub(crate) network: Network,
}

impl View {
    pub(crate) fn of(confinement: &Confinement) -> io::Result<Self> {
        let Confinement { writable, readable, hidden, network } = confinement;
        let writable = writable.iter().map(|path| Route::to(path));
        let writable = writable.collect::<io::Result<Vec<_>>>()?;
        let readable: Vec<_> = readable.iter().flat_map(|path| Route::to(path)).collect();
        let hidden = hidden.iter().flat_map(|path| Route::to(path));

        let mut wanted: Vec<_> = hidden.map(|route| (route.end, Access::Hidden)).collect();
        let mut links = BTreeMap::new();
        // An earlier step could have planted a link in a writable folder, aimed at anything.
        let planted = |link: &PathBuf| writable.iter().any(|folder| link.starts_with(&folder.end));
        for (routes, access) in [(&writable, Access::Write), (&readable, Access::Read)] {
            for route in routes.iter().filter(|route| !route.links.keys().any(planted)) {
                links.extend(route.links.clone());
                wanted.push((route.end.clone(), access));
            }
        }
        Ok(Self { rules: simplify(wanted), links, network: *network })
    }
}

/// Keeps one rule a path, and only those that change something.
fn simplify(mut wanted: Vec<(PathBuf, Access)>) -> BTreeMap<PathBuf, Access> {
    wanted.sort();
    let mut rules = BTreeMap::new();
    for (path, access) in BTreeMap::from_iter(wanted) {
        let enclosing = path.ancestors().find_map(|parent| rules.get(parent).copied());
        let enclosing = enclosing.unwrap_or(Access::Hidden);
        let redundant = access == enclosing || (access, enclosing) == (Access::Read, Access::Write);
        // The root is never granted: it is what `/bin/node` gives as a tool's prefix.
        if !redundant && path.parent().is_some() {
            rules.insert(path, access);
        }
    }
    rules
}

/// Where a path really leads, and the links on the way.
struct Route {
    end: PathBuf,
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Route {
    fn to(path: &Path) -> io::Result<Self> {
        let mut route = Self { end: PathBuf::new(), links: BTreeMap::new() };
        route.follow(&std::path::absolute(path)?, 0)?;
        Ok(route)
    }

    fn follow(&mut self, path: &Path, depth: usize) -> io::Result<()> {
        if depth > MAX_LINKS {
            return Err(io::Error::other(format!("`{}` is a loop of links", self.end.display())));
        }
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                _ => self.end.push(component),
            }
            if fs_err::symlink_metadata(&self.end)?.is_symlink() {
                let target = fs_err::read_link(&self.end)?;
                self.links.insert(self.end.clone(), target.clone());
                self.end.pop();
                self.follow(&target, depth + 1)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Hidden, Read, Write};
    use super::*;

    #[track_caller]
    fn check(wanted: &[(&str, Access)], expected: &[(&str, Access)]) {
        let owned = |&(path, access): &(&str, Access)| (PathBuf::from(path), access);
        let rules = simplify(wanted.iter().map(owned).collect());
        assert_eq!(Vec::from_iter(rules), expected.iter().map(owned).collect::<Vec<_>>());
    }

    #[test]
    fn the_innermost_rule_decides() {
        let nested = [("/opt", Read), ("/opt/me", Hidden), ("/opt/me/copy", Write)];
        check(&nested, &nested);
    }

    #[test]
    fn hiding_wins_on_one_path() {
        check(&[("/me", Hidden), ("/me", Read), ("/me", Write)], &[]);
    }

    #[test]
    fn rules_that_change_nothing_are_dropped() {
        check(
            &[("/me", Hidden), ("/me/node", Read), ("/me/node/bin", Read)],
            &[("/me/node", Read)],
        );
        check(&[("/copy", Read), ("/copy", Write), ("/copy/a", Read)], &[("/copy", Write)]);
    }

    #[test]
    fn a_shared_prefix_is_not_nesting() {
        check(&[("/a", Write), ("/a-b", Read)], &[("/a", Write), ("/a-b", Read)]);
    }

    #[test]
    fn the_root_is_never_granted() {
        check(&[("/", Read), ("/usr", Read)], &[("/usr", Read)]);
    }
}
