//! An example task class, which moves a Dockerfile to a newer base image.
//!
//! It supplies four nodes and their evidence. Durability, verification, review and the stores come
//! from `workflow` unchanged, and nothing below this crate knows that it exists.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use vocab::{Digest, ReasonId};
use workflow::{Blob, Error, NewRun, Node, Review, Step, TaskClass, Transition};

/// Tries each candidate image in turn, and keeps the first that passes the check.
#[derive(Debug, Clone, Copy)]
pub struct BaseImage {
    /// The gate: it is given a Dockerfile, and returns its log if that does not build.
    pub check: fn(&str) -> Result<(), String>,
}

/// What a run is given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    dockerfile: Digest,
    candidates: Vec<String>,
}

/// What each row records.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// This image is being tried.
    Trying(String),
    /// This image failed the check.
    RuledOut(String),
    /// There is no image to try.
    Nothing,
}

type Next = Result<Transition<Evidence>, Error>;

impl BaseImage {
    /// A run on `dockerfile` that tries `candidates` in order.
    pub fn new_run(project: &str, dockerfile: &str, candidates: &[&str]) -> Result<NewRun, Error> {
        let snapshot = Blob::new(dockerfile);
        let candidates = candidates.iter().map(|&image| image.to_owned()).collect();
        let options = Options { dockerfile: snapshot.digest(), candidates };
        Ok(NewRun::of::<Self>(project, &options)?.attach(snapshot))
    }

    async fn gate(&self, step: &Step<'_, Self>, patch: Digest) -> Next {
        let Some((image, edit)) = planned_edit(step).await? else { return Ok(no_base_image()) };
        Ok(match (self.check)(&edit.after) {
            Ok(()) => Transition::completed(
                ReasonId::literal("check_passed"),
                Evidence::Trying(image.to_owned()),
                &format!("The base image is now `{image}`, and the check passed.\n"),
                step.run.blob(patch).await?,
            ),
            Err(log) => {
                let failure = Evidence::RuledOut(image.to_owned());
                Transition::gate_failed(ReasonId::literal("check_failed"), failure)
                    .attach(Blob::redacted(&log))
            }
        })
    }
}

#[async_trait]
impl TaskClass for BaseImage {
    const NAME: &'static str = "base_image";
    type Options = Options;
    type Evidence = Evidence;
    type Fault = Error;

    async fn step(&self, step: Step<'_, Self>) -> Next {
        match step.node {
            Node::Plan { .. } => Ok(plan(&step)),
            Node::Apply { plan } => apply(&step, plan).await,
            Node::Gate { patch } => self.gate(&step, patch).await,
            Node::Triage { failure } => {
                Ok(Transition::needs_plan(ReasonId::literal("ruled_out"), failure.clone()))
            }
        }
    }
}

/// Each pass rules out an image, so the loop ends. Approval forgets the failures.
fn plan(step: &Step<'_, BaseImage>) -> Transition<Evidence> {
    let failed = |image: &String| {
        let failure = Evidence::RuledOut(image.clone());
        step.since_approval().iter().any(|entry| entry.task() == Some(&failure))
    };
    match step.options.candidates.iter().find(|image| !failed(image)) {
        Some(image) => {
            Transition::plan_ready(ReasonId::literal("planned"), Evidence::Trying(image.clone()))
        }
        None => Transition::review(
            ReasonId::literal("trust_outcome_failed"),
            Evidence::Nothing,
            Review::new("No candidate image passed the check. Approve to try them again.\n"),
        ),
    }
}

async fn apply(step: &Step<'_, BaseImage>, plan: &Evidence) -> Next {
    let Some((_, edit)) = planned_edit(step).await? else { return Ok(no_base_image()) };
    Ok(Transition::patch_applied(ReasonId::literal("applied"), plan.clone(), Blob::new(edit.diff)))
}

fn no_base_image() -> Transition<Evidence> {
    Transition::failed(ReasonId::literal("no_base_image"), Evidence::Nothing, None)
}

struct Edit {
    after: String,
    diff: String,
}

/// The image of the last row, and the snapshot with that image in its first `FROM` line.
async fn planned_edit<'a>(step: &Step<'a, BaseImage>) -> Result<Option<(&'a str, Edit)>, Error> {
    let Some(Evidence::Trying(image)) = step.history.last().and_then(|entry| entry.task()) else {
        return Ok(None);
    };
    let snapshot = step.run.blob(step.options.dockerfile).await?;
    Ok(edit(&String::from_utf8_lossy(snapshot.bytes()), image).map(|edit| (image.as_str(), edit)))
}

fn edit(before: &str, image: &str) -> Option<Edit> {
    let mut lines: Vec<&str> = before.split_inclusive('\n').collect();
    let index = lines.iter().position(|line| line.starts_with("FROM ") && line.ends_with('\n'))?;
    let old = lines[index];
    let current = old.split_whitespace().skip(1).find(|word| !word.starts_with("--"))?;
    let new = old.replacen(current, image, 1);
    lines[index] = &new;

    let line = index + 1;
    let diff = format!("--- a/Dockerfile\n+++ b/Dockerfile\n@@ -{line} +{line} @@\n-{old}+{new}");
    Some(Edit { after: lines.concat(), diff })
}
