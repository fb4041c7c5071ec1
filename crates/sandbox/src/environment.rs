//! Which of the user's environment variables a step may see.

use std::collections::BTreeMap;

/// A complete set of environment variables, by name.
pub type Environment = BTreeMap<String, String>;

/// Variables that find tools or set the locale, and by convention hold no secret.
const ALLOWED: &[&str] = &[
    "AR",
    "CC",
    "CI",
    "CXX",
    "DEVELOPER_DIR",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
    "LOGNAME",
    "PATH",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "PYTHON",
    "SDKROOT",
    "TZ",
    "USER",
];

/// The part of `environment` that untrusted code may see: the allowlist and the `extra` names.
pub fn allowlisted(environment: &Environment, extra: &[String]) -> Environment {
    environment
        .iter()
        .filter(|(name, _)| ALLOWED.contains(&name.as_str()) || extra.contains(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
