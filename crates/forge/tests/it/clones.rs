//! Checking out a remote, again and again.

use forge::{Checkout, Error, Origin};
use tempfile::TempDir;

use crate::world::World;

async fn check_out(url: &str, clones: &TempDir, branch: Option<&str>) -> Result<Checkout, Error> {
    let Origin::Url(url) = url.parse()? else { panic!("{url} is no address") };
    let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
    url.check_out(clones.path(), branch, path).await
}

#[tokio::test]
async fn a_clone_follows_its_remote_whatever_was_left_in_it() {
    let (world, clones) = (World::new(), TempDir::new().unwrap());
    let url = world.github.remote();
    let first = check_out(&url, &clones, None).await.unwrap();
    let path = first.path().to_owned();
    assert!(matches!(check_out(&url, &clones, None).await, Err(Error::CloneInUse)));
    drop(first);

    for litter in ["package.json", "stray", ".git/index.lock", ".git/shallow.lock"] {
        fs_err::write(path.join(litter), "").unwrap();
    }
    world.person.git(&["push", "origin", "main:old"]);
    world.move_base();
    drop(check_out(&url, &clones, None).await.unwrap());
    assert!(path.join("news").exists() && !path.join("stray").exists());
    assert!(fs_err::read_to_string(path.join("package.json")).unwrap().contains("shop"));

    drop(check_out(&url, &clones, Some("old")).await.unwrap());
    assert!(!path.join("news").exists());
    let missing = check_out(&url, &clones, Some("none")).await;
    assert!(matches!(missing, Err(Error::Unfetchable(_))), "{missing:?}");
}
