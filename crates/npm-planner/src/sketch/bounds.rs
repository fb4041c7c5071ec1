//! Which versions a link may lead to.

use std::collections::BTreeSet;

use model::{PackageId, PackageName, Version};
use npm_graph::{Override, Spec};

use super::{LinkId, Sketch, SlotId};
use crate::library::{Stop, is_scope_of};

/// The request that a link must satisfy.
#[derive(Debug, Clone)]
pub(crate) struct Bounds<'a> {
    /// `None` if neither the lockfile nor the registry says.
    pub(crate) spec: Option<Spec>,
    /// The project's own override that the request comes from.
    pub(crate) held_by: Option<&'a Override>,
}

impl Bounds<'_> {
    pub(crate) fn admit(&self, version: &Version) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.admits(version))
    }
}

impl<'a> Sketch<'a> {
    /// What the link's owner asks for, from its packument if the lockfile does not say.
    pub(crate) fn declared(&self, link: LinkId) -> Option<&Spec> {
        let published =
            || self.library.declared(&self[link.owner].id, &self[link].name, self[link].kind);
        self[link].spec.as_ref().or_else(published)
    }

    pub(crate) fn bounds(&self, link: LinkId) -> Result<Bounds<'a>, Stop> {
        if let Some(range) = &self[link].forced {
            return Ok(Bounds { spec: Some(Spec::Range(range.clone())), held_by: None });
        }
        if let (None, Some(owner)) = (&self[link].spec, self[link.owner].package()) {
            self.library.packument(&owner.name).ok_or(Stop::Unknown)?;
        }
        let declared = self.declared(link);
        let held_by = declared.and_then(|declared| self.override_on(link, declared));
        let spec = held_by.map(|rule| self.spec_of(rule)).or_else(|| declared.cloned());
        Ok(Bounds { spec, held_by })
    }

    /// What `rule` asks for in the untouched project.
    pub(crate) fn locked_spec(&self, rule: &'a Override) -> &'a Spec {
        self.library.world.project.spec_of(rule)
    }

    /// What `rule` asks for now that steps may have raised the range that it refers to.
    pub(super) fn spec_of(&self, rule: &'a Override) -> Spec {
        let raised = self.referent(rule).and_then(|link| self[link].forced.clone());
        raised.map_or_else(|| self.locked_spec(rule).clone(), Spec::Range)
    }

    /// The root's link whose range `rule` repeats.
    pub(super) fn referent(&self, rule: &Override) -> Option<LinkId> {
        let name = rule.reference()?;
        // The root sorts first, and so is loaded first.
        self.links(SlotId(0)).find(|&link| self[link].name.as_str() == name)
    }

    /// The bounds of every link to `slot`. It looks at all before it fails, to note all that is missing.
    pub(crate) fn bounds_on(&self, slot: SlotId) -> Result<Vec<(LinkId, Bounds<'a>)>, Stop> {
        let each = self[slot].dependents.iter().map(|&link| Ok((link, self.bounds(link)?)));
        each.collect::<Vec<_>>().into_iter().collect()
    }

    /// Managers differ on how far a selector reaches, so an override counts only where the locked
    /// version obeys it. Of several, the most specific counts.
    fn override_on(&self, link: LinkId, declared: &Spec) -> Option<&'a Override> {
        let locked = &self[self[link].target?].package()?.version;
        let is_in_scope = |rule: &Override| {
            rule.parent.is_none()
                || self.climb(link.owner, &mut BTreeSet::new(), |ancestor| {
                    ancestor.package().is_some_and(|package| is_scope_of(rule, package))
                })
        };
        self.library
            .overrides_of(&self[link].name, declared)
            .filter(|rule| self.referent(rule) != Some(link))
            .filter(|rule| self.spec_of(rule).range().is_none_or(|range| range.admits(locked)))
            .filter(|rule| is_in_scope(rule))
            .max_by_key(|rule| (rule.parent.is_some(), rule.only.is_some()))
    }

    /// The project's override that would govern the request of `dependent`, were that locked in the
    /// place of the owner of `former`.
    pub(crate) fn override_for(
        &self,
        dependent: &PackageId,
        name: &PackageName,
        declared: &Spec,
        former: Option<LinkId>,
    ) -> Option<&'a Override> {
        let held_by = |link| self.bounds(link).ok()?.held_by;
        let is_in_scope = |rule: &Override| match &rule.parent {
            Some((parent, _)) if *parent == dependent.name => is_scope_of(rule, dependent),
            Some(_) => former.and_then(held_by) == Some(rule),
            None => true,
        };
        self.library
            .overrides_of(name, declared)
            .filter(|rule| is_in_scope(rule))
            .max_by_key(|rule| (rule.parent.is_some(), rule.only.is_some()))
    }
}
