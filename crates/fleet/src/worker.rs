//! A process that takes work from Temporal.

use std::fs::TryLockError;
use std::num::NonZeroUsize;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use plugin_npm::SutConfig;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions, WorkerOptionsBuilder};
use tokio::sync::watch;
use tracing::{info, warn};

use crate::activities::Activities;
use crate::connection::is_fleet_setting;
use crate::workflows::{CaseWorkflow, FixWorkflow};
use crate::{Error, Fleet};

const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A workflow task only schedules an activity, so a few at once keep up with any number of jobs.
const WORKFLOW_SLOTS: usize = 4;

impl Fleet {
    /// Works on `jobs` repositories or cases at a time, until `stop` is ready.
    ///
    /// It then ends every child process and hands its runs back, for another worker to continue.
    /// Each worker needs a state folder of its own, in which it keeps nothing that lasts.
    pub async fn work(
        &self,
        mut config: SutConfig,
        jobs: NonZeroUsize,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        // A project's `.npmrc` can name any variable, and have it sent to the project's registry.
        config.environment.retain(|name, _| !is_fleet_setting(name));
        // Advisories that cannot be read would otherwise fail each repository in turn.
        self.ledger.sut(config.clone()).build()?;
        config.state_dir = std::path::absolute(config.state_dir.join("attempts"))?;
        let _claim = claim(&config.state_dir)?;

        let (tell, stopping) = watch::channel(false);
        let activities = Activities { ledger: self.ledger.clone(), config, stopping };
        let slots = TunerHolder::builder()
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs.get()))
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        let options = WorkerOptions::new(&self.task_queue)
            .tuner(slots.build())
            // Without one, the SDK hashes the whole program at each start.
            .deployment_options(WorkerDeploymentOptions::from_build_id(RELEASE.to_owned()))
            // Histories are short, and an uncached workflow never waits for a worker that is lost.
            .max_cached_workflows(0)
            // Activities pace their own heartbeats.
            .max_heartbeat_throttle_interval(Duration::from_secs(1))
            .register_activities(activities)
            .register_workflow::<FixWorkflow>()
            .and_then(WorkerOptionsBuilder::register_workflow::<CaseWorkflow>)
            .map_err(Error::temporal)?;
        let runtime =
            Runtime::from_current_tokio(RuntimeOptions::default()).map_err(Error::temporal)?;
        let mut worker = Worker::new(&runtime, self.temporal.clone(), options.build())
            .map_err(Error::temporal)?;

        info!(task_queue = self.task_queue, jobs, "waiting for work");
        let shut_down = worker.shutdown_handle();
        let mut running = pin!(worker.run());
        tokio::select! {
            ended = &mut running => return ended.map_err(Error::temporal),
            () = stop => {}
        }
        tell.send_replace(true);
        shut_down();
        running.await.map_err(Error::temporal)
    }
}

/// Makes `folder` this process's alone, and empties it of what a killed worker left.
fn claim(folder: &Path) -> Result<std::fs::File, Error> {
    fs_err::create_dir_all(folder)?;
    let lock = fs_err::File::open(folder)?.into_file();
    lock.try_lock().map_err(|error| match error {
        TryLockError::Error(error) => error.into(),
        TryLockError::WouldBlock => Error::usage(
            format!("another worker is using {}", folder.display()),
            "Give each worker its own --state-dir, or raise --jobs of the one that runs.",
        ),
    })?;
    for entry in fs_err::read_dir(folder)? {
        if let Err(error) = fs_err::remove_dir_all(entry?.path()) {
            warn!("{error}");
        }
    }
    Ok(lock)
}
