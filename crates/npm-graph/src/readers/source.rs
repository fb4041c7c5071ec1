//! Tells a registry's packages from the rest by where they come from.

/// Whether `source` is no registry. `is_asked_for` says that some dependent names it outright.
///
/// Registries lay out their tarballs as they like, so a web address is theirs unless it shows
/// otherwise: a package that is checked in vain costs less than one that is missed.
pub(super) fn is_foreign(source: &str, name: &str, version: &str, is_asked_for: bool) -> bool {
    if is_web(source) {
        (is_asked_for || is_git_host(source)) && tarball_version(source, name) != Some(version)
    } else {
        is_asked_for || source.contains(':')
    }
}

/// The version of `name` whose tarball a registry would keep at `address`.
pub(super) fn tarball_version<'a>(address: &'a str, name: &str) -> Option<&'a str> {
    let (_, file) = path_of(address).split_once("/-/").filter(|_| is_web(address))?;
    let file = file.strip_suffix(".tgz")?.rsplit('/').next()?;
    let version = file.strip_prefix(name.rsplit('/').next()?)?.strip_prefix('-')?;
    version.starts_with(|c: char| c.is_ascii_digit()).then_some(version)
}

/// Whether a spec names a place, such as a repository or a folder, and not a registry's release.
pub(super) fn is_place(spec: &str) -> bool {
    !spec.starts_with("npm:") && (spec.contains([':', '/']) || spec.starts_with('.'))
}

/// Whether two specs are the same, or spell one ref of one public repository in two ways.
pub(super) fn is_same_request(a: &str, b: &str) -> bool {
    a == b || hosted_repository(a).is_some_and(|it| Some(it) == hosted_repository(b))
}

/// The host, path and ref in `o/r`, `github:o/r#ref`, `git+https://github.com/o/r.git` and the like.
fn hosted_repository(spec: &str) -> Option<(&str, &str, &str)> {
    const HOSTS: [(&str, &str); 3] =
        [("github", "github.com"), ("gitlab", "gitlab.com"), ("bitbucket", "bitbucket.org")];
    let (address, reference) = spec.split_once('#').unwrap_or((spec, ""));
    let (host, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => address.split_once(':').unwrap_or(("github", address)),
    };
    let (host, _) = HOSTS.into_iter().find(|(short, long)| host == *short || host == *long)?;
    path.contains('/').then_some((host, path.strip_suffix(".git").unwrap_or(path), reference))
}

pub(super) fn is_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// Whether a web address leads to a git repository or to an archive of one.
fn is_git_host(address: &str) -> bool {
    let path = path_of(address);
    path.contains("://codeload.") || path.strip_suffix(".git").is_some()
}

fn path_of(address: &str) -> &str {
    address.split(['#', '?']).next().unwrap_or(address)
}
