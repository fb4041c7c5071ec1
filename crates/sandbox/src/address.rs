//! A host and port that a step may be allowed to reach.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vocab::InvalidValue;

/// `HOST:PORT`, where the host is a name, an IPv4 address or `[::1]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Host {
    Localhost,
    Name(String),
    Ip(IpAddr),
}

impl Address {
    /// Whether it is on this machine's loopback.
    pub fn is_loopback(&self) -> bool {
        match self.host {
            Host::Localhost => true,
            Host::Name(_) => false,
            Host::Ip(ip) => ip.is_loopback(),
        }
    }
}

impl FromStr for Address {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let host = |host: &str| match (host, host.parse::<IpAddr>()) {
            ("localhost", _) => Some(Host::Localhost),
            ("[::1]", _) => Some(Host::Ip(Ipv6Addr::LOCALHOST.into())),
            (_, Ok(ip)) => (ip.is_ipv4() && !ip.is_unspecified()).then_some(Host::Ip(ip)),
            _ => host.split('.').all(is_label).then(|| Host::Name(host.to_owned())),
        };
        let parts = text.rsplit_once(':').and_then(|(name, port)| {
            Some((host(&name.to_ascii_lowercase())?, port.parse().ok().filter(|&it| it != 0)?))
        });
        let rule = "expected HOST:PORT, such as localhost:5432 or example.com:443";
        let (host, port) = parts.ok_or_else(|| InvalidValue::new("Address", text, rule))?;
        Ok(Self { host, port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.host {
            Host::Localhost => f.write_str("localhost"),
            Host::Name(name) => f.write_str(name),
            Host::Ip(IpAddr::V4(ip)) => write!(f, "{ip}"),
            Host::Ip(IpAddr::V6(ip)) => write!(f, "[{ip}]"),
        }?;
        write!(f, ":{}", self.port)
    }
}

impl TryFrom<String> for Address {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn an_address_is_one_host_and_one_port() {
        for text in ["localhost:5432", "10.0.0.5:80", "[::1]:1", "db_1.example.com:443"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
        for text in ["db", "db:0", "db:65536", ":80", "*.a.com:80", "0.0.0.0:80", "http://a:80"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
