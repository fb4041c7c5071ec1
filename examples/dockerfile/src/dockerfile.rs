//! A plugin that moves a Dockerfile to a base image without known vulnerabilities.
//!
//! It picks from the images in the project's `base-images.txt`, one `name:tag` a line, best first.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use model::{Ecosystem, FindingKey, Move, Obstacle, PackageId, Strategy};
use remediation::{
    Check, Error, FaultKind, Files, Fix, ManagerName, Permission, Place, Plan, Plugin, Project,
    Ran, Refusal, RuledOut, Session, Unchecked, Writing, Written,
};
use serde::{Deserialize, Serialize};

const DOCKERFILE: &str = "Dockerfile";
const APPROVED: &str = "base-images.txt";

pub(crate) struct BaseImages;

pub(crate) struct Dockerfile {
    /// The image of each `FROM` line that has a tag, with the line's number.
    images: Vec<(PackageId, u32)>,
    /// The images that a digest or a variable picks.
    unchecked: Vec<Unchecked>,
    approved: Vec<PackageId>,
}

/// One image gets another tag.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retag {
    step: Move,
    clears: BTreeSet<FindingKey>,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no {DOCKERFILE} in {}", .0.display())]
struct NoDockerfile(PathBuf);

impl vocab::Hint for NoDockerfile {
    fn hint(&self) -> Option<String> {
        Some("Run lockmend in the folder that has it.".to_owned())
    }
}

#[async_trait]
impl Plugin for BaseImages {
    const NAME: &'static str = "base_images";
    const ECOSYSTEM: Ecosystem = Ecosystem::new("Docker", "docker");
    const MANAGERS: &'static [&'static str] = &["docker"];
    type Project = Dockerfile;
    type Fix = Retag;
    type Tools = ();
    type Error = Error;

    fn detect(&self, folder: &Path) -> Result<PathBuf, Error> {
        if !folder.join(DOCKERFILE).is_file() {
            return Err(Error::plugin(FaultKind::NoProject, NoDockerfile(folder.to_owned())));
        }
        Ok(fs_err::canonicalize(folder)?)
    }

    fn read(&self, files: Files<'_>, _: Option<&ManagerName>) -> Result<Dockerfile, Error> {
        let text =
            |name| String::from_utf8(files.read(name)?).map_err(|it| Error::malformed(name, it));
        let (mut images, mut unchecked) = (Vec::new(), Vec::new());
        for (number, line) in (1..).zip(text(DOCKERFILE)?.lines()) {
            let Some(reference) = reference_in(line) else { continue };
            if let Some(image) = image(reference) {
                images.push((image, number));
            } else if let Ok(name) = Self::ECOSYSTEM.package_name(reference) {
                unchecked.push(Unchecked::new(name, "no plain tag says which release it is"));
            }
        }
        let approved = text(APPROVED)?.split_whitespace().filter_map(image).collect();
        Ok(Dockerfile { images, unchecked, approved })
    }

    async fn plan(
        &self,
        session: &Session<Self>,
        targets: &BTreeSet<FindingKey>,
        ruled_out: &RuledOut<Retag>,
    ) -> Result<Plan<Retag>, Error> {
        let (project, advisories) = (session.project(), session.advisories());
        let allows_major = session.config().policy.allows(Permission::Major);
        let (mut fixes, mut left) = (Vec::new(), Vec::new());
        for old in targets.iter().map(|it| &it.package).collect::<BTreeSet<_>>() {
            let clears: BTreeSet<_> =
                targets.iter().filter(|it| it.package == *old).cloned().collect();
            let is_safe = |new: &&PackageId| {
                new.name == old.name && advisories.findings(new) == Some(Vec::new())
            };
            let retags = project.approved.iter().filter(is_safe).map(|new| {
                let (package, from, to) =
                    (old.name.clone(), old.version.clone(), new.version.clone());
                Retag {
                    step: Move { package, from, to, strategy: Strategy::Bump },
                    clears: clears.clone(),
                }
            });
            let untried = retags
                .filter(|it| !ruled_out.failed.contains(it) && !ruled_out.refused.contains(it));
            let obstacle = match untried.min_by_key(Retag::is_breaking) {
                Some(fix) if allows_major || !fix.is_breaking() => {
                    fixes.push(fix);
                    continue;
                }
                Some(fix) => Obstacle::NeedsMajor { package: old.clone(), to: fix.step.to },
                None => Obstacle::NoFix,
            };
            left.extend(clears.into_iter().map(|key| (key, obstacle.clone())));
        }
        Ok(Plan::new(fixes, left))
    }

    async fn write(
        &self,
        _: &Session<Self>,
        job: Writing<'_, Self>,
    ) -> Result<Result<Written<Dockerfile>, Refusal>, Error> {
        let moves: Vec<_> = job.fixes().iter().map(|fix| fix.step.clone()).collect();
        let retag = |line: &str| {
            let reference = reference_in(line)?;
            let step =
                moves.iter().find(|it| reference == format!("{}:{}", it.package, it.from))?;
            Some(line.replacen(reference, &format!("{}:{}", step.package, step.to), 1))
        };
        let file = job.copy().join(DOCKERFILE);
        let before = fs_err::read_to_string(&file)?;
        let lines =
            before.split_inclusive('\n').map(|line| retag(line).unwrap_or_else(|| line.to_owned()));
        fs_err::write(file, lines.collect::<String>())?;
        job.finish([DOCKERFILE], moves).await
    }

    /// The checks are the commands in `lockmend.toml`.
    async fn check(&self, session: &Session<Self>, check: Check<'_>) -> Result<Vec<Ran>, Error> {
        check.run_command(session).await
    }
}

impl Project for Dockerfile {
    fn manager(&self) -> ManagerName {
        "docker".parse().expect("it is a plain word")
    }

    fn lockfile(&self) -> &'static str {
        DOCKERFILE
    }

    fn install_command(&self) -> &'static str {
        "docker build ."
    }

    fn packages(&self) -> BTreeSet<&PackageId> {
        self.images.iter().map(|(image, _)| image).collect()
    }

    fn locate(&self, packages: &[&PackageId]) -> Vec<Place> {
        let place = |package: &&PackageId| {
            let mut place = Place::default();
            place.path = vec![DOCKERFILE.to_owned(), package.to_string()];
            place.line =
                self.images.iter().find(|(image, _)| image == *package).map(|&(_, line)| line);
            place
        };
        packages.iter().map(place).collect()
    }

    fn unchecked(&self) -> Vec<Unchecked> {
        self.unchecked.clone()
    }
}

impl Fix for Retag {
    fn clears(&self) -> &BTreeSet<FindingKey> {
        &self.clears
    }

    fn moves(&self) -> &[Move] {
        std::slice::from_ref(&self.step)
    }

    /// `20.1-alpine` to `22-alpine` is, and to `20.9-alpine` is not.
    fn is_breaking(&self) -> bool {
        let (from, to) = (self.step.from.to_string(), self.step.to.to_string());
        from.split(['.', '-']).next() != to.split(['.', '-']).next()
    }
}

/// What a `FROM` line starts from.
fn reference_in(line: &str) -> Option<&str> {
    let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
    words.next().filter(|word| word.eq_ignore_ascii_case("FROM"))?;
    words.find(|word| !word.starts_with("--"))
}

fn image(reference: &str) -> Option<PackageId> {
    let (name, tag) = reference.rsplit_once(':').filter(|_| !reference.contains(['@', '$']))?;
    let ecosystem = BaseImages::ECOSYSTEM;
    Some(PackageId {
        name: ecosystem.package_name(name).ok()?,
        version: ecosystem.version(tag).ok()?,
    })
}
