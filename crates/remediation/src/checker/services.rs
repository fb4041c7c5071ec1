//! The project's servers, which run in the background while its checks do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::{FuturesUnordered, StreamExt as _};
use sandbox::{Group, Proxy};
use tokio::time::{Instant, sleep};

use super::Checker;
use crate::{Check, CheckSettings, Config, Error, Plugin, Ran};

/// How long a service that opens no port is waited for.
const START_LIMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);
/// A database listens a moment before it takes clients.
const SETTLING: Duration = Duration::from_secs(1);

/// What every step of one probe shares.
pub(super) fn group(config: &Config, checks: &CheckSettings) -> Group {
    let (mut group, network) = (Group::default(), config.network());
    let is_users = |name: &String| {
        config.policy.pass_env.contains(name) && config.environment.contains_key(name)
    };
    group.variables = checks.variables().filter(|(name, _)| !is_users(name)).collect();
    group.network = config.network_for_checks();
    group.has_servers = !checks.services().is_empty();
    group.allowed.clone_from(&config.policy.allowed_hosts);
    group.allowed.retain(|address| address.is_loopback() || !config.offline);
    group.proxy =
        network.https_proxy.map(|it| Proxy::new(it, network.no_proxy.unwrap_or_default()));
    if group.has_servers || checks.setup().is_some() {
        // A conda environment or Homebrew on the user's `PATH` holds programs, and no secrets.
        let path = config.environment.get("PATH").into_iter().flat_map(|it| it.split(':'));
        let prefixes = path.map(Path::new).filter(|it| it.is_absolute()).filter_map(Path::parent);
        let prefixes =
            prefixes.filter(|it| it.join("conda-meta").is_dir() || it.join("Cellar").is_dir());
        let parts = ["bin", "lib", "libexec", "share", "opt", "Cellar"];
        group.readable = prefixes.flat_map(|prefix| parts.map(|part| prefix.join(part))).collect();
    }
    group
}

type Ended<'a> = (&'a str, Result<Vec<Ran>, Error>);

/// They run only while [`Self::beside`] does, and end when this is dropped.
pub(super) struct Services<'a, P: Plugin> {
    checker: &'a Checker<'a, P>,
    check: Check<'a>,
    running: FuturesUnordered<BoxFuture<'a, Ended<'a>>>,
    started: BTreeSet<&'a str>,
    stopped: BTreeMap<&'a str, Vec<Ran>>,
}

impl<'a, P: Plugin> Services<'a, P> {
    pub(super) fn new(checker: &'a Checker<'a, P>, check: Check<'a>) -> Self {
        let (running, started, stopped) = Default::default();
        Self { checker, check, running, started, stopped }
    }

    /// Starts each that is not running, in order, and waits until it listens on a port or stops.
    pub(super) async fn start(&mut self) -> Result<(), Error> {
        let Self { checker, check, .. } = *self;
        for service in checker.context.settings.checks.services() {
            if !self.started.insert(service) && self.stopped.remove(&**service).is_none() {
                continue;
            }
            let (ports, deadline) = (check.sandbox.listening_ports(), Instant::now() + START_LIMIT);
            self.running.push(Box::pin(async move {
                // A step ends with its shell, and would take a server that forks with it.
                let command = format!("({service}\n) && exec sleep 2000000");
                let sandbox = &check.sandbox.without_time_limit();
                (&**service, checker.ask(Check { command: Some(&command), sandbox, ..check }).await)
            }));
            while !self.stopped.contains_key(&**service) && Instant::now() < deadline {
                let is_listening = !check.sandbox.listening_ports().is_subset(&ports);
                self.beside(sleep(if is_listening { SETTLING } else { POLL })).await?;
                if is_listening {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Keeps them going until `work` is done.
    pub(super) async fn beside<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                done = &mut work => return Ok(done),
                Some((service, ran)) = self.running.next() => drop(self.stopped.insert(service, ran?)),
            }
        }
    }

    /// How each one that has stopped failed.
    pub(super) fn take_stopped(&mut self) -> Vec<Ran> {
        let named = |(service, ran): (&'a str, Vec<Ran>)| {
            ran.into_iter().map(move |ran| Ran { command: service.to_owned(), ..ran })
        };
        std::mem::take(&mut self.stopped).into_iter().flat_map(named).collect()
    }
}
