//! Sends each command to its code, and prints a run in the format that was asked for.

mod batch;
mod fix;
mod housekeeping;
mod init;
mod inspect;
mod manual;
mod runs;
mod scan;
mod split;

use clap::ValueEnum as _;
use remediation::{Registered, Remediator};
use report::{Part, json, text};

use crate::args::{AdvisoriesCommand, Cli, Command, Format};
use crate::console::Console;
use crate::error::Error;
use crate::exit::Exit;
use crate::pull_request::{Proposal, Published, alone};
use crate::setup;

/// What every command works with.
struct Context<'a> {
    remediator: Remediator,
    console: &'a Console,
    format: Format,
    /// Whether findings that a run leaves are no failure.
    passes_with_findings: bool,
}

pub(crate) async fn run(
    cli: Cli,
    plugins: &[Registered],
    console: &Console,
) -> Result<Exit, Error> {
    let Cli { command, global } = cli;
    check_format(&command, global.format)?;
    let start = match &command {
        Command::Fix(args) => Some(&args.start),
        Command::Batch(args) => Some(&args.start),
        Command::Overrides(args) => Some(&args.start),
        _ => None,
    };
    let remediator = setup::remediator(&global, start, plugins, console)?;
    let passes_with_findings = matches!(&command, Command::Fix(args) if args.pass_with_findings);
    let context = &Context { remediator, console, format: global.format, passes_with_findings };
    match command {
        Command::Scan(args) => scan::scan(context, &args).await,
        Command::Why(args) => inspect::why(context, &args).await,
        Command::Overrides(args) if !args.prune => inspect::overrides(context, &args.project).await,
        Command::Overrides(args) => fix::prune(context, &args).await,
        Command::Fix(args) => Box::pin(fix::fix(context, &args)).await,
        Command::Batch(args) => batch::batch(context, args).await,
        Command::Runs => runs::list(context).await,
        Command::Show(args) => runs::show(context, &args.run).await,
        Command::Verify(args) => runs::verify(context, &args.run).await,
        Command::Resume { run, pull_request } => {
            runs::resume(context, run.as_deref(), &pull_request).await
        }
        Command::Approve { answer, steering, access, pull_request } => {
            runs::approve(context, answer, &steering.added_to(access.policy())?, &pull_request)
                .await
        }
        Command::Reject(answer) => runs::reject(context, answer).await,
        Command::Undo(args) => runs::undo(context, &args.run).await,
        Command::Init(args) => init::init(context, &args),
        Command::Advisories(AdvisoriesCommand::Sync(args)) => {
            housekeeping::sync(context, &args).await
        }
        Command::Clean { older_than } => housekeeping::clean(context, older_than).await,
        Command::Completions { shell } => {
            manual::completions(console, Cli::command_for(plugins), shell)
        }
        Command::Man => manual::man(console, &Cli::command_for(plugins)),
    }
}

fn check_format(command: &Command, format: Format) -> Result<(), Error> {
    let is_supported = match format {
        Format::Text => true,
        Format::Json => !matches!(command, Command::Completions { .. } | Command::Man),
        Format::Sarif | Format::Cyclonedx | Format::Gitlab => matches!(command, Command::Scan(_)),
        Format::Openvex | Format::Markdown => matches!(command, Command::Show(_)),
    };
    match format.to_possible_value().filter(|_| !is_supported) {
        Some(name) => Err(Error::usage(
            format!("this command has no `--format {}`", name.get_name()),
            "`scan` has sarif, cyclonedx and gitlab, `show` has openvex and markdown, and most commands have json.",
        )),
        None => Ok(()),
    }
}

impl Context<'_> {
    /// Prints one of two forms of a result.
    fn print(
        &self,
        text: impl FnOnce() -> String,
        json: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        Ok(match self.format {
            Format::Json => self.console.print_data(json().as_bytes()),
            _ => self.console.print(&text()),
        }?)
    }

    fn print_run(&self, run: &report::Report) -> Result<(), Error> {
        let is = |name, value| {
            self.remediator.config().environment.get(name).is_some_and(|it| it == value)
        };
        let mut for_people = run.clone();
        // Whoever reads the log of a hosted runner does so after the run has gone with it.
        for_people.is_out_of_reach = is("CI_DISPOSABLE_ENVIRONMENT", "true")
            || (is("GITHUB_ACTIONS", "true") && !is("RUNNER_ENVIRONMENT", "self-hosted"));
        match self.format {
            Format::Markdown => {
                Ok(self.console.print_data(for_people.markdown_with_logs().as_bytes())?)
            }
            _ => self.print(|| text::report(&for_people), || json::report(run)),
        }
    }

    /// Prints a run that came to rest, whether or not its patch could be delivered, and proposes it.
    async fn conclude(
        &self,
        ended: Result<report::Report, remediation::Error>,
        proposal: Option<Proposal>,
    ) -> Result<Exit, Error> {
        if let Err(remediation::Error::Undelivered { run, .. }) = &ended {
            self.print_run(run)?;
        }
        let run = ended?;
        self.print_run(&run)?;
        let exit = self.exit_of(&run);
        if let Some(proposal) = proposal {
            self.print_news(&proposal.settle(&alone(Part::Ran(Box::new(run)))).await?)?;
        }
        Ok(exit)
    }

    fn exit_of(&self, run: &report::Run) -> Exit {
        if self.passes_with_findings && run.was_checked() { Exit::Done } else { Exit::of(run) }
    }

    /// The worst exit code of some projects.
    fn exit_of_all(&self, projects: &report::Projects) -> Exit {
        let exits = projects.runs().map(|(_, run)| self.exit_of(run));
        exits.chain(projects.has_failure().then_some(Exit::Failed)).max().unwrap_or(Exit::Done)
    }

    fn print_news(&self, news: &Published) -> Result<(), Error> {
        match self.format {
            Format::Text => self.console.print(&format!("{news}\n"))?,
            _ => self.console.tell(&news.to_string()),
        }
        Ok(())
    }
}
