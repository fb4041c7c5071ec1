//! The load check: what changed, and what depends on it, must load and export what it did before.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use model::PackageId;
use npm_graph::NodeId;
use npm_source::{Use, package_of};
use npm_tools::{InstalledPackage, Isolation, PackageManager, Problem, Question, parsing};
use remediation::Inspection;

use super::MANIFEST;
use super::entry_points::EntryPoints;
use super::needs::{of_package, of_project};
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
    let (needs, incomplete) =
        gather(job, arrivals, installed).await.map_err(npm_tools::Error::from)?;
    let questions: Vec<_> = needs.iter().map(|it| it.question.clone()).collect();
    let answers = match manager.load(job.copy(), &questions, Isolation::Shared).await? {
        Ok(answers) => answers,
        Err(log) => return Ok(vec![format!("The load check gave no answer: {log}")]),
    };
    let unmet: Vec<_> =
        needs.into_iter().zip(answers).filter_map(|(it, why)| Some((it, why?))).collect();
    let (incomplete, new): (Vec<_>, Vec<_>) =
        incomplete.into_iter().partition(|(release, _)| arrivals.predecessor(release).is_some());
    let lacks =
        |(release, file): &(_, _)| format!("{release} lacks {file}, which its manifest declares");
    if !new.is_empty() || unmet.is_empty() && incomplete.is_empty() {
        return Ok(new.iter().map(lacks).collect());
    }
    let Some(folder) = job.untouched().await? else { return Ok(Vec::new()) };
    let untouched = Untouched { folder, installed: manager.packages(folder)?, arrivals };
    let was_whole = |(release, _): &&(_, _)| {
        let old = untouched.predecessor(release);
        old.is_some_and(|old| entry_points(old).is_ok_and(|it| it.missing.is_empty()))
    };
    let mut lines: Vec<_> = incomplete.iter().filter(was_whole).map(lacks).collect();
    lines.extend(confirmed(job.copy(), manager, untouched.unexcused(manager, unmet).await?).await?);
    Ok(lines)
}

/// An install of the project without the change.
struct Untouched<'a> {
    folder: &'a Path,
    installed: Vec<InstalledPackage>,
    arrivals: &'a Arrivals<'a>,
}

impl Untouched<'_> {
    fn predecessor(&self, release: &PackageId) -> Option<&InstalledPackage> {
        let old = self.arrivals.predecessor(release)?;
        self.installed.iter().find(|it| it.release == *old)
    }

    /// Those of the `unmet` needs that are met here, or that are new needs for a missing export.
    async fn unexcused(
        &self,
        manager: &PackageManager,
        unmet: Vec<(Need, Problem)>,
    ) -> Result<Vec<Need>, Error> {
        let asked_here = |Need { user, question }: &Need| {
            let folder = match user {
                User::Project { folder, .. } => self.folder.join(folder),
                User::Package(package) => self.predecessor(&package.release)?.folder.clone(),
            };
            Some(Question { folder, taken: question.taken.clone() })
        };
        let (questions, unmet): (Vec<_>, Vec<_>) =
            unmet.into_iter().filter_map(|it| Some((asked_here(&it.0)?, it))).unzip();
        let answers = manager.load(self.folder, &questions, Isolation::Shared).await?;
        // With no answer, nothing shows that they failed before.
        let answers = answers.unwrap_or_else(|_| vec![None; questions.len()]);
        let mut unexcused = Vec::new();
        for ((need, now), before) in unmet.into_iter().zip(answers) {
            let lacks_export = !matches!(now, Problem::Throws(_));
            if before.is_none()
                || lacks_export && self.is_new(&need).await.map_err(npm_tools::Error::from)?
            {
                unexcused.push(need);
            }
        }
        Ok(unexcused)
    }

    /// Whether a new release calls an export of a regular dependency that its predecessor did not use.
    async fn is_new(&self, Need { user, question }: &Need) -> io::Result<bool> {
        let User::Package(package) = user else { return Ok(false) };
        let old = self.predecessor(&package.release).filter(|it| it.release != package.release);
        let Some(old) = old.cloned() else { return Ok(false) };
        let Use { specifier, export, is_called, .. } = &question.taken;
        let mut dependency = self.arrivals.dependencies(&package.release);
        dependency.retain(|name| name == package_of(specifier));
        if dependency.is_empty() || !is_called {
            return Ok(false);
        }
        let before = parsing(move || of_package(&old, &dependency)).await?;
        Ok(before.iter().all(|it| it.export.last() != export.last()))
    }
}

/// A line for each of the first `needs` that also fail in a process of their own.
async fn confirmed(
    copy: &Path,
    manager: &PackageManager,
    needs: Vec<Need>,
) -> Result<Vec<String>, Error> {
    let mut lines = Vec::new();
    for some in needs.chunks(MOST_BREAKS) {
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
        arrivals.releases.keys().map(|&it| (it, arrivals.dependencies(it))).collect();
    // The project may load what it does not declare, and that may have moved or gone.
    let kept = arrivals.after.packages();
    let gone = arrivals.before.packages().into_iter().filter(|it| !kept.contains(it));
    let mut names: BTreeSet<_> = gone.map(|it| it.name.to_string()).collect();
    let present: BTreeSet<_> = installed.iter().map(|it| &it.release).collect();
    for (owner, edge) in arrivals.changed_edges() {
        names.insert(edge.name.to_string());
        // An optional dependency for another platform is locked, and not installed.
        let is_absent =
            edge.target.as_ref().and_then(NodeId::package).is_some_and(|it| !present.contains(it));
        if let NodeId::Registry(owner) = owner {
            changed.entry(owner).or_default().extend((!is_absent).then(|| edge.name.to_string()));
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
        let (mut needs, mut incomplete) = (Vec::new(), BTreeSet::new());
        for ((folder, taken), file) in of_project(&files, &workspaces, &names) {
            let question = Question { folder: copy.join(&folder), taken };
            needs.push(Need { user: User::Project { file, folder }, question });
        }
        for (package, dependencies, is_new) in packages {
            let EntryPoints { loaders, missing } = entry_points(&package)?;
            let missing = missing.into_iter().filter(|_| is_new);
            incomplete.extend(missing.map(|file| (package.release.clone(), file)));
            let itself = loaders.into_iter().map(|it| Use::of(&package.specifier(), it));
            for taken in itself.chain(of_package(&package, &dependencies)?) {
                let question = Question { folder: package.folder.clone(), taken };
                needs.push(Need { user: User::Package(package.clone()), question });
            }
        }
        Ok((needs, incomplete))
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
            Problem::Missing => format!("{specifier} does not export `{export}`{needed}"),
            Problem::NotCallable if export.is_empty() => {
                format!("{specifier} is no longer a function{needed}")
            }
            Problem::NotCallable => {
                format!("`{export}` of {specifier} is no longer a function{needed}")
            }
        }
    }
}
