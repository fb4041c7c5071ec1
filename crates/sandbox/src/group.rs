//! What several steps share: variables, readable folders, and one loopback.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::platform::{Loopback, Mechanisms};
use crate::relay::Proxy;
use crate::{Address, Environment, Error, Network};

/// What every step of a [grouped](crate::Sandbox::grouped) sandbox gets, beyond its own.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Group {
    /// Variables that replace the step's own.
    pub variables: Environment,
    /// Further folders that the steps may read.
    pub readable: Vec<PathBuf>,
    /// Whether the steps have the host's network. They then share its loopback.
    pub network: Network,
    /// Whether some steps are servers for the others. They then share one loopback, and root
    /// appears as `nobody`, since databases refuse to run as root.
    pub has_servers: bool,
    /// The addresses outside that steps without the network can reach all the same.
    pub allowed: BTreeSet<Address>,
    /// The proxy through which this machine reaches other hosts.
    pub proxy: Option<Proxy>,
}

/// A group whose loopback, if it needs one, exists.
#[derive(Debug)]
pub(crate) struct OpenGroup {
    pub(crate) settings: Group,
    pub(crate) loopback: Option<Loopback>,
}

impl OpenGroup {
    pub(crate) fn new(mut settings: Group, mechanisms: Option<Mechanisms>) -> Result<Self, Error> {
        if settings.network == Network::On {
            settings.allowed.clear();
        }
        let is_needed = settings.has_servers || !settings.allowed.is_empty();
        let loopback = match mechanisms.filter(|_| is_needed) {
            Some(mechanisms) => Loopback::open(mechanisms, &settings)?,
            None => None,
        };
        Ok(Self { settings, loopback })
    }

    /// The TCP ports that something listens on, where the system tells.
    pub(crate) fn listening_ports(&self) -> BTreeSet<u16> {
        const LISTENING: &str = "0A";
        let of_host = || ["/proc/net/tcp", "/proc/net/tcp6"].map(fs_err::read_to_string);
        let tables = match self.loopback.as_ref().and_then(Loopback::socket_tables) {
            Some(tables) => tables,
            None => of_host().into_iter().flatten().collect(),
        };
        let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, local, _, LISTENING, ..] => u16::from_str_radix(local.split_once(':')?.1, 16).ok(),
            _ => None,
        };
        tables.lines().filter_map(port).collect()
    }
}
