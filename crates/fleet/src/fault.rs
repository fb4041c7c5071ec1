//! Why an attempt did not bring its run to rest, as Temporal is told.
//!
//! An error's text can quote a project or a log, so only these ids leave the worker.

use serde::{Deserialize, Serialize};
use temporalio_client::errors::WorkflowGetResultError;
use temporalio_common::error::IncomingError;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::ActivityError;

use crate::Error;

/// It displays as the next step for a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    #[error("no usable project is there; `lockmend scan` in it says why")]
    BadRepository,
    #[error("its record does not verify; check that every machine has the same key")]
    CheckpointIntegrity,
    #[error("git could not fetch it; the workers' logs say why")]
    Checkout,
    #[error("its pull request could not be opened; see the workers' logs, then submit again")]
    PullRequest,
    #[error("another writer kept the run; submit again")]
    Busy,
    #[error("the workers have another policy, release or set of advisories")]
    OtherConfiguration,
    #[error("its workers were lost or stopped; submit again")]
    WorkerLost,
    #[error("a registry, server or disk failed; see the workers' logs, then submit again")]
    Environment,
    #[error("its workflow was cancelled or terminated; submit again to go on")]
    Cancelled,
}

impl Fault {
    pub(crate) fn of(error: &Error) -> Self {
        use plugin_npm::Error as Plugin;

        match error {
            Error::Usage { .. } => Self::BadRepository,
            Error::Project(error) if error.is_bad_project() => Self::BadRepository,
            Error::Plugin(error) if error.is_integrity_failure() => Self::CheckpointIntegrity,
            Error::Plugin(Plugin::Workflow(workflow::Error::Busy(_))) => Self::Busy,
            Error::PullRequest(_) => Self::PullRequest,
            Error::Forge(_) => Self::Checkout,
            _ => Self::Environment,
        }
    }

    /// What ended a workflow. If it was Temporal that failed to say, that is an error.
    pub(crate) fn behind(error: WorkflowGetResultError) -> Result<Self, Error> {
        match error {
            WorkflowGetResultError::Failed(failure) => {
                let mut causes = std::iter::successors(Some(&*failure), |it| it.cause());
                let fault = causes.find_map(|cause| match cause {
                    IncomingError::Application(failure) => failure.details().ok().flatten(),
                    IncomingError::Timeout(_) => Some(Self::WorkerLost),
                    _ => None,
                });
                Ok(fault.unwrap_or(Self::Environment))
            }
            WorkflowGetResultError::Cancelled { .. }
            | WorkflowGetResultError::Terminated { .. }
            | WorkflowGetResultError::TimedOut => Ok(Self::Cancelled),
            other => Err(Error::temporal(other)),
        }
    }

    pub(crate) fn into_failure(self) -> ActivityError {
        let would_recur = matches!(self, Self::BadRepository | Self::CheckpointIntegrity);
        let failure = ApplicationFailure::builder(self).details(self).non_retryable(would_recur);
        ActivityError::Application(Box::new(failure.build()))
    }
}
