//! The terminal: data goes to standard output, and everything else to standard error.

use std::io::{self, IsTerminal as _, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use remediation::Activity;
use vocab::{Hint as _, RunId, plain_line};

use crate::error::{Error, one_line};
use crate::exit::Exit;

const ERROR: Style = AnsiColor::Red.on_default().bold();
const HINT: Style = AnsiColor::Cyan.on_default().bold();

#[derive(Clone)]
pub(crate) struct Console {
    shared: Arc<Shared>,
    /// In a batch, what starts each line about one repository.
    prefix: Option<Arc<str>>,
}

struct Shared {
    progress: Progress,
    spinner: OnceLock<ProgressBar>,
    run: OnceLock<RunId>,
    resume_flags: OnceLock<String>,
    printed_patch: AtomicBool,
    wrote_tree: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Hidden,
    Spinner,
    Lines,
    LinesAndLogs,
}

impl Console {
    pub(crate) fn new(quiet: bool, verbose: bool) -> Self {
        let progress = match (quiet, verbose) {
            (true, _) => Progress::Hidden,
            (_, true) => Progress::LinesAndLogs,
            _ if io::stderr().is_terminal() => Progress::Spinner,
            _ => Progress::Lines,
        };
        let (spinner, run, resume_flags, printed_patch, wrote_tree) = Default::default();
        let shared = Shared { progress, spinner, run, resume_flags, printed_patch, wrote_tree };
        Self { shared: Arc::new(shared), prefix: None }
    }

    /// The same terminal, for the progress of one repository among many.
    pub(crate) fn about(&self, name: &str) -> Self {
        let outer = self.prefix.as_deref().unwrap_or_default();
        Self { prefix: Some(format!("{outer}{}: ", plain_line(name)).into()), ..self.clone() }
    }

    /// Prints a command's result, in colour where that is wanted. A patch keeps stdout to itself.
    pub(crate) fn print(&self, text: &str) -> io::Result<()> {
        self.stop_spinner();
        if self.shared.printed_patch.load(Ordering::Relaxed) {
            write_all(anstream::stderr(), text.as_bytes())
        } else {
            write_all(anstream::stdout(), text.as_bytes())
        }
    }

    /// Prints bytes as they are.
    pub(crate) fn print_data(&self, data: &[u8]) -> io::Result<()> {
        self.stop_spinner();
        write_all(io::stdout(), data)
    }

    /// Sends results for people to standard error from now on.
    pub(crate) fn keep_stdout_for_patch(&self) {
        self.shared.printed_patch.store(true, Ordering::Relaxed);
    }

    pub(crate) fn show(&self, activity: Activity<'_>) {
        if let (Activity::Driving(run), None) = (activity, &self.prefix) {
            self.shared.run.get_or_init(|| run);
        }
        match (activity, self.shared.progress) {
            (Activity::Ran { log, .. }, Progress::LinesAndLogs) => {
                let log = anstream::adapter::strip_str(log).to_string();
                log.lines().for_each(|line| self.status(&format!("  | {}", plain_line(line))));
            }
            (Activity::Ran { .. }, _) => {}
            (Activity::WroteTree, _) => self.shared.wrote_tree.store(true, Ordering::Relaxed),
            _ => self.status(&activity.to_string()),
        }
    }

    /// Gives a result that standard output has no place for.
    pub(crate) fn tell(&self, text: &str) {
        self.stop_spinner();
        note(text);
    }

    /// Says what is going on.
    pub(crate) fn status(&self, text: &str) {
        let text = format!("{}{text}", self.prefix.as_deref().unwrap_or_default());
        match self.shared.progress {
            Progress::Hidden => {}
            Progress::Spinner => self.shared.spinner.get_or_init(spinner).set_message(text),
            Progress::Lines | Progress::LinesAndLogs => note(&text),
        }
    }

    /// The same, but the line stays on a terminal too.
    pub(crate) fn milestone(&self, text: &str) {
        match self.shared.progress {
            Progress::Spinner => self.shared.spinner.get_or_init(spinner).suspend(|| note(text)),
            _ => self.status(text),
        }
    }

    /// Reports `error`, and returns the exit code that is true of it.
    pub(crate) fn fail(&self, error: &Error) -> Exit {
        self.stop_spinner();
        note(&format!("{ERROR}error:{ERROR:#} {}", one_line(error)));
        if let Some(hint) = error.hint() {
            note(&format!("{HINT}hint:{HINT:#} {}", plain_line(&hint)));
        }
        if error.exit() != Exit::Unusable {
            return error.exit();
        }
        self.offer_resume();
        // That code promises an untouched project.
        if self.shared.wrote_tree.load(Ordering::Relaxed) {
            note("The fixes that passed were written to the project before this happened.");
            return Exit::FindingsRemain;
        }
        Exit::Unusable
    }

    pub(crate) fn interrupted(&self) {
        self.stop_spinner();
        note("Interrupted.");
        self.offer_resume();
    }

    /// Adds `flags` to the `resume` command that an error or an interruption offers.
    pub(crate) fn resume_with(&self, flags: String) {
        self.shared.resume_flags.get_or_init(|| flags);
    }

    fn offer_resume(&self) {
        if let Some(run) = self.shared.run.get() {
            let flags = plain_line(self.shared.resume_flags.get().map_or("", String::as_str));
            note(&format!("{HINT}hint:{HINT:#} To go on from here: lockmend resume {run}{flags}"));
        }
    }

    fn stop_spinner(&self) {
        if let Some(spinner) = self.shared.spinner.get() {
            spinner.finish_and_clear();
        }
    }
}

fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
    let spinner = ProgressBar::new_spinner().with_style(style.expect("the template is a constant"));
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner
}

/// With standard error gone there is nobody left to tell.
fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// A reader that has seen enough, such as `head`, is no error.
fn write_all(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
