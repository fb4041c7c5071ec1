//! The `sandbox-exec` profile for a view. It is pure, so that it can be tested anywhere.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Network;
use crate::view::{Access, View};

/// Of the rules that match, the last one wins.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))"#;

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"#;

const INTERNET: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.trustd.agent"))"#;

/// A profile whose paths are parameters, so that no path is ever read as profile text.
pub(crate) struct Profile {
    text: String,
    paths: Vec<PathBuf>,
}

impl Profile {
    pub(crate) fn of(view: &View) -> Self {
        let network = match view.network {
            Network::Off => LOOPBACK,
            Network::On => INTERNET,
        };
        let mut lines = vec![BASE.to_owned(), network.to_owned()];
        for (index, access) in view.rules.values().enumerate() {
            let rule = match access {
                Access::Read => "allow file-read*",
                Access::Write => "allow file-read* file-write* network-bind network-outbound",
                Access::Hidden => "deny file-read* file-write* network-bind network-outbound",
            };
            lines.push(format!("({rule} (subpath (param \"P{index}\")))"));
        }
        // Resolving a path looks at each folder above it, hidden ones included.
        lines.push("(allow file-read-metadata (vnode-type DIRECTORY))".to_owned());
        Self { text: lines.join("\n"), paths: view.rules.keys().cloned().collect() }
    }

    /// The arguments of `sandbox-exec`, up to the program.
    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let parameters = self.paths.iter().enumerate().map(|(index, path)| {
            let mut parameter = OsString::from(format!("-DP{index}="));
            parameter.push(path);
            parameter
        });
        ["-p".into(), (&self.text).into()]
            .into_iter()
            .chain(parameters)
            .chain(["--".into()])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    fn profile(rules: &[(&str, Access)], network: Network) -> Profile {
        let rules = rules.iter().map(|&(path, access)| (path.into(), access)).collect();
        Profile::of(&View { rules, links: BTreeMap::new(), network })
    }

    #[test]
    fn inner_rules_come_last_and_so_win() {
        let rules =
            [("/opt/me/copy", Access::Write), ("/opt", Access::Read), ("/opt/me", Access::Hidden)];
        let profile = profile(&rules, Network::Off);
        let lines: Vec<_> = profile.text.lines().filter(|line| line.contains("(param")).collect();
        assert_eq!(
            lines,
            [
                r#"(allow file-read* (subpath (param "P0")))"#,
                r#"(deny file-read* file-write* network-bind network-outbound (subpath (param "P1")))"#,
                r#"(allow file-read* file-write* network-bind network-outbound (subpath (param "P2")))"#,
            ]
        );
        assert_eq!(
            profile.arguments()[2..],
            ["-DP0=/opt", "-DP1=/opt/me", "-DP2=/opt/me/copy", "--"]
        );
    }

    #[test]
    fn a_path_cannot_add_a_rule() {
        let hostile = profile(&[("/a\")) (allow default) ((\"", Access::Read)], Network::Off);
        assert_eq!(hostile.text, profile(&[("/a", Access::Read)], Network::Off).text);
    }

    #[test]
    fn only_the_network_setting_reaches_past_loopback() {
        for (network, reaches_out) in [(Network::Off, false), (Network::On, true)] {
            let text = profile(&[], network).text;
            assert_eq!(text.contains("*:*"), reaches_out);
            assert_eq!(text.matches('(').count(), text.matches(')').count());
        }
    }
}
