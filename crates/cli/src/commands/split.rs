//! `fix --split`: one branch of the compatible fixes, and one for each breaking upgrade.

use std::collections::{BTreeMap, BTreeSet};

use model::{PackageName, Strategy};
use remediation::{Delivery, Remediator};
use report::{Projects, json, text};

use super::Context;
use crate::args::{FixArgs, Format};
use crate::error::Error;
use crate::exit::Exit;
use crate::pull_request::{Published, PullRequestArgs};
use crate::repository::Repository;

/// A branch's name takes this many of an upgrade's packages.
const NAMED_PACKAGES: usize = 2;

/// The packages that must leave their lines together, and the flawed releases that this removes.
#[derive(Default)]
struct Upgrade {
    packages: BTreeSet<PackageName>,
    releases: BTreeSet<String>,
}

pub(super) async fn fix(
    context: &Context<'_>,
    repository: &Repository<'_>,
    args: &FixArgs,
) -> Result<Exit, Error> {
    let Context { remediator, console, .. } = context;
    let Delivery::Branch(branch) = args.start.delivery.delivery() else {
        return Err(Error::usage("`--split` delivers to branches", "Give `--branch NAME` too."));
    };
    let (publishing, prefix) = (&args.start.pull_request, format!("{branch}-major-"));
    console.status("Scanning");
    repository.check_names(&repository.scan().await)?;
    let compatible = remediator.with_only_majors(BTreeSet::new());
    let compatible =
        deliver(context, &repository.with(&compatible, |_| {}), &branch, publishing, false).await?;
    let mut exit = context.exit_of_all(&compatible);

    // What kept the compatible fixes from being checked would stop each upgrade too.
    let mut done = Vec::new();
    if !compatible.has_failure() && compatible.runs().all(|(_, run)| run.was_checked()) {
        let upgrades = upgrades(remediator, repository, &compatible, &prefix).await?;
        for (name, Upgrade { packages, releases }) in upgrades {
            let remediator = remediator.with_only_majors(packages);
            let alone = repository.with(&remediator, |request| {
                request.delivery = Delivery::Branch(name.clone());
                request.selection.only = releases.iter().cloned().collect();
            });
            let projects = deliver(context, &alone, &name, publishing, true).await?;
            exit = exit.max(context.exit_of_all(&projects));
            done.push((name, projects));
        }
        // A run that was narrowed cannot tell what the other branches are for.
        let is_whole = remediator.config().policy.steering.majors.is_empty();
        let proposal =
            publishing.unchecked(remediator, console, &repository.first_project()).await?;
        if let Some(proposal) = proposal.filter(|it| is_whole && it.sees_all()) {
            let is_stale = |name: &str| done.iter().all(|(known, _)| known != name);
            for closed in proposal.close_others(&prefix, is_stale).await? {
                context.print_news(&closed)?;
            }
        }
    }
    context.print(String::new, || json::split(&compatible, &done))?;
    Ok(exit)
}

/// Fixes the projects on `branch`, and publishes that, unless it should be breaking and is not.
async fn deliver(
    context: &Context<'_>,
    repository: &Repository<'_>,
    branch: &str,
    publishing: &PullRequestArgs,
    must_break: bool,
) -> Result<Projects, Error> {
    let Context { remediator, console, format, .. } = context;
    let proposal = publishing.for_request(remediator, console, &repository.first_project()).await?;
    let projects =
        repository.fix(repository.scan().await, &PullRequestArgs::default()).await?.projects;
    if *format == Format::Text {
        console.print(&text::split(branch, &projects))?;
    }
    let moves = projects.runs().flat_map(|(_, run)| &run.outcome.moves);
    let is_breaking = moves.map(|it| it.strategy).max() >= Some(Strategy::Major);
    if let Some(proposal) = proposal {
        let is_due = is_breaking || !must_break;
        context.print_news(&if is_due {
            proposal.settle(&projects).await?
        } else {
            Published::Nothing
        })?;
    }
    Ok(projects)
}

/// By its branch, each breaking upgrade that clears something which the `compatible` fixes leave.
async fn upgrades(
    remediator: &Remediator,
    repository: &Repository<'_>,
    compatible: &Projects,
    prefix: &str,
) -> Result<BTreeMap<String, Upgrade>, Error> {
    let left = compatible.runs().flat_map(|(_, run)| &run.outcome.remaining);
    let left: BTreeSet<_> = left.map(|it| it.sighting.finding.key.flaw()).collect();
    let mut upgrades = BTreeMap::<_, Upgrade>::new();
    for (_, scanned) in repository.scan().await {
        for offer in remediator.upgrades(scanned?).await? {
            let wanted = offer.clears.iter().filter(|key| left.contains(&key.flaw()));
            let releases: Vec<_> = wanted.map(|key| key.package.to_string()).collect();
            if !releases.is_empty() && !offer.majors().is_empty() {
                let upgrade =
                    upgrades.entry(format!("{prefix}{}", slug(&offer.majors()))).or_default();
                upgrade.packages.extend(offer.majors().into_iter().cloned());
                upgrade.releases.extend(releases);
            }
        }
    }
    Ok(upgrades)
}

/// The first `packages`, as a part of a branch's name.
fn slug(packages: &BTreeSet<&PackageName>) -> String {
    let names = packages.iter().take(NAMED_PACKAGES).map(|it| it.as_str());
    let words = names.flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric()));
    words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-")
}
