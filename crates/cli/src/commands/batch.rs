//! `batch`: runs `fix` on many repositories, a few at a time, and sums them up.

mod job;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread::available_parallelism;

use forge::Origin;
use remediation::Delivery;
use report::{Batch, Standing, json, text};
use tokio::task::JoinSet;
use vocab::plain_line;

use self::job::{Done, Job};
use super::Context;
use crate::args::BatchArgs;
use crate::error::Error;
use crate::exit::Exit;
use crate::list::{Listed, read_list};

/// Each job is an install or a test suite, and those use several cores of their own.
const MOST_JOBS_BY_DEFAULT: usize = 4;

pub(super) async fn batch(context: &Context<'_>, args: BatchArgs) -> Result<Exit, Error> {
    let delivery = args.start.delivery.delivery();
    args.start.pull_request.check(&delivery)?;
    let entries = distinct(context, read_list(&args.list)?, &delivery)?;
    prepare(&delivery)?;

    let cores = || available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = args.jobs.map_or_else(|| cores().min(MOST_JOBS_BY_DEFAULT), NonZeroUsize::get);
    let (total, args) = (entries.len(), Arc::new(args));
    let mut waiting = entries.into_iter();
    // Dropping the set ends its jobs, and with them their child processes.
    let (mut running, mut names) = (JoinSet::new(), HashMap::new());
    let mut batch = Batch::default();
    let mut met = BTreeSet::new();
    for done in 1..=total {
        for entry in waiting.by_ref().take(jobs - running.len()) {
            let name = entry.name.clone();
            let job = Job::new(context, &args, entry);
            names.insert(running.spawn(job.run()).id(), name);
        }
        let Some(joined) = running.join_next_with_id().await else { break };
        let (task, Done { projects, known }) = joined.unwrap_or_else(|panic| {
            let hint = Some("This is a bug in lockmend; please report it.".to_owned());
            (panic.id(), Done::failed(plain_line(&panic.to_string()), hint))
        });
        met.extend(known);
        let repository = names.remove(&task).unwrap_or_default();
        for (folder, ending, ignored) in projects {
            let name =
                folder.map_or_else(|| repository.clone(), |it| format!("{repository} ({it})"));
            let standing = text::standing(batch.add_ignoring(&name, ending, ignored));
            context
                .console
                .milestone(&format!("[{done}/{total}] {}: {standing}", plain_line(&name)));
        }
    }

    context.print(|| text::batch(&batch), || json::batch(&batch))?;
    let unmet = args.filter.selection(None).only.into_iter().find(|name| !met.contains(name));
    match (batch.standing(), unmet) {
        (Standing::Failed, _) => Ok(Exit::Failed),
        // A typing mistake must not pass for a clean fleet.
        (_, Some(name)) => Err(Error::usage(
            format!("`{name}` is neither a package of any repository nor a known advisory"),
            "Check its spelling.",
        )),
        (Standing::AwaitingReview, None) => Ok(Exit::FindingsRemain),
        (Standing::Fixed | Standing::Ignored | Standing::NotAffected, None) => Ok(Exit::Done),
    }
}

/// Each project once, with a folder replaced by its project's own.
fn distinct(
    context: &Context<'_>,
    list: Vec<Listed>,
    delivery: &Delivery,
) -> Result<Vec<Listed>, Error> {
    let (mut entries, mut seen, mut git_roots) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for Listed { line, name, mut origin } in list {
        // A folder that holds no project fails alone, in its turn.
        if let Origin::Folder(path) = &mut origin
            && let Ok(root) = context.remediator.root_of(path)
        {
            *path = root;
        }
        if !seen.insert(origin.clone()) {
            context
                .console
                .milestone(&format!("Line {line} repeats a project: {}", plain_line(&name)));
            continue;
        }
        if let (Origin::Folder(root), Delivery::Branch(_)) = (&origin, delivery)
            && root.exists()
            && let Some(top) = root.ancestors().find(|folder| folder.join(".git").exists())
            && let Some(first) = git_roots.insert(top.to_owned(), line)
        {
            return Err(Error::usage(
                format!(
                    "lines {first} and {line} are in one git repository, and would share a branch"
                ),
                "Put them in separate batches, each with its own `--branch`.",
            ));
        }
        entries.push(Listed { line, name, origin });
    }
    Ok(entries)
}

fn prepare(delivery: &Delivery) -> Result<(), Error> {
    match delivery {
        Delivery::File(folder) => Ok(fs_err::create_dir_all(folder)?),
        Delivery::Print => Err(Error::usage(
            "a batch has a patch for each repository, so it cannot print one",
            "Give `--patch` a folder.",
        )),
        _ => Ok(()),
    }
}
