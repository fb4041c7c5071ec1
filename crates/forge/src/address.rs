//! Works out where a remote's pull requests are. A remote chooses the repository, never the host.

use url::Url;
use vocab::plain_line;

use crate::{Error, Settings};

const PUBLIC_API: &str = "https://api.github.com";
const PUBLIC_HOSTS: [&str; 3] = ["github.com", "www.github.com", "ssh.github.com"];

/// A repository in GitHub's API.
pub(crate) struct Repository {
    pub(crate) owner: String,
    /// The address of its pull requests.
    pub(crate) pulls: Url,
}

impl Repository {
    /// The repository that the git address `remote` names.
    pub(crate) fn locate(remote: &str, settings: &Settings) -> Result<Self, Error> {
        let remote_name = || plain_line(&settings.remote);
        let (host, path) = split(remote);
        let mut pulls = match &settings.api {
            Some(api) if may_receive_token(api) => api.clone(),
            Some(_) => return Err(Error::BadApi),
            // Any other host's token must not reach github.com by default.
            None if PUBLIC_HOSTS.iter().any(|public| host.eq_ignore_ascii_case(public)) => {
                PUBLIC_API.parse().map_err(|_| Error::BadApi)?
            }
            None => return Err(Error::OtherHost(remote_name())),
        };
        let path = path.trim_end_matches('/');
        let (owner, name) = (path.strip_suffix(".git").unwrap_or(path).rsplit_once('/'))
            .map(|(above, name)| (above.rsplit('/').next().unwrap_or(above), name))
            .filter(|(owner, name)| is_name(owner) && is_name(name))
            .ok_or_else(|| Error::NoRepository(remote_name()))?;
        (pulls.path_segments_mut().map_err(|()| Error::BadApi)?)
            .pop_if_empty()
            .extend(["repos", owner, name, "pulls"]);
        Ok(Self { owner: owner.to_owned(), pulls })
    }
}

/// The host and path of a URL, of `user@host:path`, or of a local path.
fn split(remote: &str) -> (&str, &str) {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => remote.split_once(':').unwrap_or(("", remote)),
    };
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    (host.split_once(':').map_or(host, |(host, _)| host), path)
}

fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn may_receive_token(api: &Url) -> bool {
    net::is_confidential(api)
        && api.username().is_empty()
        && api.password().is_none()
        && api.query().is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(remote: &str, api: Option<&str>) -> Result<String, Error> {
        let settings = Settings { api: api.map(|api| api.parse().unwrap()), ..Settings::default() };
        Repository::locate(remote, &settings).map(|repository| repository.pulls.into())
    }

    #[test]
    fn every_spelling_of_a_remote_names_the_same_repository() {
        for remote in [
            "https://github.com/acme/shop.js",
            "https://GitHub.com/acme/shop.js.git/",
            "https://user:p@ss@github.com/acme/shop.js.git",
            "git@github.com:acme/shop.js.git",
            "ssh://git@ssh.github.com:443/acme/shop.js.git",
        ] {
            let pulls = locate(remote, None).unwrap();
            assert_eq!(pulls, "https://api.github.com/repos/acme/shop.js/pulls", "{remote}");
        }
    }

    #[test]
    fn only_the_user_names_another_host() {
        for remote in [
            "git@git.example:acme/shop.git",
            "https://github.com@git.example/acme/shop",
            "https://github.com.example/acme/shop",
            "/srv/github.com/acme/shop.git",
        ] {
            assert!(matches!(locate(remote, None), Err(Error::OtherHost(_))), "{remote}");
            for api in ["https://api.example/api/v3", "https://api.example/api/v3/"] {
                let pulls = locate(remote, Some(api)).unwrap();
                assert_eq!(pulls, "https://api.example/api/v3/repos/acme/shop/pulls");
            }
        }
    }

    #[test]
    fn unusable_addresses_are_refused() {
        for api in ["http://api.example", "https://me:pw@api.example", "https://a.example?b", "a:b"]
        {
            assert!(matches!(locate("host:acme/shop", Some(api)), Err(Error::BadApi)), "{api}");
        }
        for path in ["", "shop", "../shop", "acme/..", "acme/shop?x", "acme/sh%2Fop"] {
            let found = locate(&format!("https://github.com/{path}"), None);
            assert!(matches!(found, Err(Error::NoRepository(_))), "{path}");
        }
    }
}
