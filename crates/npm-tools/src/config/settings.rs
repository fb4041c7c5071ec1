//! The settings that shape a lockfile or an install, apart from those that could do harm.
//!
//! A manager that has the network reads these in place of the project's own files.

use std::collections::BTreeMap;

use yaml_serde::{Mapping, Value};

use super::Pairs;
use super::expand::expand;

/// Settings that lockmend decides, in [`normal`] spelling.
#[rustfmt::skip]
const WITHHELD: &[&str] = &[
    // They name a program, or more configuration.
    "git", "nodeoptions", "scriptshell", "shell", "onloadscript", "npmpath", "yarnpath", "ignorepath",
    "userconfig", "globalconfig", "rcfilename", "injectenvironmentfiles", "security", "plugins",
    "usenodeversion", "managepackagemanagerversions", "pmonfail", "ignorescripts", "ignorepnpmfile",
    "usestoreserver", "userunningstoreserver", "npmrcauthfile", "tokenhelper",
    // They decide where files go, or tie the installed tree to the shared cache.
    "prefix", "global", "location", "tmp", "logsdir", "cache", "cachedir", "storedir", "statedir",
    "globalfolder", "globaldir", "globalbindir", "packageimportmethod", "enableglobalvirtualstore",
    "globalstore", "verifystoreintegrity", "sideeffectscache", "nmmode",
    // They make an install do less than it says.
    "dryrun", "packagelock", "packagelockonly", "lockfileonly", "frozenlockfile", "production", "omit",
    "only", "offline", "enablenetwork", "enableofflinemode",
    // They decide who is spoken to, or prove who speaks.
    "registry", "registries", "scopes", "npmregistryserver", "npmregistries", "npmscopes",
    "auth", "authtoken", "password", "username", "npmauthtoken", "npmauthident", "alwaysauth",
    "npmalwaysauth", "customhostsuffix", "proxy", "httpproxy", "httpsproxy", "noproxy",
    "networksettings", "unsafehttpwhitelist", "strictssl", "enablestrictssl", "ca", "cafile",
    "cafilepath", "httpscafilepath", "cert", "key", "httpscertfilepath", "httpskeyfilepath",
    "namedregistries", "pnprserver", "agent",
];

/// The user's own settings that a project may rely on. Any other could be a secret.
#[rustfmt::skip]
const PERSONAL: &[&str] = &[
    "legacypeerdeps", "strictpeerdeps", "installlinks", "installstrategy", "autoinstallpeers",
    "strictpeerdependencies", "shamefullyhoist", "resolutionmode", "nodelinker", "ignorescripts",
    "enablescripts", "compressionlevel", "enableglobalcache", "fetchtimeout", "httptimeout",
];

/// Any line of a `.yarnrc` can add a flag, so only these are kept.
#[rustfmt::skip]
const YARN_CLASSIC: &[&str] = &[
    "ignoreengines", "ignoreoptional", "ignoreplatform", "yarnofflinemirror",
    "yarnofflinemirrorpruning", "workspacesexperimental", "workspacesnohoistexperimental",
    "networktimeout", "unsafedisableintegritymigration",
];

/// A key without the marks in which managers differ: `https-proxy` and `httpsProxy` are one.
pub(super) fn normal(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether a project may give this setting to a manager that has the network.
pub(crate) fn is_inert(key: &str) -> bool {
    let name = key.strip_suffix("[]").unwrap_or(key);
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        && !WITHHELD.contains(&normal(name).as_str())
}

#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) user_npmrc: Pairs,
    pub(crate) npmrc: Pairs,
    pub(crate) yarnrc: Pairs,
    pub(crate) user_berry: Mapping,
    pub(crate) berry: Mapping,
    /// Berry's `plugins`, which are code.
    pub(crate) plugins: Vec<Value>,
    /// Berry's `yarnPath`. It is never run, but its name tells the version.
    pub(crate) yarn_path: Option<String>,
    /// bun's `[install]`.
    pub(crate) bun: toml::Table,
}

impl Settings {
    pub(super) fn add_user_npmrc(&mut self, pairs: &Pairs) {
        let personal = pairs.iter().filter(|(key, value)| is_personal(key) && !value.contains('$'));
        self.user_npmrc.extend(personal.cloned());
    }

    pub(super) fn add_npmrc(&mut self, pairs: &Pairs) {
        let inert = pairs.iter().filter(|(key, value)| is_inert(key) && !value.contains("${"));
        self.npmrc.extend(inert.cloned());
    }

    pub(super) fn add_yarnrc(&mut self, pairs: &Pairs) {
        let kept = pairs.iter().filter(|(key, value)| {
            let name = key.strip_prefix("--install.").unwrap_or(key);
            YARN_CLASSIC.contains(&normal(name).as_str()) && !value.contains("${")
        });
        self.yarnrc.extend(kept.cloned());
    }

    pub(super) fn add_user_berry(&mut self, settings: &Mapping) {
        self.user_berry.extend(kept(settings, is_personal));
    }

    pub(super) fn add_berry(&mut self, settings: &Mapping) {
        self.berry.extend(kept(settings, is_inert));
        let plugins = settings.get("plugins").and_then(Value::as_sequence);
        self.plugins = plugins.cloned().unwrap_or_default();
        self.yarn_path = settings.get("yarnPath").and_then(Value::as_str).map(str::to_owned);
    }

    pub(super) fn add_bun(&mut self, install: &toml::Table) {
        let inert = install.iter().filter(|(key, _)| is_inert(key));
        self.bun.extend(inert.map(|(key, value)| (key.clone(), value.clone())));
    }
}

fn is_personal(key: &str) -> bool {
    PERSONAL.contains(&normal(key).as_str())
}

/// The entries whose keys pass `keep`, but for those that Berry cannot read without a variable.
fn kept(settings: &Mapping, keep: fn(&str) -> bool) -> impl Iterator<Item = (Value, Value)> {
    let needs_nothing = |value: &Value| {
        yaml_serde::to_string(value).is_ok_and(|text| expand(&text, &BTreeMap::new()).is_ok())
    };
    (settings.iter())
        .filter(move |(key, value)| key.as_str().is_some_and(keep) && needs_nothing(value))
        .map(|(key, value)| (key.clone(), value.clone()))
}
