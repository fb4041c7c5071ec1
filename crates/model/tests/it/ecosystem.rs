//! Names and versions that are not npm's.

use model::{Affected, Ecosystem, Event, PackageId, PackageName, Version};

const IMAGES: Ecosystem = Ecosystem::new("Docker", "docker");

#[test]
fn foreign_releases_print_as_written_sort_and_round_trip() {
    let ascending = [
        "latest",
        "1!2.0",
        "v1.2.3",
        "3.9",
        "3.18.0-rc.1",
        "3.18.0",
        "3.18",
        "3.18.1",
        "20-alpine",
    ];
    let versions = ascending.map(|text| IMAGES.version(text).unwrap());
    for (i, (version, text)) in versions.iter().zip(ascending).enumerate() {
        for (j, other) in versions.iter().enumerate() {
            assert_eq!((version.cmp(other), version == other), (i.cmp(&j), i == j), "{text}");
        }
        for name in ["library/node", "org.apache:commons", "serde"] {
            let id =
                PackageId { name: IMAGES.package_name(name).unwrap(), version: version.clone() };
            assert_eq!(id.name.scope(), None);
            let json = serde_json::to_string(&(&id, &id.name, version)).unwrap();
            assert_eq!(json, format!(r#"["{name}@{text}","{name}","{text}"]"#));
            let read: (PackageId, PackageName, Version) = serde_json::from_str(&json).unwrap();
            assert_eq!(read, (id.clone(), id.name, id.version));
        }
    }
}

#[test]
fn npm_stays_strict_and_no_ecosystem_takes_a_path_or_shell_syntax() {
    assert!(Ecosystem::NPM.version("20-alpine").is_err());
    assert!(Ecosystem::NPM.package_name("library/node").is_err());
    assert!("library/node@1.0.0".parse::<PackageId>().is_err());
    for text in ["", "a b", "a/../b", "/a", "a;b", "$(a)", "a`b", "a\nb", "a|b"] {
        assert!(IMAGES.package_name(text).is_err() && IMAGES.version(text).is_err(), "{text}");
        assert!(serde_json::from_value::<PackageName>(text.into()).is_err(), "{text}");
        assert!(serde_json::from_value::<Version>(text.into()).is_err(), "{text}");
    }
}

#[test]
fn a_range_cannot_clear_a_version_that_is_not_semver() {
    let range = vec![Event::Introduced(None), Event::Fixed("2.0.0".parse().unwrap())];
    let affected = Affected { ranges: vec![range], ..Affected::default() };
    assert!(affected.contains(&IMAGES.version("20-alpine").unwrap()));
    assert!(!affected.contains(&IMAGES.version("20.0.0").unwrap()));
}
