//! `init`: writes a `lockmend.toml` and a CI workflow that suit the project.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use forge::Service;
use model::Gate;
use remediation::{FixRequest, Remediator};
use report::json;
use worktree::{Git, History};

use super::Context;
use crate::args::{Ci, InitArgs};
use crate::error::Error;
use crate::exit::Exit;

const SETTINGS: &str = "lockmend.toml";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";
const GITLAB_INCLUDE: &str = ".gitlab/lockmend.yml";
const ON_MERGE_REQUESTS: &str = "$CI_PIPELINE_SOURCE == \"merge_request_event\"";
const ON_BRANCHES: &str = "$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH";
const NODE_FILES: [&str; 2] = [".nvmrc", ".node-version"];
const USUAL_NODE: &str = "24";

pub(super) fn init(context: &Context<'_>, args: &InitArgs) -> Result<Exit, Error> {
    let remediator = &context.remediator;
    let git = Git::new(&remediator.config().environment);
    let history = History::of(&git, &args.project.dir).map_err(|_| {
        Error::usage(
            "the project is not in a git repository",
            "Run `git init` first: a workflow lives at its top.",
        )
    })?;
    let (top, manager) = (history.top(), args.project.manager.as_ref());
    let roots = remediator.projects(&args.project.dir, manager, true)?;
    let mut files = Vec::new();
    for root in &roots {
        let mut request = FixRequest::new(root);
        request.selection.manager = manager.cloned();
        files.push((root.join(SETTINGS), settings(remediator, &request)?));
    }
    let ci = args.ci.unwrap_or_else(|| detect(&history));
    let other_pipeline = other_pipeline(top);
    let (path, template) = match ci {
        Ci::Github => (".github/workflows/lockmend.yml", include_str!("init/github.yml")),
        Ci::Gitlab if other_pipeline.is_some() => (GITLAB_INCLUDE, include_str!("init/gitlab.yml")),
        Ci::Gitlab => (GITLAB_PIPELINE, include_str!("init/gitlab.yml")),
    };
    let values = [
        ("%URL%", args.archive_url.as_ref().map(ToString::to_string).unwrap_or_default()),
        ("%SHA256%", args.archive_sha256.clone().unwrap_or_default()),
        ("%NODE%", node(top, &roots)),
        ("%BRANCH%", history.default_branch().unwrap_or_else(|| "main".to_owned())),
        ("%PROJECT%", project_flags(top, args)?),
    ];
    if let Some((_, odd)) = values
        .iter()
        .find(|(_, it)| it.contains(['"', '\\', '$', '`', '\n', '#']) || it.contains(": "))
    {
        return Err(Error::usage(
            format!("a workflow cannot hold `{odd}` as it is"),
            "Rename it, or write the workflow by hand.",
        ));
    }
    let workflow =
        values.iter().fold(template.to_owned(), |text, (blank, it)| text.replace(blank, it));
    // Beside branch pipelines, a merge request's own would be the only one that decides a merge.
    let has_only_branch_pipelines = other_pipeline.is_some_and(|it| !it.contains("merge_request"));
    let rule = if has_only_branch_pipelines { ON_BRANCHES } else { ON_MERGE_REQUESTS };
    files.push((top.join(path), workflow.replace("%RULE%", rule)));

    let (mut written, mut told) = (Vec::new(), String::new());
    for (file, text) in files {
        let name = vocab::plain_line(&file.strip_prefix(top).unwrap_or(&file).to_string_lossy());
        // The settings are the user's own from the start, and `--force` is for the workflow.
        if (file.ends_with(SETTINGS) || !args.force) && file.symlink_metadata().is_ok() {
            let _ = writeln!(told, "Kept {name}, which exists.");
            continue;
        }
        fs_err::create_dir_all(file.parent().unwrap_or(top))?;
        fs_err::write(&file, text)?;
        let _ = writeln!(told, "Wrote {name}.");
        written.push(name);
    }
    let steps = next_steps(ci, path, args.archive_url.is_some());
    context.print(|| format!("{told}\nNext:\n{steps}"), || json::written(&written))?;
    Ok(Exit::Done)
}

/// Settings that change nothing, and show what there is to set.
fn settings(remediator: &Remediator, request: &FixRequest) -> Result<String, Error> {
    let mut checks = String::new();
    for gate in [Gate::Build, Gate::Typecheck, Gate::Test] {
        let (key, commands) = (report::text::gate(gate), remediator.commands(request, gate)?);
        let command =
            vocab::plain_line(&commands.join(" && ")).replace('\\', r"\\").replace('"', "\\\"");
        let note = if commands.is_empty() { "  # none was found" } else { "" };
        let _ = writeln!(checks, "# {key} = \"{command}\"{note}");
    }
    Ok(include_str!("init/lockmend.toml").replace("%CHECKS%\n", &checks))
}

fn detect(history: &History<'_>) -> Ci {
    let origin = history.origin().unwrap_or_default();
    let has_signs = origin.contains("gitlab") || history.top().join(GITLAB_PIPELINE).exists();
    let is_gitlab = Service::hosting(&origin).map_or(has_signs, |it| it == Service::GitLab);
    if is_gitlab { Ci::Gitlab } else { Ci::Github }
}

/// The repository's pipeline, unless `init` wrote it.
fn other_pipeline(top: &Path) -> Option<String> {
    let first_line = include_str!("init/gitlab.yml").lines().next().unwrap_or_default();
    let text = String::from_utf8_lossy(&fs_err::read(top.join(GITLAB_PIPELINE)).ok()?).into_owned();
    (!text.starts_with(first_line)).then_some(text)
}

/// The major version of Node that the first project or the repository names.
fn node(top: &Path, roots: &[PathBuf]) -> String {
    let folders = roots.iter().take(1).map(PathBuf::as_path).chain([top]);
    let mut files = folders.flat_map(|folder| NODE_FILES.map(|name| folder.join(name)));
    let major = files.find_map(|file| {
        let text = fs_err::read_to_string(file).ok()?;
        text.trim().trim_start_matches(['\u{feff}', 'v']).split('.').next()?.parse::<u8>().ok()
    });
    major.map_or_else(|| USUAL_NODE.to_owned(), |it| it.to_string())
}

/// What names the projects in a command that runs at the repository's top. A pull request may add
/// a project, so the command is always recursive.
fn project_flags(top: &Path, args: &InitArgs) -> Result<String, Error> {
    let folder = fs_err::canonicalize(&args.project.dir)?;
    let folder = folder.strip_prefix(top).map(Path::to_string_lossy).unwrap_or_default();
    let flags = [
        (!folder.is_empty()).then(|| format!(" {}", report::text::quoted(&format!("./{folder}")))),
        Some(" --recursive".to_owned()),
        args.project.manager.as_ref().map(|it| format!(" --manager {it}")),
    ];
    Ok(flags.into_iter().flatten().collect())
}

fn next_steps(ci: Ci, path: &str, has_archive: bool) -> String {
    let archive = "Host the archive that `cargo xtask dist` builds, and put its address and\n  \
                   checksum into the workflow as LOCKMEND_URL and LOCKMEND_SHA256.";
    let include = format!("Add `include: [local: {GITLAB_INCLUDE}]` to {GITLAB_PIPELINE}.");
    let access = match ci {
        Ci::Github => "In the repository's Actions settings, let Actions create pull requests.",
        Ci::Gitlab => {
            "Add GITLAB_TOKEN as a masked, protected CI/CD variable: an access token with\n  \
             the `api` and `write_repository` scopes. Then add a daily pipeline schedule."
        }
    };
    let steps = [
        (!has_archive).then_some(archive),
        (path == GITLAB_INCLUDE).then_some(&*include),
        Some(access),
        Some("Commit these files."),
    ];
    steps.into_iter().flatten().flat_map(|it| ["- ", it, "\n"]).collect()
}
