//! How long a project's own manager makes a release wait.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use model::{PackageName, Range, Version};

use crate::glob::NamePattern;

/// The age that a manager asks of a release before it locks it. By default there is none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cooldown {
    age: SignedDuration,
    /// By scope, with its `@`.
    scopes: BTreeMap<String, SignedDuration>,
    exempt: Vec<(NamePattern, Option<Range>)>,
}

impl Cooldown {
    /// One that asks `age` of every release.
    pub fn of(age: SignedDuration) -> Self {
        Self { age, ..Self::default() }
    }

    /// Asks another `age` of the packages of one `scope`, which has its `@`.
    #[must_use]
    pub fn with_scope(mut self, scope: &str, age: SignedDuration) -> Self {
        self.scopes.insert(scope.to_owned(), age);
        self
    }

    /// Asks nothing of the packages that match `glob`, or only of some `versions` of them.
    ///
    /// As in a path, `*` stops at a `/` and `**` does not.
    #[must_use]
    pub fn exempting(mut self, glob: &str, versions: Option<Range>) -> Self {
        self.exempt.push((NamePattern::new(glob), versions));
        self
    }

    /// How old this release must be. It is zero for one that is exempt.
    pub fn age_for(&self, name: &PackageName, version: &Version) -> SignedDuration {
        let age = *name.scope().and_then(|scope| self.scopes.get(scope)).unwrap_or(&self.age);
        let covers = |(names, versions): &(NamePattern, Option<Range>)| {
            versions.as_ref().is_none_or(|it| it.admits(version)) && names.matches(name.as_str())
        };
        if age.is_positive() && !self.exempt.iter().any(covers) {
            age
        } else {
            SignedDuration::ZERO
        }
    }
}
