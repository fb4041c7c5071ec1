//! For each finding left: the reason, and the next step.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use model::{Move, Obstacle, PackageId, PackageName};

use crate::checks::Cure;
use crate::{Failure, Outcome, Reason, Remaining, Report, Run, choices, words};

pub(crate) const MALWARE: &str = "This release is malware. Treat every machine that installed it \
    as compromised, and replace the credentials that were on it; an upgrade undoes none of that.";

impl Reason {
    /// A stable id for programs.
    pub fn id(&self) -> &'static str {
        match self {
            Self::Blocked(obstacle) => obstacle_id(obstacle),
            Self::Planned => "dry_run",
            Self::BaselineFailing(_) => "baseline_failing",
            Self::ProjectHooks => "project_hooks",
            Self::Unfinished => "unfinished",
            Self::RunFailed => "run_failed",
        }
    }

    fn sentence(&self) -> String {
        match self {
            Self::Blocked(obstacle) => obstacle_sentence(obstacle),
            Self::Planned => "A fix is planned, and this dry run has not tried it.".to_owned(),
            Self::BaselineFailing(gate) => format!(
                "The {} check fails on the untouched project, so it cannot judge a fix.",
                words::gate(*gate)
            ),
            Self::ProjectHooks => {
                "The package manager needs to run the project's own hook or plugin.".to_owned()
            }
            Self::Unfinished => "The run has not finished.".to_owned(),
            Self::RunFailed => "The run ended without delivering a fix for it.".to_owned(),
        }
    }
}

/// All that is said of the findings that are left on one locked copy.
#[derive(PartialEq)]
pub(crate) struct Advice {
    pub(crate) why: String,
    /// One step: the offer if there is one, else the step for the most findings.
    pub(crate) next: String,
}

/// The findings `left` by locked copy, each copy with its advice and the finding that it is for.
pub(crate) fn by_copy<'a>(
    left: impl IntoIterator<Item = &'a Remaining>,
    run: &Report,
) -> Vec<(Advice, &'a Remaining, Vec<&'a Remaining>)> {
    let advise = |(_, all): (_, Vec<&'a Remaining>)| {
        let by_kind =
            words::grouped(all.iter().copied(), |it| (run.choices.offer_for(it), it.reason.id()));
        let (offered, others): (Vec<_>, Vec<_>) =
            by_kind.into_iter().partition(|((offer, _), _)| offer.is_some());
        let offered: Vec<_> = offered.into_iter().flat_map(|(_, group)| group).collect();
        let mut others: Vec<_> = others.into_iter().map(|(_, group)| group).collect();
        others.sort_by_key(|group| (is_dead_end(&group[0].reason), Reverse(group.len())));
        // Of several majors, the highest clears the most.
        let highest = |it: &&&Remaining| match &it.reason {
            Reason::Blocked(Obstacle::NeedsMajor { to, .. }) => Some(to.clone()),
            _ => None,
        };
        let groups = std::iter::once(&offered).chain(&others);
        let leads: Vec<_> = groups
            .filter_map(|it| Some((*it.iter().rev().max_by_key(highest)?, it.len())))
            .collect();
        let sentences = leads.iter().map(|&(lead, count)| match leads.len() {
            1 => sentence(lead, run),
            _ => format!("For {count} of them: {}", sentence(lead, run)),
        });
        let (lead, _) = *leads.first()?;
        let advice =
            Advice { why: sentences.collect::<Vec<_>>().join(" "), next: next_step(lead, run) };
        Some((advice, lead, all))
    };
    words::grouped(left, |it| &it.sighting.finding.key.package)
        .into_iter()
        .filter_map(advise)
        .collect()
}

fn is_dead_end(reason: &Reason) -> bool {
    matches!(reason, Reason::Blocked(Obstacle::NoFix | Obstacle::WouldAddFinding { .. }))
}

/// Why `left` is still there, as a stable id for programs.
pub(crate) fn reason_id(left: &Remaining, run: &Report) -> &'static str {
    match run.choices.offer_for(left) {
        Some(offer) if !offer.risks.is_empty() => "risky_release",
        Some(offer) if offer.majors().is_empty() => "would_add_finding",
        _ => left.reason.id(),
    }
}

/// Why `left` is still there.
pub(crate) fn sentence(left: &Remaining, run: &Report) -> String {
    if let Some(cause) = common_cause(&left.reason, run) {
        return format!("No fix can be tried: {cause}");
    }
    if let Some(release) = run.choices.unpublished(left) {
        return format!("The registry lacks {release}, which was asked for.");
    }
    if let Some(offer) = run.choices.offer_for(left) {
        let step = choices::describe(offer, &run.outcome.remaining);
        let has_no_fix = left.reason == Reason::Blocked(Obstacle::NoFix);
        return if has_no_fix { format!("{} {step}", left.reason.sentence()) } else { step };
    }
    match &left.reason {
        Reason::BaselineFailing(gate) if timed_out(left, run) => format!(
            "The {} check timed out on the untouched project, so it cannot judge a fix.",
            words::gate(*gate)
        ),
        Reason::Blocked(Obstacle::BrokeCheck { gate, moves }) if timed_out(left, run) => format!(
            "The {} check timed out after moving {}.",
            words::gate(*gate),
            words::moves(moves)
        ),
        reason => match cure(left, run) {
            Some(cure) => format!("{} {}", reason.sentence(), cure.problem),
            None => reason.sentence(),
        },
    }
}

/// What would let the untouched project pass, if its failure is why `left` is still there.
pub(crate) fn cure(left: &Remaining, run: &Report) -> Option<Cure> {
    let is_for_it = matches!(left.reason, Reason::BaselineFailing(_)) && !timed_out(left, run);
    run.checks.cause.as_ref().filter(|_| is_for_it).map(Cure::of)
}

/// What stops every fix alike, if `reason` is that.
pub(crate) fn common_cause<'a>(reason: &Reason, run: &'a Run) -> Option<&'a str> {
    let Reason::Blocked(Obstacle::Refused { detail }) = reason else { return None };
    run.detail.as_deref().filter(|cause| cause == detail)
}

/// The last failure of the check that stands in the way of `left`.
pub(crate) fn failure_behind<'a>(left: &Remaining, run: &'a Run) -> Option<&'a Failure> {
    let (gate, moves) = match &left.reason {
        Reason::BaselineFailing(gate) => (gate, &[][..]),
        Reason::Blocked(Obstacle::BrokeCheck { gate, moves }) => (gate, &moves[..]),
        _ => return None,
    };
    let mut of_gate = run.outcome.failures.iter().filter(|failure| failure.gate == *gate);
    of_gate.clone().rfind(|failure| failure.moves == moves).or_else(|| of_gate.next_back())
}

fn timed_out(left: &Remaining, run: &Run) -> bool {
    failure_behind(left, run).is_some_and(Failure::timed_out)
}

pub(crate) fn obstacle_id(obstacle: &Obstacle) -> &'static str {
    match obstacle {
        _ if obstacle.held_at().is_some() => "held",
        _ if obstacle.unproven_release().is_some() => "no_evidence",
        _ if obstacle.needed_toolchain().is_some() => "needs_newer_toolchain",
        Obstacle::NoFix => "no_fix",
        Obstacle::OnlyPrerelease { .. } => "only_prerelease",
        Obstacle::OnlyOlder { .. } => "only_older",
        Obstacle::Unpublished { .. } => "unpublished",
        Obstacle::NeedsMajor { .. } => "needs_major",
        Obstacle::BlockedByOverride { .. } => "blocked_by_override",
        Obstacle::BlockedByPeer { .. } => "blocked_by_peer",
        Obstacle::NeedsNewerNode { .. } => "needs_newer_node",
        Obstacle::TooNew { .. } => "too_new",
        Obstacle::Bundled { .. } => "bundled",
        Obstacle::Patched | Obstacle::BlockedByPatch { .. } => "patched",
        Obstacle::Unmovable { .. } => "unmovable",
        Obstacle::Extraneous => "extraneous",
        Obstacle::SearchLimit => "search_limit",
        Obstacle::WouldAddFinding { .. } => "would_add_finding",
        Obstacle::Refused { .. } => "refused",
        Obstacle::BrokeCheck { .. } => "broke_check",
    }
}

/// What `obstacle` means, as a sentence.
pub fn obstacle_sentence(obstacle: &Obstacle) -> String {
    if let Some(release) = obstacle.held_at() {
        return format!("A hold or a chosen release allows only {release}.");
    }
    if let Some(release) = obstacle.unproven_release() {
        return format!(
            "The fix is a breaking upgrade to {release}. The checks pass with it, but were not seen to load it."
        );
    }
    if let Some((release, toolchain)) = obstacle.needed_toolchain() {
        return format!("The fix takes {release}, which needs {toolchain}.");
    }
    match obstacle {
        Obstacle::NoFix => "No release without the flaw is published.".to_owned(),
        Obstacle::OnlyPrerelease { release } => {
            format!("The only fix so far is a prerelease, {release}.")
        }
        Obstacle::OnlyOlder { release } => {
            format!("Only an older release, {release}, is without the flaw.")
        }
        Obstacle::Unpublished { package } => {
            format!(
                "The registry lacks the release of {package} that a fix needs, or has withdrawn it."
            )
        }
        Obstacle::NeedsMajor { package, to } => {
            format!(
                "It needs a breaking upgrade of {} from {} to {to}.",
                package.name, package.version
            )
        }
        Obstacle::BlockedByOverride { selector } => {
            format!("The project's override \"{selector}\" holds this version.")
        }
        Obstacle::BlockedByPeer { required_by, peer, range } => {
            format!("{required_by} needs its peer {peer} at {range}, which excludes the fix.")
        }
        Obstacle::NeedsNewerNode { release, node } => {
            format!("The fix, {release}, needs Node {node}.")
        }
        Obstacle::TooNew { release, until } => format!(
            "The fix, {release}, is too new to trust until {}.",
            until.strftime("%Y-%m-%d %H:%M UTC")
        ),
        Obstacle::Bundled { inside } => {
            format!("It is bundled inside {inside}, so only a new release of that can replace it.")
        }
        Obstacle::Patched => {
            "The project patches this version, and a move would lose the patch.".to_owned()
        }
        Obstacle::BlockedByPatch { package } => {
            format!("The fix would move {package}, and lose the project's patch to it.")
        }
        Obstacle::Unmovable { dependent, request } => {
            format!("{dependent} asks for it as {request}, which no move may change.")
        }
        Obstacle::Extraneous => "Nothing depends on it, though it is still locked.".to_owned(),
        Obstacle::SearchLimit => "The search for a fix reached its limit.".to_owned(),
        Obstacle::WouldAddFinding { package } => {
            format!("The fix would bring in {package}, which has a finding of its own.")
        }
        Obstacle::Refused { detail } => {
            format!("The package manager did not write the move: {detail}")
        }
        Obstacle::BrokeCheck { gate, moves } => {
            format!("Moving {} failed the {} check.", words::moves(moves), words::gate(*gate))
        }
    }
}

/// What a person can do about `left`, ending in a command wherever one helps.
pub(crate) fn next_step(left: &Remaining, run: &Report) -> String {
    let go_on = run.go_on();
    let name = &left.sighting.finding.key.package.name;
    if common_cause(&left.reason, run).is_some() {
        return "Once the project locks and installs as it stands: lockmend fix".to_owned();
    }
    if let Some(PackageId { name, .. }) = run.choices.unpublished(left) {
        return format!("To choose another: {go_on} --to {}", quoted(&format!("{name}@VERSION")));
    }
    if let Some(offer) = run.choices.offer_for(left) {
        return approve_with(run, &run.choices.allowances(offer).join(","));
    }
    let lacked_network = failure_behind(left, run).is_some_and(|failure| failure.lacked_network);
    match cure(left, run) {
        Some(Cure { flag: Some(flag), .. })
            if lacked_network && flag.starts_with("--allow-host") =>
        {
            let lead = "`--allow network` opens every address. To open that one";
            return format!("{lead}: {go_on} {flag}");
        }
        Some(Cure { flag: Some(flag), .. }) => return format!("{go_on} {flag}"),
        Some(Cure { advice: Some(advice), .. }) => return format!("{advice} Then: lockmend fix"),
        _ if lacked_network => {
            return format!(
                "The check reached for the network. To let it: {}",
                approve(run, "network")
            );
        }
        _ => {}
    }
    if timed_out(left, run) {
        return "To give it longer: lockmend fix --step-timeout TIME".to_owned();
    }
    match &left.reason {
        Reason::Planned => go_on,
        Reason::BaselineFailing(_) => approve(run, "failing-baseline"),
        Reason::ProjectHooks => approve(run, "project-hooks"),
        Reason::Unfinished if !run.is_out_of_reach => format!("lockmend resume {}", run.id),
        Reason::Unfinished | Reason::RunFailed => "lockmend fix".to_owned(),
        Reason::Blocked(Obstacle::NeedsMajor { .. }) => approve_with(run, "major"),
        Reason::Blocked(obstacle) => past_obstacle(obstacle, name, run),
    }
}

/// The command that grants `allowances`, and whatever else the run has paused for.
fn approve_with(run: &Report, allowances: &str) -> String {
    let paused_for = run.outcome.remaining.iter().find_map(|left| match left.reason {
        Reason::ProjectHooks => Some("--allow project-hooks".to_owned()),
        Reason::BaselineFailing(_) => {
            cure(left, run).and_then(|it| it.flag).or(Some("--allow failing-baseline".to_owned()))
        }
        _ => None,
    });
    let command = approve(run, &quoted(allowances));
    paused_for.map_or_else(|| command.clone(), |flag| format!("{command} {flag}"))
}

fn past_obstacle(obstacle: &Obstacle, name: &PackageName, run: &Report) -> String {
    match obstacle {
        _ if obstacle.held_at().is_some() => {
            "Lift that choice, in the flags or in lockmend.toml, then: lockmend fix".to_owned()
        }
        _ if obstacle.unproven_release().is_some() => {
            format!("To deliver it without evidence: {}", approve_reviewed(run))
        }
        _ if obstacle.needed_toolchain().is_some() => {
            "With that toolchain, and the project's minimum raised to it: lockmend fix".to_owned()
        }
        Obstacle::NeedsMajor { .. } => approve(run, "major"),
        Obstacle::TooNew { .. } => format!("After that time: {}", run.go_on()),
        Obstacle::NoFix | Obstacle::WouldAddFinding { .. } => {
            format!("Replace it, or ignore it in lockmend.toml. To see its users: {}", why(name))
        }
        Obstacle::BlockedByOverride { .. } => {
            "Raise or remove that override, then: lockmend fix".to_owned()
        }
        Obstacle::BlockedByPeer { required_by: holder, .. }
        | Obstacle::Bundled { inside: holder } => {
            format!("Replace {}. To see its users: {}", holder.name, why(&holder.name))
        }
        Obstacle::NeedsNewerNode { .. } => {
            "Under a newer Node, and with any pin of it raised: lockmend fix".to_owned()
        }
        Obstacle::Unpublished { .. } => {
            "Check the registry that serves it, then: lockmend fix".to_owned()
        }
        Obstacle::Extraneous => {
            "Run your package manager's install, which drops it, then: lockmend scan".to_owned()
        }
        Obstacle::Patched | Obstacle::BlockedByPatch { .. } => {
            "Port the patch to a fixed release, or drop it, then: lockmend fix".to_owned()
        }
        Obstacle::OnlyPrerelease { .. }
        | Obstacle::OnlyOlder { .. }
        | Obstacle::Unmovable { .. }
        | Obstacle::SearchLimit
        | Obstacle::Refused { .. } => {
            format!("Move it by hand. To see what holds it: {}", why(name))
        }
        Obstacle::BrokeCheck { moves, .. } if run.is_out_of_reach => {
            let major = if moves.iter().any(Move::is_breaking) { " --allow major" } else { "" };
            format!("To see it fail: lockmend fix --only={}{major}", quoted(name.as_str()))
        }
        Obstacle::BrokeCheck { .. } => {
            format!("Read the log: lockmend show {} --format markdown", run.id)
        }
    }
}

pub(crate) fn approve(run: &Report, permission: &str) -> String {
    format!("{} --allow {permission}", run.go_on())
}

/// The run that paused already allows the major, and a new one would not.
fn approve_reviewed(run: &Report) -> String {
    if run.is_out_of_reach { approve(run, "major") } else { run.go_on() }
}

fn why(name: &PackageName) -> String {
    let (name, word) = (name.as_str(), quoted(name.as_str()));
    match (name.starts_with('-'), word == name) {
        (false, true) => format!("lockmend why {name}"),
        (true, true) => format!("lockmend why -- '{name}'"),
        (_, false) => format!("lockmend why -- {word}"),
    }
}

/// `word`, quoted if a shell would act on it, since commands are made to be pasted.
pub fn quoted(word: &str) -> String {
    if word.contains(|it: char| !it.is_ascii_alphanumeric() && !"-_.,/:@=+".contains(it)) {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        word.to_owned()
    }
}

/// The warning for malware that a run met, which holds whether or not the run removed it.
pub(crate) fn malware_warning(outcome: &Outcome) -> Option<String> {
    let met = outcome.fixed.iter().chain(outcome.remaining.iter().map(|left| &left.sighting));
    let malicious = met.filter(|met| met.finding.malware).map(|met| &met.finding.key.package);
    let malicious: BTreeSet<_> = malicious.collect();
    (!malicious.is_empty()).then(|| format!("{}: {MALWARE}", words::list(malicious)))
}

/// What would clear a finding of a scan, as a sentence.
pub(crate) fn upgrade(sighting: &crate::Sighting, triage: &crate::Triage) -> String {
    let release = &sighting.finding.key.package;
    match &triage.fixed_in {
        _ if sighting.finding.malware => format!("{release}: {MALWARE}"),
        Some(fixed) => format!("Upgrade {} from {} to {fixed}.", release.name, release.version),
        None => format!("The advisory names no fixed release for {release}."),
    }
}
