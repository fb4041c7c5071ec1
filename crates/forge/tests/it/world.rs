//! A hosted project, and clones of it.

use forge::{Action, Error, Forge, Settings};
use testkit::{GitHub, TempProject, package};
use vocab::Secret;

pub(crate) const BRANCH: &str = "lockmend/fixes";

pub(crate) struct World {
    /// A person's clone, on `main`.
    pub(crate) person: TempProject,
    pub(crate) github: GitHub,
}

/// A clone of depth one, as a CI job makes.
pub(crate) struct Job {
    pub(crate) clone: TempProject,
    pub(crate) settings: Settings,
    pub(crate) branch: &'static str,
}

impl World {
    pub(crate) fn new() -> Self {
        let person = TempProject::new(&package("shop@1.0.0"));
        person.commit();
        Self { github: GitHub::hosting(&person), person }
    }

    pub(crate) fn job(&self) -> Job {
        let clone = TempProject::new(&package("shop@1.0.0"));
        clone.commit();
        clone.git(&["remote", "add", "origin", &self.github.remote()]);
        clone.git(&["fetch", "--depth=1", "origin", "main"]);
        clone.git(&["reset", "--hard", "origin/main"]);
        let mut settings = Settings::default();
        settings.token = Some(Secret::new(GitHub::TOKEN));
        settings.api = Some(self.github.url().parse().expect("it is a URL"));
        settings.environment.extend(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        Job { clone, settings, branch: BRANCH }
    }

    /// A person pushes a commit to `main`.
    pub(crate) fn move_base(&self) {
        self.person.write("news", self.tip("main"));
        self.person.commit();
        self.person.git(&["push", "origin", "main"]);
    }

    /// A person checks out lockmend's branch, commits with these options, and pushes.
    pub(crate) fn edit_branch(&self, options: &[&str]) -> String {
        self.person.git(&["fetch", "origin", BRANCH]);
        self.person.git(&["switch", "--detach", "FETCH_HEAD"]);
        self.person.write("lock", "a person's work");
        self.person.git(&[&["commit", "--all"], options].concat());
        self.person.git(&["push", "--force", "origin", &format!("HEAD:refs/heads/{BRANCH}")]);
        self.person.git(&["switch", "main"]);
        self.tip(BRANCH)
    }

    pub(crate) fn tip(&self, branch: &str) -> String {
        self.github.tip(branch).expect("the remote has the branch")
    }
}

impl Job {
    /// Commits a lockfile on top of `parent`, as `worktree` does.
    pub(crate) fn fix(&self, parent: &str, lockfile: &str) -> String {
        self.clone.write("lock", lockfile);
        self.clone.git(&["add", "lock"]);
        let tree = self.clone.git(&["write-tree"]);
        let message = format!("Fix in {}\n\nLockmend-Tree: {tree}", self.clone.path().display());
        self.clone.git(&["commit-tree", "-p", parent, "-m", &message, tree.trim()]).trim().into()
    }

    pub(crate) async fn forge(&self) -> Result<Forge, Error> {
        Forge::new(self.clone.path(), self.branch, self.settings.clone(), net::Client::default())
            .await
    }

    pub(crate) async fn check(&self) -> Result<(), Error> {
        self.forge().await?.check().await
    }

    pub(crate) async fn publish(&self, commit: &str, body: &str) -> Result<Action, Error> {
        Ok(self.forge().await?.publish(commit, "Fix", body).await?.action)
    }

    /// Checks, fixes and publishes.
    pub(crate) async fn run(&self, lockfile: &str) -> Result<Action, Error> {
        self.check().await?;
        self.publish(&self.fix("HEAD", lockfile), lockfile).await
    }
}
