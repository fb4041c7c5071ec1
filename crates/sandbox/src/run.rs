//! Chooses the confinement mechanisms, and runs steps with them.

use std::collections::BTreeSet;
use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};

use crate::group::OpenGroup;
use crate::platform::{self, Jail, Loopback, Mechanisms};
use crate::private::Private;
use crate::sys::Stage;
use crate::transcript::Transcript;
use crate::tree::Tree;
use crate::view::View;
use crate::{Error, Gap, Group, Outcome, Step};

/// How long to wait for output once the tree is gone. Only an escaped daemon makes it run out.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

/// The confinement mechanisms that this machine offers. Detect it once and clone it.
#[derive(Clone, Debug)]
pub struct Sandbox {
    mechanisms: Option<Mechanisms>,
    group: Option<Arc<OpenGroup>>,
    has_time_limit: bool,
}

impl Sandbox {
    /// Finds the strongest confinement that works here, by starting a shell in it.
    ///
    /// A feature test is not enough: Ubuntu 24.04 grants namespaces and then denies every mount in them.
    pub fn detect() -> Result<Self, Error> {
        let probe = Step::new("/bin/sh", "/").args(["-c", ":"]);
        let mut reason = String::new();
        for mechanisms in Mechanisms::candidates() {
            let sandbox = Self { mechanisms: Some(mechanisms), ..Self::off() };
            let private = Private::create()?;
            reason = match sandbox.start(&probe, &private).map(Tree::succeeds) {
                Ok(true) => return Ok(sandbox),
                Ok(false) => "a confined shell failed".to_owned(),
                Err(Error::Confine { source, .. } | Error::Start { source, .. }) => {
                    source.to_string()
                }
                Err(error) => return Err(error),
            };
        }
        Err(Error::Unavailable { reason })
    }

    /// Confines nothing. Steps keep their environment, limits and private folders.
    pub fn off() -> Self {
        Self { mechanisms: None, group: None, has_time_limit: true }
    }

    /// The same, for steps that share `group`. Its loopback lasts until the last clone is dropped.
    pub fn grouped(&self, group: Group) -> Result<Self, Error> {
        Ok(Self { group: Some(Arc::new(OpenGroup::new(group, self.mechanisms)?)), ..self.clone() })
    }

    /// The same, for servers, which run until they are dropped.
    #[must_use]
    pub fn without_time_limit(&self) -> Self {
        Self { has_time_limit: false, ..self.clone() }
    }

    /// The TCP ports that something listens on, as the steps of its group see them.
    pub fn listening_ports(&self) -> BTreeSet<u16> {
        self.group.iter().flat_map(|group| group.listening_ports()).collect()
    }

    /// What this sandbox lacks. It is empty under full confinement.
    pub fn gaps(&self) -> BTreeSet<Gap> {
        self.mechanisms.map_or_else(|| BTreeSet::from([Gap::Confinement]), Mechanisms::gaps)
    }

    /// Runs `step` to its end, on a Tokio runtime with I/O and time enabled.
    ///
    /// Dropping the future ends the step, and blocks for the moment that this takes.
    pub async fn run(&self, step: &Step) -> Result<Outcome, Error> {
        let private = Private::create()?;
        let (mut output, mut stdout) = (Transcript::default(), Transcript::default());
        let ending = {
            let mut tree = self.start(step, &private)?;
            let recording = record(tree.pipes()?, &mut output, &mut stdout);
            let limit = if self.has_time_limit { step.time_limit } else { Duration::MAX };
            let finishing = tree.finish(limit);
            tokio::pin!(recording, finishing);
            tokio::select! {
                ending = &mut finishing => {
                    tokio::time::timeout(DRAIN_LIMIT, recording).await.unwrap_or(Ok(()))?;
                    ending?
                }
                recorded = &mut recording => {
                    recorded?;
                    finishing.await?
                }
            }
        };
        Ok(Outcome { ending, output: output.into_text(), stdout: stdout.into_text() })
    }

    fn start(&self, step: &Step, private: &Private) -> Result<Tree, Error> {
        // Checked here, or a missing folder would be reported as a missing program.
        let folder = fs_err::canonicalize(&step.folder)?;
        let group = self.group.as_ref().map(|group| &group.settings);
        let loopback = self.group.as_ref().and_then(|group| group.loopback.as_ref());
        let jail = self.mechanisms.map(|mechanisms| {
            Jail::new(mechanisms, &view(step, group, private)?, &folder, private, loopback)
        });
        let jail = jail.transpose()?;
        let mut command = match &jail {
            Some(jail) => jail.command(&step.program),
            None => Command::new(&step.program),
        };
        command.args(&step.args).current_dir(&folder).env_clear();
        command.env("HOME", private.home()).env("TMPDIR", private.temp()).env("PWD", folder);
        command.envs(&step.environment);
        if let Some(name) = loopback.and_then(Loopback::user_name) {
            command.env("USER", name).env("LOGNAME", name);
        }
        command.envs(group.into_iter().flat_map(|group| &group.variables));
        Tree::spawn(command, jail).map_err(|source| {
            let program = step.program.clone();
            match Stage::explain(&source) {
                Some(source) => Error::Confine { program, source },
                None => Error::Start { program, source },
            }
        })
    }
}

/// The step's own confinement, plus what every step gets.
fn view(step: &Step, group: Option<&Group>, private: &Private) -> io::Result<View> {
    let confinement = (step.confinement.clone())
        .writable([private.home(), private.temp()])
        .readable([&step.folder])
        .readable(group.into_iter().flat_map(|group| &group.readable))
        .readable(platform::SYSTEM)
        .hidden(platform::system_secrets());
    View::of(&confinement)
}

/// Reads both pipes until they close.
async fn record(
    (mut out, mut err): (ChildStdout, ChildStderr),
    output: &mut Transcript,
    stdout: &mut Transcript,
) -> io::Result<()> {
    let (mut out_buffer, mut err_buffer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let (mut out_open, mut err_open) = (true, true);
    while out_open || err_open {
        tokio::select! {
            read = out.read(&mut out_buffer), if out_open => {
                let bytes = &out_buffer[..read?];
                out_open = !bytes.is_empty();
                output.push(bytes);
                stdout.push(bytes);
            }
            read = err.read(&mut err_buffer), if err_open => {
                let bytes = &err_buffer[..read?];
                err_open = !bytes.is_empty();
                output.push(bytes);
            }
        }
    }
    Ok(())
}
