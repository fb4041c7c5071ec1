//! The load check: what changed, and what depends on it, must load and export what it did before.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use model::PackageId;
use npm_graph::NodeId;
use npm_source::{Loader, Use};
use npm_tools::{InstalledPackage, Isolation, PackageManager, Problem, Question, parsing};
use remediation::Inspection;

use super::entry_points::EntryPoints;
use super::needs::{MANIFEST, of_package, of_project};
use crate::Error;
use crate::arrivals::Arrivals;
use crate::subgraph::Subgraph;

/// One is enough to fail, and each takes a process to confirm.
const MOST_BREAKS: usize = 12;

/// Whose use it is.
#[derive(Clone)]
enum User {
    /// A file of the project's, and the folder of its package.
    Project {
        file: String,
        folder: PathBuf,
    },
    Package(InstalledPackage),
}

/// A use that the change may break.
struct Need {
    user: User,
    question: Question,
}

/// What is broken in the copy and not in the untouched project, a line each.
pub(super) async fn breaks(
    job: &Inspection<'_, Subgraph>,
    manager: &PackageManager,
    arrivals: &Arrivals<'_>,
    installed: &[InstalledPackage],
) -> Result<Vec<String>, Error> {
    let (uses, incomplete) =
        gather(job, arrivals, installed).await.map_err(npm_tools::Error::from)?;
    let questions: Vec<_> = uses.iter().map(|it| it.question.clone()).collect();
    let answers = match manager.load(job.copy(), &questions, Isolation::Shared).await? {
        Ok(answers) => answers,
        Err(log) => return Ok(vec![format!("The load check gave no answer: {log}")]),
    };
    let suspicions: Vec<_> =
        uses.into_iter().zip(answers).filter_map(|(it, no)| no.map(|_| it)).collect();
    let predecessor = |release: &PackageId| match arrivals.releases.get(release) {
        Some(replaced) => replaced.cloned(),
        None => Some(release.clone()),
    };
    let (incomplete, new): (Vec<_>, Vec<_>) =
        incomplete.into_iter().partition(|(release, _)| predecessor(release).is_some());
    let lacks =
        |(release, file): &(_, _)| format!("{release} lacks {file}, which its manifest declares");
    if !new.is_empty() || suspicions.is_empty() && incomplete.is_empty() {
        return Ok(new.iter().map(lacks).collect());
    }
    let Some(untouched) = job.untouched().await? else { return Ok(Vec::new()) };
    let before = manager.packages(untouched)?;
    let former = |release: &PackageId| {
        predecessor(release).and_then(|old| before.iter().find(|it| it.release == old))
    };
    let was_whole = |(release, _): &&(_, _)| {
        former(release).is_some_and(|old| entry_points(old).is_ok_and(|it| it.missing.is_empty()))
    };
    let mut lines: Vec<_> = incomplete.iter().filter(was_whole).map(lacks).collect();

    let asked_before = |Need { user, question }: &Need| {
        let folder = match user {
            User::Project { folder, .. } => untouched.join(folder),
            User::Package(package) => former(&package.release)?.folder.clone(),
        };
        Some(Question { folder, taken: question.taken.clone() })
    };
    let (earlier, suspicions): (Vec<_>, Vec<_>) =
        suspicions.into_iter().filter_map(|it| Some((asked_before(&it)?, it))).unzip();
    let answers = manager.load(untouched, &earlier, Isolation::Shared).await?;
    // With no answer, nothing shows that they failed before.
    let answers = answers.unwrap_or_else(|_| vec![None; earlier.len()]);
    let held =
        suspicions.into_iter().zip(answers).filter_map(|(it, no)| no.is_none().then_some(it));
    lines.extend(confirmed(job.copy(), manager, held.collect()).await?);
    Ok(lines)
}

/// A line for each of the first `suspicions` that also fail in a process of their own.
async fn confirmed(
    copy: &Path,
    manager: &PackageManager,
    suspicions: Vec<Need>,
) -> Result<Vec<String>, Error> {
    let mut lines = Vec::new();
    for some in suspicions.chunks(MOST_BREAKS) {
        let questions: Vec<_> = some.iter().map(|it| it.question.clone()).collect();
        let answers = manager.load(copy, &questions, Isolation::Alone).await?;
        let answers = answers.unwrap_or_else(|log| vec![Some(Problem::Throws(log)); some.len()]);
        lines.extend(some.iter().zip(answers).filter_map(|(it, problem)| Some(it.line(&problem?))));
        if !lines.is_empty() {
            break;
        }
    }
    lines.dedup();
    Ok(lines)
}

/// Every use that the change may break, and each declared file that a new release lacks.
async fn gather(
    job: &Inspection<'_, Subgraph>,
    arrivals: &Arrivals<'_>,
    installed: &[InstalledPackage],
) -> io::Result<(Vec<Need>, BTreeSet<(PackageId, String)>)> {
    let mut changed: BTreeMap<_, BTreeSet<_>> =
        arrivals.releases.keys().map(|&it| (it, BTreeSet::new())).collect();
    // The project may load what it does not declare, and that may have moved or gone.
    let kept = arrivals.after.packages();
    let gone = arrivals.before.packages().into_iter().filter(|it| !kept.contains(it));
    let mut names: BTreeSet<_> = gone.map(|it| it.name.to_string()).collect();
    for (owner, edge) in arrivals.changed_edges() {
        names.insert(edge.name.to_string());
        if let NodeId::Registry(owner) = owner {
            changed.entry(owner).or_default().insert(edge.name.to_string());
        }
    }
    let packages = installed.iter().filter_map(|it| {
        let is_new = arrivals.releases.contains_key(&it.release);
        Some((it.clone(), changed.get(&it.release)?.clone(), is_new))
    });
    let packages: Vec<_> = packages.collect();
    let workspaces =
        job.project().project.workspaces.keys().map(|it| PathBuf::from(&**it)).collect();
    let (files, copy) = (job.files().map_err(io::Error::other)?, fs_err::canonicalize(job.copy())?);
    parsing(move || {
        let (mut uses, mut incomplete) = (Vec::new(), BTreeSet::new());
        for ((folder, taken), file) in of_project(&files, &workspaces, &names) {
            let question = Question { folder: copy.join(&folder), taken };
            uses.push(Need { user: User::Project { file, folder }, question });
        }
        for (package, dependencies, is_new) in packages {
            let EntryPoints { has_main, missing } = entry_points(&package)?;
            let missing = missing.into_iter().filter(|_| is_new);
            incomplete.extend(missing.map(|file| (package.release.clone(), file)));
            let itself = has_main.then(|| Use::of(&package.specifier(), Loader::Either));
            for taken in itself.into_iter().chain(of_package(&package, &dependencies)?) {
                let question = Question { folder: package.folder.clone(), taken };
                uses.push(Need { user: User::Package(package.clone()), question });
            }
        }
        Ok((uses, incomplete))
    })
    .await
}

fn entry_points(package: &InstalledPackage) -> io::Result<EntryPoints> {
    let manifest = package.texts(|path| path == MANIFEST)?.remove(MANIFEST).unwrap_or_default();
    Ok(EntryPoints::of(&manifest, &package.paths()?))
}

impl Need {
    fn line(&self, problem: &Problem) -> String {
        let Use { specifier, export, .. } = &self.question.taken;
        let user = match &self.user {
            User::Package(package) if package.specifier() == *specifier => None,
            User::Package(package) => Some(package.release.to_string()),
            User::Project { file, .. } => Some(file.clone()),
        };
        let needed = user.map(|user| format!(", and {user} needs that")).unwrap_or_default();
        let export = export.join(".");
        match problem {
            Problem::Throws(error) => format!("{specifier} no longer loads{needed}: {error}"),
            Problem::Missing => format!("{specifier} no longer exports `{export}`{needed}"),
            Problem::NotCallable if export.is_empty() => {
                format!("{specifier} is no longer a function{needed}")
            }
            Problem::NotCallable => {
                format!("`{export}` of {specifier} is no longer a function{needed}")
            }
        }
    }
}
