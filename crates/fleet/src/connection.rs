//! Reaching the two servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use checkpoints_postgres::PostgresStore;
use plugin_npm::{Builder, SutConfig};
use remediation::{Registered, Remediator};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};
use temporalio_common::envconfig::{
    ConfigError, LoadClientConfigProfileOptions, load_client_config_profile,
};
use vocab::Digest;
use workflow::{Engine, Key};

use crate::Error;

const DATABASE: &str = "LOCKMEND_FLEET_DATABASE";
const KEY: &str = "LOCKMEND_FLEET_KEY";
const TASK_QUEUE: &str = "LOCKMEND_FLEET_TASK_QUEUE";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection to a fleet's Temporal and PostgreSQL. It is cheap to clone.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) temporal: Client,
    pub(crate) task_queue: String,
    pub(crate) ledger: Ledger,
}

impl Fleet {
    /// Connects as the variables in `environment` say, and makes the tables if need be.
    ///
    /// | Variable | Meaning |
    /// |---|---|
    /// | `LOCKMEND_FLEET_DATABASE` | A `postgres://` address |
    /// | `LOCKMEND_FLEET_KEY` | The 64 hex digits that seal every run |
    /// | `LOCKMEND_FLEET_TASK_QUEUE` | Temporal's task queue, otherwise `lockmend` |
    /// | `TEMPORAL_*` | The address, namespace, API key and certificates, as for any Temporal client |
    pub async fn connect(environment: &BTreeMap<String, String>) -> Result<Self, Error> {
        let setting = |name| environment.get(name).map(|it| it.trim()).filter(|it| !it.is_empty());
        let key = setting(KEY).and_then(parse_key).ok_or_else(|| {
            Error::usage(
                format!("{KEY} is not set to 64 hex digits"),
                "Make a key with `openssl rand -hex 32`, and give every machine the same one.",
            )
        })?;
        let is_address =
            |it: &&str| it.starts_with("postgres://") || it.starts_with("postgresql://");
        let database = setting(DATABASE).filter(is_address).ok_or_else(|| {
            Error::usage(
                format!("{DATABASE} is not set to a PostgreSQL address"),
                "Set it to one such as postgres://lockmend@host/lockmend.",
            )
        })?;
        let store = PostgresStore::connect(database)
            .await
            .map_err(|error| Error::Postgres(error.into()))?;
        Ok(Self {
            ledger: Ledger { store, key, plugins: default_plugins() },
            temporal: temporal(environment).await?,
            task_queue: setting(TASK_QUEUE).unwrap_or("lockmend").to_owned(),
        })
    }

    /// The same, fixing repositories with these plugins in place of npm's and Cargo's.
    #[must_use]
    pub fn with_plugins(mut self, plugins: impl IntoIterator<Item = Registered>) -> Self {
        self.ledger.plugins = plugins.into_iter().collect();
        self
    }
}

async fn temporal(environment: &BTreeMap<String, String>) -> Result<Client, Error> {
    // That error cannot be sent between threads, though its text can.
    let (server, client) = options(environment).map_err(|it| Error::temporal(it.to_string()))?;
    let connection = Connection::connect(server).await.map_err(Error::temporal)?;
    Client::new(connection, client).map_err(Error::temporal)
}

fn options(
    environment: &BTreeMap<String, String>,
) -> Result<(ConnectionOptions, ClientOptions), ConfigError> {
    let variables = environment.clone().into_iter().collect();
    let profile =
        load_client_config_profile(LoadClientConfigProfileOptions::default(), Some(&variables))?;
    let client = ClientOptions::new(profile.namespace.as_deref().unwrap_or("default")).build();
    let mut server = ConnectionOptions::try_from(profile)?;
    server.connect_timeout = Some(CONNECT_TIMEOUT);
    Ok((server, client))
}

fn parse_key(hex: &str) -> Option<Key> {
    let bytes: Digest = format!("blake3:{}", hex.to_ascii_lowercase()).parse().ok()?;
    Some(Key::from_bytes(*bytes.as_bytes()))
}

/// The shared store, with the key that it never sees.
#[derive(Clone)]
pub(crate) struct Ledger {
    store: PostgresStore,
    key: Key,
    plugins: Vec<Registered>,
}

impl Ledger {
    pub(crate) fn with_lease_timeout(&self, timeout: Duration) -> Self {
        Self { store: self.store.clone().with_lease_timeout(timeout), ..self.clone() }
    }

    pub(crate) fn remediator(&self, config: SutConfig) -> Result<Remediator, Error> {
        let engine =
            Engine::new(std::path::absolute(&config.state_dir)?, Arc::new(self.store.clone()));
        Ok(Remediator::new(config, engine.with_key(self.key.clone()), self.plugins.clone())?)
    }

    /// The contract's system on this ledger.
    pub(crate) fn sut(&self, config: SutConfig) -> Builder {
        Builder::new(config).store(Arc::new(self.store.clone())).key(self.key.clone())
    }
}

/// Whether a variable may hold the key or a server's credentials.
pub(crate) fn is_fleet_setting(name: &str) -> bool {
    ["LOCKMEND_FLEET_", "TEMPORAL_", "PGPASS", "PGSSL"].iter().any(|it| name.starts_with(it))
}

pub(crate) fn default_plugins() -> Vec<Registered> {
    vec![plugin_npm::plugin(), plugin_cargo::plugin()]
}
